"""The operator's hold."""

from __future__ import annotations

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.mission.state import Hold
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.operation import Request, Text
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.rules.view import HoldView, hold_view


class HoldRequest(Request):
    on: bool = Field(description="False lifts it.")
    reason: Text = Field("", description="Shown to whoever is refused. Left out, it is kept.")


class HoldResponse(TypedDict):
    ok: bool
    hold: bool
    held: HoldView | None
    note: str


def set_hold(
    request: HoldRequest, caller: Caller, runner: MissionRunner | None, book: RuleBook
) -> HoldResponse:
    """Stop the robot and keep it stopped. While the hold is on, nothing moves but on the
    operator's own order. It outlives a restart, and lifting it resumes nothing."""
    if runner is None:
        raise BrainError(NO_ROBOT.code, NO_ROBOT.reason)
    was, given = runner.state.hold, "reason" in request.model_fields_set
    reason = was.reason if was and not given else request.reason
    hold = Hold(reason, str(caller), book.wall()) if request.on else None
    runner.set_hold(hold, caller)
    note = "" if hold else "Nothing resumes by itself. Resume each paused job."
    return {"ok": True, "hold": request.on, "held": hold_view(hold, book.zone), "note": note}
