"""The journal, as an agent reads it."""

from __future__ import annotations

from datetime import datetime, timezone
from itertools import groupby
from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.operations.operation import Integer, Name, Request
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.journal.journal import Record

KINDS = (
    "decision, start, arrival, replan, wait, refusal, stop, outcome, estop, docking, alarm, world, "
    "closures, knowledge, job, job_plan, hold, rule, approval"
)
_LONGEST_SUMMARY = 500


class HistoryRequest(Request):
    mission: Name = Field("", description="Only this mission's or job's records, by its id.")
    kind: Name = Field("", description=f"Only one of: {KINDS}.")
    before: Integer | None = Field(
        None, ge=1, description="To read on: next_before of the last page."
    )
    limit: int = Field(20, ge=1, le=50, description="How many records to read.")


class RecordView(TypedDict):
    seq: int
    time: Annotated[str, Field(description="UTC.")]
    kind: str
    mission: str
    caller: str
    summary: str
    repeats: NotRequired[Annotated[int, Field(description="How many such records in a row.")]]


class HistoryResponse(TypedDict):
    records: Annotated[list[RecordView], Field(description="Newest first.")]
    next_before: Annotated[int | None, Field(description="Null when there are no older ones.")]
    note: str


def history(request: HistoryRequest, storage: Storage) -> HistoryResponse:
    """Read the journal, newest first: what the robot decided and did, why, and who asked.

    It covers plans, replans, arrivals, refusals, stops, outcomes, docking, alarms, and changes of
    world or knowledge. To learn why the robot turned back or changed course, look for kind outcome
    or replan, then read that mission's records.
    """
    found = storage.journal.page(
        request.before, request.limit + 1, request.mission or None, request.kind or None
    )
    page, records = found[: request.limit], []
    for _, run in groupby(page, lambda r: (r.kind, r.mission, r.caller, r.summary)):
        newest, *older = run
        records.append(_view(newest))
        if older:
            records[-1]["repeats"] = len(older) + 1
    notes = [storage.fault]
    if not found:
        notes.append(no_match(request.kind))
    return {
        "records": records,
        "next_before": page[-1].seq if len(found) > len(page) else None,
        "note": " ".join(filter(None, notes)),
    }


def no_match(kind: str | None) -> str:
    return "No record matches." + (f" The kinds are: {KINDS}." if kind else "")


def timestamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def _view(record: Record) -> RecordView:
    cut = "…" if len(record.summary) > _LONGEST_SUMMARY else ""
    return {
        "seq": record.seq,
        "time": timestamp(record.time),
        "kind": record.kind,
        "mission": record.mission,
        "caller": record.caller,
        "summary": record.summary[:_LONGEST_SUMMARY] + cut,
    }
