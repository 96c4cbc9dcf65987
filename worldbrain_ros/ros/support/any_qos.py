"""Subscribing to a topic whose publishers' QoS is not known in advance."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from worldbrain_ros.ros.support.process import steady_timer
from worldbrain_ros.ros.support.qos import subscription

_Kind = tuple[Any, Any]
_BEST_EFFORT = (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE)
_RELIABLE = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
_LATCHED = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL)
_GRAPH_POLL_S = 0.1  # bounds the wait for a latched e-stop


class AnyQosSubscriber:
    """Receives from best-effort, reliable and latched publishers, whichever a topic has.

    No single subscription can: a volatile one misses a latched map, a latched one never matches a
    volatile publisher, and a best-effort one loses parts of large grids. So each topic gets a
    subscription for each kind of publisher that it has. A message may arrive twice.

    A publisher logs a warning about any subscription that asks for more than it offers, so a topic
    without publishers has only a best-effort one, which matches them all.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._topics: list[_Topic] = []
        steady_timer(node, _GRAPH_POLL_S, self._poll_graph)

    def listen(
        self,
        message: Any,
        topic: str,
        callback: Callable[[Any], None],
        depth: int = 1,
        always: bool = False,
    ) -> str:
        """With `always`, both volatile kinds stay open, so that a new reliable publisher's first
        message is resent if it is lost. The price is a warning from each best-effort publisher.

        Returns the topic's full name.
        """
        standing = {_BEST_EFFORT, _RELIABLE} if always else set()
        self._topics.append(_Topic(self.node, message, topic, callback, depth, standing))
        return str(self.node.resolve_topic_name(topic))

    def _poll_graph(self) -> None:
        for topic in self._topics:
            topic.match_publishers()


def _kind(offer: QoSProfile) -> _Kind:
    if offer.reliability != ReliabilityPolicy.RELIABLE:
        return _BEST_EFFORT
    return _LATCHED if offer.durability == DurabilityPolicy.TRANSIENT_LOCAL else _RELIABLE


class _Topic:
    def __init__(
        self,
        node: Node,
        message: Any,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        standing: set[_Kind],
    ) -> None:
        self._node, self._message, self._topic = node, message, topic
        self._callback, self._depth, self._standing = callback, depth, standing
        self._subscriptions: dict[_Kind, Any] = {}
        self._delivering: set[_Kind] = set()
        self._wanted: set[_Kind] = set()
        self.match_publishers()

    def match_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)  # which remaps the name
        kinds = {_kind(publisher.qos_profile) for publisher in publishers}
        if not kinds or kinds - self._delivering:  # A publisher may be slow to match a new one.
            kinds.add(_BEST_EFFORT)
        before, self._wanted = self._wanted, kinds | self._standing
        for kind in self._wanted - self._subscriptions.keys():
            qos = QoSProfile(depth=self._depth, reliability=kind[0], durability=kind[1])
            take = partial(self._take, kind)
            opened = subscription(self._node, self._message, self._topic, take, qos)
            self._subscriptions[kind] = opened
        # One poll late, so that the last message of a publisher that has left is still taken.
        for kind in self._subscriptions.keys() - self._wanted - before:
            self._node.destroy_subscription(self._subscriptions.pop(kind))
            self._delivering.discard(kind)

    def _take(self, kind: _Kind, message: Any) -> None:
        self._delivering.add(kind)
        self._callback(message)
