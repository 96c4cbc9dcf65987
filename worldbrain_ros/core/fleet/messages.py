"""The events that the fleet machine takes, and the commands that it gives."""

from __future__ import annotations

from dataclasses import dataclass

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.fleet.state import Action, FleetOrder, Problem
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.mission.messages import Release
from worldbrain_ros.core.planning.situation import Order


@dataclass(frozen=True)
class Ordered:
    """An order or an update to which there is no objection."""

    order: FleetOrder
    text: str  # as the master sent it


@dataclass(frozen=True)
class Refused:
    problem: Problem
    order_id: str | None = None  # if the message gave one


@dataclass(frozen=True)
class Instant:
    actions: tuple[Action, ...]
    stamp: str  # tells a message that came twice from a new one
    bar: Cause | None  # why the master may not move the robot now


@dataclass(frozen=True)
class Tick:
    """How things stand with the robot."""

    new_id: str  # for a trip, if one starts
    free: bool  # no mission, job, hold or e-stop keeps a trip from starting
    still: bool  # it is measured so, since it was last halted
    charging: bool  # or it is on a dock, with a full battery
    docked: bool
    dock: str  # the one that it is on or at
    docks: tuple[str, ...]


@dataclass(frozen=True)
class Passed:
    sequence: int


@dataclass(frozen=True)
class TripEnded:
    trip: str
    succeeded: bool
    cause: Cause


@dataclass(frozen=True)
class Interrupt:
    """A stop, from anyone but the master."""

    cause: Cause


@dataclass(frozen=True)
class TakeOver:
    """Someone else has the robot now, so the order ends."""

    cause: Cause


@dataclass(frozen=True)
class SetMode:
    """The operator takes the robot out of the fleet, or gives it back."""

    manual: bool


@dataclass(frozen=True)
class Joined:
    present: bool


@dataclass(frozen=True)
class Restarted:
    world: str  # the digest of the one that is active now


FleetEvent = (
    Ordered
    | Refused
    | Instant
    | Tick
    | Passed
    | TripEnded
    | Performed
    | Interrupt
    | TakeOver
    | SetMode
    | Joined
    | Restarted
)


@dataclass(frozen=True)
class Travel:
    order: Order


@dataclass(frozen=True)
class Recall:
    mission: str
    cause: Cause


@dataclass(frozen=True)
class Perform:
    """A `Performed` quotes `token_of(action)`."""

    action: Action


@dataclass(frozen=True)
class CancelTask:
    pass


@dataclass(frozen=True)
class Note:
    """Something for the journal."""

    summary: str
    order: str = ""  # its key
    data: tuple[tuple[str, str], ...] = ()


FleetCommand = Travel | Release | Recall | Perform | CancelTask | Note


def token_of(action: Action) -> str:
    return f"fleet:{action.id}"
