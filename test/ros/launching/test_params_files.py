"""What launch files hand to their nodes. Needs no launch_ros."""

from pathlib import Path

import pytest
import rclpy

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.robot.steering import SteeringSettings
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.ros.params_files import ParamsFile, as_ros_arguments, parameters_for
from worldbrain_ros.ros.settings import FollowerSettings, InputSettings, NodeSettings
from worldbrain_ros.sim.robot import CellSettings, starting_point

CONFIG = Path(__file__).resolve().parents[3] / "config"
GROUPS = {
    "worldbrain": (NodeSettings, Settings, InputSettings),
    "waypoint_follower": (FollowerSettings, SteeringSettings, InputSettings),
    "sim_battery": (CellSettings, InputSettings),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "params.yaml").write_text(text)
        return ParamsFile.read(tmp_path / "params.yaml")

    return read


def test_a_later_wildcard_beats_an_earlier_name_and_within_a_file_the_name_wins(read):
    ours = read("worldbrain: {ros__parameters: {battery: {low: 1, resume: 1}, floor: a}}")
    theirs = read(
        "r1: {worldbrain: {ros__parameters: {battery.resume: 3, world: w, pose.source: tf}}}\n"
        "/r2/worldbrain: {ros__parameters: {floor: b}}\n"
        "/**: {ros__parameters: {battery: {low: 2, resume: 2}}}\n"
    )
    shared = {"battery.low": 2, "world": "w"}
    node = parameters_for([ours, theirs], "/r1", "worldbrain")
    assert node == {**shared, "battery.resume": 3, "floor": "a", "pose.source": "tf"}
    assert parameters_for([ours, theirs], "/r1", "sim_carrier") == {**shared, "battery.resume": 2}


@pytest.mark.parametrize(
    "text", ["", "[1]", "a: [", "world: x", "ros__parameters: {a: 1}", "worldbrain: {docks: [A]}"]
)
def test_a_file_that_is_not_a_parameter_file_is_named(read, text):
    with pytest.raises(BrainError, match=r"params_file .*params\.yaml"):
        read(text)


def test_ros_reads_each_value_back_with_its_type():
    values = {"a": "007", "b": "1e3", "c": "y", "d": '/my maps/Zoë: #1\'s "x".yaml', "e": 1e-07}
    values |= {"f": True, "g": 12, "h": ["12", "a, b"]}
    context = rclpy.Context()
    words = as_ros_arguments({**values, "mixed": [12, "A"], "empty": []})
    rclpy.init(args=["--ros-args", *words], context=context)
    node = rclpy.create_node(
        "reader", context=context, automatically_declare_parameters_from_overrides=True
    )
    read = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
    node.destroy_node()
    context.shutdown()
    assert {name: read[name] for name in values} == values
    assert read["mixed"] == ["12", "A"] and "empty" not in read


@pytest.mark.parametrize("name", ["worldbrain", "sim", "gazebo", "turtlesim"])
def test_our_settings_name_real_parameters_and_are_in_range(name):
    file = ParamsFile.read(CONFIG / f"{name}.yaml")
    assert {pattern for pattern, _ in file.sections} <= {"/**", *GROUPS}
    for node, groups in GROUPS.items():
        values, known = file.of("/", node), {"use_sim_time"}
        for group in groups:
            known |= (own := dict(group.fields()).keys())
            group.parse({key: values[key] for key in own & values.keys()})
        assert values.keys() <= known


def test_the_turtle_starts_on_the_dock_and_every_place_is_in_its_field():
    world = load_world(CONFIG / "worlds/turtlesim.yaml")
    assert starting_point(world) == pytest.approx((5.544, 5.544), abs=0.01)
    assert world.xy.min() > 1 and world.xy.max() < 10
