"""The operator's hold."""

import pytest
from job_rig import DONE, outcome
from mission_rig import AGENT, ARRIVED, ending
from rule_rig import error_of


def test_it_stops_the_robot_and_refuses_agents_with_its_reason(robot):
    bot = robot()
    mission = bot.execute("B", AGENT)["id"]
    bot.run_to(1)
    bot.call("set_hold", on=True, reason="visitors")
    assert bot.course is None and ending(bot.runner.find(mission)) == ("stopped", "held")
    for answer in (
        bot.execute("B", AGENT),
        bot.call("execute", AGENT, dock=True),
        bot.call("submit_job", AGENT, stops=["B"]),
    ):
        assert ending(answer) == ("refused", "held") and "visitors" in answer["reason"]
    assert error_of(bot.call, "set_hold", AGENT, on=False)[0] == "forbidden"
    assert bot.stays_put() and bot.status["hold"] and bot.status["held"]["by"] == "operator"

    bot.call("set_hold", on=False)
    assert bot.stays_put() and (bot.status["hold"], bot.status["held"]) == (False, None)
    bot.execute("B", AGENT)
    assert ending(bot.finish()) == ARRIVED


def test_the_operators_own_orders_move_it_and_a_second_hold_stops_them(robot):
    bot = robot()
    bot.call("set_hold", on=True)
    assert ending(bot.go("A")) == ARRIVED
    assert outcome(bot.settle(bot.submit("E"))) == DONE and bot.status["hold"]
    bot.execute("F")
    bot.run(1)
    bot.call("set_hold", on=True)
    assert ending(bot.mission) == ("stopped", "held") and bot.stays_put()


@pytest.mark.parametrize("stored", [True, False])
def test_it_outlives_a_crash_even_before_it_is_in_the_database(robot, stored):
    bot = robot()
    if not stored:
        bot.brain.runtime.storage.later = lambda write: None
    bot.call("set_hold", on=True, reason="visitors")
    bot.restart()
    assert (bot.status["held"]["reason"] == "visitors") == stored
    assert ending(bot.execute("A", AGENT)) == ("refused", "held")
    bot.call("set_hold", on=False)
    bot.restart()
    assert bot.status["hold"] is False


def test_no_queued_or_scheduled_job_starts_and_a_resume_frees_only_that_one(robot):
    bot = robot()
    agents = bot.submit("F", by=AGENT, unattended=True)
    bot.run(1)
    patrol = bot.submit("A", "DOCK", start_at="09:01", repeat={"every_s": 60})
    other = bot.submit("D", start_at="09:01")
    bot.call("set_hold", on=True)
    assert bot.stays_put(130) and not bot.alarms
    assert error_of(bot.control, agents, "resume", AGENT)[0] == "held"
    assert "lift the hold" in error_of(bot.control, agents, "resume")[1]

    bot.control(patrol, "resume")
    assert outcome(bot.settle(patrol)) == DONE
    assert bot.stays_put(130) and bot.job(other)["started_at"] is None
    bot.call("set_hold", on=False)
    bot.control(agents, "resume", AGENT)
    assert outcome(bot.settle(agents)) == DONE


def test_it_cancels_an_action(robot):
    bot = robot()
    bot.until_phase(bot.submit({"at": "A", "do": "beep"}), "acting")
    bot.call("set_hold", on=True)
    assert bot.performer.cancels == 1


@pytest.mark.parametrize("driving", [False, True])
def test_a_low_battery_raises_an_alarm_and_moves_nothing(robot, driving):
    bot = robot(settings={"battery.auto_return": True}, at=(4, 0))
    bot.call("set_hold", on=True)
    bot.execute("B") if driving else bot.go("E")
    bot.set_charge(15)
    bot.run(1)
    assert bot.stays_put() and bot.alarms == ["held"]
    assert ending(bot.go("DOCK")) == ARRIVED
    bot.run(2)
    assert not bot.alarms
