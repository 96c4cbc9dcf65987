"""The change of floor on Nav2. Use it from the executor's thread only."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose, point_name, wrap
from worldbrain_ros.core.world.building import FloorMap
from worldbrain_ros.ros.building.map_server import (
    MATCH_S,
    FloorError,
    MapServer,
    Steps,
    call,
    pause,
    wait,
)
from worldbrain_ros.ros.conversions import header, nanoseconds, pose_from_ros, pose_to_ros
from worldbrain_ros.ros.drivers.motion_servers import beside
from worldbrain_ros.ros.inputs.subscriptions import Inputs
from worldbrain_ros.ros.settings import NodeSettings
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.interfaces import interfaces
from worldbrain_ros.runtime.sensors import SensorState

_COSTMAPS = ("global_costmap", "local_costmap")
_METRES, _RADIANS = 0.5, 0.5  # by which the localiser's pose may differ from the one given
_VARIANCE = 0.01  # of the pose given, in m² and rad²
_TAKEN_UP_S = 0.3  # for the localiser to take up a map, which it does not confirm
_POSE_TRIES, _POSE_S = 5, 2.0
_GRID_S = 5.0


class Nav2Floors:
    """Raises BrainError if nav2_msgs is missing."""

    def __init__(
        self, node: Node, settings: NodeSettings, sensors: SensorState, inputs: Inputs
    ) -> None:
        self._node, self._sensors, self._inputs = node, sensors, inputs
        types, names = interfaces("A floor's map", "nav2_msgs.srv", has="LoadMap"), settings.maps

        def nav2(name: str) -> str:
            return beside(settings.nav2.action, name)

        self.map = MapServer(
            node,
            types.LoadMap,
            nav2(f"{names.server}/load_map"),
            beside(nav2(names.server), "map"),
            "Start Nav2's map server, or set maps.server.",
        )
        self.mask = MapServer(
            node,
            types.LoadMap,
            nav2(f"{names.mask_server}/load_map"),
            "keepout_mask",
            "Start the map server of Nav2's keep-out filter, or set maps.mask_server.",
        )
        self._costmaps = [
            node.create_client(types.ClearEntireCostmap, nav2(f"{name}/clear_entirely_{name}"))
            for name in (_COSTMAPS if settings.driver == "nav2" else ())
        ]
        kind, self._heard = PoseWithCovarianceStamped, list[Any]()
        self._initial = qos.publisher(node, kind, nav2("initialpose"), qos.RELIABLE)
        self._localiser = names.pose_topic and node.resolve_topic_name(nav2(names.pose_topic))
        if names.pose_topic:  # Volatile, since the latched pose is from before.
            qos.subscription(node, kind, nav2(names.pose_topic), self._on_pose, qos.NEWEST)

    @property
    def replaced(self) -> bool:
        return self.map.replaced or self.mask.replaced

    def change(self, number: int, files: FloorMap, pose: Pose | None) -> Steps:
        yield from pause(MATCH_S)  # The clients may be new.
        began = time.monotonic()
        loaded = yield from self.map.load(files.map)
        if pose:
            yield from pause(_TAKEN_UP_S)
            yield from self._localise(pose, loaded)
        if any(each.mask for each in self._sensors.world.building.maps):
            yield from self._load_mask(files.mask or _no_mask())
        for client in self._costmaps:
            yield from call(self._node, client, client.srv_type.Request(), "Start Nav2.")
        self._inputs.grids.cleared_for = number
        costmap = self._sensors.surroundings.settings.occupancy.costmap
        yield from self._await_grid("occupancy", time.monotonic() if costmap else began)

    def _localise(self, pose: Pose, loaded: Any) -> Steps:
        """Floors share coordinates, so only a pose from after the map was loaded counts."""
        frames = self._inputs.frames
        frame = loaded.frame_id or frames.world
        try:
            pose = pose.seen_from(frames.to_world(Pose(0.0, 0.0), frame, fresh=False))
        except BrainError as error:
            raise FloorError(f"The map of {self.map.service}: {error.message}") from None

        def confirms(heard: Any) -> bool:
            at, stamp = pose_from_ros(heard.pose.pose), nanoseconds(heard.header.stamp)
            near = math.dist(at.point, pose.point) <= _METRES
            new = not stamp or stamp >= nanoseconds(loaded.stamp)
            return new and near and abs(wrap(at.yaw - pose.yaw)) <= _RADIANS

        listened = yield from wait(self._initial.get_subscription_count, _POSE_TRIES * _POSE_S)
        if not listened:
            raise FloorError(f"Nothing subscribes to {self._initial.topic_name}.")
        self._heard = []
        for _ in range(_POSE_TRIES):
            message = PoseWithCovarianceStamped(header=header(self._node, frame))
            message.pose.pose = pose_to_ros(pose)
            message.pose.covariance[[0, 7, 35]] = _VARIANCE
            self._initial.publish(message)
            if not self._localiser:
                return
            if (yield from wait(lambda: any(map(confirms, self._heard)), _POSE_S)):
                return
        raise FloorError(
            f"The localiser gave no new pose near {point_name(pose.point)} on {self._localiser}. "
            "See its log, and the parameter maps.pose_topic."
        )

    def _load_mask(self, file: str) -> Steps:
        began = time.monotonic()
        yield from self.mask.load(file)
        if not (yield from self._await_grid("keepout_mask", began)):
            topic = self._node.resolve_topic_name("keepout_mask")
            raise FloorError(f"{self.mask.service} loaded {file}, but it did not come on {topic}.")

    def _await_grid(self, source: str, since: float) -> Steps:
        """Gives False if the topic has a publisher, and the node has taken no grid since then."""

        def has_come() -> bool:
            return self._sensors.ages().get(source, math.inf) < time.monotonic() - since

        if not self._node.get_publishers_info_by_topic(source):
            return True
        return (yield from wait(has_come, _GRID_S))

    def _on_pose(self, message: Any) -> None:
        self._heard = [message]


def _no_mask() -> str:
    return str(Path(get_package_share_directory("worldbrain_ros"), "config", "no_mask.yaml"))
