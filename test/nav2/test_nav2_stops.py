"""Stops, whoever is driving and whatever has died."""

import shutil
import time
from dataclasses import replace

import pytest
from stopping import LIMIT, await_rest, stopping

from testbed.nav2.scene import Scene
from testbed.nav2.servers import stock_tree
from testbed.probe import until

pytestmark = pytest.mark.target("Stops")
worldbrain_only = pytest.mark.only("worldbrain")

LINE = Scene({"A": (0, 0), "B": (8, 0)}, ["A B"])
SHORT = Scene({"A": (0, 0), "B": (3, 0)}, ["A B"])
ELSEWHERE = (8, 1, 0)


def under_way(run):
    run.order("B")
    run.robot.await_travel(0.7)
    return run


@pytest.fixture
def own_tree(tmp_path):
    """Settings that name a copy of the stock tree. Nav2 refuses preemption between two trees."""
    return {"nav2.behavior_tree": shutil.copy(stock_tree(), tmp_path / "tree.xml")}


def test_stop(stage, driver):
    """`stop`, beside a plain cancel."""
    run = under_way(stage(LINE))
    with stopping(run):
        if driver == "plain":
            run.nav2.cancel("navigate_to_pose")
        else:
            run.stop("stop")
    assert run.outcome() == ("cancelled" if driver == "plain" else "stopped")
    run.cell.seconds = None


@worldbrain_only
@pytest.mark.parametrize("how", ["estop", "stop"])
def test_stop_during_a_foreign_backup(stage, how):
    """`{how}` during someone else's `backup` goal."""
    run = stage(replace(LINE, start=(8, 0, 0)))
    run.nav2.back_up(5)
    run.robot.await_travel(0.4)
    with stopping(run):
        run.stop(how)
    assert not run.nav2.busy()


@worldbrain_only
def test_stop_during_a_foreign_goal(stage):
    """`stop` during someone else's NavigateToPose goal."""
    run = stage(LINE)
    run.nav2.navigate(ELSEWHERE)
    run.robot.await_travel(0.7)
    with stopping(run):
        run.stop("stop")
    assert not run.nav2.busy()


@worldbrain_only
@pytest.mark.target("Succeeds")
def test_own_tree_takes_over(stage, own_tree):
    """With a tree of its own: taking over from a running goal."""
    run = stage(replace(SHORT, settings=own_tree))
    theirs = run.nav2.navigate(ELSEWHERE)
    run.robot.await_travel(0.7)
    assert run.go("B") == "succeeded"
    assert theirs.done()
    assert not run.blamed()


@worldbrain_only
def test_own_tree_stop(stage, own_tree):
    """With a tree of its own: `stop`."""
    run = under_way(stage(replace(LINE, settings=own_tree)))
    with stopping(run):
        run.stop("stop")
    assert run.status()["mission"]["state"] == "stopped"
    assert not run.nav2.busy()


@worldbrain_only
@pytest.mark.target("Ends as `preempted`")
def test_own_tree_preempted(stage, own_tree):
    """With a tree of its own: someone else sends a goal."""
    run = under_way(stage(replace(LINE, settings=own_tree)))
    run.nav2.navigate(ELSEWHERE)
    assert (run.outcome(), run.mission["code"]) == ("stopped", "preempted")
    assert not run.blamed()


@worldbrain_only
def test_node_killed(stage):
    """The node is killed."""
    run = under_way(stage(LINE))
    with stopping(run):
        run.kill("worldbrain")
    until(lambda: not run.nav2.busy(), "Nav2 to be idle")


@pytest.mark.only("plain")
def test_navigator_killed_and_no_stop(stage):
    """`stop` with `bt_navigator` killed."""
    run = under_way(stage(LINE))
    began = time.monotonic()
    run.kill("bt_navigator")
    assert await_rest(run, began, LIMIT) >= LIMIT
    run.note("drives on")


@worldbrain_only
@pytest.mark.parametrize("how", ["stop", "estop"])
def test_navigator_killed(stage, how):
    """`{how}` with `bt_navigator` killed."""
    run = under_way(stage(LINE))
    run.kill("bt_navigator")
    with stopping(run):
        run.stop(how)
    assert "follow_path" not in run.nav2.busy()


@worldbrain_only
def test_node_and_navigator_killed(stage):
    """The node and `bt_navigator` are both killed."""
    run = under_way(stage(LINE))
    with stopping(run):
        run.kill("bt_navigator", "worldbrain")
    assert "follow_path" not in run.nav2.busy()
