"""Conversions, through the serialisation that DDS uses, which is where an int goes wrong."""

import json
import math
import random
from array import array

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from worldbrain_interfaces.srv import Learn, Reason

from worldbrain_ros import Brain
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.ros import conversions
from worldbrain_ros.sim.simulation import Simulation


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize("pose", [Pose(3, -4, 0), Pose(np.float32(1.5), 2.25, -3.0)])
def test_a_pose_round_trips(pose):
    back = conversions.pose_from_ros(sent(conversions.pose_to_ros(pose)))
    assert (back.x, back.y, back.yaw) == pytest.approx((pose.x, pose.y, pose.yaw))


def test_yaw_agrees_with_scipy_for_tilted_quaternions_of_any_length():
    draw = random.Random(0)
    for _ in range(200):
        x, y, z, w = (draw.uniform(-3, 3) for _ in range(4))
        yaw = Rotation.from_quat([x, y, z, w]).as_euler("ZYX")[0]
        assert conversions.yaw_from_ros(Quaternion(x=x, y=y, z=z, w=w)) == pytest.approx(yaw)


def test_a_path_round_trips_to_its_first_leg():
    simulation = Simulation()
    try:
        simulation.brain.call("execute", {"goal": "C", "via": ["A"]})
        legs = simulation.brain.runtime.runner.state.running.plan.legs
    finally:
        simulation.close()
    first, last, none = (
        conversions.course_from_ros(sent(conversions.path_to_ros(legs[start:], Header())))
        for start in (-2, -1, len(legs))
    )
    assert (first.start, first.end, first.then, first.heading) == ((0, 0), (2, 1.5), (4, 0), None)
    assert (last.start, last.end, last.then) == ((2, 1.5), (4, 0), None)
    assert last.heading == pytest.approx(math.atan2(-1.5, 2)) and none is None


def test_a_grid_keeps_its_rows_and_its_resolution():
    message = OccupancyGrid(data=array("b", [0, 1, 2, -1, 99, 100]))
    message.info.width, message.info.height, message.info.resolution = 3, 2, 0.05
    grid = conversions.grid_from_ros(sent(message))
    assert (grid.cells.tolist(), grid.resolution) == ([[0, 1, 2], [-1, 99, 100]], 0.05)


@pytest.mark.parametrize(
    ("z", "w", "load_time", "yaw"),
    [
        (1, 1, (1_700_000_000, 0), 0),  # map_server's
        (1, 1, (0, 5000), 0),  # the same, just after a simulation's start
        (1, 1, (0, 0), math.pi / 2),
        (1, 1, (-1, 5000), math.pi / 2),  # sim_carrier's
        (0, 0, (0, 0), 0),
        (math.nan, math.nan, (0, 0), 0),
    ],
)
def test_a_grid_is_turned_unless_it_is_a_loaded_map_or_has_no_yaw(z, w, load_time, yaw):
    message = OccupancyGrid(data=array("b", [0]))
    info = message.info
    info.width, info.height, info.resolution, info.origin.position.x = 1, 1, 0.05, 3.0
    info.origin.orientation = Quaternion(z=float(z), w=float(w))
    info.map_load_time.sec, info.map_load_time.nanosec = load_time
    assert conversions.grid_from_ros(sent(message)).origin == Pose(3, 0, yaw)


def test_a_mission_carries_any_text():
    with Brain() as brain:
        mission = brain.call("execute", {"goal": "C"}) | {"reason": "é\0\ud800"}
    message = sent(conversions.mission_to_ros(mission, Header()))
    assert (message.state, message.reason) == ("refused", "é\\x00\\ud800")
    assert json.loads(message.json) == mission


def test_a_typed_reason_loses_nothing_of_the_answer():
    with Brain() as brain:
        answer = brain.call("reason", {"goal": "C", "hard": ["A"], "soft": ["B"]})
    conversions.fill_reason(response := Reason.Response(), answer)
    response = sent(response)
    rest = json.loads(response.json)
    for key in answer.keys() - {"steps"}:
        assert (rest[key] if key in rest else getattr(response, key)) == answer[key]
    for step, typed in zip(answer["steps"], response.steps, strict=True):
        assert {key: getattr(typed, key) for key in step} == step


def test_a_whole_number_in_a_float_field_survives():
    updated = [{"transition": "A→C", "confidence": 1, "added later": True}]
    answer = {"note": "", "updated": updated, "knowledgeBaseSize": 5}
    conversions.fill_learn(response := Learn.Response(), answer)
    assert sent(response).updated[0].confidence == 1
