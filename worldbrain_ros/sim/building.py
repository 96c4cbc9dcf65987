"""Simulated doors and lifts. They behave as Open-RMF's do, and can be made to fail."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, cast, get_args

from worldbrain_ros.core.building.states import DoorMode, LiftMode, LiftState
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.building import Building, Lift
from worldbrain_ros.core.world.names import listing

Fault = Literal["ok", "stuck", "silent", "offline", "fire", "emergency", "busy"]
"""`stuck` stops moving, `silent` stops reporting, and a `busy` lift is someone else's."""

STATE_PERIOD_S = 1.0
_DOOR_FAULTS = ("ok", "stuck", "silent", "offline")
_SWING_S, _FLOOR_S = 2.0, 5.0  # for a door to open or close, and for a lift to go one floor
_SOMEONE = "someone/else"


@dataclass
class SimDoor:
    wanted: bool = False
    opening: float = 0.0  # from 0, shut, to 1
    fault: Fault = "ok"

    @property
    def mode(self) -> DoorMode:
        if self.fault == "offline":
            return "offline"
        return "closed" if self.opening == 0 else "open" if self.opening == 1 else "moving"

    def advance(self, seconds: float) -> None:
        if self.fault not in ("stuck", "offline"):
            change = seconds / _SWING_S * (1 if self.wanted else -1)
            self.opening = min(1.0, max(0.0, self.opening + change))


@dataclass
class SimLift:
    floors: list[str]
    level: float = 0.0  # an index into `floors`, or between two
    target: int = 0
    session: str = ""
    door: SimDoor = field(default_factory=SimDoor)
    fault: Fault = "ok"

    @property
    def floor(self) -> str:
        return self.floors[round(self.level)]

    @property
    def state(self) -> LiftState:
        modes: dict[Fault, LiftMode] = {
            "fire": "fire",
            "emergency": "emergency",
            "offline": "offline",
        }
        mode, stopped = modes.get(self.fault, "agv"), self.level == self.target
        session = self.session or _SOMEONE * (self.fault == "busy")
        return LiftState(
            self.floor, self.floors[self.target], self.door.mode, stopped, mode, session
        )

    def request(self, robot: str, floor: str, end: bool) -> None:
        """One that is made during another's session is dropped."""
        if self.state.session not in ("", robot) or (self.state.mode != "agv" and not end):
            return
        if end:
            self.session = ""
        elif floor in self.floors:
            self.session, self.target = robot, self.floors.index(floor)

    def advance(self, seconds: float) -> None:
        """In a fire it ends the session, goes to its first floor, and opens."""
        if self.fault in ("stuck", "offline", "emergency"):
            return
        if self.fault == "fire":
            self.session, self.target = "", 0
        there = self.level == self.target
        self.door.wanted = there and bool(self.session or self.fault == "fire")
        if there or self.door.opening:
            self.door.advance(seconds)
        else:
            step = seconds / _FLOOR_S
            self.level = min(self.level + step, max(self.level - step, self.target))


class SimBuilding:
    def __init__(self, building: Building) -> None:
        self.doors: dict[str, SimDoor] = {}
        self.lifts: dict[str, SimLift] = {}
        self._reported: dict[tuple[str, str], tuple[object, float]] = {}
        self._time = 0.0
        self.rebuild(building)

    def rebuild(self, building: Building) -> None:
        """Those that were there before stay as they are."""
        self.doors = {d.name: self.doors.get(d.name) or SimDoor() for d in building.doors}
        self.lifts = {lift.name: self._lift(lift) for lift in building.lifts}

    def _lift(self, lift: Lift) -> SimLift:
        floors, old = [cabin.floor for cabin in lift.cabins], self.lifts.get(lift.name)
        return old if old and old.floors == floors else SimLift(floors)

    def set_fault(self, text: str) -> None:
        """From NAME=FAULT. Raises BrainError if that makes no sense."""
        name, _, fault = (part.strip() for part in text.rpartition("="))
        if (thing := self.lifts.get(name) or self.doors.get(name)) is None:
            known = listing([*self.lifts, *self.doors]) or "none"
            reason = f"Give NAME=FAULT, and not {text[:300]!r}. The lifts and doors are: {known}."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        faults = get_args(Fault) if isinstance(thing, SimLift) else _DOOR_FAULTS
        if fault not in faults:
            reason = f"The faults of {name} are {', '.join(faults)}, and not {fault[:60]!r}."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        thing.fault = cast("Fault", fault)

    def request_door(self, name: str, opened: bool) -> None:
        if door := self.doors.get(name):
            door.wanted = opened

    def request_lift(self, robot: str, name: str, floor: str, end: bool) -> None:
        if lift := self.lifts.get(name):
            lift.request(robot, floor, end)

    def advance(self, seconds: float) -> tuple[dict[str, DoorMode], dict[str, LiftState]]:
        """Returns the states to report now: each on a change, and else once a second."""
        self._time += seconds
        things: Iterable[SimDoor | SimLift] = (*self.doors.values(), *self.lifts.values())
        for thing in things:
            thing.advance(seconds)
        doors = {n: d.mode for n, d in self.doors.items() if self._due("door", n, d.fault, d.mode)}
        lifts = {
            n: each.state
            for n, each in self.lifts.items()
            if self._due("lift", n, each.fault, each.state)
        }
        return doors, lifts

    def _due(self, kind: str, name: str, fault: Fault, state: object) -> bool:
        last, when = self._reported.get((kind, name), (None, 0.0))
        due = fault != "silent" and (state != last or self._time - when >= STATE_PERIOD_S)
        if due:
            self._reported[kind, name] = state, self._time
        return due
