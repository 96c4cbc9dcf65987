"""Which stop, and which limit, stand in the way."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from worldbrain_ros.core.tours.charging import Detours, with_charging
from worldbrain_ros.core.tours.problem import Limit, Obstacle, Problem
from worldbrain_ros.core.tours.rules import INF, Budget, Rules, bit

Condition = tuple[int | None, Limit]


def conflict(rules: Rules, impossible: Callable[[Rules], bool]) -> Obstacle:
    """Impose an impossible problem's conditions in turn, and name the one that is too many.

    The problem is possible without that one and impossible with it, so it is part of a conflict.
    """
    problem, stops = rules.problem, rules.demands.items()
    end = [None] if problem.ends_at_dock else []
    timed = sorted((d.by, s) for s, d in stops if d.by < INF or d.not_before > 0)
    conditions: list[Condition] = [(s, "route") for s, d in stops if not d.optional]
    conditions += [(point, "route") for point in end]
    conditions += [(s, "order") for s, d in stops if d.after]
    conditions += [(point, "charge") for point in (*rules.stops, *end) if problem.battery]
    conditions += [(s, "window") for _, s in timed]
    first = bisect_left(
        range(1, len(conditions)),
        True,
        key=lambda count: impossible(_only(problem, set(conditions[:count]))),
    )
    point, limit = conditions[first]
    return Obstacle(point, limit, alone=point is None and not rules.required)


def _only(problem: Problem, kept: set[Condition]) -> Rules:
    stops = tuple(
        replace(
            demand,
            optional=(stop, "route") not in kept,
            after=demand.after if (stop, "order") in kept else (),
            floor=demand.floor if (stop, "charge") in kept else -INF,
            not_before=demand.not_before if (stop, "window") in kept else 0.0,
            by=demand.by if (stop, "window") in kept else INF,
        )
        for stop, demand in enumerate(problem.stops, 1)
    )
    rules = Rules(replace(problem, stops=stops, ends_at_dock=(None, "route") in kept))
    if (None, "charge") not in kept:
        rules.last_reserve = -INF
    return rules if any(limit == "charge" for _, limit in kept) else rules.without_battery()


def left_out(rules: Rules, route: Sequence[int], proved: bool) -> Iterator[Obstacle]:
    """Why each stop that is not on the route cannot be added to it."""
    alone = {obstacle.point: obstacle for obstacle in rules.hopeless}
    order = [point for point in route if point <= rules.count]
    if not (absent := sorted(set(rules.stops) - set(order))):
        return
    stops = tuple(replace(d, not_before=0.0, by=INF) for d in rules.problem.stops)
    relaxed, timeless = rules.without_battery(), Rules(replace(rules.problem, stops=stops))
    detours: Detours = {}
    for stop in absent:
        yield alone.get(stop) or Obstacle(
            stop, _limit(relaxed, timeless, detours, order, stop), proved=proved
        )


def unplaced(rules: Rules, route: Sequence[int]) -> Obstacle:
    """What is wrong with the best route that a search found, if that is not a tour."""
    for obstacle in left_out(rules, route, proved=False):
        if not rules.demands[obstacle.point or 0].optional:
            return obstacle
    for here, there in pairwise((0, *route)):
        if rules.least_costs[here, there] == INF:
            return Obstacle(there, "route", proved=False)
    stranded = rules.ending[route[-1] if route else 0] == INF
    return Obstacle(None, "route" if stranded else "charge", proved=False)


def _limit(relaxed: Rules, timeless: Rules, detours: Detours, order: list[int], stop: int) -> Limit:
    cost, before, path = relaxed.cost, relaxed.before, [0, *order]
    onward = [*(cost[stop][point] for point in order), relaxed.ending[stop]]
    gaps = [gap for gap, point in enumerate(path) if cost[point][stop] + onward[gap] < INF]
    if not gaps:
        return "route"
    first = max((at for at, s in enumerate(order, 1) if before[stop] & bit(s)), default=0)
    last = min((at for at, s in enumerate(order) if before[s] & bit(stop)), default=len(order))
    gaps = [gap for gap in gaps if first <= gap <= last]
    if not gaps:
        return "order"
    if timeless.battery is None:
        return "window"
    if not relaxed.due | relaxed.waiting:
        return "charge"
    # Charge is the limit if it would not suffice even with all the time in the world.
    gap = min(gaps, key=lambda gap: cost[path[gap]][stop] + onward[gap])
    wanted = [*order[:gap], stop, *order[gap:]]
    charged = with_charging(timeless, wanted, detours, Budget(0))
    return "window" if set(wanted) <= set(charged or ()) else "charge"
