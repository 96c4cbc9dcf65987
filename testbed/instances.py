"""Problems of ordering stops: readers of the public instances, and seeded sites."""

from __future__ import annotations

import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.tours.problem import Battery, Demand, Problem

SPEED = 0.5  # m/s
AMPLE = Battery(level=1e4, full=1e4, resume=30, reserve=10, rate=0.05, idle=0.002)


def _tsplib(path: Path) -> Floats:
    head, weights = path.read_text().split("EDGE_WEIGHT_SECTION")
    size = int(head.split("DIMENSION")[1].replace(":", " ").split()[0])
    numbers = weights.replace("EOF", "").split()
    return np.array(numbers[-size * size :], dtype=float).reshape(size, size)


def _and_back(matrix: Floats) -> Floats:
    """With the first point once more, as the last."""
    points = [*range(len(matrix)), 0]
    return matrix[np.ix_(points, points)]


def read_atsp(path: Path) -> Problem:
    """The tour ends at a dock that stands where it started."""
    cost = _and_back(_tsplib(path))
    return Problem(cost, cost, cost, (Demand(),) * (len(cost) - 2), ends_at_dock=True)


def read_sop(path: Path) -> Problem:
    """A -1 in row i and column j puts j before i. The last point is the dock."""
    matrix = _tsplib(path)
    stops = tuple(
        Demand(after=tuple(j for j in range(1, len(row)) if row[j] < 0)) for row in matrix[1:-1]
    )
    cost = np.where(matrix < 0, math.inf, matrix)
    return Problem(cost, cost, cost, stops, ends_at_dock=True)


def read_tsptw(path: Path, back_by: float | None = None) -> Problem:
    """The return is one more stop, after all the others, so that it can have a deadline."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    first, *numbers = " ".join(lines).split()
    size, values = int(first), np.array(numbers, dtype=float)
    cost = _and_back(values[: size * size].reshape(size, size))
    depot, *windows = values[size * size :].reshape(size, 2).tolist()
    stops = [Demand(not_before=opens, by=closes) for opens, closes in windows]
    back = Demand(by=depot[1] if back_by is None else back_by, after=tuple(range(1, size)))
    return Problem(cost, cost, cost, (*stops, back))


def site(seed: int, stops: int, docks: int = 1) -> Problem:
    """Places on a 30 by 30 grid of aisles, 2 to 6 m long. A fifth of them are one-way."""
    draw, side = random.Random(seed), 30
    aisles = []
    for place in range(side * side):
        row, column = divmod(place, side)
        for step, fits in ((1, column < side - 1), (side, row < side - 1)):
            if fits:
                length = round(draw.uniform(2, 6), 2)
                ways = [(place, place + step, length), (place + step, place, length)]
                inside = 0 < row < side - 1 and 0 < column < side - 1
                aisles += [draw.choice(ways)] if inside and draw.random() < 0.2 else ways
    tails, heads, lengths = zip(*aisles, strict=True)
    graph = coo_matrix((lengths, (tails, heads))).tocsr()
    connected = np.isfinite(dijkstra(graph, indices=0) + dijkstra(graph.T, indices=0))
    places = draw.sample(np.flatnonzero(connected).tolist(), 1 + stops + docks)
    metres = dijkstra(graph, indices=places)[:, places]
    demands = (Demand(stay_s=20),) * stops
    return Problem(metres, metres / SPEED, metres * 0.05, demands, True, AMPLE)


def with_order(problem: Problem, seed: int, pairs: int) -> Problem:
    """Some stops must follow others, as deliveries follow pick-ups."""
    stops = list(problem.stops)
    chosen = random.Random(seed).sample(range(1, len(stops) + 1), 2 * pairs)
    for first, second in zip(chosen[::2], chosen[1::2], strict=True):
        stops[second - 1] = replace(stops[second - 1], after=(first,))
    return replace(problem, stops=tuple(stops))


def with_battery(problem: Problem, metres: float) -> Problem:
    """A full charge drives that far, and each stop must leave enough to reach a dock."""
    charge = problem.cost * 90 / metres
    battery = Battery(level=70, full=100, resume=30, reserve=10, rate=0.1, idle=0.005)
    home = charge[:, len(problem.stops) + 1 :].min(axis=1).tolist()
    stops = tuple(replace(s, floor=10 + home[at]) for at, s in enumerate(problem.stops, 1))
    return replace(problem, charge=charge, stops=stops, battery=battery)


def with_windows(problem: Problem, seed: int, width: float, share: float = 1.0) -> Problem:
    """Windows round the times of a random tour, which charges fully whenever it must."""
    draw, stops, battery = random.Random(seed), list(problem.stops), problem.battery
    assert battery is not None
    here, time, level = 0, 0.0, battery.level
    for there in draw.sample(range(1, len(stops) + 1), len(stops)):
        stop = stops[there - 1]
        if level - problem.charge[here, there] - battery.idle * stop.stay_s < stop.floor:
            dock = min(problem.docks, key=lambda dock: problem.cost[here, dock])
            time += problem.seconds[here, dock]
            time += (battery.full - level + problem.charge[here, dock]) / battery.rate
            here, level = dock, battery.full
        time = float(time + problem.seconds[here, there])
        level -= problem.charge[here, there] + battery.idle * stop.stay_s
        if draw.random() < share:
            opens = time - draw.random() * width
            stops[there - 1] = replace(stop, not_before=max(0.0, opens), by=opens + width)
        here, time = there, time + stop.stay_s
    return replace(problem, stops=tuple(stops))


def with_deadline(problem: Problem, by: float, optional: bool) -> Problem:
    """The end of a shift. If the stops are optional, the tour serves as many as fit."""
    stops = tuple(replace(stop, by=min(stop.by, by), optional=optional) for stop in problem.stops)
    return replace(problem, stops=stops)
