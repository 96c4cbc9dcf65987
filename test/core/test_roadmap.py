"""Graphs built from maps, checked against the pixels with none of the builder's geometry."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps import free_space
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.maps.roadmap import build_roadmap
from worldbrain_ros.formats.map_server import load_map


def build(grid, radius):
    """The world, once it is known to be connected and clear, and its places in pixels."""
    world = build_roadmap(grid, radius, "built", lambda _: None)
    graph = nx.DiGraph(zip(world.src.tolist(), world.dst.tolist(), strict=True))
    graph.add_nodes_from(range(len(world.places)))
    assert nx.is_strongly_connected(graph)
    assert world.w == pytest.approx(world.metres)
    turned = (world.xy - grid.origin.point) @ (1, 1j) * np.exp(-1j * grid.origin.yaw)
    at = np.column_stack((turned.real, turned.imag)) / grid.resolution
    shut = np.argwhere(np.pad(grid.cells != 0, 1, constant_values=True))[:, ::-1] - 0.5
    shut = shut[((shut > at.min(axis=0) - 20) & (shut < at.max(axis=0) + 20)).all(axis=1)]
    reach = radius / grid.resolution
    for a, b in {tuple(sorted(edge)) for edge in graph.edges}:
        line = np.linspace(at[a], at[b], int(4 * math.dist(at[a], at[b])) + 2)
        near = shut[np.abs(shut[:, 0] - line[:, 0].mean()) < np.ptp(line[:, 0]) / 2 + reach + 1]
        near = near[np.abs(near[:, 1] - line[:, 1].mean()) < np.ptp(line[:, 1]) / 2 + reach + 1]
        to_squares = np.maximum(np.abs(line[:, None] - near) - 0.5, 0)
        assert np.linalg.norm(to_squares, axis=2).min(initial=np.inf) >= reach - 1e-6
    return world, at


def free_paths(grid, radius):
    """Each pixel's number, and the metres of moves in 16 directions where the robot fits."""
    fits = ndimage.distance_transform_edt(np.pad(grid.cells == 0, 2)) * grid.resolution >= radius
    number = np.where(fits, np.cumsum(fits).reshape(fits.shape) - 1, -1)
    rows, columns = np.nonzero(fits)
    moves = []
    for step in ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)):
        there = number[rows + step[0], columns + step[1]]
        here = np.flatnonzero(there >= 0)
        moves.append((here, there[here], np.full(len(here), math.hypot(*step) * grid.resolution)))
    a, b, metres = map(np.concatenate, zip(*moves, strict=True))
    return number[2:-2, 2:-2], csr_matrix((metres, (a, b)), shape=(len(rows), len(rows)))


@pytest.mark.parametrize(
    ("name", "radius"),
    [("depot", 0.22), ("depot", 0.4), ("tb3_sandbox", 0.105), ("tb3_sandbox", 0.22)],
)
def test_real_maps_give_sparse_clear_and_direct_graphs(shared_data, name, radius):
    grid = load_map(shared_data / "maps" / f"{name}.yaml")
    world, at = build(grid, radius)
    assert 10 < len(world.places) < 300
    number, moves = free_paths(grid, radius)
    pixels = number[at[:, 1].astype(int), at[:, 0].astype(int)]
    starts = np.random.default_rng(0).choice(len(at), 8, replace=False)
    shortest = dijkstra(moves, directed=False, indices=pixels[starts])[:, pixels]
    routes = dijkstra(csr_matrix((world.w, (world.src, world.dst))), indices=starts)
    assert 1 <= np.mean(routes[routes > 0] / shortest[routes > 0]) <= 1.25
    to_a_place = dijkstra(moves, directed=False, indices=pixels, min_only=True)
    assert np.mean(to_a_place < 3) > 0.99


def clutter(random, shape, walls):
    cells = np.zeros(shape, dtype=np.int8)
    for row, column, length in random.integers(shape[0], size=(walls, 3)):
        height, width = random.permutation([1, length // 2])
        cells[row : row + height, column : column + width] = random.choice([100, -1, 60])
    return cells


@pytest.mark.parametrize("seed", range(10))
def test_cluttered_rotated_maps_with_unknown_patches(seed):
    random = np.random.default_rng(seed)
    grid = Grid(clutter(random, (70, 90), 22), 0.1, Pose(*random.uniform(-3, 3, 3)))
    assert len(build(grid, random.uniform(0.05, 0.4))[0].places) > 5


def two_rooms(door):
    """Rooms of 6 m and 3.9 m by 4 m, with a door of this many 10 cm cells between them."""
    cells = np.zeros((40, 100), dtype=np.int8)
    cells[:, 60] = 100
    cells[10 : 10 + door, 60] = 0
    return Grid(cells, 0.1, Pose(0, 0))


def test_a_room_is_joined_if_the_door_is_wide_enough_and_reported_if_not():
    joined, parted = build(two_rooms(7), 0.3)[0], build(two_rooms(5), 0.3)[0]
    assert joined.xy[:, 0].max() > 8 and joined.notes == ()
    assert parted.xy[:, 0].max() < 6
    assert len(parted.notes) == 1 and "Left out: a free area at" in parted.notes[0]


def test_a_huge_map_is_read_coarsely_and_says_so(monkeypatch):
    monkeypatch.setattr(free_space, "_MOST_CELLS", 500)
    assert "cells of 0.3 m" in build(two_rooms(15), 0.3)[0].notes[0]


def test_progress_is_reported_and_a_cupboard_gets_one_place():
    said = []
    world = build_roadmap(Grid(np.zeros((7, 7), np.int8), 0.1, Pose(0, 0)), 0.3, "x", said.append)
    assert world.xy.tolist() == [[0.35, 0.35]] and len(said) > 2


@pytest.mark.parametrize(
    ("value", "radius", "cause"),
    [(0, 0, "above 0"), (0, math.nan, "above 0"), (0, 5, "fits nowhere"), (-1, 0.2, "no free")],
)
def test_refusals(value, radius, cause):
    with pytest.raises(BrainError, match=cause):
        build(Grid(np.full((20, 20), value, np.int8), 0.1, Pose(0, 0)), radius)
