"""Takes in a master's messages: each is read, checked against the robot's rules, and stored."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from worldbrain_ros.core.constraints.keepouts import Anchor
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.fleet import admission
from worldbrain_ros.core.fleet import messages as m
from worldbrain_ros.core.fleet.reaction import references
from worldbrain_ros.core.fleet.state import Action, FleetOrder, Problem, key_of
from worldbrain_ros.core.jobs.spec import Task
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.vda5050 import incoming
from worldbrain_ros.formats.vda5050.incoming import RefusalError
from worldbrain_ros.formats.vda5050.orders import OrderReader
from worldbrain_ros.runtime.fleet.runner import MASTER, FleetRunner
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.storage import Storage

_STOPPED = Cause(Code.STOP_REQUESTED, "A stop came while the order was being checked.")


@dataclass(frozen=True)
class Identity:
    """What the master knows the robot by."""

    manufacturer: str
    serial_number: str
    map_id: str


class FleetInbox:
    """One thread at a time may call it."""

    def __init__(
        self,
        fleet: FleetRunner,
        runner: MissionRunner,
        situation: Callable[[], Situation],
        setup: JobSetup,
        storage: Storage,
    ) -> None:
        self._fleet, self._runner, self._situation = fleet, runner, situation
        self._setup, self._storage = setup, storage

    def order(self, text: str, robot: Identity, fault: str, stops_seen: int | None) -> None:
        """`fault` is what the bridge has found wrong with the message, if anything."""
        label = incoming.label(text)
        update = label.order_update_id if label else None
        if label and admission.is_repeat(self._fleet.state, label.order_id, update):
            return
        try:
            self._admit(_parse(incoming.Order, text, robot, fault), text, robot, stops_seen)
        except RefusalError as refusal:
            about = references(label.order_id, update or 0) if label else ()
            self._refuse(refusal.problem, "order", about, label.order_id if label else None)
        self._settle()

    def instant_actions(
        self, text: str, robot: Identity, fault: str, stops_seen: int | None
    ) -> bool:
        """Returns whether the factsheet was asked for."""
        fleet, asked = self._fleet, False
        try:
            message = _parse(incoming.InstantActions, text, robot, fault)
        except RefusalError as refusal:
            self._refuse(refusal.problem, "instantActions", (), None)
        else:
            actions = tuple(Action(each.action_id, each.action_type) for each in message.actions)
            asked = any(action.type == "factsheetRequest" for action in actions)
            with fleet.lock:
                fleet.require_open()
                bar = fleet.bar or (_STOPPED if self._stopped_since(stops_seen) else None)
                stamp = f"{message.header_id} {message.timestamp}"
                fleet.send(m.Instant(actions, stamp, bar), MASTER)
        self._settle()
        return asked

    def _admit(
        self, message: incoming.Order, text: str, robot: Identity, stops_seen: int | None
    ) -> None:
        fleet, first = self._fleet, message.nodes[0]
        self._require(fleet.bar or self._storage_fault())
        state, situation = fleet.state, self._situation()
        update = admission.is_update(state, message.order_id)
        earlier = None if update else self._storage.fleet.order(key_of(message.order_id))
        if earlier and earlier["state"] != "refused":
            reason = f"That orderId was used before. The order has ended as {earlier['state']}."
            raise RefusalError(Problem("orderError", reason))
        if problem := admission.objection_to(
            state, message.order_id, message.order_update_id, (first.node_id, first.sequence_id)
        ):
            raise RefusalError(problem)
        reader = OrderReader(situation, partial(self._declare, situation.world), robot.map_id)
        if update and not state.live:  # Since it ended, others may have had the robot.
            reader.require_at(first)
        given = reader.read(message, state.order.decision_point if state.order and update else None)
        self._check(admission.merged(state, given), situation, update)
        with fleet.lock:
            fleet.require_open()
            self._require(fleet.bar)
            if update and fleet.state.order and fleet.state.order.state == "failed":
                self._require(fleet.state.order.cause)
            fleet.send(m.Ordered(given, text), MASTER)
            if self._stopped_since(stops_seen):
                fleet.send(m.Interrupt(_STOPPED))

    def _check(self, order: FleetOrder, situation: Situation, update: bool) -> None:
        if reason := admission.against_size(order):
            raise RefusalError(Problem("orderError", reason))
        moved_on = update and self._fleet.state.live is not None
        self._require(admission.against_route(situation, order, moved_on))

    def _storage_fault(self) -> Cause | None:
        try:
            self._storage.flush()
        except BrainError as error:
            return Cause(error.code, f"No order is taken unless it is on record. {error.message}")
        return None

    def _stopped_since(self, stops_seen: int | None) -> bool:
        return stops_seen not in (None, self._runner.state.stops)

    @staticmethod
    def _require(objection: Cause | None) -> None:
        if objection:
            code = (("code", objection.code.value),)
            raise RefusalError(Problem("orderError", objection.reason, code))

    def _declare(
        self, world: World, name: str, arguments: Mapping[str, Any], place: int
    ) -> tuple[Task, bool]:
        task = self._setup.task(name, arguments, Anchor.of(world, place), world, name)
        declared = self._setup.actions[name]
        return task, declared.blocking or declared.places is not None

    def _refuse(
        self, problem: Problem, topic: str, about: tuple[tuple[str, str], ...], order: str | None
    ) -> None:
        about = (("topic", topic), *about, *problem.references)
        with self._fleet.lock:
            self._fleet.require_open()
            self._fleet.send(m.Refused(replace(problem, references=about), order), MASTER)

    def _settle(self) -> None:
        self._fleet.poll()
        self._storage.try_flush()


def _parse(kind: type[incoming.M], text: str, robot: Identity, fault: str) -> incoming.M:
    if fault:
        raise RefusalError(Problem("validationError", fault))
    return incoming.parse(kind, text, robot.manufacturer, robot.serial_number)
