"""Answers about a robot that stands between places agree with what execute then does."""

from contextlib import closing

import pytest

from worldbrain_ros import BrainError
from worldbrain_ros.cli.main import main
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.sim.simulation import Simulation


def on_a_corridor(x, y=0, both=True, charge=100):
    """CHARGE (0,0) to FAR (100,0), with the robot at (x, y)."""
    edges = [{"from": "CHARGE", "to": "FAR", "both": both}]
    coord = {"CHARGE": [0, 0], "FAR": [100, 0]}
    sim = Simulation(
        world_from_spec(parse_spec({"nodes": list(coord), "edges": edges, "coord": coord}))
    )
    sim.robot.pose, sim.robot.cell.percent = Pose(x, y), charge
    sim.step()
    sim.step()  # A jump in charge is believed once a second sample agrees.
    return closing(sim)


@pytest.mark.parametrize(
    ("robot", "arguments", "code"),
    [
        ({"x": 62}, {"goal": "FAR", "hard": ["FAR"]}, "blocked"),
        ({"x": 27, "both": False}, {"goal": "CHARGE"}, "no_route"),
        ({"x": 62, "both": False}, {"goal": "FAR", "hard": ["FAR"]}, "blocked"),
        ({"x": 62, "both": False, "charge": 10}, {"goal": "FAR"}, "battery_low"),
    ],
)
def test_a_goal_out_of_reach_is_never_optimal_for_being_the_nearest_place(robot, arguments, code):
    with on_a_corridor(**robot) as sim:
        call = sim.brain.call
        assert [call("reason", arguments)[key] for key in ("status", "code")] == ["unknown", code]
        assert call("what_if", arguments)["supposed"]["code"] == code
        assert call("audit", arguments)["status"] == "warning"
        assert call("execute", arguments)["code"] == code


def test_the_way_to_the_first_place_counts_in_the_forecast_and_the_charge():
    with on_a_corridor(30, charge=21) as sim:
        assert sim.brain.call("reason", {"goal": "FAR"})["forecast"]["metres"] == 70
        assert sim.brain.call("audit", {"goal": "FAR"})["summary"]["charge_covered"] is False
        assert sim.brain.call("execute", {"goal": "FAR"})["code"] == "insufficient_charge"


def test_a_robot_off_the_graph_gets_an_answer_that_says_so():
    with on_a_corridor(90, 30) as sim:
        assert "farther from every edge" in sim.brain.call("reason", {"goal": "FAR"})["unknown"][0]
        assert sim.brain.call("reason", {"goal": "FAR", "hard": ["FAR"]})["status"] == "unknown"


def test_an_old_arrival_does_not_pass_for_a_new_one():
    with closing(Simulation()) as sim:
        sim.brain.call("execute", {"goal": "C", "request_id": "1"})
        sim.run_until_idle()
        assert "nothing new" in sim.brain.call("execute", {"goal": "c", "request_id": "1"})["note"]
        with pytest.raises(BrainError, match="request_id: it was used for a mission to C"):
            sim.brain.call("execute", {"goal": "A", "request_id": "1"})

        sim.brain.call("execute", {"goal": "A"})
        sim.robot.cell.percent = 15
        sim.run_until_idle()
        assert "own return" in sim.brain.call("status")["note"]


def test_a_stop_that_reaches_no_robot_says_so(tmp_path, caplog):
    assert main(["call", "stop", "--state", str(tmp_path)]) == 0
    assert "Add --ros" in caplog.text


def test_a_stop_that_forgot_to_name_its_robot_fails(capsys):
    assert main(["call", "stop"]) == 1
    assert "Nothing was stopped. Add --ros" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["audit", "report"])
def test_no_output_replaces_the_world_file(tmp_path, command):
    (world := tmp_path / "site.yaml").write_text(text := "nodes: [A]\nedges: []\n")
    options = ["--world", str(world), "--out", str(world), "--state", str(tmp_path / "state")]
    assert main([command, "--goal", "A", *options]) == 1
    assert world.read_text() == text
