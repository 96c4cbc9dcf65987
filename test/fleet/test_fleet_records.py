"""Restarts, a full disk, and what the independent checker makes of a fleet's records."""

import copy
import json
import shutil

import pytest
from mission_rig import IDENTICAL, YARD

from testbed.disk.full import nothing_can_be_written
from testbed.fleet.messages import action, order
from worldbrain_ros import BrainError
from worldbrain_ros.core.fleet.state import key_of
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.proof.reactions import check_reaction
from worldbrain_ros.proof.records import RecordChecker


@pytest.fixture(params=["exit", "crash"])
def restart(request, robot, tmp_path):
    """A crash leaves the state folder as it is at that moment."""

    def again(r, world=YARD):
        folder = r.brain.runtime.storage.db.folder
        if request.param == "exit":
            r.close()
        after = shutil.copytree(folder, folder.with_name(folder.name + "+"))
        return robot(world, state=after, at=r.at)

    return again


def test_an_order_under_way_is_kept_and_goes_on_only_when_told(robot, restart, tmp_path):
    r = robot(state=tmp_path / "state")
    message = order("DOCK A B | F", extra={"A": {"actions": [action("beep", name="a")]}})
    r.hand("order", message)
    r.until(lambda: r.at[0] > 6)
    before, r = r.state, restart(r)
    kept = ("orderId", "lastNodeId", "lastNodeSequenceId", "nodeStates", "actionStates")
    assert [r.state[key] for key in kept] == [before[key] for key in kept]
    r.hand("order", message)
    assert r.stays_put() and list(r.errors) == ["interrupted"] and r.state["paused"]

    r.instant("stopPause")
    r.order("B F", update=1, first=4)
    assert r.to_the_end() == ("F", "succeeded") and not r.performed
    assert min(x for x, _ in r.track) > 6 and r.replayed() == IDENTICAL


def test_an_order_that_waited_for_a_release_goes_on_waiting(robot, restart, tmp_path):
    r = robot(state=tmp_path / "state")
    r.order("DOCK A | B")
    r.run(10)
    r = restart(r)
    assert r.stays_put() and not r.errors and not r.state["paused"]
    r.order("A B", update=1, first=2)
    assert r.to_the_end() == ("B", "succeeded")


@pytest.mark.parametrize("halt", ["stop", "startPause", "cancelOrder"])
def test_a_halt_outlives_a_restart(robot, restart, tmp_path, halt):
    r = robot(state=tmp_path / "state")
    r.order("DOCK A | B")
    r.run(10)
    r.call("stop") if halt == "stop" else r.instant(halt)
    r = restart(r)
    r.order("A B", update=1, first=2)
    assert r.stays_put()


def test_an_action_that_was_running_is_never_sent_again(robot, restart, tmp_path):
    r = robot(state=tmp_path / "state")
    r.order("DOCK A", extra={"DOCK": {"actions": [action("flash", name="a")]}})
    r = restart(r)
    assert r.actions == {"a": "FAILED"} and "may have been" in r.errors["outcomeUnknown"]
    r.instant("stopPause")
    assert r.stays_put(14)  # An arm may still be out.
    assert r.to_the_end() == ("A", "succeeded") and not r.performed


def test_an_order_does_not_outlive_its_world(robot, restart, tmp_path):
    r = robot(state=tmp_path / "state")
    r.order("DOCK | A")
    r = restart(r, YARD | {"coord": YARD["coord"] | {"A": [4, 1]}})
    assert r.outcome == "failed" and "another world" in r.errors["orderError"]


def test_on_a_full_disk_no_order_is_taken_and_a_cancel_still_stops(robot, tmp_path):
    r = robot(state=tmp_path / "state")
    r.order("DOCK A B")
    r.run(2)
    with nothing_can_be_written():
        r.instant("cancelOrder")
        halted, reason = r.stays_put(3), r.refuses(order("DOCK A", "o2"))
    assert halted and "on record" in reason
    assert any("o1 cancelled" in record.summary for record in r.records("fleet"))


def test_the_journal_has_each_message_as_it_was_sent(robot):
    r, sent = robot(), [order("DOCK A | B"), order("A B", update=1, first=2)]
    for message in sent:
        r.hand("order", message)
    r.to_the_end()
    records = [record for record in r.records("fleet") if record.mission == key_of("o1")]
    notes = [record.data["fleet"] for record in records]
    assert [json.loads(note["message"]) for note in notes if "message" in note] == sent
    assert "succeeded" in records[-1].summary and r.mission["id"] in str(notes)


def test_the_checker_rejects_a_plan_off_the_route_and_a_route_that_was_not_released(robot):
    r = robot()
    r.order("DOCK A B | F")
    r.run(15)
    journal = r.brain.runtime.storage.journal

    def forged(record, forge):
        data = copy.deepcopy(unpack(record.data, journal.resolve))
        forge(data)
        return data

    def check(data):
        checker = RecordChecker(journal.resolve)
        checker._check_decision(data) if "order" in data else check_reaction(
            journal.resolve(data["turn"])
        )

    (decision,), arrival = r.records("decision"), r.records("arrival")[0]
    for record, forge, reason in (
        (decision, lambda d: d["order"]["route"][1].update(place="E"), "leaves the route"),
        (decision, lambda d: d["order"]["route"][0].update(place="E"), "another edge"),
        (arrival, lambda d: d["turn"]["state"]["mission"]["order"]["route"].pop(), "released"),
        (arrival, lambda d: d["turn"]["next"]["mission"]["plan"].update(sequence=6), "horizon"),
    ):
        check(forged(record, lambda _: None))
        with pytest.raises(RejectedError, match=reason):
            check(forged(record, forge))


def test_a_cancel_that_comes_as_the_node_exits_is_not_acknowledged(robot, tmp_path):
    r = robot(state=tmp_path / "state")
    r.order("DOCK | A")
    r.brain.runtime.stop()
    for call in (lambda: r.instant("cancelOrder"), lambda: r.order("A", "o2"), lambda: r.state):
        with pytest.raises(BrainError, match="exiting"):
            call()
    assert r.brain.runtime.fleet.state.live and not r.brain.runtime.fleet.state.seen
