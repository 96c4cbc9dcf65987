"""Nothing delays a stop, nothing resumes after one, and nothing is driven off the record."""

import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from mission_rig import ARRIVED, IDENTICAL, YARD, block, ending

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.mission.messages import DriverReport, Stop
from worldbrain_ros.core.robot.steering import Velocity
from worldbrain_ros.runtime.mission import monitor, runner

DEADLINE_S = 20
RETURNS = {"battery.auto_return": True}
STOPS = {
    "stop_requested": lambda robot: robot.call("stop"),
    "estop": lambda robot: robot.runner.see_estop(True),
}


def under_way(robot):
    mission = robot.execute("B")
    robot.run_to(2)
    return mission


@pytest.mark.parametrize("code", STOPS)
@pytest.mark.parametrize("doing", ["driving", "waiting", "going home"])
def test_a_stop_ends_whatever_runs_and_nothing_resumes(rig, code, doing):
    robot = rig(YARD, RETURNS)
    under_way(robot)
    if doing == "waiting":
        robot.show(block(8, 0))
    robot.set_charge(15 if doing == "going home" else 100)
    robot.run(0.5)
    STOPS[code](robot)
    assert ending(robot.mission) == ("stopped", code)
    robot.show()
    robot.set_charge(15)
    assert robot.stays_put()


def test_an_estop_latches_until_the_operator_releases_it(rig):
    robot = rig(YARD, RETURNS)
    under_way(robot)
    robot.runner.see_estop(True)
    with pytest.raises(BrainError, match="still true"):
        robot.call("release")
    robot.runner.see_estop(False)
    assert ending(robot.execute("DOCK", replace=True)) == ("refused", "estop")
    assert robot.call("release")["released"]
    robot.set_charge(15)
    assert robot.stays_put()
    assert ending(robot.go("DOCK")) == ARRIVED


def test_a_stop_with_a_wrong_argument_still_stops(rig):
    robot = rig()
    under_way(robot)
    with pytest.raises(BrainError, match="stopped anyway"):
        robot.call("stop", now=True)
    assert robot.stays_put()


def test_a_second_execute_is_refused_unless_it_can_replace_the_first(rig):
    robot = rig()
    first = under_way(robot)
    assert ending(robot.execute("D")) == ("refused", "busy")
    assert ending(robot.execute("nowhere", replace=True)) == ("refused", "unknown_place")
    assert (robot.mission["id"], robot.mission["state"]) == (first["id"], "running")
    robot.execute("D", replace=True)
    assert ending(robot.status["previous_mission"]) == ("stopped", "replaced")
    assert robot.finish()["visited"] == ["DOCK", "D"]


def test_what_comes_late_from_an_old_mission_never_touches_a_new_one(rig):
    robot = rig()
    old, token = under_way(robot), robot.token
    robot.execute("D", replace=True)
    for outcome in ("arrived", "failed", "preempted", "unavailable"):
        robot.runner.send(DriverReport(token, outcome, "Late."))
    robot.runner.send(Stop(Cause(Code.STOP_REQUESTED, "Cancelled."), old["id"]))
    mission = robot.finish()
    assert ending(mission) == ARRIVED and mission["replans"] == 0


def test_repeating_a_request_id_starts_nothing_new_even_after_a_restart(rig, tmp_path):
    robot = rig(state=tmp_path)
    first = robot.execute("B", request_id="once")
    assert robot.execute("B", request_id="once", replace=True)["id"] == first["id"]
    robot.close()
    robot = rig(state=tmp_path)
    again = robot.execute("B", request_id="once")
    assert again["id"] == first["id"] and ending(again) == ("stopped", "shutdown")
    assert robot.stays_put()


def broken(*arguments):
    raise RuntimeError("broken")


def test_a_fault_in_watching_the_route_stops_the_robot(rig, monkeypatch):
    robot = rig()
    under_way(robot)
    monkeypatch.setattr(monitor.RouteMonitor, "too_near", broken)
    robot.step()
    assert ending(robot.mission) == ("stopped", "internal") and robot.stays_put()


def test_a_driver_that_raises_fails_the_mission_and_not_the_edge(rig, monkeypatch):
    robot = rig()
    monkeypatch.setattr(robot, "drive", broken)
    assert ending(robot.go("B")) == ("failed", "driver_unavailable")
    assert robot.observed() == {}


# Threads


@contextmanager
def held(owner, name):
    """Calls of a function hang until the block ends. It gives a way to wait for the first."""
    entered, opened, original = threading.Event(), threading.Event(), getattr(owner, name)

    def hang(*arguments, **options):
        entered.set()
        opened.wait()
        return original(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, hang)
        try:
            yield lambda: entered.wait(DEADLINE_S) or pytest.fail(f"{name} was never called")
        finally:
            opened.set()


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as pool:
        yield pool


def eventually(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("code", STOPS)
def test_a_long_plan_does_not_delay_a_stop_and_is_void_after_it(rig, threads, code):
    robot = rig(threaded=True)
    under_way(robot)
    with held(runner, "decide") as planning:
        replacing = threads.submit(robot.execute, "D", replace=True)
        planning()
        queued = threads.submit(robot.runner.poll)
        threads.submit(STOPS[code], robot).result(DEADLINE_S)
        assert robot.course is None and ending(robot.mission) == ("stopped", code)
    queued.result(DEADLINE_S)
    assert replacing.result(DEADLINE_S)["code"] == code
    assert robot.stays_put()


def test_a_stop_voids_an_order_that_is_still_waiting_for_the_disk(rig, threads):
    robot = rig(threaded=True)
    with held(robot.brain.runtime, "refresh") as waiting:
        starting = threads.submit(robot.execute, "B")
        waiting()
        robot.brain.call("stop")
    assert ending(starting.result(DEADLINE_S)) == ("stopped", "stop_requested")
    assert robot.stays_put()


def test_a_long_replan_delays_neither_an_estop_nor_its_record(rig, threads):
    robot = rig(threaded=True)
    under_way(robot)
    journal = robot.brain.runtime.storage.journal
    with held(runner, "decide") as planning:
        robot.show(block(6, 0))
        robot.step()
        planning()
        assert robot.stays_put(2)
        threads.submit(robot.runner.see_estop, True).result(DEADLINE_S)
        eventually(lambda: journal.page(None, 1, kind="estop"))
    eventually(lambda: len(journal.page(None, 9, kind="decision")) == 2)
    assert robot.stays_put() and ending(robot.mission) == ("stopped", "estop")


@pytest.mark.parametrize("code", STOPS)
def test_a_long_look_at_the_route_does_not_delay_a_stop(rig, threads, code):
    robot = rig(threaded=True)
    with held(monitor, "RouteMonitor") as looking:
        starting = threads.submit(robot.execute, "B")
        looking()
        threads.submit(STOPS[code], robot).result(DEADLINE_S)
    assert ending(starting.result(DEADLINE_S)) == ("stopped", code)
    assert robot.token == 0 and robot.stays_put()


@pytest.mark.parametrize("code", STOPS)
def test_a_stop_never_waits_for_the_disk(rig, threads, tmp_path, code):
    robot = rig(threaded=True, state=tmp_path)
    robot.execute("B")
    eventually(lambda: not robot.brain.runtime.storage.backlog)
    with held(robot.brain.runtime.storage.journal, "append") as writing:
        robot.run_to(5)  # whose arrival at A is the write that hangs
        writing()
        threads.submit(STOPS[code], robot).result(DEADLINE_S)
        assert robot.course is None
        stopped_by = time.time()
    (record,) = robot.records("stop")
    assert code in record.summary and record.time <= stopped_by


def test_stops_that_race_with_orders_and_replans_always_hold(rig, threads):
    robot = rig(threaded=True)
    robot.run_in_background(50)
    for round_ in range(30):
        robot.execute("F", replace=True)
        closing = threads.submit(robot.show, block(6, 3 * (round_ % 2)))
        robot.call("stop")
        pose, then = robot.robot.pose, robot.time
        closing.result(DEADLINE_S)
        eventually(lambda then=then: robot.time > then + 0.25)
        assert robot.robot.pose == pose and robot.runner.state.running is None


# The journal


@contextmanager
def full_disk(robot):
    """SQLite's own error: the file may not grow, and what is free in it has been filled."""
    db = robot.brain.runtime.storage.db
    with db.write():
        db.execute("PRAGMA max_page_count = 1")

    def fill():
        while True:
            robot.brain.runtime.storage.record("filler", "test", "", {})

    with pytest.raises(BrainError):
        fill()
    yield
    with db.write():
        db.execute("PRAGMA max_page_count = 1000000")


def test_if_the_journal_cannot_be_written_no_new_mission_starts(rig, tmp_path):
    robot = rig(state=tmp_path)
    under_way(robot)
    with full_disk(robot):
        assert ending(robot.execute("D", replace=True)) == ("refused", "storage")
        assert robot.call("stop")["stopped"]
        assert ending(robot.execute("D")) == ("refused", "storage")
        assert robot.stays_put(1) and "full" in robot.status["note"]
    assert ending(robot.go("D")) == ARRIVED
    kinds = [record.kind for record in robot.records("refusal", "stop", "outcome")]
    assert kinds == ["refusal", "stop", "refusal", "outcome"]
    assert robot.status["note"] == ""


def test_a_decision_is_on_disk_before_the_robot_acts_on_it(rig, tmp_path, monkeypatch):
    robot, stored = rig(state=tmp_path), []
    journal, drive = robot.brain.runtime.storage.journal, robot.drive

    def check_and_drive(token, legs):
        stored.append(journal.page(None, 1, kind="decision")[0].summary)
        drive(token, legs)

    monkeypatch.setattr(robot, "drive", check_and_drive)
    under_way(robot)
    robot.show(block(6, 0))
    robot.step()
    assert "DOCK → A → B" in stored[0] and "A → E → F → B" in stored[1]


def die_after(actions, state):
    """Run them in another process, which then kills itself."""
    script = (
        "import os, signal, sys; from mission_rig import Rig; robot = Rig(state=sys.argv[1]); "
        f"{actions}; os.kill(os.getpid(), signal.SIGKILL)"
    )
    here = Path(__file__).parent
    prelude = f"import sys; sys.path[:0] = {[str(here), str(here.parent.parent)]}; "
    done = subprocess.run([sys.executable, "-c", prelude + script, state], timeout=120, check=False)
    assert done.returncode == -9


def test_a_restart_records_the_mission_as_interrupted_and_never_resumes(rig, tmp_path):
    die_after("robot.execute('B'); robot.run_to(5)", tmp_path)
    robot = rig(YARD, RETURNS, state=tmp_path, at=(5, 0), charge=15)
    assert ending(robot.mission) == ("stopped", "interrupted")
    assert robot.mission["visited"] == ["DOCK", "A"]
    assert "interrupted" in robot.records("stop")[0].summary
    assert robot.stays_put()


def test_a_restart_keeps_an_estop_latched(rig, tmp_path):
    die_after("robot.runner.see_estop(True)", tmp_path)
    robot = rig(state=tmp_path)
    assert ending(robot.execute("A")) == ("refused", "estop")
    robot.call("release")
    robot.close()
    assert ending(rig(state=tmp_path).go("A")) == ARRIVED


# Measuring that the robot is still


def runs_on(robot, velocity):
    """Its wheels ignore every halt, until `del robot.move`."""
    robot.move = lambda seconds: robot.robot.advance(velocity, seconds)


@pytest.mark.parametrize("velocity", [Velocity(0.5, 0), Velocity(-0.05, 0), Velocity(0, 0.3)])
@pytest.mark.parametrize("stop", STOPS.values(), ids=STOPS)
@pytest.mark.parametrize("on_a_mission", [True, False])
def test_a_robot_that_moves_on_raises_an_alarm_until_it_is_still(rig, velocity, stop, on_a_mission):
    robot = rig()
    if on_a_mission:
        robot.execute("B")
    runs_on(robot, velocity)
    stop(robot)
    robot.run(1.9)
    assert robot.alarms == []
    robot.run(5)
    assert robot.alarms == ["not_stopped"]
    del robot.move
    robot.run(2.2)
    assert robot.alarms == []
    assert len(robot.records("alarm")) == 2 and robot.replayed() == IDENTICAL


def test_braking_and_a_jittering_pose_raise_no_alarm(rig):
    robot, jitter = rig(), random.Random(0).uniform
    runs_on(robot, Velocity(0.5, 0))
    robot.call("stop")
    robot.run(1.5)
    del robot.move
    x = robot.at[0]
    for _ in range(100):
        robot.put(x + jitter(-0.02, 0.02), jitter(-0.02, 0.02))
        robot.step()
    assert robot.records("alarm") == []


def test_without_a_pose_a_stop_is_not_taken_on_trust(rig):
    robot = rig()
    robot.execute("B")
    robot.run(1)
    robot.silent.add("pose")
    robot.run(4)
    assert ending(robot.mission) == ("failed", "pose_stale") and robot.alarms == ["not_stopped"]
    robot.silent.clear()
    robot.run(2.2)
    assert robot.alarms == []


def test_someone_who_takes_over_may_drive_on(rig):
    robot = rig()
    robot.execute("B")
    runs_on(robot, Velocity(0.5, 0))
    robot.runner.send(DriverReport(robot.token, "preempted", "Another goal came."))
    robot.run(5)
    assert ending(robot.mission) == ("stopped", "preempted") and robot.alarms == []
