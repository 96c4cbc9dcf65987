"""Finding from the goal's side that there is no route, and why, against the plain definition."""

import math
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from benchmarks.graphs import lattice
from worldbrain_ros.core.constraints.rules import Costs, rule
from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.planning.routes import NoRoute, cheapest, explain_no_route
from worldbrain_ros.core.search import cut as cutting
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.world.graph import World

SIDE = 100


def random_costs(random, router):
    world, share = router.world, random.choice([0, 0.05, 0.15, 0.3])
    hard, closed = (np.flatnonzero(random.random(len(x)) < share) for x in (world.xy, world.w))
    rules = rule("hard", "caller", "asked", hard) + rule("closed", "closure", "shut", closed)
    return Costs(router, rules, {}, 2.0)


def random_world(random):
    """With islands, one-way traps, loops and parallel edges."""
    places = int(random.integers(2, 80))
    src = random.integers(places, size=int(places * random.uniform(1, 4)))
    dst = (src + random.integers(-4, 6, len(src))) % places
    if random.random() < 0.5:
        src, dst = np.append(src, dst), np.append(dst, src)
    w = random.integers(0, 3, len(src))
    return World("random", tuple(map(str, range(places))), np.zeros((places, 2)), src, dst, w)


def by_definition(costs, start, goals):
    """The places that are reached, and the cut."""
    world = costs.world
    edges = list(zip(world.src.tolist(), world.dst.tolist(), strict=True))
    steps = costs.edge_cost + costs.toll[world.dst]
    allowed = nx.DiGraph(edge for edge, step in zip(edges, steps, strict=True) if step < math.inf)
    allowed.add_node(start)
    reached = {start, *nx.descendants(allowed, start)}
    rest = nx.DiGraph(edge for edge in edges if reached.isdisjoint(edge))
    rest.add_nodes_from(goals)
    beyond = set(goals).union(*(nx.ancestors(rest, goal) for goal in goals))
    return reached, [at for at, (a, b) in enumerate(edges) if a in reached and b in beyond]


@pytest.mark.parametrize("compiled", [False, True], ids=["interpreted", "compiled"])
def test_every_answer_is_that_of_a_flood_from_the_start(compiled):
    if compiled:
        pytest.importorskip("numba")
    random, met = np.random.default_rng(compiled), Counter()
    for _ in range(30):
        plain, router = Router(world := random_world(random)), Router(world)
        router.large = True
        if compiled:
            router.warm_up()
        assert router.compiled == compiled
        for _ in range(25):
            router.widest_flood = int(random.choice([1, 4, 12, 100]))
            costs, start = random_costs(random, router), int(random.integers(len(world.places)))
            goals = random.integers(len(world.places), size=random.choice([1, 1, 3])).tolist()
            question = (router, start, goals, costs.edge_cost, costs.toll)
            reached, edges = by_definition(costs, start, goals)
            assert cutting.cut(*question).tolist() == edges
            answer = cheapest(costs, start, [goals])
            assert isinstance(answer, NoRoute) == reached.isdisjoint(goals)
            if isinstance(answer, NoRoute):
                flooded = explain_no_route(replace(costs, router=plain), answer)
                assert explain_no_route(costs, answer) == flooded
                met[cutting._from_the_goals(*question) is not None, bool(edges)] += 1
    assert len(met) == 4 and min(met.values()) > 10, met


def room(row, column, size):
    """The places on the outline of a square."""
    inside = np.arange(SIDE**2).reshape(SIDE, SIDE)[row : row + size, column : column + size]
    return np.setdiff1d(inside, inside[1:-1, 1:-1])


@pytest.mark.parametrize("by", ["a hard goal", "hard places", "closed edges", "one way", "island"])
def test_a_goal_that_is_cut_off_costs_a_small_part_of_the_world(monkeypatch, by):
    world, goal, wall, work = lattice(SIDE**2), 8383, room(80, 80, 7), []
    inwards, half = np.isin(world.dst, wall), SIDE**2 // 2
    rules = {
        "a hard goal": rule("hard", "closure", "shut", [goal]),
        "hard places": rule("hard", "closure", "shut", wall),
        "closed edges": rule("closed", "closure", "shut", np.flatnonzero(inwards)),
    }.get(by, ())
    if not rules:
        kept = ~inwards if by == "one way" else (world.src < half) == (world.dst < half)
        world = replace(world, src=world.src[kept], dst=world.dst[kept], w=world.w[kept])
    grid = Router(world)

    def counted(kernel):
        return lambda *arguments: (work.append((end := kernel(*arguments))[-1]), end)[1]

    for owner in (grid, grid.backward):
        monkeypatch.setattr(owner, "_kernel", counted(owner._kernel))
    costs = Costs(grid, rules, {}, 2.0)
    code, sentences = explain_no_route(costs, cheapest(costs, 101, [[goal]]))
    assert code is (Code.BLOCKED if rules else Code.NO_ROUTE)
    assert sentences[-1].endswith("(closure: shut)." if rules else "whatever the constraints.")
    assert work and sum(work) < len(world.places) / 5


def test_a_start_that_is_shut_in_is_told_so_and_not_what_lies_round_the_goal():
    grid, rules = Router(lattice(SIDE**2)), rule("hard", "keepout", "here", room(0, 0, 5))
    costs = Costs(grid, rules + rule("hard", "closure", "there", room(80, 80, 7)), {}, 2.0)
    _, (_, sentence) = explain_no_route(costs, cheapest(costs, 202, [[8383]]))
    assert sentence.endswith("are hard (keepout: here).")
