"""Questions to the record of what the robot has driven."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.learning.runs import PastMission, Run
from worldbrain_ros.core.world.graph import Transition, World, arrow
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.runtime.mission_index import MissionIndexCache, past_mission
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage

if TYPE_CHECKING:
    from worldbrain_ros.core.insights.similar import Similar

InsightKind = Literal["reliability", "causes", "rules", "similar"]
MOST_RUNS = 20_000  # the newest ones

_ARGUMENTS: dict[InsightKind, tuple[str, ...]] = {
    "reliability": ("path", "epsilon", "delta"),
    "causes": ("path", "versus"),
    "rules": (),
    "similar": ("path", "mission", "limit"),
}


class InsightsRequest(Request):
    question: InsightKind = Field(description="Which.")
    path: list[Name] = Field([], max_length=500, description="Places in order.")
    versus: list[Name] = Field([], max_length=2, description="causes: a second edge.")
    mission: Name = Field("", description="similar: a mission's id.")
    epsilon: float = Field(0.1, ge=0.01, le=0.5, description="reliability: the margin.")
    delta: float = Field(0.05, ge=1e-9, le=0.5, description="reliability: the chance of error.")
    limit: int = Field(10, ge=1, le=20, description="similar: how many.")


class InsightsResponse(TypedDict):
    answer: str
    enough_data: bool
    reliability: NotRequired[
        Annotated[dict[str, Any], Field(description="lower_bound, more_runs, the weakest edges.")]
    ]
    causes: NotRequired[
        Annotated[dict[str, Any], Field(description="dependencies, effects, assumptions.")]
    ]
    rules: NotRequired[
        Annotated[dict[str, Any], Field(description="rules, with support and held_out_accuracy.")]
    ]
    similar: NotRequired[Annotated[dict[str, Any], Field(description="missions, nearest first.")]]


def insights(
    request: InsightsRequest,
    world: World,
    storage: Storage,
    index: MissionIndexCache,
    sensors: SensorState,
) -> InsightsResponse:
    """What past missions show. reliability: of path. causes: why the edge in path fails. rules:
    learned about failure. similar: missions like mission or path.

    reliability is a lower bound on the chance of success. causes gives what outcomes depend on, and
    the success of the edge in path (and versus) once conditions are made equal. rules gives at most
    ten. similar defaults to the latest mission. Reports made through learn do not count.
    """
    question = request.question
    for name, value in request.model_dump(exclude={"question"}, exclude_defaults=True).items():
        if name not in _ARGUMENTS[question]:
            takes = ", ".join(_ARGUMENTS[question]) or "nothing more"
            reason = f"{name}: {value!r:.80} has no use for {question}, which takes {takes}."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
    route = _route(world, request.path, "path")
    details: dict[str, Any]
    if question == "similar":
        example = _example(request.mission, route, storage, sensors)
        details = dict(_similar(index, world, example, request.limit))
    else:
        details = dict(_from_runs(request, route, world, storage.runs.read(world.name, MOST_RUNS)))
    response = InsightsResponse(
        answer=details.pop("answer"), enough_data=details.pop("enough_data")
    )
    response[question] = details
    if not response["enough_data"]:
        driven = storage.runs.worlds()
        if driven and world.name not in driven:
            hint = f" This world is {world.name}. There are runs in: {listing(driven)}."
            response["answer"] += hint
    return response


def _from_runs(
    request: InsightsRequest, route: list[Transition], world: World, runs: list[Run]
) -> Mapping[str, Any]:
    from worldbrain_ros.core.insights.causes import causes
    from worldbrain_ros.core.insights.failure_rules import distil
    from worldbrain_ros.core.insights.reliability import reliability

    if request.question == "rules":
        return distil(runs)
    if request.question == "reliability":
        if not route:
            raise BrainError(Code.INVALID_ARGUMENT, "path: reliability needs a route's places.")
        return reliability(runs, route, request.epsilon, request.delta)
    other = _route(world, request.versus, "versus")
    if len(route) > 1 or (other and not route):
        raise BrainError(Code.INVALID_ARGUMENT, "path: causes needs the two places of one edge.")
    if other and other == route:
        raise BrainError(Code.INVALID_ARGUMENT, "versus: it is the same edge as path.")
    return causes(runs, route + other)


def _route(world: World, names: Sequence[str], field: str) -> list[Transition]:
    route = list(pairwise(world.named(world.names.resolve(name, field) for name in names)))
    if names and not route:
        raise BrainError(Code.INVALID_ARGUMENT, f"{field}: one place is not a route.")
    for transition in route:
        if not world.edges_of(transition):
            reason = f"{field}: there is no edge {arrow(transition)}."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
    return route


def _similar(
    cache: MissionIndexCache, world: World, like: PastMission | None, limit: int
) -> Similar:
    from worldbrain_ros.core.insights.similar import similar

    with cache.of(world.name) as index:
        return similar(index, like or index.latest, limit)


def _example(
    mission: str, route: list[Transition], storage: Storage, sensors: SensorState
) -> PastMission | None:
    if mission and route:
        raise BrainError(Code.INVALID_ARGUMENT, "Give mission or path, not both.")
    if route:
        path = (route[0][0], *(end for _, end in route))
        battery = sensors.readings().battery
        return PastMission("", "", "", path, None, battery, time.localtime().tm_hour)
    if not mission:
        return None
    stored = storage.missions.get(mission)
    if not (stored and stored.get("began")):
        problem = "never drove" if stored else "is not the id of a mission; history lists them"
        raise BrainError(Code.INVALID_ARGUMENT, f"mission: {mission!r} {problem}.")
    return past_mission(stored)
