"""The A* loop. The same source runs as plain Python and compiled by numba.

The queue is a 4-ary heap in plain arrays, which compiles to much faster code than heapq does.
`slot[place]` is the place's index in it, so that a place is never queued twice.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from math import inf
from typing import Any

Vector = Any  # a numpy array when compiled, and a memoryview of it when interpreted
Kernel = Callable[..., tuple[float, int, int, int]]

# The heuristic is scaled down by more than the rounding error of float32 bounds or of a route of
# millions of steps. It stays admissible, so the cost found equals Dijkstra's to the last bit.
MARGIN = 2.0**-21
_UNQUEUED = -1


def astar(
    start: int, scale: float, graph: Vector, guide: Vector, scratch: Vector
) -> tuple[float, int, int, int]:
    """Search from `start` until a place marked in `is_goal` is settled.

    Returns the cost, the number of edges left in `queue` (the route, last edge first), the number
    of places expanded, and the number listed in `seen`. `best` must be all infinite on entry,
    and is changed at the places seen.

    Each step's cost is multiplied by `scale`. At 0 it follows the guide alone, and expands no place
    twice. A forbidden step then costs NaN, and stays forbidden.
    """
    first_edge, src, dst, edge_cost, toll = graph
    is_goal, best, bound, keys, queue, slot, came_by, seen = scratch
    table, columns, signs, offsets = guide
    width = len(table) // len(best)
    best[start], seen[0] = 0.0, start
    _sift_up(keys, queue, slot, 0, 0.0, start)
    queued, expanded, count = 1, 0, 1
    while queued:
        place = queue[0]
        queued -= 1
        _pop_min(keys, queue, slot, queued)
        slot[place] = _UNQUEUED
        cost = best[place]
        expanded += 1
        if is_goal[place]:
            steps = 0
            while place != start:
                queue[steps] = came_by[place]
                place = src[came_by[place]]
                steps += 1
            return cost, steps, expanded, count
        for edge in range(first_edge[place], first_edge[place + 1]):
            there = dst[edge]
            total = cost + scale * (edge_cost[edge] + toll[there])
            if not total < best[there]:
                continue
            if best[there] == inf:
                most = 0.0
                for term in range(len(columns)):
                    distance = table[there * width + columns[term]]
                    most = max(most, signs[term] * distance - offsets[term])
                bound[there], slot[there], seen[count] = most, _UNQUEUED, there
                count += 1
            best[there], came_by[there] = total, edge
            at = slot[there]
            if at == _UNQUEUED:
                at = queued
                queued += 1
            _sift_up(
                keys, queue, slot, at, max(total, (total + bound[there]) * (1 - MARGIN)), there
            )
    return inf, 0, expanded, count


def _sift_up(keys: Vector, queue: Vector, slot: Vector, at: int, key: float, place: int) -> None:
    """Put `place` at index `at` of the heap, and sift it up."""
    while at > 0 and keys[(at - 1) >> 2] > key:
        parent = (at - 1) >> 2
        keys[at], queue[at] = keys[parent], queue[parent]
        slot[queue[at]] = at
        at = parent
    keys[at], queue[at], slot[place] = key, place, at


def _pop_min(keys: Vector, queue: Vector, slot: Vector, last: int) -> None:
    """Remove the top of the heap, whose final index is `last`."""
    key, place = keys[last], queue[last]
    keys[last] = keys[last + 1] = keys[last + 2] = inf  # so that every parent has four children
    at, child = 0, 1
    while child < last:
        left = child + (keys[child + 1] < keys[child])
        right = child + 2 + (keys[child + 3] < keys[child + 2])
        child = right if keys[right] < keys[left] else left
        keys[at], queue[at] = keys[child], queue[child]
        slot[queue[at]] = at
        at, child = child, 4 * child + 1
    _sift_up(keys, queue, slot, at, key, place)


def interpreted(start: int, scale: float, *groups: Vector) -> tuple[float, int, int, int]:
    """`astar` on memoryviews, whose items are plain numbers and much quicker than numpy's."""
    return astar(start, scale, *[[memoryview(array) for array in group] for group in groups])


def vectors(kinds: str, readonly: bool) -> Any:
    """numba's type for a tuple of arrays."""
    import numba

    types: Any = numba.types
    items = (getattr(types, kind) for kind in kinds.split())
    return types.Tuple([types.Array(item, 1, "C", readonly=readonly) for item in items])


@cache
def compile_kernel() -> Kernel:
    """`astar` as machine code that releases the GIL. Raises ImportError without numba."""
    import numba
    from numba.extending import register_jitable

    types: Any = numba.types
    for helper in (_sift_up, _pop_min):
        register_jitable(_nrt=False, forceinline=True)(helper)
    # With its signature given, it is compiled here and never again during a search.
    signature = (
        types.int64,
        types.float64,
        vectors("int32 int32 int32 float64 float64", readonly=True),
        vectors("float32 int32 float64 float64", readonly=True),
        vectors("int8 float64 float64 float64 int32 int32 int32 int32", readonly=False),
    )
    kernel: Kernel = numba.njit(signature, nogil=True)(astar)
    return kernel
