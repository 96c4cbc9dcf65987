"""Verifies a tour of a job's stops. docs/ordering.md describes the claim and its certificate.

Possible: the visits are simulated, one after another.

Optimal: the certificate is a tree of partial tours that grows from the start. Each way to go on
from each of them must break a limit, or be too dear to beat the claimed tour, or do no better than
another in the tree. By induction on its length, a better tour would then have its match in the
tree, and none there ends better than the claimed one.

Each comparison is written so that NaN fails it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from worldbrain_ros.proof.checker import MALFORMED, Json, RejectedError, require, require_exactly
from worldbrain_ros.proof.jobs.bounds import Costs, Deadlines
from worldbrain_ros.proof.jobs.stops import INF, SLACK, Outlook, Question, number

_STEPS = 30_000_000  # of under a microsecond each
_TREE = 250_000
_CLOSE = 1e-9  # relative for costs, and otherwise in seconds or percent


def check_tour(claim: Json) -> None:
    """Raise `RejectedError` unless the tour is possible and, if it says so, optimal."""
    try:
        require_exactly(claim, "problem visits cost optimal certificate")
        question = Question(claim["problem"])
        missed, cost = _check_visits(question, claim["visits"])
        require(_same(claim["cost"], cost), "The tour's cost is not the sum of its moves.")
        require(type(claim["optimal"]) is bool, "The tour is neither optimal nor not.")
        if claim["optimal"]:
            require(claim["certificate"], "The tour is called optimal without a certificate.")
            _Proof(question, claim["certificate"], missed, cost).check()
        else:
            require(claim["certificate"] is None, "Only an optimal tour has a certificate.")
    except MALFORMED as error:
        raise RejectedError(f"The tour's claim is malformed: {error!r:.200}.") from error


def _same(stated: float, actual: float) -> bool:
    return abs(number(stated) - actual) <= _CLOSE * max(1, abs(actual))


def _check_visits(question: Question, visits: list[Json]) -> tuple[int, float]:
    """Give how many stops the tour leaves out, and its cost."""
    require(len(visits) <= 20_000, "The tour has too many visits.")
    battery = question.battery
    here, time, level, cost = 0, 0.0, battery.level if battery else 0.0, 0.0
    served = barred = 0
    for count, visit in enumerate(visits, 1):
        require_exactly(visit, "point arrive begin leave level_in level_out")
        there, name = visit["point"], f"Visit {count}"
        require(type(there) is int and 0 < there < question.size, f"{name} is to no stop or dock.")
        require(question.cost[here][there] < INF, f"{name} is by a move that is not allowed.")
        cost += question.cost[here][there]
        arrive = begin = time + question.seconds[here][there]
        level = level_in = level - question.charge[here][there]
        if stop := question.stops.get(there):
            require(not barred >> there & 1, f"{name} repeats a stop, or is out of order.")
            served, barred = served | 1 << there, barred | 1 << there | question.before[there]
            begin = max(arrive, stop.not_before)
            require(begin <= stop.by + 10 * SLACK, f"{name} is too late.")
            time = begin + stop.stay_s
            if battery:
                level -= battery.idle * (time - arrive)
                require(level >= stop.floor - 10 * SLACK, f"{name} ends with too little charge.")
        else:
            time = arrive if count == len(visits) else max(arrive, number(visit["leave"]))
            if battery:
                enough = level >= question.reserve(here, there) - 10 * SLACK
                require(enough, f"{name} reaches a dock with less than the reserve.")
                level = max(level, min(battery.full, level + battery.rate * (time - arrive)))
                enough = count == len(visits) or level >= battery.resume - 10 * SLACK
                require(enough, f"{name} leaves a dock with too little charge.")
        times = (visit["arrive"], visit["begin"], visit["leave"])
        require(all(map(_same, times, (arrive, begin, time))), f"{name} has the wrong times.")
        levels = (visit["level_in"], visit["level_out"])
        right = all(map(_same, levels, (level_in, level))) if battery else levels == (None, None)
        require(right, f"{name} has the wrong levels.")
        here = there
    require(not question.required & ~served, "The tour leaves out a stop that is required.")
    require((here in question.docks) == question.ends_at_dock, "The tour ends in the wrong place.")
    return len(question.stops) - served.bit_count(), cost


class _Partial(NamedTuple):
    point: int
    left: int  # the stops that can still be served
    missed: int  # how many no longer can
    cost: float
    outlook: Outlook


class _Proof:
    def __init__(self, question: Question, certificate: Json, missed: int, cost: float) -> None:
        require_exactly(certificate, "battery costs deadlines tree")
        self.question, self.tree = question, certificate["tree"]
        self.best = missed, cost * (1 - _CLOSE)
        self.steps = 0
        self.rivals: dict[tuple[int, int], tuple[tuple[float, ...], ...]] = {}
        require(len(self.tree) <= _TREE, "The certificate is too long.")
        hopeless = question.hopeless()
        if not certificate["battery"]:
            question.ignore_battery()
        self.costs = Costs(question, self.spend) if certificate["costs"] else None
        self.deadlines = Deadlines(question, self.spend) if certificate["deadlines"] else None
        # The stops that cannot follow each stop, by the order or by the clock
        self.excluded = {
            point: question.before[point]
            | question.out_of_reach(point, stop.not_before + stop.stay_s) & ~(1 << point)
            for point, stop in question.stops.items()
        }
        level = question.battery.level if question.battery else 0.0
        left = sum(1 << stop for stop in question.stops) & ~hopeless
        self.start = _Partial(0, left, hopeless.bit_count(), 0.0, (0.0, level, level, level))

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _STEPS:
            raise RejectedError("The certificate takes too much work to check.")

    def check(self) -> None:
        try:
            for partial, _ in self.walk():
                self.enter(partial)
            for partial, taken in self.walk():
                self.check_endings(partial)
                self.check_moves(partial, taken)
        finally:  # To free them all in one call would hold up a robot's other threads.
            for table in (self.rivals, *(b.table for b in (self.costs, self.deadlines) if b)):
                while table:
                    table.popitem()

    def walk(self) -> Iterator[tuple[_Partial, set[int]]]:
        """Each partial tour in the tree, with the points to which the tree goes on from it."""
        path: list[tuple[_Partial, set[int]]] = [(self.start, set())]
        for point in self.tree:
            require(type(point) is int and 0 <= point < self.question.size, "No such point.")
            if point == 0:
                yield path.pop()
                continue
            parent, taken = path[-1]
            child = self.extend(parent, point) if point in self.onward(parent, [point]) else None
            if child is None:
                raise RejectedError("The certificate holds a partial tour that is not possible.")
            taken.add(point)
            path.append((child, set()))
        yield from path

    def enter(self, partial: _Partial) -> None:
        """Time matters only before a deadline, and charge lost in waiting only before a wait."""
        question = self.question
        time, level, peak, fading = partial.outlook
        credit = level - question.rate * time
        if not partial.left & question.due:
            time, credit = -INF, INF
        if not partial.left & question.waiting:
            fading = INF
        merits = time - _CLOSE, credit + _CLOSE, peak + _CLOSE, fading + _CLOSE
        rivals = self.rivals.get(key := (partial.left, partial.point), ())
        self.spend(8 + len(rivals) // 16)
        self.rivals[key] = (*rivals, (partial.missed, partial.cost * (1 - 1e-11), *merits))

    def matched(self, partial: _Partial) -> bool:
        point, left, missed, cost, (time, level, peak, fading) = partial
        credit = level - self.question.rate * time
        rivals = self.rivals.get((left, point), ())
        self.spend(8 + len(rivals) // 4)
        for misses, spent, soon, ahead, most, lasting in rivals:
            able = most >= peak and soon <= time and ahead >= credit and lasting >= fading
            if able and (misses, spent) <= (missed, cost):
                return True
        return False

    def onward(self, partial: _Partial, points: Iterable[int]) -> Iterator[int]:
        """Those of the points that can come next, whatever the time and the charge."""
        question, left = self.question, partial.left
        cost, needed = question.cost[partial.point], left & question.required
        for point in points:
            if point in question.stops:
                if left >> point & 1 and not self.excluded[point] & needed and cost[point] < INF:
                    yield point
            elif question.battery and point != partial.point and cost[point] < INF:
                yield point

    def extend(self, partial: _Partial, there: int) -> _Partial | None:
        question = self.question
        here, left, missed, cost, outlook = partial
        self.spend(4)
        after = question.after(outlook, here, there)
        if after is None:
            return None
        left &= ~(1 << there)
        lost = left & (question.before[there] | question.out_of_reach(there, after[0]))
        if lost & question.required:
            return None
        cost += question.cost[here][there]
        return _Partial(there, left & ~lost, missed + lost.bit_count(), cost, after)

    def check_endings(self, partial: _Partial) -> None:
        question = self.question
        here, left, missed, cost, outlook = partial
        if left & question.required:
            return
        missed += left.bit_count()
        if question.ends_at_dock:
            self.spend(len(question.docks))
            for dock in question.docks:
                beaten = (missed, cost + question.cost[here][dock]) >= self.best
                possible = not beaten and question.arrival(outlook, here, dock)
                require(not possible, "There is a better tour.")
        else:
            require(
                here in question.docks or (missed, cost) >= self.best, "There is a better tour."
            )

    def check_moves(self, partial: _Partial, taken: set[int]) -> None:
        question = self.question
        here, left, missed, cost, _ = partial
        self.spend(question.size // 2)
        for there in self.onward(partial, range(1, question.size)):
            if there in taken:
                continue
            passed = left & question.before[there]
            then = left & ~passed & ~(1 << there)
            if self.beaten(
                there, then, missed + passed.bit_count(), cost + question.cost[here][there]
            ):
                continue
            child = self.extend(partial, there)
            if child and not (self.beaten(*child[:4]) or self.matched(child) or self.late(child)):
                raise RejectedError("The certificate does not rule out a better tour.")

    def beaten(self, point: int, left: int, missed: int, cost: float) -> bool:
        """Either all the stops that are left are served, or one more is missed."""
        if (missed, cost) >= self.best:
            return True
        rest = self.costs.least(left, point) if self.costs else 0.0
        if rest < INF:
            return (missed, cost + rest) >= self.best
        return not left & ~self.question.required or (missed + 1, cost) >= self.best

    def late(self, partial: _Partial) -> bool:
        """Whether the deadlines leave it too few stops to beat the claimed tour."""
        point, left, missed, cost, outlook = partial
        most = self.best[0] - (cost >= self.best[1])  # that a better tour could miss
        count = max(left.bit_count() + missed - most, (left & self.question.required).bit_count())
        return self.deadlines is not None and not self.deadlines.allow(count, left, point, outlook)
