"""A job as callers see it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.eta import Outlook
from worldbrain_ros.core.jobs.machine.serving import doubt
from worldbrain_ros.core.jobs.machine.state import Job, JobPhase, JobState, Progress, StopState
from worldbrain_ros.core.times import Zone, iso
from worldbrain_ros.core.world.names import listing

_NEVER_REACHED = Cause(Code.SKIPPED, "The job did not get that far.")
Eta = Annotated[float | None, Field(description="Seconds from now; null where unknown.")]


class ActionView(TypedDict):
    name: str
    outcome: Annotated[str, Field(description="Empty until it is sent.")]
    result: Annotated[Any, Field(description="Its reply, if any.")]


class StopView(TypedDict):
    id: str
    at: str
    state: StopState
    eta_s: Eta
    arrived_at: str | None
    left_at: str | None
    code: str
    reason: str
    action: ActionView | None
    confirmed_by: str


class ChargeView(TypedDict):
    at: str
    began_at: str
    ended_at: str | None
    from_percent: float
    to_percent: float


class JobRow(TypedDict):
    id: str
    name: str
    state: JobState
    code: Annotated[str, Field(description="Why it ended, is paused or waits.")]
    reason: Annotated[str, Field(description="While it waits for a confirmation: that text.")]
    needs_someone: bool
    eta_s: Eta
    caller: str
    priority: int
    start_at: str
    stops_left: int


class JobView(JobRow):
    """A job. Each stop says whether it was served."""

    phase: Annotated[JobPhase | None, Field(description="While it has the robot.")]
    purpose: str
    stops: Annotated[list[StopView], Field(description="Those passed, then those ahead.")]
    charges: list[ChargeView]
    cost: Annotated[float | None, Field(description="Of its latest plan, like bound and optimal.")]
    bound: float | None
    optimal: bool | None
    started_at: str | None
    ended_at: str | None
    series: Annotated[str, Field(description="Of a schedule: the id of its first run.")]
    run: int
    mission: Annotated[str, Field(description="Its latest trip.")]
    unattended: bool
    request_id: str
    note: str


def row(job: Job, outlook: Outlook, zone: Zone) -> JobRow:
    cause, question = job.cause, doubt(job) if job.state == "paused" else None
    return {
        "id": job.id,
        "name": job.spec.name,
        "state": job.state,
        "code": cause.code.value if cause else "",
        "reason": " ".join(each.reason for each in (cause, question) if each)
        or _delay(job, outlook),
        "needs_someone": job.needs_someone,
        "eta_s": _seconds(outlook.ends),
        "caller": job.spec.caller,
        "priority": job.spec.priority,
        "start_at": iso(job.due, zone),
        "stops_left": len(job.pending) if job.live else 0,
    }


def _delay(job: Job, outlook: Outlook) -> str:
    """Why a job with nothing wrong is not moving."""
    if outlook.behind:
        return f"It waits for job {outlook.behind}."
    standing = job.active and job.phase in ("departing", "staying")
    stop = job.ahead[0].stop if standing and job.ahead else None
    if stop is not None and job.spec.stops[stop].not_before and outlook.stops.get(stop):
        return f"Stop {job.spec.stops[stop].label} opens at {job.spec.stops[stop].not_before}."
    return ""


def job_view(job: Job, outlook: Outlook, zone: Zone) -> JobView:
    plan, late = job.itinerary, listing([job.spec.stops[stop].label for stop in outlook.late])
    warning = f"As things stand, it would miss the window of {late}." if late else ""
    return {
        **row(job, outlook, zone),
        "phase": job.phase if job.active else None,
        "purpose": job.spec.purpose,
        "stops": [_stop_view(job, each, outlook, zone) for each in _progress(job)],
        "charges": [
            {
                "at": charge.dock,
                "began_at": iso(charge.began, zone),
                "ended_at": _time(charge.ended, zone),
                "from_percent": round(charge.first, 1),
                "to_percent": round(max(charge.highest, 0 if charge.ended else charge.target), 1),
            }
            for charge in job.charges
        ],
        "cost": plan.cost if plan else None,
        "bound": plan.bound if plan else None,
        "optimal": plan.optimal if plan else None,
        "started_at": _time(job.started, zone),
        "ended_at": _time(job.ended, zone),
        "series": job.series if job.spec.repeat else "",
        "run": job.run,
        "mission": job.mission,
        "unattended": job.spec.unattended,
        "request_id": job.spec.request_id,
        "note": f"{warning} {plan.note if plan else ''}".strip(),
    }


def _progress(job: Job) -> Iterator[Progress]:
    over = not job.live or job.verdict
    for each in job.log:
        cut_short = over and each.state == "active"
        yield (
            replace(each, state="skipped", cause=each.cause or _NEVER_REACHED)
            if cut_short
            else each
        )
    doomed = {each.stop: each.cause for each in job.itinerary.left_out} if job.itinerary else {}
    planned = [call.stop for call in job.ahead if call.stop is not None]
    logged = {each.stop for each in job.log}
    for stop in dict.fromkeys((*planned, *range(len(job.spec.stops)))):
        if stop not in logged:
            cause = _NEVER_REACHED if over else doomed.get(stop)
            yield Progress(stop, "skipped" if over else "pending", cause=cause)


def _stop_view(job: Job, progress: Progress, outlook: Outlook, zone: Zone) -> StopView:
    stop, cause = job.spec.stops[progress.stop], progress.cause
    action: ActionView | None = None
    if stop.task:
        result = json.loads(progress.result) if progress.result else None
        action = {"name": stop.task.name, "outcome": progress.outcome, "result": result}
    return {
        "id": stop.id,
        "at": stop.at.name,
        "state": progress.state,
        "eta_s": _seconds(outlook.stops.get(progress.stop)),
        "arrived_at": _time(progress.arrived, zone),
        "left_at": None if progress.arrived is None else _time(progress.left, zone),
        "code": cause.code.value if cause else "",
        "reason": cause.reason if cause else "",
        "action": action,
        "confirmed_by": progress.confirmed_by,
    }


def _seconds(value: float | None) -> float | None:
    return None if value is None else round(value, 1)


def _time(at: float | None, zone: Zone) -> str | None:
    return None if at is None else iso(at, zone)
