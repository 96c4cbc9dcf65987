"""What the open stops will take, at the least: their cost, and how many of them must be missed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from worldbrain_ros.core.tours.rules import INF, SLACK, Budget, Rules, State, bit, members, shortest

ALWAYS_EXACT = 12  # stops
_WIDEST = 14  # stops that could all come next
_STEPS = 400_000

Remaining = Callable[[int, int], float]  # from the set of closed stops, and the robot's point


class TooManySetsError(Exception):
    """The order leaves too much choice for a table."""


def remaining_costs(rules: Rules, budget: Budget) -> Remaining:
    """The cost of serving them all if time and charge are no object, by dynamic programming.

    Beyond 12 stops, a look-up may raise the error above.
    """
    return (
        _whole_table(rules) if rules.count <= ALWAYS_EXACT else _OnDemand(rules, budget).remaining
    )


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


class _OnDemand:
    """Only the sets that the order allows are ever asked for."""

    def __init__(self, rules: Rules, budget: Budget) -> None:
        self.rules, self.budget, self.steps = rules, budget, 0
        self.cost = [row.tolist() for row in rules.least_costs]
        self.ways: dict[int, tuple[tuple[int, float], ...]] = {}

    def remaining(self, closed: int, point: int) -> float:
        rules = self.rules
        if closed == rules.all:
            return rules.ending[point]
        if closed not in self.ways:
            left = rules.all & ~closed
            ready = [stop for stop in members(left) if not rules.before[stop] & left]
            work = 2 + left.bit_count() // 3 + len(ready) * (len(ready) + 8) // 8
            self.steps += work
            self.budget.steps -= work
            if len(ready) > _WIDEST or self.steps > _STEPS:
                raise TooManySetsError
            self.ways[closed] = tuple([(s, self.remaining(closed | bit(s), s)) for s in ready])
        row = self.cost[point]
        return min([row[stop] + rest for stop, rest in self.ways[closed]], default=INF)


def remaining_misses(rules: Rules) -> Callable[[int, int, State], int]:
    """How many of up to 12 open stops no tour can reach in time, even if it never has to wait.

    Charge counts as the time that it takes to gain: what is used is added to the clock, and what
    is held is taken off it.
    """
    battery, count = rules.battery, rules.count
    worth, idle = (1 / battery.rate, battery.idle) if battery and battery.rate else (0.0, 0.0)
    moves = shortest(rules.times + rules.charges * worth if worth else rules.times, rules.docks)
    sets = np.arange(1 << count)
    # For each number of stops to be served: the latest that a point can be left, by closed set
    latest = [np.full((len(moves), 1 << count), INF)]
    for _ in rules.stops:
        table = np.full_like(latest[0], -INF)
        for stop, demand in rules.demands.items():
            held = (demand.floor + idle * demand.stay_s - SLACK) * worth if worth else 0.0
            leave = latest[-1][stop, sets | bit(stop)] - demand.stay_s * (1 + idle * worth)
            begin = np.minimum(leave, min(demand.by + SLACK - held, 1e200))
            begin[sets & bit(stop) != 0] = -INF
            np.maximum(table, begin - moves[:, stop, None], out=table)
        latest.append(table)

    def misses(closed: int, point: int, state: State) -> int:
        clock = state[0] - state[1] * worth - 1e-5
        served = left = count - closed.bit_count()
        while clock > latest[served].item(point, closed):
            served -= 1
        return left - served

    return misses
