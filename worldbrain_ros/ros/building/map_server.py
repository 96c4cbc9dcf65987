"""One of Nav2's map servers, and the steps by which the executor waits for a service."""

from __future__ import annotations

import time
import zlib
from collections.abc import Callable, Generator
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from worldbrain_ros.ros.support import qos

Steps = Generator[None, None, Any]
"""Work that yields whenever it has to wait."""

_PRESENT_S = 10.0
MATCH_S = 0.2  # A server matches a moment after its client. Until then it can lose a reply.
_ANSWER_S = 15.0
_RESULTS = {
    1: "the file does not exist",
    2: "its image cannot be read",
    3: "it is missing, or is not a map's YAML file",
    255: "the server may not be active",
}


class FloorError(Exception):
    """Its text is a sentence for the operator."""


def wait(done: Callable[[], object], seconds: float) -> Steps:
    """Gives whether it was done in time."""
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        yield
    return bool(done())


def pause(seconds: float) -> Steps:
    yield from wait(lambda: False, seconds)


def call(node: Node, client: Any, request: Any, remedy: str) -> Steps:
    """Gives the reply."""
    name = node.resolve_service_name(client.srv_name)
    if not client.service_is_ready():
        if not (yield from wait(client.service_is_ready, _PRESENT_S)):
            raise FloorError(f"Nothing serves {name}. {remedy}")
        yield from pause(MATCH_S)
    future = client.call_async(request)
    try:
        if not (yield from wait(future.done, _ANSWER_S)):
            raise FloorError(f"{name} did not answer.")
    finally:
        client.remove_pending_request(future)
    return future.result()


class MapServer:
    def __init__(self, node: Node, kind: Any, service: str, topic: str, remedy: str) -> None:
        self._node, self._remedy = node, remedy
        self._client = node.create_client(kind, service)
        self.service: str = node.resolve_service_name(service)
        self._loaded: object = None
        self._published: object = None
        qos.subscription(node, OccupancyGrid, topic, self._on_map, qos.LATCHED)

    @property
    def replaced(self) -> bool:
        """Whether another map has been published since `load`, as by a restart."""
        return None not in (self._loaded, self._published) and self._published != self._loaded

    def load(self, file: str) -> Steps:
        """Gives the map's header."""
        request, self._published = self._client.srv_type.Request(map_url=file), None
        reply = yield from call(self._node, self._client, request, self._remedy)
        if reply.result:
            why = _RESULTS.get(reply.result, f"its result is {reply.result}")
            raise FloorError(f"{self.service} could not load {file}: {why}.")
        self._loaded = _content(reply.map)
        return reply.map.header

    def _on_map(self, grid: Any) -> None:
        self._published = _content(grid)


def _content(grid: Any) -> object:
    info = grid.info
    return info.width, info.resolution, info.origin, zlib.crc32(grid.data)
