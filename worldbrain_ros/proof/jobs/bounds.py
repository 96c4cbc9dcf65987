"""What the stops that a partial tour has left will take, at the least.

These tables follow from the question alone. To check a stored one would take as long as to work it
out, so a certificate only says which it relies on. Entries are worked out as they are needed.
"""

from __future__ import annotations

from collections.abc import Callable

from worldbrain_ros.proof.jobs.stops import INF, SLACK, Outlook, Question, shortest

Ways = tuple[tuple[int, float], ...]  # each stop that could be next, and the entry on reaching it


class Costs:
    """The least cost of serving a set of stops and ending, if time and charge are no object."""

    def __init__(self, question: Question, spend: Callable[[int], None]) -> None:
        self.question, self.spend, self.cost = question, spend, question.least_cost
        self.table: dict[int, Ways] = {}
        if question.ends_at_dock:
            self.table[0] = tuple((dock, 0.0) for dock in question.docks)

    def least(self, left: int, point: int) -> float:
        if (ways := self.table.get(left)) is None:
            if not left:
                return 0.0
            stops, before = self.question.stops, self.question.before
            ready = [stop for stop in stops if left >> stop & 1 and not before[stop] & left]
            self.spend(len(stops) // 4 + len(ready) * (len(ready) + 60) // 4)
            ways = self.table[left] = tuple([(s, self.least(left ^ 1 << s, s)) for s in ready])
        row, least = self.cost[point], INF
        for stop, rest in ways:
            if (total := row[stop] + rest) < least:
                least = total
        return least


class Deadlines:
    """The latest that a point can be left, to serve some number of a set of stops in time.

    The clock is the time, less the time that it takes to gain the charge that the robot has.
    Driving and staying move it on by a known amount, and nothing sets it back.
    """

    def __init__(self, question: Question, spend: Callable[[int], None]) -> None:
        self.spend, self.table = spend, dict[tuple[int, int], Ways]()
        self.worth = worth = 1 / question.rate if question.rate else 0.0
        idle = question.battery.idle if question.battery else 0.0
        moves = question.seconds
        if worth:
            rows = zip(moves, question.charge, strict=True)
            moves = [[s + c * worth for s, c in zip(*row, strict=True)] for row in rows]
        self.moves = shortest(moves, question.docks)
        self.stays, self.limits = {}, {}
        for point, stop in question.stops.items():
            self.stays[point] = stop.stay_s * (1 + idle * worth)
            held = (stop.floor + idle * stop.stay_s - SLACK) * worth if worth else 0.0
            self.limits[point] = min(stop.by + SLACK - held, 1e200)

    def allow(self, count: int, left: int, point: int, outlook: Outlook) -> bool:
        return outlook[0] - outlook[1] * self.worth <= self.latest(count, left, point) + 1e-6

    def latest(self, count: int, left: int, point: int) -> float:
        if count <= 0:
            return INF
        if (ways := self.table.get((count, left))) is None:
            self.spend(len(self.stays) // 4 + left.bit_count() * (left.bit_count() + 60) // 4)
            ways = self.table[count, left] = tuple(
                (
                    stop,
                    min(self.limits[stop], self.latest(count - 1, left ^ 1 << stop, stop) - stay),
                )
                for stop, stay in self.stays.items()
                if left >> stop & 1
            )
        row, latest = self.moves[point], -INF
        for stop, begin in ways:
            if (leave := begin - row[stop]) > latest:
                latest = leave
        return latest
