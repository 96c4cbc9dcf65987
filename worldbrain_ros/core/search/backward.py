"""Which places lead to a place: a flood against the direction of the edges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from math import inf
from typing import Any

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints, Mask
from worldbrain_ros.core.search.astar import Vector, vectors
from worldbrain_ros.core.world.graph import World

Kernel = Callable[..., tuple[int, int]]
UNSEEN, FLOODED, REACHED = 0, 1, 2  # the marks on places. The start has a way to those REACHED.
ENCLOSED, MET, TOO_WIDE = 0, 1, 2  # how a flood ends


def flood(count: int, graph: Vector, scratch: Vector) -> tuple[int, int]:
    """Add to the first `count` places of `queue` those that have an open way to one of them.

    Returns how it ended, and the number of places in `queue`, all of which are marked FLOODED.
    """
    first_in, edges_in, src, edge_cost, toll = graph
    marks, queue = scratch
    done = 0
    while done < count:
        place = queue[done]
        done += 1
        if not toll[place] < inf:
            continue
        for at in range(first_in[place], first_in[place + 1]):
            edge = edges_in[at]
            there = src[edge]
            if marks[there] == FLOODED or not edge_cost[edge] < inf:
                continue
            if marks[there] == REACHED:
                return MET, count
            if count == len(queue):
                return TOO_WIDE, count
            marks[there], queue[count] = FLOODED, there
            count += 1
    return ENCLOSED, count


def _interpreted(count: int, *groups: Vector) -> tuple[int, int]:
    return flood(count, *[[memoryview(array) for array in group] for group in groups])


@cache
def _compiled() -> Kernel:
    import numba

    types: Any = numba.types
    signature = (
        types.int64,
        vectors("int32 int32 int32 float64 float64", readonly=True),
        vectors("int8 int32", readonly=False),
    )
    kernel: Kernel = numba.njit(signature, nogil=True)(flood)
    return kernel


class Backward:
    """A world's edges, by the place that they enter. Safe to share between threads."""

    def __init__(self, world: World) -> None:
        self._world, self._kernel = world, _interpreted
        self._edges = np.argsort(world.dst, kind="stable").astype(np.int32)
        entering = np.bincount(world.dst, minlength=len(world.places))
        self._first = np.concatenate(([0], np.cumsum(entering))).astype(np.int32)

    def compile(self) -> None:
        """Raises ImportError without numba."""
        self._kernel = _compiled()

    def edges_into(self, places: Ints | Sequence[int]) -> Ints:
        at = np.asarray(places, dtype=np.intp)
        counts = self._first[at + 1] - self._first[at]
        shifts = np.repeat(self._first[at + 1] - np.cumsum(counts), counts)
        return np.asarray(self._edges[shifts + np.arange(len(shifts))])

    def flood(
        self, places: Sequence[int], edge_cost: Floats, toll: Floats, marks: Ints, most: int
    ) -> tuple[int, Ints]:
        """Flood from `places`, which are UNSEEN, over `most` others at the most.

        Returns how it ended, and the places flooded. Only an ENCLOSED flood leaves them marked.
        """
        queue = np.empty(len(places) + most, dtype=np.int32)
        queue[: len(places)] = places
        marks[queue[: len(places)]] = FLOODED
        graph = (self._first, self._edges, self._world.src, edge_cost, toll)
        end, count = self._kernel(len(places), graph, (marks, queue))
        if end != ENCLOSED:
            marks[queue[:count]] = UNSEEN
        return end, queue[:count]

    def leading_to(self, goals: Sequence[int], avoiding: Mask) -> Mask:
        """The goals, and the places with edges to one that stay outside `avoiding`."""
        marks = np.zeros(len(avoiding), dtype=np.int8)
        self.flood(goals, self._world.w, np.where(avoiding, inf, 0.0), marks, len(marks))
        leading = np.asarray((marks == FLOODED) & ~avoiding)
        leading[list(goals)] = True
        return leading
