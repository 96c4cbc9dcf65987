"""When the rest of a job's itinerary will happen."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from worldbrain_ros.core.jobs.itinerary import Call
from worldbrain_ros.core.jobs.machine.state import Job

_EARLY_SHARE, _EARLY_S = 0.25, 10.0  # by which the robot aims to be early for a window


def departure(job: Job, call: Call) -> float:
    """The robot waits for a window where it is, which may be on a dock, and goes just in time."""
    opens = None if call.stop is None else job.window(call.stop)[0]
    return -math.inf if opens is None else opens - call.travel_s * (1 + _EARLY_SHARE) - _EARLY_S


def timetable(
    job: Job,
    wall: float,
    travel_s: float | None = None,
    stay_s: float | None = None,
    margin_s: float = 0.0,
) -> Iterator[tuple[Call, float, float]]:
    """Each call ahead, with the instants at which it begins and ends.

    For the first, `travel_s` and `stay_s` are what is left of it, where that is known.
    `margin_s` is added to each charge.
    """
    pending = set(job.pending)
    for index, call in enumerate(job.ahead, start=job.call):
        if call.stop is not None and call.stop not in pending:
            continue
        begins = wall + (call.travel_s if travel_s is None else travel_s)
        if call.stop is not None:
            begins = max(begins, job.window(call.stop)[0] or begins)
        charges = job.itinerary is not None and job.itinerary.charges_at(index)
        planned_s = call.leave - call.begin + margin_s * charges
        wall = begins + (planned_s if stay_s is None else stay_s)
        travel_s = stay_s = None
        yield call, begins, wall


def late_stops(job: Job, calls: Iterable[tuple[Call, float, float]]) -> Iterator[int]:
    """The stops of a timetable that would miss their windows. One that has been begun cannot."""
    begun = job.current.stop if job.current else None
    for call, begins, _ in calls:
        if call.stop is None or call.stop == begun:
            continue
        if begins > (job.window(call.stop)[1] or math.inf):
            yield call.stop


def runs_late(job: Job, wall: float) -> bool:
    return bool(job.windows) and next(late_stops(job, timetable(job, wall)), None) is not None
