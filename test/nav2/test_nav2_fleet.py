"""A master's orders, handed to the node as the bridge hands them. Nav2 drives."""

import json

import pytest

from testbed.fleet import messages
from testbed.nav2.client import CONTROLLERS
from testbed.nav2.drivers import TRIP_S
from testbed.nav2.floor import Box
from testbed.nav2.scene import Scene
from testbed.nav2.track import HALTED
from testbed.probe import until

pytestmark = pytest.mark.only("worldbrain")
ROBOT = {"manufacturer": messages.MANUFACTURER, "serial_number": messages.SERIAL_NUMBER}


def send(run, route, **options):
    text = json.dumps(messages.order(route, **options))
    run.probe.call("fleet_message", topic="order", text=text, **ROBOT)


def state_when(run, wanted):
    until(lambda: wanted(run.probe.call("fleet_state")["state"]), "that state", TRIP_S)


@pytest.mark.target("No halt where released, and stands where not")
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_a_masters_order(stage, controller):
    """A master's order, with updates on the way and a corner in its horizon ({controller})."""
    places = {"A": (0, 0), "B": (2, 0), "C": (4, 0), "D": (6, 0), "E": (6, 3)}
    run = stage(Scene(places, ["A B C D E"], controller=controller))
    send(run, "A B C | D")
    state_when(run, lambda state: state["lastNodeId"] == "B")
    send(run, "C D | E", update=1, first=4)
    state_when(run, lambda state: state["lastNodeId"] == "D" and not state["driving"])
    speeds = [run.robot.track.lowest_speed_near(places[name]) for name in "BC"]
    run.note(f"lowest speeds {speeds[0]:.2f} {speeds[1]:.2f} m/s")
    assert min(speeds) > HALTED and run.robot.track.farthest_from([(0, 0), (6, 0)]) < 0.25

    send(run, "D E", update=2, first=6)
    state_when(run, lambda state: state["lastNodeId"] == "E")
    off = run.robot.track.farthest_from(list(places.values()))
    run.note(f"{off:.2f} m from the edges")
    assert off < 0.5 and run.status()["fleet"]["order"]["state"] == "succeeded"


@pytest.mark.target("Reports it, and does not go round")
def test_a_box_on_a_masters_edge(stage):
    """A 0.4 m box on a master's edge."""
    places = {"A": (0, 0), "B": (7, 0)}
    run = stage(Scene(places, ["A B"], boxes=[Box(4.5, 0, 0.4, 0.4)]))
    send(run, "A B")
    state_when(run, lambda state: [each["errorType"] for each in state["errors"]] == ["blocked"])
    until(lambda: abs(run.robot.latest.speed) < HALTED, "the robot to stand")
    short, off = 4.3 - run.robot.latest.x, run.robot.track.farthest_from(list(places.values()))
    run.note(f"stands {short:.2f} m before it, {off:.2f} m from the edge")
    assert short > 0.3 and off < 0.3
