"""Routes that start at the robot's pose: each way of joining the graph is searched."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.graph_entry import joins
from worldbrain_ros.core.planning.routes import (
    NoRoute,
    Route,
    cheapest,
    explain_no_route,
    shortest,
)
from worldbrain_ros.core.planning.situation import Join, Situation


def cheapest_from(
    situation: Situation, costs: Costs, at: Point, goals: Sequence[Sequence[int]]
) -> tuple[Join, Route]:
    """The cheapest way to join the graph and visit the goals. Raises if there is none."""
    world = situation.world

    def price(join: Join, route: Route) -> float:
        if join.edge is None:
            return route.cost
        return route.cost + join.share * float(world.w[join.edge]) + float(costs.toll[join.place])

    return _best(situation, costs, at, lambda place: cheapest(costs, place, goals), price)


def shortest_from(
    situation: Situation, costs: Costs, at: Point, goals: Sequence[int]
) -> tuple[Join, Route]:
    """Like `cheapest_from`, but the way of fewest metres to any one of the goals."""
    world = situation.world

    def metres(join: Join, route: Route) -> float:
        return math.dist(at, world.xy[join.place]) + float(world.metres[route.edges].sum())

    return _best(situation, costs, at, lambda place: shortest(costs, place, goals), metres)


def _best(
    situation: Situation,
    costs: Costs,
    at: Point,
    search: Callable[[int], Route | NoRoute],
    price: Callable[[Join, Route], float],
) -> tuple[Join, Route]:
    ways = joins(situation, costs, at)
    if isinstance(ways, Cause):
        raise BrainError(ways.code, ways.reason)
    answers = [(join, search(join.place)) for join in ways]
    if routes := [(join, route) for join, route in answers if isinstance(route, Route)]:
        return min(routes, key=lambda pair: price(*pair))
    failure = next(answer for _, answer in answers if isinstance(answer, NoRoute))
    raise _no_route(costs, failure)


def _no_route(costs: Costs, failure: NoRoute) -> BrainError:
    world, on_paper = costs.world, costs.without("floor", "coordinates")
    route = on_paper is not costs and cheapest(on_paper, failure.start, [failure.goals])
    if not isinstance(route, Route):
        code, sentences = explain_no_route(on_paper, failure)
        return BrainError(code, " ".join(sentences))
    if unplaced := [place for place in route.places(world) if world.position(place) is None]:
        return BrainError(Code.NO_COORDINATES, f"{world.places[unplaced[0]]} has no coordinates.")
    reason = (
        "The route changes floor, and not by a lift that the robot can work. It can be planned "
        "with reason, but not driven. See the world's `lifts`, and the parameter building.lifts."
    )
    return BrainError(Code.FLOOR_CHANGE, reason)
