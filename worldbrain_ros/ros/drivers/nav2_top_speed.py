"""The top speed of Nav2's controller, from its parameters."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node

_PLUGINS = "controller_plugins"
_SPEEDS = {
    *("desired_linear_vel", "max_linear_vel"),  # regulated pure pursuit; the second from Lyrical
    *("vx_max", "vx_min"),  # MPPI
    *("max_vel_x", "max_speed_xy"),  # DWB
    "v_linear_max",  # the graceful controller
}
_PERIOD_S = 1.0


class TopSpeed:
    """That of the fastest plugin, since the behaviour tree may choose any of them."""

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self._clients: dict[str, tuple[Any, Any]] = {}
        self._pending: tuple[Any, Any] | None = None
        self._asked = -math.inf
        self.value: float | None = None

    def refresh(self, server: str) -> None:
        """Call it often while the value matters, since parameters change. It never waits."""
        if server not in self._clients:
            self._clients[server] = (
                self._node.create_client(ListParameters, f"{server}/list_parameters"),
                self._node.create_client(GetParameters, f"{server}/get_parameters"),
            )
        lister, getter = self._clients[server]
        now = time.monotonic()
        if now - self._asked >= _PERIOD_S and lister.service_is_ready():
            self._asked = now
            self._ask(lister, ListParameters.Request(), partial(self._on_names, getter))

    def _ask(self, client: Any, request: Any, then: Callable[[Any], None]) -> None:
        if self._pending and not self._pending[1].done():
            self._pending[0].remove_pending_request(self._pending[1])
        future = client.call_async(request)
        future.add_done_callback(lambda done: then(done.result()))
        self._pending = client, future

    def _on_names(self, getter: Any, answer: Any) -> None:
        """The names are listed first, since one that is not declared empties the whole answer."""
        names = [_PLUGINS, *(n for n in answer.result.names if n.rpartition(".")[2] in _SPEEDS)]
        self._ask(getter, GetParameters.Request(names=names), partial(self._on_values, names))

    def _on_values(self, names: list[str], answer: Any) -> None:
        self.value = _fastest(dict(zip(names, answer.values, strict=False)))
        self._on_change()


def _fastest(values: Mapping[str, Any]) -> float | None:
    """None unless every plugin states a speed."""
    tops = [
        max(
            (abs(v.double_value) for name, v in values.items() if name.startswith(f"{plugin}.")),
            default=0.0,
        )
        for plugin in (values[_PLUGINS].string_array_value if values else ())
    ]
    return max(tops) if tops and all(0 < top < math.inf for top in tops) else None
