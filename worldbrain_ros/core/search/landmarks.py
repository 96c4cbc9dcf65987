"""Lower bounds on the cost between places, from their distances to a few landmarks (ALT)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.search.astar import MARGIN
from worldbrain_ros.core.world.graph import World

_COLUMNS = 32  # of float32 for each place
OVERSTATED = 0.001
_TERMS = 8  # A search uses this many bounds: those that are tightest at its start.
# Weights are rounded down into this range or to zero, so that float32 holds every distance.
# Unreachable is a finite value, because the search subtracts one distance from another.
_MIN_WEIGHT, _MAX_WEIGHT, _UNREACHABLE = 1e-20, 1e20, 1e36


class Landmarks:
    """Depends only on the world's edges and weights, so the bounds hold for any coordinates.

    By the triangle inequality, a route from p to a goal costs at least d(p, L) - d(goal, L), and
    at least d(L, goal) - d(L, p). Each column of the table is one of those two distances, or both
    if every edge has a reverse edge of the same weight. Each connected component (island) has its
    own landmarks, and they share the columns.
    """

    def __init__(self, world: World) -> None:
        from scipy.sparse.csgraph import connected_components, dijkstra

        forward = _matrix(world, world.w)
        backward = forward.T.tocsr()
        two_way = all(
            np.array_equal(getattr(forward, part), getattr(backward, part))
            for part in ("indptr", "indices", "data")
        )
        graphs = [forward] if two_way else [forward, backward]
        self.island: Ints = connected_components(forward, directed=False)[1]
        self._by_island = np.argsort(self.island, kind="stable")
        outward = np.arange(0, _COLUMNS, len(graphs), dtype=np.int32)
        self._columns = np.concatenate((outward, outward if two_way else outward + 1))
        self._signs = np.repeat((-1.0, 1.0), len(outward))

        def distances(places: Ints) -> Floats:
            return np.array([dijkstra(graph, indices=places, min_only=True) for graph in graphs])

        # Each landmark maximises the product of its distances from the earlier ones. That spreads
        # them around the rim, where they lie behind most goals and their bounds are tightest.
        table = np.empty((len(world.places), _COLUMNS), dtype=np.float32)
        merit = _remoteness(distances(self._best_of_each(np.ones(len(table)))))
        for column in outward:
            found = distances(self._best_of_each(merit))
            table[:, column : column + len(graphs)] = np.minimum(found, _UNREACHABLE).T
            merit = _remoteness(found) * (merit if column else 1)
        self._table = table

    def guide(
        self, start: int, goals: Sequence[int], every: bool = False
    ) -> tuple[Any, Ints, Floats, Floats]:
        """(table, columns, signs, offsets). Each sign * table[p, column] - offset is a bound."""
        terms = self._table[[start, *goals]][:, self._columns] * self._signs
        offsets = terms[1:].max(axis=0)
        offsets += np.abs(offsets) * MARGIN
        used = np.argsort(offsets - terms[0], kind="stable")[: None if every else _TERMS]
        return self._table.reshape(-1), self._columns[used], self._signs[used], offsets[used]

    def _best_of_each(self, merit: Floats) -> Ints:
        """The first place of greatest merit on each island."""
        islands, merit = self.island[self._by_island], merit[self._by_island]
        starts = np.searchsorted(islands, np.arange(islands[-1] + 1))
        best = np.flatnonzero(merit == np.maximum.reduceat(merit, starts)[islands])
        return self._by_island[best[np.searchsorted(best, starts)]]


def toward_docks(world: World, lengths: Floats) -> tuple[Any, Ints, Floats, Floats]:
    """A guide to the nearest dock: each place's metres from one, constraints aside.

    It overstates them a little, or the search would visit every one of many equally short ways.
    """
    from scipy.sparse.csgraph import dijkstra

    metres = dijkstra(_matrix(world, lengths).T.tocsr(), indices=world.docks, min_only=True)
    table = np.minimum(metres, _UNREACHABLE).astype(np.float32)
    return table, np.zeros(1, np.int32), np.array([1 + OVERSTATED]), np.zeros(1)


def _remoteness(distances: Floats) -> Floats:
    """From 0 at the landmark to 1 at the farthest place, and at places not connected to it."""
    nearer = distances.min(axis=0)
    farthest = nearer[np.isfinite(nearer)].max()
    return np.asarray(np.minimum(nearer / (farthest or 1), 1))


def _matrix(world: World, weights: Floats) -> Any:
    """A sparse matrix of the least edge weight for each pair. Explicit zeros are edges too."""
    from scipy.sparse import csr_matrix

    count = len(world.places)
    pairs = world.src.astype(np.int64) * count + world.dst
    order = np.argsort(pairs, kind="stable")
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    w = np.minimum.reduceat(weights[order], starts)
    w = np.where(w < _MIN_WEIGHT, 0, np.minimum(w, _MAX_WEIGHT))
    kept = order[starts]
    first_edge = np.searchsorted(world.src[kept], np.arange(count + 1)).astype(np.int32)
    return csr_matrix((w, world.dst[kept], first_edge), shape=(count, count))
