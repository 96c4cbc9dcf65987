"""Faults in a world that would show only once a robot drives it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from worldbrain_ros.core.constraints.keepouts import keepout_rules, sized
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Ints, Mask, point_name
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.core.world.lanes import edges_along, unpassed_doors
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
    "dock_on_other_floor": (
        "warning",
        "Places whose only way to a dock changes floor without a lift",
    ),
    "floor_change": ("warning", "Edges between floors with no lift, which cannot be driven"),
    "no_position": ("warning", "Places without a position, which cannot be driven to"),
    "stacked_places": ("warning", "Places on top of each other"),
    "duplicate_name": ("warning", "Names that differ only in case, spaces or Unicode form"),
    "duplicate_edge": ("warning", "Duplicate edges"),
    "self_loop": ("warning", "Edges from a place to itself"),
    "place_off_map": ("warning", "Places in unknown space or off the map"),
    "edge_through_unknown": ("warning", "Edges through unknown space"),
    "unused_door": ("warning", "Doors that no edge passes"),
    "empty_lift_stop": ("warning", "Lift stops at which there is no place"),
    "unused_speed_limit": ("warning", "Speed limits on no edge"),
    "unreadable_map": ("warning", "Floors' map files that are missing or cannot be read"),
    "floor_without_map": (
        "warning",
        "Floors that a lift serves and that, unlike others, have no map",
    ),
}


@dataclass(frozen=True)
class Finding:
    """One kind of fault, and the places or edges that have it."""

    kind: str
    severity: Severity
    message: str
    subjects: tuple[str, ...]


def inspect_world(
    world: World,
    grid: Grid | None = None,
    floor: str = "",
    load_map: Callable[[str], Grid] | None = None,
) -> list[Finding]:
    """Everything that is wrong, errors first. `grid` is the map of `floor`, or of all floors.

    With `load_map`, every other floor that has a map of its own is compared with that.
    """
    settings = Settings()
    blocked = settings.occupancy.blocked
    checks = [_connections(world), _ways_home(world, settings), _places(world), _edges(world)]
    checks.append(_building(world))
    if grid is not None:
        checks.append(_walls(world, grid, floor, blocked))
    if load_map is not None:
        checks.append(_own_maps(world, load_map, None if grid is None else floor, blocked))
    found: dict[str, tuple[str, ...]] = {} if world.docks else {"no_dock": ()}
    for kind, subjects in (fault for check in checks for fault in check):
        if subjects:
            found[kind] = (*found.get(kind, ()), *subjects)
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
        for edges in (usable, usable & ~_without_lift(world))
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
    yield "floor_change", _arrows(world, np.flatnonzero(_without_lift(world)))


def _without_lift(world: World) -> Mask:
    """The edges between floors that no lift takes. One that says `by: none` is not called."""
    edges = world.changes_floor.copy()
    edges[[edge for edge, lift in world.rides.items() if lift.by != "none"]] = False
    return edges


def _building(world: World) -> FaultsByKind:
    building = world.building
    cabins = [(lift, cabin) for lift in building.lifts for cabin in lift.cabins]
    empty = ((lift, c) for lift, c in cabins if world.place_at(c.pose.point, c.floor) is None)
    lanes = [(limit.lane, limit.floor) for limit in building.speed_limits]
    used = {lane for lane, _ in edges_along(world, lanes)}
    unused = (lane for index, lane in enumerate(lanes) if index not in used)
    served = dict.fromkeys(world.floor(world.dst[edge]) for edge in world.rides)
    yield "unused_door", [door.name for door in unpassed_doors(world)]
    yield (
        "empty_lift_stop",
        [_on(f"{e.name} at {point_name(c.pose.point)}", c.floor) for e, c in empty],
    )
    yield "unused_speed_limit", [_on("→".join(map(point_name, line)), f) for line, f in unused]
    yield "floor_without_map", [f for f in served if building.maps and not building.map_of(f)]


def _on(subject: str, floor: str) -> str:
    return f"{subject} on {floor}" if floor else subject


def _own_maps(
    world: World, load_map: Callable[[str], Grid], compared: str | None, blocked: int
) -> FaultsByKind:
    for files in world.building.maps:
        for path in filter(None, (files.map, files.mask)):
            try:
                grid = load_map(path)
            except BrainError as error:
                yield "unreadable_map", [f"{files.floor} ({error.message.rstrip('.')})"]
                continue
            if path == files.map and compared not in ("", files.floor):
                yield from _walls(world, grid, files.floor, blocked)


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
