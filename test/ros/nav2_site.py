"""The node on the stand-in Nav2, for tests that share their processes.

Each test finds the robot parked at CHARGE. A failure costs nothing here, so nothing that an earlier
test taught can change a route.

    CHARGE (0,0) - B (2,0) - C (4,0), and A (2,1.5) joined to all three
"""

import signal
import time
from contextlib import contextmanager

from action_msgs.srv import CancelGoal
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from testbed.data import ROOT
from testbed.probe import until
from testbed.stand_ins.rig import Action, Nav2, Puck, Server
from worldbrain_ros.ros.params_files import ParamsFile

CONFIG = ParamsFile.read(ROOT / "config/nav2.yaml").of("", "worldbrain")
# Patient, for a busy machine. A test that waits for a timeout starts a node with a short one.
PATIENT = {"pose.source": "odom", "pose.timeout_s": 20, "nav2.timeout_s": 20, "cost.failure": 0}
NODE = {**CONFIG, **PATIENT}
HEARTBEAT_TIMEOUT_S = 2.0
_CALM_S = 0.6


def outcome(probe):
    mission = probe.call("status", wait_s=40)["mission"]
    return mission["state"], mission["code"]


def alarms(probe):
    return [alarm["code"] for alarm in probe.call("status")["alarms"]]


class Site:
    def __init__(self, rig, node=NODE, remap=()):
        self.rig, self.probe, self._node, self._remap = rig, rig.probe, node, remap
        self.robot, self.nav2 = Puck(rig.probe), Nav2(rig)
        self.servers = [self.nav2]
        self.controller = self.add("controller", "controller_server")
        self.follow_path = Action(rig.probe, "follow_path")
        self.processes, self.settings, self.before = {}, {}, None
        self._button = rig.probe.node.create_publisher(Bool, "estop", 10)
        self._swept = 0.0
        rig.probe.node.create_service(CancelGoal, "wait/_action/cancel_goal", self._on_cancel)

    def add(self, module, node, mode="drive"):
        """Another stand-in, which `prepare` starts and puts in this mode."""
        self.servers.append(Server(self.rig, module, node, mode))
        return self.servers[-1]

    def ensure(self, executable, settings):
        """Have it running with these settings, or not at all if they are None."""
        process = self.processes.get(executable)
        if process and process.poll() is None:
            if self.settings[executable] == settings:
                return
            process.send_signal(signal.SIGINT)
            process.wait(30)
        if settings is not None:
            self.settings[executable] = settings
            (self.rig.folder / f"{executable}.log").unlink(missing_ok=True)
            self.processes[executable] = self.rig.start(executable, settings, self._remap)

    def log(self, executable):
        return (self.rig.folder / f"{executable}.log").read_text()

    def prepare(self, node=None, watchdog=False):
        limit = {"nav2.heartbeat_timeout_s": HEARTBEAT_TIMEOUT_S}
        self.ensure("worldbrain_node", node or self._node)
        self.ensure("nav2_watchdog", limit if watchdog else None)
        for server in self.servers:
            server.launch()
        for server in self.servers:
            server.start()
        if watchdog:
            until(lambda: "Ready" in self.log("nav2_watchdog"), "the watchdog")
        peers = ["worldbrain", *["nav2_watchdog"] * watchdog, *(s.node for s in self.servers)]
        for server in self.servers:
            server.await_peers(*peers)
        self._come_to_rest()
        if self.before is not None and any(failures for _, failures in self.lessons().values()):
            # Until a mission succeeds, failing on the same edge again would teach nothing.
            self.put("B", 2, 0)
            assert self.probe.call("execute", goal="B", wait_s=30)["state"] == "succeeded"
        self.put("CHARGE", 0, 0)
        self.nav2.goals.clear()
        self.before = self.counts()
        return self

    def _come_to_rest(self):
        mission = self.mission()
        if mission and mission["state"] == "running":
            self.probe.call("stop")
            self._swept = time.monotonic()
        for action in (self.nav2, self.follow_path):
            if action.running():
                action.cancel_all()
            until(lambda each=action: not each.running(), f"{action.name} to be idle")

    def await_calm(self):
        """For a moment after a stop, any new goal is cancelled too. Wait until that is over."""
        until(lambda: time.monotonic() - self._swept > _CALM_S, "the cancels to cease")

    def _on_cancel(self, request, response):
        self._swept = time.monotonic()
        return response

    def put(self, place, x, y):
        self.robot.put(x, y)
        self.probe.status_when(lambda s: s["place"] == place and not s["unknown"], "the robot")

    def set_off(self, goal="B", **arguments):
        """Returns the id of Nav2's goal, once it has it."""
        assert self.probe.call("execute", goal=goal, **arguments)["state"] == "running"
        return self.nav2.await_goal()

    def crawl(self, goal="B", **arguments):
        """Set off very slowly. Returns the id of the controller's goal, once the robot moves."""
        self.controller.set("crawl")
        self.nav2.set("drive")
        self.set_off(goal, **arguments)
        until(lambda: self.robot.commanded, "the robot to move")
        return self.follow_path.await_goal()

    @contextmanager
    def estop(self):
        pressed = Bool(data=True)
        held = self.probe.node.create_timer(0.05, lambda: self._button.publish(pressed))
        try:
            yield
        finally:
            self.probe.between_callbacks(held.cancel)
            self._button.publish(Bool(data=False))
            if self.processes["worldbrain_node"].poll() is None:
                release = (Trigger, "worldbrain/release", Trigger.Request())
                until(lambda: self.probe.service(*release).success, "the release")

    def outcome(self):
        return outcome(self.probe)

    def mission(self):
        return self.probe.call("status")["mission"]

    def reason(self):
        return self.mission()["reason"]

    def counts(self):
        entries = self.probe.call("knowledge_query")["entries"]
        return {entry["transition"]: entry["observed"] for entry in entries}

    def lessons(self):
        """What has been learned since `prepare`, as (successes, failures) by transition."""
        nothing = {"successes": 0, "failures": 0}
        gained = {
            edge: tuple(now[key] - self.before.get(edge, nothing)[key] for key in nothing)
            for edge, now in self.counts().items()
        }
        return {edge: counts for edge, counts in gained.items() if any(counts)}

    def targets(self):
        return [(goal.pose.position.x, goal.pose.position.y) for goal in self.nav2.goals]
