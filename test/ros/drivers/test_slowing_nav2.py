"""Slow rules on the stand-in Nav2, whose controller takes any limit as its new top speed."""

import signal

import pytest
from nav2_site import NODE, Site
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64

from testbed.probe import until
from testbed.processes import crash
from testbed.stand_ins.rig import StandInRig

TOP = 3.0
BRIEF = {**NODE, "nav2.timeout_s": 3}
EVERYWHERE = [[-1, -1], [5, -1], [5, 2], [-1, 2]]


class SlowSite(Site):
    def __init__(self, rig):
        super().__init__(rig, BRIEF)
        self.tops = rig.probe.record(Float64, "stand_in/top_speed")
        self.odometry = rig.probe.record(Odometry, "odom", 1000)

    def slow(self, speed, area=EVERYWHERE):
        return self.probe.call("add_rule", kind="slow", area=area, max_speed=speed, reason="Wet")

    def await_top(self, speed):
        until(
            lambda: self.tops and self.tops[-1].data == pytest.approx(speed),
            f"a top speed of {speed}",
        )

    def repeats(self, speed):
        """Wait until that has been the controller's top speed for three messages running."""
        start, wanted = len(self.tops), [pytest.approx(speed)] * 3
        until(lambda: [top.data for top in self.tops[start:][-3:]] == wanted, f"{speed} again")

    def fastest(self, low, high):
        inside = (each for each in self.odometry if low <= each.pose.pose.position.x <= high)
        return max(each.twist.twist.linear.x for each in inside)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("slow"), "nav2_msgs") as rig:
        yield SlowSite(rig)


@pytest.fixture
def site(shared, request):
    """As the watchdog must never lift the limit of a node that lives, it runs throughout."""
    shared.prepare(getattr(request, "param", None), watchdog=True)
    for rule in shared.probe.call("list_rules")["rules"]:
        shared.probe.call("remove_rule", id=rule["id"])
    shared.controller.set("drive", filter="0", controller_plugins=["FollowPath"])
    shared.await_calm()
    shared.tops.clear()
    shared.odometry.clear()
    yield shared
    print(shared.rig.logs())


def test_the_robot_is_slow_in_the_zone_and_fast_beyond_it(site):
    site.slow(0.6, [[-1, -1], [0.8, -1], [0.8, 0.4], [-1, 0.4]])
    site.nav2.set("drive")
    site.probe.call("execute", goal="C", via=["B"])
    assert site.outcome() == ("succeeded", "arrived")
    assert site.fastest(-1, 0.8) == pytest.approx(0.6) and site.fastest(0.8, 4) > 1.2
    site.await_top(TOP)


def test_a_limit_above_the_top_speed_does_not_raise_it(site):
    site.slow(5.0)
    site.nav2.set("drive")
    site.probe.call("execute", goal="C", via=["B"])
    assert site.outcome() == ("succeeded", "arrived")
    assert site.fastest(-1, 4) == pytest.approx(TOP) and not site.tops


def test_the_lower_of_two_limits_holds_and_the_other_is_put_back(site):
    site.controller.set("stuck", filter="0.4")
    site.await_top(0.4)
    site.set_off()
    rule = site.slow(1.0)
    site.repeats(0.4)
    assert max(top.data for top in site.tops) == 0.4
    for theirs, top in (("0", 1.0), ("20%", 0.6), ("2.0", 1.0), ("nan", 1.0)):
        site.controller.set("stuck", filter=theirs)
        site.repeats(top)
    site.controller.set("forget")
    site.repeats(1.0)
    site.probe.call("remove_rule", id=rule["id"])
    site.await_top(2.0)


def test_the_limit_outlasts_the_mission_until_nav2_has_ended_its_goal(site):
    site.slow(1.0)
    site.set_off()
    site.nav2.set("dawdle")
    site.probe.call("stop")
    site.await_calm()
    site.repeats(1.0)
    assert site.nav2.running() and max(top.data for top in site.tops) == pytest.approx(1.0)
    site.nav2.set("hold")
    site.await_top(TOP)


def test_a_controller_that_does_not_listen_is_halted_when_a_limit_comes(site):
    site.crawl()
    site.controller.set("deaf", filter="0")
    site.slow(1.0)
    assert site.outcome() == ("failed", "driver_unavailable")
    assert "speed_limit_topic" in site.reason() and site.lessons() == {}


def test_without_a_top_speed_it_does_not_drive(site):
    site.controller.set("drive", controller_plugins=["FollowPath", "Custom"])
    site.slow(1.0)
    site.probe.call("execute", goal="B")
    assert site.outcome() == ("failed", "driver_unavailable")
    assert "Set nav2.max_speed" in site.reason() and not site.nav2.running()


def test_a_node_that_exits_lifts_its_limit(site):
    site.slow(1.0)
    site.set_off()
    site.repeats(1.0)
    lifted = site.log("nav2_watchdog").count("Lifting")
    site.processes["worldbrain_node"].send_signal(signal.SIGINT)
    site.processes["worldbrain_node"].wait(30)
    site.await_top(TOP)
    assert site.log("nav2_watchdog").count("Lifting") == lifted


@pytest.mark.parametrize("site", [{**BRIEF, "nav2.max_speed": TOP}], indirect=True, ids=["given"])
def test_a_given_top_speed_serves_and_the_watchdog_undoes_a_dead_nodes_limit(site):
    site.controller.set("stuck", filter="2.0", controller_plugins=["Custom"])
    site.slow(1.0)
    site.set_off()
    site.repeats(1.0)
    crash(site.processes["worldbrain_node"])
    site.await_top(2.0)
    until(lambda: not site.nav2.running(), "the goal to end")
