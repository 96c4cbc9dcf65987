"""Small changes to a world. Each keeps its name, so that experience carries over."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Ints, Mask, Point
from worldbrain_ros.core.world.graph import World

T = TypeVar("T")


def add_place(world: World, name: str, at: Point, heading: float | None, floor: str) -> World:
    _require_free(world, name, "name")
    headings = {**world.headings} | ({} if heading is None else {len(world.places): heading})
    return replace(
        world,
        places=(*world.places, name),
        xy=np.vstack((world.xy, at)),
        headings=headings,
        floors=world.floors and (*world.floors, floor),
    )


def connect(world: World, start: int, end: int, w: float | None, both: bool) -> World:
    """Join two places, replacing any edges that joined them that way."""
    if start == end:
        raise BrainError(Code.INVALID_ARGUMENT, "to: it is the same place as from.")
    weight = float(np.hypot(*(world.xy[end] - world.xy[start]))) if w is None else w
    if np.isnan(weight):
        raise BrainError(Code.INVALID_ARGUMENT, "w: it is needed where a place has no coordinates.")
    kept = ~_between(world, start, end, both)
    src, dst = ([start, end], [end, start]) if both else ([start], [end])
    return replace(
        world,
        src=np.r_[world.src[kept], src],
        dst=np.r_[world.dst[kept], dst],
        w=np.r_[world.w[kept], [weight] * len(src)],
    )


def stop_along(world: World, place: int, edges: Sequence[int]) -> World:
    """Beside each edge, lay a way through `place`, in its direction and at its cost per metre."""
    edited = world
    for edge in sorted(edges, key=lambda edge: -world.w[edge]):  # of parallel ones, the cheapest
        for start, end in ((int(world.src[edge]), place), (place, int(world.dst[edge]))):
            share = math.dist(world.xy[start], world.xy[end]) / world.metres[edge]
            edited = connect(edited, start, end, float(world.w[edge] * share), both=False)
    return edited


def disconnect(world: World, start: int, end: int, both: bool) -> World:
    kept = ~_between(world, start, end, both)
    if kept.all():
        reason = f"No edge leads from {world.places[start]} to {world.places[end]}."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return replace(world, src=world.src[kept], dst=world.dst[kept], w=world.w[kept])


def rename(world: World, place: int, name: str) -> World:
    if world.names.find(name, loosely=False) != place:
        _require_free(world, name, "to")
    places = (*world.places[:place], name, *world.places[place + 1 :])
    return replace(
        world, places=places, aliases={a: p for a, p in world.aliases.items() if a != name}
    )


def describe(
    world: World,
    place: int,
    aliases: Sequence[str] | None,
    tags: Sequence[str] | None,
    description: str | None,
) -> World:
    """Replace what is given of a place's aliases, tags and description."""
    changes: dict[str, Any] = {}
    if aliases is not None:
        for alias in aliases:
            if others := [p for p in world.names.fitting(alias) if p != place]:
                reason = f"aliases: {alias!r} already stands for {world.places[others[0]]}."
                raise BrainError(Code.INVALID_ARGUMENT, reason)
        kept = {alias: p for alias, p in world.aliases.items() if p != place}
        changes["aliases"] = kept | dict.fromkeys(aliases, place)
    if tags is not None:
        changes["tags"] = _with(world.tags, place, tuple(tags))
    if description is not None:
        changes["descriptions"] = _with(world.descriptions, place, description)
    return replace(world, **changes) if changes else world


def _with(by_place: Mapping[int, T], place: int, value: T) -> dict[int, T]:
    return {p: each for p, each in {**by_place, place: value}.items() if each}


def remove(world: World, place: int) -> World:
    """Take out a place and its edges."""
    if len(world.places) == 1:
        raise BrainError(Code.INVALID_ARGUMENT, "place: a world needs at least one place.")
    kept = (world.src != place) & (world.dst != place)
    src, dst = world.src[kept], world.dst[kept]
    return replace(
        world,
        places=world.places[:place] + world.places[place + 1 :],
        xy=np.delete(world.xy, place, axis=0),
        src=src - (src > place),
        dst=dst - (dst > place),
        w=world.w[kept],
        docks=tuple(p - (p > place) for p in world.docks if p != place),
        headings=_without(world.headings, place),
        floors=world.floors[:place] + world.floors[place + 1 :],
        aliases={alias: p - (p > place) for alias, p in world.aliases.items() if p != place},
        tags=_without(world.tags, place),
        descriptions=_without(world.descriptions, place),
    )


def _without(by_place: Mapping[int, T], place: int) -> dict[int, T]:
    return {p - (p > place): value for p, value in by_place.items() if p != place}


def edges_unlike(world: World, other: World, edges: Ints) -> Ints:
    """The edges of `world` whose line on the ground is that of none of `other`'s `edges`."""

    both = bool(world.floors and other.floors)
    floors = np.unique([*world.floors, *other.floors])

    def lines(of: World) -> NDArray[np.void]:
        level = np.searchsorted(floors, of.floors) if both else np.zeros(len(of.places))
        spots = np.nan_to_num(np.column_stack((of.xy, level)), nan=np.inf) + 0.0
        return np.hstack((spots[of.src], spots[of.dst])).view("V48").ravel()

    return np.flatnonzero(~np.isin(lines(world), lines(other)[edges]))


def _between(world: World, start: int, end: int, both: bool) -> Mask:
    forward = (world.src == start) & (world.dst == end)
    return np.asarray(forward | (both & (world.src == end) & (world.dst == start)))


def _require_free(world: World, name: str, field: str) -> None:
    if (taken := world.names.find(name, loosely=False)) is not None:
        reason = f"{field}: {name!r} already stands for {world.places[taken]}."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
