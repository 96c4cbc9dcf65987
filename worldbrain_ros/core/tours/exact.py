"""A* over partial tours, which keeps only those that no other beats in cost, time and charge.

A stop is closed once it is served or can no longer be. Partial tours that end at one point with
the same stops closed have the same future, and so can be compared.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any

from worldbrain_ros.core.tours.remaining import (
    ALWAYS_EXACT,
    Remaining,
    TooManySetsError,
    remaining_costs,
    remaining_misses,
)
from worldbrain_ros.core.tours.rules import INF, Budget, Rules, State, as_set, bit, members

_ROUNDING = 1e-10  # in seconds or percent
_TIES = 3000  # steps spent looking for an equal tour that ends sooner
_HARD = 50_000  # steps, after which a table of deadlines is worth what it takes to check
_UNGUIDED = 800_000  # steps, without a table of remaining costs
_LABELS = 100_000
_END = -1  # in place of the closed stops, on a tour's last move

Rank = tuple[int, float]  # optional stops missed, and then cost
# At least how many more stops it misses and how much more the tour costs, whether it charges,
# where it goes, the stops then closed, and how many of those it passes over.
Move = tuple[int, float, bool, int, int, int]
# Point, closed stops, stops missed, cost, charging visits, state, and the index of its parent.
Label = tuple[int, int, int, float, int, State, int]


@dataclass(frozen=True)
class Outcome:
    route: list[int] | None  # the best
    finished: bool  # or else the budget ran out
    least: Rank = (0, 0.0)  # no tour ranks lower
    certificate: dict[str, Any] | None = None

    @property
    def impossible(self) -> bool:
        return self.finished and self.route is None


def search(rules: Rules, budget: Budget) -> Outcome:
    if budget.steps <= 0:
        return Outcome(None, False)
    try:
        return _Search(rules, remaining_costs(rules, budget), budget).run()
    except TooManySetsError:
        if not rules.due:  # Only deadlines could keep the search small.
            return Outcome(None, False)
        budget.steps = min(budget.steps, _UNGUIDED)
        return _Search(rules, None, budget).run()


def _rounded(cost: float) -> float:
    """To 34 bits, so that equal costs tie in whichever order they were added up."""
    scaled = cost * 524289.0
    return scaled - (scaled - cost)


class _Search:
    """All that it stores is in tuples, which the garbage collector learns to pass over."""

    def __init__(self, rules: Rules, remaining: Remaining | None, budget: Budget) -> None:
        self.rules, self.remaining, self.budget = rules, remaining, budget
        self.misses: Callable[[int, int, State], int] | None = None
        self.reached: Rank = (0, 0.0)  # No tour ranks lower.
        self.labels: list[Label] = []
        self.ranks: list[Rank] = []  # what had been reached when each label was kept
        self.kept: dict[tuple[int, int], tuple[tuple[float, ...], ...]] = {}
        self.moves: dict[tuple[int, int], tuple[Move, ...]] = {}
        # An entry is a label's next untried move, or a label that ranks lower than its move did.
        self.queue: list[tuple[int, float, int, int, int, int, Label | None]] = []
        self.dooms = {
            stop: rules.too_late(stop, demand.not_before + demand.stay_s) if rules.due else 0
            for stop, demand in rules.demands.items()
        }

    def run(self) -> Outcome:
        try:
            return self._best_first()
        finally:  # To free them all in one call would hold up a robot's other threads.
            for table in (self.kept, self.moves):
                while table:
                    table.popitem()
            for entries in (self.labels, self.queue):
                while entries:
                    del entries[-1000:]

    def _best_first(self) -> Outcome:
        rules, queue, budget = self.rules, self.queue, self.budget
        closed = as_set(obstacle.point or 0 for obstacle in rules.hopeless)
        if closed & rules.required:
            return Outcome(None, True)
        self._keep((0, closed, closed.bit_count(), 0.0, 0, rules.start, -1))
        hard = budget.steps - _HARD if rules.due and rules.count <= ALWAYS_EXACT else 0
        while queue and budget.steps > 0 and len(self.labels) < _LABELS:
            if budget.steps < hard and not self.misses:
                self.misses = remaining_misses(rules)
            rank = queue[0][:2]
            self.reached = max(self.reached, rank)
            if tour := self._step():
                route = self._route(self._soonest(tour, rank))
                return Outcome(route, True, rank, self._certificate(rank))
        return Outcome(None, False, self.reached) if queue else Outcome(None, True)

    def _soonest(self, tour: Label, rank: Rank) -> Label:
        """Of equal tours, one may wait or charge for less time."""
        rules, queue, enough = self.rules, self.queue, self.budget.steps - _TIES
        if rules.waiting or tour[4]:
            while queue and queue[0][:3] == (*rank, tour[4]) and self.budget.steps > enough:
                if (other := self._step()) and other[5][0] < tour[5][0] - _ROUNDING:
                    tour = other
        return tour

    def _step(self) -> Label | None:
        """Take the first of the queue, and return it if it is a whole tour."""
        self.budget.steps -= 8
        _, _, _, _, parent, index, label = heappop(self.queue)
        if label is None:
            self._offer(parent, index + 1)
            label = self._extended(parent, index)
        if label is None or label[1] == _END:
            return label
        self._keep(label)
        return None

    def _offer(self, parent: int, index: int) -> None:
        point, closed, missed, cost, charges, _, _ = self.labels[parent]
        moves = self.moves[closed, point]
        if index < len(moves):
            misses, more, charging, *_ = moves[index]
            rank = missed + misses, _rounded(cost + more)
            # Among equals the newest label goes first, which leads straight to a whole tour.
            heappush(self.queue, (*rank, charges + charging, -parent, parent, index, None))

    def _extended(self, parent: int, index: int) -> Label | None:
        rules = self.rules
        here, closed, missed, cost, charges, state, _ = self.labels[parent]
        _, _, charging, there, closed, passed = self.moves[closed, here][index]
        if there == here:
            return here, _END, missed + passed, cost, charges, state, self.labels[parent][6]
        after = rules.visit(state, here, there, closed == _END)
        if after is None:
            return None
        late = rules.too_late(there, after[0]) & ~closed if rules.due else 0
        if late & rules.required:
            return None
        missed, cost = missed + passed + late.bit_count(), cost + rules.cost[here][there]
        label = there, closed | late, missed, cost, charges + charging, after, parent
        closed |= late
        lost = self.misses(closed, there, after) if self.misses and closed != _END else 0
        if not (late or lost):
            return label
        if lost > (rules.all & ~closed & ~rules.required).bit_count():
            return None
        if rest := (lost, 0.0) if lost else self._rest(closed, there):
            rank = missed + rest[0], _rounded(cost + rest[1])
            heappush(self.queue, (*rank, label[4], -parent, parent, index, label))
        return None

    def _keep(self, label: Label) -> None:
        """Unless a label that is already kept does as well whatever follows."""
        rules = self.rules
        point, closed, missed, cost, _, (time, level, peak, fading), _ = label
        credit = level - rules.battery.rate * time if rules.battery else 0.0
        rivals = self.kept.get((closed, point), ())
        self.budget.steps -= len(rivals) >> 3
        for misses, spent, soon, ahead, most, lasting in rivals:
            if (
                most >= peak
                and soon <= time
                and ahead >= credit
                and lasting >= fading
                and (spent <= cost or misses < missed)
                and misses <= missed
            ):
                return
        if not rules.due & ~closed:
            time, credit = -INF, INF
        if not rules.waiting & ~closed:
            fading = INF
        spare = time - _ROUNDING, credit + _ROUNDING, peak + _ROUNDING, fading + _ROUNDING
        self.kept[closed, point] = ((missed, cost * (1 - 1e-12), *spare), *rivals)
        if (closed, point) not in self.moves:
            self.moves[closed, point] = self._moves(closed, point)
        self.budget.steps -= 4 + (len(rules.cost) >> 2)  # The checker tries each move.
        self.labels.append(label)
        self.ranks.append(self.reached)
        self._offer(len(self.labels) - 1, 0)

    def _rest(self, closed: int, point: int) -> Rank | None:
        rules = self.rules
        rest = self.remaining(closed, point) if self.remaining else 0.0
        if rest < INF:
            return 0, rest
        return (1, 0.0) if rules.all & ~closed & ~rules.required else None

    def _moves(self, closed: int, here: int) -> tuple[Move, ...]:
        """The most promising first."""
        rules, cost = self.rules, self.rules.cost[here]
        left = rules.all & ~closed
        needed = left & rules.required
        onward = [
            (stop, closed | bit(stop) | rules.before[stop], (rules.before[stop] & left).bit_count())
            for stop in members(left)
            if not (rules.before[stop] | self.dooms[stop]) & needed & ~bit(stop)
        ]
        if rules.battery:
            onward += [(dock, closed, 0) for dock in rules.docks if dock != here]
        moves = [
            (passed + rest[0], cost[there] + rest[1], there > rules.count, there, then, passed)
            for there, then, passed in onward
            if cost[there] < INF and (rest := self._rest(then, there))
        ]
        if not needed:
            if rules.problem.ends_at_dock:
                ends = [(cost[d], d) for d in rules.docks if d != here and cost[d] < INF]
            else:
                ends = [(0.0, here)] if here <= rules.count else []
            passed = left.bit_count()
            moves += [(passed, more, False, there, _END, passed) for more, there in ends]
        self.budget.steps -= (left.bit_count() >> 2) + len(onward)
        return tuple(sorted(moves))

    def _route(self, label: Label) -> list[int]:
        route = []
        while label[0]:
            route.append(label[0])
            label = self.labels[label[6]]
        return route[::-1]

    def _certificate(self, best: Rank) -> dict[str, Any]:
        """The labels that rank below the best tour, as a tree that is written depth first."""
        children: dict[int, tuple[int, ...]] = {}
        for index in range(bisect_left(self.ranks, best)):
            parent = self.labels[index][6]
            children[parent] = (*children.get(parent, ()), index)
        tree: list[int] = []
        pending = list(children.get(0, ()))
        while pending:
            index = pending.pop()
            tree.append(self.labels[index][0])  # The start, 0, stands for a step back.
            if index:
                pending += [0, *children.get(index, ())]
        used = {"battery": self.rules.battery, "costs": self.remaining, "deadlines": self.misses}
        return {**{name: part is not None for name, part in used.items()}, "tree": tree}
