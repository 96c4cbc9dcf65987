"""Route queries, loading and memory, beside scipy, rustworkx, igraph and networkx.

Times are CPU time. Every library answers the same seeded queries and must give the same costs.
A slow one answers only the first few, which are ordered to be a fair sample.
"""

from __future__ import annotations

import argparse
import itertools
import logging
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import psutil

from benchmarks.graphs import lattice, roads
from benchmarks.growth import Figures, grown
from benchmarks.peers import PEERS, Query, with_scipy
from benchmarks.table import Row, print_table
from testbed.data import data_folder
from worldbrain_ros import Brain
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.writers import save_world

Pairs = list[tuple[int, int]]

QUERIES = 128
SECONDS = 0.4
REAL_GRAPHS = ("nav2/depot.geojson", "nav2/warehouse.geojson", "tmap2/vineyard.tmap2.yaml")
# How many times faster than the fastest peer, by places: the search, the call, the call with rules.
TARGETS = {10_000: (None, 2, None), 90_000: (20, 5, 2), 1_000_000: (None, 5, 2)}
NO_ROUTE_MS, NO_ROUTE_QUERIES, ROOM = 20, 8, 400  # ROOM is the places that are cut off together


@dataclass(frozen=True)
class Timing:
    ms: float  # for each query
    costs: list[float]


def pick_pairs(world: World) -> Pairs:
    """Random pairs: the median by distance first, then the quartiles, and so on."""
    random, size = np.random.default_rng(1), len(world.places)
    starts = random.integers(size, size=QUERIES)
    pairs = np.column_stack((starts, (starts + random.integers(1, size, QUERIES)) % size))
    pairs = pairs[np.argsort(np.hypot(*(world.xy[pairs[:, 0]] - world.xy[pairs[:, 1]]).T))]
    order = sorted(range(QUERIES), key=lambda rank: -(rank & -rank))
    return [(start, goal) for start, goal in pairs[order].tolist()]


def timed(query: Query, pairs: Pairs, whole: bool = True) -> Timing:
    """Repeat the queries for about SECONDS. Unless `whole`, a balanced few may have to do."""
    query(*pairs[0])
    began, costs = process_time(), []
    for pair in itertools.cycle(pairs):
        costs.append(query(*pair))
        balanced = len(costs) % len(pairs) == 0 or (not whole and len(costs) in (3, 7, 15, 31, 63))
        if balanced and process_time() - began > SECONDS:
            break
    return Timing((process_time() - began) * 1000 / len(costs), costs[: len(pairs)])


def agree(ours: Timing, theirs: Timing, what: str) -> None:
    if not np.allclose(ours.costs[: len(theirs.costs)], theirs.costs, rtol=1e-6):
        raise SystemExit(f"Costs differ: {what}")


def resident_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6


def restrict(brain: Brain, pairs: Pairs) -> None:
    """Make 1% of the places hard and 5% soft, through the robot's keep-out mask and densities."""
    world, sensors = brain.runtime.world, brain.runtime.sensors
    draw = np.random.default_rng(2).random(len(world.places))
    draw[np.ravel(pairs)] = 1
    sensors.see_density(
        dict.fromkeys(world.named(np.flatnonzero((draw > 0.01) & (draw < 0.06))), 0)
    )
    corner, cell = world.xy.min(axis=0) - 0.1, 0.125
    columns, rows = ((world.xy - corner) // cell).astype(int).T
    mask = np.zeros((rows.max() + 1, columns.max() + 1), dtype=np.int8)
    mask[rows[draw < 0.01], columns[draw < 0.01]] = 100
    sensors.see_grid("keepout_mask", Grid(mask, cell, Pose(*corner)))


def cut_off(brain: Brain, pairs: Pairs, label: str) -> Iterator[Row]:
    """`reason` with no route, for each way in which the request's hard list can part the ends."""
    world = brain.runtime.world

    def wall(centre: int, places: int) -> list[str]:
        """The places next to that many nearest the centre."""
        inside = np.zeros(len(world.places), dtype=bool)
        inside[np.argpartition(world.metres_from(world.xy[centre]), places)[:places]] = True
        return world.named(np.unique(world.src[~inside[world.src] & inside[world.dst]]).tolist())

    def reason(hard: dict[int, list[str]], start: int, goal: int) -> float:
        ends = {"start": world.places[start], "goal": world.places[goal]}
        if (code := brain.call("reason", {**ends, "hard": hard[goal]})["code"]) != "blocked":
            raise SystemExit(f"A goal that is cut off gave the code {code!r}")
        return math.inf

    far = [pair for pair in pairs if math.dist(*world.xy[list(pair)]) > 30][:NO_ROUTE_QUERIES]
    for how, hard, target in (
        ("the goal is hard", {goal: [world.places[goal]] for _, goal in far}, NO_ROUTE_MS),
        ("its neighbours are", {goal: wall(goal, 1) for _, goal in far}, NO_ROUTE_MS),
        (f"it is in a room of {ROOM}", {goal: wall(goal, ROOM) for _, goal in far}, NO_ROUTE_MS),
        ("the start is shut in", {goal: wall(start, 1) for start, goal in far}, None),
    ):
        yield Row(f"{label}: no route, {how}", timed(partial(reason, hard), far).ms, under=target)


def compare(world: World) -> Iterator[Row]:
    size, pairs = len(world.places), pick_pairs(world)
    label = f"{world.name}, {size:,} places"
    peers = {name: timed(build(world), pairs, whole=False) for name, build in PEERS.items()}
    print(label + ":", ", ".join(f"{name} {t.ms:.3g} ms" for name, t in peers.items()), flush=True)
    fastest = min(peers, key=lambda name: peers[name].ms)

    def row(measure: str, ours: Timing, target: int | None = None) -> Row:
        return Row(f"{label}: {measure}", ours.ms, peers[fastest].ms, "ms", fastest, target)

    def reason(start: int, goal: int) -> float:
        answer = brain.call("reason", {"start": world.places[start], "goal": world.places[goal]})
        return math.inf if answer["U"] else answer["cost"]

    def search(start: int, goal: int) -> float:
        return costs.router.search(start, [goal], costs.edge_cost, costs.toll).cost

    with Brain(world) as brain:
        costs, targets = brain.runtime.situation().costs, TARGETS.get(size, [None] * 3)
        costs.router.warm_up()
        if costs.router.advice:
            print(costs.router.advice)
        for measure, query, target in (
            ("search", search, targets[0]),
            ("reason", reason, targets[1]),
        ):
            ours = timed(query, pairs)
            for name, theirs in peers.items():
                agree(ours, theirs, f"{name} and {measure} on {label}")
            yield row(measure, ours, target)
        if size not in TARGETS:
            return
        restrict(brain, pairs)
        costs = brain.runtime.situation().costs
        pairs = [pair for pair in pairs if search(*pair) < math.inf]
        oracle = with_scipy(replace(world, w=costs.edge_cost + costs.toll[world.dst]))
        ours = timed(reason, pairs)
        agree(ours, timed(oracle, pairs, whole=False), f"scipy and rules on {label}")
        yield row("reason, 1% hard, 5% soft", ours, targets[2])
        yield from cut_off(brain, pairs, label)


def cost_of_ours(file: Path) -> Figures:
    Router(lattice(2500)).warm_up()  # The compiler's cost is the same at every size.
    memory, began = resident_mb(), process_time()
    world = load_world(file)
    loaded = process_time()
    brain = Brain(world)
    brain.call("reason", {"goal": world.places[-1]})
    return {
        ("loading a JSON file", "s"): loaded - began,
        ("preparing, to the first answer", "s"): process_time() - loaded,
        ("memory", "MB"): resident_mb() - memory,
    }


def cost_of_peer(name: str, places: int) -> Figures:
    world = lattice(places)
    memory, began = resident_mb(), process_time()
    query = PEERS[name](world)
    seconds = process_time() - began
    query(0, 1)
    return {
        (f"{name}: building from arrays", "s"): seconds,
        (f"{name}: memory", "MB"): resident_mb() - memory,
    }


def growth(places: int) -> Iterator[Row]:
    """What a grid of `places` costs to hold, against one a tenth of the size."""
    sizes = (places, places // 10)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{size}.json") for size in sizes]
        for size, file in zip(sizes, files, strict=True):
            save_world(lattice(size), file)
        yield from grown(cost_of_ours, *files, within=13)
    for name in PEERS:
        yield from grown(partial(cost_of_peer, name), *sizes)


def worlds(most: int) -> Iterator[World]:
    folder = data_folder()
    if folder.is_dir():
        yield from (load_world(folder / name) for name in REAL_GRAPHS)
    else:
        print(f"Left out: real route graphs, since there is no {folder}.")
    yield from (make(size) for size in TARGETS if size <= most for make in (lattice, roads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=1_000_000, help="places in the largest world")
    parser.add_argument("--grown", type=int, default=250_000, help="places to measure growth at")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # what the real graphs' files say that is not honoured
    most, places = options.most, options.grown
    print_table("Mean time of a query", [row for world in worlds(most) for row in compare(world)])
    print_table(f"A grid of {places:,} places against one a tenth of the size", growth(places))


if __name__ == "__main__":
    main()
