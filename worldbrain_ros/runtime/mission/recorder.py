"""Stores decisions, missions and the mission machine's reactions, and learns from them."""

from __future__ import annotations

import logging
import time
from dataclasses import replace
from functools import partial
from typing import Any

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import point_name
from worldbrain_ros.core.mission.messages import Ended, Learn, Note
from worldbrain_ros.core.mission.state import Claim, Hold, Mission, Relocation, State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.runtime.caller import ROBOT
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.view import MissionView, stored_view, view
from worldbrain_ros.runtime.recording.backdrop import Backdrop
from worldbrain_ros.runtime.recording.records import (
    RecordedReaction,
    decision_data,
    reaction_data,
    watched,
)
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.forms.convert import dump, load, validate
from worldbrain_ros.store.forms.v1 import MissionRow
from worldbrain_ros.store.tables import KeyValueTable
from worldbrain_ros.terminal import printable

logger = logging.getLogger(__name__)
_LATCHES = ("estop", "parked", "battery_low", "dock")  # These outlive a restart as they are.


def _latches(state: State) -> dict[str, Any]:
    latches = {name: getattr(state, name) for name in _LATCHES} | {"hold": dump(state.hold)}
    claims = [replace(claim, confirmed_at=None) for claim in state.claims]
    return latches | {
        "claims": dump(claims),
        "floor": state.floor,
        "relocation": dump(state.relocation),
    }


def _in_the_building(latches: dict[str, Any], now: float) -> State:
    """The claims are still to be given back."""
    claims = tuple(replace(load(Claim, claim), number=0) for claim in latches["claims"])
    relocation = latches["relocation"] and load(Relocation, latches["relocation"])
    relocation = relocation and Relocation(relocation.floor, relocation.pose, since=now)
    return State(claims=claims, floor=latches["floor"], relocation=relocation)


class MissionRecorder:
    def __init__(self, storage: Storage, knowledge_store: KnowledgeStore, floor: str) -> None:
        self._floor = floor  # the parameter
        self.stored = State()  # the latest whose latches are on disk
        self._storage, self._knowledge_store = storage, knowledge_store
        self._latches = KeyValueTable(storage.db, "latches")
        self._backdrop = Backdrop(storage.journal)
        self._refusals: frozenset[tuple[str, Code]] = frozenset()  # of one mission, since a plan

    def reopen(self, now: float) -> tuple[State, MissionView | None]:
        """The state to start in, and the latest mission. One that was running never resumes."""
        storage = self._storage
        latches = _latches(State()) | (self._latches.get("", "latches") or {})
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
        hold = latches["hold"] and load(Hold, latches["hold"])
        if latches.get("floor_parameter", self._floor) != self._floor:  # That is the newer word.
            latches |= {"floor": "", "relocation": None, "floor_parameter": self._floor}
            with storage.write():
                self._latches.put("", "latches", latches)
        state = _in_the_building(latches, now)
        self.stored = state = replace(state, **{n: latches[n] for n in _LATCHES}, hold=hold)
        latest = stored_view(storage.missions.latest())
        foreign = latest and latest["state"] == "running"  # another process is driving it
        return state, None if foreign else latest

    def watch(self, situation: Situation) -> Situation:
        """The situation to decide on, and then to pass to `decided`."""
        return watched(situation)

    def decided(self, situation: Situation, order: Order, decision: Plan | Cause) -> None:
        """Store a decision with its inputs. When this returns it is on disk.

        A waiting mission asks every second, so until it gets a plan, each code is stored once.
        """
        refusals = frozenset(each for each in self._refusals if each[0] == order.id)
        if isinstance(decision, Cause) and (order.id, decision.code) in refusals:
            return
        storage, backdrop = self._storage, self._backdrop.of(situation)
        data = decision_data(situation, order, decision, storage.journal, backdrop)
        with storage.write():
            if isinstance(decision, Cause):
                summary = f"No plan ({decision.code}): {decision.reason}"
            else:
                path = decision.path + ([point_name(order.at)] if order.at else [])
                shown = path if len(path) <= 20 else [*path[:10], "…", *path[-5:]]
                summary = f"Planned {' → '.join(shown)} at cost {decision.cost:g}. {decision.note}"
                if not order.underway:  # so that a crash from here on shows as an interruption
                    self._save(situation.world.name, Mission(order, plan=decision))
            asker = ROBOT if order.underway else order.caller
            storage.record("decision", asker, summary.strip(), data, order.id)
        self._refusals = (
            refusals | {(order.id, decision.code)} if isinstance(decision, Cause) else frozenset()
        )

    def reacted(self, world: str, reaction: RecordedReaction, caller: str) -> None:
        """Queue a reaction of the machine to be stored, if it has a Note or changes a latch."""
        latched = reaction.next and _latches(reaction.state) != _latches(reaction.next)
        if latched or any(isinstance(command, Note) for command in reaction.commands):
            self._storage.later(partial(self._write_reaction, world, reaction, caller, time.time()))

    def _write_reaction(
        self, world: str, reaction: RecordedReaction, caller: str, when: float
    ) -> None:
        before, after = reaction.state, reaction.next
        assert after is not None
        for command in reaction.commands:
            if isinstance(command, Learn):
                self._knowledge_store.observe(world, command.run)
            elif isinstance(command, Ended):
                self._save(world, command.mission)
                self._knowledge_store.close_mission(world, command.mission.order.id)
        if after.running:
            self._save(world, after.running)
        if _latches(before) != _latches(after):
            self._latches.put("", "latches", _latches(after) | {"floor_parameter": self._floor})
            self._storage.db.after_commit(partial(setattr, self, "stored", after))
        notes = [command for command in reaction.commands if isinstance(command, Note)]
        for note in notes:  # Each is a record, and the last one carries the reaction.
            if note.kind != "alarm":  # The runner logs those, without waiting for the disk.
                self._storage.db.after_commit(partial(logger.info, "%s", printable(note.summary)))
            data = reaction_data(reaction, self._storage.journal) if note is notes[-1] else {}
            self._storage.record(note.kind, caller, note.summary, data, note.mission, when)

    def _save(self, world: str, mission: Mission) -> None:
        row = validate(MissionRow, view(mission))
        self._storage.missions.save(world, {**row, "began": dump(mission.began)})
