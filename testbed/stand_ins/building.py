"""A stand-in for Open-RMF's supervisors, a door and a lift: `python -m testbed.stand_ins.building`.

As in the real ones, a heartbeat comes only after a request, a close that is stamped before the
session's last open is ignored, and a lift request during another's session is dropped.

A JSON object on `stand_in/set` changes its `truth`, which it publishes on `stand_in/truth`.
"""

import json
from contextlib import suppress
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rmf_door_msgs.msg import DoorRequest, DoorSessions, DoorState, Session, SupervisorHeartbeat
from rmf_lift_msgs.msg import LiftRequest, LiftState
from std_msgs.msg import String

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CLOSED, OPEN, END_SESSION, AGV_MODE = 0, 2, 0, 2


class Building(Node):
    """The door `front` and the lift `main` have supervisors, and the door `side` has none."""

    def __init__(self) -> None:
        super().__init__("building")
        self.truth: dict[str, Any] = {
            "sessions": {},  # at front: each requester's latest stamp, in seconds
            "side": CLOSED,
            "frozen": False,  # The doors' stamps stand still.
            "stuck": False,  # front stays shut
            "lift": "",  # its session
            "floor": "L1",
            "dropped": 0,
            "sets": 0,
        }
        self._stamp = Time()
        self._doors = self.create_publisher(DoorState, "door_states", 10)
        self._lifts = self.create_publisher(LiftState, "lift_states", 10)
        self._beats = self.create_publisher(SupervisorHeartbeat, "door_supervisor_heartbeat", 10)
        self._truth = self.create_publisher(String, "stand_in/truth", 1)
        self.create_subscription(DoorRequest, "adapter_door_requests", self._supervise, 10)
        self.create_subscription(DoorRequest, "door_requests", self._move_side, 10)
        self.create_subscription(LiftRequest, "adapter_lift_requests", self._call, LATCHED)
        self.create_subscription(String, "stand_in/set", self._set, LATCHED)
        self.create_timer(0.1, self._publish)

    def _set(self, message: Any) -> None:
        self.truth |= json.loads(message.data)

    def _supervise(self, request: Any) -> None:
        sessions, who = self.truth["sessions"], request.requester_id
        stamp = request.request_time.sec
        if request.door_name == "front" and request.requested_mode.value == OPEN:
            sessions[who] = max(stamp, sessions.get(who, 0))
        elif request.door_name == "front" and stamp >= sessions.get(who, 0):
            sessions.pop(who, None)
        listed = [Session(requester_id=k, request_time=Time(sec=v)) for k, v in sessions.items()]
        door = DoorSessions(door_name="front", sessions=listed)
        self._beats.publish(SupervisorHeartbeat(all_sessions=[door]))

    def _move_side(self, request: Any) -> None:
        if request.door_name == "side":
            self.truth["side"] = request.requested_mode.value

    def _call(self, request: Any) -> None:
        if self.truth["lift"] not in ("", request.session_id):
            self.truth["dropped"] += 1
        elif request.request_type == END_SESSION:
            self.truth["lift"] = ""
        elif request.door_state == OPEN:
            self.truth |= {"lift": request.session_id, "floor": request.destination_floor}

    def _publish(self) -> None:
        truth, now = self.truth, self.get_clock().now().to_msg()
        self._stamp = self._stamp if truth["frozen"] else now
        front = OPEN if truth["sessions"] and not truth["stuck"] else CLOSED
        for name, mode in (("front", front), ("side", truth["side"])):
            state = DoorState(door_time=self._stamp, door_name=name)
            state.current_mode.value = mode
            self._doors.publish(state)
        lift = LiftState(lift_time=now, lift_name="main", available_floors=["L1", "L2"])
        lift.current_floor = lift.destination_floor = truth["floor"]
        lift.session_id, lift.current_mode = truth["lift"], AGV_MODE
        lift.door_state = OPEN if truth["lift"] else CLOSED
        self._lifts.publish(lift)
        self._truth.publish(String(data=json.dumps(truth)))


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Building())
