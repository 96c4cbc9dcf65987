"""What doors and lifts say of themselves, in Open-RMF's terms, and what that allows a robot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

DoorMode = Literal["closed", "moving", "open", "offline", "unknown"]
LiftMode = Literal["unknown", "human", "agv", "fire", "offline", "emergency"]
_OUT_OF_SERVICE = ("fire", "offline", "emergency")


@dataclass(frozen=True)
class LiftState:
    floor: str
    destination: str
    door: DoorMode
    stopped: bool
    mode: LiftMode
    session: str  # who has it


@dataclass(frozen=True)
class Answer:
    """What a door, a lift or an action has made of one request."""

    granted: bool = False
    refused: bool = False  # It is no use waiting.
    reason: str = ""  # why it is not granted
    open_at: str | None = None  # the floor on which a lift stands open, for the robot to leave it
    held: bool = True  # False once it is known to be given back


def door_outage(mode: DoorMode) -> str:
    return "it is offline" if mode == "offline" else ""


def lift_outage(state: LiftState) -> str:
    return f"it is in {state.mode} mode" if state.mode in _OUT_OF_SERVICE else ""


def door_answer(mode: DoorMode | None, listed: bool | None, supervised: bool) -> Answer:
    """`mode` and `listed`, whether the supervisor has this robot's session, are None unless fresh.

    A door that is open for someone else may shut at any moment.
    """
    held = listed is not False if supervised else mode != "closed"
    if mode is None:
        return Answer(reason="no fresh state has come from it", held=held)
    if outage := door_outage(mode):
        return Answer(refused=True, reason=outage, held=held)
    if supervised and not listed:
        return Answer(reason="the door supervisor does not list this robot", held=held)
    return Answer(granted=mode == "open", reason=f"its state is {mode}", held=held)


def lift_answer(state: LiftState | None, floor: str, robot: str) -> Answer:
    """For a request to stand open on `floor`. `state` is None unless fresh."""
    if state is None:
        return Answer(reason="no fresh state has come from it")
    ours, stands_open = state.session == robot, state.stopped and state.door == "open"
    if outage := lift_outage(state):
        return Answer(False, True, outage, state.floor if stands_open else None, ours)
    if not ours:
        reason = f"{state.session} has it" if state.session else "it has not taken the request"
        return Answer(reason=reason, held=False)
    if not (stands_open and state.floor == floor and state.destination in ("", floor)):
        doing = f"with its door {state.door}" if state.stopped else "and has not stopped"
        return Answer(reason=f"it is at {state.floor or 'no floor'} {doing}")
    return Answer(granted=True, open_at=floor)
