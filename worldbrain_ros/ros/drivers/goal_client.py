"""Sends goals to one action server, and sees to it that those no longer wanted end.

It uses the action's services directly. rclpy's ActionClient shows neither other clients' goals nor
a goal whose acceptance was lost, and both decide whether the robot stops.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.node import Node

from worldbrain_ros.ros.drivers.goals import Goals, goal_id_to_ros, is_ours, new_goal_id

_CANCELLED = (GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_CANCELED)
_WITH_RESULT = (GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_ABORTED)
# DDS takes seconds to connect a new node. Until it has, a running server looks absent, and the
# watchdog hears no heartbeat and would cancel the goal.
SETTLE_S, _DISCOVERY_S = 3.0, 10.0


@dataclass
class Goal:
    request: Any
    id: bytes = field(default_factory=new_goal_id)
    since: float = field(default_factory=time.monotonic)  # when it was made, then when it was sent
    sent: bool = False
    rejected: bool = False
    accepted: float | None = None
    ended: float | None = None  # in success, or by an abort
    succeeded: bool = False
    result: Any = None


class GoalClient:
    """Use it from the executor's thread only, and call `enforce` often."""

    def __init__(
        self, node: Node, kind: Any, action: str, timeout_s: float, on_change: Callable[[], None]
    ) -> None:
        self._node, self._types, self._timeout_s = node, kind.Impl, timeout_s
        self._on_change, self._started = on_change, time.monotonic()
        self.name: str = node.resolve_topic_name(action)
        self.kept: dict[bytes, Goal] = {}  # sent since `drop`; our others are cancelled
        self._ousted: set[bytes] = set()
        self._unanswered: dict[bytes, float] = {}  # sent, and neither accepted nor rejected yet
        self._send_goal = node.create_client(
            self._types.SendGoalService, f"{action}/_action/send_goal"
        )
        self._get_result = node.create_client(
            self._types.GetResultService, f"{action}/_action/get_result"
        )
        self.goals = Goals(node, action, self._on_status)

    @property
    def unwanted(self) -> set[bytes]:
        """The goals that have yet to be cancelled."""
        live = self.goals.live
        return {*filter(is_ours, live), *self._unanswered, *self._ousted & live} - self.kept.keys()

    @property
    def cancelled_by_another(self) -> bool:
        return any(self.goals.status.get(goal) in _CANCELLED for goal in self.kept)

    def drop(self) -> None:
        """Have every goal of ours cancelled."""
        self.kept, self._ousted = {}, set()

    def oust(self) -> None:
        """Have the goals of other clients cancelled, as they stand now."""
        self._ousted = {goal for goal in self.goals.live if not is_ours(goal)}

    def enforce(self) -> None:
        oldest = time.monotonic() - self._timeout_s
        self._unanswered = {goal: at for goal, at in self._unanswered.items() if at >= oldest}
        self.goals.cancel(self.unwanted - self._unanswered.keys())

    def deliver(self, goal: Goal) -> str:
        """Call it until the goal is accepted. Returns why it never will be, once that is clear."""
        if goal.rejected:
            return f"rejected the goal ({self.name})"
        reason = "did not answer the goal" if goal.sent else self._try_to_send(goal)
        return f"{reason} ({self.name})" if reason and self.overdue(goal.since) else ""

    def overdue(self, since: float) -> bool:
        """Whether something that has been awaited of the server since then is not coming."""
        return time.monotonic() > max(since + self._timeout_s, self._started + _DISCOVERY_S)

    def awaits_result(self, goal: Goal) -> bool:
        if goal.ended is None:
            return True
        return goal.result is None and time.monotonic() - goal.ended <= self._timeout_s

    def _try_to_send(self, goal: Goal) -> str:
        """Returns why the goal cannot be sent yet, or an empty string."""
        if time.monotonic() < self._started + SETTLE_S:
            return "may not be connected yet"
        has_server = self._node.count_publishers(self._node.resolve_topic_name(self.goals.topic))
        if not (has_server and self._send_goal.service_is_ready() and self.goals.can_cancel):
            return "is not running: no server offers its action"
        if self.unwanted or self._unanswered:  # As it cancels, Nav2 aborts a waiting goal too.
            return "has not finished with the goal before"
        goal.sent, goal.since = True, time.monotonic()
        self.kept = {key: each for key, each in self.kept.items() if each.ended is None}
        self.kept[goal.id], self._unanswered[goal.id] = goal, goal.since
        request = self._types.SendGoalService.Request(
            goal_id=goal_id_to_ros(goal.id), goal=goal.request
        )
        self._send_goal.call_async(request).add_done_callback(partial(self._on_answer, goal))
        return ""

    def _on_answer(self, goal: Goal, future: Any) -> None:
        self._unanswered.pop(goal.id, None)
        if future.result().accepted:
            self.goals.accepted(goal.id)
            goal.accepted = goal.accepted or time.monotonic()
        else:
            goal.rejected = True
        self._on_change()

    def _on_status(self) -> None:
        status, now = self.goals.status, time.monotonic()
        self._unanswered = {g: at for g, at in self._unanswered.items() if g not in status}
        for goal in (each for each in self.kept.values() if each.id in status):
            goal.accepted = goal.accepted or now
            if status[goal.id] in _WITH_RESULT and goal.ended is None:
                goal.ended, goal.succeeded = now, status[goal.id] == GoalStatus.STATUS_SUCCEEDED
                request = self._types.GetResultService.Request(goal_id=goal_id_to_ros(goal.id))
                future = self._get_result.call_async(request)
                future.add_done_callback(partial(self._on_result, goal))
        self._on_change()

    def _on_result(self, goal: Goal, future: Any) -> None:
        goal.result = future.result().result
        self._on_change()
