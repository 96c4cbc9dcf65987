"""The messages of the topics `order` and `instantActions`, as the standard lays them out."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from worldbrain_ros.core.fleet.admission import MOST_NODES
from worldbrain_ros.core.fleet.instant import MOST_INSTANT
from worldbrain_ros.core.fleet.state import Blocking, Problem
from worldbrain_ros.core.settings import validation_message

MOST_BYTES = 512 * 1024
LONGEST_ID = 200
MOST_PER_NODE = 20  # actions, and as many on an edge
MOST_PARAMETERS = 50
MOST_CONTROL_POINTS = 100
_PI = 3.1416  # Masters round it up.

Id = Annotated[str, Field(max_length=LONGEST_ID)]
GivenId = Annotated[Id, Field(min_length=1)]
Count = Annotated[int, Field(ge=0, lt=2**32)]
Angle = Annotated[float, Field(ge=-_PI, le=_PI)]
Metres = Annotated[float, Field(ge=-1e9, le=1e9)]
M = TypeVar("M", bound="Header")


class RefusalError(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.reason)
        self.problem = problem


def _also(name: str, other: str, **limits: Any) -> Any:
    """A field that some masters, or one edition of the schemas, know by another name."""
    return Field(validation_alias=AliasChoices(name, other), **limits)


def _at_most(items: int) -> Any:
    return Field(max_length=items, fail_fast=True)


class Part(BaseModel):
    """As in the schemas, a key that the standard lacks is allowed."""

    model_config = ConfigDict(
        strict=True, allow_inf_nan=False, alias_generator=to_camel, defer_build=True
    )


class Parameter(Part):
    key: Id
    value: Any


class Action(Part):
    action_id: GivenId
    action_type: Id = _also("actionType", "actionName")
    blocking_type: Blocking
    action_parameters: Annotated[list[Parameter], _at_most(MOST_PARAMETERS)] | None = None


Actions = Annotated[list[Action], _at_most(MOST_PER_NODE)]


class Point(Part):
    x: Metres
    y: Metres


class Position(Point):
    map_id: Id
    theta: Angle | None = None
    deviation: float | None = _also("allowedDeviationXY", "allowedDeviationXy", default=None, ge=0)
    allowed_deviation_theta: Angle | None = None


class Node(Part):
    node_id: GivenId
    sequence_id: Count
    released: bool
    actions: Actions
    node_position: Position | None = None


class Trajectory(Part):
    control_points: Annotated[list[Point], _at_most(MOST_CONTROL_POINTS)]


class Corridor(Part):
    left_width: float
    right_width: float


class Edge(Part):
    edge_id: Id
    sequence_id: Count
    released: bool
    start_node_id: Id
    end_node_id: Id
    actions: Actions
    max_speed: float | None = None
    max_height: float | None = None
    min_height: float | None = None
    max_rotation_speed: float | None = None
    orientation: Angle | None = None
    orientation_type: Literal["GLOBAL", "TANGENTIAL"] | None = None
    direction: Id | None = None
    trajectory: Trajectory | None = None
    corridor: Corridor | None = None


class Header(Part):
    header_id: int
    timestamp: Id
    version: Id
    manufacturer: Id
    serial_number: Id

    @model_validator(mode="after")
    def _known_version(self) -> Header:
        if self.version.split(".")[:2] not in (["2", "0"], ["2", "1"]):
            raise ValueError(f"version: the robot speaks 2.0 and 2.1, not {self.version!r}")
        return self


class Order(Header):
    order_id: GivenId
    order_update_id: Count
    zone_set_id: Id | None = None
    nodes: Annotated[list[Node], _at_most(MOST_NODES), Field(min_length=1)]
    edges: Annotated[list[Edge], _at_most(MOST_NODES)]

    @model_validator(mode="after")
    def _one_path(self) -> Order:
        if len(self.edges) != len(self.nodes) - 1:
            raise ValueError("there must be one edge fewer than there are nodes")
        if not self.nodes[0].released:
            raise ValueError("the first node must be released")
        for edge, (start, end) in zip(self.edges, pairwise(self.nodes), strict=True):
            where = f"edge {edge.edge_id!r}"
            if (edge.start_node_id, edge.end_node_id) != (start.node_id, end.node_id):
                raise ValueError(f"{where} must lead from {start.node_id!r} to {end.node_id!r}")
            if not start.sequence_id + 1 == edge.sequence_id == end.sequence_id - 1:
                raise ValueError(f"{where}: sequence ids must count nodes and edges in turn")
            if edge.released != end.released or end.released > start.released:
                raise ValueError(f"{where}: the base must come first, and end at a node")
        return self


class InstantActions(Header):
    actions: Annotated[list[Action], _at_most(MOST_INSTANT)] = _also("actions", "instantActions")


class Label(Part):
    """What a refusal can still refer to, in a message that is otherwise malformed."""

    order_id: GivenId
    order_update_id: Count | None = None


def label(text: str) -> Label | None:
    with suppress(ValidationError):
        return Label.model_validate_json(text)
    return None


def parse(kind: type[M], text: str, manufacturer: str, serial_number: str) -> M:
    """Raises RefusalError unless it is well formed, and meant for this robot."""
    try:
        message = kind.model_validate_json(text)
    except ValidationError as error:
        raise RefusalError(Problem("validationError", validation_message(error))) from None
    if (message.manufacturer, message.serial_number) != (manufacturer, serial_number):
        reason = f"It is for {message.manufacturer!r} {message.serial_number!r}, another robot."
        raise RefusalError(Problem("validationError", reason))
    return message
