"""Gauges that sag, glitch or are slow, judged against the simulated cell's true charge."""

import math
import random
from itertools import product

import pytest
from mission_rig import ARRIVED, YARD, Rig, corridor, ending

from worldbrain_ros.core.robot.battery import BatteryReading, Gauge
from worldbrain_ros.core.robot.steering import SteeringSettings
from worldbrain_ros.core.settings import BatterySettings

LONG = corridor(11, spacing=3)
RETURNS = {"battery.auto_return": True}


class Gauged(Rig):
    """Its gauge runs from 0 to 1, and reads `sag` points low under load, with a lag."""

    def __init__(self, *arguments, sag=0, lag_s=2, period_s=0, noise=0, step=0, **options):
        self.sag, self.lag_s, self.period_s = sag, lag_s, period_s
        self.noise, self.gauge_step, self.rng = noise, step, random.Random(0)
        self.dip, self.dipped_at, self.due = 0.0, 0.0, 0.0
        self.glitches = []  # sent in place of the next samples
        super().__init__(*arguments, **options)

    def sense_battery(self):
        wanted = self.sag if abs(self.robot.velocity.linear) > 0.01 else 0
        self.dip += (wanted - self.dip) * (1 - math.exp((self.dipped_at - self.time) / self.lag_s))
        self.dipped_at = self.time
        if self.time < self.due:
            return
        self.due += self.period_s
        percent = self.robot.cell.percent - self.dip + self.rng.uniform(-self.noise, self.noise)
        if self.gauge_step:
            percent = round(percent / self.gauge_step) * self.gauge_step
        value = self.glitches.pop(0) if self.glitches else percent / 100
        self.sensors.see_battery(BatteryReading(value, voltage=12.0))


SAGS = {
    "10 points over 2 s": {"sag": 10},
    "5 points at once": {"sag": 5, "lag_s": 0.01},
    "14 points at once": {"sag": 14, "lag_s": 0.01},
    "slowly": {"sag": 8, "lag_s": 4},
    "with noise": {"sag": 10, "noise": 1},
    "in steps": {"sag": 8, "step": 1, "period_s": 1},
    "on a slow gauge": {"sag": 8, "period_s": 10},
}


@pytest.mark.parametrize("gauge", SAGS.values(), ids=SAGS)
@pytest.mark.parametrize("charge", [85, 28])
def test_sag_ends_no_trip(rig, gauge, charge):
    robot = rig(LONG, charge=charge, kind=Gauged, **gauge)
    robot.run(3)
    assert ending(robot.go("P10")) == ARRIVED
    robot.run(30, step=0.5)
    assert not robot.status["battery_low"]
    assert robot.status["battery"] == pytest.approx(robot.robot.cell.percent, abs=2)


@pytest.mark.parametrize("gauge", SAGS.values(), ids=SAGS)
@pytest.mark.parametrize("rest_s", [0, 20])
def test_sag_on_short_trips_spoils_no_forecast(rig, tmp_path, gauge, rest_s):
    robot = rig(LONG, charge=90, state=tmp_path, kind=Gauged, **gauge)
    robot.run(3)
    for goal in ("P1", "P0") * 2:
        assert ending(robot.go(goal)) == ARRIVED
        robot.run(rest_s, step=0.5)
    robot.close()
    # There and back takes 3%. Read as drain, the sag would make it 100% or more.
    assert ending(rig(LONG, charge=40, state=tmp_path).go("P10")) == ARRIVED


@pytest.mark.parametrize("seed", range(12))
def test_nor_does_sag_that_comes_and_goes_with_every_turn_and_stop(rig, seed):
    choose = random.Random(seed).choice
    gauge = {"sag": choose([3, 5, 8, 12]), "lag_s": choose([0.01, 0.5, 2, 4])}
    gauge |= {"period_s": choose([0, 1, 5, 15]), "noise": choose([0, 1]), "step": choose([0, 1])}
    robot, rest_s = rig(LONG, charge=32, kind=Gauged, **gauge), choose([0, 3])
    robot.run(10, step=0.25)
    for goal in ("P1", "P0", "P1", "P0", "P10"):
        assert ending(robot.go(goal)) == ARRIVED, gauge
        robot.run(rest_s, step=0.5)


@pytest.mark.parametrize("period_s", [0, 10])
@pytest.mark.parametrize("sag", [0, 10])
@pytest.mark.parametrize("drain", [1.0, 2.0])
def test_a_battery_that_really_falls_still_turns_the_robot_back_in_time(rig, sag, drain, period_s):
    """It drains at 20 or 40 times the configured rate."""
    gauge = {"kind": Gauged, "sag": sag, "period_s": period_s}
    robot = rig(corridor(21, spacing=3), charge=90, drain=drain, **gauge)
    robot.steering = SteeringSettings(max_speed=0.3 if period_s else 1)
    assert ending(robot.go("P20")) == ("failed", "insufficient_charge")
    assert robot.status["place"] == "P0" and robot.robot.cell.percent > 5


def test_a_fall_deeper_than_any_sag_is_believed(rig):
    robot = rig(LONG, charge=40, kind=Gauged, sag=25, lag_s=0.5)
    assert robot.go("P10")["state"] == "failed" and max(x for x, _ in robot.track) < 3


def test_a_cell_that_collapses_under_way_is_believed_though_the_gauge_sags(rig):
    robot = rig(LONG, charge=60, kind=Gauged, sag=10)
    mission = robot.execute("P10")
    robot.run_to(15)
    robot.set_charge(18)
    robot.run(0.3)
    assert ending(robot.runner.find(mission["id"])) == ("failed", "battery_low")


POOR = SAGS | {"coarse": {"step": 2.5}, "noisy": {"noise": 1.5}}


@pytest.mark.parametrize("gauge", POOR.values(), ids=POOR)
@pytest.mark.parametrize("rest_s", [0, 2])
@pytest.mark.parametrize("hop", [1, 6])
def test_many_short_trips_hide_no_drain_as_sag(rig, gauge, rest_s, hop):
    told = {"battery.percent_per_metre": 0.25}
    robot = rig(corridor(2, spacing=hop), told, drain=0.5, kind=Gauged, **gauge)
    delay = 0.5 * gauge.get("period_s", 0)
    robot.run(3)
    for goal in ("P1", "P0") * 8:
        assert ending(robot.go(goal)) == ARRIVED
        robot.run(rest_s, step=0.5)
        assert robot.status["battery"] < robot.robot.cell.percent + 2.2 + delay


# Absurd samples


def trace(values, low=False):
    """The level and the latch after each sample, at one a second."""
    gauge, seen = Gauge(BatterySettings()), []
    gauge.low = low
    for second, value in enumerate(values):
        gauge.take(BatteryReading(value, voltage=12.0), second)
        seen.append((gauge.percent(second), gauge.low))
    return seen


ABSURD = [0.0, 0.01, 0.99, 1.3, 2.55, 99.0, 100.0, 150.0, 255.0, 65535.0, -1.0, math.nan]


@pytest.mark.parametrize("scale", [1, 0.01], ids=["to 100", "to 1"])
@pytest.mark.parametrize("percent", [15, 25, 60])
def test_one_absurd_sample_changes_neither_the_level_nor_the_scale(percent, scale):
    good = percent * scale
    for absurd, before in product(ABSURD, (1, 2, 50)):
        seen = trace([good] * before + [absurd] + [good] * 3)
        assert set(seen) == {(percent, percent < 20)}, (absurd, before)


@pytest.mark.parametrize("scale", [1, 0.01], ids=["to 100", "to 1"])
@pytest.mark.parametrize(("percent", "low"), [(25, False), (25, True), (60, False)])
def test_an_absurd_first_sample_leaves_no_trace_two_samples_later(percent, low, scale):
    for absurd in (value for value in ABSURD if value != 1.3):
        assert trace([absurd] + [percent * scale] * 2, low)[-1] == (percent, low), absurd


def test_a_real_jump_vouches_for_no_absurd_sample_beside_it():
    for pair in ([88, 5], [5, 88]):
        assert trace([100, *pair, 88])[-2:] == [(88, False)] * 2


def test_a_collapse_in_great_steps_is_followed_one_sample_behind():
    assert [level for level, _ in trace([80, 60, 40, 15, 15])] == [80, 80, 60, 40, 15]


def test_a_first_sample_that_may_be_a_nearly_empty_battery_is_taken_for_one():
    assert trace([1.3, 0.6, 0.6])[-1] == (0.6, True)


def test_an_absurd_sample_after_a_silence_does_not_latch_the_battery_rule():
    gauge = Gauge(BatterySettings())
    for second, value in [(0, 0.25), (1, 0.25), (100, 0.01), (101, 0.25), (102, 0.25)]:
        gauge.take(BatteryReading(value, voltage=12.0), second)
    assert (gauge.percent(102), gauge.low) == (25, False)


def test_a_burst_of_absurd_samples_does_not_change_the_scale_for_good():
    assert trace([0.9] * 5 + [2.55] * 4 + [0.9] * 2)[-1] == (90, False)


def test_a_gauge_that_starts_under_one_percent_shows_its_scale_as_it_charges():
    rising = [tenths / 10 for tenths in range(9, 30)]
    assert trace(rising)[-1] == (2.9, True)


def test_a_gauge_that_runs_to_100_keeps_its_scale_down_to_empty():
    assert [level for level, _ in trace([12, 9, 6, 3, 1, 0.5])] == [12, 9, 6, 3, 1, 0.5]


@pytest.mark.parametrize("absurd", [0.01, 2.55, 99.0])
def test_an_absurd_sample_under_way_disturbs_nothing(rig, absurd):
    robot = rig(LONG, RETURNS, charge=60, kind=Gauged)
    robot.execute("P4")
    robot.run_to(5)
    robot.glitches.append(absurd)
    mission = robot.finish()
    assert (ending(mission), mission["goal"], mission["replans"]) == (ARRIVED, "P4", 0)
    assert robot.stays_put()


# Slow and dead gauges


@pytest.mark.parametrize("period_s", [10.003, 15])
@pytest.mark.parametrize("glitches", [[], [0.01], [math.nan]])
def test_a_slow_gauge_works_and_may_lose_a_sample(rig, period_s, glitches):
    robot = rig(LONG, kind=Gauged, period_s=period_s)
    assert ending(robot.go("P10")) == ARRIVED
    robot.run(20, step=0.5)
    robot.glitches += glitches
    assert ending(robot.go("P0", via=["P5", "P8"])) == ARRIVED


@pytest.mark.parametrize(("period_s", "timeout_s"), [(1, 10), (10, 25), (15, 37.5), (30, 40)])
def test_a_dead_gauge_is_noticed_whatever_its_period(rig, period_s, timeout_s):
    robot = rig(corridor(2, spacing=100), kind=Gauged, period_s=period_s)
    robot.run(120, step=0.5)
    robot.silent.add("battery")
    robot.execute("P1")
    assert ending(robot.finish()) == ("failed", "battery_stale")
    assert robot.time - 120 == pytest.approx(timeout_s, abs=0.2)


def test_a_gauge_that_dies_after_one_sample_is_noticed(rig):
    robot = rig(corridor(2, spacing=100), kind=Gauged, period_s=math.inf)
    assert ending(robot.go("P1")) == ("failed", "battery_stale") and robot.time < 40.2


# Restarts


@pytest.mark.parametrize(("charge", "code"), [(25, "battery_low"), (30, "")])
def test_a_restart_keeps_the_low_battery_latch(rig, tmp_path, charge, code):
    robot = rig(charge=19, state=tmp_path)
    robot.step()
    robot.close()
    assert rig(charge=charge, state=tmp_path).execute("A")["code"] == code


def test_a_latch_that_has_cleared_stays_clear(rig, tmp_path):
    robot = rig(charge=19, state=tmp_path)
    for charge in (19, 31):
        robot.set_charge(charge)
        robot.step()
    robot.close()
    assert ending(rig(YARD, charge=25, state=tmp_path).go("A")) == ARRIVED


def test_a_restart_far_from_home_still_leaves_in_time(rig, tmp_path):
    settings = RETURNS | {"battery.percent_per_metre": 1}
    robot = rig(LONG, settings, drain=1, state=tmp_path)
    assert ending(robot.go("P10")) == ARRIVED
    robot.close()
    robot = rig(LONG, settings, at=(30, 0), charge=70, drain=1, state=tmp_path)
    while not robot.runner.state.running and robot.robot.cell.percent:
        robot.step(600)
    assert 40 < robot.robot.cell.percent < 50
    assert ending(robot.finish()) == ARRIVED and robot.robot.cell.percent > 10


def test_one_high_sample_beside_a_dock_is_not_taken_for_charging(rig):
    robot = rig(at=(0.6, 0), charge=69)
    robot.silent.add("battery")
    for percent in (69, 69, 69, 71.5):
        robot.step(0.5)
        robot.sensors.see_battery(BatteryReading(percent))
    assert not robot.status["charging"] and robot.execute("DOCK")["state"] == "running"
