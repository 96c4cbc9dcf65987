"""A request for a job, as `plan_job` and `submit_job` take it, and the job that it describes."""

from __future__ import annotations

import hashlib
import json
import math
from collections import Counter
from dataclasses import replace
from graphlib import CycleError
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Discriminator, Field, Tag

from worldbrain_ros.core import times
from worldbrain_ros.core.constraints.keepouts import Anchor
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs import schedule
from worldbrain_ros.core.jobs.schedule import Repeat
from worldbrain_ros.core.jobs.spec import JobSpec, JobStop
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.times import DAY_S, Day, Zone
from worldbrain_ros.formats.limits import MAX_COORDINATE, at_most
from worldbrain_ros.operations.operation import Integer, Name, Request, Text, Wait
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.jobs.setup import JobSetup

MOST_STOPS = 200
_JUST_NOW_S = 60  # A start_at that is this time of day, to the minute, means today.

Time = Annotated[str, Field(max_length=40)]
Places = Annotated[list[Name], at_most(1000)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class StopRequest(Request):
    at: Name | Annotated[list[Coordinate], Field(min_length=2, max_length=2)] = Field(
        description="A place's name, or its [x, y]."
    )
    id: Name = Field("", description="Default: the place's name.")
    after: Annotated[list[Name], at_most(MOST_STOPS)] = Field(
        [], description="Ids of earlier stops."
    )
    do: Name = Field("", description="An action from world_info.")
    with_: Annotated[
        dict[Name, bool | Integer | float | Annotated[str, Field(max_length=4000)] | None],
        at_most(50),
    ] = Field({}, alias="with", description="Its arguments.")
    wait_s: float = Field(0, ge=0, le=DAY_S, description="Then stay this long.")
    confirm: Text = Field("", description="Text for a person to confirm.")
    not_before: Time = Field("", description="ISO 8601, or 14:30.")
    by: Time = Field("", description="The latest arrival.")
    optional: bool = Field(False, description="May be skipped.")


AnyStop = Annotated[
    Annotated[Name, Tag("name")] | Annotated[StopRequest, Tag("stop")],
    Discriminator(
        lambda stop: {str: "name", dict: "stop", StopRequest: "stop"}.get(type(stop)),
        custom_error_type="stop",
        custom_error_message="give a place's name, or an object with at",
    ),
]


class JobRequest(Request):
    stops: Annotated[list[AnyStop], Field(min_length=1), at_most(MOST_STOPS)] = Field(
        description="Places' names, or stops."
    )
    order: Literal["given", "best"] = Field("given", description="best: the cheapest.")
    finish: Literal["stay", "dock"] = Field("stay", description="Where it ends.")
    hard: Places = Field([], description="Places to keep out of.")
    soft: Places = Field([], description="Places to avoid.")


class PlanRequest(JobRequest):
    start: Name | None = Field(None, description="Default: the robot.")


class RepeatRequest(Request):
    every_s: float = Field(ge=10, le=366 * DAY_S, description="86400 keeps the time of day.")
    between: Annotated[list[Time], Field(min_length=2, max_length=2)] | None = Field(
        None, description="Two times, such as 22:00."
    )
    days: Annotated[list[Day], at_most(7)] = Field([], description="Default: every day.")
    until: Time = Field("", description="No run starts later.")
    times: int | None = Field(None, ge=1, le=1_000_000, description="Runs in all.")


class SubmitRequest(JobRequest):
    name: Name = Field("", description="Shown in the queue.")
    purpose: Text = Field("", description="Why.")
    priority: int = Field(0, ge=-100, le=100, description="Higher goes first.")
    start_at: Time = Field("", description="ISO 8601, or 14:30.")
    repeat: RepeatRequest | None = Field(None, description="Each run is a job of its own.")
    unattended: bool = Field(False, description="Else it pauses if you disconnect.")
    request_id: Name = Field("", description="Unique. Makes a retry safe.")
    wait_s: Wait = 0


def spec_of(request: JobRequest, situation: Situation, setup: JobSetup) -> JobSpec:
    """Raises BrainError: with the code `unknown_place` if only a name is wrong."""
    world = situation.world
    asked = [StopRequest(at=stop) if isinstance(stop, str) else stop for stop in request.stops]
    anchors = [_anchor(stop.at, situation, f"stops.{n}") for n, stop in enumerate(asked)]
    ids = _ids(asked, anchors)
    stops = []
    for number, (stop, at) in enumerate(zip(asked, anchors, strict=True)):
        field = f"stops.{number}"
        if stop.with_ and not stop.do:
            raise BrainError(Code.INVALID_ARGUMENT, f"{field}: with needs do, an action's name.")
        stops.append(
            JobStop(
                ids[number],
                at,
                tuple(
                    sorted({_earlier(name, asked, ids, situation, field) for name in stop.after})
                ),
                setup.task(stop.do, stop.with_, at, world, field) if stop.do else None,
                stop.wait_s,
                stop.confirm,
                stop.not_before,
                stop.by,
                stop.optional,
            )
        )
    hard, soft = (
        dict.fromkeys(world.names.resolve(name, kind) for name in getattr(request, kind))
        for kind in ("hard", "soft")
    )
    avoided = tuple(Anchor.of(world, place) for place in hard), tuple(world.named(soft))
    spec = JobSpec(tuple(stops), request.order, request.finish, *avoided)
    try:
        spec.predecessors()
    except CycleError as error:
        ring = [ids[index] for index in error.args[1]]
        given = ", in the given order" * (spec.order == "given" and len(ring) > 2)
        reason = (
            f"after: {ring[0]} would have to come before itself{given}: {' → '.join(ring[:9])}."
        )
        raise BrainError(Code.INVALID_ARGUMENT, reason) from None
    return spec


def as_submitted(spec: JobSpec, request: SubmitRequest, caller: Caller) -> JobSpec:
    arguments = request.model_dump(exclude={"wait_s"}, exclude_defaults=True)
    return replace(
        spec,
        name=request.name,
        purpose=request.purpose,
        priority=request.priority,
        unattended=request.unattended,
        caller=str(caller),
        request_id=request.request_id,
        digest=hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest(),
    )


def schedule_of(request: SubmitRequest, zone: Zone, now: float) -> tuple[float, Repeat | None]:
    """When the first run is due, and how it repeats."""
    start = now
    if request.start_at:
        start = times.instant(request.start_at, zone, now - _JUST_NOW_S, "start_at")
    if (asked := request.repeat) is None:
        if start < now - DAY_S:  # A mistyped date must not set the robot off.
            reason = f"start_at: {request.start_at} is long past. It is {times.iso(now, zone)}."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        return max(start, now), None
    for number, stop in enumerate(request.stops):
        ends = () if isinstance(stop, str) else filter(None, (stop.not_before, stop.by))
        if any(times.time_of_day(time) is None for time in ends):
            reason = f"stops.{number}: in a job that repeats, a window is given as times of day."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
    clock = times.time_of_day(request.start_at)
    if clock is None:
        clock = times.time_of_day(f"{times.local(start, zone):%H:%M:%S}") or 0
    repeat = Repeat(
        asked.every_s,
        start,
        clock,
        _hours(asked),
        tuple(sorted({get_args(Day).index(day) for day in asked.days})),
        times.instant(asked.until, zone, max(start, now), "repeat.until") if asked.until else None,
        asked.times,
    )
    since = start if start >= now - _JUST_NOW_S else now
    if (due := schedule.first_run(repeat, zone, math.floor(since))) is None:
        raise BrainError(Code.INVALID_ARGUMENT, "repeat: no run would ever be due.")
    return due, repeat


def _hours(asked: RepeatRequest) -> tuple[int, int] | None:
    if asked.between is None:
        return None
    opening, closing = map(times.time_of_day, asked.between)
    if opening is None or closing is None:
        raise BrainError(Code.INVALID_ARGUMENT, "repeat.between: give times of day, such as 22:00.")
    if asked.every_s >= DAY_S:
        reason = "repeat.between: it needs runs under a day apart. Set a daily time with start_at."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return opening, closing


def _anchor(at: str | list[float], situation: Situation, field: str) -> Anchor:
    world = situation.world
    if isinstance(at, str):
        return Anchor.of(world, world.names.resolve(at, field))
    gaps = np.where(world.on_floor(situation.floor), world.metres_from((at[0], at[1])), np.nan)
    if np.isnan(gaps).all():
        raise BrainError(Code.UNKNOWN_PLACE, f"{field}: no place of this world has coordinates.")
    nearest = int(np.nanargmin(gaps))
    if gaps[nearest] > situation.settings.mission.arrival_tolerance:
        name, metres = world.places[nearest], gaps[nearest]
        reason = f"{field}: no place is at {at}. The nearest is {name}, {metres:.1f} m away."
        raise BrainError(Code.UNKNOWN_PLACE, reason)
    return Anchor.of(world, nearest)


def _ids(asked: list[StopRequest], anchors: list[Anchor]) -> list[str]:
    """A stop without an id has its place's name, numbered if that is taken."""
    taken = Counter(stop.id for stop in asked if stop.id)
    if twice := [name for name, count in taken.items() if count > 1]:
        raise BrainError(Code.INVALID_ARGUMENT, f"stops: two have the id {twice[0]!r}.")
    ids = []
    for stop, anchor in zip(asked, anchors, strict=True):
        names = (anchor.name + f"#{n}" * (n > 1) for n in range(1, 2 * MOST_STOPS))
        ids.append(stop.id or next(name for name in names if name not in taken))
        taken[ids[-1]] = 1
    return ids


def _earlier(
    name: str, asked: list[StopRequest], ids: list[str], situation: Situation, field: str
) -> int:
    known = name if name in ids else situation.world.names.canonical(name)
    if known not in ids:
        raise BrainError(Code.INVALID_ARGUMENT, f"{field}.after: no stop has the id {name!r}.")
    if not asked[ids.index(known)].id and f"{known}#2" in ids:
        reason = f"{field}.after: several stops are at {known}. Give the one you mean an id."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return ids.index(known)
