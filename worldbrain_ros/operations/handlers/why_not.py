"""Why a route was not taken. Asking changes nothing."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.rules import Costs, Kind, Rule
from worldbrain_ros.core.constraints.zones import RULE_SOURCES
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.planning.routes import NoRoute, Route
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.why_not import (
    ROUNDING,
    ExpectedRoute,
    Lifting,
    Restrictions,
    lifted,
    rules_behind,
    smallest_lifting,
)
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.operations.handlers.reason import STEPS_FOR_AN_AGENT
from worldbrain_ros.operations.operation import MOST_LISTED, Name, Names
from worldbrain_ros.operations.route_query import Question, RouteRequest, ask
from worldbrain_ros.runtime.caller import Caller

ALL_BUT_DOCKS = "every place but the docks"
_MOST_RULES = 5  # named in the text


class WhyNotRequest(RouteRequest):
    via: Annotated[list[Name], Field(max_length=10)] | Name = Field(
        [], description="Places to pass, in order."
    )
    path: Names = Field([], description="Or the whole route.")


class Terms(TypedDict):
    w: Annotated[float, Field(description="With the price of any wait for a door or a lift.")]
    soft: float
    risk: float
    cost: Annotated[float, Field(description="w + soft + risk.")]


class StepTerms(Terms):
    transition: str


class RouteTerms(Terms):
    path: list[str]
    steps: Annotated[list[StepTerms], Field(description="Long lists are cut short.")]


class Constraint(TypedDict):
    """One rule on one place or edge. The battery rule counts once."""

    kind: Kind
    target: Annotated[str, Field(description="A place, or for kind closed, an edge as A→B.")]
    source: str
    reason: str


class WhyNotResponse(TypedDict):
    outcome: Annotated[
        Literal["chosen", "tie", "dearer", "forbidden", "impossible"],
        Field(description="Of the expected route. Impossible: the edges for it do not exist."),
    ]
    text: str
    chosen: Annotated[RouteTerms | None, Field(description="What reason gives, if anything.")]
    expected: Annotated[RouteTerms | None, Field(description="If forbidden, as if it were not.")]
    difference: Annotated[Terms | None, Field(description="Expected less chosen.")]
    forbidden_by: list[Constraint]
    lift: Annotated[list[Constraint], Field(description="Without these, it would be chosen.")]
    lifting: Annotated[
        Literal["needless", "smallest", "sufficient", "futile", "undecided"],
        Field(
            description="Smallest: no fewer would do. Futile: no lifting would do. Sufficient "
            "and undecided: the search reached its bound, with or without a set that works."
        ),
    ]


def why_not(request: WhyNotRequest, caller: Caller, situation: Situation) -> WhyNotResponse:
    """Why reason does not give the route by via or path. With neither: what would open a route.

    It gives that route's cost term by term beside the chosen route's, or what forbids it, and a
    smallest set of constraints without which it would be chosen. It changes nothing.
    """
    question, expectation = _expectation(situation, request, caller)
    world, answer = question.costs.world, question.answer()
    chosen = _terms(question.binding, answer) if isinstance(answer, Route) else None
    # The battery rule forbids the goal itself, so it is in every set, and once is enough.
    costs = (
        question.binding
        if expectation.met_by([expectation.start])
        else question.binding.without("battery")
    )
    battery = [_constraint(world, r, 0) for r in question.binding.rules if r not in costs.rules]

    def named(limits: Restrictions) -> list[Constraint]:
        return battery + [_constraint(world, *cause) for cause in rules_behind(costs, limits)]

    response: WhyNotResponse = {
        "outcome": "impossible",
        "text": "",
        "chosen": chosen,
        "expected": None,
        "difference": None,
        "forbidden_by": [],
        "lift": [],
        "lifting": "futile",
    }
    if (obstacles := expectation.obstacles(costs)) is None:
        response["text"] = _missing_edges(costs, expectation)
        return response
    opened = lifted(costs, obstacles[1])
    met = isinstance(answer, Route) and expectation.met_by(answer.places(world))
    route = answer if met else expectation.route(opened)
    assert isinstance(route, Route)
    response["expected"] = expected = _terms(opened, route)
    response["forbidden_by"] = named(obstacles[1])
    response["difference"] = chosen and _less(expected, chosen)
    if met:
        response["outcome"], response["lifting"] = "chosen", "needless"
    else:
        tie = chosen and expected["cost"] <= chosen["cost"] * (1 + ROUNDING)
        response["outcome"] = (
            "forbidden" if response["forbidden_by"] else "tie" if tie else "dearer"
        )
        lifting = smallest_lifting(costs, expectation)
        response["lift"] = [] if lifting.limits is None else named(lifting.limits)
        response["lifting"] = _verdict(lifting)
    response["text"] = " ".join(_why(response))
    del response["forbidden_by"][MOST_LISTED:], response["lift"][MOST_LISTED:]
    return response


def _expectation(
    situation: Situation, request: WhyNotRequest, caller: Caller
) -> tuple[Question, ExpectedRoute]:
    names = situation.world.names
    via = [request.via] if isinstance(request.via, str) else request.via
    if not request.path:
        question = ask(situation, request, caller)
        stops = (*(names.resolve(name, "via") for name in via), question.goal)
        return question, ExpectedRoute(question.start, stops, exact=False)
    if via:
        raise BrainError(Code.INVALID_ARGUMENT, "Give via or path, not both.")
    path = [names.resolve(name, "path") for name in request.path]
    start = request.path[0] if request.start is None else request.start
    question = ask(situation, request.model_copy(update={"start": start}), caller)
    if (path[0], path[-1]) != (question.start, question.goal):
        reason = "path: it must begin at the start and end at the goal. For a part of it, use via."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return question, ExpectedRoute(path[0], tuple(path[1:]), exact=True)


def _missing_edges(costs: Costs, expectation: ExpectedRoute) -> str:
    world, free = costs.world, replace(costs, rules=())
    a, b = next(
        world.named(pair)
        for pair in pairwise((expectation.start, *expectation.stops))
        if isinstance(ExpectedRoute(pair[0], pair[1:], expectation.exact).route(free), NoRoute)
    )
    if expectation.exact:
        return f"There is no edge {arrow((a, b))}."
    return f"No edges lead from {a} to {b}, whatever the constraints."


def _verdict(lifting: Lifting) -> Literal["smallest", "sufficient", "futile", "undecided"]:
    if lifting.limits is None:
        return "futile" if lifting.certain else "undecided"
    return "smallest" if lifting.certain else "sufficient"


def _constraint(world: World, cause: Rule, target: int) -> Constraint:
    label = ALL_BUT_DOCKS if cause.source == "battery" else cause.label(world, target)
    return {"kind": cause.kind, "target": label, "source": cause.source, "reason": cause.reason}


def _terms(costs: Costs, route: Route) -> RouteTerms:
    world, soft = costs.world, set(costs.targets("soft").tolist())
    steps: list[StepTerms] = []
    for edge in route.edges:
        w, risk = float(costs.w[edge]), costs.risk.get(edge, 0.0)
        toll = costs.soft_cost if int(world.dst[edge]) in soft else 0.0
        name = arrow(world.transition(edge))
        steps.append(
            {"transition": name, "w": w, "soft": toll, "risk": risk, "cost": w + risk + toll}
        )
    return {
        "path": world.named(route.places(world)),
        "w": math.fsum(step["w"] for step in steps),
        "soft": math.fsum(step["soft"] for step in steps),
        "risk": math.fsum(step["risk"] for step in steps),
        "cost": route.cost,
        "steps": steps[: STEPS_FOR_AN_AGENT // 2],
    }


def _less(a: Terms, b: Terms) -> Terms:
    return {
        "w": a["w"] - b["w"],
        "soft": a["soft"] - b["soft"],
        "risk": a["risk"] - b["risk"],
        "cost": a["cost"] - b["cost"],
    }


def _why(response: WhyNotResponse) -> list[str]:
    def told(constraints: list[Constraint]) -> str:
        return listing([f"{c['kind']} on {c['target']} ({c['source']})" for c in constraints])

    def priced(terms: Terms) -> str:
        return "{cost:g} (w {w:g}, soft {soft:g}, risk {risk:g})".format_map(terms)

    chosen, expected, lift = response["chosen"], response["expected"], response["lift"]
    assert expected is not None
    if response["outcome"] == "chosen":
        return [f"That is the chosen route. It costs {priced(expected)}."]
    sentences = [f"It costs {priced(expected)}."]
    if forbidden := response["forbidden_by"]:
        sentences = [f"It is forbidden by {told(forbidden)}.", f"It would cost {priced(expected)}."]
    sentences.append(f"The chosen route costs {priced(chosen)}." if chosen else "No route is open.")
    if response["outcome"] == "tie":
        sentences.append("They tie, and ties always break the same way.")
    works = f"Lifting {told(lift)} would make it the chosen route"
    remedy = {
        "smallest": f"{works}, and no fewer would.",
        "sufficient": f"{works}. Fewer might: the search reached its bound.",
        "futile": "No lifting of constraints would make it cheaper than every other route.",
        "undecided": "The search reached its bound before it found a lifting, or ruled one out.",
    }
    sentences.append(remedy[response["lifting"]])
    rules = dict.fromkeys(c["reason"] for c in (*forbidden, *lift) if c["source"] in RULE_SOURCES)
    sentences += [f"That is under {label}." for label in list(rules)[:_MOST_RULES]]
    if max(len(lift), len(forbidden)) > MOST_LISTED:
        sentences.append(f"Lists are cut at {MOST_LISTED}.")
    return sentences
