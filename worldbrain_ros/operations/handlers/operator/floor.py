"""The operator's word on which floor the robot is on."""

from __future__ import annotations

import math

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import SetFloor
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.world_editor import WorldEditor


class FloorRequest(Request):
    floor: Name = Field(min_length=1, description="As the world names it.")
    place: Name | None = Field(
        None, description="Where it stands. Without it, set the pose yourself."
    )
    heading: float = Field(0.0, ge=-math.tau, le=math.tau, description="There, in radians.")


class FloorResponse(TypedDict):
    ok: bool
    note: str


def set_floor(
    request: FloorRequest,
    caller: Caller,
    world: World,
    editor: WorldEditor,
    runner: MissionRunner | None,
) -> FloorResponse:
    """Say which floor an idle robot has been carried to. Its map is changed, as after a lift."""
    if runner is None:
        raise BrainError(NO_ROBOT.code, NO_ROBOT.reason)
    floor, pose = world.require_floor(request.floor, "floor"), None
    if request.place is not None:
        place = world.names.resolve(request.place, "place")
        if (at := world.position(place)) is None or world.floor(place) != floor:
            reason = f"place: {world.places[place]} has no position on {floor}."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        pose = Pose(*at, request.heading)
    with editor.editing():
        runner.send(SetFloor(floor, pose), caller)
    return {"ok": True, "note": f"status shows the floor {floor} once that is confirmed."}
