"""Watching and stopping the robot."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import Stop
from worldbrain_ros.core.mission.state import Mission, State
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.settings import Access
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.operations.operation import Request, Wait
from worldbrain_ros.operations.views import Limits, PoseView, cut_short, limits, pose_view
from worldbrain_ros.runtime.caller import OPERATOR, ROBOT, Caller
from worldbrain_ros.runtime.fleet.runner import FleetRunner
from worldbrain_ros.runtime.fleet.view import FleetView, fleet_view
from worldbrain_ros.runtime.jobs.board import JobBoard
from worldbrain_ros.runtime.jobs.runner import JobRunner
from worldbrain_ros.runtime.jobs.view import JobRow
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.mission.view import MissionView
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.rules.view import ApprovalView, HoldView, RuleView, hold_view, rule_view
from worldbrain_ros.runtime.runtime import Deployment
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage

NO_ROBOT = Cause(
    Code.NO_ROBOT, "No robot is attached. Start WorldBrain with --sim, or with --ros beside a node."
)
_UNMOVED = 0.1  # metres
_OWN_RETURN = "mission is the robot's own return to a dock. Any order it ended is previous_mission."
_OWN_EXIT = "mission is the robot's own way out of a zone or a lift. previous_mission came first."


class StatusRequest(Request):
    wait_s: Wait = 0


class JournalHead(TypedDict):
    """Keep it elsewhere, and `worldbrain journal verify --head` shows any later rewriting."""

    seq: int
    hash: str


class Alarm(TypedDict):
    code: str
    reason: str


class StatusResponse(Limits):
    robot: Annotated[str | None, Field(description="Its namespace, if it has one.")]
    carrier: Literal["none", "sim", "ros"]
    world: str
    place: Annotated[str | None, Field(description="Null between places, or without a pose.")]
    floor: Annotated[str | None, Field(description="Null if none is named, or while it changes.")]
    pose: PoseView | None
    battery: Annotated[float | None, Field(description="Percent; null if missing or stale.")]
    battery_low: bool
    docked: Annotated[bool | None, Field(description="Null where unknown.")]
    charging: Annotated[bool | None, Field(description="Null where unknown.")]
    estop: bool
    hold: Annotated[bool | None, Field(description="While true, only the operator moves it.")]
    held: HoldView | None
    rules: list[RuleView]
    approval: ApprovalView | None
    holding: Annotated[list[str], Field(description="The doors and lifts that it has asked for.")]
    alarms: Annotated[list[Alarm], Field(description="What needs a person now.")]
    mission: Annotated[MissionView | None, Field(description="The running one, else the latest.")]
    previous_mission: MissionView | None
    job: Annotated[JobRow | None, Field(description="The first of the queue. jobs has more.")]
    fleet: Annotated[FleetView | None, Field(description="Null unless it is in a fleet.")]
    agent_access: Access
    unknown: Annotated[list[str], Field(description="Inputs that are missing or stale.")]
    journal: JournalHead
    note: str


def status(  # noqa: PLR0913, PLR0917  # A handler names each part that it reads.
    request: StatusRequest,
    runner: MissionRunner | None,
    sensors: SensorState,
    storage: Storage,
    deployment: Deployment,
    board: JobBoard,
    book: RuleBook,
    fleet: FleetRunner | None,
    caller: Caller = OPERATOR,
) -> StatusResponse:
    """Where the robot is, its battery, the rules, alarms, and its mission, whose reason says why it
    stopped. If it has turned back by itself, yours is previous_mission.

    With wait_s it first waits for the running mission to end.
    """
    if runner and (running := runner.state.running) and request.wait_s:
        runner.wait(running.order.id, request.wait_s, caller)
        storage.try_flush()
    situation = sensors.situation()
    readings, (seq, head) = situation.readings, storage.journal.head()
    mission = runner.latest if runner else None
    state = runner.state if runner else State()
    latest, hold = state.mission, state.hold
    own = _OWN_EXIT if latest and latest.order.leaving else _OWN_RETURN
    returning = own if mission and mission["caller"] == ROBOT else ""
    notes = (
        returning,
        sensors.surroundings.active.notice,
        storage.warning,
        *cut_short(situation.costs),
    )
    return {
        "robot": deployment.robot,
        "carrier": deployment.carrier,
        "world": situation.world.name,
        "place": place_of_robot(situation, latest),
        "floor": None if state.between_floors(situation.floor) else situation.floor or None,
        "pose": pose_view(readings.pose),
        "battery": readings.battery,
        "battery_low": readings.battery_low,
        "docked": readings.docked,
        "charging": readings.charging,
        "estop": state.estop,
        "hold": hold is not None if runner else None,
        "held": hold_view(hold, book.zone),
        "rules": [
            rule_view(zone, situation.world, situation.wall, book.zone) for zone in situation.zones
        ],
        "approval": runner.approval if runner else None,
        "holding": [claim.label for claim in state.claims],
        "alarms": [
            {"code": alarm.code.value, "reason": alarm.reason}
            for alarm in (*state.alarms, *board.alarms())
        ],
        **limits(situation.costs),
        "mission": mission,
        "previous_mission": runner.previous if runner else None,
        "job": next(iter(board.rows()), None),
        "fleet": fleet_view(fleet.state) if fleet else None,
        "agent_access": deployment.agent_access,
        "unknown": sensors.unknowns(readings),
        "journal": {"seq": seq, "hash": head},
        "note": " ".join(filter(None, notes)),
    }


def place_of_robot(situation: Situation, last: Mission | None) -> str | None:
    """Of places that lie close together: the one that it arrived at, or else the nearest."""
    world, readings, pose = situation.world, situation.readings, situation.readings.pose
    if readings.docked and readings.dock:
        return readings.dock
    if pose is None:
        return None
    gaps = world.metres_from(pose.point)
    # A robot may halt on entering the tolerance, so allow for a pose that jitters round its rim.
    reach = 1.2 * situation.settings.mission.arrival_tolerance
    near = (gaps <= reach) & world.on_floor(situation.floor)
    if last and last.arrived_at and math.dist(pose.point, last.arrived_at) <= _UNMOVED:
        goal = world.names.exact.get(last.visited[-1])
        if goal is not None and near[goal]:
            return world.places[goal]
    return world.places[int(np.argmin(np.where(near, gaps, np.inf)))] if near.any() else None


class RobotStop(TypedDict):
    robot: str
    ok: Annotated[bool, Field(description="Whether it confirmed the stop.")]
    code: str
    reason: str


class StopResponse(TypedDict):
    ok: bool
    stopped: Annotated[bool, Field(description="Whether a mission or a job was running.")]
    mission: NotRequired[MissionView | None]
    robots: NotRequired[Annotated[list[RobotStop], Field(description="If several were stopped.")]]
    note: str


def stop(caller: Caller, runner: MissionRunner | None, jobs: JobRunner | None) -> StopResponse:
    """Stop the robot now: end its mission and pause its jobs. Always allowed.

    It applies whoever is driving, and nothing resumes by itself. If the robot does not stop, status
    shows an alarm.
    """
    if runner is None or jobs is None:
        return {"ok": True, "stopped": False, "mission": None, "note": NO_ROBOT.reason}
    was_running = runner.state.running is not None or jobs.has_robot
    runner.send(Stop(Cause(Code.STOP_REQUESTED, f"The {caller.role} asked for a stop.")), caller)
    halted = listing([job.id for job in jobs.cached() if job.needs_someone])
    note = f"These jobs wait for control_job to resume them: {halted}." if halted else ""
    return {"ok": True, "stopped": was_running, "mission": runner.latest, "note": note}


class ReleaseResponse(TypedDict):
    ok: bool
    released: Annotated[bool, Field(description="Whether an e-stop was latched.")]


def release(caller: Caller, runner: MissionRunner | None) -> ReleaseResponse:
    """Clear a latched e-stop, once the `estop` input is false. Nothing resumes."""
    if runner is None:
        return {"ok": True, "released": False}
    return {"ok": True, "released": runner.release(caller)}
