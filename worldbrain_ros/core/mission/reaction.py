"""The state changes and commands with which the mission machine responds to one event."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import point_name
from worldbrain_ros.core.mission.messages import (
    Act,
    Command,
    Ended,
    GoHome,
    Halt,
    Note,
    RequestPlan,
)
from worldbrain_ros.core.mission.state import Acting, Action, Mission, MissionState, State, Stranded
from worldbrain_ros.core.robot.stillness import Braking
from worldbrain_ros.core.settings import Settings

_RETURN_PAUSES_S = (10.0, 30.0, 60.0, 180.0)  # after each consecutive failed return to a dock
_ADVANCE = 0.05  # metres
_CUT_OFF = (Code.DOOR_SHUT, Code.LIFT_UNAVAILABLE)
_STOP_EVERYTHING = (Code.STOP_REQUESTED, Code.ESTOP, Code.HELD)


class Reaction:
    """Collects the next state and the commands. It lives for one event."""

    def __init__(self, state: State, now: float, settings: Settings) -> None:
        self.state, self.now, self.settings = state, now, settings
        self.commands: list[Command] = []

    @property
    def mission(self) -> Mission:
        if self.state.mission is None:
            raise LookupError("There is no mission.")
        return self.state.mission

    def update(self, **changes: Any) -> None:
        self.state = replace(self.state, mission=replace(self.mission, **changes))

    def new_token(self) -> int:
        """Invalidate every pending plan request and driver report."""
        self.state = replace(self.state, token=self.state.token + 1)
        return self.state.token

    def reach(self, place: str) -> None:
        order, visited = self.mission.order, self.mission.visited
        via = order.via
        while via[:1] == (place,):
            via = via[1:]
        if via != order.via or place not in visited:
            self.update(setbacks=0, closest=())
        if visited[-1:] != (place,):
            visited += (place,)
        trail = self.mission.trail
        trail += (place,) * (trail[-1:] != (place,))
        self.update(order=replace(order, via=via), visited=visited, trail=trail)

    def act(self, action: Action, seconds: float) -> None:
        self.update(acting=Acting(action, self.now + seconds), attempt=None)
        self.commands.append(Act(self.new_token(), action))

    def arrive(self, headline: str, remark: str) -> None:
        """End in success. The robot's own return also says why it set off."""
        mission = self.mission
        earlier = mission.cause.reason if mission.cause and mission.order.goal is None else ""
        self.state = replace(self.state, blamed=())
        self.end(
            "succeeded", Cause(Code.ARRIVED, " ".join(filter(None, (headline, earlier, remark))))
        )

    def halt(self, cause: Cause) -> None:
        """Halt, and then watch that the robot does, unless others may be moving it by right."""
        self.commands.append(Halt(everything=cause.code in _STOP_EVERYTHING))
        if cause.code not in (Code.ARRIVED, Code.PREEMPTED) and self.state.braking is None:
            self.state = replace(self.state, braking=Braking(self.now))

    def raise_alarm(self, cause: Cause) -> None:
        if all(alarm.code != cause.code for alarm in self.state.alarms):
            self.state = replace(self.state, alarms=(*self.state.alarms, cause))
            self._note_alarm(f"Alarm ({cause.code}): {cause.reason}")

    def clear_alarm(self, code: Code, why: str) -> None:
        left = tuple(alarm for alarm in self.state.alarms if alarm.code != code)
        if left != self.state.alarms:
            self.state = replace(self.state, alarms=left)
            self._note_alarm(f"Alarm over ({code}): {why}")

    def _note_alarm(self, summary: str) -> None:
        mission = self.state.mission
        self.commands.append(Note("alarm", mission.order.id if mission else "", summary))

    def end(self, state: MissionState, cause: Cause) -> None:
        self.new_token()
        self.update(state=state, cause=cause, attempt=None, acting=None, permission=None)
        self._back_off(state == "failed" and self.mission.order.goal is None)
        summary = f"Mission {state} ({cause.code}): {cause.reason}"
        note = Note("stop" if state == "stopped" else "outcome", self.mission.order.id, summary)
        self.halt(cause)
        self.commands += [Ended(self.mission), note]
        if cause.code in _CUT_OFF and self.mission.order.goal is None:
            self.raise_alarm(Cause(cause.code, f"The robot cannot get to a dock. {cause.reason}"))
        if state == "failed" and self.mission.order.redock:
            charger = cause.code if cause.code == Code.NOT_CHARGING else Code.DOCKING_FAILED
            self.raise_alarm(
                Cause(charger, f"The robot could not be put on charge. {cause.reason}")
            )

    def _back_off(self, failed_return: bool) -> None:
        """Schedule a retry of a failed return to a dock, with increasing delays."""
        stranded, failures = None, self.state.stranded.failures if self.state.stranded else 0
        if failed_return:
            pause = _RETURN_PAUSES_S[min(failures, len(_RETURN_PAUSES_S) - 1)]
            stranded = Stranded(failures + 1, self.now + pause)
        self.state = replace(self.state, stranded=stranded)

    def give_up_for_home(self, cause: Cause, has_dock: bool) -> None:
        then = "Returning to a dock." if has_dock else "There is no dock, so the robot stays here."
        if self.state.hold:
            then, has_dock = "The hold keeps the robot here.", False
        elif self.mission.order.role == "fleet":
            then, has_dock = "Its master is to send it to a dock.", False
        self.end("failed", Cause(cause.code, f"{cause.reason} {then}"))
        if has_dock:
            self.commands.append(GoHome(cause))

    def request_plan(self) -> None:
        self.update(attempt=None, acting=None, retry_at=None)
        self.commands.append(RequestPlan(self.new_token(), self.mission.order))

    def replan(self, cause: Cause) -> None:
        """Halt, and plan again from where the robot is."""
        self._credit_advance()
        mission = self.mission
        if mission.setbacks >= self.settings.mission.max_replans:
            reason = f"Gave up after {mission.setbacks} replans that led nowhere. {cause.reason}"
            self.end("failed", Cause(cause.code, reason))
            return
        self.update(phase="planning", replans=mission.replans + 1, setbacks=mission.setbacks + 1)
        self.update(cause=cause)
        self.commands += [Halt(), Note("replan", mission.order.id, cause.reason)]
        self.request_plan()

    def _credit_advance(self) -> None:
        """A robot that is nearer to a place than at any earlier replan is getting somewhere."""
        mission, closest = self.mission, dict(self.mission.closest)
        if mission.plan is None or mission.attempt is None:
            return
        leg, metres = mission.plan.legs[mission.leg], mission.attempt.nearest
        place = point_name(leg.end) if leg.approach else leg.place
        if metres <= closest.get(place, math.inf) - _ADVANCE:
            setbacks = 0 if place in closest else mission.setbacks
            self.update(setbacks=setbacks, closest=tuple({**closest, place: metres}.items()))
