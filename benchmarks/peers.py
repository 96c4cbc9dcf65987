"""Other libraries' quickest call for the cost from one place to another.

Each function builds the library's own graph and returns that call. None of them is asked for the
route itself, or knows about names or constraints.
"""

from __future__ import annotations

from collections.abc import Callable

import igraph
import networkx
import numpy as np
import rustworkx
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from worldbrain_ros.core.world.graph import World

Query = Callable[[int, int], float]


def with_scipy(world: World) -> Query:
    size = len(world.places)
    graph = csr_matrix((world.w, world.dst, world.first_edge), shape=(size, size), copy=True)
    return lambda start, goal: float(dijkstra(graph, indices=start)[goal])


def with_rustworkx(world: World) -> Query:
    graph = rustworkx.PyDiGraph()
    graph.add_nodes_from(range(len(world.places)))
    graph.add_edges_from(_edges(world))

    def query(start: int, goal: int) -> float:
        costs = rustworkx.digraph_dijkstra_shortest_path_lengths(graph, start, float, goal)
        return dict(costs).get(goal, np.inf)

    return query


def with_igraph(world: World) -> Query:
    graph = igraph.Graph(len(world.places), np.column_stack((world.src, world.dst)), directed=True)
    graph.es["weight"] = world.w.tolist()
    return lambda start, goal: graph.distances(start, goal, "weight", algorithm="dijkstra")[0][0]


def with_networkx(world: World) -> Query:
    graph = networkx.DiGraph()
    graph.add_nodes_from(range(len(world.places)))
    graph.add_weighted_edges_from(_edges(world))

    def query(start: int, goal: int) -> float:
        try:
            return networkx.bidirectional_dijkstra(graph, start, goal)[0]
        except networkx.NetworkXNoPath:
            return np.inf

    return query


def _edges(world: World) -> list[tuple[int, int, float]]:
    return list(zip(world.src.tolist(), world.dst.tolist(), world.w.tolist(), strict=True))


PEERS = {
    "scipy": with_scipy,
    "rustworkx": with_rustworkx,
    "igraph": with_igraph,
    "networkx": with_networkx,
}
