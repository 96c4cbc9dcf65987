"""The least that it costs to serve all the open stops, if time and charge are no object."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from worldbrain_ros.core.tours.rules import INF, Rules, bit, members

ALWAYS_EXACT = 12  # stops
_WIDEST = 14  # stops that could all come next
_STEPS = 1_500_000

Remaining = Callable[[int, int], float]  # from the set of closed stops, and the robot's point


class TooManySetsError(Exception):
    """The order leaves too much choice for a table."""


def remaining_costs(rules: Rules) -> Remaining:
    """Held and Karp's dynamic programme. Beyond 12 stops, a look-up may raise the error above."""
    return _whole_table(rules) if rules.count <= ALWAYS_EXACT else _on_demand(rules)


@cache
def _layers(count: int) -> list[NDArray[np.int64]]:
    """The sets that lack one stop, those that lack two, and so on."""
    sets = np.arange(1 << count, dtype=np.int64)
    sizes = (sets[:, None] >> np.arange(count) & 1).sum(axis=1)
    return [sets[sizes == size] for size in reversed(range(count))]


def _whole_table(rules: Rules) -> Remaining:
    count = rules.count
    table = np.full((1 << count, len(rules.costs)), INF)
    table[-1] = rules.ending
    stops = np.arange(1, count + 1)[:, None]
    bits, before = 1 << stops - 1, np.array(rules.before[1:], dtype=np.int64)[:, None]
    into = np.ascontiguousarray(rules.least_costs.T[1 : count + 1, :, None])
    for sets in _layers(count):
        # A stop that is already closed leads back to this layer, which is still infinite.
        onward = table[sets | bits, stops]
        onward[sets & before != before] = INF
        table[sets] = (into + onward[:, None]).min(axis=0).T
    return table.item


def _on_demand(rules: Rules) -> Remaining:
    cost, steps = [row.tolist() for row in rules.least_costs], 0
    known: dict[int, list[tuple[int, float]]] = {}

    def remaining(closed: int, point: int) -> float:
        nonlocal steps
        if closed == rules.all:
            return rules.ending[point]
        if closed not in known:
            left = rules.all & ~closed
            ready = [stop for stop in members(left) if not rules.before[stop] & left]
            steps += 4 * left.bit_count() + len(ready) ** 2 // 2
            if len(ready) > _WIDEST or steps > _STEPS:
                raise TooManySetsError
            known[closed] = [(stop, remaining(closed | bit(stop), stop)) for stop in ready]
        row = cost[point]
        return min([row[stop] + rest for stop, rest in known[closed]], default=INF)

    return remaining
