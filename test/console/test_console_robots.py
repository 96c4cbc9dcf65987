"""One server in front of two simulators in this process."""

import json
from contextlib import ExitStack

import pytest

from testbed.console import DEADLINE_S, Receiver, half_sent, heard, serving_simulators
from worldbrain_ros import fleet
from worldbrain_ros.console import calls
from worldbrain_ros.store.folders import default_secrets_file

BOTH = {"a", "site/b"}


@pytest.fixture(scope="module")
def pair():
    with serving_simulators({"a": None, "site/b": None}) as served:
        yield served


@pytest.fixture
def served(pair, monkeypatch):
    """Both robots are on their way, and no answer counts as late."""
    monkeypatch.setattr(fleet, "_GRACE_S", 2 * DEADLINE_S)
    monkeypatch.setattr(calls, "_NAME_S", 2 * DEADLINE_S)
    for name in BOTH:
        pair.operator.call("set_hold", robot=name, on=False)
        pair.operator.call("execute", robot=name, goal="C", replace=True)
    assert driving(pair) == BOTH
    return pair


def driving(served):
    return {name for name, robot in served.robots.items() if robot.sim.runner.state.running}


def results(answer):
    return {row["robot"]: row["ok"] for row in answer["robots"]}


@pytest.mark.parametrize("named", [{}, {"robot": "c"}, {"robot": ["a"]}])
@pytest.mark.parametrize(
    ("tool", "arguments"), [("execute", {"goal": "A"}), ("status", {}), ("set_hold", {"on": False})]
)
def test_a_call_that_names_no_robot_is_told_which_there_are(served, tool, arguments, named):
    reply = served.operator.post(tool, **arguments, **named)
    assert reply.status == 400 and "There are: a, site/b." in reply.json["reason"]


@pytest.mark.parametrize(("tool", "arguments"), [("stop", {}), ("set_hold", {"on": True})])
def test_a_halt_goes_to_the_robot_it_names_or_else_to_all(served, tool, arguments):
    served.operator.call(tool, robot="/site/b", **arguments)
    assert driving(served) == {"a"}
    assert results(served.operator.call(tool, **arguments)) == dict.fromkeys(BOTH, True)
    assert not driving(served)


@pytest.mark.parametrize(
    ("body", "status", "words", "left"),
    [
        (b"", 200, "Every robot was told to stop", set()),
        (b'{"robot": "c"}', 200, "No robot is called 'c'. Every robot", set()),
        (b'{"robto": "a"}', 400, "Every robot was stopped anyway", set()),
        (b'{"robot": "a"', 400, "Every robot was stopped anyway", set()),
        (b'{"robot": "a", "now": true}', 400, "The robot was stopped anyway", {"site/b"}),
    ],
)
def test_a_stop_with_odd_arguments_stops_and_says_so(served, body, status, words, left):
    reply = served.operator.request("POST", "/api/call/stop", body)
    assert (reply.status, driving(served)) == (status, left) and words in reply.body.decode()


def test_a_stop_whose_name_is_slow_to_arrive_stops_them_all(served, monkeypatch):
    monkeypatch.setattr(calls, "_NAME_S", 0.01)
    with served.operator.page() as page, half_sent(served.operator, "stop", b'{"robot": "a"}'):
        heard(page, "state", lambda state: not state["route"], "site/b")
    assert not driving(served)


def test_a_stop_voids_only_its_own_robots_order_that_is_still_arriving(served):
    with ExitStack() as stack:
        finish = {}
        for name in BOTH:
            body = json.dumps({"robot": name, "goal": "A", "replace": True}).encode()
            finish[name] = stack.enter_context(half_sent(served.operator, "execute", body))
        served.operator.call("stop", robot="a")
        assert finish["a"]()[1]["code"] == "stop_requested"
        assert finish["site/b"]()[1]["state"] == "running"


@pytest.mark.parametrize(
    ("tool", "arguments"), [("stop", {}), ("stop", {"now": 1}), ("set_hold", {"on": True})]
)
def test_a_lost_robot_delays_no_other_and_is_never_counted_as_done(served, tool, arguments):
    with served.operator.page() as page:
        with served.robots["a"].unplugged():
            heard(page, "lost", robot="a")
            reply = served.operator.post(tool, **arguments)
            heard(page, "state", lambda state: not state["route"], "site/b")
            assert served.operator.post(tool, robot="a", **arguments).status == 503
            assert driving(served) == {"a"}
        heard(page, "state", lambda state: not state["route"], "a")  # It was sent all the same.
    assert (reply.status, reply.json["code"], reply.json["ok"]) == (503, "node_unreachable", False)
    assert results(reply.json) == {"a": False, "site/b": True}
    assert "NOT confirmed by a" in reply.json["reason"] and "anyway" not in reply.json["reason"]


def test_holding_all_keeps_the_reason_of_an_earlier_hold(served):
    served.operator.call("set_hold", robot="a", on=True, reason="Wheels")
    served.operator.call("set_hold", on=True)
    reasons = {name: served.viewer.call("status", robot=name)["held"]["reason"] for name in BOTH}
    assert reasons == {"a": "Wheels", "site/b": ""}


def test_a_viewer_sees_them_all_and_stops_none(served):
    with served.viewer.socket() as page:
        page.send(served.viewer.secret)
        assert heard(page, "hello") == {"type": "hello", "role": "viewer", "robots": sorted(BOTH)}
        assert [heard(page, "state", robot=name)["frame"] for name in BOTH] == ["map", "map"]
    for named in ({}, {"robot": "a"}):
        assert served.viewer.post("stop", **named).status == 403
        assert served.viewer.post("set_hold", on=True, **named).status == 403
    assert driving(served) == BOTH


def test_a_lone_robot_is_not_named_but_answers_to_its_name():
    with serving_simulators({"a": None}) as (operator, _, _), operator.socket() as page:
        page.send(operator.secret)
        assert heard(page, "hello") == {"type": "hello", "role": "operator"}
        assert json.loads(page.recv(DEADLINE_S)).keys() == {"type", "state"}
        operator.call("execute", robot="a", goal="C")
        assert operator.call("stop", robot="a")["mission"]["state"] == "stopped"
        assert operator.post("execute", robot="b", goal="C").status == 400
        assert "stopped anyway" in operator.post("stop", robot="b").json["reason"]


def test_the_webhook_says_which_robot():
    with (
        Receiver() as receiver,
        serving_simulators({"a": None, "b": None}, "--webhook", receiver.url) as served,
    ):
        for name in ("b", "a"):
            served.robots[name].sim.runner.see_estop(True)
            post = receiver.next()
            assert (post["robot"], post["code"]) == (name, "estop")
            assert post["text"].startswith(f"WorldBrain {name}: ")


def test_each_set_of_robots_has_its_own_secrets():
    sets = [("/",), ("a",), ("b",), ("a/b",), ("a", "b"), ("/", "a"), ("a", "b", "c"), ("A", "b")]
    assert len({default_secrets_file("robot", *names) for names in sets}) == len(sets)
    assert default_secrets_file("robot", "/b", "a/") == default_secrets_file("robot", "a", "b")
    assert default_secrets_file("robot", "/").name == "robot.json"
