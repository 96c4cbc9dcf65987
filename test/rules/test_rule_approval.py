"""Ask rules: the request, who can answer it, and how far an approval reaches."""

import pytest
from job_rig import DONE, outcome, states
from mission_rig import AGENT, ARRIVED, block, corridor, ending
from rule_rig import add, box, error_of, metres_in

LAB = box(5, -1, 7, 1)  # between P1 and P2


@pytest.fixture
def asking(robot):
    def make(settings=None, **options):
        bot = robot(corridor(4), settings, **options)
        bot.rule = add(bot, "ask", area=LAB, reason="clean room")
        return bot

    return make


def waits(bot):
    return (bot.mission["state"], bot.mission["phase"]) == ("running", "awaiting_approval")


@pytest.mark.parametrize("docking", ["none", "nav2"])
def test_it_does_not_set_off_until_the_operator_approves(asking, docking):
    bot = asking({"docking.type": docking})
    mission = bot.execute("P3", AGENT, purpose="fetch samples")
    assert waits(bot) and bot.stays_put()
    assert bot.records("start")[-1].summary == "Ordered to P3."
    request = bot.status["approval"]
    assert (request["id"], request["caller"]) == (mission["id"], str(AGENT))
    assert (request["purpose"], request["path"]) == ("fetch samples", ["P0", "P1", "P2", "P3"])
    assert bot.rule in request["reason"] and "clean room" in request["reason"]
    for tool in ("approve", "deny"):
        assert error_of(bot.call, tool, AGENT, id=mission["id"])[0] == "forbidden"
    assert (
        "changed"
        in error_of(bot.call, "approve", id=mission["id"], number=request["number"] + 1)[1]
    )
    assert "not waiting" in error_of(bot.call, "approve", id="other")[1] and waits(bot)

    bot.call("approve", id=mission["id"], number=request["number"])
    assert "not waiting" in error_of(bot.call, "approve", id=mission["id"])[1]
    assert ending(bot.finish()) == ARRIVED and bot.status["approval"] is None
    assert [r.caller for r in bot.records("approval")] == [str(AGENT), "operator"]
    bot.execute("P1", AGENT)
    assert waits(bot)


def test_an_approval_does_not_pass_to_another_order(asking):
    bot = asking()
    first = bot.execute("P2", AGENT, request_id="r")["id"]
    bot.call("approve", id=first)
    bot.run_to(1)
    assert error_of(bot.execute, "P3", AGENT, request_id="r")[0] == "invalid_argument"
    bot.execute("P3", AGENT, replace=True)
    assert waits(bot) and bot.stays_put() and error_of(bot.call, "approve", id=first)


def test_an_agent_cannot_steer_an_approved_trip_onto_another_way_through(robot):
    bot, hall = robot(), box(5, -1, 7, 4)
    add(bot, "ask", area=hall)
    bot.call("approve", id=bot.execute("B", AGENT)["id"])
    bot.run_to(1)
    add(bot, "closed", AGENT, edges=[["A", "B"]], for_s=600)
    assert waits(bot) and "F" in bot.status["approval"]["path"] and bot.stays_put()


def test_a_holdup_needs_no_second_approval(asking):
    bot = asking()
    bot.call("approve", id=bot.execute("P3", AGENT)["id"])
    for x in (2, 5.5):
        bot.run_to(x)
        bot.show(block(7.5, 0))
        bot.run(3)
        bot.show()
    assert ending(bot.finish()) == ARRIVED and len(bot.records("approval")) == 2


def test_a_denial_ends_it_with_the_reason(asking):
    bot = asking()
    mission = bot.call("deny", id=bot.execute("P3", AGENT)["id"], reason="not during tests")
    assert ending(mission) == ("failed", "denied") and "not during tests" in mission["reason"]
    assert bot.stays_put()


def test_a_request_lapses_and_so_does_an_approval(asking):
    bot = asking({"rules.approval_s": 20, "mission.blocked_wait_s": 600})
    bot.execute("P3", AGENT)
    assert bot.stays_put(21) and ending(bot.mission) == ("failed", "not_approved")
    bot.call("approve", id=bot.execute("P3", AGENT)["id"])
    bot.show(block(2, 0))
    bot.run(60, step=0.5)
    bot.show()
    bot.run(5)
    assert waits(bot) and not metres_in(bot.track, LAB)


@pytest.mark.parametrize("end", ["stop", "hold", "restart"])
def test_whatever_stops_the_robot_ends_the_request(asking, end):
    bot = asking()
    mission = bot.execute("P3", AGENT)["id"]
    {"stop": lambda: bot.call("stop"), "hold": lambda: bot.call("set_hold", on=True)}.get(
        end, bot.restart
    )()
    assert error_of(bot.call, "approve", id=mission) and bot.stays_put()
    assert bot.runner.find(mission)["state"] == "stopped"


def test_a_mission_under_way_halts_and_asks_and_goes_on_if_the_rule_is_lifted(robot):
    bot = robot(corridor(4))
    bot.execute("P3", AGENT)
    bot.run_to(2)
    rule = add(bot, "ask", area=LAB)
    assert waits(bot) and bot.stays_put()
    bot.call("remove_rule", id=rule)
    assert ending(bot.finish()) == ARRIVED


def test_it_asks_for_no_more_zones_than_it_must_and_leaves_one_unasked(robot):
    bot = robot()
    add(bot, "ask", area=box(5, -1, 7, 1))
    needed = add(bot, "ask", places=["B"])
    mission = bot.execute("B", AGENT)
    assert bot.runner.state.running.request.permit.rules == (needed,)
    bot.call("approve", id=mission["id"])
    assert bot.finish()["path"][-2:] == ["F", "B"]
    assert ending(bot.go("DOCK")) == ARRIVED


def test_a_job_waits_and_is_approved_or_denied_by_its_own_id(asking):
    bot = asking()
    job = bot.submit("P2", {"at": "P1", "optional": True}, "P3", by=AGENT, purpose="rounds")
    for ruling in ("approve", "deny"):
        bot.until(lambda: bot.status["approval"])
        seen = bot.call("jobs", id=job, wait_s=50)["job"]
        assert (seen["state"], seen["code"]) == ("waiting", "awaiting_approval")
        assert (bot.status["approval"]["job"], bot.status["approval"]["purpose"]) == (job, "rounds")
        assert error_of(bot.control, job, "confirm", AGENT) and bot.stays_put(5)
        bot.call(ruling, id=job)
    ended = bot.settle(job)
    assert outcome(ended) == DONE
    assert states(ended) == [("P2", "succeeded"), ("P1", "skipped"), ("P3", "succeeded")]


def test_a_denied_return_is_not_asked_for_again(asking):
    bot = asking({"battery.auto_return": True}, at=(12, 0), charge=15)
    bot.until(lambda: bot.status["approval"], 10)
    bot.call("deny", id=bot.status["approval"]["id"])
    assert bot.stays_put(60) and bot.status["approval"] is None
