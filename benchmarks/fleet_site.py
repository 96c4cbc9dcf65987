"""Simulated robots, each in a ROS domain of its own, and a stand-in master that times them."""

import itertools
import json
import random
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from testbed.fleet.messages import MANUFACTURER, Json, action, instant, order, position
from testbed.fleet.mosquitto import Mosquitto
from testbed.isolation import isolated
from testbed.probe import until
from testbed.rig import BRISK, Rig
from worldbrain_ros.store.database import FILE_NAME

PLACES = 300  # in a line, 1 m apart, so that no robot ever has to turn
EDGES = 4  # of an order that has updates
RATE_HZ = 20.0  # of the follower and the simulator
PATIENCE_S = 600


class Site(ExitStack):
    """`messages` and `payload` count what crosses the broker, by the topic's last level."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.world = folder, folder / "line.json"
        names = [f"p{n}" for n in range(PLACES)]
        edges = [{"from": a, "to": b, "both": True} for a, b in itertools.pairwise(names)]
        coord = {name: [n, 0] for n, name in enumerate(names)}
        self.world.write_text(json.dumps({"nodes": names, "edges": edges, "coord": coord}))
        self.robots: dict[str, Robot] = {}
        self.messages: Counter[str] = Counter()
        self.payload: Counter[str] = Counter()
        self.broker = self.enter_context(Mosquitto(folder))
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_message = self._hear
        client.connect("127.0.0.1", self.broker.port)
        client.subscribe([(f"uagv/v2/+/+/{topic}", 0) for topic in ("state", "visualization")])
        client.loop_start()
        self.callback(client.loop_stop)
        self.callback(client.disconnect)

    def grow_to(self, count: int) -> None:
        for number in range(len(self.robots), count):
            (folder := self.folder / f"r{number}").mkdir()
            self.enter_context(isolated())
            self.robots[folder.name] = Robot(self, self.enter_context(Rig(folder, folder.name)))
        for robot in self.robots.values():
            robot.wait_until_ready()

    def publish(self, topic: str, message: Json) -> float:
        """Returns when it was sent."""
        text, sent = json.dumps(message, separators=(",", ":")), time.perf_counter()
        self._client.publish(f"uagv/v2/{MANUFACTURER}/{message['serialNumber']}/{topic}", text)
        self._count(topic, len(text))
        return sent

    def _hear(self, _: Client, __: object, message: MQTTMessage) -> None:
        *___, name, topic = message.topic.split("/")
        self._count(topic, len(message.payload))
        if topic == "state" and name in self.robots:
            self.robots[name].hear(json.loads(message.payload))

    def _count(self, topic: str, size: int) -> None:
        self.messages[topic] += 1
        self.payload[topic] += size


class Robot:
    """`times` are in milliseconds, by what was timed. Each trial leaves it standing at a place."""

    def __init__(self, site: Site, rig: Rig) -> None:
        self.rig, self._site, self._name = rig, site, rig.namespace
        self.times: dict[str, list[float]] = defaultdict(list)
        self._state: Json = {}
        self._at, self._ids, self._random = 0, itertools.count(), random.Random(self._name)
        self._acknowledged: dict[tuple[str, int], float] = {}
        self._moving, self._started, self._stopped = False, 0.0, 0.0
        rig.probe.node.create_subscription(Twist, "cmd_vel", self._on_velocity, 10)
        rig.start("worldbrain_node", {"world": site.world})
        rig.start("waypoint_follower", {**BRISK, "rate_hz": RATE_HZ})
        rig.start("sim_carrier", {"world": site.world, "rate_hz": RATE_HZ})
        rig.start("vda5050_bridge", {"broker": site.broker.url, "manufacturer": MANUFACTURER})

    def wait_until_ready(self) -> None:
        until(lambda: "agvPosition" in self._state, f"{self._name} to come online", PATIENCE_S)
        self.rig.probe.status_when(lambda status: not status["unknown"], "a pose and a battery")
        until(lambda: self.rig.probe.node.count_publishers("cmd_vel"), "the follower")

    def hear(self, state: Json) -> None:
        key = state["orderId"], state["orderUpdateId"]
        self._acknowledged.setdefault(key, time.perf_counter())
        self._state = state

    def order_with_updates(self) -> None:
        """Two edges are released at first, and one more whenever the robot asks."""
        name = self._start(released=2, edges=EDGES)
        for update, first in enumerate(range(2, EDGES), 1):
            self._wait(lambda: self._state["newBaseRequest"], "a request for more")
            sent = self._send(name, update, first, first + 1, EDGES)
            self._time_acknowledgement(name, update, sent)
        self._arrive(EDGES)

    def short_order(self) -> None:
        self._start(released=1, edges=1)
        self._arrive(1)

    def execute(self) -> None:
        """The operator sends it as far as `short_order` does."""
        self._settle()
        self._at, sent = self._at + 1, time.perf_counter()
        mission = self.rig.probe.call("execute", goal=f"p{self._at}", wait_s=50)
        if mission["state"] != "succeeded":
            raise RuntimeError(f"{self._name}: {mission['reason']}")
        self._time("execute", sent, lambda: self._started)

    def cancel(self) -> None:
        """The order is slow, so that the robot is still on its edge however late the cancel is."""
        self._start(released=1, edges=1, maxSpeed=0.05)
        message = instant(cancel := action("cancelOrder"), serial_number=self._name)
        time.sleep(self._random.uniform(0, 1 / RATE_HZ))
        self._stopped, sent = 0.0, self._site.publish("instantActions", message)
        self._time("cancel", sent, lambda: self._stopped)
        done = {"actionId": cancel["actionId"], "actionStatus": "FINISHED"}.items()
        self._wait(lambda: any(done <= a.items() for a in self._state["actionStates"]), "a cancel")
        self.short_order()

    def journal_bytes(self) -> int:
        with closing(sqlite3.connect(f"file:{self.rig.state / FILE_NAME}?mode=ro", uri=True)) as db:
            return db.execute("SELECT max(bytes_so_far) FROM records").fetchone()[0]

    def _start(self, released: int, edges: int, **edge: float) -> str:
        self._settle()
        sent = self._send(name := f"o{next(self._ids)}", 0, 0, released, edges, **edge)
        self._time_acknowledgement(name, 0, sent)
        self._time("order", sent, lambda: self._started)
        return name

    def _send(
        self, name: str, update: int, first: int, released: int, last: int, **edge: float
    ) -> float:
        """The nodes are counted from the order's first. A cancel leaves the robot beside that."""
        places = range(self._at + first, self._at + last + 1)
        extra = {f"p{n}": position(n, 0) for n in places}
        extra |= {f"p{self._at}": position(self._at, 0, allowedDeviationXY=1.0)}
        route = [f"p{n}" for n in places]
        extra |= {f"{a}-{b}": edge for a, b in itertools.pairwise(route)}
        route.insert(released - first + 1, "|")
        message = order(" ".join(route), name, update, 2 * first, extra, self._name)
        return self._site.publish("order", message)

    def _arrive(self, edges: int) -> None:
        self._wait(lambda: not self._state["nodeStates"], "the order to end")
        self._at, state = self._at + edges, self._state
        if (
            (state["lastNodeId"], state["lastNodeSequenceId"]) != (f"p{self._at}", 2 * edges)
            or abs(state["agvPosition"]["x"] - self._at) > 0.5
            or state["errors"]
        ):
            raise RuntimeError(f"An order did not end at p{self._at}: {state}")

    def _settle(self) -> None:
        self._wait(lambda: not self._moving, "the robot to stand")
        time.sleep(self._random.uniform(0, 1 / RATE_HZ))  # to meet the follower in every phase
        self._started = 0.0

    def _time_acknowledgement(self, name: str, update: int, sent: float) -> None:
        self._time("acknowledge", sent, lambda: self._acknowledged.get((name, update)))

    def _time(self, what: str, since: float, moment: Callable[[], float | None]) -> None:
        self.times[what].append(1000 * (self._wait(moment, f"an answer to {what}") - since))

    def _wait(self, condition: Callable[[], Any], what: str) -> Any:
        try:
            return until(condition, what)
        except TimeoutError as error:
            raise RuntimeError(f"{error}. The last state: {self._state}") from None

    def _on_velocity(self, velocity: Twist) -> None:
        self._moving, now = velocity != Twist(), time.perf_counter()
        if self._moving:
            self._started = self._started or now
        else:
            self._stopped = self._stopped or now
