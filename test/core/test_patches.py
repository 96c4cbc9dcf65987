import numpy as np
import pytest

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.maps.patched_grid import Patch, PatchedGrid


def full(cells):
    return Grid(np.array(cells, dtype=np.int8), 1.0, Pose(0, 0))


def dot(column, value, stamp):
    return Patch(column, 0, np.array([[value]], dtype=np.int8), stamp)


@pytest.mark.parametrize("seed", range(50))
def test_any_interleaving_of_the_two_topics_ends_at_the_senders_grid(seed):
    random = np.random.default_rng(seed)
    truth, grids, patches = np.zeros((6, 8), dtype=np.int8), [], []
    for stamp in range(1, 40):
        row, column = random.integers(6), random.integers(8)
        window = truth[row : row + random.integers(1, 4), column : column + random.integers(1, 4)]
        window[:] = random.integers(-1, 101, window.shape)
        if stamp == 1 or random.random() < 0.15:
            grids.append((full(truth), stamp))
        else:
            patches.append(Patch(column, row, window.copy(), stamp))
    kept = PatchedGrid()
    for is_grid in random.permutation([True] * len(grids) + [False] * len(patches)):
        if is_grid:
            kept.reset(*grids.pop(0))
        else:
            kept.apply(patches.pop(0))
    assert np.array_equal(kept.grid.cells, truth)


def test_unstamped_patches_count_in_order_of_arrival():
    kept = PatchedGrid()
    kept.apply(dot(0, 100, 0))
    kept.reset(full([[0, 0]]), 5)
    earlier = kept.grid
    kept.apply(dot(1, 100, 0))
    assert (earlier.cells.tolist(), kept.grid.cells.tolist()) == ([[100, 0]], [[100, 100]])
    kept.reset(full([[0, 0]]), 6)
    assert kept.grid.cells.tolist() == [[0, 0]]


def test_patches_from_before_a_clock_was_reset_are_dropped():
    kept = PatchedGrid()
    kept.reset(full([[0]]), 100)
    kept.apply(dot(0, 100, 101))
    kept.reset(full([[0]]), 1)
    assert kept.grid.cells.tolist() == [[0]]


@pytest.mark.parametrize("column", [-1, 1])
def test_a_patch_outside_the_grid_is_refused(column):
    kept = PatchedGrid()
    kept.reset(full([[0]]), 1)
    with pytest.raises(ValueError, match="outside the 1 x 1 cells"):
        kept.apply(dot(column, 100, 2))
    assert kept.grid.cells.tolist() == [[0]]
