"""A quick choice of where to charge, for stops in a fixed order. It may not be the best."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from worldbrain_ros.core.tours.rules import INF, Budget, Rules, State

_WIDTH = 5

Detours = dict[tuple[int, int], list[int]]  # the docks worth trying between two points, so far
Way = tuple[float, State, tuple[Any, ...]]  # cost, state, and the points as (last, (..., ()))


def with_charging(
    rules: Rules, order: Sequence[int], detours: Detours, budget: Budget
) -> list[int] | None:
    """Stops that cannot be served are dropped. None means that the tour cannot even end."""
    stages: list[tuple[int, list[Way]]] = [(0, [(0.0, rules.start, ())])]
    for stop in order:
        here, ways = stages[-1]
        onward = _moved(rules, ways, here, stop)
        if (here, stop) not in detours:
            detours[here, stop] = _detours(rules, here, stop)
            budget.steps -= len(rules.docks)
        for dock in detours[here, stop]:
            onward += _moved(rules, _best(rules, _moved(rules, ways, here, dock)), dock, stop)
        budget.steps -= (3 + 2 * len(ways)) * (1 + len(detours[here, stop]))
        if onward:
            stages.append((stop, _best(rules, onward)))
    for here, ways in reversed(stages):
        ends = ways
        if rules.problem.ends_at_dock:
            ends = [end for dock in rules.docks for end in _moved(rules, ways, here, dock, True)]
        if ends:
            route, points = [], min(ends, key=lambda way: way[0])[2]
            while points:
                route.append(points[0])
                points = points[1]
            return route[::-1]
    return None


def _moved(rules: Rules, ways: list[Way], here: int, there: int, last: bool = False) -> list[Way]:
    more = rules.cost[here][there]
    return [
        (cost + more, after, (there, points))
        for cost, state, points in ways
        if (after := rules.visit(state, here, there, last))
    ]


def _detours(rules: Rules, here: int, there: int) -> list[int]:
    """The dock that is least out of the way, and those nearest to either end."""
    cost = rules.cost
    legs = [(cost[here][dock], cost[dock][there], dock) for dock in rules.docks]
    ways = [(to + on, to, on, dock) for to, on, dock in legs if to + on < INF]
    return sorted({min(ways, key=itemgetter(part, 0))[3] for part in range(3) if ways})


def _best(rules: Rules, ways: list[Way]) -> list[Way]:
    """The cheapest, and a few dearer ones that can have more charge, or have it sooner."""
    if len(ways) < 2:
        return ways
    rate = rules.battery.rate if rules.battery else 0.0
    ways.sort(key=lambda way: way[0])
    kept = []
    most = ahead = sooner = -INF
    for way in ways:
        time, level, peak, _ = way[1]
        credit = level - rate * time
        if peak > most or (rules.due and (credit > ahead or -time > sooner)):
            kept.append(way)
            most, ahead, sooner = max(most, peak), max(ahead, credit), max(sooner, -time)
    return kept if len(kept) <= _WIDTH else kept[: _WIDTH - 3] + kept[-3:]
