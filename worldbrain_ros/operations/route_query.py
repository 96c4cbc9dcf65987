"""A request for a route, as `reason`, `audit`, `why_not`, `what_if` and `show_map` take it."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from worldbrain_ros.core.constraints.rules import Costs, caller_rules
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.certificates import covers
from worldbrain_ros.core.planning.energy import guard
from worldbrain_ros.core.planning.from_pose import cheapest_from
from worldbrain_ros.core.planning.graph_entry import joins
from worldbrain_ros.core.planning.plan import Plan, lay_out
from worldbrain_ros.core.planning.routes import NoRoute, Route, cheapest
from worldbrain_ros.core.planning.situation import Join, Situation
from worldbrain_ros.core.planning.zones.terms import Terms, Trial, Trip, zones_binding
from worldbrain_ros.core.planning.zones.tracks import Track
from worldbrain_ros.operations.operation import Name, Names, Request
from worldbrain_ros.runtime.caller import OPERATOR, Caller

_MAY_NOT_LAST = "The charge may run out on the way, but a direct trip to a dock is still allowed."
EXEMPTION = (
    "The battery is low, but a direct trip to a dock is exempt from the battery rule. execute "
    "still keeps the robot at a dock that charges it, and uses the reserve only for the nearest."
)

Hard = Annotated[Names, Field(description="Places to keep out of.")]
Soft = Annotated[Names, Field(description="Places to avoid.")]


class RouteRequest(Request):
    start: Name | None = Field(None, description="Default: the robot.")
    goal: Name = Field(description="A place.")
    hard: Hard = Field([])
    soft: Soft = Field([])


@dataclass(frozen=True)
class Question:
    """A request for a route, with its names resolved and the robot's constraints added."""

    situation: Situation
    costs: Costs  # under every rule
    binding: Costs  # under those that bind this trip
    start: int
    goal: int
    notes: list[str]
    lead_in: float = 0.0  # metres that the robot has to drive before it is at the start
    doubts: tuple[str, ...] = ()  # why the start may not be one that the robot can use

    def answer(self) -> Route | NoRoute:
        return cheapest(self.binding, self.start, [[self.goal]])


def ask(situation: Situation, request: RouteRequest, caller: Caller = OPERATOR) -> Question:
    """Raises if a name is unknown, or if the robot cannot leave where it stands."""
    if not situation.zones:
        return _ask(situation, request)
    terms = terms_for(situation, request, caller)
    question = _ask(terms.bind(situation), request)
    passed = (
        f"It cannot keep out of {zone.label}."
        for zone in terms.passed
        if isinstance(question.answer(), Route)
    )
    return replace(question, notes=[*question.notes, *passed])


def terms_for(situation: Situation, request: RouteRequest, caller: Caller) -> Terms:
    """How execute would treat the site rules on this trip."""
    world, pose = situation.world, situation.readings.pose
    goal, at = world.names.resolve(request.goal, "goal"), pose.point if pose else None
    if request.start is not None or at is None:
        start = world.base if request.start is None else world.names.resolve(request.start, "start")
        at = world.position(start) if world.on_floor(situation.floor)[start] else None

    def trial(bound: Situation) -> Trial[None]:
        question = _ask(bound, request)
        if isinstance(route := question.answer(), NoRoute):
            raise BrainError(Code.BLOCKED, "No route is open.")
        plan = laid_out(question, route)
        track = Track.of_plan(bound, plan, 0.0) if plan else Track.of_edges(bound, route.edges)
        return Trial(None, track, route.cost, plan is None or covers(plan))

    zones = zones_binding(situation, caller.role, goal in world.docks)
    return Trip(situation, zones, at, [[goal]], trial).settle()[0]


def _ask(situation: Situation, request: RouteRequest) -> Question:
    world, pose = situation.world, situation.readings.pose
    start = None if request.start is None else world.names.resolve(request.start, "start")
    goal = world.names.resolve(request.goal, "goal")
    costs = situation.costs.plus(caller_rules(world, request.hard, request.soft))
    binding = costs.without("battery") if goal in world.docks else costs
    notes = [] if binding is costs else [EXEMPTION]
    if start is None and pose is not None and not np.isnan(world.xy).all():
        return _from_the_robot(Question(situation, costs, binding, 0, goal, notes), pose.point)
    if start is None:
        start, kind = (world.docks[0], "dock") if world.docks else (0, "place")
        notes.append(f"It starts from {world.places[start]}, the first {kind}.")
    return Question(situation, costs, binding, start, goal, notes)


def _from_the_robot(question: Question, at: Point) -> Question:
    """Start where execute would join the graph, so that the two agree on whether there is a way."""
    situation, costs = question.situation, question.binding
    world, doubts = situation.world, []
    ways = joins(situation, costs, at)
    if not isinstance(ways, Cause):
        start = ways[0].place
        with suppress(BrainError):  # If no way of joining has a route, any one shows why.
            start = cheapest_from(situation, costs, at, [[question.goal]])[0].place
    elif ways.code is Code.OFF_GRAPH:
        allowed = world.on_floor(situation.floor) & np.isfinite(costs.toll)
        gaps = np.where(allowed, world.metres_from(at), np.nan)
        if np.isnan(gaps).all():
            raise BrainError(ways.code, ways.reason)
        start, doubts = int(np.nanargmin(gaps)), [ways.reason]
    else:
        low = costs is not costs.without("battery")
        raise BrainError(Code.BATTERY_LOW if low else ways.code, ways.reason)
    name, metres = world.places[start], math.dist(at, world.xy[start])
    if metres <= situation.settings.mission.arrival_tolerance:
        note, metres = f"The robot is at {name}.", 0.0
    else:
        note = f"The robot is {metres:.1f} m from {name}. The forecast counts that, the cost not."
    notes = [*question.notes, note]
    return replace(question, start=start, notes=notes, lead_in=metres, doubts=tuple(doubts))


def laid_out(question: Question, answer: Route | NoRoute) -> Plan | None:
    """The route with its charge, where the battery and every length are known."""
    situation, world = question.situation, question.situation.world
    at = world.position(question.start)
    if isinstance(answer, NoRoute) or at is None or situation.readings.battery is None:
        return None
    if math.isnan(world.metres[answer.edges].sum()):
        return None
    if question.lead_in:
        draw = situation.travel.forecast([question.lead_in], [None], situation.settings).charge.high
        at_start = replace(situation.readings, battery=situation.readings.battery - draw)
        situation = replace(situation, readings=at_start)
    direct = question.goal in world.docks
    plan = lay_out(situation, Join(question.start, at), answer, at, direct)
    if not direct:
        return guard(situation, plan, question.goal)
    return plan if covers(plan) else replace(plan, note=_MAY_NOT_LAST)
