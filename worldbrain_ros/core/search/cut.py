"""Where the way to a goal ends: the edges from what the start reaches to what lies beyond."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.search.backward import ENCLOSED, REACHED, TOO_WIDE, UNSEEN
from worldbrain_ros.core.search.router import Router

_FLOODS = 64  # The goals' side may cost as much as this many of the widest floods.
_CALL = 64  # places that could be flooded for the cost of starting a flood


def cut(router: Router, start: int, goals: Sequence[int], edge_cost: Floats, toll: Floats) -> Ints:
    """The edges from a place that `start` reaches to a goal, or to a place that leads to one.

    A place leads to a goal by any edges, open or not, through places that are not reached.
    """
    edges = _from_the_goals(router, start, goals, edge_cost, toll) if router.large else None
    if edges is not None:
        return edges
    reached = np.isfinite(router.costs_from(start, edge_cost, toll))
    beyond = router.backward.leading_to(goals, avoiding=reached)
    return np.flatnonzero(reached[router.world.src] & beyond[router.world.dst])


def _from_the_goals(
    router: Router, start: int, goals: Sequence[int], edge_cost: Floats, toll: Floats
) -> Ints | None:
    """The same edges, without a look at the whole world. None if too much lies beyond them.

    It works outwards from the goals. A flood back from each place on the rim is either enclosed,
    and so lies beyond the cut, or meets a place that is known to be reached. If it grows too wide
    for either, a search from the start decides.
    """
    backward, src, most = router.backward, router.world.src, router.widest_flood
    marks = np.zeros(len(toll), dtype=np.int8)
    marks[start] = REACHED
    if start in goals:
        return None
    end, beyond = backward.flood(router.on_island(start, goals), edge_cost, toll, marks, most)
    if end != ENCLOSED:
        return None
    entering, left = [backward.edges_into(beyond)], _FLOODS * most
    while len(entering[-1]):
        rim, more = src[entering[-1]], [beyond[:0]]
        for place in np.unique(rim[marks[rim] == UNSEEN]).tolist():
            if marks[place] != UNSEEN:
                continue
            end, flooded = backward.flood([place], edge_cost, toll, marks, most)
            if (left := left - _CALL - len(flooded)) < 0:
                return None
            if end == ENCLOSED:
                more.append(flooded.copy())
                continue
            if end == TOO_WIDE:
                if not len(seen := router.on_the_way(start, flooded, edge_cost, toll)):
                    return None
                marks[seen], left = REACHED, left - len(seen)
            marks[place] = REACHED
        entering.append(backward.edges_into(np.concatenate(more)))
    edges = np.concatenate(entering)
    return np.unique(edges[marks[src[edges]] == REACHED])
