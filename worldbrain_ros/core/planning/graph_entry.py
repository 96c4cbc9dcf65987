"""Getting onto the graph from wherever the robot stands."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from worldbrain_ros.core.constraints.keepouts import trespass
from worldbrain_ros.core.constraints.lanes import leads_into
from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import FAILED_THERE, Costs, Rule
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Floats, Ints, Mask, Point
from worldbrain_ros.core.planning.routes import describe_barriers
from worldbrain_ros.core.planning.situation import Join, Situation
from worldbrain_ros.core.world.graph import World

AS_NEAR = 0.1  # metres by which edges may differ and still all count as the nearest
_ASLANT = np.linspace(-2.5, 2.5, 21)  # metres along an edge at which it may be joined instead
_ROOM = 2  # of those, on each side of the one chosen, that must be in the clear too


def joins(situation: Situation, costs: Costs, at: Point) -> tuple[Join, ...] | Cause:
    """The places that the robot is at, else each open direction of the nearest edge in reach."""
    world, limits = costs.world, situation.settings.mission
    if entry := situation.entry:
        there = world.metres_from(at)[entry.place] <= limits.arrival_tolerance
        reason = (
            f"The shortest way out of the zone leads to {world.places[entry.place]}, a hard place."
        )
        return (
            (entry,)
            if there or np.isfinite(costs.toll[entry.place])
            else Cause(Code.BLOCKED, reason)
        )
    here = world.on_floor(situation.floor)
    gaps = world.metres_from(at)
    if np.isnan(gaps).all():
        reason = "This world has no coordinates, so it can be reasoned over but not driven."
        return Cause(Code.NO_COORDINATES, reason)
    if places := _places_at(situation, costs, at, np.where(here, gaps, np.inf)):
        return tuple(Join(place, _point(world.xy[place])) for place in places)

    share, gaps = world.project_on_edges(at, situation.floor)
    edges = np.flatnonzero(gaps <= limits.join_distance)
    if not len(edges):
        reason = f"The robot at ({at[0]:.2f}, {at[1]:.2f}) is farther from every edge than "
        limit = f"mission.join_distance, {limits.join_distance:g} m. Move it nearer."
        return Cause(Code.OFF_GRAPH, reason + limit)
    found = join_nearest(situation, costs, at, edges, share[edges], gaps[edges])
    if isinstance(found, Cause) and found.code == Code.OFF_GRAPH:
        aslant = _entries_aslant(situation, costs, at, edges, share[edges])
        return join_nearest(situation, costs, at, *aslant) if len(aslant[0]) else found
    return found


def _entries_aslant(
    situation: Situation, costs: Costs, at: Point, edges: Ints, share: Floats
) -> tuple[Ints, Floats, Floats]:
    """Points in reach to either side of each edge's nearest, with room to get to them.

    Returns the edge, the share of it and the distance of each.
    """
    world, reach = costs.world, situation.settings.mission.join_distance
    starts, ends = world.xy[world.src[edges], None], world.xy[world.dst[edges], None]
    shares = np.clip(share[:, None] + _ASLANT / np.maximum(world.metres[edges, None], 1e-9), 0, 1)
    points = starts + shares[..., None] * (ends - starts)
    gaps = np.linalg.norm(points - at, axis=-1)
    clear = ~barred(situation, costs, at, points.reshape(-1, 2), np.full(gaps.size, -1))
    roomy = sliding_window_view(clear.reshape(gaps.shape), 2 * _ROOM + 1, axis=1).all(axis=-1)
    rows, columns = np.nonzero(roomy & (gaps[:, _ROOM:-_ROOM] <= reach))
    return edges[rows], shares[rows, columns + _ROOM], gaps[rows, columns + _ROOM]


def _places_at(situation: Situation, costs: Costs, at: Point, gaps: Floats) -> list[int]:
    """The place that the robot stands at, and any others that are as near and not hard.

    Starting from one that is merely within the tolerance could skip a closed edge or a hard place.
    """
    near = np.flatnonzero(gaps <= situation.settings.mission.arrival_tolerance)
    near = near[np.argsort(gaps[near], kind="stable")]
    # For a place this close, an occupied cell under it or the robot is no obstacle.
    on_top = gaps[near] <= AS_NEAR
    near = near[on_top | ~hidden(costs.world, situation.obstacles, at, costs.world.xy[near], near)]
    near = near[~_cut_off_on_a_lane(situation, costs, at, near)]
    if not len(near):
        return []
    nearest, others = int(near[0]), near[1:]
    as_good = (gaps[others] <= gaps[nearest] + AS_NEAR) & np.isfinite(costs.toll[others])
    return [nearest, *others[as_good].tolist()]


def _cut_off_on_a_lane(situation: Situation, costs: Costs, at: Point, places: Ints) -> Mask:
    """Which places lie further into a lane and have no open edge. Each is a step along it."""
    world, first = costs.world, costs.world.first_edge
    found = leads_into(
        situation.obstacles.every_lane, np.broadcast_to(at, (len(places), 2)), world.xy[places]
    )
    for index in np.flatnonzero(found):
        found[index] = np.isinf(
            costs.edge_cost[first[places[index]] : first[places[index] + 1]]
        ).all()
    return found


def join_nearest(
    situation: Situation, costs: Costs, at: Point, edges: Ints, share: Floats, gaps: Floats
) -> tuple[Join, ...] | Cause:
    """The ways on along the nearest of `edges`, each joined at that share of its length."""
    world, tolerance = costs.world, situation.settings.mission.arrival_tolerance
    starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
    points = starts + share[:, None] * (ends - starts)
    at_end = (share == 0) | (share == 1)
    places = np.where(share == 0, world.src[edges], world.dst[edges])

    reachable = ~barred(situation, costs, at, points, np.where(at_end, places, -1))
    if not reachable.any():
        reason = "A wall or forbidden ground lies between the robot and every edge nearby."
        # On an edge, the obstacle may clear, so the mission can wait.
        return Cause(Code.BLOCKED if gaps.min() <= tolerance else Code.OFF_GRAPH, reason)
    on_edge = bool((reachable & (gaps <= tolerance)).any())
    if on_edge:  # never cut across open ground to another edge because this one is closed
        reachable &= gaps <= tolerance + AS_NEAR

    clear = ~rest_obstructed(situation, edges, points)
    failed = _closed(edges, (rule for rule in costs.rules if rule.reason == FAILED_THERE))
    closed = _closed(edges, (rule for rule in costs.rules if rule.source == "closure"))
    for zone in situation.obstacles.zones:
        closed |= np.isin(edges, zone.whole)
    passable = reachable & np.isfinite(costs.toll[places]) & (at_end | (clear & ~failed))
    usable = passable & (at_end | ~closed)
    if on_edge and not usable.any():  # leave a closed edge by its nearer end, and by no other
        passable &= ~leads_into(
            situation.obstacles.every_lane, np.broadcast_to(at, ends.shape), ends
        )
        left = np.where(passable, (1 - share) * world.metres[edges], np.inf)
        usable = passable & (left == left.min())
    if not usable.any():
        barriers = costs.barriers(edges[reachable])
        only_failures = {rule.source for rule, _ in barriers} == {"failure"}
        reasons = [
            "Every way on from where the robot stands is closed.",
            *describe_barriers(world, barriers),
        ]
        return Cause(Code.NO_PROGRESS if only_failures else Code.BLOCKED, " ".join(reasons))

    def way(i: int) -> Join:
        place = int(places[i])
        if at_end[i]:
            return Join(place, _point(world.xy[place]))
        return Join(place, _point(points[i]), int(edges[i]), float(1 - share[i]), bool(closed[i]))

    nearest = np.flatnonzero(usable & (gaps <= gaps[usable].min() + AS_NEAR))
    return tuple(dict.fromkeys(map(way, nearest.tolist())))


def rest_obstructed(situation: Situation, edges: Ints, starts: Floats) -> Mask:
    """Which of `edges` cannot be driven from `starts` on. A mark that has faded does not count."""
    world, obstacles = situation.world, situation.obstacles
    lines = starts, world.xy[world.dst[edges]], np.isin(world.dst[edges], world.docks)
    blocked = obstacles.obstructed(*lines)
    if situation.settings.occupancy.costmap:
        marked = _closed(edges, (r for r in situation.costs.rules if r.source == "occupancy"))
        blocked &= marked | obstacles.without_occupancy().obstructed(*lines)
    return blocked


def barred(situation: Situation, costs: Costs, at: Point, ends: Floats, places: Ints) -> Mask:
    """Which of `ends` the robot may not drive to in a straight line, off the graph.

    Such a line is `hidden`, runs over a hard place, or leads into a closed edge's lane.
    """
    world, radius = costs.world, situation.settings.mission.arrival_tolerance
    starts, metres = np.broadcast_to(at, ends.shape), np.hypot(*(ends - at).T)
    found: Mask = (metres > AS_NEAR) & hidden(world, situation.obstacles, at, ends, places)
    found |= (metres > radius) & leads_into(situation.obstacles.every_lane, starts, ends)
    hard = costs.targets("hard")
    centres = world.xy[hard[world.on_floor(situation.floor)[hard]]]
    for centre in centres[np.hypot(*(centres - at).T) <= metres.max() + radius]:
        found |= trespass(_point(centre), radius, starts, ends)
    return found


def hidden(world: World, obstacles: Obstacles, at: Point, ends: Floats, places: Ints) -> Mask:
    """Which of `ends` have no clear line from `at`. `places` gives the place at each, or -1."""
    starts = np.broadcast_to(at, ends.shape)
    return obstacles.obstructed(starts, ends, np.isin(places, world.docks))


def _closed(edges: Ints, rules: Iterable[Rule]) -> Mask:
    closed = np.zeros(len(edges), dtype=bool)
    for rule in rules:
        if rule.kind == "closed":
            closed |= np.isin(edges, rule.targets)
    return closed


def _point(row: Floats) -> Point:
    return (float(row[0]), float(row[1]))
