"""`worldbrain console --ros` beside a real node, which dies and comes back."""

import signal
from contextlib import closing

from geometry_msgs.msg import Twist

from testbed.console import Receiver, clients, heard
from testbed.probe import until
from testbed.processes import crash, running
from worldbrain_ros.ros.client import NodeConnection
from worldbrain_ros.store.folders import default_secrets_file

COMMANDS = {"execute": {"goal": "A"}, "set_closures": {"places": ["B"]}, "set_hold": {"on": False}}


def test_a_hold_voids_an_order_that_is_not_sent_yet():
    with closing(NodeConnection("nobody_here", agent=False)) as connection:
        order = connection.submit("execute", {"goal": "C"})
        connection.submit("set_hold", {"on": False})
        assert not order.done()
        connection.submit("set_hold", {"on": True})
        assert order.exception(0).code == "stop_requested"


def test_it_drives_stops_loses_the_node_and_recovers(rig, monkeypatch):
    receiver, log = rig.enter_context(Receiver()), rig.folder / "console.log"
    monkeypatch.setenv("WORLDBRAIN_WEBHOOK", receiver.url)
    command = ["worldbrain", "console", "--ros", "--namespace", rig.namespace, "--port", "0"]
    rig.enter_context(running(command, log))
    operator, _ = clients(log)
    page = rig.enter_context(operator.page())
    heard(page, "lost", lambda lost: "No worldbrain node" in lost["reason"])

    speeds = rig.probe.record(Twist, "cmd_vel")
    rig.start_robot(follower={"max_speed": 0.2})
    heard(page, "state", lambda state: not state["status"]["unknown"])
    mission = operator.call("execute", goal="C")
    assert (mission["state"], mission["caller"]) == ("running", "operator:console")
    until(lambda: speeds and speeds[-1].linear.x > 0, "the robot to move")
    assert operator.call("stop")["stopped"]
    until(lambda: speeds[-1] == Twist(), "zero velocity")

    # A frozen node is still on the graph, and would take whatever was sent once it thaws.
    node = rig.processes["worldbrain_node"]
    node.send_signal(signal.SIGSTOP)
    try:
        heard(page, "lost")
        for tool, arguments in COMMANDS.items():
            reply = operator.post(tool, **arguments)
            assert reply.status == 503 and "was sent" not in reply.json["reason"]
        hold = rig.enter_context(closing(operator.http()))
        secret = {"Authorization": f"Bearer {operator.secret}"}
        hold.request("POST", "/api/call/set_hold", '{"on": true}', secret)
        assert operator.post("status").status == 503  # which the hold outlasts
    finally:
        node.send_signal(signal.SIGCONT)
    status = heard(page, "state", lambda state: state["status"]["hold"])["status"]
    assert (status["mission"]["id"], status["constraints"]) == (mission["id"], [])

    crash(node)
    heard(page, "lost")
    assert operator.post("execute", goal="A").json["code"] == "node_unreachable"
    told = next(post for post in iter(receiver.next, None) if post["event"] == "lost")
    assert told["robot"] == rig.namespace
    rig.start("worldbrain_node")
    with operator.page() as new_page:
        heard(new_page, "state")
    heard(page, "state")
    assert [item["id"] for item in operator.call("past_work")["items"]] == [mission["id"]]
    assert operator.call("work_record", id=mission["id"])["verifies"]
    node_log = (rig.folder / "worldbrain_node.log").read_text()
    assert operator.secret not in node_log and "hidden-token" not in log.read_text()


def test_a_robot_that_is_away_keeps_no_other_from_being_stopped_and_held(rig):
    here, away, log = rig.namespace, f"{rig.namespace}_away", rig.folder / "console.log"
    robots = ["--namespace", away, "--namespace", here]
    rig.enter_context(running(["worldbrain", "console", "--ros", *robots, "--port", "0"], log))
    speeds = rig.probe.record(Twist, "cmd_vel")
    rig.start_robot(follower={"max_speed": 0.2})
    operator, _ = clients(log)
    page = rig.enter_context(operator.page())
    heard(page, "lost", robot=away)
    assert operator.post("execute", goal="C").status == 400

    for tool, arguments in (("stop", {}), ("set_hold", {"on": True})):
        heard(page, "state", lambda state: not state["status"]["unknown"], here)
        assert operator.call("execute", robot=here, goal="C")["state"] == "running"
        until(lambda: speeds and speeds[-1] != Twist(), "the robot to move")
        reply = operator.post(tool, **arguments)
        until(lambda: speeds[-1] == Twist(), "zero velocity")
        assert reply.status == 503
        assert {row["robot"]: row["ok"] for row in reply.json["robots"]} == {
            away: False,
            here: True,
        }
    heard(page, "state", lambda state: state["status"]["hold"], here)
    assert default_secrets_file("robot", here, away).exists()
    assert not default_secrets_file("robot", here).exists()
