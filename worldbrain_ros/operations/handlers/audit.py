"""A route with its evidence, checked by code that had no part in finding it."""

from __future__ import annotations

import logging
import math
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.learning.knowledge import Knowledge
from worldbrain_ros.core.planning.certificates import covers, make_bundle
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.robot.occupancy_filter import Fused
from worldbrain_ros.operations.handlers.knowledge import EntryView, entry_view
from worldbrain_ros.operations.handlers.reason import (
    ReasonResponse,
    Step,
    page_steps,
    respond,
    unanswerable,
)
from worldbrain_ros.operations.operation import MOST_LISTED, Name
from worldbrain_ros.operations.route_query import EXEMPTION, RouteRequest, ask, laid_out
from worldbrain_ros.operations.views import ConstraintView, ForecastView, PoseView, pose_view
from worldbrain_ros.proof.checker import Verdict, verify
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.recent_audits import RecentAudits
from worldbrain_ros.runtime.sensors import SensorState, Surroundings

logger = logging.getLogger(__name__)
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


def audit(
    request: RouteRequest,
    caller: Caller,
    situation: Situation,
    knowledge: Knowledge,
    sensors: SensorState,
    audits: RecentAudits,
) -> AuditResponse:
    """Plan as reason does, and have an independent checker prove the route. Rely on it only if
    status is valid.

    It gives five sections: summary, details, evidence, constraints and unknown. Status "valid"
    means that the route is proved cheapest. "warning" means no route, too little charge, or a
    missing input. "invalid" means that a check failed or could not run.
    """
    return _audit(request, caller, situation, knowledge, sensors, audits)[0]


class BundleRequest(RouteRequest):
    goal: Name = Field("", description="The place to reach.")
    digest: Name = Field("", description="In place of a route: the digest of a recent audit.")


class BundleResponse(TypedDict):
    audit: AuditResponse | None
    bundle: dict[str, Any] | None


def audit_bundle(
    request: BundleRequest,
    caller: Caller,
    situation: Situation,
    knowledge: Knowledge,
    sensors: SensorState,
    audits: RecentAudits,
) -> BundleResponse:
    """An audit with the self-contained bundle that `worldbrain verify` checks."""
    if not request.digest:
        response, bundle = _audit(request, caller, situation, knowledge, sensors, audits)
        return {"audit": response, "bundle": bundle}
    return {"audit": None, "bundle": audits.bundle(request.digest)}


def _audit(
    request: RouteRequest,
    caller: Caller,
    situation: Situation,
    knowledge: Knowledge,
    sensors: SensorState,
    audits: RecentAudits,
) -> tuple[AuditResponse, dict[str, Any] | None]:
    unknown = sensors.unknowns(situation.readings)
    sections = partial(_sections, situation, knowledge, sensors)
    try:
        question = ask(situation, request, caller)
    except BrainError as error:
        reasoned = unanswerable(situation, error, unknown)
        unasked = sections(reasoned, _NOT_CHECKED)
        unasked["verdict"]["valid"] = False  # Nothing failed, but nothing was proved either.
        return unasked, None
    plan = bundle = None
    try:
        answer = question.answer()
        reasoned = page_steps(respond(question, answer, knowledge, unknown), caller)
        plan = laid_out(question, answer)
        ends = question.start, question.goal
        remake = partial(make_bundle, question.costs, *ends, answer, plan, situation.settings)
        verdict = verify(bundle := remake())
        audits.add(verdict.digest, remake)
    except Exception as error:  # A check that could not run is a failed one.
        logger.exception("An audit could not run")
        plan = None
        verdict = Verdict(False, f"The check could not run: {error!r}.", "")
        fault = BrainError(Code.INTERNAL, verdict.reason)
        reasoned = unanswerable(situation, fault, unknown)
    response = sections(reasoned, verdict, plan)
    response["evidence"]["readings"] |= {
        "battery": situation.readings.battery,
        "pose": pose_view(situation.readings.pose),
    }
    if question.binding is not question.costs:
        response["constraints"]["exemptions"].append(EXEMPTION)
    return response, bundle


def _sections(
    situation: Situation,
    knowledge: Knowledge,
    sensors: SensorState,
    reasoned: ReasonResponse,
    verdict: Verdict,
    plan: Plan | None = None,
) -> AuditResponse:
    world, settings = situation.world, situation.settings
    steps, found = reasoned["steps"], not reasoned["U"]
    covered = covers(plan) if plan and verdict.valid else None
    unknown = reasoned["unknown"] + reasoned["reason"]
    if found and sensors.attached and reasoned["forecast"] is None:
        unknown.append("A place on the route has no coordinates, so its charge is unknown.")
    status: Literal["valid", "warning", "invalid"] = "valid"
    if not verdict.valid:
        status = "invalid"
    elif unknown or covered is False:
        status = "warning"
    exemptions = []
    if plan and plan.direct and plan.spare() < settings.battery.reserve:
        exemptions.append("A direct trip to a dock may use the reserve.")
    told = [] if found or not verdict.valid else reasoned["reason"]
    entries = knowledge.entries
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
            "contracts": _triples(steps, plan, settings.battery.noise),
            "note": reasoned["note"],
        },
        "evidence": {
            "weights": [{"transition": f"{s['state']}→{s['result']}", "w": s["w"]} for s in steps],
            "readings": _readings(
                sensors.surroundings, [*reasoned["path"], *reasoned["soft"], *reasoned["hard"]]
            ),
            "experience": [
                entry_view(entries[transition], knowledge, world, settings)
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


def _readings(around: Surroundings, names: list[str]) -> SensorReadings:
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
