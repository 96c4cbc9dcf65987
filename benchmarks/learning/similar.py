"""The index against an exact, vectorised scan."""

from __future__ import annotations

import time
from itertools import pairwise

import numpy as np

from benchmarks.table import Row
from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.insights.similar import ROUTE_WEIGHT, MissionIndex
from worldbrain_ros.core.learning.runs import PastMission
from worldbrain_ros.core.world.graph import World


def missions(world: World, count: int, seed: int = 0) -> list[PastMission]:
    """Trips between random places, each under one of eight sets of disturbed weights."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    random, size, made = np.random.default_rng(seed), len(world.places), []
    weights = world.w * random.uniform(1, 2, (8, len(world.w)))
    graphs = (csr_matrix((w, (world.src, world.dst)), (size, size)) for w in weights)
    trees = [dijkstra(graph, return_predecessors=True)[1].tolist() for graph in graphs]
    draws = random.integers(0, (8, size, size, 100, 100, 24), (count, 6)).tolist()
    for number, (tree, start, goal, *conditions) in enumerate(draws):
        path = [goal]
        while (before := trees[tree][start][path[-1]]) >= 0:
            path.append(before)
        route = tuple(world.named(path[::-1]))
        made.append(PastMission(str(number), "succeeded", "arrived", route, *conditions))
    return made


class Scan:
    """Scores every mission, with one sparse product."""

    def __init__(self, past: list[PastMission]) -> None:
        from scipy.sparse import csr_matrix

        self.ids: dict[object, int] = {}
        parts = [
            [self.ids.setdefault(part, len(self.ids)) for part in (*m.path, *pairwise(m.path))]
            for m in past
        ]
        self.sizes = np.array([len(each) for each in parts])
        columns, starts = np.concatenate(parts), np.r_[0, self.sizes.cumsum()]
        self.matrix = csr_matrix((np.ones(len(columns), np.float32), columns, starts))
        self.conditions = np.array([(m.occupancy, m.battery, m.hour) for m in past], float).T.copy()

    def scores(self, like: PastMission) -> Floats:
        parts = (*like.path, *pairwise(like.path))
        wanted = np.zeros(len(self.ids), np.float32)
        wanted[[self.ids[part] for part in parts if part in self.ids]] = 1
        shared = self.matrix @ wanted
        occupancy, battery, hour = self.conditions
        hours = abs(hour - like.hour)
        gap = (abs(occupancy - like.occupancy) + abs(battery - like.battery)) / 100
        gap += np.minimum(hours, 24 - hours) / 12
        jaccard = shared / (self.sizes + len(parts) - shared)
        return ROUTE_WEIGHT * jaccard + (1 - ROUTE_WEIGHT) * (1 - gap / 3)


def trial(world: World, count: int, queries: int) -> tuple[float, float, float]:
    """Recall of the ten nearest, and the milliseconds of a query by index and by scan."""
    made = missions(world, count + queries)
    past, asked = made[:count], made[count:]
    index, scan = MissionIndex(past), Scan(past)
    start = time.process_time()
    found = [index.nearest(like) for like in asked]
    middle = time.process_time()
    tenths = [np.partition(scan.scores(like), -10)[-10] for like in asked]
    end = time.process_time()
    hits = sum(
        int((scan.scores(like)[[int(mission.id) for mission, _ in near]] >= tenth).sum())
        for like, near, tenth in zip(asked, found, tenths, strict=True)
    )
    return hits / (10 * queries), 1e3 * (middle - start) / queries, 1e3 * (end - middle) / queries


def rows(*worlds: World) -> list[Row]:
    table = []
    for world in worlds:
        recall, index, scan = trial(world, 100_000, 300)
        table += [
            Row(f"{world.name}, 100,000 missions: query", index, scan, "ms", "scan", faster=5),
            Row("  of the ten nearest, missed", 100 * (1 - recall), unit="%", under=10),
        ]
    return table
