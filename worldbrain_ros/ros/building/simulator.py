"""The node's end of sim_carrier's building. Use it from the executor's thread only."""

from __future__ import annotations

import time
import uuid
from collections.abc import Collection

from rclpy.node import Node
from std_msgs.msg import String

from worldbrain_ros.core.building.states import LiftState
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.world.building import Building
from worldbrain_ros.ros.building import sim_messages as messages
from worldbrain_ros.ros.support import qos
from worldbrain_ros.runtime.building.client import BuildingClient

_ANSWER_S = 10.0


def is_running(node: Node) -> bool:
    return bool(node.get_publishers_info_by_topic(messages.STATES))


class Simulator:
    """It hears only the doors and lifts that `doors` and `lifts` name."""

    def __init__(self, node: Node, robot: str, client: BuildingClient) -> None:
        self._robot, self._client = robot, client
        self._topic = node.resolve_topic_name(messages.STATES)
        self._layouts = qos.publisher(node, String, messages.LAYOUT, qos.LATCHED)
        self._requests = qos.publisher(node, String, messages.REQUESTS, qos.RELIABLE)
        messages.listen(node, messages.States, messages.STATES, self._on_states, qos.RELIABLE)
        self._told: object = None
        self._floor, self._change, self._number, self._since = "", "", 0, 0.0
        self._pose: Pose | None = None
        self.doors: Collection[str] = ()
        self.lifts: Collection[str] = ()
        self.heard_at: dict[tuple[str, str], float] = {}

    def request(self, name: str, floor: str | None, wanted: bool) -> None:
        request = messages.Request(robot=self._robot, name=name, floor=floor, wanted=wanted)
        self._requests.publish(request.to_ros())

    def change(self, number: int, floor: str, pose: Pose | None) -> None:
        self._number, self._floor, self._pose = number, floor, pose
        self._change, self._since = uuid.uuid4().hex, time.monotonic()

    def update(self, building: Building, floor: str, changing: bool) -> None:
        """Call it often. While the floor is `changing`, the simulator hears of it by `change`."""
        self._floor = self._floor if changing else floor
        if self._change and time.monotonic() - self._since > _ANSWER_S:
            self._client.floor_changed(self._number, f"sim_carrier is silent on {self._topic}.")
        if (news := (building, self._floor, self._change)) != self._told:
            self._told, pose = news, self._pose if self._change else None
            layout = messages.Layout(
                doors=[door.name for door in building.doors],
                lifts={lift.name: [c.floor for c in lift.cabins] for lift in building.lifts},
                floor=self._floor,
                change=self._change,
                pose=pose and (pose.x, pose.y, pose.yaw),
            )
            self._layouts.publish(layout.to_ros())

    def _on_states(self, states: messages.States) -> None:
        for name in states.doors.keys() & self.doors:
            self.heard_at["door", name] = time.monotonic()
            self._client.see_door(name, states.doors[name])
        for name in states.lifts.keys() & self.lifts:
            self.heard_at["lift", name] = time.monotonic()
            self._client.see_lift(name, LiftState(**states.lifts[name].model_dump()))
        if self._change and states.change == self._change:
            self._change = ""
            self._client.floor_changed(self._number)
