"""Cancels every goal on the action servers that move a robot, whoever sent it."""

from __future__ import annotations

import posixpath
import time
from typing import Any

from action_msgs.srv import CancelGoal
from rclpy.node import Node

from worldbrain_ros.ros.support.process import steady_timer

NAVIGATORS = ("follow_waypoints", "follow_gps_waypoints", "navigate_through_poses")
DOCKING = ("dock_robot", "undock_robot", "dock", "undock")  # Nav2's, and a Create 3's
RECOVERIES = ("spin", "backup", "drive_on_heading", "wait")
# These outlive a navigator that called them, and anyone can call them directly.
_INNER = ("follow_path", "assisted_teleop", *RECOVERIES)
_PERIOD_S = 0.05
_ROUNDS = 6  # of cancels, since a goal may be on its way, as from a waypoint follower
_ANSWER_S = 0.5


def beside(navigator: str, action: str) -> str:
    """Another name in the navigator's namespace."""
    return posixpath.join(posixpath.dirname(navigator), action)


class MotionServers:
    """It cancels blind, since the controller's status list grows by a goal each second.

    Use it from the executor's thread only.
    """

    def __init__(self, node: Node, navigator: str) -> None:
        def client(action: str) -> Any:
            return node.create_client(CancelGoal, f"{action}/_action/cancel_goal")

        outer = [*(beside(navigator, name) for name in (*NAVIGATORS, *DOCKING)), navigator]
        self._outer = [client(action) for action in dict.fromkeys(outer)]
        self._inner = [client(beside(navigator, name)) for name in _INNER]
        self._outer_rounds = self._inner_rounds = 0
        self._asked: dict[Any, tuple[float, Any]] = {}  # by client: when, and the answer to come
        self._timer = steady_timer(node, _PERIOD_S, self._sweep)

    def cancel_all(self, rounds: int = _ROUNDS) -> None:
        """The controller comes a round later, as a navigator takes its cancel for an arrival."""
        if not self._outer_rounds:
            self._cancel(self._outer)
        self._outer_rounds = max(self._outer_rounds, rounds)
        self.cancel_inner(rounds)

    def cancel_inner(self, rounds: int = _ROUNDS) -> None:
        """Stop the controller and the behaviours, for a navigator that no longer does."""
        if not self._inner_rounds:
            self._timer.reset()
        self._inner_rounds = max(self._inner_rounds, rounds)

    @property
    def sweeping(self) -> bool:
        """Whether a goal sent now might be cancelled."""
        oldest = time.monotonic() - _ANSWER_S
        unanswered = any(at > oldest and not answer.done() for at, answer in self._asked.values())
        return unanswered or self._inner_rounds > 0

    def _sweep(self) -> None:
        if self._outer_rounds:
            self._outer_rounds -= 1
            self._cancel(self._outer)
        if self._inner_rounds:
            self._inner_rounds -= 1
            self._cancel(self._inner)
        else:
            self._timer.cancel()

    def _cancel(self, clients: list[Any]) -> None:
        for client in clients:
            if client.service_is_ready():
                if client in self._asked:
                    client.remove_pending_request(self._asked[client][1])
                self._asked[client] = time.monotonic(), client.call_async(CancelGoal.Request())
