"""The goals on one action server, whoever sent them. It does not depend on nav2_msgs."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from unique_identifier_msgs.msg import UUID

from worldbrain_ros.ros.support import qos

_ID_PREFIX = b"WBRN"
STATUS_QOS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ENDED = (GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)
_CANCEL_RETRY_S = 0.25


def new_goal_id() -> bytes:
    """A prefixed id, so that the watchdog or a restarted node can tell our goals from others'."""
    return _ID_PREFIX + os.urandom(16 - len(_ID_PREFIX))


def is_ours(goal: bytes) -> bool:
    return goal.startswith(_ID_PREFIX)


def goal_id_to_ros(goal: bytes) -> Any:
    return UUID(uuid=list(goal))


class Goals:
    """Use it from the executor's thread only."""

    def __init__(self, node: Node, action: str, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.topic = f"{action}/_action/status"
        self.status: dict[bytes, int] = {}  # as the server last listed them
        self.stamps: dict[bytes, tuple[int, int]] = {}  # when it accepted each
        self.live: set[bytes] = set()  # accepted, and not known to have ended
        self._unlisted: set[bytes] = set()
        self._cancel_requests: dict[bytes, tuple[float, Any]] = {}
        self._cancel = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        qos.subscription(node, GoalStatusArray, self.topic, self._on_status, STATUS_QOS)

    @property
    def can_cancel(self) -> bool:
        return bool(self._cancel.service_is_ready())

    def accepted(self, goal: bytes) -> None:
        """Record an accepted goal. The goal response may arrive before the status message."""
        if goal not in self.status:
            self._unlisted.add(goal)
            self.live.add(goal)

    def cancel(self, goals: set[bytes]) -> None:
        """Request cancellation at once, and again periodically while a goal stays in `goals`."""
        now = time.monotonic()
        for goal in self._cancel_requests.keys() - goals:
            self._cancel.remove_pending_request(self._cancel_requests.pop(goal)[1])
        for goal in goals:
            asked, future = self._cancel_requests.get(goal, (-math.inf, None))
            if now - asked >= _CANCEL_RETRY_S and self.can_cancel:
                if future is not None:
                    self._cancel.remove_pending_request(future)
                self._cancel_requests[goal] = now, self._request_cancel(goal)

    def _request_cancel(self, goal: bytes) -> Any:
        def answered(future: Any) -> None:
            # A restarted server has forgotten it. ERROR_GOAL_TERMINATED proves nothing: a goal
            # that is still being cancelled gets that answer too.
            if future.result().return_code == CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID:
                self.live.discard(goal)
                self._unlisted.discard(goal)

        request = CancelGoal.Request()
        request.goal_info.goal_id = goal_id_to_ros(goal)
        future = self._cancel.call_async(request)
        future.add_done_callback(answered)
        return future

    def _on_status(self, message: Any) -> None:
        listed = {bytes(each.goal_info.goal_id.uuid): each for each in message.status_list}
        self.status = {goal: each.status for goal, each in listed.items()}
        self.stamps = {
            goal: (each.goal_info.stamp.sec, each.goal_info.stamp.nanosec)
            for goal, each in listed.items()
        }
        self._unlisted -= listed.keys()
        self.live = self._unlisted | {g for g, code in self.status.items() if code not in ENDED}
        self._on_change()
