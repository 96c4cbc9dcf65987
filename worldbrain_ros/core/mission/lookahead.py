"""Where to send a driver that slows down for its goal, so that it drives through places."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.geometry import Point, Pose, distance_to_segment, wrap
from worldbrain_ros.core.planning.corners import CORNER_CUT
from worldbrain_ros.core.planning.plan import Leg

_HORIZON = 2.5  # metres past the current leg. MPPI slows from 1.4 m, and Nav2 replans each second.
_OFF_LINE = 0.25  # metres by which a place may lie off a line that still counts as through it
_ON_LINE = 0.05  # the same, for a place that must not be rounded
_SWEEP = 1.2  # metres that the target moves on past a corner, for each that the robot nears it
_STEP = 0.3  # metres by which it moves at a time
_GATE_PASSED = 0.5  # metres short of a gate at which the robot is committed to that side
_MOST_LEGS = 100


@dataclass(frozen=True)
class Target:
    pose: Pose
    leg: int  # the index of the leg that it lies on, or ends


class Lookahead:
    """The target while the first of `legs` is driven. With `through` false, that leg's own end."""

    def __init__(self, legs: Sequence[Leg], through: bool) -> None:
        self._legs, self.through = legs[:_MOST_LEGS], through
        self._steps = 0  # by which the target has moved past the corner ahead
        self._gates: tuple[Obstacles | None, dict[int, tuple[Point, ...]]] = None, {}

    def target(self, at: Point, obstacles: Obstacles) -> Target:
        legs, target = self._legs, _end_of(self._legs, 0)
        if self.through and not _missed(legs[0], at):
            target = self._round_corner(self._straight_on(obstacles), at, obstacles)
        return self._next_gate(at, obstacles, target.leg) or target

    def _straight_on(self, obstacles: Obstacles) -> int:
        """The last leg of the straight run ahead, up to the horizon."""
        legs, last, beyond = self._legs, 0, 0.0
        while last + 1 < len(legs) and (beyond < _HORIZON or obstacles.occupied(legs[last].end)):
            if not _straight(legs[: last + 2]):
                break
            last += 1
            beyond += legs[last].metres
        return last

    def _round_corner(self, index: int, at: Point, obstacles: Obstacles) -> Target:
        """The target slides round, as pure pursuit stops to turn if its path swings by over 45°.

        It never leaves behind a place that has to be reached.
        """
        legs = self._legs
        within = CORNER_CUT - math.dist(at, legs[index].end)
        self._steps = max(self._steps, math.ceil(within * _SWEEP / _STEP))
        past = self._steps * _STEP
        while past > 0 and index + 1 < len(legs) and all(leg.rounding for leg in legs[: index + 1]):
            index += 1
            leg = legs[index]
            while past < leg.metres:
                x, y = leg.start
                point = x + past * math.cos(leg.bearing), y + past * math.sin(leg.bearing)
                if not obstacles.occupied(point):
                    return Target(Pose(*point, leg.bearing), index)
                past += _STEP
            past -= leg.metres
        return _end_of(legs, index)

    def _next_gate(self, at: Point, obstacles: Obstacles, last: int) -> Target | None:
        """Nav2 knows nothing of keep-outs, so beside one it is told which side of a box to take."""
        if not obstacles.bypass_width:
            return None
        if self._gates[0] is not obstacles:
            self._gates = obstacles, {}
        known = self._gates[1]
        for index, leg in enumerate(self._legs[: last + 1]):
            if index not in known:
                marked = len(obstacles.marks_on(leg.start, leg.end))
                bypass = obstacles.bypass(leg.start, leg.end, False) if marked else None
                known[index] = bypass.gates if bypass else ()
            for gate in known[index]:
                if index > 0 or _along(leg, at) < _along(leg, gate) - _GATE_PASSED:
                    return Target(Pose(*gate, leg.bearing), index)
        return None


def _straight(legs: Sequence[Leg]) -> bool:
    start, end = legs[0].start, legs[-1].end
    return all(
        abs(wrap(after.bearing - leg.bearing)) < math.pi / 4
        and distance_to_segment(leg.end, start, end) <= (_OFF_LINE if leg.rounding else _ON_LINE)
        for leg, after in pairwise(legs)
    )


def _along(leg: Leg, point: Point) -> float:
    dx, dy = point[0] - leg.start[0], point[1] - leg.start[1]
    return dx * math.cos(leg.bearing) + dy * math.sin(leg.bearing)


def _missed(leg: Leg, at: Point) -> bool:
    """Whether the robot has gone by a place that it had to reach."""
    return not leg.rounding and _along(leg, at) > leg.metres + _OFF_LINE


def _end_of(legs: Sequence[Leg], index: int) -> Target:
    """A place on the way faces the next leg, so that the robot turns as it nears it."""
    leg, after = legs[index], legs[min(index + 1, len(legs) - 1)]
    return Target(Pose(*leg.end, after.bearing if leg.heading is None else leg.heading), index)
