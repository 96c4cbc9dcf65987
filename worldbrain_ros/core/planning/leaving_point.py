"""Whether the robot may be left at a point, given how it would join the graph again.

It joins at the nearest open edge in sight, which need not be the one that it came by. That must
not take it past a closure or a rule, over unknown ground, or where it cannot come back from.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Ints, Point
from worldbrain_ros.core.planning.graph_entry import AS_NEAR, barred, joins, rest_obstructed
from worldbrain_ros.core.planning.ground import LOCAL, against_cells
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.routes import Route, shortest
from worldbrain_ros.core.planning.situation import Order, Situation


def against_leaving(situation: Situation, order: Order, plan: Plan) -> Cause | None:
    """Why the plan must not end at the order's point, or None. It needs no dock or gauge."""
    assert order.at is not None
    back, stuck = situation.for_way_home(), f"The robot could not leave {order.goal} again"
    back = back.without_obstacles() if order.underway else back
    ways = joins(back, back.homeward, order.at)
    if isinstance(ways, Cause):
        return Cause(Code.NO_WAY_HOME, f"{stuck}. {ways.reason}")
    stretch = plan.legs[-1]
    if stretch.edge is not None or stretch.metres <= AS_NEAR or not stretch.approach:
        return None
    if (ends := _left_graph_between(situation, plan)) is None:
        return None  # The robot is on the last stretch already, which an earlier plan checked.
    for way in ways:
        cause = against_cells(situation, order.at, way.point, "the way back to the graph")
        if cause and cause.code is Code.UNKNOWN_GROUND:
            return Cause(cause.code, f"{stuck}: {cause.reason}.")

    world, (behind, ahead) = situation.world, ends
    # The operator's limits alone: a caller can drop its own, and obstacles move.
    costs = situation.drivable.without("occupancy", "agent_rule", "avoid_rule")
    zones = tuple(z for z in situation.obstacles.zones if z.source in ("rule", "ask_rule"))
    bound = replace(situation, obstacles=replace(situation.obstacles, zones=zones))
    in_sight, nearest = _places_joined(bound, costs, order.at, stretch.metres)
    for place in in_sight.tolist():
        if not isinstance(shortest(costs, behind, [place]), Route):
            beyond = f"{world.places[place]}, to which no route is open"
            return Cause(Code.BLOCKED, f"From {order.goal} the robot could cut across to {beyond}.")
    homeward = situation.homeward.without("occupancy")
    for place in nearest.tolist():
        if not isinstance(shortest(homeward, place, [behind, ahead]), Route):
            astray = f"it might join the graph at {world.places[place]}, which has no route back"
            return Cause(Code.NO_WAY_HOME, f"{stuck}: {astray}.")
    return None


def _left_graph_between(situation: Situation, plan: Plan) -> tuple[int, int] | None:
    """The ends of the edge that the last stretch starts from, or twice the place."""
    world, before = situation.world, plan.legs[-2] if len(plan.legs) > 1 else None
    if before and before.approach and before.edge is not None:
        return int(world.src[before.edge]), int(world.dst[before.edge])
    place = world.names.exact.get(before.place if before else plan.start)
    return None if place is None else (place, place)


def _places_joined(
    situation: Situation, costs: Costs, point: Point, stretch: float
) -> tuple[Ints, Ints]:
    """Where the open edges round a point lead: those in sight, and those that may be nearest."""
    world, limits = situation.world, situation.settings.mission
    share, gaps = world.project_on_edges(point, situation.floor)
    edges = np.flatnonzero(gaps <= limits.join_distance + limits.arrival_tolerance)
    starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
    share, gaps = share[edges], gaps[edges]
    places = np.where(share == 0, world.src[edges], world.dst[edges])
    feet = starts + share[:, None] * (ends - starts)

    closed = np.isinf(costs.without(*LOCAL).edge_cost[edges])
    closed |= rest_obstructed(situation.without_obstacles(), edges, feet)
    for zone in situation.obstacles.zones:
        closed |= np.isin(edges, zone.whole)
    usable = np.isfinite(costs.toll[places]) & ((share % 1 == 0) | ~closed)
    in_sight = ~barred(situation, costs, point, feet, np.full(len(edges), -1))
    nearest = gaps <= stretch + 2 * limits.arrival_tolerance + AS_NEAR
    return np.unique(places[usable & in_sight]), np.unique(places[usable & nearest])
