"""Or-opt: swap two runs of stops that follow each other. Nothing is reversed, so it suits one-way
costs, and it mends what putting stops back one at a time cannot."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.tours.rules import Budget, Rules, bit

_NEIGHBOURS = 12


class Exchanges:
    """It keeps `after`, and knows nothing of time or charge. Both ends of a path are point 0."""

    def __init__(self, rules: Rules, costs: Floats, budget: Budget) -> None:
        costs = costs[: rules.count + 1, : rules.count + 1].copy()
        np.fill_diagonal(costs, np.inf)
        self.cost, self.before, self.budget = costs.tolist(), rules.before, budget
        self.ordered = any(rules.before)
        self.near = np.argsort(costs, kind="stable")[:, :_NEIGHBOURS].tolist()

    def descend(self, path: list[int], settled: list[int]) -> None:
        """Swap while that saves, beginning at the moves that `settled` does not have."""
        old = set(pairwise(settled))
        pending = [move[0] for move in pairwise(path) if move not in old]
        place = {point: at for at, point in enumerate(path[:-1])}
        self.budget.steps -= len(path) // 4
        while pending and len(path) > 3 and self.budget.steps > 0:
            for first, second, third in self._savings(path, place, pending.pop()):
                earlier, later = path[first + 1 : second + 1], path[second + 1 : third + 1]
                if not self.ordered or self._may_swap(earlier, later):
                    pending += path[first], path[second], path[third]
                    path[first + 1 : third + 1] = later + earlier
                    place.update(zip(later + earlier, range(first + 1, third + 1), strict=True))
                    self.budget.steps -= 3 + (third - first) // 10
                    break

    def _savings(self, path: list[int], place: dict[int, int], a: int) -> Iterator[list[int]]:
        """The places after which to cut. Each new move must leave a gain, as in Lin–Kernighan."""
        cost, size, start = self.cost, len(path) - 1, place[a]
        after_a = path[start + 1]
        self.budget.steps -= 1
        for after_b in self.near[a]:
            if (gain := cost[a][after_a] - cost[a][after_b]) <= 0:
                return
            if after_b not in place:
                continue
            self.budget.steps -= 2
            middle = (place[after_b] - 1) % size
            b = path[middle]
            for after_c in self.near[b]:
                if (more := gain + cost[b][after_b] - cost[b][after_c]) <= 0:
                    break
                end = (place.get(after_c, start + 1) - 1) % size
                if (end - start) % size > (middle - start) % size:
                    c = path[end]
                    if more + cost[c][after_c] > cost[c][after_a] * (1 + 1e-9) + 1e-9:
                        yield sorted((start, middle, end))

    def _may_swap(self, earlier: list[int], later: list[int]) -> bool:
        self.budget.steps -= 2 + (len(earlier) + len(later)) // 10
        needed = 0
        for stop in later:
            needed |= self.before[stop]
        return not any(needed & bit(stop) for stop in earlier)
