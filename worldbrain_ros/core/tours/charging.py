"""Where to charge and for how long, once the order of the stops is fixed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any

from worldbrain_ros.core.tours.problem import Battery, Visit
from worldbrain_ros.core.tours.rules import INF, SLACK, Budget, Rules, State

_WIDTH = 5

Detours = dict[tuple[int, int], list[int]]  # the docks worth trying between two points, so far
Way = tuple[float, State, tuple[Any, ...]]  # cost, state, and the points as (last, (..., ()))


def with_charging(
    rules: Rules, order: Sequence[int], detours: Detours, budget: Budget
) -> list[int] | None:
    """A quick choice of docks, which may not be the best.

    Stops that cannot be served are dropped. None means that the tour cannot even end.
    """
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


def schedule(rules: Rules, route: Sequence[int]) -> tuple[Visit, ...]:
    """The times and levels along a route, with no more charging than it needs.

    Waiting is done on a dock, but it brings a stop nearer to its deadline only if it must.
    """
    visits = _visits(rules, route, to_deadlines=False)
    if any(v.begin > d.by + SLACK for v in visits if (d := rules.demands.get(v.point))):
        return _visits(rules, route, to_deadlines=True)
    return visits


def _visits(rules: Rules, route: Sequence[int], to_deadlines: bool) -> tuple[Visit, ...]:
    battery, visits = rules.battery, []
    time, level = 0.0, battery.level if battery else 0.0
    for index, (here, there) in enumerate(pairwise((0, *route))):
        arrive = begin = time = time + rules.seconds[here][there]
        level_in = level = level - rules.charge[here][there]
        if demand := rules.demands.get(there):
            begin = max(arrive, demand.not_before)
            time = begin + demand.stay_s
            level -= battery.idle * (time - arrive) if battery else 0.0
        elif battery and index < len(route) - 1:
            time = _departure(rules, battery, route[index:], arrive, level, to_deadlines)
            level = max(level, min(level + battery.rate * (time - arrive), battery.full))
        levels = (level_in, level) if battery else (None, None)
        visits.append(Visit(there, arrive, begin, time, *levels))
    return tuple(visits)


def _departure(
    rules: Rules,
    battery: Battery,
    route: Sequence[int],
    arrive: float,
    level: float,
    to_deadlines: bool,
) -> float:
    """When to leave the dock that heads `route`. Only the way to the next dock matters."""
    rate, idle = battery.rate, battery.idle
    busy = drain = 0.0  # the time and the charge that the way takes, without any waiting
    free = arrive  # leaving at any time up to this, the robot only waits less
    latest = INF
    least = battery.resume
    lasting = -INF  # the least of level + idle * time, which waiting does not change
    for here, there in pairwise(route):
        busy += rules.seconds[here][there]
        drain += rules.charge[here][there]
        if demand := rules.demands.get(there):
            free = max(free, demand.not_before - busy)
            if demand.by < INF:
                latest = min(latest, demand.by - busy if to_deadlines else free)
            busy += demand.stay_s
            drain += idle * demand.stay_s
        needed = drain + (demand.floor if demand else battery.reserve)
        least, lasting = max(least, needed), max(lasting, needed + idle * free)
        if demand is None:
            break
    times = [arrive, min(free, latest)]
    if rate:
        times.append(arrive + (least - level) / rate)
    if idle:
        times.append((lasting - level + rate * arrive) / (rate + idle))
        times.append((lasting - max(level, battery.full) - SLACK) / idle)
    return max(times)
