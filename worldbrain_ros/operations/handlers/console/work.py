"""The missions, jobs and orders of the past, and whether their records verify."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, groupby, islice
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.times import iso
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.operations.handlers.console.floors import Points, RoutePart
from worldbrain_ros.operations.handlers.console.layers import positions
from worldbrain_ros.operations.operation import Integer, Name, Request
from worldbrain_ros.report.pages.evidence import Evidence
from worldbrain_ros.report.pages.floors import parts_by_floor
from worldbrain_ros.report.pages.job_story import read_job_story
from worldbrain_ros.report.pages.mission_page import order_of
from worldbrain_ros.report.pages.order_story import read_order_story
from worldbrain_ros.report.pages.trips import Trips, driven
from worldbrain_ros.runtime.fleet.runner import MASTER
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.forms.fleet import OrderRow

MOST_RECORDS, MOST_PLACES = 500, 5000  # of one mission, job or order
_LONGEST_SUMMARY = 500


class WorkItem(TypedDict):
    id: str
    type: Literal["mission", "job", "order"]
    title: str
    caller: str
    purpose: str
    state: str
    code: str
    reason: str
    time: Annotated[str, Field(description="Of its latest record, in the robot's time zone.")]


class PastWorkRequest(Request):
    before: Integer | None = Field(
        None, ge=1, description="To read on: next_before of the last page."
    )
    limit: int = Field(20, ge=1, le=50, description="How many to read.")


class PastWork(TypedDict):
    items: Annotated[list[WorkItem], Field(description="Newest first.")]
    next_before: Annotated[int | None, Field(description="Null when there are no older ones.")]


def past_work(request: PastWorkRequest, storage: Storage, setup: JobSetup) -> PastWork:
    """The missions, jobs and orders so far, the refused ones too. The trips of a job or of a
    master's order count as part of it."""

    def item(subject: str, time: float) -> WorkItem | None:
        if mission := storage.missions.get(subject):
            is_a_trip = mission.get("job") or order_of(mission)
            return None if is_a_trip else _mission(mission, iso(time, setup.zone))
        if order := storage.fleet.order(subject):
            return _order(order, iso(time, setup.zone))
        job = storage.jobs.get(subject)
        return _job(job, iso(time, setup.zone)) if job and job.state != "queued" else None

    every = (
        (record.seq, found)
        for record in storage.journal.latest_of_each(request.before)
        if (found := item(record.mission, record.time))
    )
    page = list(islice(every, request.limit + 1))
    return {
        "items": [found for _, found in page[: request.limit]],
        "next_before": page[-2][0] if len(page) > request.limit else None,
    }


def _mission(mission: Mapping[str, Any], time: str) -> WorkItem:
    return {
        "id": mission["id"],
        "type": "mission",
        "title": f"To {mission['goal'] or 'a dock'}",
        "caller": mission["caller"],
        "purpose": mission.get("purpose", ""),
        "state": mission["state"],
        "code": mission["code"],
        "reason": mission["reason"],
        "time": time,
    }


def _job(job: Job, time: str) -> WorkItem:
    stops = listing([stop.at.name for stop in job.spec.stops], 4)
    return {
        "id": job.id,
        "type": "job",
        "title": job.spec.name or (f"Stops at {stops}" if stops else "A job"),
        "caller": job.spec.caller,
        "purpose": job.spec.purpose,
        "state": job.state,
        "code": job.cause.code.value if job.cause else "",
        "reason": job.cause.reason if job.cause else "",
        "time": time,
    }


def _order(order: OrderRow, time: str) -> WorkItem:
    return {
        "id": order["id"],
        "type": "order",
        "title": f"Order {order['order_id']}",
        "caller": MASTER,
        "purpose": "",
        "state": order["state"],
        "code": order["code"],
        "reason": order["reason"],
        "time": time,
    }


class WorkRecordRequest(Request):
    id: Name = Field(description="A mission's, a job's or an order's.")


class WorkEntry(TypedDict):
    seq: int
    time: str
    kind: str
    caller: str
    summary: str


class WorkRecord(TypedDict):
    item: WorkItem
    route: Annotated[Points, Field(description="The places, where they stood at the time.")]
    route_parts: Annotated[list[RoutePart], Field(description="The route, split at each ride.")]
    places: Annotated[list[str], Field(description="Those passed, then any still planned.")]
    records: Annotated[list[WorkEntry], Field(description="Oldest first.")]
    verifies: bool
    verdict: str


def work_record(
    request: WorkRecordRequest, storage: Storage, setup: JobSetup, world: World
) -> WorkRecord:
    """One mission, job or order, with its route and its records.

    Each call checks the hash chain and replays those records, so it can take seconds.
    """
    journal = storage.journal
    mission, job = storage.missions.get(request.id), storage.jobs.get(request.id)
    order = storage.fleet.order(request.id)
    if not (mission or job or order):
        reason = f"id: there is no mission or job {request.id!r}, nor such an order."
        raise BrainError(Code.INVALID_ARGUMENT, f"{reason} past_work lists them.")
    evidence = Evidence.of_chain(journal, since=request.id)
    story = Trips(evidence=evidence)
    try:
        if job:
            story = of_job = read_job_story(journal, storage.missions, job, evidence)
            job = of_job.job
        elif order:
            story = read_order_story(journal, storage.missions, order, evidence)
        else:
            story.add_trip(journal, storage.missions, request.id)
    except BrainError as error:  # A record is too damaged to be read at all.
        evidence.problems.append(error.message)
    trips, last = story.trips, story.last_trip
    world = last.decisions[-1].situation.world if last else world
    if not evidence.timeline:
        evidence.problems.append("The journal has no record of it.")
    timeline = sorted(evidence.timeline)
    time = iso(timeline[-1].time if timeline else setup.wall(), setup.zone)
    paths = [*map(driven, trips[:-1]), *(trip["path"] for trip in trips[-1:])]
    places = [name for name, _ in groupby(chain.from_iterable(paths))][:MOST_PLACES]
    whole = _job(job, time) if job else _order(order, time) if order else None
    return {
        "item": whole or _mission((trips or [mission or {}])[0], time),
        "route": positions(world, places),
        "route_parts": [
            {"floor": floor, "points": positions(world, part)}
            for floor, part in parts_by_floor(world, places)
        ],
        "places": places,
        "records": [
            {
                "seq": entry.seq,
                "time": iso(entry.time, setup.zone),
                "kind": entry.kind,
                "caller": entry.caller,
                "summary": entry.summary[:_LONGEST_SUMMARY],
            }
            for entry in timeline[-MOST_RECORDS:]
        ],
        "verifies": not evidence.problems,
        "verdict": _verdict(evidence.problems, evidence.replayed, len(timeline)),
    }


def _verdict(problems: Sequence[str], replayed: Mapping[str, int], records: int) -> str:
    cut = f" The last {MOST_RECORDS} of {records} records are listed." * (records > MOST_RECORDS)
    if problems:
        more = f" That is the first of {len(problems)} problems." * (len(problems) > 1)
        return f"The journal fails its checks. {problems[0]}{more}{cut}"
    counts = {
        "Decisions made again, with the same result": replayed["identical"],
        "Decisions of another release that passed the checker": replayed["checked"],
    }
    return (
        "The hash chain is intact." + "".join(f" {k}: {n}." for k, n in counts.items() if n) + cut
    )
