"""The answers to "how long will it take?" and "what did you do?", and their brief forms."""

import json
import random
import time
from contextlib import closing

import jsonschema
import pytest

from testbed.answers import brief_answers, busy_site
from testbed.data import ROOT
from worldbrain_ros import Brain, BrainError
from worldbrain_ros.agent.listing import output_schema
from worldbrain_ros.core.times import iso
from worldbrain_ros.operations.table import TOOLS
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

WAREHOUSE = ROOT / "config/worlds/warehouse.yaml"


@pytest.mark.parametrize("seed", range(6))
def test_the_charge_needed_is_where_execute_stops_refusing(seed):
    rng = random.Random(seed)
    settings = {"battery.percent_per_metre": rng.uniform(0.1, 1.5)}
    with Brain(WAREHOUSE, None, settings) as paper:
        goal = rng.choice(paper.call("world_info")["nodes"][1:])
        needed = paper.call("reason", {"goal": goal})["charge_needed"]
    for percent, enough in ((needed - 0.2, False), (needed + 0.01, True)):
        cell = CellSettings(initial_percent=percent)
        with closing(Simulation(WAREHOUSE, None, settings, cell=cell)) as sim:
            told = sim.brain.call("reason", {"goal": goal})
            mission = sim.brain.call("execute", {"goal": goal})
        assert told["enough_charge"] is enough is (mission["state"] == "running")
    assert told["eta_s"] == pytest.approx(mission["eta_s"], abs=0.2)


def test_a_low_battery_is_not_enough_to_leave_one_dock_for_another():
    cell = CellSettings(initial_percent=15)
    with closing(Simulation(None, None, {"docks": ["CHARGE", "C"]}, cell=cell)) as sim:
        told = sim.brain.call("reason", {"goal": "C"})
        assert sim.brain.call("execute", {"goal": "C"})["code"] == "battery_low"
    assert (told["enough_charge"], told["charge_needed"]) == (False, 30)


def test_history_keeps_to_a_span_of_time_across_pages():
    with Brain() as brain:
        storage, now = brain.runtime.storage, round(time.time())
        times = [now - 600 * n for n in range(100, 0, -1)]
        with storage.write():
            for at in times:
                storage.record("outcome", "robot", str(at), {}, when=at)
        for since, until in ((times[10], times[70] + 1), (times[0] - 5, now), (now, now)):
            asked, read = {"since": iso(since, None), "until": iso(until, None), "limit": 7}, []
            for _ in range(20):
                page = brain.call("history", asked)
                read += [int(record["summary"]) for record in page["records"]]
                if not (asked := asked | {"before": page["next_before"]})["before"]:
                    break
            assert read == [at for at in times[::-1] if since <= at <= until]
        clock = time.strftime("%H:%M:%S", time.localtime(times[-3]))
        assert len(brain.call("history", {"since": clock})["records"]) == 3
        with pytest.raises(BrainError, match="since: 'this morning'"):
            brain.call("history", {"since": "this morning"})


def test_a_refusal_says_what_makes_a_place_a_candidate():
    with Brain(ROOT / "testbed/trial/site.yaml") as brain:
        printer, coffee = (
            brain.call("reason", {"goal": g})["reason"][0] for g in ("printer", "coffee")
        )
    assert "Workshop (described as 'Has the 3D printer.')" in printer
    assert "Kitchen (tagged coffee, fridge)" in coffee


@pytest.fixture(scope="module")
def answers():
    with closing(busy_site()) as sim:
        return list(brief_answers(sim))


def test_each_brief_answer_is_about_2_kb_and_fits_the_schema(answers):
    assert {name for name, tool in TOOLS.items() if tool.bulk is not None} <= {
        a[0] for a in answers
    }
    for name, _, short in answers:
        assert len(json.dumps(short, separators=(",", ":"))) < 2600, name
        jsonschema.validate(short, output_schema(TOOLS[name]))


def test_a_brief_answer_says_what_it_has_left_out(answers):
    (info, brief_info), (plan, brief_plan), (job, brief_job) = (
        next(pair for name, *pair in answers if name == wanted)
        for wanted in ("world_info", "reason", "jobs")
    )
    assert "omitted" not in info and brief_info["omitted"]["edges"] == len(info["edges"])
    assert (brief_info["nodes"], brief_info["next_offset"]) == (info["nodes"], info["next_offset"])
    assert brief_plan["eta_s"] == plan["eta_s"] and "steps" not in brief_plan
    stops, shown = job["job"]["stops"], brief_job["job"]["stops"]
    assert stops[0]["state"] == "succeeded" and shown[0] == next(
        s for s in stops if s["state"] != "succeeded"
    )
    assert len(shown) + brief_job["omitted"]["job.stops"] == len(stops)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("execute", {"goal": "aisle"}),
        ("execute", {"goal": "packing", "hard": ["aisle 1", "aisle"]}),
        ("reason", {"goal": "aisle"}),
        ("plan_job", {"stops": ["packing", "aisle"]}),
        ("submit_job", {"stops": ["packing", "aisle"]}),
    ],
)
def test_an_unclear_name_moves_nothing_and_gives_the_candidates(tool, arguments):
    with closing(Simulation(WAREHOUSE)) as sim:
        answer = sim.brain.call(tool, arguments)
        sim.step()
        assert answer["code"] == "unknown_place" and sim.runner.state.running is None
    assert answer["candidates"][:3] == ["AISLE_1", "AISLE_2", "AISLE_3"]
