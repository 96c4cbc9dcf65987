"""The shortest ways out of zones that the robot is caught in."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Floats, Ints, Point, project
from worldbrain_ros.core.planning.graph_entry import AS_NEAR, joins
from worldbrain_ros.core.planning.situation import Join, Situation

_AS_SHORT = 0.5  # metres by which a way may be longer than the shortest, and still be taken
_MOST_WAYS = 8
_WEIGHTS = {"closed": 1.0, "ask": 1e-2, "avoid": 1e-4}  # what a metre counts, by kind of zone
_AROUND = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])


@dataclass(frozen=True)
class WayOut:
    join: Join
    edges: tuple[int, ...]
    place: int  # the first that lies outside


def is_inside(situation: Situation, zone: RuleZone, at: Point, margin: float = 0.0) -> bool:
    """On its ground, give or take about `margin`, or on an edge between two of its places."""
    world = situation.world
    if not zone.is_near(at, margin + situation.settings.mission.arrival_tolerance):
        return False
    if zone.contains(at + margin * _AROUND).any():
        return True
    if not (zone.keepouts and len(zone.whole)):
        return False
    src, dst = world.src[zone.whole], world.dst[zone.whole]
    between = np.isin(src, zone.places) & np.isin(dst, zone.places)
    gaps = project(at, world.xy[src], world.xy[dst])[1][between & world.on_floor(zone.floor)[src]]
    return bool((gaps <= situation.settings.mission.arrival_tolerance).any())


def starts_inside(situation: Situation, zone: RuleZone, at: Point) -> bool:
    """Also if the robot stands just outside, and would join the graph inside."""
    tolerance = situation.settings.mission.arrival_tolerance
    if not zone.is_near(at, tolerance):
        return False
    at_a_place = np.hypot(*(situation.world.xy[zone.places] - at).T) <= tolerance
    return bool(at_a_place.any()) or _is_caught(situation, zone, at)


def _is_caught(situation: Situation, zone: RuleZone, at: Point) -> bool:
    """It is inside, or it is on an edge whose nearest point is."""
    if is_inside(situation, zone, at):
        return True
    world, tolerance = situation.world, situation.settings.mission.arrival_tolerance
    here = world.on_floor(zone.floor)
    edges = zone.edges[here[world.src[zone.edges]]]
    starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
    share, gaps = project(at, starts, ends)
    near = gaps <= tolerance
    inside = zone.contains((starts + share[:, None] * (ends - starts))[near])
    if not inside.any():  # This spares a pass over the whole graph.
        return False
    all_gaps = project(at, world.xy[world.src], world.xy[world.dst])[1][here[world.src]]
    return bool(gaps[near][inside].min() <= np.nanmin(all_gaps) + AS_NEAR)


def _only_grazes(situation: Situation, zone: RuleZone, at: Point, way: WayOut) -> bool:
    """It goes no farther in the zone than to a place within tolerance, and back."""
    world, join = situation.world, way.join
    points = np.array([at, join.point, world.xy[join.place], *world.xy[world.dst[list(way.edges)]]])
    edges = np.array([-1, -1 if join.edge is None else join.edge, *way.edges])
    metres = zone.metres_on(points[:-1], points[1:], edges).sum()
    return bool(metres <= 2 * situation.settings.mission.arrival_tolerance)


def ways_out(
    situation: Situation, zones: Sequence[RuleZone], at: Point, shunned: Collection[int] = ()
) -> list[WayOut]:
    """Those with the fewest metres inside `zones`, shortest first. They obey every other rule.

    The strictest kind of zone counts first. `situation` is not bound by `zones`. No way passes a
    place of `shunned` while it is inside, or leads through a zone that the robot is just outside.
    None rides a lift, or ends in one.
    """
    world, costs = situation.world, situation.drivable
    if isinstance(ways := joins(situation, costs, at), Cause):
        return []

    weights = np.array([[_WEIGHTS[zone.rule.kind]] for zone in zones])

    def metres(starts: Floats, ends: Floats, edges: Ints) -> Floats:
        each = np.array([zone.metres_on(starts, ends, edges) for zone in zones])
        return np.asarray((each * weights / weights.max()).max(axis=0))

    inside = np.zeros(len(world.places), dtype=bool)
    inside[np.concatenate([zone.places for zone in zones])] = True
    allowed = np.isfinite(costs.edge_cost + costs.toll[world.dst])
    allowed &= ~(inside[world.dst] & np.isin(world.dst, list(shunned)))
    allowed[list(world.rides)] = False
    cabins = {place for place, lift in world.cabins.items() if lift.name in situation.lifts}
    edges = np.flatnonzero(inside[world.src] & allowed)
    lengths = metres(world.xy[world.src[edges]], world.xy[world.dst[edges]], edges)
    length = dict(zip(edges.tolist(), lengths.tolist(), strict=True))

    queue: list[tuple[float, int, int, tuple[int, ...]]] = []
    for index, way in enumerate(ways):
        points = np.array([at, way.point, world.xy[way.place]])
        on = np.array([-1, -1 if way.edge is None else way.edge])
        heapq.heappush(queue, (metres(points[:-1], points[1:], on).sum(), way.place, index, ()))
    found: list[WayOut] = []
    seen, limit = set(), math.inf
    while queue and len(found) < _MOST_WAYS and queue[0][0] <= limit:
        so_far, place, index, route = heapq.heappop(queue)
        if place in seen:
            continue
        seen.add(place)
        if not (inside[place] or place in cabins):
            found.append(WayOut(ways[index], route, place))
            limit = min(limit, so_far + _AS_SHORT)
        for edge in range(world.first_edge[place], world.first_edge[place + 1]):
            if edge in length:
                step = so_far + length[edge], int(world.dst[edge]), index, (*route, edge)
                heapq.heappush(queue, step)
    outside = [zone for zone in zones if not _is_caught(situation, zone, at)]
    return [way for way in found if all(_only_grazes(situation, z, at, way) for z in outside)]
