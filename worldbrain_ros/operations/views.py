"""Parts that several answers share."""

from __future__ import annotations

from itertools import islice
from typing import Annotated, TypeVar
from weakref import WeakKeyDictionary

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.constraints.rules import Costs, Kind
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.travel import Estimate
from worldbrain_ros.core.planning.plan import along
from worldbrain_ros.core.planning.routes import Route
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.names import UnknownPlace
from worldbrain_ros.operations.operation import MOST_LISTED


class ConstraintView(TypedDict):
    """One rule: what it covers, who set it and why."""

    kind: Kind
    source: str
    reason: str
    targets: Annotated[list[str], Field(description="Places, or for kind closed, edges as A→B.")]
    count: Annotated[int, Field(description="How many it covers. Long lists are cut short.")]


class Limits(TypedDict):
    hard: Annotated[list[str], Field(description="Places that are never entered.")]
    soft: Annotated[list[str], Field(description="Places that cost extra to enter.")]
    constraints: list[ConstraintView]


class Candidates(TypedDict):
    candidates: NotRequired[
        Annotated[list[str], Field(description="With unknown_place: what the name may have meant.")]
    ]


Response = TypeVar("Response", bound=Candidates)


def with_candidates(answer: Response, error: BrainError | None) -> Response:
    if isinstance(error, UnknownPlace):
        answer["candidates"] = error.candidates
    return answer


class PoseView(TypedDict):
    x: float
    y: float
    yaw: float


class Interval(TypedDict):
    mean: float
    low: float
    high: float


class ForecastView(TypedDict):
    metres: float
    seconds: Interval
    charge: Annotated[Interval, Field(description="Percent of the battery.")]
    learned: Annotated[bool, Field(description="False while it rests on parameters alone.")]
    gauged: Annotated[bool, Field(description="Whether the charge is learned too, not just time.")]


_limits: WeakKeyDictionary[Costs, Limits] = WeakKeyDictionary()


def limits(costs: Costs) -> Limits:
    """The constraints by name. Each list is cut at MOST_LISTED."""
    world = costs.world
    if (known := _limits.get(costs)) is None:
        known = _limits[costs] = {
            "hard": world.named(costs.targets("hard")[:MOST_LISTED].tolist()),
            "soft": world.named(costs.targets("soft")[:MOST_LISTED].tolist()),
            "constraints": [
                {
                    "kind": rule.kind,
                    "source": rule.source,
                    "reason": rule.reason,
                    "targets": [rule.label(world, t) for t in islice(rule.targets, MOST_LISTED)],
                    "count": len(rule.targets),
                }
                for rule in costs.rules
            ],
        }
    return {
        "hard": list(known["hard"]),
        "soft": list(known["soft"]),
        "constraints": [{**c, "targets": list(c["targets"])} for c in known["constraints"]],
    }


def cut_short(costs: Costs) -> list[str]:
    """A sentence for each list that `limits` does not give whole."""
    kinds: tuple[Kind, ...] = ("hard", "soft")
    counts = {kind: len(costs.targets(kind)) for kind in kinds}
    return [
        f"{kind} lists the first {MOST_LISTED} of {count} places."
        for kind, count in counts.items()
        if count > MOST_LISTED
    ]


def pose_view(pose: Pose | None) -> PoseView | None:
    if pose is None:
        return None
    return {"x": round(pose.x, 3), "y": round(pose.y, 3), "yaw": round(pose.yaw, 3)}


def forecast_view(situation: Situation, route: Route, lead_in: float) -> ForecastView | None:
    """Predicted time and charge; None if a place on the route has no coordinates."""
    metres = [lead_in, *situation.world.metres[route.edges].tolist()]
    if not (total := sum(metres)) >= 0:
        return None
    forecast = along(situation, route.edges, lead_in)
    return {
        "metres": round(total, 3),
        "seconds": _interval(forecast.seconds),
        "charge": _interval(forecast.charge),
        "learned": forecast.learned,
        "gauged": forecast.gauged,
    }


def _interval(estimate: Estimate) -> Interval:
    return {
        "mean": round(estimate.mean, 3),
        "low": round(estimate.low, 3),
        "high": round(estimate.high, 3),
    }
