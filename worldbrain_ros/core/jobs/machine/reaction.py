"""The state changes and commands with which the job machine responds to one event."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.machine.messages import CancelTask, JobCommand, JobNote, Recall
from worldbrain_ros.core.jobs.machine.state import Clock, Job, JobState, Progress, StopState
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.names import listing


class JobReaction:
    """Collects the next state and the commands. It lives for one event."""

    def __init__(self, job: Job, clock: Clock, settings: Settings) -> None:
        self.job, self.settings = job, settings
        self.now, self.wall = clock
        self.commands: list[JobCommand] = []

    def update(self, **changes: Any) -> None:
        self.job = replace(self.job, **changes)

    def note(self, summary: str, needs_someone: bool = False) -> None:
        self.commands.append(JobNote(summary, needs_someone))

    def label(self, stop: int) -> str:
        return self.job.spec.stops[stop].label

    def log(self, stop: int, **changes: Any) -> None:
        entries = {each.stop: each for each in self.job.log}
        entries[stop] = replace(entries.get(stop, Progress(stop)), **changes)
        self.update(log=tuple(entries.values()))

    def close(self, stop: int, state: StopState, cause: Cause | None) -> None:
        self.log(stop, state=state, cause=cause, left=self.wall)
        why = f" ({cause.code}): {cause.reason}" if cause else "."
        self.note(f"Stop {self.label(stop)} {state}{why}")

    def give_up_on(self, stop: int | None, cause: Cause) -> None:
        """Skip an optional stop. Anything else fails the job, which may still have to dock."""
        optional = stop is not None and self.job.spec.stops[stop].optional
        if stop is not None:
            self.close(stop, "skipped" if optional else "failed", cause)
        if not optional:
            self.update(verdict=cause)
        self.carry_on()

    def carry_on(self) -> None:
        """Decide what comes next, from a new plan."""
        self.update(state="running", phase="departing", planned_at=None, deadline=None)
        self._quit_stop()

    def _quit_stop(self) -> None:
        """A robot that leaves a stop before its window opens has yet to arrive in that window."""
        job, here = self.job, self.job.current
        if here and not here.outcome and self.wall < (job.window(here.stop)[0] or 0.0):
            self.update(log=tuple(each for each in job.log if each is not here))
        self.update(at_stop=False, lowest=None)

    def ask(self, cause: Cause) -> None:
        self.update(state="waiting", phase="asking", cause=cause, deadline=None)
        self.note(f"Waiting for a person ({cause.code}): {cause.reason}", needs_someone=True)

    def break_off(self, cause: Cause, recall: bool = True) -> None:
        """End the trip, action or charge that is under way, and drop any plan request."""
        job = self.job
        if job.active and job.phase == "acting" and job.current:
            where = self.label(job.current.stop)
            reason = f"The action at stop {where} was interrupted, and its outcome is unknown."
            self.log(job.current.stop, outcome="unknown", cause=Cause(Code.OUTCOME_UNKNOWN, reason))
            self.commands.append(CancelTask())
        elif job.active and job.phase == "driving" and recall:
            self.commands.append(Recall(job.mission, cause))
        self.end_charge()
        self.update(phase="departing", planned_at=None, deadline=None)
        self.update(token=job.token + 1, at_dock="")
        self._quit_stop()

    def end_charge(self) -> None:
        charges = self.job.charges
        if charges and charges[-1].ended is None:
            self.update(charges=(*charges[:-1], replace(charges[-1], ended=self.wall)))

    def pause(self, cause: Cause, by: str = "", recall: bool = True) -> None:
        self.break_off(cause, recall)
        self.update(state="paused", cause=cause, paused_by=by, held=False)
        self.note(f"Job paused ({cause.code}): {cause.reason}", needs_someone=not by)

    def conclude(self) -> None:
        """Nothing is left to do."""
        job = self.job
        if job.verdict:
            self.end("failed", job.verdict)
            return
        served = Counter(each.state for each in job.log)["succeeded"]
        sentences = [f"Served {served} of {len(job.spec.stops)} stops."]
        for state in ("skipped", "failed"):
            names = [self.label(each.stop) for each in job.log if each.state == state]
            if names:
                sentences.append(f"{state.capitalize()}: {listing(names)}.")
        sentences += ["It ended at a dock."] * (job.spec.finish == "dock")
        self.end("succeeded", Cause(Code.DONE, " ".join(sentences)))

    def end(self, state: JobState, cause: Cause) -> None:
        self.update(state=state, cause=cause, ended=self.wall, held=False)
        self.note(f"Job {state} ({cause.code}): {cause.reason}")
