"""Sending the robot on one trip."""

from __future__ import annotations

from typing import Annotated, cast

from pydantic import Field, model_validator

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import point_name
from worldbrain_ros.core.mission.messages import Start, Stop
from worldbrain_ros.core.mission.state import Mission
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import Names
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.formats.values import Coordinate
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.operation import Name, Request, Text, Wait
from worldbrain_ros.operations.route_query import Hard, Soft
from worldbrain_ros.operations.views import Candidates
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission.repeats import require_repeat
from worldbrain_ros.runtime.mission.runner import MissionRunner, new_mission_id
from worldbrain_ros.runtime.mission.view import MissionView, view
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_editor import WorldEditor

_CANCELLED = Cause(Code.CALL_CANCELLED, "The call that ordered it was cancelled, or timed out.")
_REPEATED = "This request_id was used before, so nothing new was started. This is that mission."


class ExecuteRequest(Request):
    goal: Name = Field("", description="A place, as the user named it.")
    at: Annotated[list[Coordinate], Field(min_length=2), at_most(2)] | None = Field(
        None, description="[x, y] in metres."
    )
    dock: bool = Field(False, description="Charge at the best dock.")
    via: Annotated[list[Name], at_most(100)] = Field(
        [], description="Places to pass first, in order."
    )
    hard: Hard = Field([])
    soft: Soft = Field([])
    purpose: Text = Field("", description="Why. The operator sees it, and may have to approve.")
    wait_s: Wait = 0
    replace: bool = Field(False, description="End a running mission. A job just pauses.")
    request_id: Name = Field(
        "",
        description="Only for retries: with it, a cancelled call does not stop the trip. Unique.",
    )

    @model_validator(mode="after")
    def _one_destination(self) -> ExecuteRequest:
        if bool(self.goal) + (self.at is not None) + self.dock != 1:
            raise ValueError("give either goal, a place's name, or at: [x, y], or dock: true")
        return self


class ExecuteResponse(MissionView, Candidates):
    pass


def execute(
    request: ExecuteRequest,
    caller: Caller,
    runner: MissionRunner | None,
    editor: WorldEditor,
    storage: Storage,
) -> ExecuteResponse:
    """Drive the robot: give one of goal, at and dock. With wait_s 50 it returns when the trip ends.
    Only state succeeded means that it arrived.

    It plans from where the robot is, reroutes round what closes, and learns from the result. While
    state is "running", call status with wait_s. "refused", "failed" and "stopped" come with a code
    and a reason. A mission is refused unless the charge covers it and the way back. A docked robot
    undocks by itself, and a trip to a dock ends with docking. It pauses a job. In phase
    "awaiting_approval" it waits for the operator, who may have a door or a lift to work. In
    "awaiting_door", "awaiting_lift", "riding" and "operating" it goes on by itself, and reason says
    what it waits for. A goal may be on any floor that a lift reaches, and at is on the robot's.
    """
    if runner is None:
        refused = Mission(_order(editor.world, request, caller), "refused", NO_ROBOT)
        return cast("ExecuteResponse", view(refused))
    with editor.ordering(caller):
        if caller.withdrew():
            raise BrainError(_CANCELLED.code, _CANCELLED.reason)
        order = _order(editor.world, request, caller)
        if not (earlier := runner.find(request_id=order.request_id) if order.request_id else None):
            runner.start(order, request.replace, caller.stops_seen)
        if not request.request_id:
            caller.on_withdrawal(lambda: runner.send(Stop(_CANCELLED, order.id), caller))
    if earlier:
        again = Start(order, replace=request.replace)
        require_repeat(storage, earlier, again, editor.world.names)
    mission_id = earlier["id"] if earlier else order.id
    runner.wait(mission_id, request.wait_s, caller)
    if (mission := runner.find(mission_id)) is None:
        raise BrainError(Code.INTERNAL, f"Mission {mission_id} left no record.")
    answer = cast("ExecuteResponse", dict(mission))
    if earlier:
        answer["note"] = f"{_REPEATED} {mission['note']}".strip()
    if mission["code"] == Code.UNKNOWN_PLACE:
        answer["candidates"] = _candidates(editor.world.names, request)
    return answer


def _candidates(names: Names, request: ExecuteRequest) -> list[str]:
    """For the first name that is unclear, in the order in which the planner reads them."""
    given = filter(None, (*request.via, request.goal, *request.hard, *request.soft))
    return next((names.candidates(name) for name in given if names.find(name) is None), [])


def _order(world: World, request: ExecuteRequest, caller: Caller) -> Order:
    canonical = world.names.canonical  # the machine compares names exactly
    at = (float(request.at[0]), float(request.at[1])) if request.at else None
    return Order(
        new_mission_id(),
        point_name(at) if at else None if request.dock else canonical(request.goal),
        tuple(map(canonical, request.via)),
        tuple(dict.fromkeys(request.hard)),
        tuple(dict.fromkeys(request.soft)),
        caller=str(caller),
        agent=caller.id if caller.role == "agent" else "",
        request_id=request.request_id,
        purpose=request.purpose,
        at=at,
    )
