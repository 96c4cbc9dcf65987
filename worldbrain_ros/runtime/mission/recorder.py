"""Missions as callers see them, and as the store keeps them."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import Command, Ended, Event, Learn, Note
from worldbrain_ros.core.mission.state import Mission, State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.caller import ROBOT
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.view import MissionView, stored_view, view
from worldbrain_ros.runtime.recording import records
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.tables import KeyValueTable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedReaction:
    """One turn of the mission machine."""

    world: str
    before: State
    after: State
    event: Event
    now: float  # on the carrier's clock
    commands: Sequence[Command]
    caller: str
    when: float = field(default_factory=time.time)


class MissionRecorder:
    """Writes down decisions and the mission machine's turns, and learns from them."""

    def __init__(
        self, storage: Storage, knowledge_store: KnowledgeStore, settings: Settings
    ) -> None:
        self._storage, self._knowledge_store, self._settings = storage, knowledge_store, settings
        self._latches = KeyValueTable(storage.db, "latches")

    def reopen(self) -> tuple[State, MissionView | None]:
        """The state to start in, and the latest mission. One that was running never resumes."""
        storage = self._storage
        latches = self._latches.get("", "latches") or {"estop": False, "parked": False}
        reason = "The process that was driving it died. It does not resume."
        ending = {
            "state": "stopped",
            "phase": None,
            "code": Code.INTERRUPTED.value,
            "reason": reason,
        }
        for world, mission in storage.missions.orphans():
            latches["parked"] = True
            with storage.write():
                storage.missions.save(world, mission | ending)
                storage.record(
                    "stop", ROBOT, f"Mission stopped (interrupted): {reason}", {}, mission["id"]
                )
                self._latches.put("", "latches", latches)
        state = State(estop=latches["estop"], parked=latches["parked"])
        latest = stored_view(
            storage.missions.latest()
        )  # If it still runs, it is another process's.
        return state, None if latest and latest["state"] == "running" else latest

    def decided(self, situation: Situation, order: Order, decision: Plan | Cause) -> None:
        """Store a decision with its inputs. When this returns it is on disk."""
        storage = self._storage
        data = {
            "situation": records.write_situation(situation, storage.journal),
            "order": records.plain(order),
            "decision": records.tagged(decision, storage.journal),
        }
        with storage.write():
            if isinstance(decision, Cause):
                summary = f"No plan ({decision.code}): {decision.reason}"
            else:
                path = decision.path
                shown = path if len(path) <= 20 else [*path[:10], "…", *path[-5:]]
                summary = f"Planned {' → '.join(shown)} at cost {decision.cost:g}. {decision.note}"
                if not order.underway:  # so that a crash from here on shows as an interruption
                    self._save(situation.world.name, Mission(order, plan=decision))
            asker = ROBOT if order.underway else order.caller
            storage.record("decision", asker, summary.strip(), data, order.id)

    def record_reaction(self, reaction: RecordedReaction) -> None:
        """Queue the record of one turn of the machine, if anything in it is worth one."""
        if any(isinstance(command, Note) for command in reaction.commands):
            self._storage.later(partial(self._write_reaction, reaction))

    def _write_reaction(self, reaction: RecordedReaction) -> None:
        journal, world, commands = self._storage.journal, reaction.world, reaction.commands
        before, after = reaction.before, reaction.after
        for command in commands:
            if isinstance(command, Learn):
                self._knowledge_store.observe(world, command.run)
            elif isinstance(command, Ended):
                self._save(world, command.mission)
                self._knowledge_store.close_mission(world, command.mission.order.id)
        if after.running:
            self._save(world, after.running)
        if (before.estop, before.parked) != (after.estop, after.parked):
            self._latches.put("", "latches", {"estop": after.estop, "parked": after.parked})
        inputs = {
            "settings": records.keep_settings(self._settings, journal),
            "state": records.plain(before, journal),
            "event": records.tagged(reaction.event, journal),
            "now": reaction.now,
            "commands": [records.tagged(command, journal) for command in commands],
        }
        notes = [command for command in commands if isinstance(command, Note)]
        # The turn's inputs go with its last record.
        for note in notes:
            self._storage.db.after_commit(partial(logger.info, "%s", note.summary))
            data = {"turn": inputs} if note is notes[-1] else {}
            self._storage.record(
                note.kind, reaction.caller, note.summary, data, note.mission, reaction.when
            )

    def _save(self, world: str, mission: Mission) -> None:
        self._storage.missions.save(world, {**view(mission), "began": records.plain(mission.began)})
