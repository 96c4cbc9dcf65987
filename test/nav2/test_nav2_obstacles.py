"""Obstacles that are not on the map: WorldBrain should get through wherever plain Nav2 does.

The aisle is 1.5 m wide, and 7 m from A to D. The way round is 15 m.

    N ----------- O
    |  #########  |
    |  #########  |
    A - B --X- C - D
       #########
"""

import math
import time

import pytest

from testbed.nav2.client import LETHAL
from testbed.nav2.drivers import TRIP_S
from testbed.nav2.floor import NORTH, SOUTH, Box
from testbed.nav2.scene import Scene
from testbed.probe import until

pytestmark = pytest.mark.target("Succeeds", ratio=1.25)

EDGE = {"A": (0, 0), "B": (6, 0)}
AISLE = {"A": (0, 0), "B": (2, 0), "C": (5, 0), "D": (7, 0)}
SOUTH_SIDE = Box.spanning(1.5, 5.5, SOUTH, -0.75)
BARRIER = Box.spanning(3.52, 3.8, -0.75, 0.75)
TWO_WAYS = Scene(
    {**AISLE, "N": (0, 4), "O": (7, 4)},
    ["A B C D", "A N O D"],
    walls=[SOUTH_SIDE, Box.spanning(1.5, 5.5, 0.75, 3.25)],
)


def went_round(run):
    round_about = max(sample.y for sample in run.robot.track) > 3
    run.note("the long way" if round_about else "through the aisle")
    return round_about


def test_box_on_the_only_edge(stage):
    """A 0.4 m box on the only edge."""
    run = stage(Scene(EDGE, ["A B"], boxes=[Box(3, 0, 0.4, 0.4)]))
    assert run.go("B") == "succeeded"


def test_box_on_a_passed_place(stage):
    """A 0.4 m box on a place on the way."""
    run = stage(Scene({**EDGE, "M": (3, 0)}, ["A M B"], boxes=[Box(3, 0, 0.4, 0.4)]))
    assert run.go("B") == "succeeded"


@pytest.mark.target("Succeeds, outside the keep-out")
def test_box_beside_a_keepout(stage, driver):
    """A box on the edge, and a keep-out on the side that Nav2 prefers."""
    keepout = {"x": 3, "y": 0.9, "radius": 0.5}
    run = stage(Scene(EDGE, ["A B"], boxes=[Box(3, -0.15, 0.4, 0.4)], keepout=[keepout]))
    outcome = run.go("B")
    margin = run.robot.track.nearest_to((keepout["x"], keepout["y"])) - keepout["radius"]
    run.note(f"{abs(margin):.2f} m {'outside' if margin > 0 else 'inside'} the keep-out")
    assert outcome == "succeeded"
    # Plain Nav2 knows nothing of the keep-out. If it too stayed out, the scene would prove nothing.
    assert (margin > 0) == (driver == "worldbrain")


def test_aisle_cleared_out_of_sight(stage):
    """The only aisle was seen blocked, and is cleared out of sight."""
    scene = Scene(
        {**AISLE, "N": (0, 2)},
        ["A B C D", "A N"],
        start=(2, 0, math.pi),
        walls=[SOUTH_SIDE, Box.spanning(1.5, 5.5, 0.75, NORTH)],
        boxes=[BARRIER],
    )
    run = stage(scene)

    def is_marked():
        return LETHAL in run.nav2.costmaps[-1][BARRIER.cells()]

    until(is_marked, "the barrier on the costmap")
    # Driving off would clear it, as the costmap clears out to 3 m and marks only out to 2.5 m.
    run.robot.carry_to((0, 2, -math.pi / 2))
    run.robot.boxes = []
    seen = len(run.nav2.costmaps)
    until(lambda: len(run.nav2.costmaps) > seen, "the next costmap")
    assert is_marked()
    assert run.go("D") == "succeeded"


def test_aisle_blocked_for_a_while(stage):
    """An aisle is blocked for 6 s, with a long way round."""
    run = stage(TWO_WAYS)
    run.order("D")
    run.robot.await_travel(1.5)
    run.robot.boxes = [BARRIER]
    time.sleep(6)
    run.robot.boxes = []
    assert run.outcome() == "succeeded"
    went_round(run)


@pytest.mark.target("Succeeds")
def test_aisle_blocked_for_good(stage, driver):
    """An aisle is blocked for good, with a long way round."""
    run = stage(TWO_WAYS)
    run.order("D")
    run.robot.await_travel(1.5)
    run.robot.boxes = [BARRIER]
    try:
        outcome = run.outcome()
    except TimeoutError:
        run.note(f"not there after {TRIP_S:g} s")
        if driver == "plain":
            pytest.xfail("It turns back and forth at the aisle's mouth.")
        raise
    assert outcome == "succeeded"
    assert went_round(run)
