"""Takes callers' orders about jobs: submitting one, controlling one, and the button."""

from __future__ import annotations

import math
import threading
from dataclasses import replace

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.jobs.itinerary import Impossible, JobQuestion
from worldbrain_ros.core.jobs.machine import messages as m
from worldbrain_ros.core.jobs.machine.control import objection_to
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.jobs.recorder import JobRecorder
from worldbrain_ros.runtime.jobs.runner import JobRunner
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.storage import Storage

MOST_LIVE = 50  # jobs of the operator's, and as many of the agents'
_BUTTON_PAUSE_S = 1.0  # A press counts only after this long without one, so a held button is one.
_ESTOP = Cause(Code.ESTOP, "The e-stop is latched. Only the operator can release it.")
_STOPPED = Cause(Code.STOP_REQUESTED, "A stop came first.")


class JobOrders:
    def __init__(
        self, jobs: JobRunner, runner: MissionRunner, recorder: JobRecorder, storage: Storage
    ) -> None:
        self.jobs, self._runner, self._recorder, self._storage = jobs, runner, recorder, storage
        self._turns = {"operator": threading.Lock(), "agent": threading.Lock()}
        self._pressed = -math.inf

    def submit(self, job: Job, question: JobQuestion | Cause, caller: Caller) -> Job | None:
        """Plan it in this thread, store it and queue it. Or give the job that this repeats."""
        jobs, runner = self.jobs, self._runner
        with self._turns[caller.role]:  # One plan at a time, so that no flood can hold up a stop.
            if earlier := self._earlier(job):
                return earlier
            self._storage.require_room()
            site = jobs.site
            if cause := self._objection(job) or (question if isinstance(question, Cause) else None):
                decision = m.Submitted(Impossible(cause))
            else:
                assert isinstance(question, JobQuestion)
                decision = m.Submitted(self._recorder.plan(job.id, question, str(caller)))
            runner.agents.expect(job.agent)
            with jobs.lock:
                if earlier := self._cached(job):
                    return earlier
                idle = not (runner.state.running or jobs.active) and job.due <= jobs.clock.wall
                jobs.send(job, replace(decision, site=site if idle else None), caller)
                if caller.stops_seen not in (None, runner.state.stops):
                    jobs.send(job.id, m.Interrupt(_STOPPED), caller)
        self._settle()
        return None

    def control(self, job: Job, verb: m.Verb, stop: str, caller: Caller) -> str:
        """Returns the id of the job that it reached: of a schedule, that is the live run."""
        jobs = self.jobs
        agent = caller.id if caller.role == "agent" else ""
        control = m.Control(verb, str(caller), agent, stop)
        self._runner.agents.expect(agent)
        with jobs.lock:
            known = jobs.cached()
            job = next((each for each in known if each.id == job.id), job)
            if verb in ("cancel", "pause", "resume") and not job.live:
                job = next((each for each in known if each.live and each.series == job.series), job)
            if job.live and job.id not in jobs.live:
                raise BrainError(Code.BUSY, f"Job {job.id} belongs to another simulator.")
            state, cause = self._runner.state, objection_to(job, control)
            if verb == "resume" and not cause:
                late = caller.stops_seen not in (None, state.stops)
                cause = _ESTOP if state.estop else _STOPPED if late else self._held(job, caller)
                cause = cause or self._runner.supervisor.bars(job.spec.role)
            if cause:
                raise BrainError(cause.code, cause.reason)
            jobs.send(job.id, control, caller)
            if verb in ("pause", "cancel", "skip"):
                self._recorder.halted()
            for other in tuple(jobs.live.values()) if verb == "resume" and not state.hold else ():
                if caller.role in ("operator", other.spec.role):
                    jobs.send(other.id, m.Unhold(), caller)
        self._settle()
        return job.id

    def take_back(self, job_id: str, caller: Caller) -> None:
        """Pause a job whose call was cancelled. Like a stop, this waits for no disk."""
        with self.jobs.lock:
            if job_id in self.jobs.live:
                self.jobs.send(job_id, m.Control("pause", str(caller), caller.id, ""), caller)
                self._recorder.halted()
        self._runner.store()

    def press(self) -> None:
        """The button answers only a stop's own `confirm`, and only while that is being shown."""
        with self.jobs.lock:
            before, self._pressed = self._pressed, self.jobs.clock.now
            job = self.jobs.active
            asks = job and job.cause and job.cause.code == Code.NEEDS_CONFIRMATION
            if job and asks and self._pressed - before >= _BUTTON_PAUSE_S:
                self.jobs.send(job.id, m.Control("confirm", "button"), "button")
        self.jobs.poll()

    def _settle(self) -> None:
        self._storage.try_flush()
        self.jobs.poll()

    def _objection(self, job: Job) -> Cause | None:
        if self._runner.state.estop:
            return _ESTOP
        if (hold := self._runner.state.hold) and job.spec.role != "operator":
            return hold.cause
        if barred := self._runner.supervisor.bars(job.spec.role):
            return barred
        if (
            sum(each.live and each.spec.role == job.spec.role for each in self.jobs.cached())
            >= MOST_LIVE
        ):
            return Cause(Code.BUSY, f"The queue takes {MOST_LIVE} such jobs. Cancel one first.")
        return None

    def _held(self, job: Job, caller: Caller) -> Cause | None:
        """Under the hold, only the operator's own jobs can be resumed."""
        if (hold := self._runner.state.hold) is None or job.spec.role == "operator":
            return None
        remedy = f"Job {job.id} is an agent's, so lift the hold first."
        return hold.cause if caller.role == "agent" else Cause(Code.HELD, remedy)

    def _earlier(self, job: Job) -> Job | None:
        key = job.spec.request_id
        return self._cached(job) or (self._storage.jobs.by_request(key) if key else None)

    def _cached(self, job: Job) -> Job | None:
        key = job.spec.request_id
        newest_first = reversed(self.jobs.cached() if key else ())
        return next((each for each in newest_first if each.spec.request_id == key), None)
