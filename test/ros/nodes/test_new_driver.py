"""The driver that CONTRIBUTING.md adds, with one file and one line, on a copy of the package."""

import os

from geometry_msgs.msg import PoseStamped
from puppet import PATIENT, Puppet

from testbed.contributing import with_example
from testbed.probe import until


def test_it_is_given_each_leg_and_the_stop(rig, tmp_path, monkeypatch):
    with_example("Add a driver", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    robot, goals = Puppet(rig.probe), rig.probe.record(PoseStamped, "goal_pose")
    rig.start("worldbrain_node", {**PATIENT, "driver": "goal_pose"})
    robot.ready()

    def last_goal():
        return goals and (goals[-1].pose.position.x, goals[-1].pose.position.y)

    until(lambda: rig.probe.call("stop") and goals, "the driver's publisher to be matched")
    assert rig.probe.call("execute", goal="C")["state"] == "running"
    until(lambda: last_goal() == (2, 0), "the first leg")
    rig.probe.call("stop")
    until(lambda: last_goal() == (0, 0), "a goal at the robot's own pose")
