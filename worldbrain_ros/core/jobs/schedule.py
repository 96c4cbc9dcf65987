"""A stop's time window, and when a repeating job is due."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.times import DAY_S, Zone, instant, local, on_day, time_of_day

Window = tuple[float | None, float | None]
"""The instants of a stop's `not_before` and `by`."""

_JUST_PASSED_S = 3 * 3600  # A window's time of day that passed this lately means today's.
_CORRECTION_S = 3 * 3600  # A clock that goes back by more has been wrong, and is now believed.
_DAYS_SEARCHED = 8 * 366


@dataclass(frozen=True)
class Repeat:
    every_s: float  # Whole days follow the calendar, and any other period the elapsed time.
    origin: float  # an instant from which periods are counted
    time_of_day: int  # of runs that are whole days apart, in seconds after midnight
    between: tuple[int, int] | None = None  # the hours that have runs; periods count from the first
    days: tuple[int, ...] = ()  # on which those hours begin, with Monday as 0. Empty is all.
    until: float | None = None
    times: int | None = None


def window(not_before: str, by: str, zone: Zone, start: float, field: str) -> Window:
    """For a run that begins at `start`. Hours that are open by then count as open."""
    since = start - _JUST_PASSED_S
    dated = bool(not_before) and time_of_day(not_before) is None
    opens = instant(not_before, zone, since, f"{field}.not_before") if not_before else None
    if not by:
        return opens, None
    closes = instant(by, zone, opens if opens and dated else since, f"{field}.by")
    if not_before and not dated:
        opens = instant(not_before, zone, closes - 2 * DAY_S, field)
        while (later := instant(not_before, zone, opens + 1, field)) <= closes:
            opens = later
    if opens is not None and opens > closes:
        raise BrainError(Code.INVALID_ARGUMENT, f"{field}: not_before is later than by.")
    return opens, closes


def first_run(repeat: Repeat, zone: Zone, since: float) -> float | None:
    """The first that is due at `since` or later. None if the schedule is over by then."""
    due = next((at for at in _runs(repeat, zone, since) if at >= since), None)
    return None if due is None or (repeat.until is not None and due > repeat.until) else due


def current_run(repeat: Repeat, zone: Zone, due: float, set_at: float, now: float) -> float | None:
    """When a run that has not begun is due now. It was given `due` at `set_at`.

    A run may begin up to one period late. After that it is missed, and a later one takes its place.
    """
    if repeat.until is not None and now > repeat.until and now > due + 1:
        return None
    if now >= due + repeat.every_s:
        return first_run(repeat, zone, now - repeat.every_s + 1e-3)
    return first_run(repeat, zone, now) if now < set_at - _CORRECTION_S else due


def _runs(repeat: Repeat, zone: Zone, since: float) -> Iterator[float]:
    """For each day from that before `since`, a run: its first from `since` on, if it has any."""
    first_day, every = local(since, zone).date() - timedelta(1), repeat.every_s
    opening, closing = repeat.between or (0, 0)
    for day in (first_day + timedelta(n) for n in range(_DAYS_SEARCHED)):
        if repeat.days and day.weekday() not in repeat.days:
            continue
        if every % DAY_S == 0:
            if _on_cycle(repeat, day, local(repeat.origin, zone).date()):
                yield on_day(day, repeat.time_of_day, zone)
            continue
        opens = on_day(day, opening, zone)
        origin = opens if repeat.between else repeat.origin
        at = origin + every * math.ceil((max(since, opens) - origin) / every)
        if at < on_day(day + timedelta(closing <= opening), closing, zone):
            yield at


def _on_cycle(repeat: Repeat, day: date, first: date) -> bool:
    """Whole weeks with `days` mean those days of each such week."""
    period, elapsed = repeat.every_s // DAY_S, (day - first).days
    if repeat.days and period % 7 == 0:
        elapsed -= day.weekday() - first.weekday()
    return elapsed % period == 0
