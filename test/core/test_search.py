"""The search against networkx, and interpreted against compiled."""

import math
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from benchmarks.graphs import lattice
from worldbrain_ros.core.search import astar
from worldbrain_ros.core.search import router as search
from worldbrain_ros.core.search.router import Found, Router
from worldbrain_ros.core.world.graph import World, default_world

WEIGHTS = {
    "plain": lambda random, n: random.uniform(1, 2, n),
    "ties and zeros": lambda random, n: random.integers(0, 3, n).astype(float),
    "tenths, whose sums round": lambda random, n: random.integers(1, 4, n) / 10,
    "closer than float32": lambda random, n: 1 + random.random(n) * 1e-8,
    "some absorb the rest": lambda random, n: random.choice([1e16, 1, 1, 3, 0.7], n),
    "beyond float32": lambda random, n: 10.0 ** random.choice([-300, -44, 0, 39, 300], n),
}


def random_world(random, weights):
    """With islands, one-way traps, loops, parallel edges, and positions that mean nothing."""
    places = int(random.integers(1, 70))
    src = random.integers(places, size=int(places * random.uniform(1, 4)))
    dst = (src + random.integers(-4, 7, len(src))) % places
    w = weights(random, len(src))
    if random.random() < 0.4:
        src, dst, w = np.append(src, dst), np.append(dst, src), np.tile(w, 2)
    xy = random.choice([np.nan, 0, 500], (places, 1)).repeat(2, axis=1)
    return World("random", tuple(map(str, range(places))), xy, src, dst, w)


def random_queries(random, world):
    places, edges = len(world.places), len(world.w)
    for share in (0, 0, 0, 0.03, 0.1, 0.2):
        odds = [1 - 2 * share, share, share]
        edge_cost = world.w + random.choice([0, 0.3, np.inf], edges, p=odds)
        goals = random.integers(places, size=random.choice([1, 1, 3])).tolist()
        toll = random.choice([0, 2, np.inf], places, p=odds)
        yield int(random.integers(places)), goals, edge_cost, toll


def networkx_costs(world, start, edge_cost, toll):
    graph = nx.MultiDiGraph()
    graph.add_node(start)
    steps = zip(world.src.tolist(), world.dst.tolist(), edge_cost + toll[world.dst], strict=True)
    graph.add_weighted_edges_from(step for step in steps if step[2] < math.inf)
    costs = nx.single_source_dijkstra_path_length(graph, start)
    return [costs.get(place, math.inf) for place in range(len(world.places))]


def check(router, start, goals, edge_cost, toll, guided=True):
    world, found = router.world, router.search(start, goals, edge_cost, toll, guided)
    costs = networkx_costs(world, start, edge_cost, toll)
    assert found.cost == min(costs[goal] for goal in goals)  # to the last bit
    assert router.costs_from(start, edge_cost, toll).tolist() == costs
    place, total = start, 0.0
    for edge in found.edges:
        assert world.src[edge] == place
        place = world.dst[edge]
        total += edge_cost[edge] + toll[place]
    assert (place in goals and total == found.cost) if found.cost < math.inf else not found.edges


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(search, "LARGE", 1)


def compiled_router(world):
    pytest.importorskip("numba")
    router = Router(world)
    router.warm_up()
    assert router.compiled and router.advice == ""
    return router


@pytest.mark.parametrize("large", [1, search.LARGE], ids=["landmarks", "small"])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_costs_equal_networkx(monkeypatch, weights, large):
    monkeypatch.setattr(search, "LARGE", large)
    random = np.random.default_rng(large)
    for _ in range(30):
        router = Router(random_world(random, WEIGHTS[weights]))
        for start, goals, edge_cost, toll in random_queries(random, router.world):
            check(router, start, goals, edge_cost, toll)
        check(
            router, start, goals, edge_cost * random.uniform(0.01, 1, len(edge_cost)), toll, False
        )


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.slow
def test_compiled_answers_are_identical(all_large, weights):
    random = np.random.default_rng(2)
    for _ in range(20):
        world = random_world(random, WEIGHTS[weights])
        cold, warm = Router(world), compiled_router(world)
        queries = list(random_queries(random, world))
        backwards = [warm.search(*query) for query in queries[::-1]]
        assert [cold.search(*query) for query in queries] == backwards[::-1]
        check(warm, *queries[-1])
        assert not cold.compiled


@pytest.mark.parametrize("weights", WEIGHTS)
def test_long_routes_lose_nothing_to_rounding(all_large, weights):
    random, world = np.random.default_rng(3), lattice(400)
    world = replace(world, w=WEIGHTS[weights](random, len(world.w)))
    router, toll = Router(world), np.zeros(400)
    costs = networkx_costs(world, 0, world.w, toll)
    assert [router.search(0, [goal], world.w, toll).cost for goal in range(0, 400, 9)] == costs[::9]


def test_threads_share_a_router_while_it_warms_up():
    world, toll = lattice(2500), np.zeros(2500)
    pairs = np.random.default_rng(4).integers(2500, size=(60, 2)).tolist()
    alone, shared = Router(world), Router(world)
    with ThreadPoolExecutor(4) as pool:
        pool.submit(shared.warm_up)
        found = list(pool.map(lambda p: shared.search(p[0], p[1:], world.w, toll), pairs * 3))
    assert found == [alone.search(start, [goal], world.w, toll) for start, goal in pairs] * 3


def test_a_search_does_not_wait_for_the_compiler(all_large, monkeypatch):
    compiling, finish = threading.Event(), threading.Event()

    def slow_compiler():
        compiling.set()
        finish.wait(30)
        return astar.interpreted

    monkeypatch.setattr(astar, "compile_kernel", slow_compiler)
    router = Router(default_world())
    with ThreadPoolExecutor(1) as pool:
        warming = pool.submit(router.warm_up)
        assert compiling.wait(30)
        assert router.search(0, [3], router.world.w, np.zeros(4)).cost == 4
        assert not warming.done()
        finish.set()


def test_a_search_pays_only_for_what_it_sees():
    world, toll = lattice(10_000), np.zeros(10_000)
    router = Router(world)
    guided, blind = (router.search(1010, [8080], world.w, toll, way) for way in (True, False))
    assert guided.expanded * 5 < blind.expanded
    tracemalloc.start()
    router.search(5050, [5053], world.w, toll)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000  # One number for each place would be 80,000 bytes.
    toll[8080] = np.inf
    assert router.search(0, [8080], world.w, toll) == Found([], math.inf, 0)


def test_the_start_may_be_forbidden_or_be_the_goal():
    router, toll = Router(default_world()), np.array([np.inf, 0, 0, 0])
    assert router.search(0, [0], router.world.w, toll) == Found([], 0.0, 1)
    assert router.search(0, [3], router.world.w, toll).cost == 4
    assert router.search(0, [], router.world.w, toll).cost == math.inf


def test_compiled_code_is_given_only_what_fits(all_large):
    router = compiled_router(default_world())
    w, toll = router.world.w, np.zeros(4)
    assert router.search(0, [3], w.repeat(2)[::2], np.broadcast_to(0, 4)).cost == 4
    with pytest.raises(ValueError, match="one cost for each edge"):
        router.search(0, [3], w[:5], toll)
    with pytest.raises(IndexError, match="not a place"):
        router.search(-1, [3], w, toll)


def test_without_numba_a_large_world_works_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setattr(astar, "compile_kernel", astar.compile_kernel.__wrapped__)
    router = Router(lattice(2500))
    router.warm_up()
    assert not router.compiled and "pip install numba" in router.advice
    check(router, 0, [2499], router.world.w, np.zeros(2500))
    assert Router(default_world()).advice == ""


def test_a_small_world_loads_neither_numba_nor_scipy(pytestconfig):
    script = """
import sys, numpy
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.world.graph import default_world
router = Router(default_world())
router.warm_up()
found = router.search(0, [3], router.world.w, numpy.zeros(4))
print(found.cost, {"numba", "scipy"} & {*sys.modules})
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert printed.split() == [b"4.0", b"set()"]
