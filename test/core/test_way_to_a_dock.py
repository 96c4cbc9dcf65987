"""The quick search for a way to a dock, against networkx."""

import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from benchmarks.graphs import lattice, roads
from worldbrain_ros.core.constraints.rules import Costs, rule
from worldbrain_ros.core.planning.routes import Route, to_a_dock
from worldbrain_ros.core.search.router import Router


@pytest.mark.parametrize("make", [lattice, roads])
@pytest.mark.parametrize("share", [0, 0.02, 0.25])
def test_it_is_allowed_and_at_most_a_thousandth_longer_than_the_shortest(make, share):
    random = np.random.default_rng(3)
    world = replace(make(3600), docks=(0, 1777))
    hard, closed = (np.flatnonzero(random.random(len(x)) < share) for x in (world.xy, world.w))
    rules = rule("hard", "closure", "", hard) + rule("closed", "closure", "", closed)
    costs = Costs(Router(world), rules, {}, 2.0)
    allowed = np.isfinite(costs.edge_cost + costs.toll[world.dst])
    backward = nx.MultiDiGraph()
    backward.add_nodes_from(world.docks)
    ends = zip(
        *(each[allowed].tolist() for each in (world.dst, world.src, world.metres)), strict=True
    )
    backward.add_weighted_edges_from(ends)
    truth = nx.multi_source_dijkstra_path_length(backward, world.docks)

    assert costs.router.large
    for start in [1777, *random.integers(len(world.places), size=15).tolist()]:
        route, least = to_a_dock(costs, start, roughly=True), truth.get(start, math.inf)
        assert isinstance(route, Route) == (least < math.inf)
        if isinstance(route, Route):
            assert allowed[route.edges].all() and route.places(world)[-1] in world.docks
            assert least - 1e-9 <= world.metres[route.edges].sum() <= least * 1.001 + 1e-9
            assert share or route.expanded < 300
