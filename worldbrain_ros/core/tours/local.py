"""Ruin and recreate: take some stops out of the tour, put each back at its best place, repeat.

A stop that fits nowhere stays out until a later round makes room for it. A round is kept if it is
no worse than a margin, which shrinks as the budget is spent.
"""

from __future__ import annotations

import math
import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from worldbrain_ros.core.tours.charging import Detours, with_charging
from worldbrain_ros.core.tours.exchange import Exchanges
from worldbrain_ros.core.tours.problem import Demand
from worldbrain_ros.core.tours.rules import INF, SLACK, Budget, Rules, bit

_RUIN = 10  # stops in a run that is taken out, at most
_FAILURES = 12  # stops that fit nowhere, before a round gives up
_NEIGHBOURS = 8
_MARGIN = 2.0  # at first, in average moves


@dataclass(frozen=True)
class Draft:
    route: list[int]
    absent: list[int]
    faults: int  # required stops that are absent, and moves that have no way
    cost: float

    @property
    def rank(self) -> tuple[int, int, float]:
        return self.faults, len(self.absent), self.cost


def improve(rules: Rules, start: Sequence[int], budget: Budget) -> Draft:
    """The best that is found from `start`, which need not be whole or possible."""
    return _LocalSearch(rules, budget).run(start)


class _LocalSearch:
    """A path is a route between two zeros. A move to the second zero ends the tour."""

    def __init__(self, rules: Rules, budget: Budget) -> None:
        self.rules, self.budget = rules, budget
        self.random = random.Random(0).random  # No other method is the same in every Python.
        relaxed = rules.without_battery()
        costs = relaxed.costs.copy()
        costs[:, 0] = rules.ending
        ways = np.isfinite(costs)
        self.no_way = (float(costs[ways].max(initial=0)) + 1) * 4 * len(costs)
        costs[~ways] = self.no_way
        self.cost, self.into = costs.tolist(), costs.T.tolist()
        self.seconds = np.where(np.isfinite(relaxed.times), relaxed.times, 0).tolist()
        demands = [rules.demands.get(point, Demand()) for point in range(len(costs))]
        self.opens = [demand.not_before for demand in demands]
        self.closes = [demand.by + SLACK for demand in demands]
        self.stay = [demand.stay_s for demand in demands]
        self.bits = [bit(point) if point in rules.stops else 0 for point in range(len(costs))]
        self.before = rules.before + [0] * len(rules.docks)
        self.ordered = any(rules.before)
        apart = np.minimum(costs, costs.T)[:, 1 : rules.count + 1]
        self.near = (np.argsort(apart, kind="stable")[:, : _NEIGHBOURS + 1] + 1).tolist()
        self.wanted = set(rules.stops) - {obstacle.point for obstacle in rules.hopeless}
        self.absences = [0] * len(costs)
        self.detours: Detours = {}
        self.exchanges = Exchanges(rules, costs, budget)
        self.hurried = False  # A stop goes where it takes least time, whatever that costs.

    def below(self, count: int) -> int:
        return int(self.random() * count)

    def run(self, start: Sequence[int]) -> Draft:
        rules, budget, whole = self.rules, self.budget, self.budget.steps
        # Charging takes time, which optional stops may have used up.
        starts = [start, [stop for stop in start if self.bits[stop] & rules.required]]
        paths = (self.recreate(self.pruned([0, *some, 0]), None, 0) for some in starts)
        best = current = min(map(self.charged, map(self.draft, paths)), key=lambda d: d.rank)
        while budget.steps > 0:
            scale = best.cost % self.no_way / (len(best.route) + 1) * _MARGIN
            margin = scale * budget.steps / whole * self.random() * self.random()
            draft = self.changed(current)
            if self.accepts(draft, current, margin):
                draft = self.charged(draft)
                if self.accepts(draft, current, margin):
                    current = draft
                    best = min(best, draft, key=lambda d: d.rank)
            for stop in current.absent if current.faults else ():
                self.absences[stop] += bool(self.bits[stop] & rules.required)
        return best

    def changed(self, current: Draft) -> Draft:
        rules, old = self.rules, [0, *current.route, 0]
        pool = current.absent if current.absent and self.random() < 0.5 else current.route
        centre = pool[self.below(len(pool))] if pool else 0
        path = self.pruned(self.ruined(old[:], centre)) if current.route else old[:]
        room = rules.count
        if rules.battery:  # It may allow fewer stops than the windows do.
            more = 0 if current.faults else self.below(2)
            room = sum(bool(self.bits[point] & ~rules.required) for point in old) + more
        self.hurried = bool(current.faults) and self.random() < 0.5
        path = self.recreate(path, centre, room)
        if not (rules.due or rules.battery):
            self.exchanges.descend(path, old)
        return self.draft(path)

    def draft(self, path: list[int]) -> Draft:
        self.budget.steps -= 20 + len(path) // 4
        moves = [self.cost[here][there] for here, there in pairwise(path)]
        absent = sorted(self.wanted.difference(path))
        faults = sum(bool(self.bits[stop] & self.rules.required) for stop in absent)
        return Draft(path[1:-1], absent, faults + moves.count(self.no_way), math.fsum(moves))

    def accepts(self, draft: Draft, current: Draft, margin: float) -> bool:
        """A stop that has long been absent may push out others, which are easier to place."""
        if draft.faults and current.faults:
            new, old = (sum(self.absences[s] for s in some.absent) for some in (draft, current))
            if new != old:
                return new < old or draft.faults < current.faults
        return draft.rank <= (current.faults, len(current.absent), current.cost + margin)

    def ruined(self, path: list[int], centre: int) -> list[int]:
        """Cut runs out of the path, at places that lie near each other."""
        near = self.near[centre]
        places = [self.place(path, point) for point in (centre, near[self.below(len(near))])]
        first, second = sorted(places)
        longest, kind = _RUIN, self.random()
        if kind < 0.25:  # 2-opt, which joins the two
            shift = self.below(2)
            first, second = first + shift, second + shift
            if self.random() < 0.2:
                first, second = (1, second) if shift else (first, len(path) - 1)
            path[first:second] = path[first:second][::-1]
            places, longest = [first, second], 3
        elif kind < 0.5 and first < second:  # 3-opt, which joins them and reverses nothing
            near = self.near[path[first + 1]]
            third = self.place(path, near[self.below(len(near))]) + 1
            first, second, third = places = sorted((first + 1, second, third))
            path[first:third] = path[second:third] + path[first:second]
            places, longest = [first, first + third - second, third], 3
        for place in sorted(places, reverse=True):
            length = 1 + self.below(longest)
            begin = max(1, place - self.below(length))
            del path[begin : min(begin + length, len(path) - 1)]
        return path

    def place(self, path: list[int], point: int) -> int:
        """Where a point is, or else where its window falls, or else anywhere."""
        if point in path[1:-1]:
            return path.index(point, 1)
        first, last = 1, len(path) - 2
        if self.closes[point] < INF:
            leaves = self.leaves(path)
            last = max(1, min(last, bisect_right(leaves, self.closes[point])))
            first = max(1, min(last, bisect_left(leaves, self.opens[point])))
        return first + self.below(last - first + 1)

    def pruned(self, path: list[int]) -> list[int]:
        """Without the stops that come too late, or out of order."""
        if not (self.rules.due or self.ordered):
            return path
        self.budget.steps -= len(path) // 3
        kept, time, barred = [0], 0.0, 0
        for point in path[1:-1]:
            begin = max(time + self.seconds[kept[-1]][point], self.opens[point])
            if begin <= self.closes[point] and not barred & self.bits[point]:
                kept.append(point)
                time, barred = begin + self.stay[point], barred | self.before[point]
        return [*kept, 0]

    def leaves(self, path: list[int]) -> list[float]:
        """The earliest that each point can be left."""
        times = [0.0] + [-INF] * (len(path) - 2)
        self.delay(path, times, 1)
        return times

    def delay(self, path: list[int], leaves: list[float], start: int) -> None:
        seconds, opens, stay, time = self.seconds, self.opens, self.stay, leaves[start - 1]
        at = start
        for at in range(start, len(leaves)):
            point = path[at]
            time = max(time + seconds[path[at - 1]][point], opens[point]) + stay[point]
            if time == leaves[at]:
                break
            leaves[at] = time
        self.budget.steps -= (at - start) // 3

    def hasten(self, path: list[int], latest: list[float], start: int) -> None:
        """Mend the latest time at which each point can be reached, from `start` backward."""
        seconds, closes, stay, time = self.seconds, self.closes, self.stay, latest[start + 1]
        at = start
        for at in range(start, 0, -1):
            point = path[at]
            time = min(time - seconds[point][path[at + 1]] - stay[point], closes[point])
            if time == latest[at]:
                break
            latest[at] = time
        self.budget.steps -= (start - at) // 3

    def candidates(self, path: list[int], centre: int | None) -> list[int]:
        """The absent stops in the order to try them: the required, and then the nearest."""
        absent = sorted(self.wanted.difference(path))
        self.budget.steps -= 5 + len(path) // 8 + len(absent) // 2
        required = [stop for stop in absent if self.bits[stop] & self.rules.required]
        optional = [stop for stop in absent if not self.bits[stop] & self.rules.required]
        required.sort(key=lambda _: self.random())
        if centre is None or self.random() < 0.3:
            required.sort(key=lambda stop: (-self.absences[stop], self.closes[stop]))
        optional.sort(key=lambda stop: self.cost[centre or 0][stop] * (0.3 + self.random()))
        return required + optional

    def recreate(self, path: list[int], centre: int | None, room: int) -> list[int]:
        """Put stops back, until `room` of those on the path are optional ones."""
        rules, cost, bits = self.rules, self.cost, self.bits
        leaves, latest = [], [-INF] * (len(path) - 1) + [INF]
        if rules.due:
            leaves = self.leaves(path)
            self.hasten(path, latest, len(path) - 2)
        if rules.battery:
            room -= sum(bool(bits[point] & ~rules.required) for point in path)
        moves = [cost[here][there] for here, there in pairwise(path)]
        failures = 0
        for stop in self.candidates(path, centre):
            optional = not bits[stop] & rules.required
            if (optional and room <= 0) or (centre is not None and failures > _FAILURES):
                break
            gap = self.best_gap(path, moves, leaves, latest, stop)
            if gap is None or (optional and gap[0] > self.no_way / 2):
                failures += 1
                room *= optional  # No optional stop may take the place of a required one.
                continue
            at, room = gap[1] + 1, room - optional
            path.insert(at, stop)
            moves[at - 1 : at] = cost[path[at - 1]][stop], cost[stop][path[at + 1]]
            if rules.due:
                leaves.insert(at, -INF)
                latest.insert(at, -INF)
                self.delay(path, leaves, at)
                self.hasten(path, latest, at)
        return path

    def best_gap(
        self,
        path: list[int],
        moves: list[float],
        leaves: list[float],
        latest: list[float],
        stop: int,
    ) -> tuple[float, int] | None:
        """What the stop adds to the cost at its best place, and the index that it would follow."""
        first, last = self.order_allows(path, stop) if self.ordered else (0, len(moves))
        into, onward = self.into[stop], self.cost[stop]
        if not leaves:
            self.budget.steps -= 3 + (last - first) // 10
            gaps = zip(path[first:last], path[first + 1 :], moves[first:], strict=False)
            added = [into[here] + onward[there] - move for here, there, move in gaps]
            return ((least := min(added)), first + added.index(least)) if added else None
        seconds, opens, closes = self.seconds, self.opens[stop], self.closes[stop]
        first = max(first, bisect_left(latest, opens + self.stay[stop]) - 1)
        last = min(last, bisect_right(leaves, closes))
        self.budget.steps -= 5 + max(0, last - first) // 5
        least, best = INF, None
        for at in range(first, last):
            here, there = path[at], path[at + 1]
            if (more := into[here] + onward[there] - moves[at]) < least or self.hurried:
                begin = max(leaves[at] + seconds[here][stop], opens)
                arrive = begin + self.stay[stop] + seconds[stop][there]
                price = arrive - leaves[at] - seconds[here][there] if self.hurried else more
                if begin <= closes and arrive <= latest[at + 1] and price < least:
                    least, best = price, (more, at)
        return best

    def order_allows(self, path: list[int], stop: int) -> tuple[int, int]:
        self.budget.steps -= len(path) // 8
        bits, before, earlier, own = self.bits, self.before, self.before[stop], self.bits[stop]
        first = 0
        for at, point in enumerate(path):
            if before[point] & own:
                return first, at
            if bits[point] & earlier:
                first = at
        return first, len(path) - 1

    def charged(self, draft: Draft) -> Draft:
        """With the docks chosen afresh, and without any stop that charge does not allow."""
        rules = self.rules
        if rules.battery is None:
            return draft
        order = [point for point in draft.route if point <= rules.count]
        route = with_charging(rules, order, self.detours, self.budget)
        absent = sorted(self.wanted.difference(route or ()))
        faults = sum(bool(self.bits[stop] & rules.required) for stop in absent) + (route is None)
        return Draft(route or [], absent, faults, rules.cost_of(route or []))
