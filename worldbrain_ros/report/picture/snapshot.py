"""From the inputs of a decision to their picture."""

from __future__ import annotations

from collections.abc import Sequence

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.report.picture.draw import Scene, draw


def snapshot(
    situation: Situation, costs: Costs, route: Sequence[int], approach: Sequence[Point] = ()
) -> bytes:
    return draw(
        Scene(
            situation.world,
            grid=situation.obstacles.grids.get("occupancy"),
            hard=costs.targets("hard").tolist(),
            soft=costs.targets("soft").tolist(),
            closed=costs.targets("closed").tolist(),
            keepouts=situation.obstacles.keepouts,
            route=route,
            robot=situation.readings.pose,
            approach=approach,
            floor=situation.floor,
        )
    )


def approach_to(at: Sequence[float] | None, plan: Plan | None) -> list[Point]:
    """The corners of a plan's approach, and then its point. Empty for a trip to a place."""
    corners = [leg.start for leg in plan.legs[-2:] if leg.approach] if plan else []
    return [*corners, (at[0], at[1])] if at else []


def route_in(world: World, path: Sequence[str]) -> list[int]:
    """The places of `path`, or none if the world has lost one of them since."""
    index = world.names.exact
    return [index[name] for name in path] if all(name in index for name in path) else []
