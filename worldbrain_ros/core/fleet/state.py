"""What the robot holds of its master's order. The terms are those of VDA 5050."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import Literal

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.jobs.spec import Task
from worldbrain_ros.core.planning.situation import RouteNode

Blocking = Literal["NONE", "SOFT", "HARD"]
ActionStatus = Literal["WAITING", "RUNNING", "FINISHED", "FAILED"]
OrderState = Literal["refused", "running", "succeeded", "failed", "cancelled"]
CHARGING = ("startCharging", "stopCharging")
HALTING = ("cancelOrder", "startPause")
REQUESTS = ("stateRequest", "factsheetRequest")
INSTANT = (*HALTING, "stopPause", *CHARGING, *REQUESTS)


def key_of(order_id: str) -> str:
    """The id under which the journal, the console and `report` know an order."""
    return hashlib.sha256(ascii(order_id).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Action:
    id: str
    type: str
    blocking: Blocking = "HARD"
    sequence: int | None = None  # of its node or its edge. None for an instant action.
    on_edge: bool = False
    task: Task | None = None  # if it is one that the operator declared
    place: str = ""  # where it begins
    status: ActionStatus = "WAITING"
    result: str = ""

    @property
    def open(self) -> bool:
        return self.status in ("WAITING", "RUNNING")


@dataclass(frozen=True)
class Node:
    """With the edge that leads to it, whose sequence id is one less."""

    id: str
    released: bool
    target: RouteNode
    edge: str | None = None  # None for the first node of an order
    turns: bool = False  # the robot must halt there, to stand and face as ordered

    @property
    def sequence(self) -> int:
        return self.target.sequence


@dataclass(frozen=True)
class Stretch:
    """How far a trip goes. The fields after `end` are as in a mission's order."""

    end: int  # a node's sequence id
    held: bool
    toward: str


@dataclass(frozen=True)
class FleetOrder:
    id: str
    update: int
    nodes: tuple[Node, ...]  # those still to be passed
    actions: tuple[Action, ...]  # in the order of their nodes and edges
    world: str  # the digest of the one that its nodes were checked against
    to_dock: bool = False  # its last node is a dock's place
    last: Node | None = None  # the latest that was passed
    state: OrderState = "running"
    cause: Cause | None = None  # why it ended. While it runs: why the robot has halted.

    @property
    def key(self) -> str:
        return key_of(self.id)

    @property
    def base(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.released)

    @property
    def decision_point(self) -> Node | None:
        """The last released node, at which an update must begin."""
        return (self.base or (self.last,))[-1]

    @property
    def origin(self) -> RouteNode:
        return self.last.target if self.last else RouteNode("", self.nodes[0].sequence - 2)

    @property
    def due(self) -> list[Action]:
        """The open actions of the nodes passed, and of the released edge that the robot is on."""
        if self.last is None:
            return []
        reached = self.last.sequence + bool(self.nodes and self.nodes[0].released)
        return [a for a in self.actions if a.open and (a.sequence or 0) <= reached]

    @property
    def until_charging(self) -> FleetOrder:
        """What the present charge must cover: all up to the next startCharging."""
        charges = (a.sequence for a in self.actions if a.open and a.type == "startCharging")
        if (until := next(charges, None)) is None:
            return self
        nodes = tuple(node for node in self.nodes if node.sequence <= until)
        actions = tuple(a for a in self.actions if (a.sequence or 0) <= until)
        return replace(self, nodes=nodes, actions=actions, to_dock=True)

    @property
    def toward(self) -> str:
        """The dock that it ends or next charges at, with no work and no loop on the way."""
        part = self.until_charging
        places = [self.origin.place, *(node.target.place for node in part.nodes)]
        work = any(action.open and action.task for action in part.actions)
        direct = part.to_dock and len(set(places)) == len(places) and not work
        return places[-1] if direct else ""

    def stretch(self) -> Stretch:
        """Up to the first node at which the robot must halt, or else to the decision point."""
        blocking = {
            (action.sequence or 0) - action.on_edge
            for action in self.actions
            if action.open and action.blocking != "NONE"
        }
        base = self.base
        end = next((node for node in base if node.turns or node.sequence in blocking), None)
        if self.origin.sequence in blocking:
            return Stretch(self.origin.sequence, False, self.toward)
        held = end is None and len(base) < len(self.nodes)
        last = end.target if end else base[-1].target if base else self.origin
        return Stretch(last.sequence, held, self.toward)


@dataclass(frozen=True)
class Problem:
    """A warning for the master, which stays until an order is accepted."""

    type: Literal["validationError", "orderError", "orderUpdateError", "noOrderToCancel"]
    reason: str
    references: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Trip:
    """The mission that the robot drives for its master."""

    id: str
    stretch: Stretch | None = None  # None if it docks or undocks


@dataclass(frozen=True)
class Fleet:
    joined: bool = False  # a bridge is there
    manual: bool = False  # the operator has taken the robot out of the fleet
    paused: bool = False  # by the master
    order: FleetOrder | None = None  # the latest that was accepted
    instant: tuple[Action, ...] = ()
    seen: tuple[tuple[str, str], ...] = ()  # instant actions' ids, with their messages' stamps
    problems: tuple[Problem, ...] = ()
    trip: Trip | None = None
    deadline: float | None = None  # of the action that runs
    cancelling: bool = False  # that action has been told to end

    @property
    def live(self) -> FleetOrder | None:
        return self.order if self.order and self.order.state == "running" else None

    @property
    def in_charge(self) -> bool:
        return not self.manual and (self.joined or self.live is not None)

    @property
    def acting(self) -> Action | None:
        """The action that runs. There is one at a time, so each blocking type is honoured."""
        every = (*self.instant, *(self.order.actions if self.order else ()))
        return next((a for a in every if a.status == "RUNNING" and a.type not in HALTING), None)

    @property
    def busy(self) -> bool:
        """Whether anything is left to do or to wait for."""
        return bool(self.live or self.acting) or any(action.open for action in self.instant)
