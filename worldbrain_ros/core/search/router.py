"""Cheapest routes over a world's edges."""

from __future__ import annotations

import importlib.util
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.search import astar
from worldbrain_ros.core.search.backward import ENCLOSED, REACHED, Backward
from worldbrain_ros.core.search.landmarks import Landmarks, toward_docks
from worldbrain_ros.core.world.graph import World

LARGE = 8000
"""From this many edges, landmarks and compilation repay their cost.

It affects the choice among equally cheap routes, so changing it needs a new `REVISION`.
"""

_UNGUIDED = (np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0), np.empty(0))


@dataclass(frozen=True)
class Found:
    """The cheapest way to a goal. Without one, `cost` is infinite and `edges` is empty."""

    edges: list[int]
    cost: float
    expanded: int


class _Scratch(NamedTuple):
    """The kernel's working memory. It is reused, so a search pays only for the places it sees."""

    is_goal: Ints
    best: Floats
    bound: Floats
    keys: Floats
    queue: Ints
    slot: Ints
    came_by: Ints
    seen: Ints

    @classmethod
    def new(cls, places: int) -> _Scratch:
        floats, indices = np.empty((2, places + 2)), np.empty((4, places), dtype=np.int32)
        return cls(np.zeros(places, np.int8), np.full(places, np.inf), *floats, *indices)


class Router:
    """Searches one world. Safe to share between threads.

    Every answer depends on the world and the arguments alone: never on `warm_up`, on numba, or on
    earlier searches.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.large = len(world.src) >= LARGE
        self.widest_flood = max(64, len(world.places) // 128)  # places, back from a goal
        self._kernel: astar.Kernel = astar.interpreted
        self._numba_fault = ""
        self._landmarks: Landmarks | None = None
        self._homeward: tuple[Any, ...] | None = None
        self._backward: Backward | None = None
        self._preparing, self._indexing = threading.Lock(), threading.Lock()
        self._spare: list[_Scratch] = []

    @property
    def backward(self) -> Backward:
        with self._indexing:
            if self._backward is None:
                self._backward = Backward(self.world)
            return self._backward

    @cached_property
    def lengths(self) -> Floats:
        """Each edge's metres: infinite if one of its ends has no position."""
        return np.where(np.isfinite(self.world.metres), self.world.metres, np.inf)

    @property
    def compiled(self) -> bool:
        return self._kernel is not astar.interpreted

    @property
    def advice(self) -> str:
        """What to install to search this world faster, or an empty string."""
        if self.large and not self.compiled:
            fault = self._numba_fault if importlib.util.find_spec("numba") else "is not installed"
            if fault:
                return (
                    f"This world is large, and searching it is much faster with numba, which "
                    f"{fault}. Install it with: pip install numba"
                )
        return ""

    def warm_up(self) -> None:
        """Do the slow preparation now. It may run in the background, and changes no answer.

        A guided search of a large world waits for the landmarks, but never for the compiler.
        """
        if self.large:
            self._prepared()
            self._toward_docks()
            try:
                kernel = astar.compile_kernel()
                self.backward.compile()
                self._kernel = kernel
            except Exception as error:  # A numba that does not suit this numpy fails in many ways.
                self._numba_fault = f"failed to start ({error})"

    def search(
        self, start: int, goals: Sequence[int], edge_cost: Floats, toll: Floats, guided: bool = True
    ) -> Found:
        """The cheapest way from `start` to any of `goals`.

        A step costs edge_cost[edge] + toll[place entered], and infinity forbids it. Neither may be
        negative. The search is guided by bounds that hold only if no edge costs less than its `w`;
        where that is not so, pass guided=False.
        """
        graph = self._graph([start, *goals], edge_cost, toll)
        goals = [goal for goal in goals if goal == start or toll[goal] < math.inf]
        landmarks = self._prepared() if guided and self.large else None
        if landmarks:
            goals = self.on_island(start, goals)
        if not goals:
            return Found([], math.inf, 0)
        guide = landmarks.guide(start, goals) if landmarks else _UNGUIDED
        return self._run(start, goals, 1.0, graph, guide)[0]

    def search_home(self, start: int, lengths: Floats, toll: Floats) -> Found:
        """A way to a dock, at most `OVERSTATED` longer than the shortest. It sees few places.

        `lengths` are this router's, with infinity for the edges that are closed.
        """
        docks = [dock for dock in self.world.docks if dock == start or toll[dock] < math.inf]
        graph = self._graph([start], lengths, toll)
        if not docks:
            return Found([], math.inf, 0)
        return self._run(start, docks, 1.0, graph, self._toward_docks())[0]

    def on_island(self, start: int, places: Sequence[int]) -> list[int]:
        """Those of `places` that edges join to `start`, whichever way they run."""
        island = self._prepared().island
        return [place for place in places if island[place] == island[start]]

    def enclosure(
        self, start: int, goals: Sequence[int], edge_cost: Floats, toll: Floats
    ) -> int | None:
        """How many places have a way to a goal, if they are few and `start` is not among them.

        Then there is no route, which `search` finds out only by visiting all that `start` reaches.
        It gives None in a small world, where that costs little.
        """
        if not self.large or start in goals:
            return None
        *_, edge_cost, toll = self._graph([start, *goals], edge_cost, toll)
        goals = [goal for goal in self.on_island(start, goals) if toll[goal] < math.inf]
        marks = np.zeros(len(toll), dtype=np.int8)
        marks[start] = REACHED
        end, flooded = self.backward.flood(goals, edge_cost, toll, marks, self.widest_flood)
        return len(flooded) if end == ENCLOSED else None

    def on_the_way(self, start: int, goals: Ints, edge_cost: Floats, toll: Floats) -> Ints:
        """Some places that `start` reaches, a goal among them; none if it reaches no goal.

        It heads for the first goal whatever the cost, so it sees far fewer places than `search`.
        """
        graph = self._graph([start], edge_cost, toll)
        guide = self._prepared().guide(start, [goals[0]], every=True)
        found, seen = self._run(start, goals, 0.0, graph, guide, keep_seen=True)
        return seen if found.cost < math.inf else seen[:0]

    def costs_from(self, start: int, edge_cost: Floats, toll: Floats) -> Floats:
        """The cheapest cost from `start` to every place, infinite where there is no way."""
        return self.tree(start, edge_cost, toll)[0]

    def tree(self, start: int, edge_cost: Floats, toll: Floats) -> tuple[Floats, Ints]:
        """`costs_from`, and the last edge of the cheapest way to each other place it reaches."""
        graph = self._graph([start], edge_cost, toll)
        scratch = _Scratch.new(len(toll))
        self._kernel(int(start), 1.0, graph, _UNGUIDED, tuple(scratch))
        return scratch.best, scratch.came_by

    def potentials(
        self, start: int, goals: Sequence[int], edge_cost: Floats, toll: Floats
    ) -> Floats:
        """Like `costs_from`, but capped at the cost of the nearest goal, where the search stops."""
        graph = self._graph([start, *goals], edge_cost, toll)
        scratch = _Scratch.new(len(toll))
        scratch.is_goal[list(goals)] = 1
        cost = self._kernel(int(start), 1.0, graph, _UNGUIDED, tuple(scratch))[0]
        return np.asarray(np.minimum(scratch.best, cost))

    def _run(
        self,
        start: int,
        goals: Ints | list[int],
        scale: float,
        graph: tuple[Any, ...],
        guide: tuple[Any, ...],
        keep_seen: bool = False,
    ) -> tuple[Found, Ints]:
        try:
            scratch = self._spare.pop()
        except IndexError:
            scratch = _Scratch.new(len(self.world.places))
        scratch.is_goal[goals] = 1
        cost, steps, expanded, count = self._kernel(int(start), scale, graph, guide, tuple(scratch))
        found = Found(scratch.queue[:steps][::-1].tolist(), cost, expanded)
        seen = scratch.seen[: count if keep_seen else 0].copy()
        scratch.is_goal[goals] = 0
        scratch.best[scratch.seen[:count]] = math.inf
        self._spare.append(scratch)
        return found, seen

    def _graph(self, places: list[int], edge_cost: Floats, toll: Floats) -> tuple[Any, ...]:
        """The kernel's view of the world. Compiled code checks no index, so this does."""
        world = self.world
        if len(edge_cost) != len(world.src) or len(toll) != len(world.places):
            raise ValueError("There must be one cost for each edge and one toll for each place.")
        if min(places) < 0 or max(places) >= len(toll):
            raise IndexError("The start or a goal is not a place of this world.")
        edge_cost, toll = np.ascontiguousarray(edge_cost, float), np.ascontiguousarray(toll, float)
        return (world.first_edge, world.src, world.dst, edge_cost, toll)

    def _toward_docks(self) -> tuple[Any, ...]:
        with self._preparing:
            if self._homeward is None and self.world.docks:
                self._homeward = toward_docks(self.world, self.lengths)
            return self._homeward or _UNGUIDED

    def _prepared(self) -> Landmarks:
        with self._preparing:
            if self._landmarks is None:
                self._landmarks = Landmarks(self.world)
            return self._landmarks
