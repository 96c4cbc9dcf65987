"""With `mission.bypass`, the robot drives on through places, and past marks that it can."""

import math
import time

import pytest
from nav2_site import NODE, Site
from std_msgs.msg import Float64

from testbed.probe import until
from testbed.stand_ins.rig import StandInRig

ARRIVED = ("succeeded", "arrived")
CLEAR_PERIOD_S = 3.0


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("through"), "nav2_msgs") as rig:
        site = Site(rig, NODE, ["occupancy:=global_costmap/costmap"])
        site.costmap = site.add("obstacle_layer", "global_costmap", "reset")
        site.clearings = rig.probe.record(Float64, "stand_in/clearings")
        yield site


@pytest.fixture
def site(shared):
    shared.prepare()
    await_closed(shared, False)
    yield shared
    shared.costmap.set("reset", box="")
    print(shared.rig.logs())


def await_closed(site, closed):
    def agrees(status):
        return any(rule["kind"] == "closed" for rule in status["constraints"]) == closed

    site.probe.status_when(agrees, "closed edges" if closed else "every edge to be open")


def test_a_straight_run_is_one_goal_and_each_edge_is_still_learned(site):
    site.nav2.set("drive")
    site.probe.call("execute", goal="C", via=["B"])
    assert site.outcome() == ARRIVED
    assert site.targets() == [(4, 0)] and site.mission()["visited"] == ["CHARGE", "B", "C"]
    assert site.lessons() == {"CHARGE→B": (1, 0), "B→C": (1, 0)}


def test_the_goal_moves_on_before_a_corner_and_the_old_paths_end_is_no_arrival(site):
    site.crawl("C", hard=["B"])
    site.controller.set("stuck")
    site.nav2.set("lag")
    site.robot.put(1.44, 1.08)  # 0.7 m before A
    until(lambda: len(site.targets()) > 1, "a goal beyond the corner")
    assert site.targets() == [(2, 1.5), pytest.approx((2.96, 0.78))]
    site.robot.put(1.72, 1.29)  # inside our tolerance, and short of the old path's end
    until(lambda: (4, 0) in site.targets(), "the last goal")
    site.controller.set("drive")
    assert site.outcome() == ARRIVED and math.dist(site.robot.at, (4, 0)) <= 0.25
    assert site.targets()[-2:] == [(4, 0), (4, 0)] and site.mission()["replans"] == 0
    assert site.lessons() == {"CHARGE→A": (1, 0), "A→C": (1, 0)}


@pytest.mark.parametrize(("mode", "box"), [("see", "0.3 1 0"), ("flicker", "0.3 2 0")])
def test_a_box_that_can_be_passed_and_a_flicker_change_nothing(site, mode, box):
    goal = site.set_off()
    site.costmap.set(mode, box=box)
    time.sleep(2.2)  # longer than any mark may take to count
    assert site.nav2.running() == [goal] and site.mission()["replans"] == 0


def test_a_mark_out_of_sight_is_gone_to_and_looked_at(site):
    site.robot.put(2.6, 0)
    site.costmap.set("see", box="1.3 4 0")
    await_closed(site, True)
    site.put("CHARGE", 0, 0)
    site.costmap.set("linger", box="")
    site.nav2.set("drive")
    site.probe.call("execute", goal="C")
    assert site.outcome() == ARRIVED and site.clearings
    assert not any(failures for _, failures in site.lessons().values())


def test_a_mark_in_sight_is_cleared_now_and_then_until_its_obstacle_has_gone(site):
    began = time.monotonic()
    site.clearings.clear()
    site.set_off()
    site.costmap.set("linger", box="0.3 2 0")
    until(lambda: site.clearings and site.mission()["phase"] == "waiting", "a clearing in vain")
    site.costmap.set("linger", box="")
    site.nav2.set("drive")
    assert site.outcome() == ARRIVED
    assert len(site.clearings) <= 1 + (time.monotonic() - began) / CLEAR_PERIOD_S
    assert site.lessons() == {"CHARGE→B": (1, 0)}
