"""The grid's readings against brute force over every cell."""

import numpy as np
import pytest

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid


def random_grid(seed):
    random = np.random.default_rng(seed)
    cells = random.choice([0, -1, 40, 98, 99, 100], (9, 14), p=[0.6, 0.15, 0.1, 0.05, 0.05, 0.05])
    origin = Pose(*random.uniform(-3, 3, 3))
    return random, Grid(cells.astype(np.int8), random.uniform(0.05, 0.6), origin)


def in_world(grid, columns_and_rows):
    poses = (Pose(x * grid.resolution, y * grid.resolution) for x, y in columns_and_rows)
    return np.array([grid.origin.compose(pose).point for pose in poses])


def lethal_stretches(grid, a, b):
    """The shares of the line from a to b, in cells, at which it enters and leaves lethal ground."""
    corners = np.argwhere(grid.cells >= 99)[:, ::-1]
    near, far = np.sort([(corners - a) / (b - a), (corners + 1 - a) / (b - a)], axis=0)
    spans = zip(near.max(axis=1).clip(0, None), far.min(axis=1).clip(None, 1), strict=True)
    stretches = []
    for enters, leaves in sorted(span for span in spans if span[0] < span[1]):
        if stretches and enters <= stretches[-1][1] + 1e-12:
            stretches[-1][1] = leaves
        else:
            stretches.append([enters, leaves])
    return stretches


@pytest.mark.parametrize("seed", range(8))
def test_points_and_discs(seed):
    random, grid = random_grid(seed)
    spots = random.uniform(-4, 17, (80, 2))
    points, radius = in_world(grid, spots), random.uniform(0.01, 1.5)
    assert grid.to_cells(points) == pytest.approx(spots)
    assert grid.to_world(spots) == pytest.approx(points)
    rows, columns = np.indices(grid.cells.shape)
    for at_least in (0, 100):
        means = grid.mean_around(points, radius, at_least)
        for (x, y), value, mean in zip(spots, grid.under(points), means, strict=True):
            own = (columns == np.floor(x)) & (rows == np.floor(y))
            assert value == (grid.cells[own][0] if own.any() else -1)
            near = np.hypot(columns + 0.5 - x, rows + 0.5 - y) * grid.resolution <= radius
            known = grid.cells[(near | own) & (grid.cells >= 0)]
            expected = np.mean(known * (known >= at_least)) if len(known) else np.nan
            assert mean == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("excused", [0, 1.5], ids=["strict", "leave and enter"])
def test_lines(seed, excused):
    random, grid = random_grid(seed)
    a = random.uniform(-2, (16, 11), (300, 2))
    b = a + random.normal(0, 3, a.shape)
    leave, enter = excused * grid.resolution, random.uniform(0, excused, 300) * grid.resolution
    expected = []
    for start, end, allowed in zip(a, b, enter, strict=True):
        metres = np.hypot(*(end - start)) * grid.resolution
        expected.append(
            any(
                not (enters == 0 and leaves * metres < leave)
                and not (leaves == 1 and (1 - enters) * metres < allowed)
                and not (enters == 0 and leaves == 1 and metres < leave + allowed)
                for enters, leaves in lethal_stretches(grid, start, end)
            )
        )
    blocked = grid.blocks(in_world(grid, a), in_world(grid, b), 99, leave, enter)
    assert blocked.tolist() == expected and 0 < sum(expected) < 300


@pytest.mark.parametrize("yaw", [0, 0.7, np.pi / 2])
@pytest.mark.parametrize("mirrored", [False, True])
def test_no_line_slips_through_the_corners_of_a_diagonal_wall(yaw, mirrored):
    wall = 100 * np.eye(12, dtype=np.int8)
    grid = Grid(wall[::-1] if mirrored else wall, 0.05, Pose(0.3, -0.1, yaw))
    cells = np.argwhere(np.tri(12, k=-1)) + 0.5
    a, b = cells.repeat(len(cells), axis=0), np.tile(cells[:, ::-1], (len(cells), 1))
    if mirrored:
        a[:, 1], b[:, 1] = 12 - a[:, 1], 12 - b[:, 1]
    assert grid.blocks(grid.to_world(a), grid.to_world(b), 99).all()


def test_missing_positions_far_lines_and_lines_of_no_length():
    grid = Grid(np.full((4, 4), 100, dtype=np.int8), 1.0, Pose(0, 0))
    a = np.array([(np.nan, np.nan), (-1e9, 2.5), (9, 9), (1.5, 1.5)])
    b = np.array([(1, 1), (1e9, 2.5), (9, 20), (1.5, 1.5)])
    assert grid.blocks(a, b, 99).tolist() == [False, True, False, True]
    assert grid.under(a).tolist() == [-1, -1, -1, 100]
    assert np.isnan(grid.mean_around(a[:3], 0.5)).all()
    assert len(grid.blocks(a[:0], b[:0], 99)) == len(grid.mean_around(a[:0], 0.5)) == 0
