"""`worldbrain console --ros` beside a real node, which dies and comes back."""

import signal

from geometry_msgs.msg import Twist

from testbed.console import Receiver, clients, heard
from testbed.probe import until
from testbed.processes import crash, running


def test_it_drives_stops_loses_the_node_and_recovers(rig, monkeypatch):
    receiver, log = rig.enter_context(Receiver()), rig.folder / "console.log"
    monkeypatch.setenv("WORLDBRAIN_WEBHOOK", receiver.url)
    command = ["worldbrain", "console", "--ros", "--namespace", rig.namespace, "--port", "0"]
    rig.enter_context(running(command, log))
    operator, _ = clients(log)
    page = rig.enter_context(operator.page())
    assert "No worldbrain node" in heard(page, "lost")["reason"]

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
        for tool, arguments in (("execute", {"goal": "A"}), ("set_closures", {"places": ["B"]})):
            reply = operator.post(tool, **arguments)
            assert reply.status == 503 and "was sent" not in reply.json["reason"]
    finally:
        node.send_signal(signal.SIGCONT)
    status = heard(page, "state")["status"]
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
