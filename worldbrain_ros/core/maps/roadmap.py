"""Builds a sparse route graph from an occupancy grid.

Places are spread over the free space, widest spots first, so that they sit in the middle of rooms
and aisles. Each cell is assigned to the place nearest to it through free space. Places with
adjacent regions are joined, with extra places at corners if needed, which makes the graph
connected. Last, edges and places that barely shorten any route are dropped.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints, project
from worldbrain_ros.core.maps.free_space import COMFORT, FreeSpace, free_space
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.world.graph import World

_PLACES_WANTED = 110
_SPACING = (0.6, 3.0)  # metres between places, least and most
_REACH = 2.2  # the longest edge worth trying, in spacings
_NEIGHBOURS = 30  # the most edges tried from a new place, where given places crowd together
_DETOUR = 1.25  # An edge is added only if the existing route is this many times longer.

Links = dict[int, dict[int, float]]
"""For each place's cell, the cells it is joined to and the metres to each."""


def build_roadmap(
    grid: Grid, robot_radius: float, name: str, progress: Callable[[str], None]
) -> World:
    """A connected two-way graph whose edges keep `robot_radius` from every cell not known free."""
    progress(f"Finding where a robot of radius {robot_radius:g} m fits")
    space = free_space(grid, robot_radius)
    world = _world(name, space, link_cells(space, (), _PLACES_WANTED, progress))
    progress(f"Built {len(world.places):,} places and {len(world.src):,} edges")
    return world


def link_cells(
    space: FreeSpace, kept: Sequence[int], wanted: int, progress: Callable[[str], None]
) -> Links:
    """A connected graph on some of the cells: those `kept`, and about `wanted` others."""
    cell = space.grid.resolution
    area = len(space.centres) * cell**2
    spacing = max(float(np.clip(math.sqrt(area / wanted), *_SPACING)), 3 * cell)

    progress(f"Spreading places over {area:,.0f} m², about {spacing:.1f} m apart")
    steps = space.steps()
    seeds, distance, toward, owner = _spread(space, steps, spacing, kept)

    progress(f"Joining {len(seeds):,} places")
    roads = _Roads(space, _REACH * spacing)
    for seed in seeds:
        roads.add(seed)
    for path in _crossings(steps, distance, toward, owner):
        roads.follow(path)

    progress("Dropping edges and places that save little")
    roads.thin()
    roads.merge(spacing / 2, set(kept))
    roads.thin()
    return roads.links


def _spread(
    space: FreeSpace, steps: Any, spacing: float, kept: Sequence[int]
) -> tuple[list[int], Floats, Ints, Ints]:
    """The seed cells, then for each cell: the distance to its seed, the next cell and the seed."""
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial import cKDTree

    tree = cKDTree(space.centres)
    widest_first = np.argsort(-np.minimum(space.spare, spacing / 2), kind="stable")
    seeds = list(kept)
    uncovered = space.spare >= min(COMFORT, space.spare.max() / 3)
    for cell in kept:
        uncovered[tree.query_ball_point(space.centres[cell], spacing / 2)] = False
    while True:  # Later rounds cover narrow passages and cells behind a wall.
        for cell in widest_first[uncovered[widest_first]].tolist():
            if uncovered[cell]:
                seeds.append(cell)
                uncovered[tree.query_ball_point(space.centres[cell], spacing)] = False
        distance, toward, owner = dijkstra(
            steps, directed=False, indices=seeds, min_only=True, return_predecessors=True
        )
        uncovered = distance > 1.7 * spacing
        if not uncovered.any():
            return seeds, distance, toward, owner


def _crossings(steps: Any, distance: Floats, toward: Ints, owner: Ints) -> Iterator[list[int]]:
    """The cheapest path of cells between each pair of adjacent regions' seeds, shortest first."""

    def path_to_seed(cell: int) -> list[int]:
        path = [cell]
        while toward[path[-1]] >= 0:
            path.append(int(toward[path[-1]]))
        return path

    moves = steps.tocoo()
    border = owner[moves.row] != owner[moves.col]
    a, b = moves.row[border], moves.col[border]
    order = np.argsort(distance[a] + moves.data[border] + distance[b], kind="stable")
    pairs = np.sort(np.column_stack((owner[a], owner[b]))[order], axis=1).astype(np.int64)
    firsts = np.unique(pairs[:, 0] * len(owner) + pairs[:, 1], return_index=True)[1]
    for move in order[np.sort(firsts)]:
        yield path_to_seed(int(a[move]))[::-1] + path_to_seed(int(b[move]))


class _Roads:
    """Places, each joined to every place within reach and in line of sight."""

    def __init__(self, space: FreeSpace, reach: float) -> None:
        self._space, self._reach = space, reach
        self.links: Links = {}

    def add(self, cell: int) -> None:
        if cell in self.links:
            return
        others = np.array(list(self.links), dtype=np.intp)
        metres = self._metres(cell, others)
        nearest = np.sort(np.argsort(metres, kind="stable")[:_NEIGHBOURS])
        others = others[nearest[metres[nearest] <= self._reach]]
        self.links[cell] = {}
        for other in others[self._space.sees(np.full(len(others), cell), others)].tolist():
            self._join(cell, other)

    def follow(self, path: list[int]) -> None:
        """Ensure that the path's ends are joined by a route not much longer than the path."""
        start, end = path[0], path[-1]
        points = self._space.centres[path]
        length = float(np.hypot(*np.diff(points, axis=0).T).sum())
        if _within(self.links, start, end, _DETOUR * length):
            return
        if len(path) == 2 or self._space.sees(np.array([start]), np.array([end]))[0]:
            self._join(start, end)
            return
        off_line = [project(p, points[:1], points[-1:])[1][0] for p in points[1:-1]]
        bend = 1 + int(np.argmax(off_line))
        self.add(path[bend])
        self.follow(path[: bend + 1])
        self.follow(path[bend:])

    def thin(self) -> None:
        """Greedy spanner: drop each edge whose ends shorter edges join with only a small detour."""
        kept: Links = {cell: {} for cell in self.links}
        edges = [(m, a, b) for a, near in self.links.items() for b, m in near.items() if a < b]
        for metres, a, b in sorted(edges):
            if not _within(kept, a, b, _DETOUR * metres):
                kept[a][b] = kept[b][a] = metres
        self.links = kept

    def merge(self, within: float, kept: set[int]) -> None:
        """Drop each place that has a close neighbour which can take over all its edges."""
        spare = self._space.spare
        for cell in sorted((c for c in self.links if c not in kept), key=lambda c: spare[c]):
            near = self.links[cell]
            for survivor in (other for other, metres in near.items() if metres < within):
                others = np.array([other for other in near if other != survivor], dtype=np.intp)
                if self._space.sees(np.full(len(others), survivor), others).all():
                    for other in self.links.pop(cell):
                        del self.links[other][cell]
                    for other in others.tolist():
                        self._join(survivor, other)
                    break

    def _join(self, a: int, b: int) -> None:
        self.links[a][b] = self.links[b][a] = float(self._metres(a, np.array([b]))[0])

    def _metres(self, cell: int, others: Ints) -> Floats:
        centres = self._space.centres
        return np.asarray(np.hypot(*(centres[others] - centres[cell]).T))


def _within(links: Links, start: int, end: int, limit: float) -> bool:
    """Whether a route of `limit` metres or less joins two places of a graph still being built."""
    queue, settled = [(0.0, start)], set()
    while queue and end not in settled:
        metres, cell = heapq.heappop(queue)
        if cell not in settled:
            settled.add(cell)
            for other, more in links[cell].items():
                if metres + more <= limit:
                    heapq.heappush(queue, (metres + more, other))
    return end in settled


def _world(name: str, space: FreeSpace, links: Links) -> World:
    """Places are numbered along the map's rows, from its origin."""
    number = {cell: place for place, cell in enumerate(sorted(links))}
    xy = space.centres[list(number)].round(9)
    edges = sorted((number[a], number[b]) for a in links for b in links[a])
    src, dst = np.array(edges, dtype=np.int32).reshape(-1, 2).T
    places = tuple(f"P{place + 1}" for place in range(len(number)))
    return World(name, places, xy, src, dst, np.hypot(*(xy[dst] - xy[src]).T), notes=space.notes)
