"""Gauges, grids and poses as real drivers send them."""

import math

import numpy as np
import pytest
from mission_rig import ARRIVED, YARD, block, ending

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.robot.battery import BatteryReading, DrainMeter, Gauge
from worldbrain_ros.core.settings import BatterySettings
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.map_server import load_map

ZEROS = BatteryReading(0.0, 0.0, 0.0, 0.0)


def gauge_after(*readings, **settings):
    gauge = Gauge(BatterySettings(**settings))
    for reading in readings:
        as_message = isinstance(reading, BatteryReading)
        gauge.take(reading if as_message else BatteryReading(float(np.float32(reading))), 0.0)
    return gauge


@pytest.mark.parametrize(
    ("readings", "percent"),
    [
        pytest.param([0.85], 85, id="0 to 1"),
        pytest.param([85], 85, id="0 to 100"),
        pytest.param([111], 100, id="above 100"),
        pytest.param([1.03], 100, id="above 1"),
        pytest.param([40, 39, 0.9, 0.9], 0.9, id="the scale is the source's, not the message's"),
        pytest.param([BatteryReading(0.9, 0.045, 5.0)], 0.9, id="charge settles the scale"),
        pytest.param([BatteryReading(math.nan, 2.0, 5.0)], 40, id="charge and capacity only"),
        pytest.param([BatteryReading(0.0, 2.0, 5.0)], 40, id="percentage left unset"),
        pytest.param([math.nan], None, id="NaN"),
        pytest.param([math.inf], None, id="infinity"),
        pytest.param([-0.01], None, id="-0.01"),
        pytest.param([255], None, id="an error code"),
        pytest.param([ZEROS], None, id="all zeros after boot"),
        pytest.param([0.7, ZEROS, math.nan, -0.01], 70, id="nonsense leaves the last reading"),
        pytest.param([0.02, ZEROS], 0, id="zero after running down is empty"),
    ],
)
def test_what_a_gauge_means(readings, percent):
    assert gauge_after(*readings).percent(0.0) == percent


def test_a_parameter_fixes_the_scale():
    assert gauge_after(0.9).percent(0.0) == 90
    assert gauge_after(0.9, scale="percent").percent(0.0) == 0.9
    assert gauge_after(40, 0.9, scale="fraction").percent(0.0) == 90


def test_each_source_has_its_own_scale_and_the_emptiest_counts():
    pack, lift = BatteryReading(80.0, source="pack"), BatteryReading(0.5, source="lift")
    assert gauge_after(lift, pack).percent(0.0) == gauge_after(pack, lift).percent(0.0) == 50


def test_a_wobbling_gauge_does_not_flip_the_constraint():
    levels = [0.21, 0.2, 0.199, 0.21, 0.19, 0.29, 0.3, 0.29, 0.21]
    lows = [gauge_after(*levels[: count + 1]).low for count in range(len(levels))]
    assert lows == [False, False, True, True, True, True, False, False, False]


def meter_after(samples):
    meter = DrainMeter(noise=1.0)
    for x, battery, on_a_trip in samples:
        meter.take((x, 0.0), battery, on_a_trip)
    return meter


def test_drain_is_measured_from_below_and_outlasts_the_trip():
    trip = [(x, 90.0 - 2 * x, True) for x in range(21)]
    idle = [(20, 50.0 - lost, False) for lost in range(20)]
    assert 1.7 < meter_after(trip).rate <= 2
    assert meter_after(trip + idle).rate == meter_after(trip).rate
    charging = [(20, 31.0 + gained, False) for gained in range(4)]
    assert meter_after(trip + idle + charging).rate == 0


def test_one_step_of_a_gauge_is_no_drain():
    assert meter_after([(x, 90.0 - 10 * (x > 1), True) for x in range(4)]).rate == 0


@pytest.mark.parametrize(("sensor", "timeout"), [("pose", 1), ("battery", 10)])
def test_a_stale_sensor_stops_the_robot_for_good(rig, sensor, timeout):
    robot = rig()
    robot.run(1)  # so that the gauge's period is known
    robot.execute("F", via=["B", "D"])
    robot.silent.add(sensor)
    robot.run(timeout - 0.1)
    assert robot.mission["state"] == "running"
    robot.run(0.3)
    assert ending(robot.mission) == ("failed", f"{sensor}_stale")
    assert ending(robot.execute("A")) == ("refused", f"{sensor}_stale")
    answer = robot.call("reason", goal="A")
    assert answer["status"] == "optimal" and "stale" in answer["unknown"][0]
    robot.silent.clear()
    assert robot.stays_put()


def test_a_gauge_that_sends_only_nonsense_goes_stale(rig):
    robot = rig()
    robot.run(1)
    robot.silent.add("battery")
    for _ in range(11):
        robot.sensors.see_battery(BatteryReading(-0.01))
        robot.step(1.0)
    refusal = robot.execute("A")
    assert ending(refusal) == ("refused", "battery_stale") and "-0.01" in refusal["reason"]


def test_a_robot_without_a_gauge_drives_if_the_parameter_says_so(rig):
    robot = rig(YARD, {"battery.required": False})
    robot.silent.add("battery")
    robot.run(41, step=1.0)
    assert robot.status["battery"] is None
    assert ending(robot.go("F")) == ARRIVED


def test_a_gauge_that_dies_while_low_does_not_lift_the_battery_rule(rig):
    robot = rig(YARD, {"battery.required": False}, charge=10)
    robot.silent.add("battery")
    robot.run(41, step=1.0)
    assert robot.status["battery"] is None
    assert ending(robot.execute("F")) == ("refused", "battery_low")


@pytest.mark.parametrize("x", [math.nan, math.inf])
def test_a_pose_that_is_no_number_is_never_used(rig, x):
    robot = rig()
    robot.silent.add("pose")
    robot.run(2)
    robot.sensors.see_pose(Pose(x, 0))
    assert robot.status["pose"] is None
    assert ending(robot.execute("A")) == ("refused", "pose_unknown")


def test_poses_in_another_frame_stop_the_robot_and_say_so(rig):
    robot = rig()
    robot.execute("B")
    robot.silent.add("pose")
    robot.sensors.refuse_pose(Cause(Code.FRAME_MISMATCH, "The pose is in odom."))
    assert ending(robot.finish()) == ("failed", "frame_mismatch")


def test_a_grid_that_could_not_be_used_is_reported_and_the_last_one_holds(rig):
    robot = rig()
    robot.show(block(4, 0))
    robot.sensors.report("occupancy", "Its size does not match its data.")
    assert robot.status["hard"] == ["A"]
    assert robot.status["unknown"] == ["occupancy: Its size does not match its data."]


def test_a_grid_is_turned_by_its_origin(rig):
    cells = np.zeros((100, 100), dtype=np.int8)
    cells[58:62, 38:42] = 100  # 4 m along the grid's x, and 6 m along its y
    robot = rig()
    robot.sensors.see_grid("occupancy", Grid(cells, 0.1, Pose(10, -1, math.pi / 2)))
    assert robot.status["hard"] == ["E"]


def closed_edges(robot):
    rules = robot.status["constraints"]
    return {edge for rule in rules if rule["kind"] == "closed" for edge in rule["targets"]}


AROUND_A = (3.4, -0.6, 4.6, 0.6)


@pytest.mark.parametrize(
    ("box", "options", "hard", "soft", "closed"),
    [
        (block(4, 0), {"value": 99}, ["A"], [], set()),
        (block(6, 0), {"value": 99}, [], [], {"A→B", "B→A"}),
        (block(6, 0), {"value": 98}, [], [], set()),
        (AROUND_A, {"value": 50}, [], ["A"], set()),
        (AROUND_A, {"value": 49}, [], [], set()),
        pytest.param(block(4, 0), {"value": 60, "background": -1}, [], ["A"], set(), id="unknown"),
        pytest.param(block(0, 0), {}, [], [], set(), id="under a dock"),
    ],
)
def test_what_a_grid_forbids(rig, box, options, hard, soft, closed):
    robot = rig()
    robot.show(box, **options)
    assert (robot.status["hard"], robot.status["soft"], closed_edges(robot)) == (hard, soft, closed)


def test_a_costmaps_inflation_makes_nothing_soft(rig):
    robot = rig(YARD, {"occupancy.costmap": True})
    robot.show(AROUND_A, value=98)
    assert robot.status["constraints"] == []


def test_low_density_is_soft_except_at_a_dock_and_strangers_are_reported(rig):
    robot = rig()
    robot.sensors.see_density({"a": 3.0, "B": 3.1, "DOCK": 0.0, "Z": 1.0})
    assert robot.status["soft"] == ["A"] and "Z" in robot.status["unknown"][0]
    robot.sensors.see_density({"A": math.nan})
    assert robot.status["soft"] == robot.status["unknown"] == []


@pytest.mark.parametrize(("graph", "image"), [("depot", "depot"), ("turtlebot3", "tb3_sandbox")])
def test_nav2s_graphs_lose_nothing_to_their_own_maps(rig, shared_data, graph, image):
    world = load_world(shared_data / "nav2" / f"{graph}.geojson")
    grid = load_map(shared_data / "maps" / f"{image}.yaml")
    robot = rig(world)
    robot.sensors.see_grid("occupancy", grid)
    assert robot.status["constraints"] == []
    farthest = world.places[np.argmax(np.hypot(*(world.xy - robot.at).T))]
    mission = robot.go(farthest)
    assert ending(mission) == ARRIVED and mission["replans"] == 0
    assert grid.under(np.array(robot.track)).max() < 99

    shifted = Pose(grid.origin.x + 0.5, grid.origin.y + 0.5)
    robot.sensors.see_grid("occupancy", Grid(grid.cells, grid.resolution, shifted))
    assert robot.status["constraints"]
