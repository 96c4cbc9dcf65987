"""The independent checker rejects a record that breaks a rule, the hold or an approval."""

import copy

import pytest
from mission_rig import AGENT, corridor
from rule_rig import ACROSS_A_B, add, box

from worldbrain_ros.core.constraints.areas import Area
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.proof.reactions import check_reaction
from worldbrain_ros.proof.records import RecordChecker


def spelled_out(bot, record):
    journal = bot.brain.runtime.storage.journal
    return copy.deepcopy(journal.resolve(unpack(record.data, journal.resolve)))


def check_decision(data):
    situation = data["situation"]
    rules = [rule for group in situation["rules"] for rule in group]
    flat = data | {"version": 2, "situation": situation | {"rules": rules}}
    RecordChecker(lambda value: value).check(flat)


def rule_of(data):
    return data["situation"]["zones"]["laid"][0]["rule"]


@pytest.mark.parametrize(
    ("kind", "forge", "finding"),
    [
        ("closed", lambda d: d["decision"]["value"]["passage"].update(keeps_out=[]), "ignores"),
        ("closed", lambda d: rule_of(d).update(area=box(5, 2, 7, 4)), "enters the area"),
        (
            "closed",
            lambda d: d["decision"]["value"]["passage"].update(
                leaves=[rule_of(d)["id"]], way_out=1
            ),
            "was not in the zone",
        ),
        ("ask", lambda d: d["decision"]["value"].update(permit=None), "no approval"),
        ("ask", lambda d: rule_of(d).update(kind="closed"), "passes a closed zone"),
    ],
)
def test_a_plan_that_breaks_a_rule_is_rejected(robot, kind, forge, finding):
    bot = robot()
    add(bot, kind, area=ACROSS_A_B if kind == "closed" else box(5, -1, 7, 4))
    bot.execute("B")
    data = spelled_out(bot, bot.records("decision")[-1])
    check_decision(data)
    forge(data)
    with pytest.raises(RejectedError, match=finding):
        check_decision(data)


def test_a_plan_is_not_driven_if_the_planners_geometry_misses_an_area(robot, monkeypatch):
    bot = robot()
    monkeypatch.setattr(Area, "touches", lambda self, starts, ends: self.contains(starts))
    add(bot, "closed", area=ACROSS_A_B)
    assert bot.execute("B")["code"] == "check_failed"


def test_reactions_that_break_the_hold_or_skip_an_approval_are_rejected(robot):
    bot = robot(corridor(4))
    add(bot, "ask", area=ACROSS_A_B)
    bot.call("approve", id=bot.execute("P3", AGENT)["id"])
    bot.call("set_hold", on=True)
    asked, approved, held = (spelled_out(bot, r)["turn"] for r in bot.records("approval", "hold"))
    forgeries = [
        (asked, lambda t: t["next"]["mission"].update(phase="driving"), "without approval"),
        (asked, lambda t: t["next"]["mission"]["permission"].update(granted_by="x"), "not approve"),
        (approved, lambda t: t["event"]["value"].update(by="agent:1"), "not approve"),
        (held, lambda t: t["next"].update(hold=None), "not as it was set"),
        (held, lambda t: t["commands"].pop(0), "not halted"),
        (
            asked,
            lambda t: [t[k].update(hold=held["next"]["hold"]) for k in ("state", "next")],
            "hold",
        ),
    ]
    for genuine, forge, finding in forgeries:
        check_reaction(turn := copy.deepcopy(genuine))
        forge(turn)
        with pytest.raises(RejectedError, match=finding):
            check_reaction(turn)
