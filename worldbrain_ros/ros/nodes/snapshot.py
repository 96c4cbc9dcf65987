"""snapshot: on each call of `~/save`, saves the next frame from the topic `image`."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger

from worldbrain_ros.ros.actions import pictures
from worldbrain_ros.ros.settings import SnapshotSettings
from worldbrain_ros.ros.support import parameters, qos
from worldbrain_ros.ros.support.process import Process, steady_timer
from worldbrain_ros.store.folders import default_state_dir

_TOPIC = "image"
_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_GRAPH_POLL_S = 0.05


class Snapshot(Process):
    """It subscribes only while a call waits, so it costs nothing between calls."""

    def __init__(self) -> None:
        super().__init__("snapshot")
        self._settings = parameters.declare(self, SnapshotSettings)
        parameters.refuse_misspellings(self)
        default = default_state_dir("robot", self.get_namespace()) / "pictures"
        folder = os.path.expanduser(self._settings.folder or default)  # noqa: PTH111
        self._folder = Path(folder).absolute()
        self.create_service(Trigger, "~/save", self._save, callback_group=ReentrantCallbackGroup())

    async def _save(self, request: Any, response: Any) -> Any:
        topic, seconds = self.resolve_topic_name(_TOPIC), self._settings.timeout_s
        frame = await _NextFrame(self, seconds).future
        if frame is None:
            absent = "" if _offers(self) else " Nothing publishes images there: remap `image`."
            response.message = f"No frame came on {topic} in {seconds:g} s.{absent}"
            return response
        try:
            keep_free = self._settings.min_free_mb * 1e6
            path = pictures.store(*pictures.encode(frame), self._folder, keep_free)
        except ValueError as error:
            response.message = f"The frame on {topic} cannot be read: {error}."
        except OSError as error:
            response.message = f"Nothing was saved in {self._folder}: {error.strerror or error}."
        else:
            response.success, response.message = True, str(path)
        return response


class _NextFrame:
    """`future` gives a frame published from now on, or None. A latched one is never taken."""

    def __init__(self, node: Node, timeout_s: float) -> None:
        self.future = Future(executor=node.executor)
        self._node, self._deadline = node, time.monotonic() + timeout_s
        self._subscription: Any = None
        self._offer: tuple[Any, Any] | None = None
        self._timer = steady_timer(node, _GRAPH_POLL_S, self._poll)

    def _poll(self) -> None:
        if time.monotonic() > self._deadline:
            self._finish(None)
        elif (offers := _offers(self._node)) and self._offer not in offers:
            self._unsubscribe()
            self._offer = kind, reliability = offers[0]
            profile = QoSProfile(depth=1, reliability=reliability)
            self._subscription = qos.subscription(self._node, kind, _TOPIC, self._finish, profile)

    def _finish(self, frame: Any) -> None:
        if not self.future.done():
            self._node.destroy_timer(self._timer)
            self._unsubscribe()
            self.future.set_result(frame)

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)


def _offers(node: Node) -> list[tuple[Any, Any]]:
    """Each type that is published, and how to ask for it. Best effort can lose a large frame."""
    publishers = node.get_publishers_info_by_topic(_TOPIC)
    reliable = all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in publishers)
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return [(_TYPES[p.topic_type], reliability) for p in publishers if p.topic_type in _TYPES]
