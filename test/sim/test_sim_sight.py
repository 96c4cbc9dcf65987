"""The grid in which a simulated robot sees the others."""

import math

import numpy as np
import pytest

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.sim.sight import Body, Sight, SightSettings

SIGHT = Sight(SightSettings(radius=0.2, margin=0.5, sight=3))


def cells(grid, *points):
    return grid.under(np.array(points, dtype=float)).tolist()


def test_a_disc_is_both_radii_and_the_margin_and_one_out_of_sight_is_left_out():
    grid = SIGHT.grid((1, 1), [Body((3, 1), 0.3), Body((1, 4.1), 0.3)])
    assert cells(grid, (2.06, 1), (3, 1.94), (1.94, 1), (1, 4.1)) == [100, 100, 0, 0]


@pytest.mark.parametrize("apart", [0, 0.03, 0.1, 0.4, 0.89])
def test_from_inside_the_margin_only_the_way_out_is_open(apart):
    at = (0.013, 0.037)
    grid = SIGHT.grid(at, [Body((at[0] + apart, at[1]), 0.2)])
    blocked = grid.blocks(np.array([at, at]), np.array([(-2, at[1]), (2, at[1])]), 99)
    assert blocked.tolist() == [False, apart >= 0.1]


@pytest.mark.parametrize("resolution", [0.05, 1.0])
def test_a_users_map_keeps_its_walls_and_grows_to_hold_a_robot_outside_it(resolution):
    side = round(2 / resolution)
    theirs = np.zeros((side, side), dtype=np.int8)
    theirs[:, side // 2 :] = 100
    base = Grid(theirs.copy(), resolution, Pose(2, 0, math.pi / 2))  # The wall is y = 1 to 2.
    grid = SIGHT.grid((1, 0.5), [Body((1, -1.5), 0.2)], base)
    assert cells(grid, (1, 1.1), (1, 0.9), (1, -0.7), (1, -0.4)) == [100, 0, 100, -1]
    assert np.array_equal(base.cells, theirs) and SIGHT.grid((1, 0.5), [], base) is base
