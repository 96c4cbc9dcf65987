"""Planning a route without driving it."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.rules import Costs, battery_rule, density_rule
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.learning.knowledge import NEUTRAL, Knowledge
from worldbrain_ros.core.planning.energy import keep_on_charge, way_home
from worldbrain_ros.core.planning.plan import along, charge_budget
from worldbrain_ros.core.planning.routes import NoRoute, Route, explain_no_route
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.operations.operation import MOST_NAMED, Integer, Name, Request
from worldbrain_ros.operations.route_query import Question, RouteRequest, ask
from worldbrain_ros.operations.views import (
    Candidates,
    ForecastView,
    Limits,
    cut_short,
    forecast_view,
    limits,
    with_candidates,
)
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.sensors import SensorState

STEPS_FOR_AN_AGENT = 50


class ReasonRequest(RouteRequest):
    first_step: Integer = Field(1, ge=1, description="To page through steps.")


class Step(TypedDict):
    """One move. Its cost is w + soft + risk."""

    seq: int
    state: Annotated[str, Field(description="The place it leaves.")]
    action: str
    result: Annotated[str, Field(description="The place it enters.")]
    reason: str
    confidence: float
    evidence: str
    w: Annotated[float, Field(description="With the price of any wait for a door or a lift.")]
    soft: float
    risk: Annotated[float, Field(description="The expected cost of failing here.")]
    cost: float


class ReasonResponse(Limits, Candidates):
    status: Literal["optimal", "unknown"]
    U: Annotated[bool, Field(description="True when there is no answer.")]
    code: Annotated[str, Field(description="Why there is no answer; empty when there is one.")]
    reason: list[str]
    path: list[str]
    cost: float | None
    steps: list[Step]
    expanded: Annotated[int, Field(description="How many places the search looked at.")]
    forecast: ForecastView | None
    eta_s: Annotated[float | None, Field(description="Expected seconds, docking included.")]
    charge_needed: Annotated[
        float | None, Field(description="The least battery percent to set off with.")
    ]
    battery: Annotated[float | None, Field(description="Percent, now.")]
    enough_charge: Annotated[bool | None, Field(description="Null if no charge is known.")]
    unknown: Annotated[list[str], Field(description="Inputs that are missing or stale.")]
    note: str


def steps_of(costs: Costs, knowledge: Knowledge, route: Route) -> list[Step]:
    world, edges = costs.world, np.array(route.edges, dtype=np.intp)
    entered = world.dst[edges]
    terms = zip(
        route.edges,
        entered.tolist(),
        costs.w[edges].tolist(),
        costs.toll[entered].tolist(),
        strict=True,
    )
    steps: list[Step] = []
    here = world.places[route.start]
    for seq, (edge, place, w, soft) in enumerate(terms, start=1):
        there, risk = world.places[place], costs.risk.get(edge, 0.0)
        why = "on the cheapest allowed route"
        if wait := costs.waits.get(edge):
            why += f", with {wait:g} of its w for a door or a lift"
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


def respond(
    question: Question, answer: Route | NoRoute, knowledge: Knowledge, unknown: list[str]
) -> ReasonResponse:
    costs, situation = question.binding, question.situation
    response = _no_answer(costs, "", [], [*unknown, *question.doubts])
    response["expanded"] = answer.expanded
    response["note"] = " ".join((*question.notes, *cut_short(costs), *response["unknown"]))
    if isinstance(answer, NoRoute):
        code, response["reason"] = explain_no_route(costs, answer)
        response["code"] = code.value
        return response
    response["status"], response["U"], response["cost"] = "optimal", False, answer.cost
    response["path"] = costs.world.named(answer.places(costs.world))
    response["steps"] = steps_of(costs, knowledge, answer)
    response["forecast"] = forecast_view(situation, answer, question.lead_in)
    return response


def unanswerable(situation: Situation, error: BrainError, unknown: list[str]) -> ReasonResponse:
    """The response to a request that `ask` could not make a question of."""
    response = _no_answer(situation.costs, error.code.value, [error.message], list(unknown))
    return with_candidates(response, error)


def _no_answer(costs: Costs, code: str, reasons: list[str], unknown: list[str]) -> ReasonResponse:
    return {
        "candidates": [],
        "status": "unknown",
        "U": True,
        "code": code,
        "reason": reasons,
        "path": [],
        "cost": None,
        "steps": [],
        "expanded": 0,
        "forecast": None,
        "eta_s": None,
        "charge_needed": None,
        "battery": None,
        "enough_charge": None,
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


def reason(
    request: ReasonRequest,
    caller: Caller,
    situation: Situation,
    knowledge: Knowledge,
    sensors: SensorState,
) -> ReasonResponse:
    """The route to a place, how long it takes (eta_s), and the battery percent needed to set off
    (charge_needed: the trip, the way on to a dock and a reserve). Nothing moves.

    The route is the cheapest allowed. A step costs its edge's weight, plus 2 into a soft place,
    plus a learned risk of failure. The robot's live constraints and the operator's keep-outs always
    apply, and hard and soft only add to them. With no route, or an unknown name, status is
    "unknown" and reason says why.

    charge_needed is never below the level at which the battery counts as low, and forecast has what
    the trip alone uses. For a dock it is the least that gets there.
    """
    unknown = sensors.unknowns(situation.readings)
    try:
        question = ask(situation, request, caller)
    except BrainError as error:
        return unanswerable(situation, error, unknown)
    response = respond(question, answer := question.answer(), knowledge, unknown)
    response["battery"] = situation.readings.battery
    if isinstance(answer, Route) and response["forecast"]:
        _add_needs(response, question, answer, request.start is None)
    elif situation.readings.battery_low and question.goal not in situation.world.docks:
        response["enough_charge"] = False
    return page_steps(response, caller, request.first_step)


def _add_needs(response: ReasonResponse, question: Question, route: Route, own: bool) -> None:
    """The time and the charge, as execute would count them. `own`: from where the robot is."""
    situation, world = question.situation, question.situation.world
    readings, battery = situation.readings, situation.settings.battery
    trip, to_dock = along(situation, route.edges, question.lead_in), question.goal in world.docks
    manoeuvres = bool(route.edges or question.lead_in) * (to_dock + bool(own and readings.docked))
    response["eta_s"] = round(trip.seconds.mean + manoeuvres * situation.settings.docking_s, 1)
    metres = question.lead_in + float(world.metres[route.edges].sum())
    needed = max(charge_budget(trip, situation), readings.drain * metres) + battery.noise
    if not to_dock:
        if (home := way_home(situation, question.goal, roughly=True)) is None and world.docks:
            response["note"] = f"{response['note']} No dock can be reached from there.".strip()
            return
        floor = battery.resume if readings.battery_low else battery.low
        needed = max(needed + (home.charge if home else 0.0) + battery.reserve, floor)
    elif own and readings.pose:
        try:
            keep_on_charge(situation, Order("", world.places[question.goal]), readings.pose.point)
        except BrainError:
            needed = max(needed, battery.resume)
    response["charge_needed"] = math.ceil(needed * 10) / 10
    if readings.battery is not None:
        response["enough_charge"] = readings.battery >= needed


class CarrierRequest(Request):
    battery: float | None = Field(None, ge=0, le=100, description="Percent. Default: the robot's.")
    goal: Name = Field(description="The place you mean to reach.")
    density: Annotated[dict[Name, float], at_most(MOST_NAMED)] = Field(
        {}, description="Interest by place. 3 or less is soft."
    )


class CarrierResponse(Limits):
    battery: Annotated[float | None, Field(description="Percent; null if none is known.")]
    note: str


def carrier_report(request: CarrierRequest, situation: Situation) -> CarrierResponse:
    """Turn a battery level and densities into hard and soft lists. It changes nothing.

    Below 20% every place but the docks is hard. A density of 3 or less makes a place soft. An
    attached robot's own constraints are included, and values given here cannot lift them. Do not
    pass a low-battery hard list on a trip to a dock: that trip is exempt.
    """
    world, readings, settings = situation.world, situation.readings, situation.settings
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
