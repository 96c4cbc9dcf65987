"""A job's state. Instants are on the wall clock, and deadlines on the monotonic one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.jobs.itinerary import Call, Itinerary
from worldbrain_ros.core.jobs.schedule import Window
from worldbrain_ros.core.jobs.spec import JobSpec

JobState = Literal[
    "queued", "running", "waiting", "paused", "succeeded", "failed", "cancelled", "refused"
]
JobPhase = Literal["planning", "departing", "driving", "charging", "acting", "staying", "asking"]
StopState = Literal["pending", "active", "succeeded", "skipped", "failed"]
TaskOutcome = Literal["", "sent", "succeeded", "failed", "unavailable", "timed_out", "unknown"]
Rank = tuple[bool, float]
_IDLE_PRIORITY = -1000.0  # below any that can be asked for
_LEAD_S = 1800.0  # before it must set off for a window: time for another job to finish its stop


class Clock(NamedTuple):
    now: float  # monotonic
    wall: float


@dataclass(frozen=True)
class Progress:
    """What has happened at one stop."""

    stop: int
    state: StopState = "active"
    arrived: float | None = None
    left: float | None = None
    cause: Cause | None = None  # what went wrong, if anything
    outcome: TaskOutcome = ""  # It is `sent`, and stored, before the action goes out.
    result: str = ""
    acted: bool = False  # nothing more is to be done about the action
    waited: bool = False
    confirmed_by: str = ""


@dataclass(frozen=True)
class Charge:
    dock: str
    began: float
    first: float  # percent
    highest: float
    target: float
    since: float  # on the monotonic clock, like `rose`
    rose: float  # when the level was last seen to rise
    ended: float | None = None


@dataclass(frozen=True)
class Job:
    """One run. Each run of a schedule is a job of its own, and they share their `series`."""

    id: str
    spec: JobSpec
    series: str
    submitted: float
    due: float
    windows: tuple[Window, ...] = ()
    run: int = 1
    agent: str = ""  # the bridge whose presence it depends on, if any
    state: JobState = "queued"
    phase: JobPhase = "departing"
    cause: Cause | None = None  # why it ended, is paused or waits; else its latest setback
    held: bool = False  # It was queued when the robot was stopped, and waits for a resume.
    paused_by: str = ""  # a role
    started: float | None = None
    ended: float | None = None
    expected_s: float | None = None  # without an itinerary: how long the last run took

    itinerary: Itinerary | None = None
    call: int = 0  # the next of its calls
    planned_at: float | None = None  # None once the itinerary is out of date
    site: int | None = None  # as it was then
    token: int = 0  # identifies the current plan request

    log: tuple[Progress, ...] = ()  # in the order that the stops were reached or given up
    charges: tuple[Charge, ...] = ()
    trips: int = 0
    at_stop: bool = False  # the last trip reached the current stop, and nothing has come between
    at_dock: str = ""  # the one that the last trip reached, to charge
    deadline: float | None = None  # of an action or a wait
    missed: tuple[int, ...] = ()  # stops that one trip has failed to reach
    spent: tuple[str, ...] = ()  # docks that have been given up on
    shortfalls: int = 0  # times that the charge has fallen short since a stop was served
    all_shortfalls: int = 0  # and since the job began
    recharge: bool = False  # it must charge to the full before it goes on
    lowest: float | None = None  # the level, while it waits to be put on charge
    verdict: Cause | None = None  # it has failed, and only its trip to a dock is left

    @property
    def live(self) -> bool:
        return self.state in ("queued", "running", "waiting", "paused")

    @property
    def active(self) -> bool:
        """Whether it has the robot."""
        return self.state in ("running", "waiting")

    @property
    def needs_someone(self) -> bool:
        return self.state in ("waiting", "paused") or (self.state == "queued" and self.held)

    @property
    def mission(self) -> str:
        """The id of its latest trip."""
        return f"{self.id}-{self.trips}" if self.trips else ""

    @property
    def current(self) -> Progress | None:
        """The stop that has been reached, and is not finished."""
        return next((each for each in reversed(self.log) if each.state == "active"), None)

    @property
    def pending(self) -> tuple[int, ...]:
        closed = {each.stop for each in self.log if each.state != "active"}
        every = () if self.verdict else range(len(self.spec.stops))
        return tuple(stop for stop in every if stop not in closed)

    @property
    def ahead(self) -> tuple[Call, ...]:
        return self.itinerary.calls[self.call :] if self.itinerary else ()

    def rank(self, wall: float) -> Rank:
        """The operator's go first, whatever their priority.

        A job lets others by while its next window is far off, and then goes before its equals.
        """
        priority: float = self.spec.priority
        if (wakes := self._wakes_at()) is not None:
            priority = _IDLE_PRIORITY if wall < wakes else priority + 0.5
        return self.spec.role == "operator", priority

    def _wakes_at(self) -> float | None:
        travel_s = 0.0
        for call in self.ahead if self.windows and not self.current else ():
            travel_s += call.travel_s
            if call.stop is not None:
                opens = self.window(call.stop)[0]
                return None if opens is None else opens - travel_s - _LEAD_S
        return None

    def is_due(self, wall: float) -> bool:
        """One that was due once stays so, even if the clock is put back."""
        at_once = self.run == 1 and self.due <= self.submitted
        return at_once or self.started is not None or self.due <= wall

    def window(self, stop: int) -> Window:
        return self.windows[stop] if self.windows else (None, None)
