"""The operations that the page reads."""

import base64
import io
import math
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timezone
from functools import cache

import jsonschema
import numpy as np
import pytest
from PIL import Image

from benchmarks.graphs import lattice
from worldbrain_ros import Brain, BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.formats.spec import WorldSpec, world_from_spec
from worldbrain_ros.operations.handlers.console.overview import MOST_BLOCKED
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.mission import runner
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.store.journal.journal import Journal

READS = ("overview", "world_layer", "grid_layer", "past_work", "work_record")


@pytest.fixture
def sim(tmp_path):
    with closing(Simulation(state_dir=tmp_path)) as sim:
        yield sim


@cache
def validator(tool):
    return jsonschema.Draft202012Validator(OPERATIONS[tool].output_schema())


def read(sim, tool, **arguments):
    answer = sim.brain.call(tool, arguments)
    validator(tool).validate(answer)
    return answer


def drive(sim, goal):
    mission = sim.brain.call("execute", {"goal": goal})
    sim.run_until_idle()
    return mission["id"]


def do_job(sim, **job):
    job_id = sim.brain.call("submit_job", job)["id"]
    for _ in range(5000):
        if not sim.brain.runtime.jobs.live:
            break
        sim.step()
    return job_id


def changed(sim, act):
    before = read(sim, "overview")["versions"]
    act()
    return {name for name, now in read(sim, "overview")["versions"].items() if now != before[name]}


@pytest.mark.parametrize("tool", READS)
def test_no_agent_may_call_them(tool):
    with Brain() as brain, pytest.raises(BrainError, match="operator alone"):
        brain.call(tool, {}, Caller("agent"))


def test_they_answer_without_a_robot():
    with Brain() as brain:
        state = brain.call("overview")
        assert (state["route"], state["job"], state["status"]["carrier"]) == ([], None, "none")
        assert brain.call("grid_layer")["png"] is None
        assert brain.call("past_work") == {"items": [], "next_before": None}


def test_the_overview_has_what_is_left_of_the_route_and_the_job(sim):
    sim.brain.call("set_closures", {"edges": [["CHARGE", "B"]]})
    job = sim.brain.call("submit_job", {"stops": ["C"]})
    for _ in range(10):
        sim.step()
    state = read(sim, "overview")
    assert state["status"] == sim.brain.call("status")
    at = [state["status"]["pose"][axis] for axis in "xy"]
    assert state["route"] == [at, [2, 1.5], [4, 0]] and state["blocked"] == [[[0, 0], [2, 0]]]
    assert state["job"]["id"] == state["queue"][0]["id"] == job["id"]
    sim.run_until_idle()
    sim.step()
    state = read(sim, "overview")
    assert (state["route"], state["job"], state["queue"]) == ([], None, [])


def test_a_version_changes_only_with_its_layer(sim):
    def see(value):
        grid = Grid(np.full((4, 4), value, np.int8), 1.0, Pose(20, 20))
        return lambda: sim.sensors.see_grid("occupancy", grid)

    assert changed(sim, sim.step) == set()
    assert [changed(sim, see(value)) for value in (0, 0, 100)] == [{"grid"}, set(), {"grid"}]
    assert changed(sim, lambda: drive(sim, "B")) == {"history"}
    rename = {"place": "A", "to": "Z"}
    assert changed(sim, lambda: sim.brain.call("rename_place", rename)) == {"world", "history"}


def test_the_rules_version_follows_what_is_in_force():
    noon = datetime(2030, 1, 7, 12, tzinfo=timezone.utc).timestamp()
    with closing(Simulation(settings={"timezone": "UTC"}, epoch=noon)) as sim:
        rule = {"kind": "closed", "places": ["A"], "reason": "Wet"}
        later = rule | {"hours": [{"between": ["12:01", "12:02"]}]}
        assert "rules" in changed(sim, lambda: sim.brain.call("add_rule", later))
        waits = [changed(sim, lambda: sim.step(35)) - {"history"} for _ in range(4)]
        assert waits == [set(), {"rules"}, set(), {"rules"}]
        (added,) = sim.brain.call("list_rules")["rules"]
        assert "rules" in changed(sim, lambda: sim.brain.call("remove_rule", {"id": added["id"]}))


def test_a_route_that_awaits_approval_is_shown_and_its_record_verifies(sim):
    sim.brain.call("add_rule", {"kind": "ask", "places": ["C"], "reason": "Lab"})
    mission = sim.brain.call("execute", {"goal": "C", "purpose": "Samples"}, Caller("agent"))
    state = read(sim, "overview")
    assert state["status"]["approval"] and state["route"] == [[0, 0], [2, 0], [4, 0]]
    sim.brain.call("deny", {"id": mission["id"]})
    record = read(sim, "work_record", id=mission["id"])
    assert record["verifies"] and read(sim, "past_work")["items"] == [record["item"]]
    assert (record["item"]["code"], record["item"]["purpose"]) == ("denied", "Samples")


def test_a_large_world_is_whole_in_its_layer_and_cut_short_in_the_overview():
    with closing(Simulation(lattice(5041))) as sim:
        cells = np.zeros((720, 720), np.int8)
        cells[:, 10::20] = 100  # walls between the columns of places
        sim.sensors.see_grid("occupancy", Grid(cells, 0.1, Pose(-0.5, -0.5)))
        layer = sim.brain.call("world_layer")
        assert (len(layer["places"]), len(layer["edges"])) == (5041, 2 * 70 * 71)
        assert len(sim.brain.call("overview")["blocked"]) == MOST_BLOCKED


def test_the_world_layer_has_the_robots_floor():
    world = {
        "nodes": ["up", "dock", "nowhere", "hall"],
        "coord": {"up": [0, 0], "dock": [0, 0], "hall": [3, 4]},
        "floor": {"up": "2", "dock": "1", "nowhere": "1", "hall": "1"},
        "edges": [{"from": "hall", "to": to, "w": 1, "both": True} for to in ("dock", "up")],
        "docks": ["dock"],
        "keepout": [{"name": "pit", "x": 9, "y": 9, "radius": 2}],
    }
    with closing(Simulation(world_from_spec(WorldSpec.model_validate(world)))) as sim:
        layer = read(sim, "world_layer")
    assert layer["places"] == [["dock", 0, 0], ["nowhere", None, None], ["hall", 3, 4]]
    assert (layer["edges"], layer["docks"], layer["keepouts"]) == ([[0, 2]], [0], [[9, 9, 2]])


@pytest.mark.parametrize(("yaw", "width"), [(0, 60), (math.pi / 2, 60), (-0.6, 60), (0, 5000)])
def test_each_cell_is_drawn_where_it_lies_in_the_world(sim, yaw, width):
    cells = np.zeros((40, width), np.int8)
    cells[6:12, 42:48], cells[30:, :10], cells[:, 25] = 100, -1, 100 * (width > 60)
    grid = Grid(cells, 0.05, Pose(30, -7, yaw))
    sim.sensors.see_grid("occupancy", grid)
    layer = read(sim, "grid_layer")
    picture = Image.open(io.BytesIO(base64.b64decode(layer["png"])))
    (left, bottom), (right, top) = layer["corners"]

    def alpha(column, row):
        x, y = grid.to_world(np.array([(column + 0.5, row + 0.5)]))[0]
        across, down = (x - left) / (right - left), (top - y) / (top - bottom)
        return picture.getpixel((int(across * picture.width), int(down * picture.height)))[1]

    assert picture.mode == "LA" and max(picture.size) <= 2048
    assert (alpha(45, 9), alpha(45, 30), alpha(4, 4)) == (255, 0, 0) and 0 < alpha(4, 35) < 100
    assert alpha(25, 20) == 255 * (width > 60)  # A thin wall outlives shrinking.


def test_past_work_lists_each_once_newest_first(sim):
    first, job = drive(sim, "A"), do_job(sim, stops=["B", "C"], name="Round", purpose="Post")
    refused = sim.brain.call("execute", {"goal": "Mars"}, Caller("agent", "a"))["id"]
    impossible = do_job(sim, stops=["A"], hard=["A"])
    sim.brain.call("submit_job", {"stops": ["A"], "start_at": "03:00"})
    items = read(sim, "past_work")["items"]
    assert [(i["id"], i["type"], i["title"], i["state"]) for i in items] == [
        (impossible, "job", "Stops at A", "refused"),
        (refused, "mission", "To Mars", "refused"),
        (job, "job", "Round", "succeeded"),
        (first, "mission", "To A", "succeeded"),
    ]
    assert (items[1]["caller"], items[2]["purpose"]) == ("agent:a", "Post")
    for item in items:
        record = read(sim, "work_record", id=item["id"])
        assert record["verifies"] and record["item"] == item
    sim.brain.call("rename_place", {"place": "B", "to": "Z"})
    record = read(sim, "work_record", id=job)
    assert (record["places"], record["route"]) == (["A", "B", "C"], [[2, 1.5], [2, 0], [4, 0]])
    assert {"job_plan", "decision", "arrival"} <= {each["kind"] for each in record["records"]}
    with pytest.raises(BrainError, match="no mission or job 'x'"):
        read(sim, "work_record", id="x")


def test_the_pages_of_past_work_reach_into_the_archives(sim, tmp_path):
    storage = sim.brain.runtime.storage
    storage.journal = Journal(storage.db, most_records=8)
    done = [drive(sim, goal) for goal in ("B", "C", "C", "C", "B")]
    storage.journal.settle()
    listed, page = [], {"next_before": None}
    while not listed or page["next_before"]:
        page = read(sim, "past_work", before=page["next_before"], limit=2)
        listed += [item["id"] for item in page["items"]]
    assert listed == done[::-1]
    assert all(read(sim, "work_record", id=each)["verifies"] for each in done)
    min((tmp_path / "journal").glob("*.gz")).unlink()
    verdicts = [read(sim, "work_record", id=each)["verifies"] for each in (done[0], done[-1])]
    assert verdicts == [False, True]  # The chain is checked from a mission's first archive on.


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """A state folder, and the ids of the mission and the job in it."""
    with closing(Simulation(state_dir=(folder := tmp_path_factory.mktemp("worked")))) as sim:
        work = [drive(sim, "B"), do_job(sim, stops=["C"])]
        assert all(read(sim, "work_record", id=each)["verifies"] for each in work)
    return folder, work


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE records SET body = replace(body, 'Planned', 'Plotted')",
        "UPDATE records SET body = '{' WHERE kind LIKE '%arrival%'",
        "DELETE FROM records WHERE kind LIKE '%start%'",
        "DELETE FROM blobs",
        "DELETE FROM records",
    ],
)
def test_a_tampered_record_does_not_verify(worked, tmp_path, tampering):
    folder, work = worked
    with Brain(state_dir=shutil.copytree(folder, tmp_path / "copy")) as brain:
        with brain.runtime.storage.db.write():
            brain.runtime.storage.db.execute(tampering)
        records, listed = (
            [brain.call("work_record", {"id": i}) for i in work],
            brain.call("past_work"),
        )
    assert not any(record["verifies"] for record in records)
    assert all("fails its checks" in record["verdict"] for record in records)
    assert tampering == "DELETE FROM records" or len(listed["items"]) == 2


def test_a_sound_chain_does_not_vouch_for_a_decision_that_replay_would_not_make(sim, monkeypatch):
    decide = runner.decide
    monkeypatch.setattr(runner, "decide", lambda s, order: replace(decide(s, order), cost=0.1))
    mission = drive(sim, "C")
    assert sim.brain.runtime.storage.journal.verify().ok
    record = read(sim, "work_record", id=mission)
    assert not record["verifies"] and "cost" in record["verdict"]
