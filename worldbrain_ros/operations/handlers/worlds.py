"""Reading and replacing the world, and the operator's closures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.keepouts import Anchor, Closures, Site
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.formats.spec import WorldSpec, world_from_spec, world_to_spec
from worldbrain_ros.operations.edges import EdgeOrPair, EdgeRequest, as_edge
from worldbrain_ros.operations.operation import MOST_LISTED, Name, NoArguments, Request
from worldbrain_ros.operations.views import Limits, limits
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.recording.records import keep_world, plain
from worldbrain_ros.runtime.runtime import Runtime

_MOST_EDGES = 400  # on one page of world_info

EdgeView = TypedDict("EdgeView", {"from": str, "to": str, "w": float})


class KeepoutView(TypedDict):
    name: str
    at: list[float] | None
    radius: float | None


class InfoRequest(Request):
    offset: int = Field(0, ge=0, description="How many places to skip.")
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
    floor: dict[str, str]
    docks: list[str]
    keepout: list[KeepoutView]
    next_offset: Annotated[int | None, Field(description="Pass it as offset for the next page.")]
    note: str


def world_info(runtime: Runtime, request: InfoRequest, caller: Caller) -> InfoResponse:
    """List the world's places, edges, coordinates, docks and keep-outs. Start here, to learn the
    names that the other tools take. A large world comes in pages."""
    active = runtime.active
    world, count = active.world, len(active.world.places)
    first = min(request.offset, count)
    room = max(_MOST_EDGES, 4 * request.limit)
    fits = int(np.searchsorted(world.first_edge, world.first_edge[first] + room, side="right")) - 1
    page = range(first, min(count, first + request.limit, max(fits, first + 1)))
    edges = range(world.first_edge[page.start], world.first_edge[page.stop])
    paged = ""
    if len(page) < count:
        paged = f"This page has places {first + 1} to {page.stop} of {count}."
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
        "floor": {world.places[p]: world.floor(p) for p in page if world.floors},
        "docks": world.named(world.docks[:MOST_LISTED]),
        "keepout": [
            {"name": k.name, "at": list(k.at) if k.at else None, "radius": k.radius}
            for k in active.keepouts[:MOST_LISTED]
        ],
        "next_offset": page.stop if page.stop < count else None,
        "note": " ".join(filter(None, (paged, active.notice, *world.notes))),
    }


class Changed(TypedDict):
    ok: bool
    name: str
    nodes: Annotated[list[str], Field(description="The first places. world_info has them all.")]
    nodeCount: int
    edgeCount: int
    docks: list[str]
    note: str


def changed(runtime: Runtime, note: str) -> Changed:
    world = runtime.world
    return {
        "ok": True,
        "name": world.name,
        "nodes": list(world.places[:MOST_LISTED]),
        "nodeCount": len(world.places),
        "edgeCount": len(world.w),
        "docks": world.named(world.docks[:MOST_LISTED]),
        "note": note,
    }


def adopt(
    runtime: Runtime,
    caller: Caller,
    world: World,
    summary: str,
    site: Site | None = None,
    also: Callable[[], None] = lambda: None,
) -> Changed:
    """Store a world and put it in force, all or nothing. Call it inside `runtime.editing()`."""
    active = runtime.world_store.edited(runtime.active, world, site or runtime.active.site)
    data = {"world": keep_world(active.world, runtime.storage.journal), "site": plain(active.site)}
    with runtime.storage.write():
        runtime.world_store.store_edits(active)
        also()
        runtime.storage.record("world", caller, summary, data)
    runtime.install(active)
    if set(active.world.docks) != set(world.docks):
        summary += " The docks stay where the operator put them."
    return changed(runtime, summary)


def set_world(runtime: Runtime, request: WorldSpec, caller: Caller) -> Changed:
    """Replace the whole world, all or nothing. It takes every key of a world file.

    It is refused during a mission. The operator's keep-outs, and an attached robot's docks, stay
    where they are on the ground. Experience is kept under the world's name.
    """
    world = world_from_spec(request)
    with runtime.editing():
        site = runtime.active.site
        if caller.role == "operator":
            site = Site.of(world)
        elif runtime.built_in_world and runtime.carrier != "ros" and not site.docks_in(world):
            site = replace(Site.of(world), keepouts=site.keepouts)  # nobody has laid out a site
        summary = f"World {world.name} set, with {len(world.places)} places."
        return adopt(runtime, caller, world, summary, site)


class ChooseRequest(Request):
    use: Literal["file", "edits"] = Field(description="The configured world, or the stored edits.")


def choose_world(runtime: Runtime, request: ChooseRequest, caller: Caller) -> Changed:
    """Put the configured world in force, or the stored edits of it. The edits are kept."""
    summary = f"The {request.use} put in force."
    with runtime.editing():
        with runtime.storage.write():
            runtime.world_store.choose(request.use == "edits")
            active = runtime.world_store.load()
            data = {"world": keep_world(active.world, runtime.storage.journal)}
            runtime.storage.record("world", caller, summary, data)
        runtime.install(active)
    return changed(runtime, summary)


def export_world(runtime: Runtime, request: NoArguments, caller: Caller) -> dict[str, Any]:
    """The world in force, edits included, as a world file."""
    return world_to_spec(runtime.world)


class ClosuresRequest(Request):
    places: list[Name] = Field([], description="Each becomes a keep-out where it stands.")
    edges: list[EdgeOrPair] = Field(
        [], description="Each as {from, to, both}, or as [from, to] for both directions."
    )


def set_closures(runtime: Runtime, request: ClosuresRequest, caller: Caller) -> Limits:
    """Close places and edges, replacing the earlier closures. A running mission reroutes.

    They are anchored to the ground and survive a restart. Empty lists open everything again.
    """
    with runtime.changing:
        world = runtime.world
        places = [world.names.resolve(name, "places") for name in request.places]
        edges = [pair for edge in request.edges for pair in _directions(world, as_edge(edge))]
        closures = Closures(
            tuple(Anchor.of(world, place).keepout() for place in places),
            tuple((Anchor.of(world, a), Anchor.of(world, b)) for a, b in edges),
        )
        active = runtime.world_store.closed(runtime.active, closures)
        with runtime.storage.write():
            runtime.world_store.store_closures(active)
            summary = f"Closures set: {len(places)} places and {len(edges)} edges."
            runtime.storage.record("closures", caller, summary, {"closures": plain(closures)})
        runtime.install(active)
    return limits(runtime.sensors.situation().costs)


def _directions(world: World, edge: EdgeRequest) -> list[tuple[int, int]]:
    if found := edge.directions(world, "edges"):
        return found
    missing = arrow((world.names.canonical(edge.start), world.names.canonical(edge.to)))
    raise BrainError(Code.INVALID_ARGUMENT, f"edges: there is no edge {missing}.")
