"""Quality of service: what we publish with, and hearing publishers whatever theirs is."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from worldbrain_ros.ros.support.process import steady_timer

# Humble has the older name.
_events = importlib.import_module(
    "rclpy.event_handler" if importlib.util.find_spec("rclpy.event_handler") else "rclpy.qos_event"
)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RELIABLE = QoSProfile(depth=10)
NEWEST = QoSProfile(depth=1)  # for a heartbeat, where a backlog would pass for signs of life
REQUESTS = QoSProfile(depth=1000)  # deep, so that a flood is refused and not dropped

_BEST_EFFORT = (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE)
_RELIABLE = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
_LATCHED = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL)
_LOOK_EVERY_S = 0.5
_EAGER_LOOKS = 30  # at five times the rate, so that a latched map is in force soon after start-up


def publisher(node: Node, message: Any, topic: str, qos: QoSProfile) -> Any:
    """Without rclpy's default event handler, which would add to the cost of every spin."""
    quiet = _events.PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message, topic, qos, event_callbacks=quiet)


def subscription(
    node: Node,
    message: Any,
    topic: str,
    callback: Callable[[Any], None],
    qos: QoSProfile,
    raw: bool = False,
) -> Any:
    quiet = _events.SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(message, topic, callback, qos, event_callbacks=quiet, raw=raw)


class AnyQosSubscriber:
    """Hears best-effort, reliable and latched publishers without being told which to expect.

    No one subscription does: a volatile one misses a latched map, a latched one never matches a
    volatile publisher, and a best-effort one loses parts of large grids. So each topic gets a
    subscription for each kind of publisher that it has. A message may be heard twice.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._topics: list[_Topic] = []
        self._timer, self._looks = steady_timer(node, _LOOK_EVERY_S / 5, self._look), 0

    def listen(
        self,
        message: Any,
        topic: str,
        callback: Callable[[Any], None],
        depth: int = 1,
        always: bool = False,
    ) -> str:
        """With `always`, every kind is kept open, so not even a first message can be late. The
        price is that each volatile publisher logs a warning about the latched subscription.

        Returns the topic's full name.
        """
        heard = _Topic(self.node, message, topic, callback, depth)
        heard.keep({_BEST_EFFORT, _RELIABLE, _LATCHED} if always else {_BEST_EFFORT, _RELIABLE})
        if not always:
            self._topics.append(heard)
        return heard.name

    def _look(self) -> None:
        self._looks += 1
        if self._looks == _EAGER_LOOKS:
            self._timer.timer_period_ns = int(_LOOK_EVERY_S * 1e9)
        for topic in self._topics:
            kinds = topic.offered() or {_BEST_EFFORT}
            # Beside best-effort publishers a reliable one costs nothing, and is ready for the next.
            topic.keep(kinds if _LATCHED in kinds else kinds | {_RELIABLE})


def _kind(offer: QoSProfile) -> tuple[Any, Any]:
    if offer.reliability != ReliabilityPolicy.RELIABLE:
        return _BEST_EFFORT
    return _LATCHED if offer.durability == DurabilityPolicy.TRANSIENT_LOCAL else _RELIABLE


class _Topic:
    def __init__(
        self, node: Node, message: Any, topic: str, callback: Callable[[Any], None], depth: int
    ) -> None:
        self._node, self._message, self._topic = node, message, topic
        self._callback, self._depth = callback, depth
        self._subscriptions: dict[tuple[Any, Any], Any] = {}
        self.name = topic

    def offered(self) -> set[tuple[Any, Any]]:
        publishers = self._node.get_publishers_info_by_topic(self._topic)  # which remaps the name
        return {_kind(publisher.qos_profile) for publisher in publishers}

    def keep(self, kinds: set[tuple[Any, Any]]) -> None:
        """Open the kinds that are missing. Close the others only once that is done."""
        if missing := kinds - self._subscriptions.keys():
            for reliability, durability in missing:
                qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
                opened = subscription(self._node, self._message, self._topic, self._callback, qos)
                self._subscriptions[reliability, durability], self.name = opened, opened.topic_name
            return
        for kind in self._subscriptions.keys() - kinds:
            self._node.destroy_subscription(self._subscriptions.pop(kind))
