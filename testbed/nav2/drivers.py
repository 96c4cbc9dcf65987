"""The two ways to order a trip: one goal to plain Nav2, or a mission to WorldBrain."""

import json
import runpy
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from action_msgs.msg import GoalStatus
from std_msgs.msg import Bool

from testbed.data import ROOT
from testbed.nav2.scene import Scene
from testbed.nav2.site import Site
from testbed.nav2.table import Cell
from testbed.probe import until
from testbed.processes import crash, ros_args, running
from worldbrain_ros.ros.drivers.goal_client import SETTLE_S
from worldbrain_ros.ros.params_files import ParamsFile, parameters_for

TRIP_S = 150.0
_STATES = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_CANCELED: "cancelled",
    GoalStatus.STATUS_ABORTED: "aborted",
}


class Driver(ExitStack):
    """The last trip's outcome and time go in `cell`."""

    def __init__(self, site: Site, scene: Scene, folder: Path, cell: Cell) -> None:
        super().__init__()
        self.site, self.scene, self.folder, self.cell = site, scene, folder, cell
        self.robot, self.nav2, self.probe = site.robot, site.nav2, site.probe
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._ordered = 0.0

    def start(self) -> None:
        """Plain Nav2 needs nothing more."""

    def order(self, goal: str) -> None:
        raise NotImplementedError

    def outcome(self) -> str:
        """Wait for the trip to end."""
        state, cause = self._await_end()
        self.cell.seconds = time.monotonic() - self._ordered
        self.cell.outcome = f"{state} ({cause})" if cause and state != "succeeded" else state
        return state

    def go(self, goal: str) -> str:
        self.order(goal)
        return self.outcome()

    def note(self, figure: str) -> None:
        self.cell.notes.append(figure)

    def kill(self, *nodes: str) -> None:
        self.site.spoiled = True
        for node in nodes:
            crash({**self.site.servers.processes, **self.processes}[node])

    def _await_end(self) -> tuple[str, object]:
        raise NotImplementedError


class Plain(Driver):
    def order(self, goal: str) -> None:
        self._ordered = time.monotonic()
        self._result = self.nav2.navigate(self.scene.arrival(goal))

    def send(self, action: str, goal: Any) -> None:
        self._ordered = time.monotonic()
        self._result = self.nav2.send(action, goal)

    def _await_end(self) -> tuple[str, object]:
        until(self._result.done, "Nav2's result", TRIP_S)
        reply = self._result.result()
        return _STATES[reply.status], reply.result.error_code


class WorldBrain(Driver):
    """A new node and watchdog, as nav2.launch.py starts them, with nothing learned."""

    mission: dict[str, Any]

    def start(self) -> None:
        world = self.folder / "world.json"
        world.write_text(json.dumps(self.scene.world()))
        ours = {"world": world, "state_dir": self.folder / "state", **self.scene.settings}
        files = [ParamsFile.read(ROOT / "config/nav2.yaml"), ParamsFile([("worldbrain", ours)])]
        remappings = runpy.run_path(str(ROOT / "launch/nav2.launch.py"))["NAV2"]
        self._estop = self.probe.node.create_publisher(Bool, "estop", 1)
        self.callback(self.probe.between_callbacks, self.probe.node.destroy_publisher, self._estop)
        self.probe.reconnect()
        self._run("worldbrain_node", files, [":=".join(rule) for rule in remappings.items()])
        self._run("nav2_watchdog", files, [])
        self.callback(self._wind_down)
        until(lambda: self._is_ready("worldbrain"), "the node")
        until(lambda: self._is_ready("nav2_watchdog"), "the watchdog")
        self.probe.status_when(lambda status: not status["unknown"], "the node's inputs")
        time.sleep(SETTLE_S)  # A new node holds its first goal back, and that is not trip time.

    def order(self, goal: str, **arguments: Any) -> None:
        self._ordered = time.monotonic()
        self.mission = self.probe.call("execute", goal=goal, **arguments)

    def status(self) -> dict[str, Any]:
        return self.probe.call("status")

    def stop(self, how: str) -> None:
        """By `stop` or by `estop`."""
        if how == "estop":
            self._estop.publish(Bool(data=True))
        else:
            self.probe.call("stop")

    def blamed(self) -> list[str]:
        """The edges on which a failure has been observed."""
        entries = self.probe.call("knowledge_query")["entries"]
        return [entry["transition"] for entry in entries if entry["observed"]["failures"]]

    def _await_end(self) -> tuple[str, object]:
        def has_ended() -> bool:
            if self.mission["state"] == "running":
                self.mission = self.probe.call("status", wait_s=10)["mission"]
            return self.mission["state"] != "running"

        try:
            until(has_ended, "the mission to end", TRIP_S)
        finally:
            print(self.mission)
        return self.mission["state"], self.mission["code"]

    def _run(self, executable: str, files: list[ParamsFile], remap: list[str]) -> None:
        name, namespace = executable.removesuffix("_node"), self.probe.namespace
        command = [executable, *ros_args(parameters_for(files, namespace, name), namespace, remap)]
        self.processes[name] = self.enter_context(running(command, self.folder / f"{name}.log"))

    def _is_ready(self, node: str) -> bool:
        """Whether it would hear an e-stop."""
        assert self.processes[node].poll() is None, f"{node} has exited"
        listeners = self.probe.node.get_subscriptions_info_by_topic(self._estop.topic_name)
        return any(listener.node_name == node for listener in listeners)

    def _wind_down(self) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
