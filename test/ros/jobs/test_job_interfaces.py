"""A job through ~/submit_job, ~/job, the button, the operator's services and the command line."""

import json
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from job_site import Goal
from PIL import Image as Picture
from puppet import publishing
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Empty
from worldbrain_interfaces.msg import Job

from testbed.probe import Probe, until
from worldbrain_ros.ros.support.qos import LATCHED

RELEASED_S = 1.5  # The node takes presses under 1 s apart for a button that is held.


@pytest.fixture(scope="module", autouse=True)
def snapshot(shared):
    """It starts with the node. A server that has only just started can lose its first reply."""
    shared.rig.start("snapshot", {"folder": shared.rig.folder / "pictures"}, ["image:=camera"])


def test_a_goal_gives_feedback_and_then_the_job_with_a_services_reply(site):
    goal = Goal(
        site,
        {"at": "B", "id": "drop", "after": ["load"], "confirm": "Take it"},
        {"at": "A", "id": "load", "action": "lid", "arguments": '{"open": true}'},
        order="best",
        finish="dock",
        name="Parcel",
        json='{"purpose": "For the lab"}',
    )
    site.lid.called()
    assert site.probe.call("status")["place"] == "A"
    site.lid.reply(success=True, message="It is open")
    waiting = goal.when("waiting")
    assert (waiting.reason, waiting.needs_someone) == ("Take it", True)
    assert [(s.id, s.state) for s in waiting.stops] == [("load", "succeeded"), ("drop", "active")]
    site.control(waiting.id, "confirm")
    status, job = goal.result()
    assert (status, job.state, job.name) == (GoalStatus.STATUS_SUCCEEDED, "succeeded", "Parcel")
    whole = json.loads(job.json)
    assert whole["purpose"] == "For the lab"
    assert whole["stops"][0]["action"]["result"] == {"success": True, "message": "It is open"}
    assert [request.data for request in site.lid.requests] == [True]
    assert site.probe.call("status")["place"] == "DOCK"


@pytest.mark.parametrize(
    ("stop", "fields", "code", "words"),
    [
        ({"at": "Q"}, {}, "unknown_place", "Q"),
        ({"at": "B"}, {"hard": ["A"]}, "blocked", "A is hard"),
        ({"at": "A", "action": "launch"}, {}, "invalid_argument", "launch"),
        ({"at": "A", "action": "lid", "arguments": "{open"}, {}, "invalid_argument", "JSON"),
        ({"at": "A"}, {"json": "{"}, "invalid_argument", "JSON"),
        ({"at": "A"}, {"json": "[1]"}, "invalid_argument", "object"),
    ],
)
def test_a_refusal_is_an_aborted_goal_that_says_why(site, stop, fields, code, words):
    status, job = Goal(site, stop, **fields).result()
    assert (status, job.state, job.code) == (GoalStatus.STATUS_ABORTED, "refused", code)
    assert words in job.reason and site.probe.call("jobs")["queue"] == []


def test_cancelling_the_goal_cancels_the_job(site):
    goal = Goal(site, {"at": "A", "wait_s": 600.0})
    goal.when("running")
    goal.cancel()
    status, job = goal.result()
    assert status == GoalStatus.STATUS_CANCELED
    assert job.state == site.job(job.id)["state"] == "cancelled"


def test_a_late_subscriber_is_given_the_job(site):
    early = site.probe.record(Job, "worldbrain/job", LATCHED)
    job = site.submit("A")
    until(lambda: early and (early[-1].id, early[-1].state) == (job, "succeeded"), "its end")
    with closing(Probe(site.rig.namespace)) as newcomer:
        late = newcomer.record(Job, "worldbrain/job", LATCHED)
        assert until(lambda: late, "the latched job")[0].header == early[-1].header
    assert [(stop.at, stop.state) for stop in late[0].stops] == [("A", "succeeded")]


def test_a_held_button_confirms_nothing_and_a_press_does(site):
    presses = site.probe.record(Empty, "confirm")
    held = site.probe.node.create_timer(0.05, lambda: site.button.publish(Empty()))
    try:
        until(lambda: len(presses) > 5, "the button to be held")
        site.when(job := site.submit({"at": "A", "confirm": "Take it"}), "waiting")
        presses.clear()
        until(lambda: len(presses) > 30, "the button to be held for longer")
    finally:
        site.probe.between_callbacks(site.probe.node.destroy_timer, held)
    time.sleep(RELEASED_S)
    assert site.job(job)["state"] == "waiting"
    site.button.publish(Empty())
    assert site.when(job, "succeeded")["stops"][0]["confirmed_by"] == "button"


def test_an_earlier_press_confirms_nothing_even_if_it_is_latched(site):
    with publishing(site.probe, Empty, "confirm", LATCHED) as button:
        job = site.submit({"at": "A", "do": "lid", "with": {"open": True}, "confirm": "Take it"})
        site.lid.called()
        time.sleep(RELEASED_S)
        button.publish(Empty())
        time.sleep(RELEASED_S)
        site.lid.reply(success=True)
        assert site.when(job, "waiting")["stops"][0]["confirmed_by"] == ""
    # DDS gives what was latched before a match only to a subscription that asks for it.
    listeners = site.probe.node.get_subscriptions_info_by_topic(site.button.topic_name)
    (node,) = (each for each in listeners if each.node_name == "worldbrain")
    assert node.qos_profile.durability == DurabilityPolicy.VOLATILE


def test_a_photo_at_a_stop_is_saved_and_named_in_the_job(site):
    rig, node = site.rig, site.probe.node
    frame = Image(encoding="mono8", width=2, height=1, step=2, data=[7, 9])
    camera = node.create_publisher(Image, "camera", 1)
    shutter = node.create_timer(0.05, lambda: camera.publish(frame))
    until(lambda: node.count_services(f"/{rig.namespace}/snapshot/save"), "snapshot")
    (stop,) = site.when(site.submit({"at": "A", "do": "photo"}), "succeeded")["stops"]
    site.probe.between_callbacks(node.destroy_timer, shutter)
    path = Path(stop["action"]["result"]["message"])
    assert path.parent == rig.folder / "pictures" and Picture.open(path).tobytes() == b"\7\11"


def test_the_command_line_submits_shows_and_confirms(site):
    def job(*words):
        command = ["worldbrain", "job", *words, "--ros", "--namespace", site.rig.namespace]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == 0, done
        return done.stdout

    said = job("submit", '{"at": "B", "confirm": "Take it"}', "A", "--name", "Parcel", "--wait")
    (row,) = site.probe.call("jobs")["queue"]
    assert f"Job {row['id']} (Parcel): waiting" in said and "Take it" in said
    job("confirm", row["id"])
    assert "succeeded. Served 2 of 2 stops." in job("show", row["id"], "--wait")
    assert site.job(row["id"])["stops"][0]["confirmed_by"].startswith("operator")
    assert site.probe.call("status")["place"] == "A"
