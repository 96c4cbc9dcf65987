"""The operator's answer to a mission that awaits approval."""

from __future__ import annotations

from pydantic import Field

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.mission.messages import Ruling
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.operation import Integer, Name, Request, Text
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.mission.view import MissionView


class ApproveRequest(Request):
    id: Name = Field(min_length=1, description="The waiting mission's, or its job's.")
    number: Integer | None = Field(
        None, ge=0, description="That of the request you saw. If it has changed, nothing is done."
    )


class DenyRequest(ApproveRequest):
    reason: Text = Field("", description="Shown to whoever asked.")


def approve(request: ApproveRequest, caller: Caller, runner: MissionRunner | None) -> MissionView:
    """Let the mission in `status.approval` pass its ask rules, once, by the way that it showed.

    For a door or a lift, it says that the door stands open as was asked.
    """
    return _rule(runner, Ruling(request.id, True, str(caller), number=request.number))


def deny(request: DenyRequest, caller: Caller, runner: MissionRunner | None) -> MissionView:
    """End the mission in `status.approval`. A job gives up that stop.

    For a door or a lift, the robot takes another way if there is one.
    """
    return _rule(runner, Ruling(request.id, False, str(caller), request.reason, request.number))


def _rule(runner: MissionRunner | None, ruling: Ruling) -> MissionView:
    if runner is None:
        raise BrainError(NO_ROBOT.code, NO_ROBOT.reason)
    return runner.rule(ruling)
