"""Whose turn it is among the jobs, and which run follows which."""

from __future__ import annotations

from collections.abc import Iterable

from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.jobs.machine.messages import Reschedule
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.jobs.schedule import current_run, first_run
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.times import Zone


def in_line(jobs: Iterable[Job], wall: float) -> list[Job]:
    """Live jobs in the order that they will have the robot. Equals stay as they were submitted."""

    def place(job: Job) -> tuple[object, ...]:
        operators, priority = job.rank(wall)
        due = 0.0 if job.is_due(wall) else job.due
        return not job.active, job.needs_someone, due, -operators, -priority, job.started is None

    return sorted(jobs, key=place)


def is_ready(job: Job, wall: float) -> bool:
    return job.state == "queued" and not job.held and job.is_due(wall)


def depends_on_agent(job: Job, settings: Settings) -> bool:
    excused = job.spec.unattended and settings.jobs.unattended
    return bool(job.agent) and settings.stop_without_agent and not excused


def rescheduling(job: Job, zone: Zone, wall: float) -> Reschedule | None:
    """For a run that has not begun, and is no longer the one that its schedule asks for."""
    if job.spec.repeat is None or job.started is not None or job.state != "queued":
        return None
    set_at = job.submitted if job.run > 1 else wall  # A first run is due when it was asked for.
    if (due := current_run(job.spec.repeat, zone, job.due, set_at, wall)) == job.due:
        return None
    return Reschedule(due, () if due is None else job.spec.windows(zone, due))


def next_run(before: Job, ended: Job, new_id: str, zone: Zone, wall: float) -> Job | None:
    """A schedule has one live run at a time, so those that fall due meanwhile cannot pile up."""
    repeat, skipped = ended.spec.repeat, ended.cause and ended.cause.code == Code.SKIPPED
    if repeat is None or ended.live or not (ended.state in ("succeeded", "failed") or skipped):
        return None
    after = max(wall, ended.due)
    if ended.run == repeat.times or (due := first_run(repeat, zone, after + 1e-3)) is None:
        return None
    took = ended.itinerary and ended.started and ended.state == "succeeded" and wall - ended.started
    return Job(
        new_id,
        ended.spec,
        ended.series,
        wall if skipped else after,
        due,
        ended.spec.windows(zone, due),
        ended.run + 1,
        ended.agent,
        held=before.held,
        cause=before.cause if before.held else None,
        expected_s=took or ended.expected_s,
    )


def held_with(paused: Job, jobs: Iterable[Job], caller: str, wall: float) -> list[Job]:
    """The jobs that must not take the robot just because this one has been paused.

    An agent holds none of the operator's, and one that has merely gone away holds nothing.
    """
    if paused.cause and paused.cause.code == Code.AGENT_LOST:
        return []
    ready = (job for job in jobs if is_ready(job, wall))
    return [job for job in ready if job.spec.role == "agent" or not caller.startswith("agent")]
