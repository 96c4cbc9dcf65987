"""The queue: priorities, stops, restarts, and agents that go away."""

import pytest
from job_rig import DONE, outcome, states
from mission_rig import AGENT

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.runtime.jobs.orders import MOST_LIVE
from worldbrain_ros.sim.simulation import Simulation

IN_EACH_PHASE = {
    "driving": ["F"],
    "acting": [{"at": "A", "do": "beep"}, "F"],
    "staying": [{"at": "A", "wait_s": 20}, "F"],
    "asking": [{"at": "A", "confirm": "?"}, "F"],
}


def test_the_operators_jobs_go_first_and_then_the_highest_priority(robot):
    r = robot()
    r.execute("A")
    r.submit("B", by=AGENT)
    r.submit("F", by=AGENT, priority=100)
    r.submit("D", priority=-5)
    r.submit("E", priority=-5)
    etas = [row["eta_s"] for row in r.queue]
    assert etas == sorted(etas)
    r.until(lambda: not r.queue)
    assert r.arrivals() == ["D", "E", "F", "B"]


def test_an_urgent_job_goes_in_between_two_stops(robot):
    r = robot()
    patrol = r.submit({"at": "A", "wait_s": 10}, "B", "F")
    r.run(1)
    same, urgent = r.submit("E"), r.submit("D", priority=1)
    r.until(lambda: r.live(urgent).active)
    assert outcome(r.job(patrol)) == ("queued", "outranked")
    assert states(r.job(patrol))[0] == ("A", "succeeded")
    assert outcome(r.settle(same)) == DONE and r.arrivals() == list("ADBFE")


def press_estop(r):
    r.runner.see_estop(True)
    r.runner.see_estop(False)
    r.call("release")


HALTS = {
    "stop_requested": lambda r: r.call("stop", AGENT),
    "estop": press_estop,
    "paused": lambda r: r.control(r.job()["id"], "pause"),
    "interrupted": lambda r: r.restart(),
    "shutdown": lambda r: r.restart(kill=False),
}


@pytest.mark.parametrize("phase", IN_EACH_PHASE)
@pytest.mark.parametrize("code", HALTS)
def test_whatever_halts_a_job_nothing_moves_until_it_is_resumed(robot, phase, code):
    r = robot()
    job, behind = r.submit(*IN_EACH_PHASE[phase]), r.submit("D")
    r.run(1)
    r.until_phase(job, phase)
    HALTS[code](r)
    assert r.stays_put(90) and outcome(r.job(job)) == ("paused", code)
    assert (r.job(behind)["state"], r.job(behind)["needs_someone"]) == ("queued", True)
    r.control(job, "resume")
    if r.settle(job)["state"] == "waiting":
        r.control(job, "confirm")
    assert outcome(r.settle(behind)) == outcome(r.job(job)) == DONE
    assert len(r.performer.sent) == (phase == "acting")


def test_a_stop_holds_a_schedule_even_across_a_restart_and_other_work(robot):
    r = robot()
    later = r.submit("F", start_at="09:01")
    r.call("stop")
    r.restart()
    assert r.go("A")["state"] == "succeeded" and outcome(r.settle(r.submit("B"))) == DONE
    r.settle(own := r.submit({"at": "A", "confirm": "?"}, by=AGENT))
    r.control(own, "resume", AGENT)
    r.control(own, "cancel", AGENT)
    assert r.stays_put(300)
    r.control(later, "resume")
    assert outcome(r.settle(later)) == DONE


def test_a_stop_voids_a_job_or_a_resume_that_was_sent_before_it(robot):
    r = robot()
    submit = r.brain.prepare("submit_job", {"stops": ["F"]}, OPERATOR)
    r.call("stop")
    job = submit()
    resume = r.brain.prepare("control_job", {"id": job["id"], "action": "resume"}, OPERATOR)
    r.call("stop")
    with pytest.raises(BrainError, match="A stop came first"):
        resume()
    assert job["needs_someone"] and r.stays_put()


def test_a_latched_estop_refuses_jobs_and_resumes(robot):
    r = robot()
    job = r.submit("F")
    r.runner.see_estop(True)
    assert outcome(r.call("submit_job", stops=["A"])) == ("refused", "estop")
    with pytest.raises(BrainError, match="e-stop is latched"):
        r.control(job, "resume")


@pytest.mark.parametrize("phase", IN_EACH_PHASE)
def test_a_plain_execute_pauses_the_job(robot, phase):
    r = robot()
    r.until_phase(job := r.submit(*IN_EACH_PHASE[phase], by=AGENT), phase)
    assert r.execute("nowhere", AGENT)["state"] == "refused" and r.live(job).active
    mission = r.execute("D", AGENT)
    assert r.finish()["id"] == mission["id"] and r.status["place"] == "D"
    assert r.stays_put() and outcome(r.job(job)) == ("paused", "replaced")


@pytest.mark.parametrize("phase", IN_EACH_PHASE)
def test_an_agent_can_only_stop_the_operators_job(robot, phase):
    r = robot(settings={"agent_access": "edit"})
    r.until_phase(job := r.submit(*IN_EACH_PHASE[phase]), phase)
    assert r.execute("D", AGENT, replace=True)["code"] in ("busy", "forbidden")
    with pytest.raises(BrainError, match="cannot change"):
        r.call("remove_place", AGENT, place="F")
    for verb in ("pause", "resume", "cancel", "confirm", "skip"):
        with pytest.raises(BrainError, match="the operator's"):
            r.control(job, verb, AGENT)
    assert r.live(job).active and "control_job" in r.records("refusal")[-1].summary


def test_an_agent_cannot_resume_what_the_operator_paused(robot):
    r = robot()
    job = r.submit("F", by=AGENT)
    for by in (AGENT, OPERATOR, AGENT):
        r.control(job, "pause", by)
    with pytest.raises(BrainError, match="alone can resume"):
        r.control(job, "resume", AGENT)


@pytest.mark.parametrize("phase", IN_EACH_PHASE)
def test_a_job_pauses_when_its_agent_goes_and_the_operators_goes_on(robot, phase):
    r = robot()
    r.performer.outcome = None
    job, queued = r.submit(*IN_EACH_PHASE[phase], by=AGENT), r.submit("B", by=AGENT)
    patrol = r.submit("D", start_at="09:03")
    r.until_phase(job, phase)
    r.agent_here = False
    r.run(2.5)
    assert r.stays_put(60)
    assert outcome(r.job(job)) == outcome(r.job(queued)) == ("paused", "agent_lost")
    assert outcome(r.settle(patrol)) == DONE
    r.control(queued, "resume", another := Caller("agent", "another"))
    r.until(lambda: r.runner.agents.see(another.id) or not r.live(queued).live)
    assert outcome(r.job(queued)) == DONE


def test_an_unattended_job_goes_on_unless_the_operator_forbids_that(robot):
    r = robot()
    job = r.submit("F", by=AGENT, unattended=True)
    later = r.submit("A", by=AGENT, unattended=True, start_at="09:30")
    r.agent_here = False
    assert outcome(r.settle(job)) == DONE
    r.settings["jobs.unattended"] = False
    r.restart()
    assert outcome(r.settle(later)) == ("paused", "agent_lost")
    with pytest.raises(BrainError, match="does not allow") as error:
        r.submit("A", by=AGENT, unattended=True)
    assert error.value.code == "forbidden"


def test_a_trip_to_a_dock_is_finished_without_the_agent(robot):
    r = robot()
    job = r.submit("F", by=AGENT, finish="dock")
    r.until(lambda: r.live(job).trips == 2)
    r.agent_here = False
    r.run(30)
    assert r.status["place"] == "DOCK" and r.job(job)["state"] == "paused"


def test_a_queue_that_was_idle_at_a_restart_goes_on_by_itself(robot):
    r = robot()
    jobs = [r.submit("F", start_at="09:02"), r.submit("A", by=AGENT, start_at="09:03")]
    r.agent_here = False
    r.restart()
    r.run(8)  # DDS has yet to find the bridge.
    r.agent_here = True
    assert [outcome(r.settle(job)) for job in jobs] == [DONE, DONE]


def test_after_a_kill_during_an_action_it_asks_and_never_sends_it_again(robot):
    r = robot()
    r.until_phase(job := r.submit("A", {"at": "B", "do": "load"}, "F"), "acting")
    for _ in range(2):
        r.restart()
        assert r.job(job)["stops"][1]["action"]["outcome"] == "unknown"
        assert "outcome is unknown" in r.job(job)["reason"] and r.alarms == ["interrupted"]
        r.control(job, "resume")
        assert outcome(r.settle(job)) == ("waiting", "outcome_unknown")
    r.control(job, "confirm")
    assert outcome(r.settle(job)) == DONE
    assert len(r.performer.sent) == 1 and r.arrivals() == list("ABF")


def test_no_action_is_sent_that_the_disk_does_not_know_of(robot):
    r = robot()
    job = r.submit({"at": "A", "do": "beep", "not_before": "09:01"})
    r.until_phase(job, "staying")
    db = r.brain.runtime.storage.db
    db.query("SELECT 1")
    db._writer.execute("PRAGMA query_only = ON")
    assert r.settle(job)["stops"][0]["action"]["outcome"] == "unavailable"
    assert r.performer.sent == []
    db._writer.execute("PRAGMA query_only = OFF")


def test_an_action_that_the_operator_has_since_withdrawn_is_not_run(robot):
    r = robot()
    job = r.submit({"at": "A", "do": "beep"}, start_at="09:01")
    r.settings["actions_file"] = ""
    r.restart()
    assert outcome(r.settle(job)) == ("waiting", "action_failed") and r.performer.sent == []


def test_a_sensor_that_fails_pauses_the_job_and_raises_an_alarm(robot):
    r = robot()
    job, behind = r.submit("F"), r.submit("D")
    r.run(2)
    r.silent.add("pose")
    assert outcome(r.settle(job)) == ("paused", "pose_stale") and r.alarms == ["pose_stale"]
    r.silent.clear()
    assert r.stays_put()
    r.control(job, "resume")
    assert outcome(r.settle(behind)) == DONE and r.alarms == []


def test_a_job_that_a_dead_sensor_keeps_from_starting_raises_an_alarm(robot):
    r = robot()
    job = r.submit("F", start_at="09:01")
    r.silent.add("battery")
    r.run(50)
    assert r.alarms == []
    r.run(20)
    assert (r.live(job).state, r.alarms) == ("queued", ["battery_stale"])
    r.silent.clear()
    assert outcome(r.settle(job)) == DONE and r.alarms == []


def test_skip_and_cancel_halt_the_trip(robot):
    r = robot()
    job = r.submit("B", "D", "F")
    r.run(2)
    r.control(job, "skip")
    r.until(lambda: r.live(job).trips == 3)
    r.run(1)
    done = r.control(job, "cancel")
    assert r.stays_put() and r.nearest_to(8, 0) > 5 and outcome(done) == ("cancelled", "cancelled")
    assert states(done) == [("B", "skipped"), ("D", "succeeded"), ("F", "skipped")]
    assert r.control(job, "cancel")["state"] == "cancelled"
    with pytest.raises(BrainError, match="has ended"):
        r.control(job, "resume")


def test_a_confirmation_that_nothing_asked_for_is_an_error(robot):
    r = robot()
    job = r.submit({"at": "F", "confirm": "?"})
    with pytest.raises(BrainError, match="not waiting"):
        r.control(job, "confirm")
    with pytest.raises(BrainError) as error:
        r.control("nothing", "pause")
    assert error.value.code == "unknown_job"


def test_a_request_id_queues_one_job_for_ever(robot):
    r = robot()
    job = r.submit("A", request_id="x")
    assert r.submit("A", request_id="x") == job
    r.settle(job)
    r.restart()
    assert r.submit("A", request_id="x") == job and r.queue == []
    with pytest.raises(BrainError, match="other arguments"):
        r.submit("A", request_id="x", finish="dock")


def test_agents_cannot_fill_the_operators_share_of_the_queue(robot):
    r = robot()
    for _ in range(MOST_LIVE):
        r.submit("A", by=AGENT, start_at="12:00")
    assert outcome(r.call("submit_job", AGENT, stops=["A"])) == ("refused", "busy")
    assert outcome(r.settle(r.submit("A"))) == DONE


def test_simulators_that_share_a_folder_do_not_share_a_queue(tmp_path):
    first = Simulation(None, tmp_path, shares_state=True)
    job = first.brain.call("submit_job", {"stops": ["C"], "start_at": "2999-01-01T00:00"})
    second = Simulation(None, tmp_path, shares_state=True)
    assert second.brain.call("jobs")["queue"] == []
    first.close()
    second.close()
    with Brain(None, tmp_path) as offline:
        assert offline.call("jobs", {"id": job["id"]})["job"]["state"] == "queued"
        assert offline.call("submit_job", {"stops": ["C"]})["code"] == "no_robot"
    third = Simulation(None, tmp_path, shares_state=True)
    assert [row["id"] for row in third.brain.call("jobs")["queue"]] == [job["id"]]
    third.close()


def test_an_agent_cannot_keep_the_operators_job_waiting_by_replacing_its_own_missions(robot):
    r = robot()
    r.execute("F", AGENT)
    job = r.submit("D")
    assert outcome(r.execute("B", AGENT, replace=True)) == ("refused", "busy")
    assert outcome(r.settle(job)) == DONE


@pytest.mark.parametrize("kill", [False, True])
def test_a_restart_during_a_plain_mission_holds_the_queue_too(robot, kill):
    r = robot()
    r.execute("F")
    job = r.submit("D")
    r.run(2)
    r.restart(kill)
    assert r.stays_put() and outcome(r.job(job)) == ("queued", "interrupted")


def test_a_callers_text_cannot_steer_the_log(robot, caplog):
    r = robot()
    assert r.settle(r.submit({"at": "A", "confirm": "\x1b[2J\nok"}))["reason"] == "\x1b[2J\nok"
    assert caplog.messages[-1].endswith(r"\x1b[2J\nok")


@pytest.mark.parametrize("verb", ["stop", "pause", "cancel"])
def test_a_halt_that_was_answered_but_never_stored_still_holds_after_a_kill(robot, verb):
    r = robot()
    job = r.submit("F", start_at="09:01")
    r.brain.runtime.storage.db._writer.execute("PRAGMA query_only = ON")
    note = r.call("stop")["note"] if verb == "stop" else r.control(job, verb)["note"]
    assert (job if verb == "stop" else "not stored yet") in note
    r.restart()
    assert r.stays_put(120) and outcome(r.job(job)) == ("queued", "interrupted")
    r.control(job, "resume")
    assert outcome(r.settle(job)) == DONE
    later = r.submit("A", start_at="09:10")
    r.restart()
    assert outcome(r.settle(later)) == DONE


def test_a_job_lets_others_by_while_its_window_is_far_off_and_then_goes_first(robot):
    r = robot()
    timed = r.submit({"at": "F", "not_before": "11:00", "by": "11:01"})
    assert r.job(timed)["reason"] == "Stop F opens at 11:00."
    assert outcome(r.settle(r.submit("A", finish="dock"), seconds=30)) == DONE
    r.epoch += 5000
    long = r.submit(*({"at": place, "wait_s": 600} for place in "ABABA"))
    assert outcome(r.settle(timed, step=2)) == DONE and r.live(long).live


def test_a_queued_job_says_what_it_waits_for_and_warns_of_a_window(robot):
    r = robot()
    first = r.submit({"at": "A", "wait_s": 200, "confirm": "?"})
    second = r.job(r.submit({"at": "B", "by": "09:01"}))
    assert second["reason"] == f"It waits for job {first}." and "window of B" in second["note"]
    r.settle(first)
    assert r.job(second["id"])["eta_s"] is None and r.call("stop")["stopped"]
