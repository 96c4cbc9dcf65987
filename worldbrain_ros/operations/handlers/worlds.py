"""Reading and replacing the world, and the operator's closures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.keepouts import Closures, Site
from worldbrain_ros.core.world.building import Lift
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.limits import at_most, few_keys
from worldbrain_ros.formats.spec import (
    KeepoutSpec,
    Note,
    WorldSpec,
    world_from_spec,
    world_to_spec,
)
from worldbrain_ros.formats.values import Text
from worldbrain_ros.operations.edges import EdgeOrPair, anchored
from worldbrain_ros.operations.operation import (
    MOST_LISTED,
    MOST_NAMED,
    Integer,
    Name,
    Request,
    optional_arguments,
    without_nulls,
)
from worldbrain_ros.operations.views import Limits, limits
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.runtime import Deployment
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_editor import WorldEditor
from worldbrain_ros.runtime.world_store import ActiveWorld

_MOST_EDGES = 400  # on one page of world_info
_MOST_PARTS = 20  # floors, doors, lifts and stops of a lift, in world_info
_OPTIONAL_IN_A_ROW = ("w", "both", "radius", "name", "floor")  # of an edge or a keep-out
_MOST_CLOSED = 1000  # places, and edges

EdgeView = TypedDict("EdgeView", {"from": str, "to": str, "w": float})


class KeepoutView(TypedDict):
    name: str
    at: list[float] | None
    radius: float | None


class DoorView(TypedDict):
    name: str
    floor: str


class LiftView(TypedDict):
    name: str
    stops: Annotated[list[str], Field(description="The places in its cabin.")]


class ActionInfo(TypedDict):
    name: str
    description: str
    arguments: Annotated[dict[str, str], Field(description="What each may be.")]
    places: Annotated[list[str] | None, Field(description="Where it may run. Null: anywhere.")]


class InfoRequest(Request):
    offset: Integer = Field(0, ge=0, description="Places to skip.")
    limit: int = Field(MOST_LISTED, ge=1, le=1000, description="Places on one page, at most.")


class InfoResponse(TypedDict):
    name: str
    frame: str
    nodes: Annotated[list[str], Field(description="The places on this page.")]
    nodeCount: int
    edges: Annotated[list[EdgeView], Field(description="The edges that leave those places.")]
    edgeCount: int
    coord: Annotated[dict[str, list[float]], Field(description="Place to [x, y] in metres.")]
    aliases: Annotated[dict[str, str], Field(description="Other names that work, to the place.")]
    tags: dict[str, list[str]]
    description: dict[str, str]
    floor: dict[str, str]
    floors: Annotated[list[str], Field(description="Their names. Empty on a single floor.")]
    doors: list[DoorView]
    lifts: list[LiftView]
    docks: list[str]
    keepout: list[KeepoutView]
    actions: Annotated[list[ActionInfo], Field(description="What a job may do at a stop.")]
    next_offset: Annotated[int | None, Field(description="Pass it as offset for the next page.")]
    note: str


def world_info(request: InfoRequest, active: ActiveWorld, setup: JobSetup) -> InfoResponse:
    """The world's places, docks, keep-outs and actions. Give brief, unless you need every edge.

    A large world comes in pages. find_places searches it.
    """
    world, count = active.world, len(active.world.places)
    first = min(request.offset, count)
    room = max(_MOST_EDGES, 4 * request.limit)
    fits = int(np.searchsorted(world.first_edge, world.first_edge[first] + room, side="right")) - 1
    page = range(first, min(count, first + request.limit, max(fits, first + 1)))
    edges = range(world.first_edge[page.start], world.first_edge[page.stop])
    paged = ""
    if len(page) < count:
        paged = f"This page has places {first + 1} to {page.stop} of {count}."
    floors, lifts = list(dict.fromkeys(world.floors)), world.building.lifts
    doors = sorted(world.building.doors, key=lambda door: not door.lanes)
    cut = [
        f"{_MOST_PARTS} of {len(parts)} {noun} are listed."
        for noun, parts in (("floors", floors), ("doors", doors), ("lifts", lifts))
        if len(parts) > _MOST_PARTS
    ]
    return {
        "name": world.name,
        "frame": world.frame,
        "nodes": world.named(page),
        "nodeCount": count,
        "edges": [
            {"from": start, "to": end, "w": float(world.w[edge])}
            for edge in edges
            for start, end in [world.transition(edge)]
        ],
        "edgeCount": len(world.w),
        "coord": {world.places[p]: list(at) for p in page if (at := world.position(p))},
        "aliases": {alias: world.places[p] for alias, p in world.aliases.items() if p in page},
        "tags": {world.places[p]: list(world.tags[p]) for p in page if p in world.tags},
        "description": {world.places[p]: t for p in page if (t := world.descriptions.get(p))},
        "floor": {world.places[p]: world.floor(p) for p in page if world.floors},
        "floors": floors[:_MOST_PARTS],
        "doors": [{"name": door.name, "floor": door.floor} for door in doors[:_MOST_PARTS]],
        "lifts": [
            {"name": lift.name, "stops": _stops(world, lift)} for lift in lifts[:_MOST_PARTS]
        ],
        "docks": world.named(world.docks[:MOST_LISTED]),
        "keepout": [
            {"name": k.name, "at": list(k.at) if k.at else None, "radius": k.radius}
            for k in active.keepouts[:MOST_LISTED]
        ],
        "actions": [
            {
                "name": action.name,
                "description": action.description,
                "arguments": action.describe_arguments(),
                "places": None if action.places is None else list(action.places[:MOST_LISTED]),
            }
            for action in setup.actions.values()
        ],
        "next_offset": page.stop if page.stop < count else None,
        "note": " ".join(filter(None, (paged, *cut, active.notice, *world.notes))),
    }


def _stops(world: World, lift: Lift) -> list[str]:
    return world.named([place for place, its in world.cabins.items() if its is lift][:_MOST_PARTS])


class Changed(TypedDict):
    ok: bool
    name: str
    nodes: Annotated[list[str], Field(description="The first places. world_info has them all.")]
    nodeCount: int
    edgeCount: int
    docks: list[str]
    note: str


def _changed(world: World, note: str) -> Changed:
    return {
        "ok": True,
        "name": world.name,
        "nodes": list(world.places[:MOST_LISTED]),
        "nodeCount": len(world.places),
        "edgeCount": len(world.w),
        "docks": world.named(world.docks[:MOST_LISTED]),
        "note": note,
    }


def apply_edit(
    editor: WorldEditor,
    caller: Caller,
    world: World,
    summary: str,
    site: Site | None = None,
    also: Callable[[], None] = lambda: None,
) -> Changed:
    """`WorldEditor.replace_world`, with the answer that every edit gives."""
    summary = editor.replace_world(world, caller, summary, site, also)
    if set(editor.world.docks) != set(world.docks):
        summary += " The docks stay where the operator put them."
    return _changed(editor.world, summary)


def _as_in_a_file(key: str) -> Any:
    info = WorldSpec.model_fields[key]
    return Field(info.default, description=info.description)


class SetWorldRequest(WorldSpec):
    docks: Annotated[list[Text], at_most(MOST_NAMED)] | None = _as_in_a_file("docks")
    keepout: Annotated[list[KeepoutSpec], at_most(MOST_NAMED)] = _as_in_a_file("keepout")
    notes: Annotated[list[Note], at_most(MOST_NAMED)] = _as_in_a_file("notes")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """A file is read more strictly: there, a key with no value is likely a slip."""
        if isinstance(given := without_nulls(few_keys(given), optional_arguments(cls)), dict):
            for key in ("edges", "keepout"):
                if isinstance(rows := given.get(key), list):
                    given[key] = [without_nulls(row, _OPTIONAL_IN_A_ROW) for row in rows]
            if isinstance(rows := given.get("coord"), dict):
                given["coord"] = {name: without_nulls(at, ("z",)) for name, at in rows.items()}
        return given


def set_world(
    request: SetWorldRequest, caller: Caller, editor: WorldEditor, deployment: Deployment
) -> Changed:
    """Replace the whole world, all or nothing. It is refused during a mission. The operator's
    doors, lifts and speed limits stay.

    It takes every key of a world file. The operator's keep-outs, and an attached robot's docks,
    stay where they are on the ground. Only the operator's own call replaces those, or the building.
    Experience is kept under the world's name.
    """
    world = world_from_spec(request)
    with editor.editing():
        site, now = None, editor.active.site
        if caller.role == "operator":
            site = Site.of(world)
        elif deployment.built_in_world and deployment.carrier != "ros":  # nobody has laid one out
            site = now if now.docks_in(world) else replace(Site.of(world), keepouts=now.keepouts)
        summary = f"World {world.name} set, with {len(world.places)} places."
        return apply_edit(editor, caller, world, summary, site)


class ChooseRequest(Request):
    use: Literal["file", "edits"] = Field(description="The configured world, or the stored edits.")


def choose_world(request: ChooseRequest, caller: Caller, editor: WorldEditor) -> Changed:
    """Put the configured world in force, or the stored edits of it. The edits are kept."""
    summary = f"The {request.use} put in force."
    summary = editor.choose(request.use == "edits", caller, summary)
    return _changed(editor.world, summary)


def export_world(world: World) -> dict[str, Any]:
    """The world in force, edits included, as a world file."""
    return world_to_spec(world)


class ClosuresRequest(Request):
    places: Annotated[list[Name], at_most(_MOST_CLOSED)] = Field(
        [], description="Each becomes a keep-out where it stands."
    )
    edges: Annotated[list[EdgeOrPair], at_most(_MOST_CLOSED)] = Field(
        [],
        description="Each as {from, to, both}, or as [from, to] for both directions.",
    )

    def anchored_in(self, world: World) -> Closures:
        return anchored(world, self.places, self.edges)


class ClosuresResponse(Limits):
    note: Annotated[str, Field(description="Empty once the closures are on disk.")]


def set_closures(
    request: ClosuresRequest,
    caller: Caller,
    editor: WorldEditor,
    sensors: SensorState,
    storage: Storage,
) -> ClosuresResponse:
    """Close places and edges, replacing the earlier closures. A running mission reroutes.

    They are anchored to the ground and survive a restart. Empty lists open everything again.
    """
    stored = editor.set_closures(request.anchored_in, caller)
    note = "" if stored else f"They are in force, and not yet stored. {storage.fault}".strip()
    return {**limits(sensors.situation().costs), "note": note}
