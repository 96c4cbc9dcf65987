"""Replays a journal: each decision is derived again from its recorded inputs, or checked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from worldbrain_ros.core import revision
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.mission.machine import step
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.proof.checker import MALFORMED, RejectedError
from worldbrain_ros.proof.records import RecordChecker
from worldbrain_ros.runtime.recording.reader import RecordReader, is_replayable
from worldbrain_ros.store.forms.convert import differences, dump_tagged, tag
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
    """Each planning decision, and each recorded reaction of the mission machine.

    The checker sees them all. Those of this revision are also derived again.
    """
    reader, checker = RecordReader(journal.resolve), RecordChecker(journal.resolve)
    for record in filter(is_replayable, journal.records(mission)):
        try:
            data = reader.read(record)
            current = data["revision"] == revision.REVISION
            compare = _compare_reaction if "turn" in data else _compare_decision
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
    stored, derived = data["decision"], decide(situation, order)
    if stored["type"] != tag(derived):
        yield f"It was a {stored['type']}, and is now {dump_tagged(derived)!r:.300}."
    yield from differences(stored["value"], derived, "")


def _compare_reaction(reader: RecordReader, data: dict[str, Any]) -> Iterator[str]:
    stored, reaction = data["turn"], reader.reaction(data)
    state, commands = step(reaction.state, reaction.event, reaction.now, reaction.settings)
    then, now = [command["type"] for command in stored["commands"]], list(map(tag, commands))
    if then != now:
        yield f"The commands were {then}, and are now {now}."
    yield from differences([c["value"] for c in stored["commands"]], commands, "commands")
    if stored["next"] is not None:
        yield from differences(stored["next"], state, "next")
