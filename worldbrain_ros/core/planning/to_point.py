"""Routes that end at a point: by the graph, along part of an edge, and then straight to it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point, distance_to_segment, point_name
from worldbrain_ros.core.planning.from_pose import cheapest_from
from worldbrain_ros.core.planning.graph_entry import AS_NEAR, joins
from worldbrain_ros.core.planning.ground import against_leg, against_point
from worldbrain_ros.core.planning.plan import Leg, Plan, legs_of, plan_of
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.world.graph import World

_MOST_EXITS = 64  # that are looked at, nearest first
_ON_EDGE = 0.01  # metres from an edge within which a point needs no last stretch
_ABREAST = 1e-6  # metres by which the robot may be past an exit, and still take it


@dataclass(frozen=True)
class _Exit:
    """A way off the graph: from `place` along `edge` to `foot`, where the last stretch begins."""

    place: int
    foot: Point
    edge: int | None = None  # None when `foot` is the place itself


@dataclass(frozen=True)
class _Way:
    start: str
    legs: Sequence[Leg]
    cost: float


def plan_to_point(
    situation: Situation, order: Order, at: Point, via: Sequence[Sequence[int]]
) -> Plan:
    """The cheapest plan from `at` that leaves the graph where that is nearest to the order's point.

    Raises BrainError if there is none.
    """
    assert order.at is not None
    costs, point = situation.costs_for(order), order.at
    exits = _exits(situation, point)
    if cause := against_point(situation, costs, point):
        raise _refusal(situation, point, cause)
    from_here = not via and situation.entry is None
    if from_here and (leg := _rest_of_stretch(situation, costs, order, at, exits)):
        return plan_of(situation, "", [leg], 0.0)
    exits = _nearest_clear(situation, costs, point, exits)
    if isinstance(ways_on := joins(situation, costs, at), Cause):
        raise BrainError(ways_on.code, ways_on.reason)

    world, tolerance = situation.world, situation.settings.mission.arrival_tolerance
    ways, causes = [], []
    for way_off in exits:
        origin = _position(world, way_off.place)
        for join in ways_on if from_here and way_off.edge is not None else ():
            before = math.dist(origin, join.point) <= math.dist(origin, way_off.foot) + _ABREAST
            if join.edge == way_off.edge and before:
                legs = _approach(world, way_off, join.point, point)
                if not against_leg(situation, costs, legs[0]):
                    lead_in = [Leg(at, join.point, "")] * (math.dist(at, join.point) > tolerance)
                    ways.append(_Way("", lead_in + legs, _cost(world, legs)))
        legs = _approach(world, way_off, origin, point)
        if way_off.edge is not None and (cause := against_leg(situation, costs, legs[0])):
            causes.append(cause)
            continue
        try:
            join, route = cheapest_from(situation, costs, at, [*via, [way_off.place]])
        except BrainError as error:
            causes.append(Cause(error.code, error.message.removesuffix(".")))
            continue
        start, first = legs_of(situation, join, route, at)
        legs = first + legs or [Leg(at, point, start)]
        ways.append(_Way(start, legs, route.cost + _cost(world, legs)))
    if not ways:
        raise _refusal(situation, point, min(causes, key=lambda cause: cause.code != Code.BLOCKED))
    best = min(ways, key=lambda way: (way.cost, sum(leg.metres for leg in way.legs)))
    return plan_of(situation, best.start, best.legs, best.cost)


def _exits(situation: Situation, point: Point) -> list[_Exit]:
    """Each edge's nearest spot, nearest first. Raises if none is in reach.

    The robot must be able to join the graph again from wherever it halts.
    """
    world, limits = situation.world, situation.settings.mission
    if np.isnan(world.xy).all():
        reason = "This world has no coordinates, so it can be reasoned over but not driven."
        raise BrainError(Code.NO_COORDINATES, reason)
    here, tolerance = world.on_floor(situation.floor), limits.arrival_tolerance
    share, gaps = world.project_on_edges(point, situation.floor)
    at_places = np.flatnonzero(here & (world.metres_from(point) <= tolerance))[:_MOST_EXITS]
    exits = [_Exit(place, _position(world, place)) for place in at_places.tolist()]
    reach = max(limits.join_distance - tolerance, tolerance)
    edges = np.flatnonzero(gaps <= reach)
    for edge in edges[np.argsort(gaps[edges], kind="stable")][:_MOST_EXITS].tolist():
        if share[edge] in (0, 1):
            place = int((world.dst if share[edge] else world.src)[edge])
            exits.append(_Exit(place, _position(world, place)))
        else:
            start, end = world.xy[world.src[edge]], world.xy[world.dst[edge]]
            x, y = (start + share[edge] * (end - start)).tolist()
            foot = point if gaps[edge] <= _ON_EDGE else (x, y)
            exits.append(_Exit(int(world.src[edge]), foot, edge))
    if not exits:
        cause = Cause(Code.OFF_GRAPH, f"it is over {reach:g} m from every route on this floor")
        raise _refusal(situation, point, cause)
    exits = sorted(dict.fromkeys(exits), key=lambda each: math.dist(each.foot, point))
    on_graph = math.dist(exits[0].foot, point) <= tolerance
    if not (on_graph or "occupancy" in situation.obstacles.grids):
        known = f"only ground within {tolerance:g} m of a place or an edge is known to be free"
        cause = Cause(Code.UNKNOWN_GROUND, f"there is no occupancy grid, so {known}")
        raise _refusal(situation, point, cause)
    # Never cut across open ground from another edge because the point's own is closed or one-way.
    return [each for each in exits if not on_graph or math.dist(each.foot, point) <= tolerance]


def _nearest_clear(
    situation: Situation, costs: Costs, point: Point, exits: Sequence[_Exit]
) -> list[_Exit]:
    """The nearest exits whose last stretch is clear. Raises if there are none."""
    found: list[_Exit] = []
    causes, limit = [], math.inf
    for way_off in exits:
        if (stretch := Leg(way_off.foot, point, "", approach=True)).metres > limit:
            break
        if cause := against_leg(situation, costs, stretch):
            causes.append(cause)
        else:
            found.append(way_off)
            limit = min(limit, stretch.metres + AS_NEAR)
    if not found:
        raise _refusal(situation, point, causes[0])
    return found


def _rest_of_stretch(
    situation: Situation, costs: Costs, order: Order, at: Point, exits: Sequence[_Exit]
) -> Leg | None:
    """For a robot that is at the point, or plans again on its last stretch.

    A new order starts by the graph, or a series of them could creep against a one-way edge.
    """
    assert order.at is not None
    point, tolerance = order.at, situation.settings.mission.arrival_tolerance
    starts = [point, *(way_off.foot for way_off in exits if order.underway)]
    leg = Leg(at, point, "", approach=True)
    on_it = any(distance_to_segment(at, start, point) <= tolerance for start in starts)
    return leg if on_it and not against_leg(situation, costs, leg) else None


def _approach(world: World, way_off: _Exit, start: Point, point: Point) -> list[Leg]:
    legs = []
    if way_off.edge is not None:
        origin, toward = world.transition(way_off.edge)
        legs.append(
            Leg(start, way_off.foot, "", way_off.edge, origin, approach=True, toward=toward)
        )
    return legs + [Leg(way_off.foot, point, "", approach=True)] * (way_off.foot != point)


def _cost(world: World, legs: Sequence[Leg]) -> float:
    """Of the parts of edges. Each costs its share of the weight."""
    parts = ((leg.edge, leg.metres) for leg in legs if leg.edge is not None and not leg.whole)
    return float(sum(world.w[edge] * metres / world.metres[edge] for edge, metres in parts))


def _position(world: World, place: int) -> Point:
    x, y = world.xy[place].tolist()
    return (x, y)


def _refusal(situation: Situation, point: Point, cause: Cause) -> BrainError:
    reason = f"The robot cannot go to {point_name(point)}: {cause.reason}."
    return BrainError(cause.code, f"{reason} {alternative(situation, point)}")


def alternative(situation: Situation, point: Point) -> str:
    """To add to a refusal: the place nearest to the point, and what to do next."""
    world, gaps = situation.world, situation.world.metres_from(point)
    gaps = np.where(world.on_floor(situation.floor) & ~np.isnan(gaps), gaps, np.inf)
    if math.isinf(gaps[nearest := int(np.argmin(gaps))]):
        return "No place on this floor has coordinates."
    return (
        f"The nearest place is {world.places[nearest]}, {gaps[nearest]:.1f} m from it. "
        "Give a place as the goal, or a point on open ground by an open edge."
    )
