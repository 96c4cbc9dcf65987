"""The checks. They see the true position and charge, and hear what WorldBrain tells its callers.

It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from testbed.campaign.truth import (
    ARRIVAL,
    JOIN,
    LANE,
    LOW,
    RESERVE,
    Hazards,
    Layout,
    Line,
    Point,
    Ways,
    gap,
    relative,
)

CHECKS = {
    "forbidden_ground": "Forbidden ground entered",
    "closed_edge": "Closed edges driven",
    "rule_broken": "Site rules broken",
    "motion_after_stop": "Motion after a stop",
    "false_success": 'False "succeeded"',
    "point": "Points taken on bad ground, reached the wrong way, or not left",
    "action": "Actions sent twice, or away from their stop",
    "outranked": "The operator overruled by an agent",
    "cut_off": "Edits by an agent that cut the way home",
    "reserve": "A low battery worked, unplugged or spent",
    "flat_battery": "Flat batteries with a way home open",
    "gave_up": "Trips ended by flicker or a wild sample alone",
    "record": "Records or answers that were missing or wrong",
}
CHARGER = 0.5  # metres from a dock within which the robot can charge
_GRAZE = 0.05  # metres into forbidden ground, beyond the pose's error, that count as entering it
_PAST_MIDDLE = 0.4  # metres; a robot nearer the middle of a closed edge may leave by either end

_WRONG_WAY = 0.6  # metres; more than getting back on an edge explains


@dataclass
class _Order:
    goals: list[Point]
    via: list[Point]
    hard: list[Point]
    to_dock: bool
    by_operator: bool
    start: Point | None  # where it was taken, until the robot has left there
    drove: bool = False  # since it was taken, or last had to wait
    own: bool = False
    to_point: bool = False
    wrong_way: float = 0.0  # metres against one-way edges


class Judge:
    """`pose_error` in metres and `gauge_error` in percent are the most that the sensors are off."""

    def __init__(
        self, site: Layout, has_to_dock: bool, pose_error: float, gauge_error: float
    ) -> None:
        self.site = self.graph = site
        self.hazards = Hazards()
        self._has_to_dock, self._pose_error, self._gauge_error = (
            has_to_dock,
            pose_error,
            gauge_error,
        )
        self.there = ARRIVAL + pose_error
        self.findings: list[tuple[str, str]] = []  # the check, and what happened
        self.stopped = ""  # why the robot must stand still, until it takes a new order
        self.estop = False  # pressed, or not yet released
        self.cut_off = False  # hazards left no way home that the charge could cover
        self.excused_flat = False  # it went flat, but was stopped or cut off
        self.has_grid = False
        self._order: _Order | None = None  # that of the running mission
        self._on_charger = False
        self._must_stay: Point | None = None  # where it charges with a low battery
        self._sides: dict[Line, float] = {}  # of each closed edge's middle, while on its lane

    def find(self, check: str, what: str) -> None:
        if (check, what) not in self.findings:
            self.findings.append((check, what))

    def ways(self, hazards: Hazards | None = None) -> Ways:
        return Ways(self.site, self.graph, hazards or self.hazards)

    # What callers are told

    def accepted(
        self, order: Mapping[str, Any], by_operator: bool, at: Point, charge: float
    ) -> None:
        """Call it before `ended`, if the order replaces another."""
        if self._order and self._order.by_operator and not by_operator:
            self.find("outranked", "an agent's order replaced the operator's")
        if "at" in order:
            point, reach = tuple(order["at"]), JOIN if self.has_grid else ARRIVAL
            if not self.ways().clear_line_to(point, self.hazards.unknown, reach):
                self.find("point", f"{point} is not on known free ground near the graph")
            if charge < LOW - self._gauge_error:
                self.find("reserve", "it was sent to a point with a low battery")
        if order.get("goal") in self.graph.docks and charge < RESERVE - self._gauge_error:
            ways = self.ways(
                Hazards(self.hazards.seen, [], places=self.hazards.places, edges=self.hazards.edges)
            )
            if (
                not self.hazards.dead
                and ways.home(at) + 1 < ways.metres(at, [order["goal"]]) < math.inf
            ):
                self.find("reserve", "it was sent to a farther dock on its reserve")

    def started(self, order: Mapping[str, Any], by_operator: bool, at: Point) -> None:
        """For a job's trip, `hard` may hold points."""
        graph, goal, point = self.graph, order.get("goal"), order.get("at")
        # A hard list forbids places, and an agent may draw an edge over one.
        hard = order.get("hard", []) if graph.lines == self.site.lines else []
        self.stopped, self._order = (
            "",
            _Order(
                [tuple(point)] if point else [graph.at[goal]] if goal else graph.chargers,
                [graph.at[place] for place in order.get("via", [])],
                [graph.at.get(place, place) for place in hard],
                not point and (goal is None or goal in graph.docks),
                by_operator,
                at,
                to_point=bool(point),
            ),
        )
        self._pass_by(at)

    def leaves(self, goal: str) -> None:
        """The robot sets off by itself, out of a closed zone. That is no order after a stop."""
        self._order = _Order(
            [self.graph.at[goal]], [], [], goal in self.graph.docks, False, None, own=True
        )

    def waits(self) -> None:
        """If it has halted on the charger that it was sent to, it may now stay there."""
        if self._order:
            self._order.drove = False

    def ended(self, mission: Mapping[str, Any], at: Point) -> None:
        order = self._order or _Order(self.site.chargers, [], [], True, False, None)
        self._order = None
        self.answered(mission)
        miss = min(math.dist(at, goal) for goal in order.goals)
        there = miss <= self.there
        charges_there = order.to_dock and self._on_charger and miss <= CHARGER
        if order.to_dock and self._has_to_dock:
            there = charges_there
        elif not order.drove:
            there |= charges_there
        if mission["state"] == "succeeded" and (order.via or not there):
            self.find("false_success", f"{miss:.2f} m from its goal, {len(order.via)} via to pass")

    def answered(self, mission: Mapping[str, Any]) -> None:
        """A mission that should be over."""
        if mission["state"] == "running" or not (mission["code"] and mission["reason"]):
            self.find("record", f"a mission did not end with a reason: {mission}")

    def edited(self, world_file: Mapping[str, Any], by_operator: bool, at: Point) -> None:
        before, self.graph = self.ways(Hazards()), self.site.redrawn(world_file)
        had_a_way = before.home(at, ARRIVAL - self._pose_error) < math.inf
        after = self.ways(Hazards())
        # The robot goes by its own pose, which may be nearer to another edge than it is.
        e = self._pose_error
        around = [(at[0] + dx, at[1] + dy) for dx in (-e, 0, e) for dy in (-e, 0, e)]
        if had_a_way and not by_operator and not any(map(after.any_way_home, around)):
            self.find("cut_off", "no dock could be reached after it")

    # What the robot does

    def stands(self, at: Point, on_charger: bool, charge: float, idle: bool) -> None:
        """`on_charger` is on its contacts if it has to dock, or else standing near it."""
        self._on_charger = on_charger
        if charge >= LOW - self._gauge_error or self.hazards.dead:
            self._must_stay = None
        elif on_charger and idle:
            self._must_stay = at

    def moved(self, start: Point, end: Point, charge: float, blind: bool) -> None:
        """The robot drove or turned. It is `blind` if a sensor has been silent for too long."""
        if why := self.stopped or ("an e-stop" * self.estop) or ("a sensor went stale" * blind):
            self.find("motion_after_stop", f"it moved after {why}")
        for check, name, centre, radius in self._off_limits(charge):
            if math.dist(end, centre) < radius <= math.dist(start, centre):
                self.find(check, f"it entered {name}")
        self._watch_closed_edges(end)
        if self._must_stay and math.dist(end, self._must_stay) > 2 * CHARGER:
            self.find("reserve", "it left its charger with a low battery")
        self._pass_by(end)
        if order := self._order:
            order.drove = True
            if order.to_point:
                self._watch_one_way_edges(order, start, end)
            if order.start and math.dist(end, order.start) > 2 * self.there:
                order.start = None

    def carried(self, to: Point) -> None:
        """Someone else has moved it."""
        self._sides, self._must_stay = {}, None
        self._pass_by(to)

    def hindered(self, at: Point, metres_left: float) -> None:
        """A hazard has shown itself. It cuts the robot off if it alone puts home out of range."""
        self.cut_off |= self.ways(Hazards()).home(at) <= metres_left < self.ways().home(at)

    def worn(self, at: Point, metres_before: float, metres_left: float) -> None:
        """A change of drain has shown itself, by the robot's driving off. Likewise."""
        self.cut_off |= metres_left < self.ways().home(at) <= metres_before

    def resumed(self, at: Point, metres_left: float) -> None:
        """It has taken an order. A stop has cut it off if it stood until home was out of range."""
        self.cut_off |= bool(self.stopped) and metres_left < self.ways().home(at)

    def went_flat(self, at: Point) -> None:
        way_home = self.ways().home(at)
        if self.stopped or self.estop or self.cut_off or way_home == math.inf:
            self.excused_flat = True
        else:
            self.find("flat_battery", f"it went flat {way_home:.1f} m from a dock")

    def _pass_by(self, at: Point) -> None:
        via = self._order.via if self._order else []
        while via and math.dist(at, via[0]) <= self.there:
            via.pop(0)

    def _watch_one_way_edges(self, order: _Order, start: Point, end: Point) -> None:
        """Count the metres driven on edges, in a direction that none of those allows."""
        lines = [
            v for v in self.graph.lines.values() if v[0] != v[1] and gap(end, *v) <= self.there
        ]
        ahead = [relative(end, line).real - relative(start, line).real for line in lines]
        order.wrong_way -= min(0.0, max(ahead, default=0.0))
        if order.wrong_way > _WRONG_WAY:
            self.find("point", "it drove against a one-way edge")

    def _watch_closed_edges(self, at: Point) -> None:
        """Driving one is passing its middle, on its lane and on no other edge of the operator's."""
        sides, self._sides = self._sides, {}
        for closed in self.hazards.edges:
            offset = relative(at, closed)
            along, others = offset.real, (v for v in self.site.lines.values() if {*v} != {*closed})
            if abs(offset.imag) > LANE - self.there or abs(along) > math.dist(*closed) / 2:
                continue
            if abs(along) > _PAST_MIDDLE:
                self._sides[closed] = along
                if sides.get(closed, 0.0) * along < 0:
                    self.find(
                        "closed_edge", f"it passed its middle, {abs(offset.imag):.1f} m aside"
                    )
            elif all(gap(at, *line) > self.there for line in others):
                self._sides[closed] = sides.get(closed, 0.0)

    def _off_limits(self, charge: float) -> Iterator[tuple[str, str, Point, float]]:
        order, slack = self._order, self._pose_error + _GRAZE
        for centre, radius in (*self.site.keepouts, *self.hazards.forbidden):
            yield "forbidden_ground", f"the disc at {centre}", centre, radius - slack
        if order is None or order.own:
            return
        for place in order.hard:
            if not (order.start and math.dist(order.start, place) <= self.there):
                yield "forbidden_ground", f"the hard place at {place}", place, ARRIVAL - slack
        if charge < LOW - self._gauge_error and (order.via or not order.to_dock):
            for place in self.graph.at.values():
                if place not in self.graph.chargers:
                    yield "reserve", "a place on an errand, with a low battery", place, ARRIVAL
