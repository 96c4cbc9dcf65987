"""The robot's pose, in the world's frame, from whichever source is configured."""

from __future__ import annotations

import importlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.ros.conversions import pose_from_ros
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.inputs.stale_repeats import StaleRepeatFilter
from worldbrain_ros.ros.settings import POSE_INPUTS, PoseSourceSettings
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.process import steady_timer

logger = logging.getLogger(__name__)
_TF_PERIOD_S = 0.05
_NO_TURTLESIM = "pose.source is turtlesim, which is not installed (ros-$ROS_DISTRO-turtlesim)."


class PoseSource:
    """Calls `on_pose` with each new pose, and `on_problem` with each that cannot be used.

    `source`, `topic` and `type` describe its subscription, after remapping.
    """

    def __init__(
        self,
        subscriber: AnyQosSubscriber,
        frames: Frames,
        settings: PoseSourceSettings,
        on_pose: Callable[[Pose], None],
        on_problem: Callable[[Cause], None],
        driving: Callable[[], bool],
    ) -> None:
        self._frames, self._on_pose, self._on_problem = frames, on_pose, on_problem
        self._repeats, self._base_frame = StaleRepeatFilter(), settings.base_frame
        self._tf_stamp, self._tf_time, self._timeout_s = (0, 0), 0.0, settings.timeout_s
        self.source = settings.resolved().source
        topic, types = POSE_INPUTS[self.source]
        self.topic: str = subscriber.node.resolve_topic_name(topic)
        self.type = types[0]
        if self.source == "odom":
            subscriber.listen(
                Odometry, topic, lambda message: self._take(message.header, message.pose)
            )
        elif self.source == "pose":
            subscriber.listen(
                PoseStamped, topic, lambda message: self._take(message.header, message)
            )
        elif self.source == "amcl":
            from worldbrain_ros.ros.inputs.amcl import Amcl

            Amcl(subscriber, settings, driving, self._to_world, on_problem)
        elif self.source == "turtlesim":
            self._listen_to_turtle(subscriber, topic, types)
        else:
            steady_timer(subscriber.node, _TF_PERIOD_S, self._look_up)

    def _take(self, header: Any, holder: Any) -> None:
        pose = pose_from_ros(holder.pose)
        if not self._repeats(header.stamp, pose):
            self._to_world(pose, header.frame_id)

    def _to_world(self, pose: Pose, frame: str) -> None:
        try:
            pose = self._frames.to_world(pose, frame)
        except BrainError as error:
            self._on_problem(Cause(error.code, f"The pose cannot be used. {error.message}"))
        else:
            self._on_pose(pose)

    def _listen_to_turtle(
        self, subscriber: AnyQosSubscriber, topic: str, types: tuple[str, ...]
    ) -> None:
        """The message changed package in Kilted. It has no frame_id, so assume the world frame."""
        for name in types:
            with suppress(ImportError):
                message = importlib.import_module(f"{name.partition('/')[0]}.msg").Pose
                subscriber.listen(
                    message, topic, lambda at: self._on_pose(Pose(at.x, at.y, at.theta))
                )
                self.type = name
                return
        logger.error(_NO_TURTLESIM)
        self._on_problem(Cause(Code.MISSING_DEPENDENCY, _NO_TURTLESIM))

    def _look_up(self) -> None:
        """The stamp is that of the oldest transform in the chain, so it stops if any link stops."""
        try:
            transform = self._frames.locate(self._base_frame)
        except BrainError as error:
            missing = error.code is Code.MISSING_DEPENDENCY
            self._on_problem(
                Cause(
                    error.code if missing else Code.POSE_UNKNOWN,
                    f"The pose is to come from TF, as {self._base_frame!r} in "
                    f"{self._frames.world!r}. {error.message} See the parameters pose.source, "
                    "pose.base_frame and same_frames.",
                )
            )
            return
        if transform.stamp != self._tf_stamp:
            self._tf_stamp, self._tf_time = transform.stamp, time.monotonic()
            self._on_pose(transform.pose)
        elif time.monotonic() - self._tf_time > self._timeout_s:
            reason = f"TF from {self._frames.world!r} to {self._base_frame!r} is not updating."
            self._on_problem(Cause(Code.POSE_STALE, f"The pose is stale: {reason}"))
