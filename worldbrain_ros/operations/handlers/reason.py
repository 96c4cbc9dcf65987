"""Planning a route without driving it."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.rules import Costs, battery_rule, caller_rules, density_rule
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.learning.knowledge import NEUTRAL, Knowledge
from worldbrain_ros.core.planning.from_pose import cheapest_from
from worldbrain_ros.core.planning.graph_entry import joins
from worldbrain_ros.core.planning.routes import NoRoute, Route, cheapest, explain_no_route
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.operations.views import ForecastView, Limits, cut_short, forecast_view, limits
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.runtime import Runtime

STEPS_FOR_AN_AGENT = 50
EXEMPTION = "The battery is low, but a direct trip to a dock is exempt from the battery rule."

Hard = Annotated[list[Name], Field(description="Places never to enter, beside the robot's own.")]
Soft = Annotated[list[Name], Field(description="Places to avoid unless the detour costs more.")]


class RouteRequest(Request):
    start: Name | None = Field(
        None, description="Default: where the robot is, else the first dock."
    )
    goal: Name = Field(description="The place to reach. world_info lists them.")
    hard: Hard = Field([])
    soft: Soft = Field([])


class ReasonRequest(RouteRequest):
    first_step: int = Field(1, ge=1, description="To read on where a long list of steps was cut.")


class Step(TypedDict):
    """One move. Its cost is w + soft + risk."""

    seq: int
    state: Annotated[str, Field(description="The place it leaves.")]
    action: str
    result: Annotated[str, Field(description="The place it enters.")]
    reason: str
    confidence: float
    evidence: str
    w: float
    soft: float
    risk: Annotated[float, Field(description="The expected cost of failing here.")]
    cost: float


class ReasonResponse(Limits):
    status: Literal["optimal", "unknown"]
    U: Annotated[bool, Field(description="True when there is no answer.")]
    code: Annotated[str, Field(description="Why there is no answer; empty when there is one.")]
    reason: list[str]
    path: list[str]
    cost: float | None
    steps: list[Step]
    expanded: Annotated[int, Field(description="How many places the search looked at.")]
    forecast: ForecastView | None
    unknown: Annotated[list[str], Field(description="Inputs that are missing or stale.")]
    note: str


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


def ask(situation: Situation, request: RouteRequest) -> Question:
    """Raises if a name is unknown, or if the robot cannot leave where it stands."""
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


def unknowns(runtime: Runtime, situation: Situation) -> list[str]:
    """What the robot should know and does not."""
    faults = [fault.reason for fault in situation.readings.faults]
    return faults + [f"{name}: {problem}" for name, problem in runtime.sensors.problems.items()]


def steps_of(costs: Costs, knowledge: Knowledge, route: Route) -> list[Step]:
    world, edges = costs.world, np.array(route.edges, dtype=np.intp)
    entered = world.dst[edges]
    terms = zip(
        route.edges,
        entered.tolist(),
        world.w[edges].tolist(),
        costs.toll[entered].tolist(),
        strict=True,
    )
    steps: list[Step] = []
    here = world.places[route.start]
    for seq, (edge, place, w, soft) in enumerate(terms, start=1):
        there, risk = world.places[place], costs.risk.get(edge, 0.0)
        why = "on the cheapest allowed route"
        if soft or risk:
            why += f", although it {'enters a soft place' if soft else 'has a record of failure'}"
        confidence, evidence = NEUTRAL, "edge weight only; no experience"
        if entry := knowledge.entries.get((here, there)):
            confidence, evidence = entry.confidence, entry.summary
        steps.append(
            {
                "seq": seq,
                "state": here,
                "action": "move to " + there,
                "result": there,
                "reason": why,
                "confidence": confidence,
                "evidence": evidence,
                "w": w,
                "soft": soft,
                "risk": risk,
                "cost": w + risk + soft,
            }
        )
        here = there
    return steps


def respond(runtime: Runtime, question: Question, answer: Route | NoRoute) -> ReasonResponse:
    costs, situation = question.binding, question.situation
    response = _no_answer(costs, "", [], [*unknowns(runtime, situation), *question.doubts])
    response["expanded"] = answer.expanded
    response["note"] = " ".join((*question.notes, *cut_short(costs), *response["unknown"]))
    if isinstance(answer, NoRoute):
        code, response["reason"] = explain_no_route(costs, answer)
        response["code"] = code.value
        return response
    response["status"], response["U"], response["cost"] = "optimal", False, answer.cost
    response["path"] = costs.world.named(answer.places(costs.world))
    response["steps"] = steps_of(costs, runtime.knowledge, answer)
    response["forecast"] = forecast_view(situation, answer, question.lead_in)
    return response


def unanswerable(runtime: Runtime, situation: Situation, error: BrainError) -> ReasonResponse:
    """The response to a request that `ask` could not make a question of."""
    return _no_answer(
        situation.costs, error.code.value, [error.message], unknowns(runtime, situation)
    )


def _no_answer(costs: Costs, code: str, reasons: list[str], unknown: list[str]) -> ReasonResponse:
    return {
        "status": "unknown",
        "U": True,
        "code": code,
        "reason": reasons,
        "path": [],
        "cost": None,
        "steps": [],
        "expanded": 0,
        "forecast": None,
        **limits(costs),
        "unknown": unknown,
        "note": "",
    }


def page_steps(response: ReasonResponse, caller: Caller, first: int = 1) -> ReasonResponse:
    """Keep a long route small enough for a model's context. The operator gets every step."""
    steps = response["steps"]
    last = min(len(steps), first - 1 + STEPS_FOR_AN_AGENT) if caller.role == "agent" else len(steps)
    if (first, last) != (1, len(steps)):
        response["steps"] = steps[first - 1 : last]
        more = f" Call reason with first_step {last + 1} for more." if last < len(steps) else ""
        paged = f"Steps {first} to {last} of {len(steps)}.{more}"
        response["note"] = f"{response['note']} {paged}".strip()
    return response


def reason(runtime: Runtime, request: ReasonRequest, caller: Caller) -> ReasonResponse:
    """Plan the cheapest allowed route to a place. Nothing moves: execute drives.

    A step costs its edge's weight, plus 2 into a soft place, plus a learned risk of failure. The
    robot's live constraints and the operator's keep-outs always apply, and hard and soft only add
    to them. With no route, or an unknown name, status is "unknown" and reason says why.
    """
    situation = runtime.situation()
    try:
        question = ask(situation, request)
    except BrainError as error:
        return unanswerable(runtime, situation, error)
    return page_steps(respond(runtime, question, question.answer()), caller, request.first_step)


class CarrierRequest(Request):
    battery: float | None = Field(None, ge=0, le=100, description="Percent. Default: the robot's.")
    goal: Name = Field(description="The place you mean to reach.")
    density: dict[Name, float] = Field({}, description="Interest by place. 3 or less is soft.")


class CarrierResponse(Limits):
    battery: Annotated[float | None, Field(description="Percent; null if none is known.")]
    note: str


def carrier_report(runtime: Runtime, request: CarrierRequest, caller: Caller) -> CarrierResponse:
    """Turn a battery level and densities into hard and soft lists. It changes nothing.

    Below 20% every place but the docks is hard. A density of 3 or less makes a place soft. An
    attached robot's own constraints are included, and values given here cannot lift them. Do not
    pass a low-battery hard list on a trip to a dock: that trip is exempt.
    """
    situation, settings = runtime.situation(), runtime.settings
    world, readings = situation.world, situation.readings
    goal = world.names.resolve(request.goal, "goal")
    density = {world.names.resolve(name, "density"): v for name, v in request.density.items()}
    battery = readings.battery if request.battery is None else request.battery
    low = readings.battery_low or (battery is not None and battery < settings.battery.low)
    costs = situation.costs.without("battery").plus(density_rule(world, density, settings))
    if not low:
        note = "No battery level is known." if battery is None else "The battery is not low."
    else:
        costs = costs.plus(battery_rule(world, settings))
        home = f"{world.places[goal]} is a dock: go there without this hard list."
        advice = home if goal in world.docks else "Only a dock may be the goal."
        note = f"The battery is low. {advice}"
    if readings.battery is not None and readings.battery != battery:
        note += f" The robot itself reads {readings.battery:g}%, and goes by that."
    return {"battery": battery, **limits(costs), "note": " ".join((note, *cut_short(costs)))}
