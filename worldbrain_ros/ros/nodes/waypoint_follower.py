"""waypoint_follower: turns the node's path into cmd_vel, and stops if an input goes stale."""

from __future__ import annotations

import json
import logging
import math
import time
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Path
from std_msgs.msg import Bool, Float64, String
from worldbrain_interfaces.msg import Mission

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.robot.steering import Course, SteeringSettings, Velocity, steer
from worldbrain_ros.ros.conversions import course_from_ros, header, is_sane
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.inputs.pose import PoseSource
from worldbrain_ros.ros.settings import FollowerSettings, InputSettings
from worldbrain_ros.ros.support import parameters, qos
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.process import Process, steady_timer

logger = logging.getLogger(__name__)
HEARTBEAT_TIMEOUT_S = 0.35  # plus one control period, this stays under 0.5 s
_ZEROS_FOR_S = 1.0  # then it stops publishing, so that teleop and docking can use cmd_vel


class Follower(Process):
    """A stop is commanded at once. The acceleration limits shape ordinary driving only."""

    def __init__(self) -> None:
        super().__init__("waypoint_follower")
        self._own = parameters.declare(self, FollowerSettings)
        self._limits = parameters.declare(self, SteeringSettings)
        self._inputs = parameters.declare(self, InputSettings)
        parameters.refuse_misspellings(self)
        self._course: Course | None = None
        self._frame = "map"  # until a path gives its frame
        self._pose: Pose | None = None
        self._pose_time = self._permitted = -math.inf  # when the last pose and heartbeat came
        self._estop = self._shutting_down = False
        self._speed_limit, self._limit_heard = math.inf, False
        self._problem = ""
        self._mission = self._estopped = ""  # ids of the running and the last e-stopped mission
        self._last, self._zeros_until = Velocity(), time.monotonic() + _ZEROS_FOR_S
        twist = TwistStamped if self._own.stamped else Twist
        self._cmd_vel = qos.publisher(self, twist, "cmd_vel", qos.RELIABLE)
        self._relay = qos.publisher(self, String, "worldbrain/estop_heard", qos.RELIABLE)
        subscriber = AnyQosSubscriber(self)
        subscriber.listen(Bool, "estop", self._on_estop, 10, always=True)
        qos.subscription(self, Float64, "worldbrain/speed_limit", self._on_limit, qos.LATCHED)
        qos.subscription(self, Path, "worldbrain/path", self._on_path, qos.LATCHED)
        qos.subscription(self, Mission, "worldbrain/mission", self._on_heartbeat, qos.NEWEST)
        frames = Frames(self, self._inputs, lambda: self._frame)
        PoseSource(
            subscriber, frames, self._inputs.pose, self._on_pose, self._on_problem, self._driving
        )
        steady_timer(self, 1 / self._own.rate_hz, self._control)

    def wind_down(self) -> None:
        self._shutting_down = True
        self._stop()

    def _on_path(self, path: Any) -> None:
        if path.header.frame_id != self._frame:
            self._frame, self._pose = path.header.frame_id, None
        self._course = None if self._estop else course_from_ros(path)
        if self._course is None:
            self._stop()

    def _on_limit(self, message: Any) -> None:
        self._limit_heard = True
        self._limit_speed(message.data)

    def _limit_speed(self, limit: float) -> None:
        self._speed_limit = limit if limit > 0 else 0.0
        if not self._speed_limit:
            logger.warning("Standing still: the speed limit %s is not above zero.", limit)
        if self._last.linear > self._speed_limit:
            self._command(Velocity(self._speed_limit, self._last.angular))

    def _on_heartbeat(self, mission: Any) -> None:
        if not self._limit_heard:  # After a restart, the latched path may come before the limit.
            with suppress(ValueError, TypeError, KeyError):
                self._limit_speed(float(json.loads(mission.json)["speed_limit"] or math.inf))
        self._mission = mission.id if mission.state == Mission.RUNNING else ""
        if self._estop:
            self._estopped = self._mission
        # A short-lived e-stop publisher may reach only this node. Relay it so the mission ends.
        if missed := bool(self._mission) and self._mission == self._estopped:
            self._relay.publish(String(data=self._mission))
        self._permitted = time.monotonic() if mission.driving and not missed else -math.inf

    def _on_estop(self, message: Any) -> None:
        if message.data and not self._estop:
            self._course, self._estopped = None, self._mission
            self._stop()
        self._estop = message.data

    def _driving(self) -> bool:
        return self._last != Velocity()

    def _on_pose(self, pose: Pose) -> None:
        if is_sane(pose):
            self._pose, self._pose_time = pose, time.monotonic()

    def _on_problem(self, problem: Cause) -> None:
        if self._course and problem.reason != self._problem:
            self._problem = problem.reason
            logger.warning("%s", problem.reason)

    def _control(self) -> None:
        now = time.monotonic()
        alive = now - self._permitted <= HEARTBEAT_TIMEOUT_S and not self._shutting_down
        located = now - self._pose_time <= self._inputs.pose.timeout_s
        if self._course and self._pose and alive and located:
            self._zeros_until = now + _ZEROS_FOR_S
            velocity, dt = Velocity(), 1 / self._own.rate_hz
            try:
                velocity = steer(
                    self._pose, self._course, self._last, dt, self._limits, self._speed_limit
                )
            finally:  # Some bases hold their last command for ever.
                self._command(velocity)
        elif now < self._zeros_until or self._last != Velocity():
            self._command(Velocity())

    def _stop(self) -> None:
        self._zeros_until = time.monotonic() + _ZEROS_FOR_S
        self._command(Velocity())

    def _command(self, velocity: Velocity) -> None:
        self._last, twist = velocity, Twist()
        twist.linear.x, twist.angular.z = float(velocity.linear), float(velocity.angular)
        if self._own.stamped:
            twist = TwistStamped(header=header(self, self._inputs.pose.base_frame), twist=twist)
        self._cmd_vel.publish(twist)
