"""A state database with version 1 of a fleet's orders. fleet/ is never written again.

One order has ended, one is paused at the end of its base, and one was refused.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from testbed.fleet import messages
from worldbrain_ros.cli.main import main
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.tables import KeyValueTable

HEAD = "a78249d9a5064c3a79d413031f405bc67dda1270ca2514ae7425a960dd723e4e"
ROBOT = {"manufacturer": messages.MANUFACTURER, "serial_number": messages.SERIAL_NUMBER}


@pytest.fixture
def state(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("fleet") / "stored.zip", tmp_path)
    return tmp_path / "state"


def test_its_order_opens_whole_and_can_be_finished(state):
    with closing(
        Simulation(None, state, {"actions_file": str(state.parent / "actions.yaml")})
    ) as sim:
        call, sim.robot.pose = sim.brain.call, Pose(2, 0)
        sim.sense()
        held = call("fleet_state")["state"]
        assert (held["orderId"], held["lastNodeId"], held["paused"]) == ("second", "B", True)
        assert held["nodeStates"] == [{"nodeId": "CHARGE", "sequenceId": 4, "released": False}]
        assert [each["actionStatus"] for each in held["actionStates"]] == ["WAITING", "FINISHED"]
        assert [each["errorType"] for each in held["errors"]] == ["orderError"]

        for topic, message in (
            ("instantActions", messages.instant(messages.action("stopPause"))),
            ("order", messages.order("B CHARGE", "second", update=1, first=2)),
        ):
            call("fleet_message", {"topic": topic, "text": json.dumps(message), **ROBOT})
        sim.run_until_idle()
        sim.step()
        outcomes = {item["title"]: item["state"] for item in call("past_work")["items"]}
    assert outcomes == {
        "Order first": "succeeded",
        "Order second": "succeeded",
        "Order third": "refused",
    }


def test_its_journal_verifies_replays_and_reports(state, tmp_path):
    where, page = ["--state", str(state)], tmp_path / "report.html"
    assert main(["journal", "verify", *where, "--head", HEAD]) == 0
    assert main(["journal", "replay", *where]) == 0
    assert main(["report", "first", *where, "--out", str(page)]) == 0
    text = page.read_text(encoding="utf-8")
    assert "beep (a1)" in text and "hash chain is intact" in text


def test_an_order_of_a_later_release_is_not_dropped(state):
    with closing(Database(state)) as db, db.write():
        KeyValueTable(db, "fleet").put("", "state", {"version": 2})
    with pytest.raises(BrainError, match="order in a newer format"):
        Simulation(None, state)
