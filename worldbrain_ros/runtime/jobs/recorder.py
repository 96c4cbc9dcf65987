"""Stores jobs, their plans and the job machine's reactions, and learns the rate of charging."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.jobs.itinerary import Impossible, Itinerary, JobQuestion
from worldbrain_ros.core.jobs.machine.charging import measured_rate
from worldbrain_ros.core.jobs.machine.messages import JobNote, Tick
from worldbrain_ros.core.jobs.planning.decide import plan_job
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.runtime.recording.jobs import JobStep, plan_data, reaction_data
from worldbrain_ros.runtime.recording.records import watched
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.tables import KeyValueTable
from worldbrain_ros.terminal import printable

logger = logging.getLogger(__name__)
_HALT_FLAG = "jobs-halted"


class JobRecorder:
    def __init__(
        self, storage: Storage, settings: Settings, situation: Callable[[float | None], Situation]
    ) -> None:
        self._storage, self._situation = storage, situation
        self._table = KeyValueTable(storage.db, "charging")
        self._halts, self._flag_lock = 0, threading.Lock()
        expected = settings.battery.charge_percent_per_minute / 60
        self.charge_rate: float = self._table.get("", "percent_per_second") or expected

    def plan(self, job_id: str, question: JobQuestion, caller: str) -> Itinerary | Impossible:
        """Plan a job. When this returns, the decision is on disk, or is a refusal that says so."""
        storage = self._storage
        try:
            storage.try_flush()  # so that the plan knows what the last trip taught
            situation = watched(self._situation(question.wall if question.ahead else None))
            decision = plan_job(situation, question)
            data = plan_data(situation, question, decision, storage.journal)
            with storage.write():
                storage.record("job_plan", caller, _summary(decision), data, job_id)
        except BrainError as error:
            reason = f"Nothing is driven unless it is on record. {error.message}"
            return Impossible(Cause(error.code, reason))
        except Exception as error:
            logger.exception("Planning a job failed")
            return Impossible(Cause(Code.INTERNAL, f"Planning failed: {error!r}"))
        return replace(decision, claim=None) if isinstance(decision, Itinerary) else decision

    def reacted(self, steps: Sequence[JobStep], caller: str) -> None:
        """Queue steps to be stored in one transaction, unless they only follow a clock or gauge."""
        charges = steps[0].next.charges
        if charges and charges[-1].ended and (rate := measured_rate(charges[-1])):
            self.charge_rate = rate
        if any(step.commands or not isinstance(step.event, Tick) for step in steps):
            self._storage.later(partial(self._write, steps, caller, time.time()))

    @property
    def lost_a_stop(self) -> bool:
        """Whether the last process ended between halting jobs and storing that."""
        return self._storage.flagged(_HALT_FLAG)

    def halted(self) -> None:
        """Flag a halt until all that is queued now has been stored. This waits for no database."""
        storage, self._halts = self._storage, self._halts + 1

        def lower(number: int) -> None:
            with self._flag_lock:
                if number == self._halts:
                    storage.flag(_HALT_FLAG, raised=False)

        with self._flag_lock:
            storage.flag(_HALT_FLAG, raised=True)
        storage.later(partial(storage.db.after_commit, partial(lower, self._halts)))

    def _write(self, steps: Sequence[JobStep], caller: str, when: float) -> None:
        storage = self._storage
        for step in steps:
            storage.jobs.save(step.next)
            if step.next.charges != step.state.charges:
                self._table.put("", "percent_per_second", self.charge_rate)
            notes = [command for command in step.commands if isinstance(command, JobNote)]
            for note in notes:  # Each is a record, and the last one carries the reaction.
                level = logging.WARNING if note.needs_someone else logging.INFO
                storage.db.after_commit(partial(logger.log, level, "%s", printable(note.summary)))
                data = reaction_data(step, storage.journal) if note is notes[-1] else {}
                storage.record("job", caller, note.summary, data, step.next.id, when)


def _summary(decision: Itinerary | Impossible) -> str:
    if isinstance(decision, Impossible):
        return f"No plan ({decision.cause.code}): {decision.cause.reason}"
    calls = [
        call.place + " (charge)" * decision.charges_at(index)
        for index, call in enumerate(decision.calls)
    ]
    claim = "optimal" if decision.optimal else f"and no order costs under {decision.bound:g}"
    return (
        f"Planned {listing(calls, 20)} at cost {decision.cost:g}, {claim}. {decision.note}".strip()
    )
