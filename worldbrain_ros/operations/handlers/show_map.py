"""A picture of how things stand."""

from __future__ import annotations

import base64
from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.constraints.rules import caller_rules
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.planning.routes import Route, explain_no_route
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.operations.operation import Name
from worldbrain_ros.operations.route_query import RouteRequest, ask
from worldbrain_ros.report.pages.floors import has_floors
from worldbrain_ros.report.picture.snapshot import approach_to, route_in, snapshot
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission.runner import MissionRunner


class MapRequest(RouteRequest):
    goal: Name = Field("", description="Of the route. Default: the mission's.")


class MapResponse(TypedDict):
    world: str
    path: Annotated[list[str], Field(description="The route that is drawn.")]
    text: str
    png_base64: NotRequired[Annotated[str, Field(description="Over MCP, an image block instead.")]]


def show_map(
    request: MapRequest, caller: Caller, situation: Situation, runner: MissionRunner | None
) -> MapResponse:
    """A picture of the map, the constraints, the robot and a route.

    With a goal it draws the route that reason would give. Without, the latest mission's.
    """
    world, route = situation.world, []
    approach = []
    if request.goal:
        question = ask(situation, request, caller)
        costs, answer = question.binding, question.answer()
        if isinstance(answer, Route):
            route = answer.places(world)
            text = f"The route to {world.places[question.goal]}, at cost {answer.cost:g}."
        else:
            text = " ".join(explain_no_route(costs, answer)[1])
    elif request.start is not None:
        raise BrainError(Code.INVALID_ARGUMENT, "start needs a goal.")
    else:
        costs = situation.costs.plus(caller_rules(world, request.hard, request.soft))
        text = "No route is drawn. Give a goal to see one."
        mission = runner.latest if runner else None
        if runner and mission:
            route, live = route_in(world, mission["path"]), runner.state.mission
            approach = approach_to(mission["at"], live.plan if live else None)
            if route or approach:
                to = f" to {mission['goal']}" * bool(approach)
                text = f"The route of mission {mission['id']}{to} ({mission['state']})."
    if has_floors(world) and situation.floor:
        text += f" The robot is on floor {situation.floor}."
    png = snapshot(situation, costs, route, approach)
    return {
        "world": world.name,
        "path": world.named(route),
        "text": text,
        "png_base64": base64.b64encode(png).decode(),
    }
