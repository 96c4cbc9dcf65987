"""What becomes of a job when the robot is stopped, its agent leaves or the node ends."""

import signal

import pytest
from action_msgs.msg import GoalStatus
from job_site import Goal
from std_msgs.msg import Bool

from testbed.probe import CallError
from testbed.processes import crash
from testbed.stdio_agent import Agent

LIFT = {"at": "A", "do": "lift"}
LID = {"at": "A", "do": "lid", "with": {"open": True}}


def bridge(site):
    command = ["worldbrain", "mcp", "--ros", "--namespace", site.rig.namespace]
    return Agent(command, site.rig.folder / "bridge.log")


@pytest.mark.parametrize("code", ["stop_requested", "estop"])
def test_stopping_the_robot_cancels_its_action_and_pauses_the_job(site, code):
    job = site.submit(LIFT, "B")
    site.lift.decide()
    if code == "estop":
        site.estop.publish(Bool(data=True))
    else:
        site.probe.call("stop")
    site.lift.told_to_cancel()
    site.lift.finish(False)
    paused = site.when(job, "paused")
    assert (paused["code"], paused["stops"][0]["action"]["outcome"]) == (code, "unknown")
    if code == "estop":
        with pytest.raises(CallError, match="estop"):
            site.control(job, "resume")
        site.release()
        assert site.job(job)["state"] == "paused"
    site.control(job, "resume")
    assert site.when(job, "waiting")["code"] == "outcome_unknown"
    site.control(job, "skip")
    assert [s["state"] for s in site.when(job, "succeeded")["stops"]] == ["skipped", "succeeded"]
    assert len(site.lift.requests) == 1


def test_only_an_unattended_job_goes_on_without_its_agent(site):
    with bridge(site) as agent:
        unattended = agent.call("submit_job", stops=[LID, "B"], unattended=True)["id"]
        site.lid.called()
        attended = agent.call("submit_job", stops=["DOCK"])["id"]
    assert site.when(attended, "paused")["code"] == "agent_lost"
    site.lid.reply(success=True)
    assert site.when(unattended, "succeeded")["caller"].startswith("agent:")
    assert site.job(attended)["state"] == "paused" and site.probe.call("status")["place"] == "B"


def test_a_running_job_pauses_when_its_bridge_is_killed(site):
    with bridge(site) as agent:
        job = agent.call("submit_job", stops=[LIFT, "B"])["id"]
        site.lift.decide()
        assert agent.call("jobs")["job"]["state"] == "running"
        crash(agent.process)
    assert site.when(job, "paused")["code"] == "agent_lost"
    site.lift.told_to_cancel()


def test_an_action_is_not_sent_again_after_a_crash_and_the_queue_survives(site):
    job, queued = site.submit(LIFT, "B"), site.submit("DOCK")
    site.lift.decide()
    crash(site.node)
    site.restart_node()
    paused = site.job(job)
    assert (paused["state"], paused["code"]) == ("paused", "interrupted")
    assert "outcome is unknown" in paused["reason"]
    queue = site.probe.call("jobs")["queue"]
    assert {row["id"]: row["state"] for row in queue} == {job: "paused", queued: "queued"}
    assert all(row["needs_someone"] for row in queue)
    site.lift.told_to_cancel()
    site.lift.finish(False)

    site.control(job, "resume")
    assert site.when(job, "waiting")["code"] == "outcome_unknown"
    site.control(job, "confirm")
    site.when(queued, "succeeded")
    assert [stop["state"] for stop in site.job(job)["stops"]] == ["succeeded"] * 2
    assert len(site.lift.requests) == 1


def test_a_node_that_exits_cancels_the_action_and_answers_the_goal(site):
    goal = Goal(site, {"at": "A", "action": "lift"})
    site.lift.decide()
    site.node.send_signal(signal.SIGINT)
    site.lift.told_to_cancel()
    site.lift.finish(False)
    status, job = goal.result()
    assert (status, job.state, job.code) == (GoalStatus.STATUS_ABORTED, "paused", "shutdown")
    assert site.node.wait(30) == 0
