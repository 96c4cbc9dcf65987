"""A call that is refused for lack of access is on record, and a flood of them costs little."""

import itertools
import json
from contextlib import closing

import pytest

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.recording.refusals import RefusalLog
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.sim.simulation import Simulation


class Robot(Simulation):
    kind = "ros"  # so that agent_access applies


@pytest.fixture
def brain(tmp_path):
    with closing(Robot(None, tmp_path, {"agent_access": "observe"})) as robot:
        yield robot.brain


def refuse(brain, tool, arguments=None, agent="one"):
    with pytest.raises(BrainError) as error:
        brain.call(tool, arguments, Caller("agent", agent))
    assert error.value.code == "forbidden"


def records(brain):
    return [r for r in brain.runtime.storage.journal.records() if r.kind == "refusal"]


@pytest.mark.parametrize("arguments", [{"goal": "C"}, '{"goal": "C"}'])
def test_history_shows_who_tried_what(brain, arguments):
    refuse(brain, "execute", arguments)
    [record] = brain.call("history")["records"]
    assert (record["kind"], record["caller"]) == ("refusal", "agent:one")
    assert 'execute {"goal": "C"}' in record["summary"] and "repeats" not in record
    assert list(replay(brain.runtime.storage.journal)) == []


def test_a_refusal_by_a_handler_is_recorded_too():
    with closing(Simulation()) as sim:
        refuse(sim.brain, "remove_place", {"place": "CHARGE"})
        [record] = sim.brain.call("history", {"kind": "refusal"})["records"]
    assert "remove_place" in record["summary"] and "docks" in record["summary"]


@pytest.mark.parametrize(
    "arguments",
    ["\x1b[2J\n\0\ud800" * 10**5, {"\u202e": ["😀" * 10**5] * 10**5}, {"a": 10**5000}, {(): {1}}],
    ids=["text", "huge", "integer", "not JSON"],
)
def test_the_excerpt_is_short_and_printable(brain, arguments):
    refuse(brain, "set_world", arguments, agent="\x1b" * 1000)
    [record] = brain.call("history")["records"]
    shown = record["caller"] + record["summary"]
    assert shown.isprintable() and len(shown) < 350


def test_a_full_disk_changes_nothing_for_the_caller_and_the_record_waits(brain):
    db = brain.runtime.storage.db
    db._writer.execute("PRAGMA query_only = ON")
    refuse(brain, "release")
    assert brain.call("history")["records"] == []
    db._writer.execute("PRAGMA query_only = OFF")
    assert len(brain.call("history")["records"]) == 1


def test_a_flood_hides_no_first_try_and_what_is_left_out_is_counted_at_close(tmp_path):
    with Brain(state_dir=tmp_path) as brain:
        for _ in range(500):
            refuse(brain, "release")
        refuse(brain, "release", agent="two")
        assert "left out" in brain.call("history")["records"][0]["summary"]
        for number in range(500):
            refuse(brain, "release", agent=str(number))
        refuse(brain, "set_closures")
    with Brain(state_dir=tmp_path) as brain:
        found = records(brain)
    tries = [(r.caller, r.data["tool"]) for r in found if "tool" in r.data]
    assert {("agent:two", "release"), ("agent:one", "set_closures")} <= set(tries)
    assert len(tries) < 60
    assert len(tries) + sum(r.data.get("left_out", 0) for r in found) == 1002


def test_the_worst_flood_costs_under_two_megabytes_a_day():
    now, ids, hours = 0.0, itertools.count(), 3
    tools = [name for name, operation in OPERATIONS.items() if operation.level != "observe"]
    with Brain() as brain:
        storage = brain.runtime.storage
        log = RefusalLog(storage, lambda: now)
        while (now := now + 10) < hours * 3600:
            for tool in tools:
                log.add(Caller("agent", f"{next(ids)}" + '"' * 64), tool, '"' * 200, "x" * 200)
            log.count_left_out()
        storage.try_flush()
        stored = [body for (body,) in storage.db.query("SELECT body FROM records")]
    assert sum("left_out" in json.loads(body)["data"] for body in stored) >= hours
    assert 0 < sum(map(len, stored)) * 24 / hours < 2e6
