"""What the webhook tells, and how it is delivered to a receiver on loopback."""

from contextlib import closing, contextmanager

import pytest
from building_rig import ONE_LIFT, Site

from testbed.console import DEADLINE_S, Receiver
from worldbrain_ros import BrainError
from worldbrain_ros.console import webhook
from worldbrain_ros.console.access import Secrets
from worldbrain_ros.console.feed import Update
from worldbrain_ros.console.server import Listener
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.sim.simulation import Simulation

LOST = Update(reason="Gone.")


def alarms(*reasons):
    status = {"alarms": [{"code": "blocked", "reason": r} for r in reasons], "estop": False}
    return Update({"status": {**status, "approval": None}, "queue": []})


def told(*updates):
    """The times at which something is told."""
    watcher = webhook.Watcher(0.0)
    return [now for now, update in updates for _ in watcher.news(update, now)]


def test_an_alarm_is_told_once_although_it_flickers_or_its_words_change():
    on, off = alarms("19%"), alarms()
    story = (1, on), (2, alarms("18%")), (3, off), (4, on), (5, LOST), (50, on), (51, off)
    assert told(*story, (90, off), (91, on), (92, alarms("a", "b"))) == [1, 91, 92]


def test_a_loss_is_told_once_and_a_hiccup_never():
    fine = alarms()
    story = (10, LOST), (11, fine), (12, LOST), (13, fine), (17, LOST), (99, LOST), (100, fine)
    assert told(*story, (104, LOST)) == [17, 104]
    assert told((29, LOST), (31, LOST), (99, LOST)) == [31]  # It never came up.


def test_a_person_is_asked_to_open_a_door_and_not_to_approve_a_route():
    with closing(Site(ONE_LIFT, {"building.doors": "person"})) as bot:
        bot.execute("UP2")
        bot.until_phase("awaiting_approval")
        (event,) = webhook.Watcher(0.0).news(Update(bot.call("overview")), 1.0)
    assert event["event"] == "approval"
    assert event["text"].startswith("The robot needs help with a door on L1, on its way to UP2. Op")


@pytest.mark.parametrize("url", ["file:///hook", "hook", "http://", "http://a:b@localhost/hook"])
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(BrainError, match="http:// or https://") as refused:
        webhook.Webhook(url, "")
    assert "/hook" not in refused.value.message


@contextmanager
def watched(url):
    secrets = Secrets()
    with (
        closing(Simulation(threaded=True)) as sim,
        closing(Listener("127.0.0.1", 0)) as listener,
        listener.serving(
            {"r1": Dispatcher(sim.brain, OPERATOR)}, secrets, {"r1": webhook.Webhook(url, "r1")}
        ),
    ):
        sim.run_in_background(10)
        yield sim, secrets


def test_each_need_is_posted_once_with_no_page_open():
    with Receiver() as receiver, watched(receiver.url) as (sim, secrets):
        stops = [{"at": "CHARGE", "confirm": "Loaded? <!channel>"}] * 2
        job = sim.brain.call("submit_job", {"stops": stops})["id"]
        posts = []
        for _ in stops:
            posts.append(receiver.next())
            sim.brain.call("control_job", {"id": job, "action": "confirm"})
        sim.brain.call("add_rule", {"kind": "ask", "places": ["C"], "reason": "Lab"})
        order = {"goal": "C", "purpose": "Samples", "replace": True}
        mission = sim.brain.call("execute", order, Caller("agent"))["id"]
        posts.append(receiver.next())
        sim.runner.see_estop(True)
        posts.append(receiver.next())
    assert [(post["event"], post["id"], post["code"]) for post in posts] == [
        *[("confirmation", job, None)] * 2,
        ("approval", mission, None),
        ("alarm", None, "estop"),
    ]
    assert posts[0]["text"].startswith("WorldBrain r1: ")
    assert posts[0]["text"].endswith("Loaded? &lt;!channel&gt;")
    assert "Lab" in posts[2]["text"] and "Samples" in posts[2]["text"]
    assert secrets.operator not in str(posts) and secrets.viewer not in str(posts)


@pytest.mark.parametrize(
    ("statuses", "tries", "failure"),
    [((503, 429), 3, ""), ((500,) * 9, 3, "500"), ((302,), 1, "302")],
)
def test_retries_are_bounded_and_no_redirect_is_followed(
    statuses, tries, failure, monkeypatch, caplog
):
    monkeypatch.setattr(webhook, "_PAUSES_S", (0.0,) * len(webhook._PAUSES_S))
    with Receiver(*statuses) as receiver, watched(receiver.url) as (sim, _):
        sim.brain.call("submit_job", {"stops": [{"at": "CHARGE", "confirm": "Well?"}]})
        posts = [receiver.posts.get(timeout=DEADLINE_S)]
        sim.runner.see_estop(True)  # Its message follows the last try of the first.
        while posts[-1][1].get("event") != "alarm":
            posts.append(receiver.posts.get(timeout=DEADLINE_S))
    assert posts[:-1] == [posts[0]] * tries
    assert (f"(confirmation): it answered {failure}" in caplog.text) == bool(failure)
    assert "hidden-token" not in caplog.text
