"""Editing the world one place or edge at a time."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from worldbrain_ros.core.constraints.keepouts import lane_reach
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.graph_entry import hidden
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world import editing
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats import spec, values
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.operations.edges import EdgeRequest
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.handlers.worlds import Changed, apply_edit
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.world_editor import WorldEditor

_CANDIDATES = 50  # nearest places tried for a clear line
_MOST_JOINED = 100
_MOST_ALIASES = 20

Aliases = Annotated[list[values.NewName], at_most(_MOST_ALIASES)]


class AddPlaceRequest(Request):
    name: values.NewName = Field(description="The new place's name.")
    at: list[values.Coordinate] | None = Field(
        None, min_length=2, max_length=2, description="[x, y] in metres. Default: the robot's pose."
    )
    keep_heading: bool = Field(False, description="Arrive there facing as the robot does now.")
    connect_to: list[Name] | None = Field(
        None,
        max_length=_MOST_JOINED,
        description="Places to join both ways. Default: the ends of the edge that it lies on, "
        "else the nearest place with a clear line.",
    )
    aliases: Aliases = Field([], description="Other names for it.")
    tags: spec.Tags = Field([], description="Words to find it by.")
    description: spec.Description = Field("", description="What it is.")


def add_place(
    request: AddPlaceRequest, caller: Caller, editor: WorldEditor, sensors: SensorState
) -> Changed:
    """Name the robot's present position, or a given one, as a place, and join it to the graph.

    Edits survive a restart, never touch the user's own file, and are refused during a mission.
    """
    with editor.editing():
        situation = sensors.situation()
        world, pose = situation.world, situation.readings.pose
        if pose is None and (request.at is None or request.keep_heading):
            cause = (*situation.readings.faults, NO_ROBOT)[0]
            raise BrainError(cause.code, f"The robot's pose is needed. {cause.reason}")
        at = (request.at[0], request.at[1]) if request.at else pose.point  # type: ignore[union-attr]
        heading = pose.yaw if pose and request.keep_heading else None
        edited = editing.add_place(world, request.name, at, heading, situation.floor)
        new = len(world.places)
        edited = editing.describe(edited, new, request.aliases, request.tags, request.description)
        if request.connect_to is not None:
            for name in request.connect_to:
                place = world.names.resolve(name, "connect_to")
                edited = editing.connect(edited, new, place, None, both=True)
        elif edges := _edges_under(situation, at):
            edited = editing.stop_along(edited, new, edges)
        else:
            edited = editing.connect(edited, new, _nearest_in_sight(situation, at), None, both=True)
        neighbours = (*edited.src[edited.dst == new], *edited.dst[edited.src == new])
        joined = ", ".join(world.named(dict.fromkeys(neighbours))) or "nothing"
        summary = f"{request.name} added at ({at[0]:.2f}, {at[1]:.2f}), joined to {joined}."
        summary += _lookalikes(world, request.name, new)
        if "occupancy" not in situation.obstacles.grids:
            summary += " No grid was at hand, so its edges were not checked for walls."
        return apply_edit(editor, caller, edited, summary)


def _lookalikes(world: World, name: str, place: int) -> str:
    """A warning if a new name is one that has led to another place until now."""
    others = world.named(p for p in world.names.fitting(name) if p != place)
    return f" Its name is easily confused with {listing(others)}." if others else ""


def _edges_under(situation: Situation, at: Point) -> list[int]:
    """The edges that pass through a position, with a clear line from it to both their ends."""
    world = situation.world
    share, gaps = world.project_on_edges(at, situation.floor)
    edges = np.flatnonzero((gaps <= lane_reach(world.metres)) & (share > 0) & (share < 1))
    edges = edges[np.isfinite(situation.homeward.edge_cost[edges])]
    for end in (world.src, world.dst):
        edges = edges[~hidden(world, situation.obstacles, at, world.xy[end[edges]], end[edges])]
    return [int(edge) for edge in edges]


def _nearest_in_sight(situation: Situation, at: Point) -> int:
    world, obstacles = situation.world, situation.obstacles
    gaps = world.metres_from(at)
    open_to_it = np.isfinite(gaps + situation.homeward.toll) & world.on_floor(obstacles.floor)
    places = np.flatnonzero(open_to_it)
    places = places[np.argsort(gaps[places], kind="stable")][:_CANDIDATES]
    blocked = hidden(world, obstacles, at, world.xy[places], places)
    if blocked.all():
        reason = "No place is in clear sight from there. Add one on the way, or give connect_to."
        raise BrainError(Code.OFF_GRAPH, reason)
    return int(places[~blocked][0])


class ConnectRequest(EdgeRequest):
    w: spec.Weight | None = Field(None, description="Its cost. Default: the straight-line length.")


def connect_places(request: ConnectRequest, caller: Caller, editor: WorldEditor) -> Changed:
    """Join two places with a straight edge, or give their edge a new weight."""
    with editor.editing():
        world = editor.world
        start, end = request.ends(world)
        edited = editing.connect(world, start, end, request.w, request.both)
        summary = f"{world.places[start]} joined to {world.places[end]}."
        return apply_edit(editor, caller, edited, summary)


def disconnect_places(request: EdgeRequest, caller: Caller, editor: WorldEditor) -> Changed:
    """Remove the edge between two places."""
    with editor.editing():
        world = editor.world
        start, end = request.ends(world)
        edited = editing.disconnect(world, start, end, request.both)
        summary = f"{world.places[start]} parted from {world.places[end]}."
        return apply_edit(editor, caller, edited, summary)


class PlaceRequest(Request):
    place: Name = Field(description="The place.")


class RenameRequest(PlaceRequest):
    to: values.NewName = Field(description="Its new name.")


def rename_place(
    request: RenameRequest, caller: Caller, editor: WorldEditor, knowledge_store: KnowledgeStore
) -> Changed:
    """Rename a place. Its edges and experience follow it, and keep-outs stay where they are."""
    with editor.editing():
        world = editor.world
        place = world.names.resolve(request.place, "place")
        old = world.places[place]
        if any(keepout.at is None and keepout.name == old for keepout in editor.active.keepouts):
            reason = f"{old} is a keep-out with no position, so its name is all that holds it."
            raise BrainError(Code.FORBIDDEN, reason)
        follow = partial(knowledge_store.rename, world.name, old, request.to)
        edited = editing.rename(world, place, request.to)
        summary = f"{old} renamed to {request.to}.{_lookalikes(world, request.to, place)}"
        return apply_edit(editor, caller, edited, summary, also=follow)


class DescribeRequest(PlaceRequest):
    aliases: Aliases | None = Field(None, description="Other names for it.")
    tags: spec.Tags | None = Field(None, description="Words to find it by.")
    description: spec.Description | None = Field(None, description="What it is.")


def describe_place(request: DescribeRequest, caller: Caller, editor: WorldEditor) -> Changed:
    """Replace a place's aliases, tags or description. What is left out stays."""
    if not (given := request.model_dump(exclude={"place"}, exclude_none=True)):
        raise BrainError(Code.INVALID_ARGUMENT, "Give aliases, tags or description.")
    with editor.editing():
        world = editor.world
        place = world.names.resolve(request.place, "place")
        edited = editing.describe(world, place, request.aliases, request.tags, request.description)
        summary = f"{world.places[place]}: {', '.join(given)} set."
        return apply_edit(editor, caller, edited, summary)


def remove_place(request: PlaceRequest, caller: Caller, editor: WorldEditor) -> Changed:
    """Remove a place and its edges. A keep-out there stays, and so must a robot's last dock."""
    with editor.editing():
        world = editor.world
        place = world.names.resolve(request.place, "place")
        edited = editing.remove(world, place)
        return apply_edit(editor, caller, edited, f"{world.places[place]} removed.")
