"""Charging across a job, on a corridor of places 4 m apart."""

import random

import pytest
from job_rig import DONE, JobRobot, outcome
from mission_rig import block, corridor

from worldbrain_ros.core.robot.battery import BatteryReading

LINE, TWO_DOCKS = corridor(7), corridor(7, docks=("P0", "P2"))
TO_AND_FRO = ("P6", "P1", "P6", "P1", "P5")
DOCKINGS = [{}, {"docking.type": "nav2", "docking.duration_s": 2}]


class BareGauge(JobRobot):
    """It reports a noisy level in whole percent, and no status or current."""

    noise = None

    def sense_battery(self):
        self.noise = self.noise or random.Random(0)
        level = round(self.robot.cell.percent + self.noise.uniform(-0.6, 0.6))
        self.sensors.see_battery(BatteryReading(min(level, 100) / 100, voltage=12.0))


@pytest.mark.parametrize("kind", [JobRobot, BareGauge])
@pytest.mark.parametrize("docking", DOCKINGS)
def test_it_charges_on_the_way_enough_and_no_longer(robot, kind, docking):
    r = robot(LINE, docking, kind=kind, drain=1.0)
    plan = r.call("plan_job", stops=list(TO_AND_FRO))
    assert any(stop["charge_to"] for stop in plan["stops"])
    done = r.settle(r.submit(*TO_AND_FRO))
    assert outcome(done) == DONE and [s["at"] for s in done["stops"]] == list(TO_AND_FRO)
    assert done["charges"] and r.lowest > 12 and r.robot.cell.percent < 50
    assert not [each for each in r.records("outcome") if "succeeded" not in each.summary]


@pytest.mark.parametrize("at", [None, (8, 0)])
def test_a_low_robot_charges_first_and_to_the_resume_level_at_least(robot, at):
    r = robot(LINE, charge=15, at=at)
    done = r.settle(r.submit("P3"))
    assert outcome(done) == DONE and 30 <= done["charges"][0]["to_percent"] <= 34


@pytest.mark.parametrize("docking", DOCKINGS)
def test_a_drain_that_is_higher_than_was_told_is_planned_for_again(robot, docking):
    r = robot(LINE, {"battery.percent_per_metre": 0.3, **docking}, drain=1.2)
    assert not any(s["charge_to"] for s in r.call("plan_job", stops=list(TO_AND_FRO))["stops"])
    done = r.settle(r.submit(*TO_AND_FRO))
    assert outcome(done) == DONE and done["charges"] and r.lowest > 8


def test_a_charge_that_turns_out_to_be_needless_is_dropped(robot):
    r = robot(LINE, {"battery.percent_per_metre": 1.0}, drain=0.1)
    assert any(s["charge_to"] for s in r.call("plan_job", stops=list(TO_AND_FRO))["stops"])
    done = r.settle(r.submit(*TO_AND_FRO))
    assert outcome(done) == DONE and done["charges"] == []


def test_a_stop_that_no_charge_can_reach_is_refused_by_name(robot):
    r = robot(LINE, drain=2.0)
    job = r.call("submit_job", stops=["P1", {"at": "P6", "id": "far"}])
    assert outcome(job) == ("refused", "insufficient_charge") and r.stays_put()
    assert "far (P6)" in job["reason"] and "battery.reserve" in job["reason"]


@pytest.mark.parametrize("kind", [JobRobot, BareGauge])
@pytest.mark.parametrize("docking", DOCKINGS)
def test_a_dead_dock_is_left_for_another(robot, kind, docking):
    r = robot(TWO_DOCKS, docking, kind=kind, charge=18, at=(1, 0))
    r.robot.cell.docks = [(8.0, 0.0)]
    done = r.settle(r.submit("P5"))
    assert outcome(done) == DONE and done["charges"][-1]["at"] == "P2"


@pytest.mark.parametrize("kind", [JobRobot, BareGauge])
@pytest.mark.parametrize("docking", DOCKINGS)
def test_with_no_dock_that_charges_it_calls_a_person_and_goes_on_once_mended(robot, kind, docking):
    r = robot(LINE, docking, kind=kind, charge=25, drain=1.0, rate=0)
    job = r.submit("P6")
    assert outcome(r.settle(job, seconds=1200)) == ("waiting", "not_charging")
    assert "not_charging" in r.alarms and "P0" in r.job()["reason"]
    r.cell(charge_percent_per_second=0.5)
    r.until(lambda: not r.live(job).live, step=0.5)
    assert outcome(r.job(job)) == DONE and r.alarms == []


def test_a_dock_that_says_it_charges_and_does_not_is_noticed_too(robot):
    r = robot(
        LINE, charge=25, drain=1.0, rate=1e-7, settings={"battery.charge_percent_per_minute": 1}
    )
    assert outcome(r.settle(r.submit("P6"), seconds=1000, step=2)) == ("waiting", "not_charging")


@pytest.mark.parametrize("settings", [{}, {"battery.auto_return": True}])
def test_a_long_wait_for_a_person_never_flattens_the_battery(robot, settings):
    r = robot(LINE, settings, charge=40)
    r.cell(percent_per_minute=1.0)
    job = r.submit({"at": "P3", "do": "beep", "confirm": "?"})
    r.until(lambda: len(r.arrivals()) == 2 if r.live(job).charges else False, step=2)
    assert outcome(r.settle(job)) == ("waiting", "needs_confirmation") and r.lowest > 18
    assert r.robot.cell.percent > 90 and len(r.performer.sent) == 1


@pytest.mark.parametrize("auto_return", [False, True])
def test_in_doubt_about_an_action_it_moves_only_if_idle_robots_may(robot, auto_return):
    r = robot(LINE, {"battery.auto_return": auto_return}, charge=30)
    r.cell(percent_per_minute=3.0)
    r.performer.outcome = "failed"
    job = r.submit({"at": "P3", "do": "beep", "confirm": "?"})
    r.run(300, step=0.25)
    assert r.status["place"] == ("P0" if auto_return else "P3") and r.alarms == ["action_failed"]
    r.control(job, "confirm")
    r.run(100, step=0.25)
    assert outcome(r.settle(job)) == ("waiting", "needs_confirmation") and r.status["place"] == "P3"


def test_an_urgent_job_does_not_wait_for_the_charge_of_another(robot):
    r = robot(LINE, charge=40, drain=1.0, rate=0.02)
    r.until_phase(long := r.submit("P6"), "charging")
    assert outcome(r.settle(r.submit("P1", priority=1), seconds=20)) == DONE
    assert outcome(r.settle(long)) == DONE


def test_the_rate_of_charging_is_learned_and_outlives_a_restart(robot):
    r = robot(LINE, {"battery.charge_percent_per_minute": 1}, charge=15, rate=0.5)
    assert r.call("plan_job", stops=["P1"])["eta_s"] > 900
    r.settle(r.submit("P1", finish="dock"))
    r.restart()
    r.set_charge(15)
    assert r.call("plan_job", stops=["P1"])["eta_s"] == pytest.approx(15 / 0.5 + 4, rel=0.15)


def test_it_waits_for_a_far_window_on_the_dock_and_not_at_a_stop(robot):
    r = robot(LINE, {"battery.percent_per_minute": 1.0}, charge=60)
    r.cell(percent_per_minute=1.0)
    done = r.settle(r.submit("P3", {"at": "P4", "not_before": "13:00", "by": "13:05"}), 15_000, 2)
    assert outcome(done) == DONE and r.lowest > 20 and len(done["charges"]) == 1


def test_a_blocked_way_to_the_dock_is_tried_again_without_a_person(robot):
    r = robot(LINE, charge=15, at=(8, 0))
    job = r.submit("P3")
    r.show(block(2, 0))
    assert outcome(r.settle(job)) == ("waiting", "not_charging")
    r.show()
    r.until(lambda: not r.live(job).live, seconds=400, step=0.5)
    assert outcome(r.job(job)) == DONE
