"""Subscribing to a topic whose publishers' QoS is not known in advance."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from worldbrain_ros.ros.support.process import steady_timer
from worldbrain_ros.ros.support.qos import subscription

_BEST_EFFORT = (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE)
_RELIABLE = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
_LATCHED = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL)
_GRAPH_POLL_S = 0.5
_FAST_POLLS = 30  # at five times the rate, so that a latched map is in force soon after start-up


class AnyQosSubscriber:
    """Receives from best-effort, reliable and latched publishers, whichever a topic has.

    No single subscription can: a volatile one misses a latched map, a latched one never matches a
    volatile publisher, and a best-effort one loses parts of large grids. So each topic gets a
    subscription for each kind of publisher that it has. A message may arrive twice.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._topics: list[_Topic] = []
        self._timer, self._polls = steady_timer(node, _GRAPH_POLL_S / 5, self._poll_graph), 0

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
        subscribed = _Topic(self.node, message, topic, callback, depth)
        subscribed.keep(
            {_BEST_EFFORT, _RELIABLE, _LATCHED} if always else {_BEST_EFFORT, _RELIABLE}
        )
        if not always:
            self._topics.append(subscribed)
        return subscribed.name

    def _poll_graph(self) -> None:
        self._polls += 1
        if self._polls == _FAST_POLLS:
            self._timer.timer_period_ns = int(_GRAPH_POLL_S * 1e9)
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
