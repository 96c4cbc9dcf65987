"""What the node and sim_carrier tell each other of the building, as JSON in a std_msgs/String."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from worldbrain_ros.core.building.states import DoorMode, LiftMode
from worldbrain_ros.formats.limits import (
    MAX_COORDINATE,
    MAX_DOORS,
    MAX_FLOORS,
    MAX_NAME_LENGTH,
    at_most,
)
from worldbrain_ros.ros.support import qos
from worldbrain_ros.terminal import printable

logger = logging.getLogger(__name__)
LAYOUT, REQUESTS, STATES = (f"sim_building/{name}" for name in ("layout", "requests", "states"))
_MOST_CHARACTERS = 4_000_000
_Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
_Number = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_Floors = Annotated[list[_Name], Field(min_length=1, max_length=MAX_FLOORS)]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True)

    def to_ros(self) -> Any:
        return String(data=self.model_dump_json())


class Layout(Message):
    """The node's doors, lifts and floor. It is latched, for a simulator that starts later."""

    doors: Annotated[list[_Name], at_most(MAX_DOORS)]
    lifts: Annotated[dict[_Name, _Floors], at_most(MAX_FLOORS)]
    floor: _Name
    change: _Name = ""  # names a change of floor, until the simulator has quoted it
    pose: tuple[_Number, _Number, _Number] | None = None


class Request(Message):
    """For a door if `floor` is None, and else for a lift."""

    robot: _Name
    name: _Name
    floor: _Name | None
    wanted: bool


class Lift(Message):
    floor: _Name
    destination: _Name
    door: DoorMode
    stopped: bool
    mode: LiftMode
    session: _Name


class States(Message):
    doors: Annotated[dict[_Name, DoorMode], at_most(MAX_DOORS)]
    lifts: Annotated[dict[_Name, Lift], at_most(MAX_FLOORS)]
    change: _Name  # the last that it has made


M = TypeVar("M", bound=Message)


def listen(
    node: Node, kind: type[M], topic: str, callback: Callable[[M], None], profile: QoSProfile
) -> None:
    """Of the messages that cannot be used, only the first is logged."""
    complained = False

    def hear(message: Any) -> None:
        nonlocal complained
        try:
            parsed = kind.model_validate_json(message.data[:_MOST_CHARACTERS])
        except ValidationError as error:
            if not complained:
                problem = printable(error.errors()[0]["msg"][:200])
                logger.warning("A message on %s cannot be used: %s", topic, problem)
            complained = True
        else:
            callback(parsed)

    qos.subscription(node, String, topic, hear, profile)
