"""Putting poses in the world's frame, or saying why that cannot be done."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.ros.conversions import yaw_from_ros
from worldbrain_ros.ros.settings import InputSettings

# Best effort matches every broadcaster, and a short queue bounds the lag on a busy machine.
_TF = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
_NO_TF = "tf2_ros is not installed (apt install ros-$ROS_DISTRO-tf2-ros-py)."
_MOST_TILT = 0.05  # of x² + y² in a unit quaternion: about 25 degrees


@dataclass(frozen=True)
class StampedTransform:
    """Where TF last put a frame in the world."""

    pose: Pose
    stamp: tuple[int, int]  # of the oldest transform in the chain; zero if all are static
    level: bool


class Frames:
    """TF is not loaded until a frame needs it.

    A transform is fresh while its stamp keeps changing. No ROS clock is read, so neither paused
    simulated time nor a robot whose clock is wrong can pass an old transform off as new.
    """

    def __init__(self, node: Node, settings: InputSettings, world_frame: Callable[[], str]) -> None:
        self._node, self._world_frame = node, world_frame
        self._same = [frame.lstrip("/") for frame in settings.same_frames]
        self._timeout_s = settings.pose.timeout_s
        self._tf: _Tf | None = None
        self._tf_missing = False
        # By frame: its stamp, the earliest that this can have changed, and the last lookup.
        self._seen: dict[str, tuple[tuple[int, int], float, float]] = {}

    @property
    def world(self) -> str:
        return self._world_frame().lstrip("/")

    def to_world(self, pose: Pose, frame: str, fresh: bool = True) -> Pose:
        """Raises BrainError if `frame` is not known to be the world's and TF does not link them."""
        frame = frame.lstrip("/")
        if frame == self.world or frame in self._same:
            return pose
        try:
            transform = self.locate(frame)
        except BrainError as error:
            raise BrainError(
                Code.FRAME_MISMATCH,
                f"It is in frame {frame!r}, and the world is in {self.world!r}. {error.message} "
                "If the two are the same, as in a simulator, say so with the parameter "
                "same_frames.",
            ) from None
        if not transform.level:
            reason = f"It is in frame {frame!r}, which is tilted against {self.world!r}."
            raise BrainError(Code.FRAME_MISMATCH, reason)
        if fresh and any(transform.stamp) and self._age(frame, transform) > self._timeout_s:
            reason = f"The transform from {self.world!r} to {frame!r} has stopped updating."
            raise BrainError(Code.POSE_STALE, reason)
        return transform.pose.compose(pose)

    def locate(self, frame: str) -> StampedTransform:
        """The latest transform, however old. Raises BrainError if there is none."""
        tf, problems = self._load_tf(), []
        for anchor in (self.world, *self._same):
            try:
                return tf.look_up(anchor, frame.lstrip("/"))
            except tf.error as error:
                problems.append(str(error).strip().rstrip("."))
        raise BrainError(Code.FRAME_MISMATCH, f"TF does not link them: {problems[0]}.")

    def _load_tf(self) -> _Tf:
        if self._tf is None and not self._tf_missing:
            try:
                self._tf = _Tf(self._node)
            except ImportError:
                self._tf_missing = True
        if self._tf is None:
            raise BrainError(Code.MISSING_DEPENDENCY, _NO_TF)
        return self._tf

    def _age(self, frame: str, transform: StampedTransform) -> float:
        now, began = time.monotonic(), self._load_tf().began
        stamp, changed, looked = self._seen.get(frame, (None, began, began))
        changed = changed if stamp == transform.stamp else looked
        self._seen[frame] = transform.stamp, changed, now
        return now - changed


class _Tf:
    def __init__(self, node: Node) -> None:
        tf2_ros = importlib.import_module("tf2_ros")
        self.error: type[Exception] = tf2_ros.TransformException
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node, qos=_TF)
        self.began = time.monotonic()
        # After a simulator is reset, the buffer would throw every new transform away as old.
        back = JumpThreshold(min_forward=None, min_backward=Duration(seconds=-1))
        self._on_reset = node.get_clock().create_jump_callback(
            back, post_callback=lambda jump: self._buffer.clear()
        )

    def look_up(self, anchor: str, frame: str) -> StampedTransform:
        found: Any = self._buffer.lookup_transform_core(anchor, frame, Time())
        at, turn, stamp = found.transform.translation, found.transform.rotation, found.header.stamp
        pose = Pose(at.x, at.y, yaw_from_ros(turn))
        return StampedTransform(
            pose, (stamp.sec, stamp.nanosec), turn.x**2 + turn.y**2 <= _MOST_TILT
        )
