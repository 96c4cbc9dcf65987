"""How the simulated robots in a ROS domain tell each other where they are."""

from __future__ import annotations

import logging
import math
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.settings import validation_message
from worldbrain_ros.ros.support import qos
from worldbrain_ros.sim.sight import Body

logger = logging.getLogger(__name__)
TOPIC = "/sim_robots"
_QOS = QoSProfile(depth=100)  # every robot shares the queue


class Presence(BaseModel):
    """A message on the topic, as JSON."""

    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    frame: str
    floor: str
    at: Point | None  # None: it is exiting
    radius: float = Field(gt=0, le=5)
    machine: str
    pid: int = Field(gt=0, lt=2**31)


class Peers:
    """Silence removes no robot: one that stalls is still in the way."""

    def __init__(self, node: Node, frame: str, floor: str, radius: float) -> None:
        self._own = Presence(
            name=node.get_namespace(),
            frame=frame.lstrip("/"),
            floor=floor,
            at=None,
            radius=radius,
            machine=_machine(),
            pid=os.getpid(),
        )
        self._others: dict[str, Presence] = {}
        self._touching: set[str] = set()
        self._left = self._complained = False
        self._publisher = qos.publisher(node, String, TOPIC, _QOS)
        qos.subscription(node, String, TOPIC, self._hear, _QOS)

    def update(self, at: Point) -> list[Body]:
        """Announce this robot's position. Returns the others on its floor."""
        if self._left:
            return []
        self._announce(at)
        bodies = {
            name: Body(other.at, other.radius)
            for name, other in self._others.items()
            if other.at and not self._was_killed(other)
        }
        own = self._own.radius
        touching = {name for name, b in bodies.items() if math.dist(at, b.at) < own + b.radius}
        for name in sorted(touching - self._touching):
            logger.warning(
                "This robot overlaps the robot in %s at (%.2f, %.2f). They can drive apart. "
                "If they started there, give each a place of its own with start:=PLACE.",
                name,
                *at,
            )
        self._touching = touching
        return list(bodies.values())

    def enter(self, floor: str) -> None:
        self._own, self._others = self._own.model_copy(update={"floor": floor}), {}

    def leave(self) -> None:
        self._left = True
        self._announce(None)

    def _announce(self, at: Point | None) -> None:
        self._publisher.publish(
            String(data=self._own.model_copy(update={"at": at}).model_dump_json())
        )

    def _hear(self, message: Any) -> None:
        try:
            other = Presence.model_validate_json(message.data)
        except ValidationError as error:
            if not self._complained:
                logger.warning(
                    "A message on %s cannot be used: %s", TOPIC, validation_message(error)
                )
            self._complained = True
            return
        own = self._own
        self._others.pop(other.name, None)
        if other.name != own.name and (other.frame, other.floor) == (own.frame, own.floor):
            self._others[other.name] = other

    def _was_killed(self, other: Presence) -> bool:
        """DDS drops a stalled process as it does a dead one, so only the system can tell."""
        if other.machine == self._own.machine:
            try:
                os.kill(other.pid, 0)  # Signal 0 only asks whether it exists.
            except OSError as error:
                return isinstance(error, ProcessLookupError)
        return False


def _machine() -> str:
    """The same for processes that can see each other's ids. Containers may share a host name."""
    with suppress(OSError):
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()
