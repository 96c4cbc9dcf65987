"""A rig that can also start the stand-ins, and a robot whose true position the test knows."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy import Parameter
from rclpy.qos import qos_profile_action_status_default
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from testbed.data import ROOT
from testbed.probe import Probe, until
from testbed.processes import ros_args, running
from testbed.rig import Rig
from testbed.stand_ins.packages import environment


class StandInRig(Rig):
    """Its processes find `packages`: the real ones where installed, else the stand-ins."""

    def __init__(self, folder: Path, *packages: str) -> None:
        self._variables = environment(*packages)
        self._variables["PYTHONPATH"] += f"{os.pathsep}{ROOT}"
        super().__init__(folder)

    def start(self, *arguments: Any, **options: Any) -> subprocess.Popen[bytes]:
        with patch.dict(os.environ, self._variables):
            return super().start(*arguments, **options)

    def stand_in(self, name: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", f"testbed.stand_ins.{name}"]
        command += ros_args(namespace=self.namespace)
        with patch.dict(os.environ, self._variables):
            self.processes[name] = self.enter_context(running(command, self.folder / f"{name}.log"))
        return self.processes[name]


class Puck:
    """A robot that slides along x and y as `cmd_vel` says. Its battery is full unless set."""

    def __init__(self, probe: Probe) -> None:
        self.at, self._command, self._commanded = (0.0, 0.0), Twist(), 0.0
        self.drift = 0.0  # a speed along y that no command changes
        self.battery = lambda: BatteryState(percentage=1.0)
        self._placed: list[tuple[float, float]] = []
        self._odom = probe.node.create_publisher(Odometry, "odom", 1)
        battery = probe.node.create_publisher(BatteryState, "battery_state", 1)
        probe.node.create_subscription(Twist, "cmd_vel", self._on_command, 1)
        probe.node.create_timer(0.04, self._move)
        probe.node.create_timer(0.3, lambda: battery.publish(self.battery()))

    @property
    def commanded(self) -> bool:
        """Whether something is telling it to move."""
        return time.monotonic() - self._commanded < 0.1 and self._command != Twist()

    def put(self, x: float, y: float) -> None:
        self._placed.append((float(x), float(y)))
        until(lambda: not self._placed, "the robot to be put down")

    def _on_command(self, command: Any) -> None:
        self._command, self._commanded = command, time.monotonic()

    def _move(self) -> None:
        message = Odometry()
        if self._placed:
            self.at, self._command = self._placed[0], Twist()
            self._placed.pop(0)
        else:
            asked, speed = self._command if self.commanded else Twist(), message.twist.twist.linear
            speed.x, speed.y = asked.linear.x, asked.linear.y + self.drift
            self.at = self.at[0] + 0.04 * speed.x, self.at[1] + 0.04 * speed.y
        message.header.frame_id = "map"
        message.pose.pose.position.x, message.pose.pose.position.y = self.at
        self._odom.publish(message)


class Action:
    """The goals on one action server, whoever sent them."""

    def __init__(self, probe: Probe, name: str) -> None:
        self.name, self._probe = name, probe
        topic = f"{name}/_action/status"
        self._lists = probe.record(GoalStatusArray, topic, qos_profile_action_status_default)
        self._trigger = probe.node.create_publisher(Empty, f"stand_in/send/{name}", 10)

    def forget(self) -> None:
        self._lists.clear()

    def status(self) -> dict[bytes, int]:
        listed = self._lists[-1].status_list if self._lists else []
        return {bytes(goal.goal_info.goal_id.uuid): goal.status for goal in listed}

    def running(self) -> list[bytes]:
        ended = GoalStatus.STATUS_SUCCEEDED
        return [goal for goal, status in self.status().items() if status < ended]

    def await_goal(self) -> bytes:
        return until(self.running, f"a goal on {self.name}")[-1]

    def await_status(self, goal: bytes, status: int) -> None:
        until(lambda: self.status().get(goal) == status, f"status {status} on {self.name}")

    def send(self) -> bytes:
        """Have another client send a goal. Returns its id, once it has been accepted."""
        return self._provoke(self._trigger, Empty())

    def cancel_all(self) -> None:
        self._probe.service(CancelGoal, f"{self.name}/_action/cancel_goal", CancelGoal.Request())

    def _provoke(self, publisher: Any, message: Any) -> bytes:
        before = self.status().keys()
        until(publisher.get_subscription_count, f"a listener on {publisher.topic_name}")
        publisher.publish(message)
        return until(lambda: self.status().keys() - before, f"a new goal on {self.name}").pop()


class Server:
    """A stand-in's process and its modes, as the test sees them."""

    def __init__(self, rig: StandInRig, module: str, node: str, mode: str = "drive") -> None:
        self._rig, self._module, self.node, self._usual = rig, module, node, mode
        self._client = rig.probe.node.create_client(SetParameters, f"{node}/set_parameters")
        self.process: Any = None

    @property
    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def launch(self) -> None:
        """Start it unless it runs, and do not wait."""
        if not self.alive:
            self.process = self._rig.stand_in(self._module)

    def start(self) -> None:
        """Have it running, in its usual mode."""
        self.launch()
        until(lambda: self._set(0.5, mode=self._usual), f"the stand-in {self._module}")

    def await_peers(self, *nodes: str) -> None:
        """Wait until it has discovered these nodes, which each process does in its own time."""

        def knows_all() -> bool:
            reply = self._rig.probe.service(Trigger, f"{self.node}/peers", Trigger.Request())
            return set(nodes) <= set(reply.message.split())

        until(knows_all, f"{self.node} to discover {nodes}")

    def set(self, mode: str, **values: Any) -> None:
        assert self._set(30, **values, mode=mode)

    def _set(self, seconds: float, **values: Any) -> bool:
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        try:
            future = self._client.call_async(SetParameters.Request(parameters=parameters))
            return bool(self._rig.probe.result(future, "new parameters", seconds))
        except TimeoutError:
            return False


class Nav2(Server, Action):
    """The stand-in navigator, as an operator and the test see it."""

    def __init__(self, rig: StandInRig) -> None:
        Server.__init__(self, rig, "navigator", "bt_navigator", "hold")
        Action.__init__(self, rig.probe, "navigate_to_pose")
        self.goals = rig.probe.record(PoseStamped, "stand_in/goals")
        self._rviz = rig.probe.node.create_publisher(PoseStamped, "goal_pose", 10)

    def launch(self) -> None:
        if not self.alive:
            self.forget()
        super().launch()

    def set(self, mode: str, error_code: int = 0) -> None:
        super().set(mode, error_code=error_code)

    def send_from_rviz(self) -> bytes:
        """Returns the goal's id, once it has been accepted."""
        return self._provoke(self._rviz, PoseStamped())
