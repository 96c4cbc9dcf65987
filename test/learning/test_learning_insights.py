"""Learning from missions that the simulated robot drove and the brain recorded."""

import json
from contextlib import closing

import jsonschema
import numpy as np
import pytest

from worldbrain_ros.brain import Brain
from worldbrain_ros.cli.main import main
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

SETTINGS = {"mission.progress_timeout_s": 5.0}


def drive(sim, goal, stuck=False, **more):
    """A stuck robot stands still until it gives up its first edge."""
    started = sim.brain.call("execute", {"goal": goal, **more})
    while sim.runner.state.running:
        sim.course = None if stuck and not sim.runner.state.running.replans else sim.course
        sim.step(0.25)
    return sim.brain.call("status")["mission"] | {"planned": started["path"]}


def crowd(sim, level):
    sim.sensors.see_grid("occupancy", Grid(np.full((20, 32), level, np.int8), 0.25, Pose(-2, -2)))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Shuttling between CHARGE and B, where the robot always gets stuck if it is crowded."""
    folder = tmp_path_factory.mktemp("state")
    with closing(Simulation(None, folder, SETTINGS | {"cost.failure": 0.0})) as sim:
        for trip in range(72):
            crowded = trip % 6 < 3
            crowd(sim, 40 if crowded else 5)
            goal = "B" if sim.brain.call("status")["place"] == "CHARGE" else "CHARGE"
            drive(sim, goal, stuck=crowded, hard=["A", "C"] if not crowded else [])
    return folder


@pytest.fixture
def ask(state):
    def ask(question, **arguments):
        response = brain.call("insights", {"question": question, **arguments})
        jsonschema.validate(response, OPERATIONS["insights"].output_schema())
        assert len(json.dumps(response, allow_nan=False)) < 4000
        return response

    with Brain(state_dir=state) as brain:
        ask.brain = brain
        yield ask


def test_a_failure_on_the_robot_changes_the_route_and_replays_exactly():
    with closing(Simulation(settings=SETTINGS)) as sim:
        assert drive(sim, "C", stuck=True)["planned"] == ["CHARGE", "B", "C"]
        drive(sim, "CHARGE")
        assert drive(sim, "C")["planned"] == ["CHARGE", "A", "C"]
        replayed = list(replay(sim.brain.runtime.storage.journal))
        assert len(replayed) > 10 and not any(each.problem for each in replayed)


def test_forecasts_come_to_match_the_robot():
    with closing(Simulation(cell=CellSettings(percent_per_metre=0.3))) as sim:
        errors = []
        for goal in ["C", "CHARGE"] * 6:
            made = sim.brain.call("reason", {"goal": goal})["forecast"]
            time, charge = sim.time, sim.robot.cell.percent
            drive(sim, goal)
            truth = {"seconds": sim.time - time, "charge": charge - sim.robot.cell.percent}
            errors.append([abs(made[key]["mean"] / truth[key] - 1) for key in truth])
    assert errors[0][1] > 0.5 and np.max(errors[-2:]) < 0.1 and made["learned"]
    assert all(made[key]["low"] <= truth[key] <= made[key]["high"] for key in truth)


def test_reliability_counts_observed_runs_only(ask):
    before = ask("reliability", path=["charge", "B"])["reliability"]
    assert 0 < before["lower_bound"] < before["observed"] < 1
    ask.brain.call("learn", {"path": ["C", "A"], "success": True})
    assert ask("reliability", path=["C", "A"])["reliability"]["edges"][0]["runs"] == 0


def test_causes_and_rules_find_the_crowd(ask):
    assert "occupancy" in ask("causes", path=["CHARGE", "B"])["answer"].split(".")[0]
    assert "occupancy >= 10" in ask("rules")["rules"]["rules"][0]["when"]


def test_similar_missions_share_route_and_crowding(ask):
    first, *others = ask("similar", path=["CHARGE", "B"])["similar"]["missions"]
    assert len(others) == 9 and first["path"] == ["CHARGE", "B"]
    for match in ask("similar", mission=first["id"], limit=3)["similar"]["missions"]:
        assert match["id"] != first["id"] and match["occupancy"] == first["occupancy"]
    assert ask("similar")["similar"]["searched"] == 72


def test_the_index_follows_new_missions():
    with closing(Simulation()) as sim:
        for count, goal in enumerate(["B", "CHARGE", "B"]):
            assert (
                sim.brain.call("insights", {"question": "similar"})["similar"]["searched"] == count
            )
            drive(sim, goal)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"question": "reliability"}, "needs a route"),
        ({"question": "reliability", "path": ["A"]}, "one place"),
        ({"question": "reliability", "path": ["CHARGE", "C"]}, "no edge CHARGE→C"),
        ({"question": "reliability", "path": ["A", "Z"]}, "is not a place"),
        ({"question": "causes", "path": ["A", "B", "C"]}, "one edge"),
        ({"question": "causes", "path": ["A", "B"], "versus": ["a", "b"]}, "same edge"),
        ({"question": "rules", "path": ["A", "B"]}, "no use for rules"),
        ({"question": "similar", "mission": "nope"}, "not the id"),
    ],
)
def test_a_bad_question_is_told_why(arguments, message):
    with Brain() as brain, pytest.raises(BrainError, match=message):
        brain.call("insights", arguments)


def test_the_command_prints_sentences_or_json(state, capsys):
    assert main(["insights", "rules", "--state", str(state)]) == 0
    assert "held_out_accuracy" in capsys.readouterr().out
    assert main(["insights", "reliability", "B", "CHARGE", "--json", "--state", str(state)]) == 0
    assert json.loads(capsys.readouterr().out)["reliability"]["lower_bound"] > 0


def test_the_command_says_when_it_is_looking_in_the_wrong_place(state, tmp_path, capsys):
    (world := tmp_path / "annex.yaml").write_text("nodes: [A]\nedges: []\n")
    assert main(["insights", "rules", "--state", str(state), "--world", str(world)]) == 0
    assert "This world is annex. There are runs in: default." in capsys.readouterr().out
    assert main(["insights", "rules", "--state", str(tmp_path / "typo")]) == 1
    assert not (tmp_path / "typo").exists()
