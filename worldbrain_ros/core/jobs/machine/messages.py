"""The events that the job machine takes, and the commands that it gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.jobs.itinerary import Impossible, Itinerary
from worldbrain_ros.core.jobs.machine.state import Rank
from worldbrain_ros.core.jobs.schedule import Window
from worldbrain_ros.core.mission.state import MissionState
from worldbrain_ros.core.planning.situation import Order, Readings

Verb = Literal["pause", "resume", "cancel", "confirm", "skip"]


@dataclass(frozen=True)
class Submitted:
    decision: Itinerary | Impossible | None = None  # None for a later run of a schedule
    site: int | None = None  # if the itinerary is for setting off at once


@dataclass(frozen=True)
class Tick:
    """For the job that has the robot, or else for the first in line."""

    readings: Readings
    free: bool = True  # no mission runs, and the world is not being edited
    rival: Rank | None = None  # the highest rank of any other job that is ready
    site: int = 0  # changes with the world and the operator's closures


@dataclass(frozen=True)
class JobPlanned:
    token: int
    decision: Itinerary | Impossible
    site: int


@dataclass(frozen=True)
class TripEnded:
    mission: str
    state: MissionState
    cause: Cause
    place: str  # where it led
    rerouted: bool = False


@dataclass(frozen=True)
class Control:
    verb: Verb
    caller: str
    agent: str = ""  # on whose presence a resumed job depends
    stop: str = ""  # the id of the one that a confirm or a skip is meant for, if it says


@dataclass(frozen=True)
class Interrupt:
    """Pauses a job that has the robot, and holds one that is queued."""

    cause: Cause


@dataclass(frozen=True)
class AgentLeft:
    pass


@dataclass(frozen=True)
class Unhold:
    pass


@dataclass(frozen=True)
class Reschedule:
    """A run was missed, or the clock was corrected. With `due` None, no run is left."""

    due: float | None
    windows: tuple[Window, ...] = ()


JobEvent = (
    Submitted
    | Tick
    | JobPlanned
    | TripEnded
    | Performed
    | Control
    | Interrupt
    | AgentLeft
    | Unhold
    | Reschedule
)


@dataclass(frozen=True)
class PlanJob:
    token: int


@dataclass(frozen=True)
class Travel:
    order: Order


@dataclass(frozen=True)
class Recall:
    """Stop this mission, if it still runs."""

    mission: str
    cause: Cause


@dataclass(frozen=True)
class Perform:
    """Send a stop's action, once the job's state is on disk."""

    token: str
    stop: int


@dataclass(frozen=True)
class CancelTask:
    pass


@dataclass(frozen=True)
class JobNote:
    """Something for the journal."""

    summary: str
    needs_someone: bool = False


JobCommand = PlanJob | Travel | Recall | Perform | CancelTask | JobNote
