"""Replays a journal: each decision is derived again from its recorded inputs, or checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from worldbrain_ros.core import revision
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.jobs.itinerary import JobQuestion
from worldbrain_ros.core.jobs.machine.step import step_job
from worldbrain_ros.core.jobs.planning.decide import plan_job
from worldbrain_ros.core.mission.machine import step
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.proof.checker import MALFORMED, RejectedError
from worldbrain_ros.proof.records import RecordChecker
from worldbrain_ros.runtime.recording import jobs
from worldbrain_ros.runtime.recording.reader import RecordReader, is_replayable
from worldbrain_ros.store.forms.convert import differences, dump_tagged, load, tag
from worldbrain_ros.store.forms.v1 import Tagged
from worldbrain_ros.store.journal.exported import ExportedJournal
from worldbrain_ros.store.journal.journal import Journal, Record

UNREADABLE = (BrainError, *MALFORMED)
"""What reading a damaged or forged record can raise."""


@dataclass(frozen=True)
class Replayed:
    """`checked` means that it is of another revision, and that the checker accepts it."""

    record: Record
    result: Literal["identical", "checked", "different", "rejected"]
    problem: str = ""


def replay(journal: Journal | ExportedJournal, mission: str | None = None) -> Iterator[Replayed]:
    """Each planning decision, and each recorded reaction of the mission and job machines.

    The checker sees them all. Those of this revision are also derived again.
    """
    reader, checker = RecordReader(journal.resolve), RecordChecker(journal.resolve)
    for record in journal.records(mission):
        if not (is_replayable(record) or jobs.is_of_a_job(record)):
            continue
        try:
            if jobs.is_of_a_job(record):
                data = jobs.read(record, journal.resolve)
                compare = _compare_job_reaction if "event" in data else _compare_job_plan
            else:
                data = reader.read(record)
                compare = _compare_reaction if "turn" in data else _compare_decision
            current = data["revision"] == revision.REVISION
            if current and (difference := next(compare(reader, data), None)):
                yield Replayed(record, "different", difference)
                continue
            checker.check(record.data)
        except RejectedError as error:
            yield Replayed(record, "rejected", f"The checker rejects it. {error}")
        except UNREADABLE as error:
            yield Replayed(record, "rejected", f"It could not be replayed: {error!s:.500}")
        else:
            yield Replayed(record, "identical" if current else "checked")


def _compare_decision(reader: RecordReader, data: dict[str, Any]) -> Iterator[str]:
    situation, order, _ = reader.decision(data)
    return _other_decision(data["decision"], decide(situation, order))


def _compare_job_plan(reader: RecordReader, data: dict[str, Any]) -> Iterator[str]:
    question = load(JobQuestion, data["question"])
    return _other_decision(
        data["decision"], plan_job(reader.situation(data["situation"]), question)
    )


def _compare_reaction(reader: RecordReader, data: dict[str, Any]) -> Iterator[str]:
    r = reader.reaction(data)
    return _other_reaction(data["turn"], *step(r.state, r.event, r.now, r.settings))


def _compare_job_reaction(reader: RecordReader, data: dict[str, Any]) -> Iterator[str]:
    r = jobs.reaction(data)
    after, commands = step_job(r.state, r.event, r.clock, r.settings)

    def untouched(name: str) -> bool:  # Walking a large job's stops in each record is slow.
        same = getattr(after, name) is getattr(r.state, name)
        return same and data["next"][name] == data["state"][name]

    changed = {name: value for name, value in data["next"].items() if not untouched(name)}
    return _other_reaction(data | {"next": changed}, after, commands)


def _other_decision(stored: Tagged, derived: object) -> Iterator[str]:
    if stored["type"] != tag(derived):
        yield f"It was a {stored['type']}, and is now {dump_tagged(derived)!r:.300}."
    yield from differences(stored["value"], derived, "")


def _other_reaction(
    stored: dict[str, Any], state: object, commands: Sequence[object]
) -> Iterator[str]:
    then, now = [command["type"] for command in stored["commands"]], list(map(tag, commands))
    if then != now:
        yield f"The commands were {then}, and are now {now}."
    yield from differences([c["value"] for c in stored["commands"]], commands, "commands")
    if stored["next"] is not None:
        yield from differences(stored["next"], state, "next")
