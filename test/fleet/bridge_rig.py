"""A bridge and a simulated robot in one process, and a stand-in master, on a real broker."""

import json
import threading
import uuid
from contextlib import ExitStack, closing

from testbed.fleet.master import Master
from testbed.fleet.messages import MANUFACTURER
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Answer, Dispatcher
from worldbrain_ros.runtime.caller import OPERATOR
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.vda5050.bridge import Bridge
from worldbrain_ros.vda5050.settings import BridgeSettings

LINE = {
    "nodes": ["A", "B", "C", "FAR"],
    "docks": ["A"],
    "coord": {"A": [0, 0], "B": [0.6, 0], "C": [1.2, 0], "FAR": [-100, 0]},
    "edges": [{"from": a, "to": b, "both": True} for a, b in ("AB", "BC", ("A", "FAR"))],
}


class Link(Dispatcher):
    """A stand-in for the way to the node, which a test can slow down or cut."""

    def __init__(self, brain):
        super().__init__(brain, OPERATOR)
        self.cut, self.flowing = False, threading.Event()
        self.flowing.set()

    def submit(self, tool, arguments):
        if self.cut:
            return Answer.failed(BrainError(Code.NODE_UNREACHABLE, "It is away."))
        answer = super().submit(tool, arguments)
        if tool != "fleet_message" or self.flowing.is_set():
            return answer
        late = Answer()
        threading.Thread(target=self._pass_on, args=(answer, late), daemon=True).start()
        return late

    def _pass_on(self, answer, late):
        self.flowing.wait()
        late.set_result(answer.result())


class Robot(ExitStack):
    """It has a serial number of its own, so that tests can share a broker."""

    def __init__(self, folder):
        super().__init__()
        self.serial_number = uuid.uuid4().hex[:8]
        (world := folder / "line.json").write_text(json.dumps(LINE))
        self.sim = self.enter_context(closing(Simulation(world, threaded=True)))
        self.link = Link(self.sim.brain)
        self.sim.run_in_background(10)

    @property
    def x(self):
        return self.sim.robot.pose.x

    def master(self, broker, **options):
        return self.enter_context(Master(broker.port, self.serial_number, **options))

    def bridge(self, url, **settings):
        own = {"broker": url, "manufacturer": MANUFACTURER, "serial_number": self.serial_number}
        settings = BridgeSettings(**{"visualization_hz": 10, **own, **settings})
        return self.enter_context(closing(Bridge(self.link, settings)))

    def online(self, broker, **settings):
        """Returns the master, once it has the robot's first state."""
        master = self.master(broker)
        self.bridge(broker.url, **settings)
        master.when("state")
        return master
