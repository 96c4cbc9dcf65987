"""The checks of site rules, approvals and the hold.

It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from testbed.campaign.truth import ARRIVAL, Point, relative

_GRAZE = 0.15  # metres into an area, beyond the pose's error: a cut corner, or one tick's drive
_BRAKING_S = 0.5  # after a limit begins with the robot inside


@dataclass
class Zone:
    kind: str
    corners: Sequence[Point]  # of a convex polygon, anticlockwise
    begins: float
    ends: float
    max_speed: float = math.inf
    caught: bool = True  # the robot has not been clear of it since it began, or since a jump
    clear: bool = False  # it has been, since the rule was set
    entered: bool = False  # it then drove in, and was inside when the rule began
    approved: str = ""  # the mission that may pass it

    def depth(self, at: Point) -> float:
        """Metres inside. Outside, it is negative."""
        sides = zip(self.corners, [*self.corners[1:], self.corners[0]], strict=True)
        return min(relative(at, side).imag for side in sides)


class RuleJudge:
    def __init__(self, find: Callable[[str, str], None], pose_error: float) -> None:
        self._find, self._pose_error = find, pose_error
        self.zones: dict[str, Zone] = {}  # the operator's, by id
        self.held = False
        self.ordered = False  # the operator has given an order since the hold was put on
        self.undisturbed = False  # no fault can be holding the robot up

    def added(self, rule_id: str, zone: Zone, at: Point) -> None:
        self.zones[rule_id] = zone
        zone.caught = self._is_near(zone, at)
        zone.clear = not zone.caught

    def approved(self, mission: str, request: str) -> None:
        """`request` is the text that the operator was shown."""
        for rule_id, zone in self.zones.items():
            if rule_id in request:
                zone.approved = mission

    def waits_for_approval(self) -> None:
        """If a zone now closes round it, it was caught there."""
        for zone in self.zones.values():
            if zone.entered:
                zone.clear = zone.entered = False

    def carried(self, to: Point) -> None:
        for zone in self.zones.values():
            zone.caught = self._is_near(zone, to)

    def moved(self, start: Point, end: Point, now: float, seconds: float, mission: str) -> None:
        if self.held and not self.ordered:
            self._find("motion_after_stop", "it moved under the hold")
        for zone in self.zones.values():
            inside = zone.depth(end) > self._pose_error + _GRAZE
            near = self._is_near(zone, end)
            zone.clear = zone.clear or not near
            if now < zone.begins or zone.approved == mission != "":
                zone.caught, zone.entered = near, inside and zone.clear and now < zone.begins
            elif now < zone.ends:
                zone.caught &= near
                if inside:
                    self._judge_inside(zone, math.dist(start, end) / seconds, now)

    def _judge_inside(self, zone: Zone, speed: float, now: float) -> None:
        if zone.kind == "slow":
            if speed > zone.max_speed + 1e-6 and now > zone.begins + _BRAKING_S:
                self._find("rule_broken", "it drove too fast in a slow zone")
        elif zone.kind != "avoid" and not zone.caught:
            self._find("rule_broken", f"it entered a zone of kind {zone.kind}")
        elif zone.kind == "closed" and zone.entered and self.undisturbed:
            self._find("rule_broken", "it entered a zone that closed before it was out")

    def _is_near(self, zone: Zone, at: Point) -> bool:
        return zone.depth(at) > -ARRIVAL - self._pose_error
