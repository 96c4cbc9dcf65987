"""When a job's stops will be reached, and when it will end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from worldbrain_ros.core.jobs.machine.state import Clock, Job
from worldbrain_ros.core.jobs.machine.timing import late_stops, timetable


@dataclass(frozen=True)
class Moment:
    """How things stand with the robot."""

    clock: Clock
    trip_s: float | None  # what is left of the running mission
    level: float | None
    charge_rate: float
    margin_s: float  # that a job charges beyond its plan, for the gauge's error


@dataclass(frozen=True)
class Outlook:
    """Seconds from now. They leave out the time that people take to answer."""

    ends: float | None = None
    stops: dict[int, float] = field(default_factory=dict)
    behind: str = ""  # the job that has the robot, if this one is waiting its turn
    late: tuple[int, ...] = ()  # the stops that would miss their windows


def outlooks(line: Iterable[Job], moment: Moment) -> Iterator[tuple[Job, Outlook]]:
    """For jobs in the order that they will have the robot. A paused or held one has none."""
    wall = moment.clock.wall
    free = wall + (moment.trip_s or 0.0)
    holder = None
    for job in line:
        holder = job if job.active else holder
        if job.needs_someone and not job.active:
            yield job, Outlook()
            continue
        start = wall if job.active else free if job.is_due(free) else job.due
        calls = list(timetable(job, start, *_under_way(job, moment), moment.margin_s))
        if job.active and not job.pending:
            planned_s = calls[-1][0].travel_s if calls else 0.0
            ends = wall + (planned_s if moment.trip_s is None else moment.trip_s)
        elif job.itinerary or job.expected_s is not None:
            ends = calls[-1][2] if calls else start + (job.expected_s or 0.0)
        else:
            yield job, Outlook()
            continue
        free = ends
        stops = {call.stop: begins - wall for call, begins, _ in calls if call.stop is not None}
        late = tuple(sorted(late_stops(job, calls)))
        waits_for = holder if holder is not job and job.is_due(wall) else None
        if waits_for and waits_for.state == "waiting":
            yield job, Outlook(behind=waits_for.id)
        else:
            yield job, Outlook(ends - wall, stops, waits_for.id if waits_for else "", late)


def _under_way(job: Job, moment: Moment) -> tuple[float | None, float | None]:
    """What is left of the travel and of the stay of the job's next call, where that is known."""
    if not job.active:
        return None, None
    if job.phase == "driving":
        return moment.trip_s, None
    if job.phase == "charging" and moment.level is not None:
        return 0.0, max(0.0, job.charges[-1].target - moment.level) / moment.charge_rate
    if not (job.at_stop and (here := job.current)):
        return None, None
    stop = job.spec.stops[here.stop]
    left = 0.0 if job.deadline is None else max(0.0, job.deadline - moment.clock.now)
    if stop.task and job.phase == "acting":
        return 0.0, max(0.0, stop.task.duration_s - (stop.task.timeout_s - left)) + stop.wait_s
    if not here.outcome and stop.task:
        return 0.0, None
    return 0.0, 0.0 if here.waited else stop.wait_s if job.deadline is None else left
