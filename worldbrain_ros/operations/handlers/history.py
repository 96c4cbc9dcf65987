"""The journal, as an agent reads it."""

from __future__ import annotations

import time
from bisect import bisect_left
from datetime import datetime, timezone
from itertools import groupby
from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.times import DAY_S, Zone, instant, iso
from worldbrain_ros.formats.limits import MAX_INTEGER
from worldbrain_ros.operations.job_request import Time
from worldbrain_ros.operations.operation import Integer, Name, Request
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.journal.journal import Journal, Record

KINDS = (
    "decision, start, arrival, replan, wait, refusal, stop, outcome, estop, docking, alarm, world, "
    "closures, knowledge, job, job_plan, hold, rule, approval, building, fleet, release"
)
_LONGEST_SUMMARY = 500


class HistoryRequest(Request):
    mission: Name = Field("", description="A mission's or job's id.")
    kind: Name = Field("", description="Such as outcome, job, stop, replan or alarm.")
    before: Integer | None = Field(None, ge=1, description="next_before of the last page.")
    limit: int = Field(20, ge=1, le=50, description="8 keep the answer short.")
    since: Time = Field("", description="ISO 8601, or 06:00.")
    until: Time = Field("", description="Likewise.")


class RecordView(TypedDict):
    seq: int
    time: Annotated[str, Field(description="UTC.")]
    local_time: Annotated[str, Field(description="In the robot's time zone.")]
    kind: str
    mission: str
    caller: str
    summary: str
    repeats: NotRequired[Annotated[int, Field(description="How many such records in a row.")]]


class HistoryResponse(TypedDict):
    records: Annotated[list[RecordView], Field(description="Newest first.")]
    next_before: Annotated[int | None, Field(description="Null when there are no older ones.")]
    now: Annotated[str, Field(description="In the robot's time zone.")]
    note: str


def history(request: HistoryRequest, storage: Storage, setup: JobSetup) -> HistoryResponse:
    """What the robot did and why, newest first. With kind outcome: one record for each trip.

    To learn why the robot turned back or changed course, look for kind outcome or replan, then read
    that mission's records. The other kinds are decision, start, arrival, wait, refusal, stop,
    estop, docking, alarm, world, closures, knowledge, job, job_plan, hold, rule, approval,
    building, which tells of doors, lifts and floors, and fleet and release, which tell of a
    master's orders. For one order, give its id in status as mission. A time of day in since is the
    latest such, and in until the first after that.
    """
    journal, now, before = storage.journal, time.time(), request.before
    since = instant(request.since, setup.zone, now - DAY_S, "since") if request.since else None
    if request.until:
        until = instant(request.until, setup.zone, since or now - DAY_S, "until")
        before = min(_first_after(journal, until), before or MAX_INTEGER)
    found = journal.page(before, request.limit + 1, request.mission or None, request.kind or None)
    found = [record for record in found if since is None or record.time >= since]
    page, records = found[: request.limit], []
    for _, run in groupby(page, lambda r: (r.kind, r.mission, r.caller, r.summary)):
        newest, *older = run
        records.append(_view(newest, setup.zone))
        if older:
            records[-1]["repeats"] = len(older) + 1
    notes = [storage.fault, "" if since is None else f"Since {iso(since, setup.zone)}."]
    if not found:
        notes.append(no_match(request.kind))
    return {
        "records": records,
        "next_before": page[-1].seq if len(found) > len(page) else None,
        "now": iso(now, setup.zone),
        "note": " ".join(filter(None, notes)),
    }


def _first_after(journal: Journal, until: float) -> int:
    """The seq of the first record that is later, unless the clock was set back across that time."""

    def later(seq: int) -> bool:
        return any(record.time > until for record in journal.page(seq + 1, 1))

    return bisect_left(range(journal.head()[0] + 1), True, key=later)


def no_match(kind: str | None) -> str:
    return "No record matches." + (f" The kinds are: {KINDS}." if kind else "")


def timestamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def _view(record: Record, zone: Zone) -> RecordView:
    cut = "…" if len(record.summary) > _LONGEST_SUMMARY else ""
    return {
        "seq": record.seq,
        "time": timestamp(record.time),
        "local_time": iso(int(record.time), zone),
        "kind": record.kind,
        "mission": record.mission,
        "caller": record.caller,
        "summary": record.summary[:_LONGEST_SUMMARY] + cut,
    }
