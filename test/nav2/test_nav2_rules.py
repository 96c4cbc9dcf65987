"""The operator's rules and the hold, by where the robot really went and how fast."""

import time
from dataclasses import replace

import pytest
from geometry_msgs.msg import Twist
from stopping import stopping

from testbed.nav2.client import CONTROLLERS
from testbed.nav2.floor import NORTH, SOUTH
from testbed.nav2.scene import Scene
from testbed.probe import until

pytestmark = pytest.mark.only("worldbrain")

TOP, SLOW = 0.5, 0.2
MARGIN = 1.05  # MPPI smooths its commands after it has clipped them.
LINE = Scene({"A": (0, 0), "B": (8, 0)}, ["A B"])
SHORT = Scene({"A": (0, 0), "B": (3, 0)}, ["A B"])


def area(west, east, south=SOUTH, north=NORTH):
    return [[west, south], [east, south], [east, north], [west, north]]


def slow(run, speed, west=-2, east=14):
    run.probe.call("add_rule", kind="slow", area=area(west, east), max_speed=speed, reason="Wet")


@pytest.mark.target("Slow inside, and full speed after")
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_slow_area(stage, controller):
    """2 m of an 8 m edge are limited to 0.2 m/s ({controller})."""
    run = stage(replace(LINE, controller=controller))
    slow(run, SLOW, 3, 5)
    assert run.go("B") == "succeeded"
    inside, after = (run.robot.track.between(*xs).top_speed() for xs in ((3, 5), (5, 8)))
    run.note(f"at most {inside:.2f} m/s inside, {after:.2f} m/s after")
    assert SLOW / 2 < inside <= SLOW * MARGIN
    assert after > TOP * 0.9


@pytest.mark.target("No faster than 0.5 m/s")
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_limit_above_the_top_speed(stage, controller):
    """A limit of 2 m/s, above the top speed ({controller})."""
    run = stage(replace(SHORT, controller=controller))
    # The smoother's own limit would hide a controller that asks for more.
    asked = run.probe.record(Twist, "cmd_vel_nav")
    slow(run, 2.0)
    assert run.go("B") == "succeeded"
    fastest, most = run.robot.track.top_speed(), max(command.linear.x for command in asked)
    run.note(f"at most {fastest:.2f} m/s; the controller asks for {most:.2f} m/s")
    assert TOP * 0.9 < fastest <= TOP * MARGIN
    assert most <= TOP * MARGIN


@pytest.mark.target("Succeeds, outside the area")
def test_area_closed_on_the_way(stage):
    """An area ahead is closed on the way, with a way round."""
    places = {"A": (0, 0), "B": (2, 0), "C": (7, 0), "N": (2, 3), "O": (7, 3)}
    run = stage(Scene(places, ["A B C", "B N O C"]))
    run.order("C")
    run.robot.await_travel(2.5)
    corners = area(4, 5, -1, 1)
    run.probe.call("add_rule", kind="closed", area=corners, reason="Spill")
    assert run.outcome() == "succeeded"
    gap = run.robot.track.nearest_to_line([*corners, corners[0]])
    run.note(f"{gap:.2f} m outside the area")
    assert not any(4 <= at.x <= 5 and abs(at.y) <= 1 for at in run.robot.track)
    assert run.mission["visited"][-3:] == ["N", "O", "C"]
    assert not run.blamed()


@pytest.mark.target("Stops, and refuses an agent until it is lifted")
def test_hold(stage):
    """The hold is put on, on the way."""
    run = stage(SHORT)
    run.order("B", caller="agent:a")
    run.robot.await_travel(0.7)
    with stopping(run, 1.0):
        run.probe.call("set_hold", on=True, reason="Visitors")
    assert run.outcome() == "stopped"
    run.order("B", caller="agent:a")
    assert run.mission["code"] == "held"
    rested = run.robot.track.length()
    until(lambda: run.robot.still_for(3.5), "the robot to stay where it is")
    assert run.robot.track.length() == pytest.approx(rested, abs=0.005)
    assert not run.nav2.busy()
    run.note("the next order is refused")
    run.probe.call("set_hold", on=False)
    run.order("B", caller="agent:a")
    run.robot.await_travel(0.5)
    run.cell.seconds = None


@pytest.mark.target("Stops, and the limit is lifted")
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_node_killed_in_a_slow_area(stage, controller):
    """The node is killed under a limit of 0.2 m/s ({controller})."""
    run = stage(replace(LINE, controller=controller))
    slow(run, SLOW)
    run.order("B")
    run.robot.await_travel(0.7)
    with stopping(run, 1.0):
        run.kill("worldbrain")
    assert run.robot.track.top_speed() <= SLOW * MARGIN
    until(lambda: not run.nav2.busy(), "Nav2 to be idle")
    began = time.monotonic()
    run.nav2.navigate(LINE.arrival("B"))
    run.robot.await_travel(2)
    after = run.robot.track.since(began).top_speed()
    run.note(f"someone else's goal then reaches {after:.2f} m/s")
    assert after > TOP * 0.9


@pytest.mark.target("Succeeds, and no edge is blamed")
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_crawl(stage, controller):
    """A limit of 0.1 m/s for 1.5 m ({controller})."""
    speed = 0.1  # Twice what Nav2's progress checker asks for.
    run = stage(Scene({"A": (0, 0), "B": (1.5, 0)}, ["A B"], controller=controller))
    slow(run, speed)
    outcome = run.go("B")
    run.note(f"at most {run.robot.track.top_speed():.2f} m/s")
    assert outcome == "succeeded" and not run.blamed()
    assert run.robot.track.top_speed() <= speed * MARGIN
