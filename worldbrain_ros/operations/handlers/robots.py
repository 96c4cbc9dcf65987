"""Which robots there are, and which of them would reach a place soonest."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.machine import objection_to
from worldbrain_ros.core.mission.state import Mission
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.settings import Access
from worldbrain_ros.operations.handlers.missions import NO_ROBOT, place_of_robot
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.runtime import Deployment


class RobotsRequest(Request):
    goal: Name = Field("", description="A place, to see who gets there soonest.")


class RobotRow(TypedDict):
    robot: str | None
    ok: Annotated[bool, Field(description="Whether it answered. If not, code says why.")]
    code: Annotated[str, Field(description="Why it could not set off now.")]
    reason: str
    place: NotRequired[str | None]
    floor: NotRequired[Annotated[str | None, Field(description="Null while it changes.")]]
    at: NotRequired[list[float] | None]
    battery: NotRequired[float | None]
    busy: NotRequired[
        Annotated[bool, Field(description="It has a mission, job or order under way.")]
    ]
    agent_access: NotRequired[Access]
    eta_s: NotRequired[Annotated[float, Field(description="To the goal, if it set off now.")]]
    battery_on_arrival: NotRequired[Annotated[float, Field(description="Expected percent.")]]


class RobotsResponse(TypedDict):
    robots: list[RobotRow]
    soonest: Annotated[str | None, Field(description="At the goal, of those that are free to go.")]


def robots(
    request: RobotsRequest,
    caller: Caller,
    situation: Situation,
    runner: MissionRunner | None,
    deployment: Deployment,
) -> RobotsResponse:
    """List the robots, with place and battery, and which would reach a goal soonest.

    Each is planned for as execute would. One that is busy, or would be refused, has a code and is
    not the soonest.
    """
    pose, battery = situation.readings.pose, situation.readings.battery
    row: RobotRow = {
        "robot": deployment.robot,
        "ok": True,
        "code": "",
        "reason": "",
        "place": place_of_robot(situation, runner.state.mission if runner else None),
        "at": [round(metres, 2) for metres in pose.point] if pose else None,
        "battery": None if battery is None else round(battery, 1),
        "busy": bool(runner and (runner.state.running or runner.supervisor.has_robot)),
        "agent_access": deployment.agent_access,
    }
    if situation.floor:
        changing = runner and runner.state.between_floors(situation.floor)
        row["floor"] = None if changing else situation.floor
    order, cause = Order("", request.goal, caller=str(caller)), None
    if runner:
        cause = objection_to(runner.state, order, False) or runner.supervisor.objection_to(order)
    if runner and request.goal:
        if isinstance(plan := decide(situation, order), Cause):
            cause = cause or plan
        else:
            if plan.permit and not cause:
                cause = Cause(Code.AWAITING_APPROVAL, f"It would ask first: {plan.permit.reason}")
            trip = Mission(order, "running", plan=plan)
            row["eta_s"] = round(trip.eta_s(situation.settings.docking_s) or 0.0, 1)
            if battery is not None:
                row["battery_on_arrival"] = round(battery - plan.forecast.charge.mean, 1)
    if cause := cause if runner else NO_ROBOT:
        row["code"], row["reason"] = cause.code.value, cause.reason
    return compared([row])


def compared(rows: list[RobotRow]) -> RobotsResponse:
    free = [row for row in rows if "eta_s" in row and not (row["code"] or row["busy"])]
    soonest = min(free, key=lambda row: row["eta_s"], default=None)
    return {"robots": rows, "soonest": soonest["robot"] if soonest else None}
