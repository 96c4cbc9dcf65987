"""What planning a job is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.jobs.schedule import Window
from worldbrain_ros.core.jobs.spec import JobSpec


@dataclass(frozen=True)
class JobQuestion:
    spec: JobSpec
    pending: tuple[int, ...]  # the stops that are still to serve
    windows: tuple[Window, ...]
    wall: float  # the instant at which it sets off
    charge_rate: float  # percent for each second on a dock
    start: str | None = None  # a place to plan from, on paper. None: where the robot is.
    underway: bool = False  # An obstacle then rules nothing out, since it may move in time.
    ahead: bool = False  # It begins later, with a charge that is unknown and taken to be full.
    first: int | None = None  # a stop that has been begun
    last: tuple[int, ...] = ()  # stops that were not reached, and wait for the others
    spent: tuple[str, ...] = ()  # docks that have been given up on
    recharge: bool = False  # The nearest dock comes first.


@dataclass(frozen=True)
class Call:
    """One visit: to a stop, or to a dock. Times are seconds from setting off."""

    stop: int | None
    place: str
    travel_s: float
    arrive: float
    begin: float
    leave: float
    level_in: float | None  # the least charge that is expected, in percent
    level_out: float | None
    needs: float | None = None  # the least to set off with, to get by here to the next charge
    floor: float | None = None  # the least with which the robot may stay at a stop


@dataclass(frozen=True)
class Impossible:
    cause: Cause
    stop: int | None = None  # the one that cannot be served


@dataclass(frozen=True)
class Itinerary:
    calls: tuple[Call, ...]
    wall: float
    cost: float
    bound: float
    optimal: bool
    left_out: tuple[Impossible, ...]  # optional stops
    ends_at_dock: bool
    can_charge: bool  # there is a dock that has not been given up on
    hard: tuple[str, ...]  # the job's own, by the names that they have now
    soft: tuple[str, ...]
    note: str = ""
    claim: dict[str, Any] | None = field(default=None, compare=False, repr=False)

    def charges_at(self, index: int) -> bool:
        """Whether a call is made to charge, and so is neither a stop nor the dock at the end."""
        calls = self.calls[: len(self.calls) - self.ends_at_dock]
        return index < len(calls) and calls[index].stop is None
