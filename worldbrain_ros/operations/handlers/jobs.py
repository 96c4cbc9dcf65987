"""Planning, submitting, watching and controlling jobs."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.jobs.itinerary import Impossible, Itinerary, JobQuestion
from worldbrain_ros.core.jobs.machine.messages import Verb
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.jobs.planning import decide
from worldbrain_ros.core.jobs.spec import JobSpec
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.times import Zone, iso
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.job_request import (
    PlanRequest,
    SubmitRequest,
    as_submitted,
    schedule_of,
    spec_of,
)
from worldbrain_ros.operations.operation import Name, Request, Wait
from worldbrain_ros.operations.views import Candidates, with_candidates
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.jobs.board import JobBoard
from worldbrain_ros.runtime.jobs.orders import JobOrders
from worldbrain_ros.runtime.jobs.recorder import JobRecorder
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.jobs.view import JobRow, JobView
from worldbrain_ros.runtime.mission.runner import new_mission_id
from worldbrain_ros.runtime.storage import Storage

_REPEATED = "This request_id was used before, so nothing new was queued. This is that job."


class PlannedStop(TypedDict):
    id: Annotated[str, Field(description="Empty for a dock that the plan adds.")]
    at: str
    eta_s: float
    arrive_at: str
    leave_at: str
    battery: Annotated[float | None, Field(description="The least percent expected on arrival.")]
    charge_to: Annotated[float | None, Field(description="Percent, if it is a charging stop.")]


class SkippedStop(TypedDict):
    id: str
    code: str
    reason: str


class PlanResponse(Candidates):
    feasible: bool
    code: Annotated[str, Field(description="Why it is not feasible.")]
    reason: str
    stops: list[PlannedStop]
    skipped: Annotated[list[SkippedStop], Field(description="Optional stops that do not fit.")]
    cost: float | None
    eta_s: float | None
    optimal: Annotated[bool, Field(description="Proved, and checked independently.")]
    bound: Annotated[float | None, Field(description="No allowed order costs less.")]
    note: str


def plan_job(
    request: PlanRequest,
    caller: Caller,
    situation: Situation,
    setup: JobSetup,
    recorder: JobRecorder,
) -> PlanResponse:
    """The order, times and charging that submit_job would use. Nothing moves.

    If it cannot be done, feasible is false, and reason names the stop and the limit.
    """
    try:
        spec = replace(spec_of(request, situation, setup), caller=str(caller))
    except BrainError as error:
        if error.code is not Code.UNKNOWN_PLACE:
            raise
        return with_candidates(_infeasible(Cause(error.code, error.message)), error)
    start, now = request.start or _paper_start(situation), setup.wall()
    every, windows = tuple(range(len(spec.stops))), spec.windows(setup.zone, now)
    question = JobQuestion(spec, every, windows, now, recorder.charge_rate, start)
    if isinstance(plan := decide.plan_job(situation, question), Impossible):
        return _infeasible(plan.cause)
    notes = (f"It starts from {start}." * bool(start and not request.start), plan.note)
    return _feasible(spec, plan, setup.zone, " ".join(filter(None, notes)))


def _paper_start(situation: Situation) -> str | None:
    """None if the robot's own position will do."""
    world, readings = situation.world, situation.readings
    located = not readings.faults and readings.pose and not np.isnan(world.xy).all()
    return None if located else readings.dock or world.places[world.base]


def _infeasible(cause: Cause) -> PlanResponse:
    return {
        "feasible": False,
        "code": cause.code.value,
        "reason": cause.reason,
        "stops": [],
        "skipped": [],
        "cost": None,
        "eta_s": None,
        "optimal": False,
        "bound": None,
        "note": "",
    }


def _feasible(spec: JobSpec, plan: Itinerary, zone: Zone, note: str) -> PlanResponse:
    def percent(level: float | None) -> float | None:
        return None if level is None else round(level, 1)

    return {
        "feasible": True,
        "code": "",
        "reason": "",
        "stops": [
            {
                "id": "" if call.stop is None else spec.stops[call.stop].id,
                "at": call.place,
                "eta_s": round(call.begin, 1),
                "arrive_at": iso(plan.wall + call.begin, zone),
                "leave_at": iso(plan.wall + call.leave, zone),
                "battery": percent(call.level_in),
                "charge_to": percent(call.level_out) if plan.charges_at(index) else None,
            }
            for index, call in enumerate(plan.calls)
        ],
        "skipped": [
            {
                "id": spec.stops[each.stop].id,
                "code": each.cause.code.value,
                "reason": each.cause.reason,
            }
            for each in plan.left_out
            if each.stop is not None
        ],
        "cost": plan.cost,
        "eta_s": round(plan.calls[-1].leave, 1) if plan.calls else 0.0,
        "optimal": plan.optimal,
        "bound": plan.bound,
        "note": note,
    }


class SubmitResponse(JobView, Candidates):
    pass


def submit_job(
    request: SubmitRequest,
    caller: Caller,
    situation: Situation,
    setup: JobSetup,
    recorder: JobRecorder,
    orders: JobOrders | None,
    board: JobBoard,
) -> SubmitResponse:
    """Queue a job: several stops, or work for later or that repeats. It charges on the way if it
    must.

    Follow it with jobs and wait_s. An impossible job is "refused" before it moves. It pauses when
    its agent disconnects, unless it is unattended.
    """
    if request.unattended and caller.role == "agent" and not situation.settings.jobs.unattended:
        raise BrainError(Code.FORBIDDEN, "unattended: the operator does not allow agents that.")
    now, job_id, refusal = setup.wall(), new_mission_id(), None
    misnamed = None
    due, repeat = schedule_of(request, setup.zone, now)
    try:
        spec = spec_of(request, situation, setup)
    except BrainError as error:
        if error.code is not Code.UNKNOWN_PLACE:
            raise
        spec, refusal, misnamed = JobSpec(()), Cause(error.code, error.message), error
    spec = replace(as_submitted(spec, request, caller), repeat=repeat)
    agent = caller.id if caller.role == "agent" else ""
    job = Job(job_id, spec, job_id, now, due, spec.windows(setup.zone, due), agent=agent)
    if orders is None:
        return cast("SubmitResponse", board.view(replace(job, state="refused", cause=NO_ROBOT)))
    every, ahead = tuple(range(len(spec.stops))), due > now
    # A job for later may be submitted while the robot does not know where it is.
    start = _paper_start(situation) if ahead and situation.readings.faults else None
    question = JobQuestion(spec, every, job.windows, due, recorder.charge_rate, start, ahead=ahead)
    if (earlier := orders.submit(job, refusal or question, caller)) is None:
        if not (request.request_id or request.unattended):
            caller.on_withdrawal(lambda: orders.take_back(job_id, caller))
        orders.jobs.wait(job_id, request.wait_s, caller)
        return with_candidates(cast("SubmitResponse", board.view(board.find(job_id))), misnamed)
    if earlier.spec.digest != spec.digest:
        reason = (
            f"request_id: it was used for job {earlier.id}, with other arguments. Give a new one."
        )
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    orders.jobs.wait(earlier.id, request.wait_s, caller)
    return cast("SubmitResponse", {**board.view(board.find(earlier.id)), "note": _REPEATED})


class JobsRequest(Request):
    id: Name = Field("", description="Default: the current or latest.")
    wait_s: Annotated[Wait, Field(description="Wait for it to end or need someone.")] = 0


class JobsResponse(TypedDict):
    job: JobView | None
    queue: Annotated[list[JobRow], Field(description="Every job that has not ended, in turn.")]
    note: str


def jobs(
    request: JobsRequest,
    caller: Caller,
    orders: JobOrders | None,
    board: JobBoard,
    storage: Storage,
) -> JobsResponse:
    """A job with each of its stops, and the queue.

    A "waiting" or "paused" job needs someone: reason says why, and control_job answers.
    """
    job = board.find(request.id) if request.id else board.current() or storage.jobs.last_ended()
    if job and orders and request.wait_s:
        orders.jobs.wait(job.id, request.wait_s, caller)
        job = board.find(job.id)
    return {
        "job": board.view(job) if job else None,
        "queue": board.rows(),
        "note": storage.warning if orders else NO_ROBOT.reason,
    }


class ControlRequest(Request):
    id: Name = Field(description="The job's.")
    action: Verb = Field(description="skip: a stop, or a schedule's next run.")
    stop: Name = Field("", description="Its id. Makes a retry safe.")


def control_job(
    request: ControlRequest,
    caller: Caller,
    orders: JobOrders | None,
    board: JobBoard,
    storage: Storage,
) -> JobView:
    """Pause, resume or cancel a job, or confirm or skip its stop. Confirm only what a person has
    told you.

    After a stop nothing moves until a job is resumed. Cancelling a run ends its schedule. Only the
    operator controls the operator's jobs.
    """
    if orders is None:
        raise BrainError(NO_ROBOT.code, NO_ROBOT.reason)
    job_id = orders.control(board.find(request.id), request.action, request.stop, caller)
    view = board.view(board.find(job_id))
    unstored = f"This is not stored yet. {storage.fault}" if storage.fault else ""
    return {**view, "note": f"{unstored} {view['note']}".strip()}
