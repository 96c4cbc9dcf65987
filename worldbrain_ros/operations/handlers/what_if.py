"""Planning as if things stood otherwise. It changes nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.rules import Costs, Kind, battery_rule, rule
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.planning.certificates import covers
from worldbrain_ros.core.planning.routes import NoRoute, explain_no_route
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.why_not import lifted, rules_behind
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.operations.edges import EdgeOrPair, EdgeRequest, as_edge
from worldbrain_ros.operations.handlers.why_not import ALL_BUT_DOCKS
from worldbrain_ros.operations.operation import MOST_LISTED, MOST_NAMED, Name, Request
from worldbrain_ros.operations.route_query import RouteRequest, ask, laid_out, terms_for
from worldbrain_ros.operations.views import ForecastView, forecast_view
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.sensors import SensorState


class Lift(Request):
    kind: Kind = Field(description="The constraint's kind.")
    target: str = Field(max_length=1000, description="A place, or an edge as A→B.")
    source: Name = Field("", description="Default: every source.")
    reason: str = Field("", max_length=1000, description="Ignored.")


class WhatIfRequest(RouteRequest):
    battery: float | None = Field(None, ge=0, le=100, description="Percent to suppose.")
    closed: Annotated[list[EdgeOrPair], at_most(MOST_NAMED)] = Field(
        [], description="Edges. [from, to] is both ways."
    )
    lift: Annotated[list[Lift], at_most(MOST_LISTED)] = Field(
        [], description="Constraints, as why_not lists them."
    )


class Outlook(TypedDict):
    status: Literal["optimal", "unknown"]
    code: Annotated[str, Field(description="Why there is no route, or too little charge.")]
    path: list[str]
    cost: float | None
    forecast: ForecastView | None
    battery: float | None
    charge_left: Annotated[
        float | None, Field(description="The least percent left after the trip and the way home.")
    ]
    charge_covered: Annotated[bool | None, Field(description="Null if no charge is known.")]
    note: str


class Change(TypedDict):
    """Supposed less actual. A figure is null unless both have it."""

    same_path: bool
    cost: float | None
    metres: float | None
    seconds: float | None
    charge: float | None


class WhatIfResponse(TypedDict):
    text: str
    actual: Annotated[Outlook, Field(description="As things stand.")]
    supposed: Outlook
    difference: Change
    unknown: Annotated[list[str], Field(description="Inputs that are missing or stale.")]


def what_if(
    request: WhatIfRequest, caller: Caller, situation: Situation, sensors: SensorState
) -> WhatIfResponse:
    """Compare a route as things stand with one under a supposition. It changes nothing.

    Suppose another battery level, more hard or soft places, closed edges, or lifted constraints.
    Each side has its predicted time and charge, and whether the charge covers the way home. execute
    still goes by the robot's real battery and constraints.
    """
    actual = _outlook(situation, RouteRequest(start=request.start, goal=request.goal), caller)
    if request.lift and situation.zones:  # Settle the rules first, or they would come back.
        situation = replace(
            terms_for(situation, request, caller).bind(situation), zones=(), entry=None
        )
        situation = replace(situation, obstacles=replace(situation.obstacles, zones=()))
    supposed = _outlook(_suppose(situation, request), request, caller)
    figures = [_figures(outlook) for outlook in (supposed, actual)]
    cost, metres, seconds, charge = (
        None if a is None or b is None else round(a - b, 9) for a, b in zip(*figures, strict=True)
    )
    return {
        "text": f"As things stand: {_in_brief(actual)} Supposing that: {_in_brief(supposed)}",
        "actual": actual,
        "supposed": supposed,
        "difference": {
            "same_path": actual["path"] == supposed["path"],
            "cost": cost,
            "metres": metres,
            "seconds": seconds,
            "charge": charge,
        },
        "unknown": sensors.unknowns(situation.readings),
    }


def _suppose(situation: Situation, request: WhatIfRequest) -> Situation:
    world, costs, readings = situation.world, situation.costs, situation.readings
    if request.battery is not None:
        levels = situation.settings.battery
        low = request.battery < (levels.resume if readings.battery_low else levels.low)
        readings = replace(readings, battery=request.battery, battery_low=low)
        costs = costs.without("battery")
        if low:
            costs = costs.plus(battery_rule(world, situation.settings))
    if request.lift:
        costs = _lift(situation.costs, costs, request.lift)
    edges = [edge for closed in request.closed for edge in _edges(world, as_edge(closed))]
    costs = costs.plus(rule("closed", "caller", "supposed closed", edges))
    return replace(situation, costs=costs, readings=readings)


def _edges(world: World, closed: EdgeRequest) -> list[int]:
    if pairs := closed.directions(world, "closed"):
        return [edge for pair in pairs for edge in world.edges_between(*pair)]
    missing = arrow((closed.start, closed.to))
    raise BrainError(Code.INVALID_ARGUMENT, f"closed: there is no edge {missing}.")


def _lift(in_force: Costs, costs: Costs, lifts: list[Lift]) -> Costs:
    world = costs.world
    closed: dict[str, list[int]] = {}
    if any(lift.kind == "closed" for lift in lifts):
        for edge in in_force.targets("closed").tolist():
            closed.setdefault(arrow(world.transition(edge)), []).append(edge)
    for lift in lifts:
        if lift.target == ALL_BUT_DOCKS and lift.source in ("", "battery"):
            costs = costs.without("battery")
            continue
        name, targets = lift.target, closed.get(lift.target, [])
        if lift.kind != "closed":
            targets = [world.names.resolve(name, "lift")]
            name = world.places[targets[0]]
        limits = [(lift.kind, target) for target in targets]
        if not any(lift.source in ("", r.source) for r, _ in rules_behind(in_force, limits)):
            raise BrainError(
                Code.INVALID_ARGUMENT,
                f"lift: {name!r} is not {lift.kind} by {lift.source or 'any rule of the robot'}. "
                "To lift a constraint of your own, leave it out of hard or soft.",
            )
        costs = lifted(costs, limits, lift.source)
    return costs


def _outlook(situation: Situation, request: RouteRequest, caller: Caller) -> Outlook:
    outlook: Outlook = {
        "status": "unknown",
        "code": "",
        "path": [],
        "cost": None,
        "forecast": None,
        "battery": situation.readings.battery,
        "charge_left": None,
        "charge_covered": None,
        "note": "",
    }
    try:
        question = ask(situation, request, caller)
    except BrainError as error:
        if error.code is Code.UNKNOWN_PLACE:
            raise
        outlook["code"], outlook["note"] = error.code.value, error.message
        return outlook
    if isinstance(answer := question.answer(), NoRoute):
        code, sentences = explain_no_route(question.binding, answer)
        outlook["code"], outlook["note"] = code.value, " ".join(sentences)
        return outlook
    outlook["status"], outlook["cost"] = "optimal", answer.cost
    outlook["path"] = situation.world.named(answer.places(situation.world))
    outlook["forecast"] = forecast_view(situation, answer, question.lead_in)
    if plan := laid_out(question, answer):
        stranded = plan.home is None and bool(situation.world.docks) and not plan.direct
        outlook["charge_left"] = None if stranded else round(plan.spare(), 3)
        outlook["charge_covered"], outlook["note"] = covers(plan), plan.note
        if not covers(plan):
            outlook["code"] = (Code.NO_WAY_HOME if stranded else Code.INSUFFICIENT_CHARGE).value
    return outlook


def _figures(outlook: Outlook) -> list[float | None]:
    if (forecast := outlook["forecast"]) is None:
        return [outlook["cost"], None, None, None]
    means = forecast["seconds"]["mean"], forecast["charge"]["mean"]
    return [outlook["cost"], forecast["metres"], *means]


def _in_brief(outlook: Outlook) -> str:
    if not (path := outlook["path"]):
        return f"no route. {outlook['note']}"
    shown = path if len(path) <= 12 else [*path[:6], "…", *path[-3:]]
    return f"{' → '.join(shown)} at cost {outlook['cost']:g}. {outlook['note']}".strip()
