"""The plan for a route that a fleet's master has laid down: those edges, or none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Floats, Point
from worldbrain_ros.core.planning.energy import guard_given_route
from worldbrain_ros.core.planning.graph_entry import join_nearest
from worldbrain_ros.core.planning.plan import Leg, Plan, legs_of, plan_of
from worldbrain_ros.core.planning.routes import Route, describe_barriers
from worldbrain_ros.core.planning.situation import Join, Order, RouteNode, Situation
from worldbrain_ros.core.planning.zones.terms import as_shown
from worldbrain_ros.core.world.graph import arrow

_LEGS_IN_SIGHT = 20


def plan_given_route(situation: Situation, order: Order, at: Point) -> Plan:
    """Raises BrainError if an edge is closed, or the charge does not cover the route."""
    world, costs = situation.world, situation.costs_for(order)
    route = order.route[_has_rolled_past(situation, at, order.route) :]
    join, nodes = _enter(situation, costs, at, route)
    places = [world.names.resolve(node.place, "node") for node in nodes]
    places = [join.place] * (places[0] != join.place) + places
    edges = [_open_edge(costs, *pair) for pair in pairwise(places)]
    cost = float((costs.edge_cost[edges] + costs.toll[places[1:]]).sum())
    start, legs = legs_of(situation, join, Route(join.place, edges, cost), at)
    ahead = nodes[0] is not route[0] and nodes[0].place == start
    if ahead and math.dist(at, join.point) > (nodes[0].tolerance or math.inf):
        start, legs = "", [Leg(at, join.point, start), *legs]
    legs = legs or [Leg(at, join.point, start)]
    ends = [*[nodes[0]] * len(legs), *nodes][-len(legs) :]
    legs = [_as_ordered(leg, node) for leg, node in zip(legs, ends, strict=True)]
    heading = nodes[-1].heading
    if heading is None and not order.held:
        heading = world.headings.get(places[-1])
    legs[-1] = replace(legs[-1], heading=heading)
    if blocked := obstacle_in_sight(situation, marks_along(situation, legs), at):
        raise BrainError(Code.BLOCKED, blocked[0])
    joining = 0.0 if join.edge is None else join.share * float(world.w[join.edge])
    plan = plan_of(situation, start, legs, cost + joining)
    plan = replace(plan, direct=leads_home(situation, order), sequence=nodes[-1].sequence)
    return plan if plan.battery is None else guard_given_route(situation, order, plan, at)


def leads_home(situation: Situation, order: Order) -> bool:
    """Whether it is a direct trip to a dock. A horizon can change, so it counts only in need."""
    return bool(order.toward) and (order.goal == order.toward or situation.readings.battery_low)


def marks_along(situation: Situation, legs: Sequence[Leg]) -> Floats:
    """The obstacles on the next legs that the driver would steer round. No edge closes for them."""
    obstacles = situation.obstacles
    near = legs[:_LEGS_IN_SIGHT] if obstacles.bypass_width else ()
    rides = next((index for index, leg in enumerate(near) if leg.lift), len(near))
    marks = (obstacles.marks_on(leg.start, leg.end) for leg in near[:rides])
    return np.concatenate([np.empty((0, 2)), *marks])


def obstacle_in_sight(situation: Situation, marks: Floats, at: Point) -> tuple[str, float] | None:
    gap = float(np.hypot(*(marks - at).T).min(initial=math.inf))
    in_sight = gap <= situation.settings.occupancy.sight
    return ("An obstacle stands on the ordered route.", gap) if in_sight else None


def first_closed(situation: Situation, route: Sequence[RouteNode]) -> int | None:
    """The sequence id of the node that the first closed or obstructed edge leads to."""
    world, costs, obstacles = situation.world, as_shown(situation).drivable, situation.obstacles
    here = world.on_floor(situation.floor)
    for start, end in pairwise(route):
        if not (edges := world.edges_of((start.place, end.place))):
            continue
        a, b = int(world.src[edges[0]]), int(world.dst[edges[0]])
        passable = obstacles.bypass_width and here[a] and here[b]
        marked = passable and len(obstacles.marks_on(tuple(world.xy[a]), tuple(world.xy[b])))
        if marked or np.isinf(costs.edge_cost[edges] + costs.toll[b]).all():
            return end.sequence
    return None


def _as_ordered(leg: Leg, node: RouteNode) -> Leg:
    leg = replace(leg, max_speed=node.max_speed)
    if leg.place != node.place:
        return leg
    return replace(leg, tolerance=node.tolerance, heading_tolerance=node.heading_tolerance)


def _has_rolled_past(situation: Situation, at: Point, route: Sequence[RouteNode]) -> bool:
    """Whether braking took the robot over its next node, and onto the edge after it."""
    world, reach = situation.world, situation.settings.mission.arrival_tolerance
    edges = [world.edges_of((a.place, b.place))[:1] for a, b in pairwise(route[:3])]
    if len(edges) < 2 or not all(edges) or route[1].tolerance or route[1].heading is not None:
        return False
    first, second = world.project_on_edges(at, situation.floor)[1][edges].ravel()
    return bool(second <= reach < first)


def _enter(
    situation: Situation, costs: Costs, at: Point, nodes: Sequence[RouteNode]
) -> tuple[Join, Sequence[RouteNode]]:
    """The way onto the route, and its nodes from the first that the robot is at or has ahead.

    The robot is on the first edge or, after a cancel, on one that leads to the first place.
    """
    world, limits = situation.world, situation.settings.mission
    passed, nodes = bool(nodes[0].place), [node for node in nodes if node.place]
    first, *second = (world.names.resolve(node.place, "node") for node in nodes[:2])
    point = world.position(first)
    if point is None:
        raise BrainError(Code.NO_COORDINATES, f"{nodes[0].place} has no coordinates.")
    if world.on_floor(situation.floor)[first] and math.dist(at, point) <= limits.arrival_tolerance:
        return Join(first, point), nodes
    share, gaps = world.project_on_edges(at, situation.floor)
    edges = np.flatnonzero(world.dst == first)
    onward = world.edges_between(first, second[0]) if passed and second else []
    as_near = max(2 * limits.arrival_tolerance, gaps[edges].min(initial=limits.corridor))
    if on_its_way := bool(onward and gaps[onward[0]] <= as_near):
        edges = np.array(onward)
    if not len(edges := edges[gaps[edges] <= limits.corridor]):
        where = f"The robot at ({at[0]:.2f}, {at[1]:.2f})"
        raise BrainError(Code.OFF_GRAPH, f"{where} is on no edge to or from {nodes[0].place}.")
    ways = join_nearest(situation, costs, at, edges, share[edges], gaps[edges])
    if isinstance(ways, Cause):
        raise BrainError(ways.code, ways.reason)
    if (join := ways[0]).leaving:
        barriers = describe_barriers(world, costs.barriers(edges))
        raise BrainError(Code.BLOCKED, " ".join(["The robot is on a closed edge.", *barriers]))
    return join, nodes[1:] if on_its_way and join.place != first else nodes


def _open_edge(costs: Costs, start: int, end: int) -> int:
    world = costs.world
    way = arrow((world.places[start], world.places[end]))
    if not (edges := world.edges_between(start, end)):
        raise BrainError(Code.NO_ROUTE, f"This world has no edge {way}.")
    edge = min(edges, key=lambda each: float(costs.edge_cost[each]))
    if barriers := costs.barriers([edge]):
        sources = {rule.source for rule, _ in barriers}
        codes = (code for source, code in _CODES.items() if source in sources)
        reasons = [f"The route cannot take {way}.", *describe_barriers(world, barriers)]
        raise BrainError(next(codes, Code.BLOCKED), " ".join(reasons))
    return edge


_CODES = {
    "coordinates": Code.NO_COORDINATES,
    "floor": Code.FLOOR_CHANGE,
    "failure": Code.NO_PROGRESS,
}
