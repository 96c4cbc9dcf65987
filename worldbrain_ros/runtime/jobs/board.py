"""The queue as callers see it, with its times."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.jobs.eta import Moment, Outlook, outlooks
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.jobs.queue import in_line
from worldbrain_ros.core.planning.situation import Readings
from worldbrain_ros.core.times import Zone
from worldbrain_ros.runtime.jobs.recorder import JobRecorder
from worldbrain_ros.runtime.jobs.runner import JobRunner
from worldbrain_ros.runtime.jobs.view import JobRow, JobView, job_view, row
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.store.tables import Jobs

_ROUTINE = (
    Code.NEEDS_CONFIRMATION,
    Code.PAUSED,
    Code.STOP_REQUESTED,
    Code.REPLACED,
    Code.ESTOP,
    Code.HELD,
)


class JobBoard:
    """Without a robot there is no queue, and it shows only the stored jobs."""

    def __init__(
        self,
        jobs: JobRunner | None,
        runner: MissionRunner | None,
        stored: Jobs,
        recorder: JobRecorder,
        readings: Callable[[], Readings],
        zone: Zone,
        noise: float,
    ) -> None:
        self._jobs, self._runner, self._stored, self._recorder = jobs, runner, stored, recorder
        self._readings, self._zone, self._noise = readings, zone, noise

    def find(self, job_id: str) -> Job:
        if job := self._jobs.find(job_id) if self._jobs else self._stored.get(job_id):
            return job
        raise BrainError(Code.UNKNOWN_JOB, f"id: there is no job {job_id!r}. jobs lists the queue.")

    def current(self) -> Job | None:
        """The first of those that are due, else the next to be due, else the last to end."""
        if self._jobs is None:
            return None
        known, wall = self._jobs.cached(), self._jobs.clock.wall
        live = in_line((job for job in known if job.live), wall)
        due = (job for job in live if job.is_due(wall))
        return next(chain(due, live, reversed(known)), None)

    def view(self, job: Job) -> JobView:
        ahead = (
            (pair for pair in self._outlooks() if pair[0].id == job.id) if job.live else iter(())
        )
        return job_view(*next(ahead, (job, Outlook())), self._zone)

    def rows(self) -> list[JobRow]:
        return [row(job, outlook, self._zone) for job, outlook in self._outlooks()]

    def alarms(self) -> list[Cause]:
        """What has gone wrong with a job and needs a person. What a person asked for is none."""
        jobs = self._jobs.cached() if self._jobs else []
        stuck = ((job, job.cause) for job in jobs if job.needs_someone and not job.held)
        return [
            Cause(cause.code, f"Job {job.id} is {job.state}. {cause.reason}")
            for job, cause in stuck
            if cause and cause.code not in _ROUTINE
        ] + [
            Cause(fault.code, f"Job {job.id} cannot start. {fault.reason}")
            for job in jobs
            if job.state == "queued" and job.cause and not job.held
            for fault in self._readings().faults
            if fault.code == job.cause.code
        ]

    def _outlooks(self) -> list[tuple[Job, Outlook]]:
        if self._jobs is None or self._runner is None:
            return []
        with self._jobs.lock:
            live, clock, mission = (
                list(map(self._jobs.as_seen, self._jobs.live.values())),
                self._jobs.clock,
                self._runner.latest,
            )
        trip_s = mission["eta_s"] if mission else None
        rate = self._recorder.charge_rate
        moment = Moment(clock, trip_s, self._readings().battery, rate, self._noise / rate)
        return list(outlooks(in_line(live, clock.wall), moment))
