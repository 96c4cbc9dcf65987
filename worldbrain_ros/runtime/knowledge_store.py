"""Knowledge, kept in the store under each world's name."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from worldbrain_ros.core.learning.knowledge import Knowledge, KnowledgeEntry, KnowledgeTotals
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.world.graph import DEFAULT_TRANSITIONS, Transition, World, default_world
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.forms.convert import dump, load
from worldbrain_ros.store.tables import KeyValueTable


class KnowledgeStore:
    """Reading is from a snapshot and never waits. Every change belongs inside a write."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._entries, self._totals = (
            KeyValueTable(storage.db, "knowledge"),
            KeyValueTable(storage.db, "totals"),
        )
        self._cached: tuple[str, Knowledge] | None = None

    def knowledge(self, world: str) -> Knowledge:
        cached = self._cached
        return cached[1] if cached and cached[0] == world else self.reload(world)

    def reload(self, world: str) -> Knowledge:
        entries = [load(KnowledgeEntry, entry) for entry in self._entries.items(world).values()]
        totals = self._read_totals(world)
        knowledge = Knowledge({e.transition: e for e in entries}, totals.robot, totals.tick)
        self._cached = (world, knowledge)
        return knowledge

    def seed(self, world: World) -> None:
        """Give the default world the protocol's five priors, the first time it is used."""
        default = default_world()
        if (world.name, world.digest) != (default.name, default.digest):
            return
        if not self._read_totals(world.name).last_id:
            with self._storage.write():
                for transition in DEFAULT_TRANSITIONS:
                    self._store(world.name, self._read_entry(world.name, transition))

    def observe(self, world: str, run: Run) -> None:
        """Learn from an edge that the robot was measured to finish, or to fail on."""
        entry, totals = self._read_entry(world, run.transition), self._read_totals(world)
        if totals.mission != run.mission:
            totals = replace(totals, mission=run.mission, succeeded=(), failed=())
        totals = replace(
            totals,
            robot=totals.robot.add(run),
            succeeded=totals.succeeded + (run.transition,) * run.success,
            failed=totals.failed + (run.transition,) * (not run.success),
        )
        entry = entry.after(run.success, observed=True, tick=totals.tick)
        self._storage.runs.add(world, run)
        self._store(world, replace(entry, tally=entry.tally.add(run)), totals=totals)

    def close_mission(self, world: str, mission: str) -> None:
        totals = self._read_totals(world)
        if totals.mission == mission:  # Only a mission with runs ages the evidence.
            self._store(world, totals=replace(totals, tick=totals.tick + 1))

    def report(
        self, world: str, path: Sequence[str], success: bool
    ) -> tuple[list[KnowledgeEntry], bool]:
        """Learn from a caller's report. Returns the entries, and whether they were changed."""
        transitions, totals = list(pairwise(path)), self._read_totals(world)
        if _repeats(totals, set(transitions), success):
            return [self._read_entry(world, transition) for transition in transitions], False
        entries: dict[Transition, KnowledgeEntry] = {}  # each is read and stored once
        updated, last_id = [], totals.last_id
        for transition in transitions:
            if not (entry := entries.get(transition) or self._stored_entry(world, transition)):
                entry = KnowledgeEntry(last_id := last_id + 1, transition, source="prior")
            entries[transition] = entry.after(success, observed=False, tick=totals.tick)
            updated.append(entries[transition])
        totals = KnowledgeTotals(last_id, totals.tick + 1, totals.robot)
        self._store(world, *entries.values(), totals=totals)
        return updated, True

    def state(
        self, world: str, transition: Transition, success: bool, confidence: float, source: str
    ) -> KnowledgeEntry:
        tick = self._read_totals(world).tick
        entry = self._read_entry(world, transition).stated(success, confidence, source, tick)
        self._store(world, entry)
        return entry

    def rename(self, world: str, old: str, new: str) -> None:
        """Move a place's entries and runs to its new name, replacing any that it had."""
        for key, value in self._entries.items(world).items():
            entry = load(KnowledgeEntry, value)
            if old in entry.transition:
                start, end = (new if name == old else name for name in entry.transition)
                self._entries.delete(world, key)
                self._store(world, replace(entry, transition=(start, end)))
        self._storage.runs.rename(world, old, new)
        self._storage.db.after_commit(lambda: setattr(self, "_cached", None))

    def _read_totals(self, world: str) -> KnowledgeTotals:
        stored = self._totals.get(world, "totals")
        return load(KnowledgeTotals, stored) if stored else KnowledgeTotals()

    def _stored_entry(self, world: str, transition: Transition) -> KnowledgeEntry | None:
        stored = self._entries.get(world, json.dumps(transition))
        return load(KnowledgeEntry, stored) if stored else None

    def _read_entry(self, world: str, transition: Transition) -> KnowledgeEntry:
        if entry := self._stored_entry(world, transition):
            return entry
        totals = self._read_totals(world)
        self._store(world, totals=replace(totals, last_id=totals.last_id + 1))
        return KnowledgeEntry(totals.last_id + 1, transition, source="prior")

    def _store(
        self, world: str, *entries: KnowledgeEntry, totals: KnowledgeTotals | None = None
    ) -> None:
        for entry in entries:
            self._entries.put(world, json.dumps(entry.transition), dump(entry))
        if totals:
            self._totals.put(world, "totals", dump(totals))

        def update_snapshot() -> None:
            if self._cached and self._cached[0] == world:
                known = self._cached[1]
                if entries:
                    changed = {entry.transition: entry for entry in entries}
                    known = replace(known, entries={**known.entries, **changed})
                if totals:
                    known = replace(known, robot=totals.robot, tick=totals.tick)
                self._cached = (world, known)

        self._storage.db.after_commit(update_snapshot)


def _repeats(totals: KnowledgeTotals, transitions: set[Transition], success: bool) -> bool:
    """Whether a report only repeats what was observed on the last mission."""
    if success:
        return transitions <= set(totals.succeeded)
    return not transitions.isdisjoint(totals.failed)
