"""Finding places by words, or by what they are near."""

from __future__ import annotations

import json
from typing import Annotated, cast

import numpy as np
from pydantic import Discriminator, Field, Tag
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.geometry import Floats, Mask
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.word_index import Match
from worldbrain_ros.formats.values import Coordinate
from worldbrain_ros.operations.operation import MOST_LISTED, Name, Request
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.sensors import SensorState

_DEFAULT_BYTES = 1800  # of rows, unless a limit is given
_MOST_ALIASES = 5  # in a row
_MATCHES = ", ".join(match.name.lower() for match in Match)

Near = Annotated[
    Annotated[Name, Tag("name")]
    | Annotated[list[Coordinate], Field(min_length=2, max_length=2), Tag("position")],
    Discriminator(
        lambda near: {str: "name", list: "position"}.get(type(near)),
        custom_error_type="near",
        custom_error_message="give a place's name, or [x, y]",
    ),
]


class FindRequest(Request):
    query: Name = Field("", description="Words in a name, alias, tag or description.")
    near: Near | None = Field(None, description="A place or [x, y]. Default: the robot.")
    limit: int = Field(8, ge=1, le=MOST_LISTED, description="Most rows.")


class PlaceRow(TypedDict):
    name: str
    match: NotRequired[Annotated[str, Field(description=f"With a query: {_MATCHES}.")]]
    at: Annotated[list[float] | None, Field(description="[x, y] in metres.")]
    metres: Annotated[
        float | None, Field(description="In a straight line. Null if unknown, or on another floor.")
    ]
    aliases: NotRequired[list[str]]
    tags: NotRequired[list[str]]
    description: NotRequired[str]
    floor: NotRequired[str]
    dock: NotRequired[bool]
    closed: NotRequired[Annotated[bool, Field(description="It cannot be entered now.")]]


class FindResponse(TypedDict):
    places: list[PlaceRow]
    total: Annotated[int, Field(description="How many match, listed or not.")]
    note: str


def find_places(request: FindRequest, caller: Caller, sensors: SensorState) -> FindResponse:
    """Search places, best first, or list the nearest, with metres in a straight line. Only match
    exact is the place named.
    """
    situation = sensors.situation()
    world, matches = situation.world, None
    metres, note = _distances(situation, request.near)
    if request.query.strip():
        matches = world.names.search(request.query)
        found = np.flatnonzero(matches.score)
        similar = matches.kind[found] == Match.SIMILAR
        found = found[np.lexsort((metres[found], -matches.score[found], similar))]
        if Match.EXACT not in matches.kind[found[:1]]:
            note = f"The query is not the name of one place. {note}".strip()
    else:
        found = np.arange(len(metres)) if note else np.flatnonzero(np.isfinite(metres))
        found = found[np.argsort(metres[found], kind="stable")]

    rows: list[PlaceRow] = []
    for place in found[: request.limit].tolist():
        match = Match(matches.kind[place]) if matches else None
        row = _row(world, place, match, metres[place], _is_closed(situation, place, caller))
        too_long = len(json.dumps([*rows, row])) > _DEFAULT_BYTES
        if rows and too_long and "limit" not in request.model_fields_set:
            break
        rows.append(row)
    return {"places": rows, "total": len(found), "note": note}


def _distances(situation: Situation, near: str | list[float] | None) -> tuple[Floats, str]:
    """The metres to each place, NaN where there are none. If all are unknown, also why."""
    world, floor, pose = situation.world, situation.floor, situation.readings.pose
    if isinstance(near, str):
        place = world.names.resolve(near, "near")
        at, floor = world.position(place), world.floor(place)
        lacking = f"{world.places[place]} has no position"
    else:
        at = (near[0], near[1]) if near else pose.point if pose else None
        lacking = "The robot's position is unknown and near is not given"
    if at is None:
        return np.full(len(world.places), np.nan), f"{lacking}, so there are no distances."
    metres = np.where(_on_floor(world, floor), world.metres_from(at), np.nan)
    return metres, "No place on this floor has a position." if np.isnan(metres).all() else ""


def _on_floor(world: World, floor: str) -> Mask:
    """Places that name no floor are on one of their own."""
    if not floor and "" in world.floors:
        return np.array([not each for each in world.floors])
    return world.on_floor(floor)


def _is_closed(situation: Situation, place: int, caller: Caller) -> bool:
    """An agent's rule binds neither the operator nor the way to a dock."""
    exempt = caller.role != "agent" or place in situation.world.docks
    rules = (r for r in situation.costs.rules if not (exempt and r.source == "agent_rule"))
    return any(rule.kind == "hard" and place in rule.targets for rule in rules)


def _row(world: World, place: int, match: Match | None, metres: float, closed: bool) -> PlaceRow:
    at = world.position(place)
    optional = {
        "aliases": world.aliases_by_place.get(place, [])[:_MOST_ALIASES],
        "tags": list(world.tags.get(place, ())),
        "description": world.descriptions.get(place),
        "floor": world.floor(place),
        "dock": place in world.docks,
        "closed": closed,
    }
    row = {
        "name": world.places[place],
        **({} if match is None else {"match": match.name.lower()}),
        "at": at and [round(each, 2) for each in at],
        "metres": None if np.isnan(metres) else round(float(metres), 2),
        **{key: value for key, value in optional.items() if value},
    }
    return cast("PlaceRow", row)
