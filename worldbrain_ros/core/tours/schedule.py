"""The times and levels along a route, with no more charging than it needs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from worldbrain_ros.core.tours.problem import Battery, Visit
from worldbrain_ros.core.tours.rules import INF, SLACK, Rules


def schedule(rules: Rules, route: Sequence[int]) -> tuple[Visit, ...]:
    """Waiting is done on a dock, but it brings a stop nearer to its deadline only if it must."""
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
