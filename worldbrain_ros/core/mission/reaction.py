"""The state changes and commands with which the mission machine responds to one event."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.mission.messages import Command, Ended, GoHome, Halt, Note, RequestPlan
from worldbrain_ros.core.mission.state import Mission, MissionState, State, Stranded
from worldbrain_ros.core.settings import Settings

_RETURN_PAUSES_S = (10.0, 30.0, 60.0, 180.0)  # after each consecutive failed return to a dock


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
            self.update(setbacks=0)
        if visited[-1:] != (place,):
            visited += (place,)
        self.update(order=replace(order, via=via), visited=visited)

    def end(self, state: MissionState, cause: Cause) -> None:
        self.new_token()
        self.update(state=state, cause=cause, attempt=None)
        self._back_off(state == "failed" and self.mission.order.goal is None)
        summary = f"Mission {state} ({cause.code}): {cause.reason}"
        note = Note("stop" if state == "stopped" else "outcome", self.mission.order.id, summary)
        self.commands += [Halt(), Ended(self.mission), note]

    def _back_off(self, failed_return: bool) -> None:
        """Schedule a retry of a failed return to a dock, with increasing delays."""
        stranded, failures = None, self.state.stranded.failures if self.state.stranded else 0
        if failed_return:
            pause = _RETURN_PAUSES_S[min(failures, len(_RETURN_PAUSES_S) - 1)]
            stranded = Stranded(failures + 1, self.now + pause)
        self.state = replace(self.state, stranded=stranded)

    def give_up_for_home(self, cause: Cause, has_dock: bool) -> None:
        then = "Returning to a dock." if has_dock else "There is no dock, so the robot stays here."
        self.end("failed", Cause(cause.code, f"{cause.reason} {then}"))
        if has_dock:
            self.commands.append(GoHome(cause))

    def request_plan(self) -> None:
        self.update(attempt=None, retry_at=None)
        self.commands.append(RequestPlan(self.new_token(), self.mission.order))

    def replan(self, cause: Cause) -> None:
        """Halt, and plan again from where the robot is."""
        mission = self.mission
        if mission.setbacks >= self.settings.mission.max_replans:
            reason = f"Gave up after {mission.setbacks} replans that led nowhere. {cause.reason}"
            self.end("failed", Cause(cause.code, reason))
            return
        self.update(phase="planning", replans=mission.replans + 1, setbacks=mission.setbacks + 1)
        self.update(cause=cause)
        self.commands += [Halt(), Note("replan", mission.order.id, cause.reason)]
        self.request_plan()
