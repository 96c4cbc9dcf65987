"""The checker on a journal with doors and lifts: it accepts the true one, and no forgery of it."""

import copy

import pytest
from building_rig import ONE_LIFT, Site

from worldbrain_ros.core.mission.machine import step
from worldbrain_ros.proof import checker
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.proof.reactions import check_reaction
from worldbrain_ros.proof.records import RecordChecker
from worldbrain_ros.runtime.mission import runner
from worldbrain_ros.store.forms.convert import dump, dump_tagged


@pytest.fixture(scope="module")
def trip():
    """Its first decision, unpacked; each of its reactions that drives; and an audit bundle."""
    bot, drives = Site(ONE_LIFT), []

    def watched(state, event, now, settings):
        after, commands = step(state, event, now, settings)
        if any(type(command).__name__ == "Drive" for command in commands):
            turn = {"state": dump(state), "event": dump_tagged(event), "next": dump(after)}
            drives.append(turn | {"commands": list(map(dump_tagged, commands))})
        return after, commands

    bundle = bot.call("audit_bundle", goal="UP2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "step", watched)
        bot.go("UP2")
    resolve = bot.brain.runtime.storage.journal.resolve
    decision = resolve(unpack(bot.records("decision")[0].data, resolve))
    bot.close()
    return decision, drives, bundle


def check_decision(data):
    RecordChecker(lambda value: value)._check_decision(data)


def without_gate(kind):
    def forge(data):
        plan = data["decision"]["value"]
        plan["gates"] = [gate for gate in plan["gates"] if gate["kind"] != kind]

    return forge


@pytest.mark.parametrize(
    ("forge", "says"),
    [
        (without_gate("door"), "wait for door front"),
        (without_gate("ride"), "wait for lift main"),
        (lambda data: data["situation"]["building"]["lifts"].clear(), "is closed"),
        (lambda data: data["situation"]["building"]["waits"].clear(), "not what is claimed"),
        (lambda data: data["decision"]["value"]["legs"][3].update(lift="main"), "wrong lift"),
    ],
)
def test_a_forged_plan_is_rejected(trip, forge, says):
    check_decision(copy.deepcopy(trip[0]))
    forge(forged := copy.deepcopy(trip[0]))
    with pytest.raises(RejectedError, match=says):
        check_decision(forged)


@pytest.mark.parametrize(
    ("forge", "says"),
    [
        (lambda turn: turn["commands"][-1]["value"].update(until=None), "sent past"),
        (
            lambda turn: turn["event"]["value"]["signals"][0]["answer"].update(granted=False),
            "grant",
        ),
        (lambda turn: turn["event"]["value"].update(floor="L2"), "another floor"),
        (lambda turn: turn["next"].update(relocation={"floor": "L2"}), "was confirmed"),
    ],
)
def test_a_forged_drive_through_a_door_is_rejected(trip, forge, says):
    turn = copy.deepcopy(next(each for each in trip[1] if each["next"]["mission"]["due"]))
    check_reaction(turn)
    forge(turn)
    with pytest.raises(RejectedError, match=says):
        check_reaction(turn)


def test_an_audit_bundle_counts_the_waits_and_verifies(trip):
    assert f"less than {28 + 0.3 * (5 + 30 + 10):g}" in str(checker.verify(trip[2]["bundle"]))
