"""Whose call runs next, and whose is refused. Events hold the queues: nothing here is timed."""

import json
import threading
from collections import Counter
from contextlib import closing, contextmanager
from functools import partial

import pytest

from worldbrain_ros import BrainError
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.operations.queues import POLICIES, Answer, FairQueue
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.sim.simulation import Simulation

DEADLINE_S = 30
AGENTS = [Caller("agent", f"a{n}") for n in range(40)]


@pytest.fixture
def sim(tmp_path):
    with closing(Simulation(None, tmp_path, threaded=True)) as sim:
        yield sim


@pytest.fixture
def submit(sim):
    return Dispatcher(sim.brain, OPERATOR).submit


def share(tool):
    return POLICIES[OPERATIONS[tool].queue].share


def code(answer):
    error = answer.exception(DEADLINE_S)
    return error.code.value if error else ""


@contextmanager
def stalled(sim):
    """A write that does not end, and an order that is being planned. Every other call waits."""
    runtime = sim.brain.runtime
    with runtime.editor.ordering(OPERATOR), runtime.storage.write():
        runtime.storage.later(lambda: None)
        yield


def test_a_closure_overtakes_full_queues_and_a_stalled_disk(sim, submit):
    assert submit("execute", {"goal": "C"}).result(DEADLINE_S)["path"] == ["CHARGE", "B", "C"]
    with stalled(sim):
        floods = [
            [submit(tool, arguments, caller) for _ in range(share(tool) + 1)]
            for caller in (OPERATOR, *AGENTS[:2])
            for tool, arguments in (("why_not", {"goal": "C"}), ("execute", {"goal": "A"}))
        ]
        assert {code(flood.pop()) for flood in floods} == {"busy"}
        forbidden = [submit("set_closures", {}, AGENTS[0]) for _ in range(1100)]
        assert set(map(code, forbidden)) == {"forbidden"}
        assert submit("set_closures", {"places": ["B"]}).result(DEADLINE_S)["hard"] == ["B"]
        mission = sim.runner.state.running
        assert sim.course is None or "B" not in mission.plan.path
        assert not any(answer.done() for flood in floods for answer in flood)
    assert {code(answer) for flood in floods for answer in flood} == {""}


def test_agents_cannot_fill_the_operators_queues(sim, submit):
    with stalled(sim):
        floods = [
            submit(tool, {}, agent)
            for agent in AGENTS
            for tool in ("status", "world_info")
            for _ in range(share(tool))
        ]
        assert code(floods[-1]) == "busy"
        own = [submit("execute", {"goal": "C"}), submit("world_info", {})]
    assert own[0].result(DEADLINE_S)["state"] == "running" and code(own[1]) == ""
    assert Counter(map(code, floods))[""] <= 520


def test_the_operators_order_does_not_wait_behind_all_of_an_agents(sim, submit):
    editor, waiting = sim.brain.runtime.editor, threading.Semaphore(0)
    ordering = editor.ordering
    editor.ordering = lambda caller: waiting.release() or ordering(caller)
    with ordering(AGENTS[0]):
        orders = [submit("execute", {"goal": "nowhere"}, AGENTS[0]) for _ in range(8)]
        assert all(waiting.acquire(timeout=DEADLINE_S) for _ in orders)
        held = submit("execute", {"goal": "C"})
        assert waiting.acquire(timeout=DEADLINE_S)
        editor._lock.release()  # as between two of the agent's orders
        assert held.result(DEADLINE_S)["state"] == "running"
        editor._lock.acquire()
        assert not any(order.done() for order in orders)
    assert {order.result(DEADLINE_S)["code"] for order in orders} == {"busy"}


def test_a_call_that_waits_for_a_mission_holds_up_no_other(submit):
    submit("execute", {"goal": "C"}).result(DEADLINE_S)
    waiting = [submit("status", {"wait_s": 50}) for _ in range(3)]
    assert submit("status", {}).result(DEADLINE_S)["mission"]["state"] == "running"
    assert not any(answer.done() for answer in waiting)
    submit("stop", {})
    assert {answer.result(DEADLINE_S)["mission"]["state"] for answer in waiting} == {"stopped"}


def order_of(queue, callers):
    """The order in which calls run that all came while the queue's thread was busy."""
    fair, ran, answers = FairQueue("test", POLICIES[queue]), [], []
    started, go = threading.Event(), threading.Event()
    fair.put("first", Answer(), lambda: started.set() or partial(go.wait, DEADLINE_S))
    assert started.wait(DEADLINE_S)
    try:
        for caller in callers:
            answers.append(Answer())
            fair.put(caller, answers[-1], partial(partial, ran.append, caller))
    finally:
        go.set()
    assert set(map(code, answers)) == {""}
    return "".join(ran)


def test_callers_take_turns_and_two_floods_leave_room_for_a_third_caller():
    assert order_of("query", "a" * 63 + "b" * 64 + "cc").startswith("abcabcabab")
    with pytest.raises(BrainError, match="Too many"):
        order_of("query", "a" * (share("why_not") + 1))


def test_closures_run_in_the_order_they_came_whoever_sent_them():
    assert order_of("urgent", callers := "a" * 100 + "ba") == callers


def test_an_edit_during_a_mission_is_refused_before_its_text_is_parsed(submit):
    assert code(submit("set_world", "{not JSON")) == "invalid_argument"
    submit("execute", json.dumps({"goal": "C"})).result(DEADLINE_S)
    refusal = submit("set_world", "{not JSON")
    assert refusal.done() and code(refusal) == "busy"
