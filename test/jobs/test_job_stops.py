"""What happens at a stop: waits, confirmations, actions, windows and optional stops."""

import math
from datetime import datetime

import pytest
from job_rig import DONE, outcome, states
from mission_rig import AGENT, block

from worldbrain_ros import BrainError
from worldbrain_ros.core.jobs.actions import Performed


def seconds(first, last):
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()


def test_a_delivery_waits_for_a_person_and_then_docks(robot):
    r = robot()
    job = r.submit({"at": "B", "do": "load"}, {"at": "E", "confirm": "Take it."}, finish="dock")
    assert (outcome(r.settle(job)), r.job()["reason"]) == (
        ("waiting", "needs_confirmation"),
        "Take it.",
    )
    assert r.stays_put(120) and r.status["place"] == "E" and r.alarms == []
    r.control(job, "confirm")
    done = r.settle(job)
    assert outcome(done) == DONE and r.status["place"] == "DOCK"
    assert done["stops"][0]["action"] == {
        "name": "load",
        "outcome": "succeeded",
        "result": {"n": 1},
    }
    assert done["stops"][1]["confirmed_by"] == "operator"
    [(name, _, where)] = r.performer.sent
    assert name == "load" and math.dist(where, (8, 0)) < 0.25


def test_a_wait_takes_its_time_even_if_the_clock_jumps(robot):
    r = robot()
    job = r.submit({"at": "A", "wait_s": 40})
    r.until_phase(job, "staying")
    arrived, r.epoch = r.time, r.epoch + 9000
    assert outcome(r.settle(job, step=0.1)) == DONE
    assert r.time - arrived == pytest.approx(40, abs=0.5)


def test_the_button_confirms_one_stop_for_each_press(robot):
    r = robot()
    job = r.submit({"at": "A", "confirm": "One"}, {"at": "A", "confirm": "Two"})
    r.press()  # too early
    assert r.settle(job)["reason"] == "One"
    for _ in range(50):  # held down
        r.press()
        r.step()
    assert r.job(job)["reason"] == "Two"
    r.run(2)
    r.press()
    assert [stop["confirmed_by"] for stop in r.settle(job)["stops"]] == ["button", "button"]


def test_the_button_does_not_answer_for_a_failed_action(robot):
    r = robot()
    r.performer.outcome = "failed"
    r.settle(job := r.submit({"at": "A", "do": "beep", "confirm": "?"}))
    r.press()
    assert outcome(r.job(job)) == ("waiting", "action_failed")


@pytest.mark.parametrize("failure", ["failed", "unavailable", None])
@pytest.mark.parametrize(
    ("action", "ending", "stops"),
    [
        ("beep", ("waiting", "action_failed"), ["active", "pending"]),
        ("chirp", DONE, ["failed", "succeeded"]),
        ("load", ("failed", "action_failed"), ["failed", "skipped"]),
    ],
)
def test_a_failed_or_late_action_follows_its_policy(robot, failure, action, ending, stops):
    r = robot()
    r.performer.outcome = failure
    job = r.settle(r.submit({"at": "B", "do": action}, "F"))
    assert outcome(job) == ending and [stop["state"] for stop in job["stops"]] == stops
    assert job["stops"][0]["action"]["outcome"] == (failure or "timed_out")
    assert len(r.performer.sent) == 1 and r.performer.cancels == (failure is None)
    assert r.alarms == ["action_failed"] * (action == "beep")


@pytest.mark.parametrize(("answer", "state"), [("confirm", "succeeded"), ("skip", "skipped")])
def test_an_unknown_outcome_is_asked_about_whatever_the_policy(robot, answer, state):
    r = robot()
    r.performer.outcome = "unknown"
    job = r.submit({"at": "A", "do": "chirp"}, "B")
    assert outcome(r.settle(job)) == ("waiting", "outcome_unknown")
    r.control(job, answer)
    assert states(r.settle(job)) == [("A", state), ("B", "succeeded")]
    assert len(r.performer.sent) == 1


@pytest.mark.parametrize(
    ("late", "sent", "asks"), [(None, 1, True), ("succeeded", 1, False), ("unavailable", 2, False)]
)
def test_a_stop_cancels_an_action_which_is_sent_again_only_if_it_never_left(
    robot, late, sent, asks
):
    r = robot()
    r.until_phase(job := r.submit({"at": "A", "do": "beep"}), "acting")
    r.call("stop")
    assert r.performer.cancels == 1 and "outcome is unknown" in r.job(job)["reason"]
    if late:
        r.brain.runtime.jobs.performed(Performed(r.performer.token, late))
    assert r.job(job)["state"] == "paused"
    r.control(job, "resume")
    assert outcome(r.settle(job)) == (("waiting", "outcome_unknown") if asks else DONE)
    assert len(r.performer.sent) == sent


def test_an_action_is_not_run_where_the_robot_has_been_carried_to(robot):
    r = robot()
    job = r.submit({"at": "B", "do": "load", "not_before": "09:01"})
    r.until_phase(job, "staying")
    r.put(4, 3)
    assert outcome(r.settle(job)) == DONE
    assert math.dist(r.performer.sent[0][2], (8, 0)) < 0.25


@pytest.mark.parametrize(
    ("stop", "code", "words"),
    [
        ({"at": "A", "do": "release"}, "invalid_argument", "beep, chirp, load, lamp"),
        ({"at": "A", "do": "load"}, "forbidden", "only at B"),
        ({"at": "A", "do": "lamp", "with": {"level": 2}}, "invalid_argument", "from 0 to 1"),
        ({"at": "A", "do": "lamp", "with": {"level": None}}, "invalid_argument", "needs the arg"),
        ({"at": "A", "do": "beep", "with": {"service": "x"}}, "invalid_argument", "no argument"),
        ({"at": "A", "with": {"level": 1}}, "invalid_argument", "with needs do"),
    ],
)
def test_an_agent_reaches_only_what_the_operator_declared(robot, stop, code, words):
    r = robot()
    with pytest.raises(BrainError, match=words) as error:
        r.submit(stop, by=AGENT)
    assert error.value.code == code and r.queue == []
    assert [action["name"] for action in r.call("world_info")["actions"]][-1] == "lamp"


def test_renaming_places_moves_neither_an_action_nor_a_queued_job(robot):
    r = robot(settings={"agent_access": "edit"})
    job = r.submit({"at": "B", "do": "load"}, hard=["A"], start_at="09:05")
    for old, new in (("B", "OLD"), ("F", "B"), ("A", "Z"), ("D", "A")):
        r.call("rename_place", AGENT, place=old, to=new)
    with pytest.raises(BrainError, match="only at B"):
        r.submit({"at": "B", "do": "load"}, by=AGENT)
    assert outcome(r.settle(job)) == DONE
    assert math.dist(r.performer.sent[0][2], (8, 0)) < 0.25 and r.nearest_to(4, 0) > 2


@pytest.mark.parametrize("arguments", [{}, {"hard": ["F"]}])
def test_a_queued_job_whose_place_has_gone_fails_without_moving(robot, arguments):
    r = robot()
    job = r.submit("E" if arguments else "F", start_at="09:05", **arguments)
    r.call("remove_place", place="F")
    assert outcome(r.settle(job)) == ("failed", "unknown_place") and set(r.track) == {(0, 0)}


def test_it_waits_on_the_dock_for_a_window_and_arrives_in_it(robot):
    r = robot()
    job = r.submit({"at": "F", "not_before": "11:00", "by": "11:01", "do": "beep"})
    assert r.job(job)["stops"][0]["eta_s"] == pytest.approx(7200, abs=1)
    r.run(7100, step=5)
    assert r.status["place"] == "DOCK"
    done = r.settle(job)
    assert outcome(done) == DONE
    assert 0 <= seconds("2027-01-11T11:00:00+01:00", done["stops"][0]["left_at"]) <= 5


@pytest.mark.parametrize("optional", [False, True])
def test_a_window_that_a_delay_has_closed_is_never_reported_as_met(robot, optional):
    r = robot()
    job = r.submit(
        {"at": "A", "confirm": "?"}, {"at": "B", "by": "09:02", "optional": optional}, "F"
    )
    r.settle(job)
    r.run(200, step=1)
    r.control(job, "confirm")
    done = r.settle(job)
    assert outcome(done) == (DONE if optional else ("failed", "window_missed"))
    assert (done["stops"][1]["code"], done["stops"][1]["arrived_at"]) == ("window_missed", None)


def test_arriving_late_is_a_missed_window(robot):
    r = robot(settings={"mission.speed": 10.0})
    done = r.settle(r.submit({"at": "F", "by": "09:00:05", "do": "beep"}))
    assert outcome(done) == ("failed", "window_missed") and r.performer.sent == []


def test_an_obstacle_skips_an_optional_stop_and_says_why(robot):
    r = robot()
    job = r.submit("A", {"at": "B", "optional": True}, "E")
    r.show(block(8, 0))
    done = r.settle(job)
    assert outcome(done) == DONE and "Skipped: B." in done["reason"]
    assert (done["stops"][1]["state"], done["stops"][1]["code"]) == ("skipped", "blocked")


def test_a_blocked_stop_is_put_off_and_served_once_it_is_free(robot):
    r = robot()
    job = r.submit("A", "B", "F", "E", order="best", hard=["D"])
    r.show(block(8, 0))
    r.until(lambda: len(r.live(job).log) == 3)
    r.show()
    assert outcome(r.settle(job)) == DONE and r.arrivals()[-1] == "B"


def test_a_stop_that_stays_blocked_fails_the_job_which_still_docks(robot):
    r = robot()
    job = r.submit("E", "B", "F", finish="dock")
    r.show(block(8, 0))
    done = r.settle(job)
    assert outcome(done) == ("failed", "blocked") and "Stop B" in done["reason"]
    assert states(done) == [("E", "succeeded"), ("B", "failed"), ("F", "skipped")]
    assert r.status["place"] == "DOCK"


def test_a_closure_changes_the_rest_of_the_order(robot):
    r = robot()
    job = r.submit(
        {"at": "A", "confirm": "?"}, *({"at": p, "after": ["A"]} for p in "BFD"), order="best"
    )
    assert [stop["id"] for stop in r.settle(job)["stops"]] == list("ABFD")
    r.call("set_closures", edges=[["A", "B"]])
    r.control(job, "confirm")
    assert outcome(r.settle(job)) == DONE and r.arrivals() == list("ADFB")


def test_being_there_before_a_window_opens_does_not_meet_it(robot):
    r = robot()
    job = r.submit({"at": "A", "not_before": "09:01", "by": "09:02", "do": "beep"})
    r.until_phase(job, "staying")
    r.control(job, "pause")
    r.run(120, step=1)
    r.control(job, "resume")
    assert outcome(r.settle(job)) == ("failed", "window_missed") and r.performer.sent == []


LEAVINGS = {
    "skip": lambda r, job: r.control(job, "skip"),
    "cancel": lambda r, job: r.control(job, "cancel"),
    "execute": lambda r, job: r.execute("B"),
    "stop": lambda r, job: (r.call("stop"), r.submit("B")),
    "deadline": lambda r, job: r.until(lambda: r.performer.cancels),
}


@pytest.mark.parametrize("ends_s", [5, None])
@pytest.mark.parametrize("how", LEAVINGS)
def test_the_base_stands_still_until_a_cancelled_action_has_ended(robot, how, ends_s):
    r = robot()
    r.performer.outcome = None
    job, _ = r.submit({"at": "A", "do": "chirp"}, "B"), r.submit("B")
    r.until_phase(job, "acting")
    LEAVINGS[how](r, job)
    assert r.stays_put(ends_s or 14)
    if ends_s:
        r.brain.runtime.jobs.performed(Performed(r.performer.token, "unknown"))
    assert not r.stays_put(2)


def test_a_repeated_answer_that_names_its_stop_does_not_reach_the_next(robot):
    r = robot()
    job = r.submit({"at": "A", "confirm": "One"}, {"at": "A", "id": "two", "confirm": "Two"})
    r.settle(job)
    r.call("control_job", id=job, action="confirm", stop="A")
    assert r.settle(job)["reason"] == "Two"
    for action in ("confirm", "skip"):
        with pytest.raises(BrainError, match="not at stop 'A'"):
            r.call("control_job", id=job, action=action, stop="A")
