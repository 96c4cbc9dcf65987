"""Velocities that keep a differential-drive robot on a leg."""

from __future__ import annotations

import math
from dataclasses import dataclass

from worldbrain_ros.core.geometry import Point, Pose, nearest_on_segment, wrap
from worldbrain_ros.core.settings import Group, number

_TURN_FIRST = 0.5  # radians off course beyond which it turns on the spot
_GAIN = 2.5  # radians per second, for each radian off course


class SteeringSettings(Group):
    max_speed: float = number(0.3, 0.001, 100, "Metres per second.")
    max_turn_rate: float = number(1.5, 0.001, 100, "Radians per second.")
    max_acceleration: float = number(0.8, 0.001, 1000, "Metres per second squared.")
    max_turn_acceleration: float = number(4.0, 0.001, 1000, "Radians per second squared.")
    lookahead: float = number(0.25, 0.01, 10, "How many metres along the edge it aims.")
    goal_tolerance: float = number(
        0.05, 0.001, 10, "Metres from a waypoint at which it stands. Keep it below the node's."
    )


@dataclass(frozen=True)
class Course:
    start: Point
    end: Point
    then: Point | None = None  # the next waypoint, which gives the angle of the corner
    heading: float | None = None  # to face at the end


@dataclass(frozen=True)
class Velocity:
    linear: float = 0.0
    angular: float = 0.0


def steer(
    pose: Pose,
    course: Course,
    last: Velocity,
    dt: float,
    limits: SteeringSettings,
    speed_limit: float | None = None,
) -> Velocity:
    """The next command. It never drives on past the end: the node decides what comes next.

    Like a stop, a `speed_limit` holds at once, whatever the acceleration limit.
    """
    top = limits.max_speed if speed_limit is None else min(limits.max_speed, speed_limit)
    left = math.dist(pose.point, course.end)
    # Once it has begun its final turn, a little drift does not send it forward again.
    turning = course.heading is not None and last.linear == 0 and left <= 2 * limits.goal_tolerance
    if left <= limits.goal_tolerance or turning:
        error = 0.0 if course.heading is None else wrap(course.heading - pose.yaw)
        speed = 0.0
    else:
        aim = _aim(pose.point, course, limits.lookahead)
        error = wrap(math.atan2(aim[1] - pose.y, aim[0] - pose.x) - pose.yaw)
        braking = math.sqrt(limits.max_acceleration * (left + _braking_room(course)))
        on_course = max(0.0, 1 - (error / _TURN_FIRST) ** 2)
        speed = min(top, braking, left / dt if dt > 0 else 0.0) * on_course
    stopping = math.sqrt(limits.max_turn_acceleration * abs(error))
    turn = math.copysign(min(_GAIN * abs(error), stopping, limits.max_turn_rate), error)
    return Velocity(
        min(top, _toward(last.linear, speed, limits.max_acceleration * dt)),
        _toward(last.angular, turn, limits.max_turn_acceleration * dt),
    )


def _aim(at: Point, course: Course, lookahead: float) -> Point:
    """A point on the leg a little ahead of the robot. Before the leg's start, less far ahead."""
    x, y = nearest_on_segment(at, course.start, course.end)
    rest = math.dist((x, y), course.end)
    if (x, y) == course.start:
        lookahead = max(0.3 * lookahead, lookahead - math.dist(at, course.start))
    if rest <= lookahead:
        return course.end
    return (x + (course.end[0] - x) * lookahead / rest, y + (course.end[1] - y) * lookahead / rest)


def _braking_room(course: Course) -> float:
    """The metres of the next leg that can be used for braking: none round a sharp corner."""
    if course.then is None:
        return 0.0
    (ax, ay), (bx, by), (cx, cy) = course.start, course.end, course.then
    bend = wrap(math.atan2(cy - by, cx - bx) - math.atan2(by - ay, bx - ax))
    return math.dist(course.end, course.then) if abs(bend) < _TURN_FIRST else 0.0


def _toward(value: float, wanted: float, most: float) -> float:
    return min(max(wanted, value - most), value + most)
