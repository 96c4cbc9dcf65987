"""A request for a site rule, and the rule that it describes."""

from __future__ import annotations

import uuid
from typing import Annotated, get_args

from pydantic import Field, model_validator

from worldbrain_ros.core import times
from worldbrain_ros.core.constraints.areas import Area
from worldbrain_ros.core.constraints.keepouts import sized
from worldbrain_ros.core.constraints.site_rules import Hours, RuleKind, SiteRule
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.operations.edges import EdgeOrPair, anchored
from worldbrain_ros.operations.job_request import Coordinate, Time
from worldbrain_ros.operations.operation import Name, Request, Text
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.world_store import ActiveWorld

_MOST_NAMED, _MOST_CORNERS = 200, 100
_LEAST_AREA = 1e-4  # square metres
_LONGEST_S = 3660 * times.DAY_S

Corner = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]


class HoursRequest(Request):
    between: Annotated[list[Time], Field(min_length=2, max_length=2)] = Field(
        description="Two times, such as 22:00."
    )
    days: Annotated[list[times.Day], at_most(7)] = Field([], description="Default: all.")


class RuleRequest(Request):
    kind: RuleKind = Field(description="What it does.")
    places: Annotated[list[Name], at_most(_MOST_NAMED)] = Field([], description="By name.")
    edges: Annotated[list[EdgeOrPair], at_most(_MOST_NAMED)] = Field(
        [], description="[from, to] is both ways."
    )
    area: Annotated[list[Corner], at_most(_MOST_CORNERS)] = Field(
        [], description="Corners, as [x, y]."
    )
    # At 0.05 m/s, Nav2's usual progress checker takes the robot for stuck, and starts recoveries.
    max_speed: float | None = Field(None, ge=0.1, le=100, description="For slow, in m/s.")
    for_s: float | None = Field(None, gt=0, le=_LONGEST_S, description="How long it lasts.")
    floor: Name = Field("", description="Of the area. Default: the robot's.")
    until: Time = Field("", description="ISO 8601, or 14:30.")
    hours: Annotated[list[HoursRequest], at_most(14)] | HoursRequest = Field(
        [], description="Only then, weekly."
    )
    reason: Text = Field(min_length=1, description="Shown in refusals.")

    @model_validator(mode="after")
    def _complete(self) -> RuleRequest:
        if not (self.places or self.edges or self.area):
            raise ValueError("say where: give places, edges or area")
        if (self.kind == "slow") != (self.max_speed is not None):
            raise ValueError("max_speed goes with kind slow, which needs it")
        if self.for_s is not None and self.until:
            raise ValueError("give for_s or until, not both")
        return self


def rule_of(
    request: RuleRequest,
    caller: Caller,
    active: ActiveWorld,
    settings: Settings,
    zone: times.Zone,
    now: float,
) -> SiteRule:
    named = anchored(active.world, request.places, request.edges)
    # On a site without floors, giving places a floor must not take them out of the rule.
    named = named if active.floor else named.on_every_floor()
    hours = request.hours if isinstance(request.hours, list) else [request.hours]
    rule = SiteRule(
        uuid.uuid4().hex[:8],
        request.kind,
        request.reason,
        str(caller),
        sized(named.places, settings),
        named.edges,
        _corners(request.area),
        active.world.require_floor(request.floor, "floor") if request.floor else active.floor,
        request.max_speed,
        _until(request, caller, settings, zone, now),
        tuple(map(_hours, hours)),
    )
    if rule.spell(zone, now) is None:
        raise BrainError(Code.INVALID_ARGUMENT, "hours: the rule would end before they begin.")
    return rule


def _corners(area: list[list[float]]) -> tuple[Point, ...]:
    """A ring may repeat its first corner, and a drawing any corner."""
    points = [(round(x, 4), round(y, 4)) for x, y in area]
    corners = tuple(
        at for at, after in zip(points, points[1:] + points[:1], strict=True) if at != after
    )
    if area and len(corners) >= 3 and Area(corners).crosses_itself:
        reason = "area: its sides cross. List the corners in order round its outline."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    if area and (len(corners) < 3 or Area(corners).size < _LEAST_AREA):
        reason = "area: it needs three or more corners that do not lie on one line."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return corners


def _until(
    request: RuleRequest, caller: Caller, settings: Settings, zone: times.Zone, now: float
) -> float | None:
    until = None if request.for_s is None else now + request.for_s
    if request.until and (until := times.instant(request.until, zone, now, "until")) <= now:
        reason = f"until: {request.until} is past. It is {times.iso(now, zone)}."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    longest = settings.rules.agent_max_s
    if caller.role == "agent" and (until is None or until > now + longest):
        reason = f"An agent's rule must lapse: give for_s or until, at most {longest:g} s ahead."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return until


def _hours(asked: HoursRequest) -> Hours:
    first, last = (0 if text == "24:00" else times.time_of_day(text) for text in asked.between)
    if first is None or last is None:
        raise BrainError(Code.INVALID_ARGUMENT, "hours.between: give times of day, such as 22:00.")
    days = sorted({get_args(times.Day).index(day) for day in asked.days})
    return Hours((first, last), tuple(days))
