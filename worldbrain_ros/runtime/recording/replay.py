"""Derives each decision in a journal again, from its recorded inputs alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from itertools import zip_longest
from typing import Any

from worldbrain_ros.core.errors import BrainError, Cause
from worldbrain_ros.core.mission.machine import step
from worldbrain_ros.core.mission.messages import Command, Event
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.recording.records import read_situation, revive, untagged
from worldbrain_ros.store.journal.journal import Journal, Record


@dataclass(frozen=True)
class Replayed:
    record: Record
    difference: str  # empty if it came out the same


@dataclass(frozen=True)
class RecordedTurn:
    state: State
    event: Event
    now: float
    settings: Settings
    commands: list[Command]


class Reader:
    """Turns records back into the objects they were made from."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._router: tuple[str, Router] | None = None

    def situation(self, record: Record) -> Situation:
        """The inputs of a record of kind decision."""
        data = dict(record.data["situation"])
        world = data.pop("world")
        if self._router is None or self._router[0] != world.digest:
            spec = parse_spec(self._journal.resolve(world))
            self._router = world.digest, Router(world_from_spec(spec))
        return read_situation(self._journal.resolve(data), self._router[1])

    def decision(self, record: Record) -> tuple[Order, Plan | Cause]:
        """What a record of kind decision was asked, and what it answered."""
        outcome = untagged(self._journal.resolve(record.data["decision"]))
        return revive(Order, record.data["order"]), outcome

    def reaction(self, record: Record) -> RecordedTurn:
        reaction = self._journal.resolve(record.data["turn"])
        return RecordedTurn(
            revive(State, reaction["state"]),
            untagged(reaction["event"]),
            reaction["now"],
            Settings.model_validate(reaction["settings"]),
            [untagged(command) for command in reaction["commands"]],
        )

    def both_ways(self, record: Record) -> tuple[Any, Any]:
        """What was recorded, and what its inputs give now."""
        if record.kind == "decision":
            order, recorded = self.decision(record)
            return recorded, decide(self.situation(record), order)
        reaction = self.reaction(record)
        return reaction.commands, step(
            reaction.state, reaction.event, reaction.now, reaction.settings
        )[1]


def replay(journal: Journal, mission: str | None = None) -> Iterator[Replayed]:
    """Each planning decision, and each recorded turn of the mission machine."""
    reader = Reader(journal)
    for record in journal.records(mission):
        if record.kind != "decision" and "turn" not in record.data:
            continue
        try:
            recorded, derived = reader.both_ways(record)
        except (BrainError, LookupError, TypeError, ValueError) as error:
            yield Replayed(record, f"It could not be replayed: {error}")
            continue
        yield Replayed(record, _difference(recorded, derived, ""))


def _difference(recorded: Any, derived: Any, where: str) -> str:
    """The first field in which two values differ, if any."""
    if recorded == derived:
        return ""
    parts: list[tuple[str, Any, Any]] = []
    if is_dataclass(recorded) and type(recorded) is type(derived):
        names = (field.name for field in fields(recorded))
        parts = [(f".{name}", getattr(recorded, name), getattr(derived, name)) for name in names]
    elif isinstance(recorded, list | tuple) and type(recorded) is type(derived):
        pairs = zip_longest(recorded, derived)
        parts = [(f"[{index}]", *pair) for index, pair in enumerate(pairs)]
    inner = (_difference(a, b, where + name) for name, a, b in parts)
    subject = where.lstrip(".") or "The result"
    here = f"{subject} was {recorded!r:.300}, and is now {derived!r:.300}."
    return next(filter(None, inner), here)
