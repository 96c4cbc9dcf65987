"""Open-RMF's door and lift messages. Use it from the executor's thread only."""

from __future__ import annotations

import posixpath
import socket
import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from worldbrain_ros.core.building.states import DoorMode, LiftMode, LiftState
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.limits import MAX_FLOORS, MAX_NAME_LENGTH
from worldbrain_ros.ros.conversions import nanoseconds
from worldbrain_ros.ros.settings import RmfSettings
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.interfaces import interfaces
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.terminal import printable

# Best effort matches every publisher. All the building's doors share the queue.
_STATES = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_DOOR_MODES: dict[int, DoorMode] = {0: "closed", 1: "moving", 2: "open", 3: "offline"}
_LIFT_MODES: dict[int, LiftMode] = {0: "unknown", 1: "human", 2: "agv", 3: "fire", 5: "emergency"}
_CLOSED, _OPEN, _STOPPED, _END_SESSION, _AGV_MODE = 0, 2, 0, 0, 1
_LATCHED_S = 3.0  # for which a lift request that is no longer repeated stays latched


def robot_id(node: Node, settings: RmfSettings) -> str:
    default = f"worldbrain/{socket.gethostname()}{node.get_namespace()}".rstrip("/")
    return settings.robot_id or default


class _Port:
    """It has no topic until a door or a lift needs it."""

    kind: str
    package: str
    requests: Mapping[str, str]  # the topic for each way

    def __init__(self, node: Node, settings: RmfSettings, client: BuildingClient) -> None:
        self._node, self._settings, self._client = node, settings, client
        self._id = robot_id(node, settings)
        self._types: Any = None
        self._asked: set[str] = set()  # A claim from an earlier run may be for any other.
        self._stamps: dict[str, int] = {}
        self.worked: Mapping[str, str] = {}
        self.heard_at: dict[str, float] = {}
        self.missing = ""  # what to install

    def topic(self, name: str) -> str:
        """Before remapping."""
        return posixpath.join(self._settings.namespace, name)

    def connect(self, worked: Mapping[str, str]) -> None:
        self.worked, self.missing = worked, ""
        if worked:
            self._open()

    def _open(self) -> bool:
        if self._types is None and not self.missing:
            try:
                self._types = interfaces(f"A {self.kind} of Open-RMF", f"{self.package}.msg")
            except BrainError as error:
                self.missing = f"{error.message}. Until then, each counts as shut."
            else:
                self._subscribe()
        return self._types is not None

    def _subscribe(self) -> None:
        raise NotImplementedError

    def _listen(self, kind: Any, name: str, callback: Any) -> None:
        qos.subscription(self._node, kind, self.topic(name), callback, _STATES)

    def _is_news(self, name: str, stamp: Any) -> bool:
        """A stamp must have moved, so the first is no news. Some adapters leave it at zero."""
        if name not in self.worked and name not in self._asked:
            return False
        new = nanoseconds(stamp)
        old, self._stamps[name] = self._stamps.get(name, new), new
        if news := not new or new != old:
            self.heard_at[name] = time.monotonic()
        return news


class Doors(_Port):
    kind, package = "door", "rmf_door_msgs"
    requests = MappingProxyType({"rmf": "adapter_door_requests", "rmf_direct": "door_requests"})

    def __init__(self, node: Node, settings: RmfSettings, client: BuildingClient) -> None:
        super().__init__(node, settings, client)
        self._publishers: dict[str, Any] = {}
        self._opened_at: dict[str, int] = {}  # the stamp of our session at each door

    def _subscribe(self) -> None:
        """The publishers too, since a request is lost until DDS has matched the two ends."""
        types = self._types
        self._listen(types.DoorState, "door_states", self._on_state)
        self._listen(types.SupervisorHeartbeat, "door_supervisor_heartbeat", self._on_heartbeat)
        self._publishers = {
            by: qos.publisher(self._node, types.DoorRequest, self.topic(name), qos.RELIABLE)
            for by, name in self.requests.items()
        }

    def request(self, by: str, name: str, opened: bool) -> None:
        """A close stamped before the session's last open is ignored, and a clock can go back."""
        if not self._open():
            return
        self._asked.add(name)
        stamp = max(self._node.get_clock().now().nanoseconds, self._opened_at.get(name, 0))
        request = self._types.DoorRequest(requester_id=self._id, door_name=name)
        request.request_time = Time(sec=stamp // 10**9, nanosec=stamp % 10**9)
        request.requested_mode.value = _OPEN if opened else _CLOSED
        self._publishers[by].publish(request)

    def _on_state(self, state: Any) -> None:
        if self._is_news(state.door_name, state.door_time):
            mode = _DOOR_MODES.get(state.current_mode.value, "unknown")
            self._client.see_door(state.door_name, mode)

    def _on_heartbeat(self, heartbeat: Any) -> None:
        self._opened_at = {
            door.door_name: nanoseconds(session.request_time)
            for door in heartbeat.all_sessions
            for session in door.sessions
            if session.requester_id == self._id
        }
        self._client.see_door_sessions(self._opened_at)


class Lifts(_Port):
    """Requests must be latched. So that no old one can act later, each lift has a publisher of its
    own, which holds only the latest and is destroyed once that is no longer repeated.
    """

    kind, package = "lift", "rmf_lift_msgs"
    requests = MappingProxyType({"rmf": "adapter_lift_requests", "rmf_direct": "lift_requests"})

    def __init__(self, node: Node, settings: RmfSettings, client: BuildingClient) -> None:
        super().__init__(node, settings, client)
        self._publishers: dict[tuple[str, str], tuple[Any, float]] = {}  # and when each last sent
        self._sessions: dict[str, str] = {}
        self.floors: dict[str, list[str]] = {}  # that each lift says it serves

    def _subscribe(self) -> None:
        self._listen(self._types.LiftState, "lift_states", self._on_state)

    def request(self, by: str, name: str, floor: str, end: bool) -> None:
        if not self._open():
            return
        self._asked.add(name)
        if by == "rmf_direct" and self._sessions.get(name, "") not in ("", self._id):
            return  # With no supervisor between, it might take over or end that session.
        kind, kept = self._types.LiftRequest, self._publishers.get((by, name))
        where = self.topic(self.requests[by])
        publisher = kept[0] if kept else qos.publisher(self._node, kind, where, qos.LATCHED)
        self._publishers[by, name] = publisher, time.monotonic()
        request = kind(lift_name=name, session_id=self._id, destination_floor=floor)
        request.request_time = self._node.get_clock().now().to_msg()
        request.request_type = _END_SESSION if end else _AGV_MODE
        request.door_state = _CLOSED if end else _OPEN
        publisher.publish(request)

    def unlatch(self) -> None:
        """Call it often."""
        for key, (publisher, sent) in list(self._publishers.items()):
            if time.monotonic() - sent > _LATCHED_S:
                self._node.destroy_publisher(publisher)
                del self._publishers[key]

    def _on_state(self, state: Any) -> None:
        if not self._is_news(name := state.lift_name, state.lift_time):
            return
        self._sessions[name] = state.session_id
        self.floors[name] = state.available_floors[:MAX_FLOORS]
        heard = LiftState(
            _text(state.current_floor),
            _text(state.destination_floor),
            _DOOR_MODES.get(state.door_state, "unknown"),
            state.motion_state == _STOPPED,
            _LIFT_MODES.get(state.current_mode, "offline"),
            _text(state.session_id),
        )
        self._client.see_lift(name, heard)


def _text(value: str) -> str:
    """One character longer than any name of ours, so that cutting it cannot make it match."""
    return printable(value[: MAX_NAME_LENGTH + 1])
