"""Writes and reads the records of planning a job, and of the job machine's reactions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.itinerary import Impossible, Itinerary, JobQuestion
from worldbrain_ros.core.jobs.machine.messages import JobCommand, JobEvent
from worldbrain_ros.core.jobs.machine.state import Clock, Job
from worldbrain_ros.core.jobs.spec import JobSpec
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.runtime.recording.packing import Packer
from worldbrain_ros.runtime.recording.reader import ungroup
from worldbrain_ros.runtime.recording.records import VERSION, Json, situation_data
from worldbrain_ros.store.forms import jobs as forms
from worldbrain_ros.store.forms.convert import dump, dump_tagged, load, load_tagged, validate
from worldbrain_ros.store.journal.journal import Journal, Record


@dataclass(frozen=True)
class JobStep:
    """One call of `step_job`, with what it returned."""

    state: Job
    event: JobEvent
    clock: Clock
    settings: Settings
    commands: Sequence[JobCommand]
    next: Job


def plan_data(
    situation: Situation, question: JobQuestion, decision: Itinerary | Impossible, journal: Journal
) -> Json:
    packer = Packer(journal, situation.settings)
    claim, keep = decision.claim if isinstance(decision, Itinerary) else None, _keeper(packer)
    fields = {
        "situation": situation_data(situation, None, packer),
        "question": dump(question, keep),
        "decision": dump_tagged(decision, keep),
        "claim": claim and packer.keep(claim),
    }
    return {"job_plan": packer.pack(fields)}


def reaction_data(step: JobStep, journal: Journal) -> Json:
    packer = Packer(journal, step.settings)
    keep = _keeper(packer)
    fields = {
        "state": dump(step.state, keep),
        "event": dump_tagged(step.event, keep),
        "clock": list(step.clock),
        "commands": [dump_tagged(command, keep) for command in step.commands],
        "next": dump(step.next, keep),
    }
    return {"job_turn": packer.pack(fields)}


def _keeper(packer: Packer) -> Callable[[Any], Any]:
    """What was asked and what was planned are the same in many records, and are stored once."""

    def keep(value: Any) -> Any:
        if not isinstance(value, JobSpec | Itinerary):
            return None
        key = replace(value, claim=None) if isinstance(value, Itinerary) else value
        return packer.keep(partial(dump, value), key)

    return keep


def is_of_a_job(record: Record) -> bool:
    return record.kind == "job_plan" or "job_turn" in record.data


def read(record: Record, resolve: Callable[[Any], Any]) -> Json:
    """Its fields and its revision. A plan's world stays a reference, and its claim is left out."""
    if (version := record.data["version"]) != VERSION:
        raise BrainError(
            Code.STORAGE, f"It has format version {version!r:.20}. Upgrade WorldBrain."
        )
    data = unpack(record.data, resolve)
    if "job_turn" in data:
        fields: Json = dict(validate(forms.JobReactionRecord, resolve(data["job_turn"])))
    else:
        plan = data["job_plan"]
        small = plan | {"claim": None, "situation": plan["situation"] | {"world": None}}
        fields = dict(validate(forms.JobPlanRecord, resolve(small)))
        fields["situation"]["world"] = plan["situation"]["world"]
        ungroup(fields["situation"])
    return fields | {"revision": data["revision"]}


def reaction(data: Json) -> JobStep:
    """From `read` of a reaction record."""
    return JobStep(
        load(Job, data["state"]),
        load_tagged(data["event"]),
        Clock(*data["clock"]),
        Settings.model_validate(data["settings"]),
        [load_tagged(command) for command in data["commands"]],
        load(Job, data["next"]),
    )
