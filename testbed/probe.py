"""A ROS node that plays the rest of the graph: it publishes, listens and calls, over real DDS."""

import json
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import rclpy
from rcl_interfaces.msg import Log
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from worldbrain_interfaces.srv import Call

DEADLINE_S = 30.0
_DEEP = QoSProfile(depth=1000)


def until(condition: Callable[[], Any], what: str, seconds: float = DEADLINE_S) -> Any:
    """The first true value of `condition`, or a TimeoutError that says what did not happen.

    A costly condition, such as a call that the node must answer, is asked less often.
    """
    deadline = (asked := time.monotonic()) + seconds
    while not (value := condition()):
        if (now := time.monotonic()) > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(min(0.01 + 10 * (now - asked), 0.05))
        asked = time.monotonic()
    return value


class CallError(Exception):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"{code}: {reason}")
        self.code, self.reason = code, reason


class Probe:
    """It spins on a thread of its own. Topic names are relative to `namespace`."""

    def __init__(self, namespace: str = "") -> None:
        self.namespace = namespace
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            f"probe_{uuid.uuid4().hex[:8]}",
            context=self._context,
            namespace="/" + namespace.strip("/"),
            start_parameter_services=False,
        )
        self._clients: dict[str, Any] = {}
        self._connected = self._closing = False
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def record(self, message: Any, topic: str, qos: Any = 100) -> list[Any]:
        """A list that fills with what is published."""
        heard: list[Any] = []
        self.node.create_subscription(message, topic, heard.append, qos)
        return heard

    def rosout(self) -> list[Any]:
        """What is logged in the whole domain, with the lines from before DDS matched the probe."""
        kept = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        return self.record(Log, "/rosout", kept)

    def publisher(self, message: Any, topic: str, qos: Any = 10, listeners: int = 1) -> Any:
        """A publisher, once that many subscriptions have matched it."""
        publisher = self.node.create_publisher(message, topic, qos)
        until(lambda: publisher.get_subscription_count() >= listeners, f"a listener on {topic}")
        return publisher

    def service(self, kind: Any, name: str, request: Any, seconds: float = DEADLINE_S) -> Any:
        return self.result(self.ask(kind, name, request), f"an answer from {name}", seconds)

    def ask(self, kind: Any, name: str, request: Any) -> Any:
        """Send a request, and return its future."""
        client = self._client(kind, name)
        if name.startswith("worldbrain/") and not self._connected:
            self._connected = until(self._greet, "the node")
        until(client.service_is_ready, f"the service {name}")
        return client.call_async(request)

    def reconnect(self) -> None:
        """Expect a new node. A killed one stays on the graph for a while, and swallows calls."""
        self._connected = False

    def between_callbacks(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call it on the spinning thread. An action client loses replies to any other thread."""
        return self.result(self._executor.create_task(function, *arguments), "the probe's thread")

    def result(self, future: Any, what: str, seconds: float = DEADLINE_S) -> Any:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        if not done.wait(seconds):
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        return future.result()

    def call(self, tool: str, caller: str = "", **arguments: Any) -> dict[str, Any]:
        """An operation through ~/call."""
        request = Call.Request(tool=tool, arguments=json.dumps(arguments), caller=caller)
        seconds = DEADLINE_S + arguments.get("wait_s", 0)
        response = self.service(Call, "worldbrain/call", request, seconds)
        if not response.ok:
            raise CallError(response.code, response.reason)
        return json.loads(response.result)

    def status_when(self, condition: Callable[[dict[str, Any]], Any], what: str) -> dict[str, Any]:
        """The first status that meets the condition."""
        return until(lambda: condition(status := self.call("status")) and status, what)

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()

    def _client(self, kind: Any, name: str) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name, qos_profile=_DEEP)
        return self._clients[name]

    def _greet(self) -> bool:
        """Whether a call that does nothing is answered. Discovery can lose the first replies."""
        client, answered = self._client(Call, "worldbrain/call"), threading.Event()
        if not client.service_is_ready():
            return False
        client.call_async(Call.Request()).add_done_callback(lambda _: answered.set())
        return answered.wait(0.5)

    def _spin(self) -> None:
        while not self._closing:
            with suppress(InvalidHandle):  # a test has destroyed a publisher
                self._executor.spin_once(0.1)
