"""The question that a tour answers, and what follows from it whichever tour is taken.

In a set of stops, bit n is point n.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from worldbrain_ros.proof.checker import Json, require, require_exactly

INF = math.inf
SLACK = 1e-7  # seconds or percent by which rounding may break a limit
_MOST_POINTS = 320

Matrix = list[list[float]]
# (time, level, peak, fading). At any `when` from `time` on, the robot can leave its point with
#     min(level + rate * (when - time), peak, fading - idle * when)
# and no more, however it has divided its time between the docks so far.
Outlook = tuple[float, float, float, float]


class Stop(NamedTuple):
    stay_s: float
    not_before: float
    by: float
    floor: float


class Battery(NamedTuple):
    level: float
    full: float
    resume: float
    reserve: float
    rate: float
    idle: float


def number(value: Any, least: float = -INF, null: float | None = None) -> float:
    if value is None and null is not None:
        return null
    sound = type(value) is not bool and value >= least and abs(value) < 1e100
    require(sound, "A number in the tour's claim is out of range.")
    return float(value)


def shortest(matrix: Matrix, via: Iterable[int]) -> Matrix:
    rows = [[*row[:at], 0.0, *row[at + 1 :]] for at, row in enumerate(matrix)]
    for middle in via:
        onward = rows[middle]
        for at, row in enumerate(rows):
            if (first := row[middle]) < INF:
                pairs = zip(row, onward, strict=True)
                rows[at] = [old if old <= (new := first + rest) else new for old, rest in pairs]
    return rows


def _transposed(matrix: Matrix) -> Matrix:
    return [list(column) for column in zip(*matrix, strict=True)]


def _spread(matrix: Matrix, sources: dict[int, float]) -> list[float]:
    """Dijkstra's distances, from sources that each begin at a distance of their own."""
    distance = [sources.get(point, INF) for point in range(len(matrix))]
    unsettled = list(range(len(matrix)))
    while unsettled:
        nearest = min(unsettled, key=distance.__getitem__)
        unsettled.remove(nearest)
        here, row = distance[nearest], matrix[nearest]
        for point in unsettled:
            if (total := here + row[point]) < distance[point]:
                distance[point] = total
    return distance


class Question:
    """A move that is not allowed is infinite in all three matrices."""

    def __init__(self, problem: Json) -> None:
        require_exactly(problem, "cost seconds charge stops ends_at_dock battery")
        self.size, count = len(problem["cost"]), len(problem["stops"])
        require(count < self.size <= _MOST_POINTS, "The tour has too many points, or too few.")
        self.docks = range(count + 1, self.size)
        self.ends_at_dock = problem["ends_at_dock"]
        self._read_stops(problem["stops"])
        self.battery: Battery | None = None
        self.refuge, self.rate, low = None, 0.0, False
        if (battery := problem["battery"]) is not None:
            require_exactly(battery, "level full resume reserve rate idle refuge low")
            self.battery = Battery(*(number(battery[name]) for name in Battery._fields))
            self.refuge, self.rate, low = battery["refuge"], self.battery.rate, battery["low"]
            require(self.rate >= 0 and self.battery.idle >= 0, "A battery's rate is negative.")
        self._read_moves(problem, low)

    def _read_stops(self, stops: list[Json]) -> None:
        self.stops: dict[int, Stop] = {}
        self.before = [0] * self.size
        self.required = self.due = self.waiting = 0
        for point, stated in enumerate(stops, 1):
            require_exactly(stated, "stay_s not_before by floor optional after")
            stop = self.stops[point] = Stop(
                number(stated["stay_s"], least=0),
                number(stated["not_before"]),
                number(stated["by"], null=INF),
                number(stated["floor"], null=-INF),
            )
            self.required |= (not stated["optional"]) << point
            self.due |= (stop.by < INF) << point
            self.waiting |= (stop.not_before > 0) << point
            require(len(stated["after"]) <= _MOST_POINTS, "A stop comes after too many.")
            for other in stated["after"]:
                require(type(other) is int and 0 < other <= len(stops), "`after` names no stop.")
                self.before[point] |= 1 << other
        for middle in self.stops:
            for point in self.stops:
                if self.before[point] >> middle & 1:
                    self.before[point] |= self.before[middle]
        require(not any(self.before[s] >> s & 1 for s in self.stops), "The order has a cycle.")

    def _read_moves(self, problem: Json, low: bool) -> None:
        names, points = ("cost", "seconds", "charge"), range(self.size)
        for name in names:
            square = all(
                len(row) == self.size for row in (problem[name], *problem[name][: self.size])
            )
            require(square, "The matrices differ in size.")
        self.cost, self.seconds, self.charge = ([[INF] * self.size for _ in points] for _ in names)
        for here in points if self.battery else range(self.docks.start):
            costs, seconds, charges = (problem[name][here] for name in names)
            for there in points[1:]:
                barred = here == there or (low and here == 0 and there != self.refuge)
                unknown = None in (
                    costs[there],
                    seconds[there],
                    charges[there] if self.battery else 0,
                )
                if not (barred or unknown):
                    self.cost[here][there] = number(costs[there], least=0)
                    self.seconds[here][there] = number(seconds[there], least=0)
                    if self.battery:
                        self.charge[here][there] = number(charges[there], least=0)

    @cached_property
    def least_cost(self) -> Matrix:
        """Between two points, through any docks."""
        return shortest(self.cost, self.docks)

    def ignore_battery(self) -> None:
        """Allow more tours, and none at a higher cost: each move is the best through any docks."""
        if self.battery:
            self.battery, self.rate, self.cost = None, 0.0, self.least_cost
            # Times decide nothing without a deadline, but they must be finite where there is a way.
            self.seconds = shortest(self.seconds, self.docks) if self.due else self.cost

    def hopeless(self) -> int:
        """The stops that no tour serves."""
        earliest = _spread(self.seconds, {0: 0.0})
        homeward = _spread(_transposed(self.seconds), dict.fromkeys(self.docks, 0.0))
        found = {
            point
            for point, stop in self.stops.items()
            if earliest[point] == INF
            or (self.ends_at_dock and homeward[point] == INF)
            or max(earliest[point], stop.not_before) > stop.by + SLACK
        }
        if battery := self.battery:
            sources = {dock: -battery.full for dock in self.docks if earliest[dock] < INF}
            lack = _spread(self.charge, {0: -battery.level, **sources})
            for point, stop in self.stops.items():
                if -lack[point] - battery.idle * stop.stay_s < stop.floor - SLACK:
                    found.add(point)
        return sum(1 << point for point in found)

    @cached_property
    def _last_chances(self) -> list[tuple[list[float], list[int]]]:
        backward, chances = _transposed(self.seconds), []
        due = {p: (s.by, _spread(backward, {p: 0.0})) for p, s in self.stops.items() if s.by < INF}
        for here in range(self.size):
            times, lost = [], [0]
            for time, point in sorted((by + SLACK - to[here], p) for p, (by, to) in due.items()):
                times.append(time)
                lost.append(lost[-1] | 1 << point)
            chances.append((times, lost))
        return chances

    def out_of_reach(self, point: int, time: float) -> int:
        """The stops whose deadlines even the quickest way from `point` misses."""
        if not self.due:
            return 0
        times, lost = self._last_chances[point]
        return lost[bisect_left(times, time)]

    def reserve(self, here: int, dock: int) -> float:
        exempt = here == 0 and dock == self.refuge
        return self.battery.reserve if self.battery and not exempt else -INF

    def arrival(self, outlook: Outlook, here: int, there: int) -> Outlook | None:
        """The outlook when a visit begins, with the charge that the visit calls for."""
        seconds, battery, stop = self.seconds[here][there], self.battery, self.stops.get(there)
        if seconds == INF:
            return None
        time, level, peak, fading = outlook
        time += seconds
        begin = max(time, stop.not_before) if stop else time
        if battery:
            used, rate, idle = self.charge[here][there], battery.rate, battery.idle
            level, peak, fading = level - used, peak - used, fading + idle * seconds - used
            need = stop.floor + idle * stop.stay_s if stop else self.reserve(here, there)
            if rate and level + rate * (begin - time) < need - SLACK:
                begin = time + (need - level) / rate
            level = min(level + rate * (begin - time), peak, fading - idle * begin)
            if level < need - SLACK:
                return None
        return None if stop and begin > stop.by + SLACK else (begin, level, peak, fading)

    def after(self, outlook: Outlook, here: int, there: int) -> Outlook | None:
        """The outlook when a visit ends, or None if the visit breaks a limit."""
        if (reached := self.arrival(outlook, here, there)) is None:
            return None
        time, level, peak, fading = reached
        battery, stop = self.battery, self.stops.get(there)
        if battery is None:
            return time + (stop.stay_s if stop else 0.0), level, peak, fading
        rate, idle = battery.rate, battery.idle
        if stop is None:
            peak = max(level, battery.full) if rate else level
            if level >= battery.resume - SLACK:
                return time, level, peak, INF
            if peak < battery.resume - SLACK:
                return None
            return time + (battery.resume - level) / rate, battery.resume, peak, INF
        if stop.by < INF:  # To leave any later, the robot must stand here.
            fading = min(fading, idle * stop.by + min(peak, level + rate * (stop.by - time)))
        if fading < INF:  # The peak is no higher than where the rising and falling lines cross.
            crossing = (fading - idle * time - level) / (rate + idle) if rate else 0.0
            peak = min(peak, level + rate * crossing)
        lost = idle * stop.stay_s
        return time + stop.stay_s, level - lost, peak - lost, fading
