"""Whether the robot may drive from the graph to a point, and stand there.

The planner and the route's monitor ask the same questions. An answer is a clause that names what
is in the way, or None.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

import numpy as np

from worldbrain_ros.core.constraints.keepouts import trespass
from worldbrain_ros.core.constraints.lanes import touches
from worldbrain_ros.core.constraints.rules import Costs, Source
from worldbrain_ros.core.constraints.zones import RULE_SOURCES, RuleZone
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.planning.routes import describe_barriers
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.graph import World

# These close an edge for what lies somewhere on it, so a part of that edge may still be open.
LOCAL: tuple[Source, ...] = ("occupancy", "keepout", "keepout_mask", *RULE_SOURCES)
_ASIDE = 0.25  # metres; a shorter last stretch stays on the edge that it leaves
_RING = np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(16) * math.tau / 16])


def against_point(situation: Situation, costs: Costs, point: Point) -> Cause | None:
    """The robot may halt anywhere within the arrival tolerance, so none of that is forbidden."""
    obstacles, margin = situation.obstacles, situation.settings.mission.arrival_tolerance
    near = f"in or within {margin:g} m of"
    for zone in (each for each in obstacles.zones if each.is_near(point, margin)):
        closed = zone.rule.kind == "closed"
        if zone.contains(np.array([point, *(point + margin * closed * _RING)])).any():
            return _blocked(f"it lies {near if closed else 'in'} {_zone(situation, zone)}")
    if disc := next(_discs(situation, costs, point, margin), None):
        return _blocked(f"it lies {near} {disc[0]}")
    for doorway in situation.doorways.on(situation.floor) if situation.doorways else ():
        if doorway.gap(point) < doorway.inside:
            return _blocked(f"the robot would stand in the way of {doorway.kind} {doorway.name}")
    mask = obstacles.grids.get("keepout_mask")
    if mask and mask.survey(point, point, margin, obstacles.limits.blocked) == "occupied":
        return _blocked(f"it lies {near} the keep-out mask")
    grid = obstacles.grids.get("occupancy")
    if grid and not (grid.covers(point) or _is_vouched_for(situation, point)):
        return Cause(Code.UNKNOWN_GROUND, "it lies outside the occupancy grid")
    return against_cells(situation, point, point, "it")


def against_leg(situation: Situation, costs: Costs, leg: Leg) -> Cause | None:
    """For a leg of the approach: the part of an edge, or the last stretch."""
    obstacles = situation.obstacles
    start, end = np.array([leg.start]), np.array([leg.end])
    way = "the last stretch" if leg.edge is None else f"the way from {leg.origin} to {leg.toward}"
    if leg.edge is not None:
        closed = [b for b in costs.without(*LOCAL).barriers([leg.edge]) if b[0].kind == "closed"]
        if closed:
            failed = all(rule.source == "failure" for rule, _ in closed)
            reason = " ".join(describe_barriers(situation.world, closed)).removesuffix(".")
            return Cause(Code.NO_PROGRESS if failed else Code.BLOCKED, reason)
    for zone in obstacles.zones:
        if meets(zone, leg):
            return _blocked(f"{way} meets {_zone(situation, zone)}")
    if _is_aside(leg) and touches(obstacles.lanes, start, end)[0]:
        return _blocked(f"{way} meets the lane of an edge that the operator closed")
    for name, centre, radius in _discs(situation, costs, leg.end, leg.metres):
        if trespass(centre, radius, start, end)[0]:
            return _blocked(f"{way} meets {name}")
    no_dock = np.array([False])
    crosses = obstacles.without_occupancy().obstructed(start, end, no_dock)[0]
    if crosses or obstacles.forbidden(start)[0]:
        return _blocked(f"{way} meets a keep-out")
    if leg.edge is None:
        return against_cells(situation, leg.start, leg.end, way)
    blocked = obstacles.obstructed(start, end, no_dock)[0]
    return _blocked(f"an obstacle lies on {way}") if blocked else None


def meets(zone: RuleZone, leg: Leg) -> bool:
    """Whether a leg of the approach has any part in a zone, or on the lane of one of its edges."""
    ends = np.array([leg.start, leg.end])
    if leg.edge is not None and leg.edge in zone.whole:
        return True
    if zone.is_near(leg.end, leg.metres) and (
        zone.contains(ends).any() or zone.touches(ends[:1], ends[1:], np.array([-1]))[0]
    ):
        return True
    return on_lanes(zone, leg)


def on_lanes(zone: RuleZone, leg: Leg) -> bool:
    return _is_aside(leg) and bool(
        touches(zone.lanes, np.array([leg.start]), np.array([leg.end]))[0]
    )


def _is_aside(leg: Leg) -> bool:
    return leg.approach and leg.edge is None and leg.metres > _ASIDE


def against_cells(situation: Situation, start: Point, end: Point, what: str) -> Cause | None:
    if (grid := situation.obstacles.grids.get("occupancy")) is None:
        return None
    clearance = situation.settings.mission.point_clearance
    for radius in (0.0, clearance):
        found = grid.survey(start, end, radius, situation.obstacles.limits.blocked)
        if found == "unknown" and _is_vouched_for(situation, end):
            continue
        if found != "free":
            code = Code.BLOCKED if found == "occupied" else Code.UNKNOWN_GROUND
            room = f"lacks room for the robot, with {found} cells within {clearance:g} m"
            return Cause(code, f"{what} {room if radius else f'lies on {found} cells'}")
    return None


def _is_vouched_for(situation: Situation, point: Point) -> bool:
    """Whether it is on the graph where the grid ends, as a costmap does a few metres off."""
    grid, limits = situation.obstacles.grids["occupancy"], situation.settings.mission
    rim = limits.point_clearance + limits.arrival_tolerance + 2 * grid.resolution
    if all(grid.covers((x, y)) for x, y in point + rim * _RING):
        return False
    return _gap_to_graph(situation.world, situation.floor, point) <= limits.arrival_tolerance


@lru_cache(maxsize=1)
def _gap_to_graph(world: World, floor: str, point: Point) -> float:
    to_edges = world.project_on_edges(point, floor)[1]
    gaps = np.r_[to_edges, world.metres_from(point)[world.on_floor(floor)]]
    return float(np.fmin.reduce(gaps, initial=np.inf))


def _discs(
    situation: Situation, costs: Costs, at: Point, reach: float
) -> Iterator[tuple[str, Point, float]]:
    """The keep-outs, closed places and caller's hard places that come within `reach` of `at`."""
    world, tolerance = situation.world, situation.settings.mission.arrival_tolerance
    centres, radii = situation.obstacles.discs
    near = np.hypot(*(centres - at).T) <= radii + reach
    for keepout in compress(situation.obstacles.keepouts, near):
        name = f"the keep-out at {keepout.name}" if keepout.name else "a keep-out"
        yield name, keepout.at or at, keepout.radius or 0.0
    for rule in costs.rules:
        if (rule.kind, rule.source) == ("hard", "caller"):
            hard = rule.targets[world.on_floor(situation.floor)[rule.targets]]
            for place in hard[np.hypot(*(world.xy[hard] - at).T) <= tolerance + reach].tolist():
                yield (
                    f"the hard place {world.places[place]}",
                    world.position(place) or at,
                    tolerance,
                )


def _zone(situation: Situation, zone: RuleZone) -> str:
    soon = ", which comes into force before the robot would be out again"
    return f"the zone of {zone.label}{soon * (not zone.in_force(situation.wall))}"


def _blocked(clause: str) -> Cause:
    return Cause(Code.BLOCKED, clause)
