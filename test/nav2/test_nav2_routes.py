"""Clear routes: WorldBrain should pass its places as smoothly as one goal would."""

import math

import numpy as np
import pytest

from testbed.nav2 import floor
from testbed.nav2.client import CONTROLLERS, INSCRIBED
from testbed.nav2.floor import Box
from testbed.nav2.scene import Scene
from testbed.nav2.track import HALTED

ARRIVED = 0.28  # The goal checker's 0.25 m, and braking.


def drive_through(run):
    """From the first place to the last, with no halt between."""
    names, points = list(run.scene.places), list(run.scene.places.values())
    assert run.go(names[-1]) == "succeeded"
    speeds = [run.robot.track.lowest_speed_near(point) for point in points[1:-1]]
    short = math.dist(run.robot.latest.point, points[-1])
    run.note(f"lowest speeds {' '.join(f'{speed:.2f}' for speed in speeds)} m/s")
    run.note(f"ends {short:.2f} m off")
    assert min(speeds) > HALTED
    assert short <= ARRIVED


@pytest.mark.target("No halt", ratio=1.05)
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_straight_line(stage, driver, controller):
    """Seven places in a line, 2 m apart ({controller})."""
    places = {name: (2 * index, 0) for index, name in enumerate("ABCDEFG")}
    run = stage(Scene(places, ["A B C D E F G"], controller=controller))
    drive_through(run)
    if driver == "worldbrain":
        assert run.mission["visited"] == list(places)


@pytest.mark.only("worldbrain")
@pytest.mark.target("No halt")
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_corners(stage, controller):
    """A U of 3 m edges on open floor ({controller})."""
    places = {"A": (0, 0), "B": (3, 0), "C": (3, 3), "D": (0, 3)}
    run = stage(Scene(places, ["A B C D"], controller=controller))
    try:
        drive_through(run)
    finally:
        run.note(f"{run.robot.track.farthest_from(list(places.values())):.2f} m from the edges")
    assert run.mission["visited"] == list(places)


@pytest.mark.target("No replan", ratio=1.25)
def test_scan_noise(stage, driver):
    """1 cm of scan noise, on edges 0.3 m from a wall."""
    # At a slant, the grid's rounding and the noise together bring inscribed cells onto the edges.
    slant = math.radians(30)

    def point(along, across=0.0):
        turned = complex(along, across) * complex(math.cos(slant), math.sin(slant))
        return turned.real, turned.imag

    places = {name: point(2 * index) for index, name in enumerate("ABCD")}
    wall = Box(*point(3, 0.4), length=4, width=0.2, yaw=slant)
    run = stage(Scene(places, ["A B C D"], start=(0, 0, slant), walls=[wall], scan_noise=0.01))
    assert run.go("D") == "succeeded"
    edges = Box(*point(3), length=6, width=floor.RESOLUTION * 1.3, yaw=slant).cells()
    closed = [np.any(costmap[edges] >= INSCRIBED) for costmap in run.nav2.costmaps]
    run.note(f"inscribed cells on an edge in {sum(closed)} of {len(closed)} costmaps")
    if driver == "worldbrain":
        run.note(f"{run.mission['replans']} replans")
        assert run.mission["replans"] == 0
