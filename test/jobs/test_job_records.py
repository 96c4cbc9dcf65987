"""The checker, against job records that have been forged."""

import copy

import pytest

from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.jobs.plans import check_job_plan
from worldbrain_ros.proof.jobs.reactions import check_job_reaction
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.proof.records import _Graph


@pytest.fixture
def records(robot):
    """A job's first plan with its graph, and its reactions by the start of their summaries."""
    r = robot()
    stops = "F", {"at": "A", "do": "beep", "confirm": "?"}, {"at": "D", "after": ["F"]}
    r.settle(job := r.submit(*stops, order="best", hard=["B"]))
    r.call("stop")
    r.control(job, "confirm")
    resolve = r.brain.runtime.storage.journal.resolve
    plan = resolve(unpack(r.records("job_plan")[0].data, resolve)["job_plan"])
    turns = [record for record in r.records("job") if "job_turn" in record.data]
    reactions = {t.summary[:10]: resolve(unpack(t.data, resolve)["job_turn"]) for t in turns}
    return vars(_Graph(plan["situation"]["world"])), plan, reactions


def changed(record, path, value):
    forged = inner = copy.deepcopy(record)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        inner = inner[step]
    inner[last] = value
    return forged


def test_a_forged_plan_is_rejected(records):
    graph, plan, _ = records
    check_job_plan(graph, plan)
    for path, value, words in [
        ("claim", None, "no claim"),
        ("decision.value.cost", 1.0, "not the tour that was checked"),
        ("decision.value.calls.0.place", "E", "not the tour that was checked"),
        ("decision.value.hard", [], "drops a hard place"),
        ("question.spec.stops.1.after", [2], "must follow"),
        ("question.spec.order", "given", "given order"),
        ("question.spec.stops.0.wait_s", 5.0, "other terms"),
        ("question.spec.stops.0.at.at", [8.0, 0.0], "somewhere else"),
        ("situation.risk", [[edge, 1.0] for edge in range(len(graph["w"]))], "A way to"),
        ("claim.tour.problem.cost.3.1", 99.0, "A way to F costs 8"),
        ("claim.waived", ["keepout"], "Only obstacles"),
    ]:
        with pytest.raises(RejectedError, match=words):
            check_job_plan(graph, changed(plan, path, value))


def test_a_forged_reaction_is_rejected(records):
    reactions = records[2]
    for reaction in reactions.values():
        check_job_reaction(reaction)
    for summary, path, value, words in [
        ("Going to s", "state.state", "queued", "set off unbidden"),
        ("Job paused", "next.state", "running", "after a stop"),
        ("Running be", "state.log.0.outcome", "unknown", "second time"),
        ("At stop A.", "event.value.state", "failed", "without a mission that arrived"),
        ("Stop A suc", "next.state", "queued", "resumed by itself"),
        ("Stop A suc", "event.value.caller", "agent:x", "ruled the operator's"),
        ("Stop A suc", "next.log.0.confirmed_by", "", "unconfirmed"),
        ("Stop A suc", "next.log.0.acted", False, "without its action"),
        ("Stop A suc", "next.state", "succeeded", "still open"),
    ]:
        with pytest.raises(RejectedError, match=words):
            check_job_reaction(changed(reactions[summary], path, value))
