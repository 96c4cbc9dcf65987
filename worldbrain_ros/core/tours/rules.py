"""A problem made ready for searching, and what one more visit does to time and charge.

How long to charge is left open while searching. A `State` says, for each time at which the robot
could leave a point, the most charge that it could then have:

    min(level + rate * (when - time), peak, fading - idle * when),  for when >= time

Leaving later helps, since the last charge could have gone on, until that charge would be full or
would miss a deadline. After that the robot could only stand and lose charge.

Sets of stops are integers, in which bit 0 is point 1.
"""

from __future__ import annotations

import copy
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from operator import or_

import numpy as np

from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.tours.problem import Obstacle, Problem

INF = math.inf
SLACK = 1e-7  # seconds or percent by which rounding may break a limit

State = tuple[float, float, float, float]  # time, level, peak, fading


@dataclass
class Budget:
    """Steps of about a microsecond each."""

    steps: int


def bit(stop: int) -> int:
    return 1 << stop - 1


def as_set(stops: Iterable[int]) -> int:
    return sum(map(bit, set(stops)))


def members(stops: int) -> Iterator[int]:
    while stops:
        yield (stops & -stops).bit_length()
        stops &= stops - 1


def shortest(matrix: Floats, via: Iterable[int]) -> Floats:
    """Floyd–Warshall, through the given points only."""
    matrix = matrix.copy()
    np.fill_diagonal(matrix, 0)
    for point in via:
        np.minimum(matrix, matrix[:, point, None] + matrix[point], out=matrix)
    return matrix


class Rules:
    """The lists are by point. A move that is not allowed is infinite in all three matrices."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.battery, self.docks = problem, problem.battery, problem.docks
        self.count = len(problem.stops)
        self.stops = range(1, self.count + 1)
        self.all = (1 << self.count) - 1
        self.demands = dict(enumerate(problem.stops, 1))
        self.required = as_set(s for s, d in self.demands.items() if not d.optional)
        self.due = as_set(s for s, d in self.demands.items() if d.by < INF)
        self.waiting = as_set(s for s, d in self.demands.items() if d.not_before > 0)
        self.before = self._predecessors()
        self.last_reserve = self.battery.reserve if self.battery else -INF
        level = self.battery.level if self.battery else 0.0
        self.start: State = (0.0, level, level, level)

        allowed = np.isfinite(problem.cost) & np.isfinite(problem.seconds)
        allowed &= np.isfinite(problem.charge) | (self.battery is None)
        allowed[:, 0] = False
        np.fill_diagonal(allowed, False)
        if self.battery is None:
            allowed[self.count + 1 :] = False
        elif self.battery.low:
            allowed[0] &= np.arange(len(allowed)) == self.battery.refuge
        self.costs, self.times, self.charges = (
            np.where(allowed, matrix, INF)
            for matrix in (problem.cost, problem.seconds, problem.charge)
        )
        self.cost, self.seconds, self.charge = (
            [row.tolist() for row in matrix] for matrix in (self.costs, self.times, self.charges)
        )
        # No way between two points is cheaper or quicker, whichever docks it calls at.
        self.least_costs = shortest(self.costs, self.docks)
        self.soonest = shortest(self.times, range(len(allowed)))
        self.hopeless = list(self._hopeless())

    def _predecessors(self) -> list[int]:
        before = [0, *(as_set(demand.after) for demand in self.problem.stops)]
        for middle in members(as_set(s for d in self.problem.stops for s in d.after)):
            mask, earlier = bit(middle), before[middle]
            before = [some | earlier if some & mask else some for some in before]
        return before

    def _hopeless(self) -> Iterator[Obstacle]:
        """The stops that fail whatever the others do."""
        battery, earliest = self.battery, self.soonest[0].tolist()
        homeward = self.soonest[:, self.count + 1 :].min(axis=1, initial=INF)
        most = self._most_charge()
        for stop, demand in self.demands.items():
            if earliest[stop] == INF or (self.problem.ends_at_dock and homeward[stop] == INF):
                yield Obstacle(stop, "route", alone=True)
            elif max(earliest[stop], demand.not_before) > demand.by + SLACK:
                yield Obstacle(stop, "window", alone=True, figure=earliest[stop])
            elif battery and (left := most[stop] - battery.idle * demand.stay_s) < (
                demand.floor - SLACK
            ):
                yield Obstacle(stop, "charge", alone=True, figure=left)

    def _most_charge(self) -> list[float]:
        if self.battery is None:
            return []
        most = np.full(len(self.costs), -INF)
        most[self.count + 1 :] = self.battery.full
        most[self.soonest[0] == INF] = -INF
        most[0] = self.battery.level
        for _ in self.costs:  # Bellman–Ford
            if not ((onward := (most[:, None] - self.charges).max(axis=0)) > most).any():
                break
            most = np.maximum(most, onward)
        return list(most.tolist())

    def without_battery(self) -> Rules:
        """A relaxation, in which a move is as good as the best way through any docks."""
        if self.battery is None:
            return self
        other = copy.copy(self)
        other.battery, other.start = None, (0.0, 0.0, 0.0, 0.0)
        other.costs, other.times = self.least_costs, shortest(self.times, self.docks)
        other.cost, other.seconds = (
            [row.tolist() for row in m] for m in (other.costs, other.times)
        )
        return other

    @cached_property
    def ending(self) -> list[float]:
        """The least that it costs to end the tour from each point."""
        if not self.problem.ends_at_dock:
            return [0.0] * len(self.costs)
        return list(self.least_costs[:, self.count + 1 :].min(axis=1, initial=INF).tolist())

    @cached_property
    def _deadlines(self) -> list[tuple[list[float], list[int]]]:
        """For each point, the times after which one more stop is out of reach, and those stops."""
        due = [(stop, self.demands[stop].by + SLACK) for stop in members(self.due)]
        table = []
        for row in self.soonest:
            away = row.tolist()
            latest = sorted((by - away[stop], bit(stop)) for stop, by in due)
            sets = accumulate((stop for _, stop in latest), or_, initial=0)
            table.append(([time for time, _ in latest], list(sets)))
        return table

    def too_late(self, point: int, time: float) -> int:
        """The stops whose deadlines cannot be met after leaving `point` at `time`."""
        times, sets = self._deadlines[point]
        return sets[bisect_left(times, time)]

    def visit(self, state: State, here: int, there: int, last: bool = False) -> State | None:
        """The state on leaving `there`, or None if a limit forbids the visit."""
        time, level, peak, fading = state
        seconds, battery, demand = self.seconds[here][there], self.battery, self.demands.get(there)
        if seconds == INF:
            return None
        time += seconds
        if battery is None:
            if demand is None:
                return time, 0.0, 0.0, 0.0
            time = max(time, demand.not_before)
            return (time + demand.stay_s, 0.0, 0.0, 0.0) if time <= demand.by + SLACK else None

        rate, idle, used = battery.rate, battery.idle, self.charge[here][there]
        level, peak, fading = level - used, peak - used, fading - used + idle * seconds
        if demand is None:
            return self._dock((time, level, peak, fading), here, there, last)
        if time < demand.not_before:
            waited, time = demand.not_before - time, demand.not_before
            level = min(level + rate * waited, peak, fading - idle * time)
        lost = idle * demand.stay_s
        if level < demand.floor + lost - SLACK:
            if not (raised := self._raised((time, level, peak, fading), demand.floor + lost)):
                return None
            time, level = raised
        if time > demand.by + SLACK:
            return None
        if demand.by < INF:
            fading = min(fading, min(level + rate * (demand.by - time), peak) + idle * demand.by)
        if fading < INF:
            gain = (fading - idle * time - level) * rate / (rate + idle) if rate else 0.0
            peak = min(peak, level + gain)
        return time + demand.stay_s, level - lost, peak - lost, fading

    def _dock(self, state: State, here: int, dock: int, last: bool) -> State | None:
        battery = self.battery
        assert battery is not None
        least = self.last_reserve if last else battery.reserve
        reached = self._raised(state, -INF if here == 0 and dock == battery.refuge else least)
        if reached is None:
            return None
        time, level = reached
        peak = max(level, battery.full) if battery.rate else level
        left = self._raised((time, level, peak, INF), -INF if last else battery.resume)
        return left and (*left, peak, INF)

    def _raised(self, state: State, least: float) -> tuple[float, float] | None:
        """The first time at which the level can be `least` or more, and that level."""
        time, level, peak, fading = state
        if level >= least - SLACK:
            return time, level
        battery = self.battery
        if battery is None or not battery.rate or peak < least - SLACK:
            return None
        time += (least - level) / battery.rate
        return (time, least) if fading - battery.idle * time >= least - SLACK else None

    def allows(self, route: Sequence[int]) -> bool:
        """Whether time and charge suffice for these points, in this order."""
        state: State | None = self.start
        for index, (here, there) in enumerate(pairwise((0, *route)), 1):
            state = state and self.visit(state, here, there, index == len(route))
        return state is not None

    def cost_of(self, route: Sequence[int]) -> float:
        return math.fsum(self.cost[here][there] for here, there in pairwise((0, *route)))
