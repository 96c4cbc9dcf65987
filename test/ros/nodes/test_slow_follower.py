"""A slow rule and a hold, typed by the operator, on the node, the follower and the simulator."""

import signal

from nav_msgs.msg import Odometry

from testbed.probe import until
from testbed.rig import BRISK
from worldbrain_ros.cli.main import main

LIMIT = 0.6
FOLLOWER = {**BRISK, "rate_hz": 20.0}


def test_the_robot_is_slowed_across_a_restart_of_its_follower_and_then_held(rig, capsys):
    def worldbrain(*words):
        assert main([*words, "--namespace", rig.namespace]) == 0
        return capsys.readouterr().out

    def speeds(low, high):
        inside = (each for each in odometry if low <= each.pose.pose.position.x <= high)
        return [each.twist.twist.linear.x for each in inside]

    odometry = rig.probe.record(Odometry, "odom", 1000)
    patient = {"pose.timeout_s": 20, "mission.progress_timeout_s": 600}
    rig.start_robot(patient, FOLLOWER, {"rate_hz": 20.0})
    area = "-1,-0.5", "1.2,-0.5", "1.2,0.5", "-1,0.5"
    worldbrain("rule", "add", "slow", "--area", *area, "--max-speed", str(LIMIT), "--reason", "Wet")

    until(lambda: odometry, "the first odometry")
    rig.probe.call("execute", goal="C", via=["B"])
    until(lambda: speeds(0.1, 1.2), "the robot to set off")
    rig.processes["waypoint_follower"].send_signal(signal.SIGINT)
    rig.processes["waypoint_follower"].wait(30)
    rig.start("waypoint_follower", FOLLOWER)
    assert rig.probe.call("status", wait_s=40)["mission"]["state"] == "succeeded"
    assert max(speeds(-1, 1.2)) == LIMIT and max(speeds(1.2, 4)) > 2 * LIMIT

    rig.probe.call("execute", caller="agent:a", goal="CHARGE")
    assert "is on hold" in worldbrain("hold", "--reason", "Mopping")
    assert rig.probe.call("status")["held"]["reason"] == "Mopping"
    assert rig.probe.call("execute", caller="agent:a", goal="A")["code"] == "held"
