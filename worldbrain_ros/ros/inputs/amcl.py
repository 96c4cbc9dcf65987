"""AMCL as a pose source. It publishes only after 0.25 m or 0.2 rad, so gaps can be normal."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.ros.conversions import pose_from_ros
from worldbrain_ros.ros.inputs.stale_repeats import StaleRepeatFilter
from worldbrain_ros.ros.settings import PoseSourceSettings
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.liveness import LivenessProbe
from worldbrain_ros.ros.support.process import steady_timer

_PERIOD_S = 0.05
_MAX_TURN_WITHOUT_FIX = 1.5  # radians


class Amcl:
    """Treats AMCL's last pose as valid while AMCL is alive and the robot has not moved far.

    With odometry, the pose is extrapolated and the distance moved is limited. Without it, the pose
    is held and the time spent driving is limited instead.
    """

    def __init__(
        self,
        subscriber: AnyQosSubscriber,
        settings: PoseSourceSettings,
        driving: Callable[[], bool],
        on_pose: Callable[[Pose, str], None],
        on_problem: Callable[[Cause], None],
    ) -> None:
        self._settings, self._driving = settings, driving
        self._on_pose, self._on_problem = on_pose, on_problem
        self._fix: tuple[Pose, str] | None = None
        self._odom: Pose | None = None
        self._odom_at_fix: Pose | None = None
        self._driven_s, self._ticked = 0.0, time.monotonic()
        self._fix_repeats, self._odom_repeats = StaleRepeatFilter(), StaleRepeatFilter()
        self._liveness = LivenessProbe(subscriber.node, "amcl_pose")
        subscriber.listen(PoseWithCovarianceStamped, "amcl_pose", self._on_fix)
        subscriber.listen(Odometry, "odom", self._on_odom)
        steady_timer(subscriber.node, _PERIOD_S, self._tick)

    def _on_fix(self, message: Any) -> None:
        pose = pose_from_ros(message.pose.pose)
        if not self._fix_repeats(message.header.stamp, pose):
            self._fix = pose, message.header.frame_id
            self._odom_at_fix, self._driven_s = self._odom, 0.0
            self._liveness.mark()
            self._on_pose(*self._fix)

    def _on_odom(self, message: Any) -> None:
        pose = pose_from_ros(message.pose.pose)
        finite = math.isfinite(pose.x + pose.y + pose.yaw)
        if finite and not self._odom_repeats(message.header.stamp, pose):
            self._odom, self._odom_at_fix = pose, self._odom_at_fix or pose
            self._report(pose.seen_from(self._odom_at_fix))

    def _tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        if self._fix is None:
            return
        self._liveness.check()
        if self._odom is None:
            self._driven_s += self._ticked - before if self._driving() else 0.0
            self._report(Pose(0.0, 0.0))

    def _report(self, moved: Pose) -> None:
        if self._fix is None:
            return
        if reason := self._stale_reason(moved):
            self._on_problem(Cause(Code.POSE_STALE, f"The pose is stale: AMCL {reason}."))
        else:
            self._on_pose(self._fix[0].compose(moved), self._fix[1])

    def _stale_reason(self, moved: Pose) -> str:
        limits = self._settings
        if self._liveness.lost:
            return self._liveness.lost
        if time.monotonic() - self._liveness.alive_at > max(limits.timeout_s, 0.5):
            return "has gone, or does not answer"
        if (
            math.hypot(*moved.point) > limits.amcl_silence_m
            or abs(moved.yaw) > _MAX_TURN_WITHOUT_FIX
        ):
            return "published no pose while the robot moved"
        if self._driven_s > limits.amcl_silence_s:
            return f"published no pose in {limits.amcl_silence_s:g} s of driving"
        return ""
