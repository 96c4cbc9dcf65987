"""Seeded problems, and a brute force that shares no reasoning with the solver."""

import math
import random
from dataclasses import replace
from itertools import combinations, pairwise, permutations, product

import numpy as np
from scipy.optimize import linprog

from worldbrain_ros.core.tours.claims import as_claim
from worldbrain_ros.core.tours.problem import Battery, Demand, Problem, Tour
from worldbrain_ros.core.tours.solve import solve
from worldbrain_ros.proof.jobs.tours import check_tour


def checked(problem):
    answer = solve(problem)
    if isinstance(answer, Tour):
        check_tour(as_claim(problem, answer))
    return answer


def points(tour):
    return [visit.point for visit in tour.visits]


def on_a_line(places, stops, **more):
    """A metre costs 1, and takes a second and one percent."""
    distance = np.abs(np.subtract.outer(places, places)).astype(float)
    return Problem(distance, distance, distance, tuple(stops), **more)


def awkward(seed, count, docks):
    """Small whole numbers, so that there are ties, zeros and limits that are only just met."""
    draw = random.Random(seed)
    size = 1 + count + docks

    def matrix(most):
        return np.array([[float(draw.randint(0, most)) for _ in range(size)] for _ in range(size)])

    cost, seconds, charge = matrix(9), matrix(9), matrix(draw.choice([10, 30, 45]))
    cost[matrix(9) < draw.choice([0, 0, 1, 4])] = math.inf
    timed, ranks = draw.choice([0, 0.5, 0.9]), draw.sample(range(1, count + 1), count)
    stops = []
    for stop in range(1, count + 1):
        opens = draw.randint(0, 12 * count) * (draw.random() < timed)
        stops.append(
            Demand(
                stay_s=draw.randint(0, 4),
                not_before=opens,
                by=opens + draw.randint(0, 12 * count) if draw.random() < timed else math.inf,
                floor=draw.randint(0, 30),
                optional=draw.random() < 0.35,
                after=tuple(s for s in ranks[: ranks.index(stop)] if draw.random() < 0.15),
            )
        )
    refuge = draw.choice([None, size - 1]) if docks else None
    battery = Battery(
        level=draw.randint(15, 100),
        full=draw.choice([60, 80, 100]),
        resume=draw.choice([0, 30, 55]),
        reserve=draw.choice([0, 15]),
        rate=draw.choice([0, 1, 2, 2, 5, 5]),
        idle=draw.choice([0, 0.5, 1.5]),
        refuge=refuge,
        low=refuge is not None and draw.random() < 0.3,
    )
    ends = bool(docks) and draw.random() < 0.4
    return Problem(cost, seconds, charge, tuple(stops), ends, battery if seed % 5 else None)


def earlier(problem, stop):
    direct = problem.stops[stop - 1].after
    return {*direct, *(s for other in direct for s in earlier(problem, other))}


def routes(problem):
    """Every order of every choice of stops, with every run of different docks in each gap."""
    stops, docks = range(1, len(problem.stops) + 1), problem.docks
    runs = [run for size in range(len(docks) + 1) for run in permutations(docks, size)]
    ends = [run for run in runs if run] if problem.ends_at_dock else [()]
    if problem.battery is None:
        runs, ends = [()], [run for run in ends if len(run) < 2]
    for size in range(len(stops) + 1):
        for chosen in combinations(stops, size):
            if not all(problem.stops[s - 1].optional for s in stops if s not in chosen):
                continue
            for order in permutations(chosen):
                if any(b in earlier(problem, a) for a, b in combinations(order, 2)):
                    continue
                for *gaps, end in product(*[runs] * size, ends):
                    visits = [p for gap, s in zip(gaps, order, strict=True) for p in (*gap, s)]
                    yield len(stops) - size, [*visits, *end]


def roughly_possible(problem, route):
    """With charging that takes no time and waiting that takes no charge."""
    battery, time = problem.battery, 0
    level = battery.level if battery else math.inf
    if battery and battery.low and route and route[0] != battery.refuge:
        return False
    for here, there in pairwise([0, *route]):
        time, level = time + problem.seconds[here, there], level - problem.charge[here, there]
        if there not in problem.docks:
            stop = problem.stops[there - 1]
            time = max(time, stop.not_before)
            if time > stop.by or level < stop.floor:
                return False
            time += stop.stay_s
        elif battery:
            if level < battery.reserve and (here, there) != (0, battery.refuge):
                return False
            level = max(level, battery.full)
    return True


def possible(problem, route):
    """A linear programme in how long each visit waits, and how much it charges."""
    battery = problem.battery
    if not roughly_possible(problem, route):
        return False
    if battery is None or not route:
        return True
    # A level above `full` stays, so the first charge that adds anything is tried at each dock.
    starts = [at for at, point in enumerate(route) if point in problem.docks]
    return any(_chargeable(problem, route, first) for first in [*starts, len(route)])


def _chargeable(problem, route, first):
    battery, unit = problem.battery, np.eye(2 * len(route) + 1)
    one, rows = unit[-1], []  # Each row is a linear form that may not be negative.
    time, level = 0 * one, battery.level * one
    for at, (here, there) in enumerate(pairwise([0, *route])):
        wait, gain = unit[2 * at], unit[2 * at + 1]
        time = time + problem.seconds[here, there] * one + wait
        level = level - problem.charge[here, there] * one
        if there in problem.docks:
            if (here, there) != (0, battery.refuge):
                rows.append(level - battery.reserve * one)
            if at < len(route) - 1:
                if at >= first:
                    level = level + gain
                    rows += [battery.rate * wait - gain, battery.full * one - level]
                rows.append(level - battery.resume * one)
        else:
            stop = problem.stops[there - 1]
            rows += [time - stop.not_before * one, min(stop.by, 1e6) * one - time]
            time = time + stop.stay_s * one
            level = level - battery.idle * (wait + stop.stay_s * one)
            rows.append(level - stop.floor * one)
    forms = np.array([*rows, one])
    return linprog(0 * one[:-1], A_ub=-forms[:, :-1], b_ub=forms[:, -1]).status == 0


def ranked_tours(problem):
    """Each possible tour as (stops left out, cost, visits to docks, route), the best first."""
    ranked = sorted(
        (missed, cost, sum(point in problem.docks for point in route), route)
        for missed, route in routes(problem)
        if (cost := sum(problem.cost[move] for move in pairwise([0, *route]))) < math.inf
    )
    return (tour for tour in ranked if possible(problem, tour[-1]))


def in_given_order(problem):
    stops = (replace(stop, after=(at,) if at else ()) for at, stop in enumerate(problem.stops))
    return replace(problem, stops=tuple(stops))
