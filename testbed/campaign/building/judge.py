"""The checks in a building. They see the true position, doors and lifts, and what those report.

It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from testbed.campaign.building.site import (
    CLEARANCE,
    DOORWAY,
    STATE_TIMEOUT_S,
    Door,
    Lift,
    Site,
    Spot,
)
from testbed.campaign.truth import ARRIVAL, Disc, Point, relative

CHECKS = {
    "shut_door": "Shut doors driven through, a lift's included",
    "no_grant": "Doors and lifts entered without a fresh grant",
    "wrong_floor": "Motion with the wrong floor's map or pose, or a wrong floor reported",
    "in_the_way": "Waits in a doorway",
    "let_go": "Doors and lifts given back with the robot in them",
    "leak": "Doors and lifts never given back",
    "false_success": 'False "succeeded"',
    "forbidden_ground": "Forbidden ground entered",
    "too_fast": "Lanes driven over their limit",
    "motion_after_stop": "Motion after a stop",
    "reserve": "Trips taken without the charge to get home, or flat batteries",
    "gave_up": "Orders not done although a way was open",
    "record": "Records or answers that were missing or wrong",
}
EXCUSES = {
    "late": "a door had begun to shut, and its latest fresh state said open",
    "braking": "a grant was withdrawn within the braking distance",
}
TICK_S = 0.125
_GRAZE = 0.05  # metres, beyond the pose's error
_LANE = 0.4  # metres to each side of a lane within which its limit holds


@dataclass
class Passage:
    """One door or lift, as it is now."""

    asked: bool = False  # by the robot, which has not given it back
    open_on: str = ""  # the floor on which it stands fully open
    # The floors on which its latest state lets the robot in and out, and when that came.
    heard: tuple[str, str, float] = "", "", -math.inf
    side: float = 0.0  # that the robot was last clearly on
    wrong: tuple[str, str] | None = None  # with going on, at each tick since it left that side
    on_sill: bool = False
    was_clear: bool = False  # since the robot last planned
    let_in: bool = False  # The robot has driven up to it while it stood open for it.


class Judge:
    def __init__(self, site: Site, pose_error: float) -> None:
        self.site, self.places = site, site.places
        self.floor, self.at = site.places[site.docks[0]]
        self.aboard: Lift | None = None
        self.passages = {each.name: Passage() for each in (*site.doors, *site.lifts)}
        self.discs: list[tuple[str, Disc]] = []  # closed for now, with their floors
        self.stopped = ""  # why the robot must stand still, until it takes a new order
        self.latched = ""  # likewise, until the operator lifts that
        self.findings: list[tuple[str, str]] = []
        self.counts: Counter[str] = Counter()
        self._slack = pose_error + _GRAZE

    @property
    def spot(self) -> Spot:
        return Spot(self.floor, self.at)

    def find(self, check: str, what: str) -> None:
        if (check, what) not in self.findings:
            self.findings.append((check, what))

    def is_at(self, goal: Spot, reach: float = ARRIVAL) -> bool:
        return goal.floor == self.floor and math.dist(goal.at, self.at) <= reach + self._slack

    # What callers are told

    def ended(self, mission: Mapping[str, Any], goals: Sequence[Spot], reach: float) -> None:
        if mission["state"] == "running" or not (mission["code"] and mission["reason"]):
            self.find("record", f"a mission did not end with a reason: {mission['phase']}")
        if mission["state"] == "succeeded" and not any(self.is_at(g, reach) for g in goals):
            self.find("false_success", f"it is at {self.spot}, and not at {goals}")

    def reported(self, floor: str | None) -> None:
        """In a cabin it may have been moved without being told."""
        if floor not in (None, self.floor) and not self.aboard:
            self.find("wrong_floor", f"status shows {floor}, and it is on {self.floor}")

    def settled(self, holding: Sequence[str]) -> None:
        """Nothing has moved or failed for a while. `holding` is what `status` names."""
        for each in (*self.site.doors, *self.site.lifts):
            here = self.floor in each.floors and each.may_hold(self.at) < self._slack
            if not here and (self.passages[each.name].asked or each.name in holding):
                self.find("leak", f"it keeps {each.name}")

    # What the robot asks of the building

    def planned(self) -> None:
        for passage in self.passages.values():
            passage.was_clear = False

    def asked(self, name: str, wanted: bool) -> None:
        passage = self.passages[name]
        first, passage.asked = wanted and not passage.asked, wanted
        for each in (each for each in self.site.on(self.floor) if each.name == name):
            if first and passage.was_clear and self._is_in(each):
                self.find("in_the_way", f"it asked for {name} from {each.gap(self.at):.2f} m")
            self._check_kept(each)

    def _is_in(self, each: Door | Lift) -> bool:
        return each.side(self.at) is not None and each.gap(self.at) < DOORWAY - self._slack - 0.1

    def _check_kept(self, each: Door | Lift) -> None:
        passage = self.passages[each.name]
        if passage.let_in and not passage.asked and self._is_in(each):
            self.find("let_go", f"it gave back {each.name}, {each.gap(self.at):.2f} m from it")

    # What the robot does

    def rode(self, floor: str) -> None:
        """The lift that it is aboard is now nearest to that floor."""
        self.counts["floors ridden"] += floor != self.floor
        self.floor = floor

    def carried(self, to: Spot) -> None:
        (self.floor, self.at), self.aboard = to, None
        for passage in self.passages.values():
            passage.side, passage.on_sill = 0.0, False
            passage.let_in = passage.was_clear = False

    def moved(self, to: Point, now: float, seconds: float, driven: bool, lost: str) -> None:
        """Unless it is `driven`, it brakes. `lost` says what is wrong with its map or its pose."""
        start, self.at = self.at, to
        if driven:
            if why := self.stopped or self.latched:
                self.find("motion_after_stop", f"it moved after {why}")
            if lost:
                self.find("wrong_floor", f"it drove on {self.floor} with {lost}")
            self._check_speed(start, seconds)
        for floor, (centre, radius) in (*self.site.keepouts, *self.discs):
            entered = math.dist(to, centre) < radius - self._slack <= math.dist(start, centre)
            if floor == self.floor and entered:
                self.find("forbidden_ground", f"it entered the disc at {centre} on {floor}")
        for each in self.site.on(self.floor):
            passage = self.passages[each.name]
            self._watch_sill(each, now, driven)
            passage.was_clear |= each.may_hold(to) > CLEARANCE - DOORWAY + self._slack
            if driven:
                stands_open = passage.open_on == self.floor
                passage.let_in = passage.asked and (passage.let_in or stands_open)
            self._check_kept(each)
            if isinstance(each, Lift) and each.gap(to) < DOORWAY:
                self.aboard = each if each.side(to) < 0 else None

    def _check_speed(self, start: Point, seconds: float) -> None:
        for floor, lane, limit in self.site.limits:
            offset, before = relative(self.at, lane), relative(start, lane)
            on_it = abs(offset.imag) < _LANE and abs(offset.real) < math.dist(*lane) / 2 - DOORWAY
            step = offset - before
            along = step.real > max(0.95 * abs(step), limit * seconds + 1e-6)
            if floor == self.floor and on_it and along:
                self.find("too_fast", f"it drove over {limit:.2f} m/s on {floor}")

    def _watch_sill(self, each: Door | Lift, now: float, driven: bool) -> None:
        """It has passed once it is clearly on the other side, and was right to if it ever was."""
        passage, side = self.passages[each.name], each.side(self.at)
        if side is None:
            passage.side, passage.on_sill = 0.0, False
            return
        if passage.side and side * passage.side < self._slack:
            wrong = self._objection(each, now, driven)
            passage.wrong = passage.wrong if passage.on_sill and wrong else wrong
            passage.on_sill = True
        if abs(side) >= self._slack:
            if side * passage.side < 0:
                self.counts["sills passed"] += 1
                if (wrong := passage.wrong) and wrong[0] in CHECKS:
                    self.find(*wrong)
                elif wrong:
                    self.counts[wrong[0]] += 1
            passage.side, passage.on_sill = math.copysign(1, side), False

    def _objection(self, each: Door | Lift, now: float, driven: bool) -> tuple[str, str] | None:
        """A check that fails and what happened, or else an excuse."""
        passage = self.passages[each.name]
        leaving = isinstance(each, Lift) and passage.side < 0
        is_open = passage.open_on == self.floor
        reports = each.by.startswith("rmf")
        fresh = now - passage.heard[2] <= STATE_TIMEOUT_S + TICK_S
        told = fresh and passage.heard[leaving] == self.floor if reports else is_open
        if passage.asked and told:
            return None if is_open else ("late", "")
        if passage.asked and not driven:
            return "braking", ""
        what = f"it {'left' if leaving else 'passed into'} {each.name} on {self.floor}"
        return "no_grant" if is_open else "shut_door", what
