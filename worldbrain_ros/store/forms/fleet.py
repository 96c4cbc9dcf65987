"""Version 1 of what is stored of a fleet: the robot's state in it, and a row for each order.

The rules of `v1` hold here too: never rename or remove a name, and add a field as `NotRequired`.
"""

from functools import partial
from typing import Any

from typing_extensions import TypedDict

from worldbrain_ros.core.fleet import state
from worldbrain_ros.store.forms import v1
from worldbrain_ros.store.forms.jobs import Task
from worldbrain_ros.store.forms.v1 import Cause, RouteNode, Sentence

VERSION = 1
FORMS: dict[type, Any] = {}
form_of = partial(v1.form_of, forms=FORMS)


@form_of(state.Action)
class FleetAction(TypedDict):
    id: str
    type: str
    blocking: str
    sequence: int | None
    on_edge: bool
    task: Task | None
    place: str
    status: str
    result: Sentence


@form_of(state.Node)
class FleetNode(TypedDict):
    id: str
    released: bool
    target: RouteNode
    edge: str | None
    turns: bool


@form_of(state.FleetOrder)
class FleetOrder(TypedDict):
    id: str
    update: int
    nodes: list[FleetNode]
    actions: list[FleetAction]
    world: str
    to_dock: bool
    last: FleetNode | None
    state: str
    cause: Cause | None


@form_of(state.Problem)
class FleetProblem(TypedDict):
    type: str
    reason: Sentence
    references: list[tuple[str, str]]


@form_of(state.Fleet)
class Fleet(TypedDict):
    """A trip and a deadline do not outlive the process."""

    joined: bool
    manual: bool
    paused: bool
    order: FleetOrder | None
    instant: list[FleetAction]
    seen: list[tuple[str, str]]
    problems: list[FleetProblem]


class OrderRow(TypedDict):
    id: str  # the key under which the journal has its records
    order_id: str
    update: int
    state: state.OrderState
    code: str
    reason: Sentence
