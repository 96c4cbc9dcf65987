"""A simulated robot and a broker under a fleet master that others wrote, in a process of its own.

The robot is the checkout's, since an installed wheel has no ROS.
"""

import json
import subprocess
import threading
from contextlib import ExitStack, contextmanager

from newcomer import ROOT, environment
from std_srvs.srv import Trigger

from testbed.fleet.messages import MANUFACTURER, SERIAL_NUMBER
from testbed.fleet.mosquitto import Mosquitto
from testbed.probe import until
from testbed.rig import BRISK, Rig

WORLD = ROOT / "config/worlds/warehouse.yaml"
START_S = 180
CRAWL = {"CHARGE-SOUTH_1": {"maxSpeed": 0.05}}  # That edge then outlasts the test.


class Master(ExitStack):
    """`events` are its callbacks so far."""

    def __init__(self, command):
        super().__init__()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = self.enter_context(subprocess.Popen(command, env=environment(), **pipes))
        self.events = []
        reader = threading.Thread(
            target=lambda: self.events.extend(map(json.loads, self._process.stdout))
        )
        reader.start()
        self.callback(reader.join)
        self.callback(self._process.kill)

    def send(self, *command):
        """Returns the number of events before it."""
        before = len(self.events)
        self._process.stdin.write(json.dumps(command).encode() + b"\n")
        self._process.stdin.flush()
        return before

    def seen(self, event, since=0, **fields):
        wanted = {"event": event, **fields}.items()
        return [each for each in self.events[since:] if wanted <= each.items()]

    def wait(self, event, since=0, **fields):
        return until(lambda: self.seen(event, since, **fields), f"{event} with {fields}")[0]


class Site:
    """`beeps` has an entry for each call of the declared action `beep`."""

    def __init__(self, rig, master):
        self.rig, self.master, self.operator, self.beeps = rig, master, rig.probe.call, []
        rig.probe.node.create_service(Trigger, "beep", self._beep)

    def _beep(self, request, response):
        self.beeps.append(request)
        response.success = True
        return response

    def wait_until_under_way(self):
        self.rig.probe.status_when(lambda status: status["pose"]["x"] > 0.15, "the robot to leave")


@contextmanager
def started(folder, *command, **bridge):
    """The master, and then the robot at CHARGE."""
    (actions := folder / "actions.yaml").write_text("beep: {service: beep, type: std_srvs/Trigger}")
    with Mosquitto(folder) as broker, Master([*command, broker.url]) as master, Rig(folder) as rig:
        try:
            until(lambda: master.seen("ready"), "the master", START_S)
            names = {"manufacturer": MANUFACTURER, "serial_number": SERIAL_NUMBER}
            rig.start("vda5050_bridge", {"broker": broker.url, **names, **bridge})
            rig.start("worldbrain_node", {"world": WORLD, "actions_file": actions})
            rig.start("waypoint_follower", BRISK)
            rig.start("sim_carrier", {"world": WORLD})
            yield Site(rig, master)
        finally:
            events = (each for each in master.events if each["event"] != "visualization")
            print(rig.logs(), *events, sep="\n")


@contextmanager
def online(folder, *command, **bridge):
    """No message of the robot's may fail the master's validation."""
    with started(folder, *command, **bridge) as site:
        master = site.master
        until(lambda: master.seen("connection", state="ONLINE"), "the robot", START_S)
        site.rig.probe.status_when(lambda status: not status["unknown"], "a pose and a battery")
        until(lambda: any("agvPosition" in each for each in master.seen("state")), "a position")
        yield site
        assert not master.seen("invalid")
