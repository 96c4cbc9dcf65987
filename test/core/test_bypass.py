"""The way past an obstacle, against networkx on the grid's own cells."""

import math

import networkx as nx
import numpy as np
import pytest

from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import OccupancySettings
from worldbrain_ros.core.world.graph import Keepout

CELL, WIDTH = 0.1, 0.8
X, Y = np.meshgrid(*[np.arange(60) * CELL - 2.95] * 2)


def grid(cells):
    return Grid(cells.astype(np.int8) * np.int8(100), CELL, Pose(-3, -3))


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) <= radius


def obstacles(occupied, mask=None, keepouts=()):
    grids = {"occupancy": grid(occupied)} | ({} if mask is None else {"keepout_mask": grid(mask)})
    return Obstacles("", grids, tuple(keepouts), OccupancySettings(costmap=True), WIDTH)


def line_at(angle):
    end = 2 * math.cos(angle), 2 * math.sin(angle)
    return (-end[0], -end[1]), end


def cell_of(point):
    return int((point[1] + 3) / CELL), int((point[0] + 3) / CELL)


def joined(free, line, width):
    """Whether free cells within `width` of the line join its ends, side to side."""
    x, y = line[1]  # It runs through the origin, and is 4 m long.
    usable = free & (abs(X * y - Y * x) / 2 <= width) & (abs(X * x + Y * y) / 2 <= 2 + CELL)
    cells = nx.grid_2d_graph(*free.shape).subgraph(map(tuple, np.argwhere(usable).tolist()))
    return nx.has_path(cells, *map(cell_of, line))


def grown(cells):
    shifts = [(rows, columns) for rows in (-1, 0, 1) for columns in (-1, 0, 1)]
    return np.any([np.roll(cells, shift, (0, 1)) for shift in shifts], axis=0)


def test_a_way_past_is_found_where_there_is_room_and_never_where_there_is_none():
    random, found = np.random.default_rng(0), []
    for _ in range(80):
        line = line_at(random.uniform(0, math.tau))
        mask, *boxes = (disc(*random.uniform((-0.7, -0.7, 0.1), (0.7, 0.7, 0.6))) for _ in range(4))
        occupied = np.any(boxes, axis=0)
        bypass = obstacles(occupied, mask).bypass(*line, False)
        if bypass:
            assert joined(~occupied & ~mask, line, WIDTH + CELL)
            assert not any((occupied | mask)[cell_of(gate)] for gate in bypass.gates)
        else:
            assert not joined(~grown(occupied | mask), line, WIDTH - CELL)
        found.append(bypass is not None)
    assert 10 <= sum(found) <= 70


@pytest.mark.parametrize("kind", ["wall", "keep-out"])
@pytest.mark.parametrize("flipped", [False, True])
def test_a_thin_diagonal_line_has_no_gaps(kind, flipped):
    thin = np.eye(60, dtype=bool)[:, :: -1 if flipped else 1]
    seen = obstacles(thin) if kind == "wall" else obstacles(np.zeros_like(thin), thin)
    for angle in np.linspace(-0.6, 0.6, 25) + math.pi / 4 * (1 if flipped else -1):
        assert seen.bypass(*line_at(angle), False) is None, angle


def test_a_mask_that_is_finer_than_the_costmap_is_not_stepped_over():
    cells = np.zeros((300, 300), dtype=np.int8)
    cells[:, 152] = 100
    grids = {"occupancy": grid(disc(0, 0, 0.2)), "keepout_mask": Grid(cells, 0.02, Pose(-3, -3))}
    seen = Obstacles("", grids, (), OccupancySettings(costmap=True), WIDTH)
    assert seen.bypass(*line_at(0), False) is None


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("edge_of_keepout", [0.3, 0.6, 0.9, 1.2])
def test_a_gate_leads_past_on_the_side_away_from_a_keep_out(side, edge_of_keepout):
    """A driver may swing wider than the strip, so a keep-out beyond it counts too."""
    keepout = Keepout("", (0, side * (edge_of_keepout + 0.5)), 0.5)
    ((x, y),) = obstacles(disc(0, 0, 0.3), None, [keepout]).bypass(*line_at(0), False).gates
    assert abs(x) <= CELL and 0.3 < -side * y <= WIDTH


def test_far_from_forbidden_ground_the_driver_picks_its_own_side():
    seen = obstacles(disc(0, 0, 0.3), None, [Keepout("", (0, 2.5), 0.5)])
    assert seen.bypass(*line_at(0), False).gates == ()


def test_keep_outs_on_both_sides_leave_no_way_past():
    keepouts = [Keepout("", (0, y), 0.5) for y in (0.7, -0.7)]
    assert obstacles(disc(0, 0, 0.3), None, keepouts).bypass(*line_at(0), False) is None


def test_a_wall_behind_a_dock_does_not_close_the_way_to_it():
    seen = obstacles(X > 1.7)
    assert seen.bypass(*line_at(0), True) and seen.bypass(*line_at(0), False) is None
