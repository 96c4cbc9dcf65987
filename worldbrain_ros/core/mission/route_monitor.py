"""Whether a plan that is being driven still holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, takewhile

import numpy as np

from worldbrain_ros.core.building.speed_limits import LanesNear
from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.geometry import Floats, Point, distance_to_segment, nearest_on_segment
from worldbrain_ros.core.mission.rules.zone_monitor import ZoneMonitor
from worldbrain_ros.core.planning.given_route import marks_along, obstacle_in_sight
from worldbrain_ros.core.planning.graph_entry import AS_NEAR, barred, rest_obstructed
from worldbrain_ros.core.planning.ground import against_leg, against_point
from worldbrain_ros.core.planning.plan import Leg, Plan, WayHome
from worldbrain_ros.core.planning.routes import describe_barriers
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.world.graph import arrow

_REJOIN = np.linspace(0.0, 1.5, 16)  # metres ahead at which a robot off its leg may get back on it


class RouteMonitor:
    """Checks the rest of a plan once, so that checking each pose is cheap."""

    def __init__(self, situation: Situation, order: Order, plan: Plan, leg: int) -> None:
        self.zones = ZoneMonitor(situation, order, plan, leg)
        situation = self.zones.situation
        world, costs, ahead = situation.world, situation.costs_for(order), plan.legs[leg:]
        self._situation, joining = situation, not plan.start
        self._closed, legs = _closings(situation, costs, ahead, joining)
        self._marks = None
        if self._closed:
            bare = situation.without_obstacles()
            if not _closings(bare, bare.costs_for(order), ahead, joining)[0]:
                marks = [situation.obstacles.marks_on(leg.start, leg.end) for leg in legs]
                self._marks = np.concatenate([*marks, [legs[0].end]])
        stops = {*order.via, order.goal} - set(world.named(world.docks))
        on_this_floor = takewhile(lambda leg: not leg.lift, ahead)
        self._stops = {leg.place: leg.end for leg in on_this_floor if leg.place in stops}
        self._on_route = marks_along(situation, ahead) if order.route else None

        self.closed_home = _closed_home(situation, plan.home)
        self._discs = _discs(situation, costs, ahead[0])
        self._leg, self._costs = ahead[0], costs
        self._plan, self._index = plan, leg

    def speed_limit(self, at: Point) -> tuple[float | None, str]:
        """The lowest limit of the slow zones and the lanes here and just ahead, and its source."""
        zone, settings, plan = self.zones.slowest(at), self._situation.settings, self._plan
        limits = [(zone.rule.max_speed or math.inf, zone.label)] if zone else []
        if plan.sequence is not None:
            until = plan.along(self._index, at) + settings.rules.braking_distance
            ordered = (self._leg, *plan.stretch(self._index, until))
            limits += [(leg.max_speed, "the master's order") for leg in ordered if leg.max_speed]
        if self._situation.world.building.speed_limits:
            # A leg counts as done within the arrival tolerance of its end.
            first = self._index - (
                math.dist(at, self._leg.start) <= 1.2 * settings.mission.arrival_tolerance
            )
            until = plan.along(self._index, at) + settings.rules.braking_distance
            for leg in (self._leg, *plan.stretch(max(first, 0), until)):
                if leg.edge is not None and leg.transition:
                    limit = float(self._situation.lane_limits[leg.edge])
                    limits.append((limit, f"the lane {arrow(leg.transition)}"))
            onward = [*takewhile(lambda leg: not leg.lift, plan.stretch(self._index, until))]
            for start, leg in zip((at, *(each.end for each in onward)), onward, strict=False):
                way = nearest_on_segment(start, leg.start, leg.end), leg.end
                limits.append((self._lanes.limit(way), "a lane beside the route"))
        speed, source = min(limits, key=lambda each: each[0], default=(math.inf, ""))
        return (None, "") if math.isinf(speed) else (speed, source)

    @cached_property
    def _lanes(self) -> LanesNear:
        situation, way = self._situation, (self._leg.start, self._leg.end)
        top_speed, reach = situation.settings.top_speed, situation.settings.rules.braking_distance
        return LanesNear(situation.world, top_speed, situation.floor, way, reach)

    def closed_ahead(self, at: Point, wall: float) -> tuple[str, float | None]:
        """What closes the rest of the plan and, if only obstacles do, how near the first is."""
        if too_soon := self.zones.closes_too_soon(at, wall):
            return too_soon, None
        if self._marks is not None:
            return self._closed, float(np.hypot(*(self._marks - at).T).min())
        for place, point in () if self._closed else self._stops.items():
            if self._situation.stands_in_the_way(point, at):
                return f"An obstacle stands on {place}.", math.dist(at, point)
        if self._closed or self._on_route is None:
            return self._closed, None
        return obstacle_in_sight(self._situation, self._on_route, at) or ("", None)

    def too_near(self, at: Point) -> str:
        """What a robot at `at` has strayed toward, or would cross to get back on its leg."""
        for name, centre, size in self._discs:
            if math.dist(at, centre) < size:
                return name
        situation, leg = self._situation, self._leg
        for zone in situation.obstacles.zones:
            if zone.area and zone.is_near(at, 0) and zone.area.contains(np.array([at]))[0]:
                return f"the zone of rule {zone.rule.id}"
        if (
            distance_to_segment(at, leg.start, leg.end)
            <= situation.settings.mission.arrival_tolerance
        ):
            return ""
        if situation.obstacles.bypass_width:  # The driver steers round what the costmap shows.
            situation = replace(situation, obstacles=situation.obstacles.without_occupancy())
        ends = _ways_back(at, leg)
        places = np.full(len(ends), situation.world.names.exact.get(leg.place, -1))
        crosses = barred(situation, self._costs, at, ends, places).any()
        return "ground on its way back to the route" if crosses else ""


def _ways_back(at: Point, leg: Leg) -> Floats:
    """Where a driver may head from `at`: a near point of the leg, or straight for its end."""
    points = []
    for start, metres in (
        (nearest_on_segment(at, leg.start, leg.end), _REJOIN),
        (at, _REJOIN[-1:]),
    ):
        share = np.minimum(1.0, metres / max(math.dist(start, leg.end), 1e-9))
        points.append(start + share[:, None] * np.subtract(leg.end, start))
    return np.concatenate(points)


def _closings(
    situation: Situation, costs: Costs, ahead: Sequence[Leg], joining: bool
) -> tuple[str, list[Leg]]:
    """What closes any of the legs, and the first few legs that it closes."""
    world = situation.world
    whole = [leg for leg in ahead if leg.whole]
    edges = np.array([leg.edge for leg in whole], dtype=np.intp)
    parts = [*ahead[: 2 * joining], *(leg for leg in ahead[-2:] if leg.approach)]
    partial = {leg: _closing(situation, costs, leg) for leg in parts if not leg.whole}
    if ahead[-1].approach and (cause := against_point(situation, costs, ahead[-1].end)):
        partial[ahead[-1]] = f"The point is no longer open: {cause.reason}."
    reasons = [*describe_barriers(world, costs.barriers(edges)), *filter(None, partial.values())]
    if not reasons:
        return "", []
    shut = np.flatnonzero(np.isinf(costs.edge_cost[edges] + costs.toll[world.dst[edges]]))
    return " ".join(reasons), [*filter(partial.get, partial), *(whole[i] for i in shut[:10])]


def _closed_home(situation: Situation, home: WayHome | None) -> str:
    if home is None or home.obstructed:
        return ""
    costs = situation.homeward
    legs = (leg for leg in home.lead_in if leg.metres > AS_NEAR)
    lead_in = (_closing(situation.for_way_home(), costs, leg) for leg in legs)
    edges = describe_barriers(situation.world, costs.barriers(home.edges))
    return " ".join([*filter(None, lead_in), *edges])


def _closing(situation: Situation, costs: Costs, leg: Leg) -> str:
    """Why a leg that is not a whole edge is blocked, or an empty string."""
    if leg.approach:
        cause = against_leg(situation, costs, leg)
        return f"The way to the point has closed: {cause.reason}." if cause else ""
    world = situation.world
    place = world.names.exact.get(leg.place)
    if place is not None and np.isinf(costs.toll[place]):
        return f"{leg.place} has become hard."
    start, end = np.array([leg.start]), np.array([leg.end])
    if (
        barred(situation, costs, leg.start, end, np.array([-1 if place is None else place]))
        if leg.edge is None
        else rest_obstructed(situation, np.array([leg.edge]), start)
    )[0]:
        met = (z for z in situation.obstacles.zones if z.touches(start, end, np.array([-1]))[0])
        ahead = next(
            (f"The zone of {zone.label}" for zone in met), "An obstacle or forbidden ground"
        )
        return f"{ahead} lies just ahead."
    if leg.edge is not None and not leg.leaving:
        closures = [(r, edges) for r, edges in costs.barriers([leg.edge]) if r.source == "closure"]
        zones = (zone for zone in situation.obstacles.zones if leg.edge in zone.whole)
        closures += [(r, [leg.edge]) for zone in zones for r in zone.shut if r.kind == "closed"]
        return " ".join(describe_barriers(world, closures))
    return ""


def _discs(situation: Situation, costs: Costs, leg: Leg) -> list[tuple[str, Point, float]]:
    """What to keep away from. A disc that the leg itself comes near shrinks to leave it room."""
    world, limits = situation.world, situation.settings.mission
    hard = costs.targets("hard")
    hard = hard[world.on_floor(situation.floor)[hard]]
    reach = leg.metres + limits.corridor + limits.hard_clearance
    near = hard[np.hypot(*(world.xy[hard] - leg.start).T) <= reach].tolist()
    discs = [(world.places[place], world.position(place), limits.hard_clearance) for place in near]
    centres, radii = situation.obstacles.discs
    close = compress(
        situation.obstacles.every_keepout, np.hypot(*(centres - leg.start).T) <= reach + radii
    )
    discs += [(k.name or "a keep-out", k.at, k.radius or 0.0) for k in close]
    room = limits.arrival_tolerance
    return [
        (name, at, min(size, distance_to_segment(at, leg.start, leg.end) - room))
        for name, at, size in discs
        if at is not None
    ]
