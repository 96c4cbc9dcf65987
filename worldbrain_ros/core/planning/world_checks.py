"""Faults in a world that would show only once a robot drives it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from worldbrain_ros.core.constraints.keepouts import keepout_rules, sized
from worldbrain_ros.core.geometry import Ints, Mask
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.core.world.names import fold

SAME_SPOT = 0.05  # metres

Severity = Literal["error", "warning"]

KINDS: dict[str, tuple[Severity, str]] = {
    "island": ("error", "Islands, which no edge joins to the rest"),
    "trap": ("error", "One-way traps, from which no route leads back"),
    "no_way_to_dock": ("error", "Places with no way to a dock"),
    "dock_in_keepout": ("error", "Docks inside a keep-out"),
    "place_in_wall": ("error", "Places on an occupied cell"),
    "edge_through_wall": ("error", "Edges through walls"),
    "unreachable": ("warning", "Places that can be left but not reached"),
    "no_dock": ("warning", "There is no dock, so a low battery stops the robot where it is"),
    "dock_on_other_floor": ("warning", "Places whose only way to a dock changes floor"),
    "floor_change": ("warning", "Edges between floors, which can be planned but not driven"),
    "no_position": ("warning", "Places without a position, which cannot be driven to"),
    "stacked_places": ("warning", "Places on top of each other"),
    "duplicate_name": ("warning", "Names that differ only in case, spaces or Unicode form"),
    "duplicate_edge": ("warning", "Duplicate edges"),
    "self_loop": ("warning", "Edges from a place to itself"),
    "place_off_map": ("warning", "Places in unknown space or off the map"),
    "edge_through_unknown": ("warning", "Edges through unknown space"),
}


@dataclass(frozen=True)
class Finding:
    """One kind of fault, and the places or edges that have it."""

    kind: str
    severity: Severity
    message: str
    subjects: tuple[str, ...]


def inspect_world(world: World, grid: Grid | None = None, floor: str = "") -> list[Finding]:
    """Everything that is wrong, errors first. `grid` is the map of `floor`, or of all floors."""
    settings = Settings()
    checks = [_connections(world), _ways_home(world, settings), _places(world), _edges(world)]
    if grid is not None:
        checks.append(_walls(world, grid, floor, settings.occupancy.blocked))
    found = {kind: tuple(subjects) for check in checks for kind, subjects in check if subjects}
    if not world.docks:
        found["no_dock"] = ()
    return [Finding(kind, *KINDS[kind], found[kind]) for kind in KINDS if kind in found]


FaultsByKind = Iterator[tuple[str, list[str]]]


def _named(world: World, places: Mask) -> list[str]:
    return world.named(np.flatnonzero(places).tolist())


def _arrows(world: World, edges: Ints) -> list[str]:
    return list(dict.fromkeys(arrow(world.transition(edge)) for edge in edges.tolist()))


def _matrix(size: int, src: Ints, dst: Ints) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((np.ones(len(src)), (src, dst)), shape=(size, size))


def _reached(size: int, src: Ints, dst: Ints, starts: Iterable[int]) -> Mask:
    from scipy.sparse.csgraph import dijkstra

    costs = dijkstra(_matrix(size, src, dst), indices=list(starts), min_only=True)
    return np.asarray(np.isfinite(costs))


def _components(size: int, src: Ints, dst: Ints, connection: str) -> Ints:
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(_matrix(size, src, dst), connection=connection)[1])


def _connections(world: World) -> FaultsByKind:
    size, src, dst = len(world.places), world.src, world.dst
    island, strong = (_components(size, src, dst, kind) for kind in ("weak", "strong"))
    # Each island's core is its largest strongly connected component; a dock breaks ties.
    rank = np.bincount(strong)[strong] * 2 + np.isin(np.arange(size), world.docks)
    by_rank = np.argsort(-rank, kind="stable")
    cores = by_rank[np.unique(island[by_rank], return_index=True)[1]]
    mainland = island[by_rank[np.bincount(island)[island[by_rank]].argmax()]]
    returns = _reached(size, dst, src, cores)
    yield "island", _named(world, island != mainland)
    yield "trap", _named(world, ~returns)
    yield "unreachable", _named(world, returns & ~_reached(size, src, dst, cores))


def _ways_home(world: World, settings: Settings) -> FaultsByKind:
    if not world.docks:
        return
    size = len(world.places)
    hard, usable = np.zeros(size, dtype=bool), np.ones(len(world.w), dtype=bool)
    for rule in keepout_rules(world, sized(world.keepouts, settings), "keepout"):
        if rule.kind == "hard":
            hard[rule.targets] = True
        else:
            usable[rule.targets] = False
    usable &= ~hard[world.dst]
    planned, driven = (
        _reached(size, world.dst[edges], world.src[edges], world.docks)
        for edges in (usable, usable & ~world.changes_floor)
    )
    yield "dock_in_keepout", [world.places[dock] for dock in world.docks if hard[dock]]
    yield "no_way_to_dock", _named(world, ~planned & ~hard)
    yield "dock_on_other_floor", _named(world, planned & ~driven & ~hard)


def _groups(world: World, keyed: Iterable[tuple[object, int]]) -> list[str]:
    """The places that share a key, as "A = B"."""
    groups: dict[object, list[int]] = defaultdict(list)
    for key, place in keyed:
        groups[key].append(place)
    return [" = ".join(world.named(group)) for group in groups.values() if len(group) > 1]


def _places(world: World) -> FaultsByKind:
    from scipy.spatial import cKDTree

    placed = np.flatnonzero(~np.isnan(world.xy[:, 0]))
    yield "no_position", _named(world, np.isnan(world.xy[:, 0]))
    yield "duplicate_name", _groups(world, ((fold(n), p) for p, n in enumerate(world.places)))
    if not len(placed):
        return
    # Floors are offset by 1 m in z. Equal points are merged first, or the k-d tree degenerates.
    storey = np.unique(world.floors or [""] * len(world.places), return_inverse=True)[1]
    spots, spot = np.unique(
        np.column_stack((world.xy, storey))[placed], axis=0, return_inverse=True
    )
    gaps, nearest = cKDTree(spots).query(spots, k=2, distance_upper_bound=SAME_SPOT)
    close = np.flatnonzero(np.isfinite(gaps[:, 1]))
    cluster = _components(len(spots), close, nearest[close, 1], "weak")[spot.ravel()]
    yield "stacked_places", _groups(world, zip(cluster.tolist(), placed.tolist(), strict=True))


def _edges(world: World) -> FaultsByKind:
    pairs = world.src.astype(np.int64) * len(world.places) + world.dst
    _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
    yield "duplicate_edge", _arrows(world, first[counts > 1])
    yield "self_loop", _arrows(world, np.flatnonzero(world.src == world.dst))
    yield "floor_change", _arrows(world, np.flatnonzero(world.changes_floor))


def _walls(world: World, grid: Grid, floor: str, blocked: int) -> FaultsByKind:
    here = world.on_floor(floor) & ~np.isnan(world.xy[:, 0])
    under = np.zeros(len(world.places), dtype=np.int8)
    under[here] = grid.under(world.xy[here])
    yield "place_in_wall", _named(world, under >= blocked)
    yield "place_off_map", _named(world, under < 0)

    edges = np.flatnonzero(here[world.src] & here[world.dst])
    starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
    walled = grid.blocks(starts, ends, blocked)
    unknown = Grid((grid.cells < 0).astype(np.int8), grid.resolution, grid.origin)
    yield "edge_through_wall", _arrows(world, edges[walled])
    yield "edge_through_unknown", _arrows(world, edges[unknown.blocks(starts, ends, 1) & ~walled])
