"""Ordering a job's stops, beside OR-Tools. docs/ordering.md has the method and the figures."""

from __future__ import annotations

import json
import math
import random
import statistics
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from ortools.constraint_solver import pywrapcp, routing_enums_pb2
from ortools.sat.python import cp_model

from benchmarks.table import Row, print_table
from testbed.instances import site, with_battery, with_deadline, with_order, with_windows
from worldbrain_ros.core.tours.claims import as_claim
from worldbrain_ros.core.tours.problem import Problem, Tour
from worldbrain_ros.core.tours.solve import solve
from worldbrain_ros.proof.jobs.tours import check_tour

SCALE = 100  # OR-Tools needs whole numbers, and a site's lengths are whole centimetres.
SEEDS = range(10)
LARGE_SEEDS = range(5)
ROUTING_S = 10
MIXED_JOBS = 500

SMALL: dict[str, Callable[[int], Problem]] = {
    "plain": lambda seed: site(seed, 12),
    "4 `after`": lambda seed: with_order(site(seed, 12), seed, 4),
    "windows": lambda seed: with_windows(site(seed, 12), seed, 900),
}


def timed(work: Callable[..., Any], *arguments: Any, runs: int = 1) -> tuple[float, Any]:
    """The quickest of the runs in milliseconds, and the result."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        result = work(*arguments)
        times.append((time.perf_counter() - began) * 1000)
    return min(times), result


def check(problem: Problem, tour: Tour) -> None:
    check_tour(as_claim(problem, tour))


def as_circuit(matrix: Any) -> list[list[int]]:
    """A move back to the start stands for the move to the one dock."""
    whole = np.rint(matrix * SCALE).astype(int)
    whole[:, 0] = whole[:, -1]
    return whole[:-1, :-1].tolist()


def cp_sat(problem: Problem, workers: int) -> float:
    """The proven optimum. The battery is ample, so the model leaves it out."""
    cost, seconds, model = as_circuit(problem.cost), as_circuit(problem.seconds), cp_model.CpModel()
    used = {move: model.new_bool_var("") for move in permutations(range(len(cost)), 2)}
    model.add_circuit([(*move, literal) for move, literal in used.items()])
    model.minimize(sum(cost[i][j] * literal for (i, j), literal in used.items()))
    stops = dict(enumerate(problem.stops, 1))
    if any(stop.after for stop in problem.stops):
        rank = {point: model.new_int_var(1, len(stops), "") for point in stops}
        for i, j in permutations(stops, 2):
            model.add(rank[j] == rank[i] + 1).only_enforce_if(used[i, j])
            if i in stops[j].after:
                model.add(rank[i] < rank[j])
                model.add(used[j, i] == 0)
    if any(stop.by < math.inf for stop in problem.stops):
        begin = {
            point: model.new_int_var(round(stop.not_before * SCALE), round(stop.by * SCALE), "")
            for point, stop in stops.items()
        }
        for (i, j), literal in used.items():
            leave = begin[i] + round(stops[i].stay_s * SCALE) if i else 0
            if j:
                model.add(begin[j] >= leave + seconds[i][j]).only_enforce_if(literal)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = workers
    assert solver.solve(model) == cp_model.OPTIMAL
    return solver.objective_value / SCALE


def routing(problem: Problem) -> float:
    """The best that guided local search finds in its time."""
    cost = as_circuit(problem.cost)
    manager = pywrapcp.RoutingIndexManager(len(cost), 1, 0)
    model = pywrapcp.RoutingModel(manager)
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(cost))
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    guided = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    settings.local_search_metaheuristic = guided
    settings.time_limit.seconds = ROUTING_S
    return model.SolveWithParameters(settings).ObjectiveValue() / SCALE


def in_whole_seconds(problem: Problem) -> Problem:
    stops = (
        replace(stop, not_before=np.floor(stop.not_before).item(), by=np.ceil(stop.by).item())
        for stop in problem.stops
    )
    return replace(problem, stops=tuple(stops))


def proofs(name: str) -> Iterator[Row]:
    ours, checked, theirs = [], [], []
    for seed in SEEDS:
        problem = in_whole_seconds(SMALL[name](seed))
        solving, tour = timed(solve, problem, runs=3)
        peers = [timed(cp_sat, problem, workers, runs=3) for workers in (1, 8)]
        assert tour.optimal and all(math.isclose(tour.cost, cost) for _, cost in peers)
        ours.append(solving)
        checked.append(solving + timed(check, problem, tour, runs=3)[0])
        theirs.append(min(peers)[0])
    baseline = statistics.median(theirs)
    yield Row(f"12 stops, {name}", statistics.median(ours), baseline, against="CP-SAT", faster=5)
    yield Row("  and checked", statistics.median(checked), baseline, against="CP-SAT")


def large() -> Iterator[Row]:
    times, checked, costs, gaps = [], [], [], []
    for seed in LARGE_SEEDS:
        problem = site(seed, 50)
        solving, tour = timed(solve, problem)
        times.append(solving)
        checked.append(solving + timed(check, problem, tour)[0])
        costs.append((tour.cost, routing(problem)))
        gaps.append(100 * (tour.cost / tour.bound - 1))
    ours, theirs = max(costs, key=lambda pair: pair[0] / pair[1])
    yield Row("50 stops, worst cost", ours, theirs, "m", f"in {ROUTING_S} s", within=1.02)
    yield Row("50 stops, longest time", max(times), under=1000)
    yield Row("  and checked", max(checked), under=1000)
    yield Row("50 stops, most above its own bound", max(gaps), unit="%")
    yield Row("200 stops", timed(solve, site(0, 200))[0])


def mixed(seed: int) -> Problem:
    """12 stops and up to 4 docks, with a battery that binds and a random mix of everything else."""
    draw = random.Random(seed)
    problem = with_battery(site(seed, 12, draw.randint(1, 4)), draw.choice([250, 300, 400, 800]))
    width, share = draw.choice([600, 1500, 3000]), draw.choice([0, 0.3, 0.6, 1])
    problem = with_order(with_windows(problem, seed, width, share), seed, draw.choice([0, 0, 2]))
    problem = with_deadline(problem, draw.choice([math.inf, draw.uniform(1000, 4000)]), False)
    optional = draw.choice([0, 0.5, 1])
    stops = tuple(replace(stop, optional=draw.random() < optional) for stop in problem.stops)
    return replace(problem, stops=stops, ends_at_dock=draw.random() < 0.5)


def everything() -> Iterator[Row]:
    solving, checking, sizes, unproved = [], [], [], 0
    for problem in map(mixed, range(MIXED_JOBS)):
        taken, answer = timed(solve, problem)
        solving.append(taken)
        unproved += not (answer.optimal if isinstance(answer, Tour) else answer.proved)
        if isinstance(answer, Tour):
            checking.append(timed(check, problem, answer)[0])
            sizes.append(len(zlib.compress(json.dumps(answer.certificate).encode())) / 1000)
    yield Row("Jobs without a proof", unproved, unit="", under=1)
    yield Row("Jobs that are impossible", len(solving) - len(checking), unit="")
    for name, values in (("Solving", solving), ("Checking", checking), ("Certificate", sizes)):
        for word, percent in (("median", 50), ("99th percentile", 99), ("most", 100)):
            unit = "kB, compressed" if values is sizes else "ms"
            yield Row(f"{name}, {word}", np.percentile(values, percent), unit=unit)


def main() -> None:
    print_table("To a proven optimum", (row for name in SMALL for row in proofs(name)))
    print_table("Beyond a proof", large())
    print_table(f"{MIXED_JOBS} jobs of 12 stops, with every kind of limit", everything())


if __name__ == "__main__":
    main()
