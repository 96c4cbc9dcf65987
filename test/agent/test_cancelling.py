"""What `notifications/cancelled` does to the call's place in its queue, and to the robot."""

import pytest

from worldbrain_ros.operations.queues import POLICIES

SHARE = POLICIES["mission"].share


@pytest.fixture(scope="module")
def shared(serving):
    with serving() as agent:
        yield agent


@pytest.fixture
def agent(shared):
    yield shared
    shared.call("stop")
    for job in shared.call("jobs")["queue"]:
        shared.call("control_job", id=job["id"], action="cancel")


def under_way(agent, goal="C"):
    missions = (agent.call("status")["mission"] for _ in range(3000))
    return next(m for m in missions if m and m["phase"] and m["goal"] == goal)


def test_cancelled_waits_free_their_places_and_the_trip_goes_on(agent):
    agent.call("execute", goal="C")
    for _ in range(8):  # more in all than there are threads to wait in
        waits = [agent.send("status", wait_s=50) for _ in range(SHARE)]
        assert agent.call("status")["code"] == "busy"
        for call in waits:
            agent.cancel(call)
        assert agent.call("status")["mission"]["state"] == "running"


def test_cancelling_one_wait_leaves_its_twin_waiting(agent):
    agent.call("execute", goal="C")
    kept, cancelled = agent.send("status", wait_s=50), agent.send("status", wait_s=50)
    under_way(agent)
    agent.cancel(cancelled)
    under_way(agent)
    agent.call("stop")
    assert agent.answer(kept)["mission"]["state"] == "stopped" and not agent.answered(cancelled)


def test_cancelling_an_order_stops_its_trip(agent):
    order = agent.send("execute", goal="C", wait_s=50)
    trip = under_way(agent)
    agent.cancel(order)
    ended = agent.call("status", wait_s=25)["mission"]
    assert (ended["id"], ended["state"]) == (trip["id"], "stopped")
    assert "cancelled" in ended["reason"]


def test_an_order_that_is_cancelled_at_once_leaves_nothing_running(agent):
    for _ in range(20):
        agent.cancel(order := agent.send("execute", goal="C", wait_s=50))
        mission = agent.call("status", wait_s=25)["mission"]
        assert not (mission and mission["state"] == "running") and not agent.answered(order)


def test_the_order_that_follows_a_cancellation_sets_off(agent):
    order = agent.send("execute", goal="C", wait_s=50)
    for goal in "AC" * 5:
        agent.cancel(order)
        order = agent.send("execute", goal=goal, wait_s=50)
        assert under_way(agent, goal)


def test_a_cancellation_holds_no_queued_job(agent):
    order = agent.send("execute", goal="C", wait_s=50)
    under_way(agent)
    job = agent.call("submit_job", stops=["A"])
    agent.cancel(order)
    assert under_way(agent, "A")["job"] == job["id"]


def test_an_order_with_a_request_id_goes_on_and_can_be_repeated(agent):
    order = agent.send("execute", goal="C", wait_s=50, request_id="one")
    trip = under_way(agent)
    agent.cancel(order)
    again = agent.call("execute", goal="C", wait_s=0.3, request_id="one")
    assert (again["id"], again["state"]) == (trip["id"], "running")


def test_cancelling_a_refused_or_answered_order_stops_no_other_trip(agent):
    agent.answer(answered := agent.send("execute", goal="C"))
    agent.cancel(agent.send("execute", goal="A", wait_s=50))
    agent.cancel(answered)
    assert agent.call("status", wait_s=0.3)["mission"]["state"] == "running"


def test_cancelling_a_submission_pauses_its_job(agent):
    order = agent.send("submit_job", stops=["C", "A"], wait_s=50)
    under_way(agent)
    agent.cancel(order)
    assert agent.call("jobs", wait_s=25)["job"]["state"] == "paused"
    assert agent.call("status")["mission"]["state"] == "stopped"


def test_a_stop_or_a_rule_is_carried_out_although_it_is_cancelled(agent):
    for _ in range(10):
        assert agent.call("execute", goal="C")["state"] == "running"
        agent.cancel(agent.send("stop"))
        assert agent.call("status", wait_s=25)["mission"]["state"] == "stopped"
    agent.cancel(agent.send("add_rule", kind="avoid", places=["A"], for_s=60, reason="Wet."))
    agent.call("add_rule", kind="avoid", places=["A"], for_s=60, reason="Wetter.")
    assert [rule["reason"] for rule in agent.call("status")["rules"]] == ["Wet.", "Wetter."]
