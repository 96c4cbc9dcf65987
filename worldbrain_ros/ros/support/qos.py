"""QoS profiles, and publishers and subscriptions without rclpy's default event handlers."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

# Humble has the older name.
_events = importlib.import_module(
    "rclpy.event_handler" if importlib.util.find_spec("rclpy.event_handler") else "rclpy.qos_event"
)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RELIABLE = QoSProfile(depth=10)
NEWEST = QoSProfile(depth=1)  # for a heartbeat, where a backlog would pass for signs of life
REQUESTS = QoSProfile(depth=1000)  # deep, so that a flood is refused and not dropped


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
