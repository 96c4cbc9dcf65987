"""One robot to a state folder, one order to a request_id, and stopping on a full disk."""

import os
import re
import subprocess
import sys

import pytest
from mission_rig import AGENT, ARRIVED, YARD, Rig, ending

from testbed.data import ROOT
from testbed.disk.full import nothing_can_be_written
from worldbrain_ros import BrainError
from worldbrain_ros.runtime import storage


def test_a_second_robot_on_a_state_folder_is_refused_and_told_of_the_first(rig, tmp_path):
    first = rig(state=tmp_path)
    first.runner.see_estop(True)
    with pytest.raises(BrainError, match=f"in use by a simulator, process {os.getpid()} on "):
        Rig(state=tmp_path)
    first.close()
    assert rig(state=tmp_path).status["estop"]


def test_simulators_share_their_default_folder_and_no_other(tmp_path):
    command = [sys.executable, "-m", "worldbrain_ros", "call", "status", "--sim"]
    options = {"env": os.environ | {"XDG_STATE_HOME": str(tmp_path)}, "cwd": ROOT, "text": True}
    first = Rig(state=tmp_path / "worldbrain" / "sim")
    try:
        named = [*command, "--state", tmp_path / "worldbrain" / "sim"]
        refused = subprocess.run(named, capture_output=True, check=False, **options)
        assert refused.returncode == 1 and str(os.getpid()) in refused.stdout + refused.stderr
        assert subprocess.run(command, capture_output=True, check=False, **options).returncode == 0
    finally:
        first.close()


FIRST = {"goal": "B", "via": ["A"], "hard": ["D", "F"], "soft": ["E"], "request_id": "once"}


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"goal": "A"},
        {"goal": "", "dock": True},
        {"via": []},
        {"hard": ["D"]},
        {"soft": []},
        {"replace": True},
    ],
)
def test_a_request_id_with_another_argument_is_an_error(rig, tmp_path, change, restart):
    robot = rig(state=tmp_path)
    first = robot.call("execute", **FIRST)
    assert ending(robot.finish()) == ARRIVED
    if restart:
        robot.close()
        robot = rig(state=tmp_path)
    with pytest.raises(BrainError, match=f"request_id.*differ: {next(iter(change))}"):
        robot.call("execute", **FIRST | change)
    same = FIRST | {"goal": " b", "hard": ["f", "D", "D"], "wait_s": 1}
    assert robot.call("execute", **same)["id"] == first["id"] and robot.stays_put(2)


def test_the_request_id_of_a_refused_order_is_not_answered_with_that_refusal(rig):
    robot = rig()
    robot.execute("F", AGENT)
    assert ending(robot.execute("B", AGENT, request_id="x")) == ("refused", "busy")
    with pytest.raises(BrainError, match="differ: replace"):
        robot.execute("B", AGENT, request_id="x", replace=True)


def test_a_dock_by_name_is_another_order_than_any_dock(rig):
    robot = rig(at=(4, 0))
    robot.go("DOCK", request_id="x")
    with pytest.raises(BrainError, match="differ: goal"):
        robot.call("execute", dock=True, request_id="x")


def test_on_a_full_disk_a_closure_and_a_stop_take_effect_and_are_stored_later(rig, tmp_path):
    robot = rig(state=tmp_path)
    robot.execute("B")
    robot.run_to(1)
    with nothing_can_be_written():
        note = robot.call("set_closures", places=["A"])["note"]
        halted = robot.stays_put(2)
        stopped = robot.call("stop")["ok"]
    assert halted and stopped and "not yet stored" in note and "disk" in note
    robot.close()
    robot = rig(state=tmp_path)
    assert robot.status["hard"] == ["A"] and robot.runner.state.parked


def test_an_estop_outlives_a_restart_on_a_full_disk(rig, tmp_path):
    robot = rig(state=tmp_path)
    robot.execute("B")
    robot.run_to(1)
    with nothing_can_be_written():
        robot.runner.see_estop(True)
        halted = robot.stays_put(2)
        robot.close()
    robot = rig(state=tmp_path)
    assert halted and not robot.records("estop")
    assert ending(robot.execute("B")) == ("refused", "estop")
    assert robot.call("release")["released"]
    robot.close()
    assert ending(rig(state=tmp_path).go("B")) == ARRIVED


def test_on_a_full_disk_callers_cannot_fill_the_memory(rig, tmp_path, monkeypatch):
    monkeypatch.setattr("worldbrain_ros.runtime.storage._MOST_UNSTORED", 5)
    robot = rig(YARD, state=tmp_path)
    with nothing_can_be_written():
        codes = {robot.execute("B", AGENT)["code"] for _ in range(5)}
        with pytest.raises(BrainError, match="No order is taken"):
            robot.execute("B", AGENT)
    assert codes == {"storage"} and ending(robot.go("B")) == ARRIVED


def test_status_warns_before_the_disk_is_full(rig, tmp_path, monkeypatch):
    robot = rig(state=tmp_path)
    assert robot.status["note"] == ""
    monkeypatch.setattr(storage, "_LOW_SPACE", 1e18)
    assert "MB left" in robot.status["note"]


def test_each_test_that_the_safety_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "safety.md").read_text("utf-8")))
    sources = "".join(file.read_text("utf-8") for file in (ROOT / "test").rglob("test_*.py"))
    assert named and named <= set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE))
