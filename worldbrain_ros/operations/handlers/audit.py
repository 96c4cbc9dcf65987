"""A route with its evidence, checked by code that had no part in finding it."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.planning.certificates import covers, make_bundle
from worldbrain_ros.core.planning.energy import guard
from worldbrain_ros.core.planning.graph_entry import Join
from worldbrain_ros.core.planning.plan import Plan, lay_out
from worldbrain_ros.core.planning.routes import NoRoute, Route
from worldbrain_ros.core.robot.occupancy_filter import Fused
from worldbrain_ros.operations.handlers import reason as reasoning
from worldbrain_ros.operations.handlers.knowledge import EntryView, entry_view
from worldbrain_ros.operations.handlers.reason import Question, ReasonResponse, RouteRequest, Step
from worldbrain_ros.operations.operation import MOST_LISTED, Name
from worldbrain_ros.operations.views import ConstraintView, ForecastView, PoseView, pose_view
from worldbrain_ros.proof.checker import Verdict, verify
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.runtime import Runtime

logger = logging.getLogger(__name__)
_RECENT = 16  # audits whose bundles can still be fetched by digest
_MAY_NOT_LAST = "The charge may run out on the way, but a direct trip to a dock is still allowed."
_NOT_CHECKED = Verdict(True, "There is no claim to check.", "")


class SummarySection(TypedDict):
    text: str
    route: Annotated[Literal["optimal", "unknown"], Field(description="The status of reason.")]
    code: str
    path: list[str]
    cost: float | None
    charge_covered: Annotated[bool | None, Field(description="Null if no charge is known.")]


class DetailsSection(TypedDict):
    steps: list[Step]
    expanded: int
    forecast: ForecastView | None
    contracts: Annotated[list[str], Field(description="Each step as {P} move {Q}.")]
    note: str


class EdgeWeight(TypedDict):
    transition: str
    w: float


class Fusion(TypedDict):
    """How occupancy readings were fused: a contraction, iterated to its fixed point."""

    factor: float
    iterations: int
    error_bound: float


class SensorReadings(TypedDict):
    """Occupancy and density are given for places on the route and constrained ones."""

    battery: float | None
    pose: PoseView | None
    occupancy: dict[str, float]
    believed_occupancy: dict[str, float]
    density: dict[str, float]
    fusion: Fusion | None


class EvidenceSection(TypedDict):
    weights: list[EdgeWeight]
    readings: SensorReadings
    experience: list[EntryView]


class ConstraintsSection(TypedDict):
    hard: list[str]
    soft: list[str]
    rules: list[ConstraintView]
    exemptions: list[str]


class CheckerVerdict(TypedDict):
    valid: bool
    reason: str


class AuditResponse(TypedDict):
    status: Literal["valid", "warning", "invalid"]
    verdict: CheckerVerdict
    digest: Annotated[str, Field(description="Of the inputs, for `worldbrain verify --digest`.")]
    summary: SummarySection
    details: DetailsSection
    evidence: EvidenceSection
    constraints: ConstraintsSection
    unknown: list[str]


def audit(runtime: Runtime, request: RouteRequest, caller: Caller) -> AuditResponse:
    """Plan a route as reason does, and have an independent checker verify the result.

    It gives five sections: summary, details, evidence, constraints and unknown. Status "valid"
    means that the route is proved cheapest. "warning" means no route, too little charge, or a
    missing input. "invalid" means that a check failed or could not run: do not rely on the route.
    """
    return _audit(runtime, request, caller)[0]


class BundleRequest(RouteRequest):
    goal: Name = Field("", description="The place to reach.")
    digest: Name = Field("", description="In place of a route: the digest of a recent audit.")


class BundleResponse(TypedDict):
    audit: AuditResponse | None
    bundle: dict[str, Any] | None


def audit_bundle(runtime: Runtime, request: BundleRequest, caller: Caller) -> BundleResponse:
    """An audit with the self-contained bundle that `worldbrain verify` checks."""
    if not request.digest:
        response, bundle = _audit(runtime, request, caller)
        return {"audit": response, "bundle": bundle}
    if (remake := runtime.recent_audits.get(request.digest)) is None:
        reason = f"digest: it is not that of one of this process's last {_RECENT} audits."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return {"audit": None, "bundle": remake()}


def _audit(
    runtime: Runtime, request: RouteRequest, caller: Caller
) -> tuple[AuditResponse, dict[str, Any] | None]:
    situation = runtime.situation()
    try:
        question = reasoning.ask(situation, request)
    except BrainError as error:
        reasoned = reasoning.unanswerable(runtime, situation, error)
        unasked = _sections(runtime, reasoned, _NOT_CHECKED)
        unasked["verdict"]["valid"] = False  # Nothing failed, but nothing was proved either.
        return unasked, None
    plan = bundle = None
    try:
        answer = question.answer()
        reasoned = reasoning.page_steps(reasoning.respond(runtime, question, answer), caller)
        plan = laid_out(question, answer)
        ends = question.start, question.goal
        remake = partial(make_bundle, question.costs, *ends, answer, plan, situation.settings)
        verdict = verify(bundle := remake())
        _remember(runtime, verdict.digest, remake)
    except Exception as error:  # A check that could not run is a failed one.
        logger.exception("An audit could not run")
        plan = None
        verdict = Verdict(False, f"The check could not run: {error!r}.", "")
        fault = BrainError(Code.INTERNAL, verdict.reason)
        reasoned = reasoning.unanswerable(runtime, situation, fault)
    response = _sections(runtime, reasoned, verdict, plan)
    response["evidence"]["readings"] |= {
        "battery": situation.readings.battery,
        "pose": pose_view(situation.readings.pose),
    }
    if question.binding is not question.costs:
        response["constraints"]["exemptions"].append(reasoning.EXEMPTION)
    return response, bundle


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


def _remember(runtime: Runtime, digest: str, remake: Callable[[], dict[str, Any]]) -> None:
    others = [item for item in runtime.recent_audits.items() if item[0] != digest]
    runtime.recent_audits = dict([*others, (digest, remake)][-_RECENT:])


def _sections(
    runtime: Runtime, reasoned: ReasonResponse, verdict: Verdict, plan: Plan | None = None
) -> AuditResponse:
    steps, found = reasoned["steps"], not reasoned["U"]
    covered = covers(plan) if plan and verdict.valid else None
    unknown = reasoned["unknown"] + reasoned["reason"]
    if found and runtime.runner and reasoned["forecast"] is None:
        unknown.append("A place on the route has no coordinates, so its charge is unknown.")
    status: Literal["valid", "warning", "invalid"] = "valid"
    if not verdict.valid:
        status = "invalid"
    elif unknown or covered is False:
        status = "warning"
    exemptions = []
    if plan and plan.direct and plan.spare() < runtime.settings.battery.reserve:
        exemptions.append("A direct trip to a dock may use the reserve.")
    told = [] if found or not verdict.valid else reasoned["reason"]
    entries = runtime.knowledge.entries
    return {
        "status": status,
        "verdict": {"valid": verdict.valid, "reason": verdict.reason},
        "digest": verdict.digest,
        "summary": {
            "text": " ".join((*told, verdict.reason, plan.note if plan else "")).strip(),
            "route": reasoned["status"] if verdict.valid else "unknown",
            "code": reasoned["code"] if verdict.valid else Code.CHECK_FAILED.value,
            "path": reasoned["path"],
            "cost": reasoned["cost"],
            "charge_covered": covered,
        },
        "details": {
            "steps": steps,
            "expanded": reasoned["expanded"],
            "forecast": reasoned["forecast"],
            "contracts": _triples(steps, plan, runtime.settings.battery.noise),
            "note": reasoned["note"],
        },
        "evidence": {
            "weights": [{"transition": f"{s['state']}→{s['result']}", "w": s["w"]} for s in steps],
            "readings": _readings(
                runtime, [*reasoned["path"], *reasoned["soft"], *reasoned["hard"]]
            ),
            "experience": [
                entry_view(runtime, entries[transition])
                for transition in pairwise(reasoned["path"][: len(steps) + 1])
                if transition in entries
            ],
        },
        "constraints": {
            "hard": reasoned["hard"],
            "soft": reasoned["soft"],
            "rules": reasoned["constraints"],
            "exemptions": exemptions,
        },
        "unknown": unknown,
    }


def _triples(steps: list[Step], plan: Plan | None, noise: float) -> list[str]:
    charges = [""] * (len(steps) + 1)
    if plan and plan.battery is not None:
        levels = [(plan.battery - noise, plan.battery + noise), *plan.levels]
        charges = [f", charge {low:.1f} to {min(high, 100):.1f}%" for low, high in levels]
    return [
        f"{{at {s['state']}{before}, may enter {s['result']}}} "
        f"{s['action']} {{at {s['result']}{after}}}"
        for s, (before, after) in zip(steps, pairwise(charges), strict=False)
    ]


def _readings(runtime: Runtime, names: list[str]) -> SensorReadings:
    around = runtime.sensors.surroundings
    index, fused = around.active.world.names.exact, around.fused
    names = [name for name in dict.fromkeys(names) if name in index][:MOST_LISTED]

    def by_name(values: Any) -> dict[str, float]:
        found = {} if values is None else {name: float(values[index[name]]) for name in names}
        return {name: round(value, 1) for name, value in found.items() if not math.isnan(value)}

    return {
        "battery": None,
        "pose": None,
        "occupancy": by_name(around.occupancy),
        "believed_occupancy": by_name(fused and fused.values),
        "density": {name: around.density[name] for name in names if name in around.density},
        "fusion": None if fused is None else _fusion(fused),
    }


def _fusion(fused: Fused) -> Fusion:
    return {
        "factor": fused.factor,
        "iterations": fused.iterations,
        "error_bound": fused.error_bound,
    }
