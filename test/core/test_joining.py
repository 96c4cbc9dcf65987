"""Places joined through a map, checked against the pixels with none of the builder's geometry."""

import networkx as nx
import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from test_roadmap import clutter, free_paths, two_rooms

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.maps.joining import join_places
from worldbrain_ros.core.planning.world_checks import inspect_world
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.map_server import load_map


def join(grid, radius, points, names=None, **more):
    """The result and its graph, once the places are known to be unmoved and joined or named."""
    names = tuple(names or (f"room {index}" for index in range(len(points))))
    joined = join_places(World("site", names, points, [], [], [], **more), grid, radius, str)
    world = joined.world
    assert world.places[: len(names)] == names and len(set(world.places)) == len(world.places)
    assert np.array_equal(world.xy[: len(names)], points)
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(world.places)))
    graph.add_weighted_edges_from(zip(world.src, world.dst, world.w, strict=True))
    assert all(graph.degree[place] == 0 for place in joined.faults)
    graph.remove_nodes_from(joined.faults)
    assert not graph or nx.is_strongly_connected(graph)
    return joined, graph


def gaps(grid, points):
    """The metres from each point to the nearest pixel that is not free."""
    shut = np.argwhere(np.pad(grid.cells != 0, 1, constant_values=True))[:, ::-1] - 0.5
    at = (np.asarray(points) - grid.origin.point) / grid.resolution
    apart = np.maximum(np.abs(at[:, None] - shut) - 0.5, 0)
    return np.hypot(apart[..., 0], apart[..., 1]).min(axis=1) * grid.resolution


@pytest.mark.parametrize("seed", range(5))
def test_random_places_in_clutter(seed):
    random = np.random.default_rng(seed)
    cells = clutter(random, (40, 50), 9)
    grid, radius = Grid(cells, 0.1, Pose(-1.5, 2)), random.uniform(0.15, 0.3)
    points = random.uniform((-1.6, 1.9), (3.6, 6.1), (30, 2))
    joined, graph = join(grid, radius, points)
    world, room = joined.world, gaps(grid, points)
    room[~((points > (-1.5, 2)) & (points < (3.5, 6))).all(axis=1)] = 0

    for a, b in (edge for edge in graph.edges if edge[0] < edge[1]):
        along = gaps(grid, np.linspace(world.xy[a], world.xy[b], 30))
        if along.min() < radius - 1e-6:  # It must be a place's way out from the wall.
            assert a < len(points) and graph.degree[a] == 2 and along[-1] >= radius - 1e-6
            assert along.min() > max(0, along[0] - 0.05)
    assert set(np.flatnonzero(room == 0)) <= joined.faults.keys()

    # Roomy places that a wider robot could drive between are joined, or left out, together.
    wide = ndimage.distance_transform_edt(np.pad(cells == 0, 1))[1:-1, 1:-1] * 0.1 > radius + 0.15
    area, outcomes = ndimage.label(wide)[0], {}
    for place in np.flatnonzero(room > 0):
        column, row = ((points[place] - grid.origin.point) / 0.1).astype(int)
        outcomes.setdefault(area[row, column], set()).add(place in joined.faults)
    assert all(len(both) == 1 for label, both in outcomes.items() if label)
    assert len(joined.faults) < 22


def test_each_fault_has_its_cause():
    grid = two_rooms(5)
    grid.cells[30:, :10] = -1
    grid.cells[20:, [30, 34]] = 100
    points = [(1, 1), (5, 3), (6.05, 3), (0.5, 3.5), (20, 1), (8, 2), (3.25, 3.5), (6.25, 1.25)]
    faults = join(grid, 0.3, [*points, (2, 2)])[0].faults
    causes = ["in a wall", "unknown", "off the map", "wide enough", "too narrow", "wide enough"]
    assert list(faults) == [2, 3, 4, 5, 6, 7]
    assert all(cause in faults[place] for place, cause in enumerate(causes, 2))
    assert "(0, 0) to (10, 4)" in faults[4] and "within reach is (5.68, " in faults[2]


def test_the_area_with_most_places_is_used_and_a_dock_breaks_a_tie():
    assert list(join(two_rooms(0), 0.3, [(1, 1), (7, 1), (9, 3)])[0].faults) == [0]
    assert list(join(two_rooms(0), 0.3, [(1, 1), (7, 1)])[0].faults) == [1]
    assert list(join(two_rooms(0), 0.3, [(1, 1), (7, 1)], docks=(1,))[0].faults) == [0]
    assert list(join(two_rooms(0), 0.3, [(-1, 1)])[0].faults) == [0]


@pytest.mark.parametrize("charger", [(0.02, 2), (0.01, 0.01), (5.9, 3.9), (6.15, 3), (0.29, 2)])
def test_a_charger_by_a_wall_is_joined_on_its_own_side(charger):
    grid = two_rooms(8)
    joined, graph = join(grid, 0.3, [charger, (8, 2), (3, 2)], docks=(0,))
    [way_out] = graph[0]
    assert not joined.faults and inspect_world(joined.world, grid) == []
    assert (joined.world.xy[way_out, 0] > 6) == (charger[0] > 6)
    assert f"room 0 ({gaps(grid, [charger])[0]:.2f} m)" in joined.world.notes[0]


def test_places_may_share_a_spot_and_have_the_names_of_junctions():
    names = ["via_1", "Via 2", "c"]
    joined, graph = join(two_rooms(8), 0.3, [(2, 2), (2, 2), (8, 2)], names)
    assert not joined.faults and joined.world.places[3] == "via_3"
    assert nx.shortest_path_length(graph, 0, 1, "weight") == 0


def test_routes_on_a_real_map_are_direct(shared_data):
    grid, radius = load_map(shared_data / "maps" / "tb3_sandbox.yaml"), 0.2
    number, moves = free_paths(grid, radius)
    roomy = np.argwhere(free_paths(grid, radius + 0.1)[0] >= 0)
    rows, columns = np.random.default_rng(0).choice(roomy, 10, replace=False).T
    points = (np.column_stack((columns, rows)) + 0.5) * grid.resolution + grid.origin.point
    joined, graph = join(grid, radius, points)
    shortest = dijkstra(moves, directed=False, indices=number[rows, columns])
    ratios = [
        nx.shortest_path_length(graph, a, b, "weight") / shortest[a, number[rows[b], columns[b]]]
        for a in range(10)
        for b in range(a)
    ]
    assert not joined.faults and 1 <= np.mean(ratios) <= 1.25
