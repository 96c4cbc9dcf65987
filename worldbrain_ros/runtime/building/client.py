"""Sends the building whatever the mission machine's claims say, and keeps what it answers."""

from __future__ import annotations

import math
import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

from worldbrain_ros.core.building.doorways import Key
from worldbrain_ros.core.building.states import (
    Answer,
    DoorMode,
    LiftState,
    door_answer,
    door_outage,
    lift_answer,
    lift_outage,
)
from worldbrain_ros.core.mission.state import Claim, Relocation, State
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.building.actions import GateActions
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.sensors import SensorState

T = TypeVar("T")
_REPEAT_S = 1.0
_GIVE_BACK_S = 5.0  # for which a door with no supervisor is told to close, if it does not


@dataclass
class _Request:
    """One claim, as it was asked for or as it is given back."""

    version: tuple[int, bool]
    since: float
    sent: float = -math.inf


class BuildingClient:
    """Any thread may call it. The carrier's `BuildingLink` feeds the `see_` methods."""

    def __init__(
        self, carrier: Carrier, sensors: SensorState, setup: JobSetup, settings: Settings
    ) -> None:
        self._carrier, self._sensors, self._limits = carrier, sensors, settings.building
        self.actions = GateActions(carrier, sensors, setup, settings)
        self._doors: dict[str, tuple[DoorMode, float]] = {}
        self._lifts: dict[str, tuple[LiftState, float]] = {}
        self._sessions: tuple[Collection[str], float] | None = None
        self._outages: dict[Key, str] = {}
        self._requests: dict[Key, _Request] = {}
        self._relocation: Relocation | None = None  # that the link was last told of
        self._relocated: tuple[int, str] | None = None
        self._lock = threading.Lock()

    def see_door(self, name: str, mode: DoorMode) -> None:
        if self._sensors.world.building.door(name) or ("door", name) in self._requests:
            self._doors[name] = mode, self._carrier.now()
            self._note_outage(("door", name), door_outage(mode))

    def see_door_sessions(self, doors: Collection[str]) -> None:
        """The doors for which the supervisor lists this robot."""
        self._sessions = doors, self._carrier.now()

    def see_lift(self, name: str, state: LiftState) -> None:
        if self._sensors.world.building.lift(name) or ("lift", name) in self._requests:
            self._lifts[name] = state, self._carrier.now()
            self._note_outage(("lift", name), lift_outage(state))

    def floor_changed(self, number: int, problem: str = "") -> None:
        """The answer to `BuildingLink.change_floor`."""
        if not problem:
            self._sensors.forget_marks()
        self._relocated = number, problem

    def floor_outcome(self, relocation: Relocation) -> str | None:
        """None until the link has answered, and then its problem, if any."""
        outcome = self._relocated
        return outcome[1] if outcome and outcome[0] == relocation.number else None

    def tend(self, state: State, stored: State) -> None:
        """Call it often. Nothing is asked for until it is `stored`, so no crash can lose it."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            self._sensors.see_outages(self._outages)
            on_disk = {(claim.key, claim.number) for claim in stored.claims}
            claims = [c for c in state.claims if c.returned or (c.key, c.number) in on_disk]
            self._requests = {claim.key: self._send(claim) for claim in claims}
            self.actions.tend(claims, state)
            if relocation := state.relocation:
                self._relocate(relocation, stored.relocation)
        finally:
            self._lock.release()

    def answer(self, claim: Claim) -> Answer:
        request = self._requests.get(claim.key)
        if request is None or request.version != (claim.number, claim.returned):
            return Answer(reason="the request could not be stored, and so was not sent")
        if claim.is_action:
            return self.actions.answer(claim)
        if claim.kind == "lift":
            state = self._fresh(self._lifts.get(claim.name), request)
            return lift_answer(state, claim.floor, self._carrier.building.robot_id)
        mode = self._fresh(self._doors.get(claim.name), request)
        if claim.by == "rmf":
            sessions = self._fresh(self._sessions, request)
            return door_answer(mode, None if sessions is None else claim.name in sessions, True)
        # Someone else may keep it open.
        told = claim.returned and self._carrier.now() - request.since > _GIVE_BACK_S
        return Answer(held=False) if told and mode else door_answer(mode, None, False)

    def _fresh(self, heard: tuple[T, float] | None, request: _Request) -> T | None:
        recent = heard and self._carrier.now() - heard[1] <= self._limits.state_timeout_s
        return heard[0] if heard and recent and heard[1] > request.since else None

    def _note_outage(self, key: Key, why: str) -> None:
        """It lasts until the door or the lift says otherwise, however long that is silent."""
        if why != self._outages.get(key, ""):
            self._outages = {k: v for k, v in {**self._outages, key: why}.items() if v}

    def _send(self, claim: Claim) -> _Request:
        now, request = self._carrier.now(), self._requests.get(claim.key)
        if request is None or request.version != (claim.number, claim.returned):
            request = _Request((claim.number, claim.returned), now)
        if claim.by == "person" or claim.is_action or now - request.sent < _REPEAT_S:
            return request
        link, request.sent = self._carrier.building, now
        if claim.kind == "door":
            link.request_door(claim.by, claim.name, not claim.returned)
        else:
            link.request_lift(claim.by, claim.name, claim.floor, end=claim.returned)
        return request

    def _relocate(self, relocation: Relocation, stored: Relocation | None) -> None:
        told = self._relocation and self._relocation.number == relocation.number
        entered = self._sensors.surroundings.active.floor == relocation.floor
        if stored and stored.number == relocation.number and entered and not told:
            self._relocation = relocation
            self._carrier.building.change_floor(
                relocation.number, relocation.floor, relocation.pose
            )
