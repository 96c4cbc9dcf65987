"""One way to reach each kind of target. Use them from the executor's thread only."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rclpy.node import Node

from worldbrain_ros.ros.actions.messages import as_json
from worldbrain_ros.ros.drivers.goal_client import Goal, GoalClient
from worldbrain_ros.ros.drivers.goals import new_goal_id
from worldbrain_ros.ros.support import qos

_DISCOVERY_S = 5.0  # A new process that misses the first announcements is found 3 s later.
# The far end matches a moment after this one. Until then it can lose a message, or its reply.
_MATCH_S = 0.2
_GONE_S = 0.5  # A last reply may be taken after the news that its server has left.
_MAX_QUOTE = 300
_OWNER_BYTES = slice(4, 8)  # of a goal's id, after the prefix that marks it as WorldBrain's


class Verdict(NamedTuple):
    outcome: Literal["succeeded", "failed", "unavailable", "unknown"]
    reason: str = ""
    result: str = ""


@dataclass
class Attempt:
    """One message on its way. It is sent once at most."""

    message: Any
    since: float = field(default_factory=time.monotonic)
    absent_at: float = field(default_factory=time.monotonic)  # when the far end was last missed
    present_at: float = field(default_factory=time.monotonic)
    sent: bool = False
    pending: Any = None  # a service's future, or a goal


class Channel:
    name: str
    busy = False  # whether it needs `tend` with no attempt under way

    def advance(self, attempt: Attempt) -> Verdict | None:
        """Call it until it gives a verdict."""
        raise NotImplementedError

    def cancel(self, attempt: Attempt) -> None:
        """Ask for an attempt that was sent to be ended, if this kind allows that."""

    def forget(self, attempt: Attempt) -> None:
        """Nobody waits for it any more."""

    def tend(self) -> None:
        """Do what is still owed to earlier attempts."""


class TopicChannel(Channel):
    """Volatile, since a latched message would be delivered again to a subscriber that restarts."""

    def __init__(self, node: Node, kind: Any, target: str, on_change: Callable[[], None]) -> None:
        self.name = node.resolve_topic_name(target)
        self._publisher = qos.publisher(node, kind, target, qos.RELIABLE)

    def advance(self, attempt: Attempt) -> Verdict | None:
        present = self._publisher.get_subscription_count() > 0
        if not _matched(attempt, present):
            return None if present else _overdue(attempt, f"Nothing subscribes to {self.name}.")
        attempt.sent = True
        self._publisher.publish(attempt.message)
        return Verdict("succeeded")


class ServiceChannel(Channel):
    def __init__(self, node: Node, kind: Any, target: str, on_change: Callable[[], None]) -> None:
        self.name, self._on_change = node.resolve_service_name(target), on_change
        self._client = node.create_client(kind, target)

    def advance(self, attempt: Attempt) -> Verdict | None:
        present = self._client.service_is_ready()
        if attempt.sent:
            if attempt.pending.done():
                return _judged(self.name, attempt.pending.result())
            return _lost(attempt, present, self.name)
        if not _matched(attempt, present):
            return None if present else _overdue(attempt, f"No server offers {self.name}.")
        attempt.sent, attempt.present_at = True, time.monotonic()
        attempt.pending = self._client.call_async(attempt.message)
        attempt.pending.add_done_callback(lambda _: self._on_change())
        return None

    def forget(self, attempt: Attempt) -> None:
        if attempt.pending is not None:
            self._client.remove_pending_request(attempt.pending)


class _OwnGoals(GoalClient):
    """It leaves other robots' goals alone, and still follows a goal that it is cancelling."""

    def __init__(self, node: Node, kind: Any, action: str, on_change: Callable[[], None]) -> None:
        super().__init__(node, kind, action, _DISCOVERY_S, on_change)
        self._owner = hashlib.sha256(node.get_fully_qualified_name().encode()).digest()
        self.cancelling: set[bytes] = set()

    @property
    def unwanted(self) -> set[bytes]:
        own = {goal for goal in super().unwanted if goal[_OWNER_BYTES] == self._owner[_OWNER_BYTES]}
        return own | (self.cancelling & {*self.goals.live, *self._unanswered})

    def new_goal(self, request: Any) -> Goal:
        goal_id = bytearray(new_goal_id())
        goal_id[_OWNER_BYTES] = self._owner[_OWNER_BYTES]
        return Goal(request, bytes(goal_id))


class ActionChannel(Channel):
    def __init__(self, node: Node, kind: Any, target: str, on_change: Callable[[], None]) -> None:
        self._client = _OwnGoals(node, kind, target, on_change)
        self.name = self._client.name
        self._reports_success = hasattr(kind.Result, "success")

    def advance(self, attempt: Attempt) -> Verdict | None:
        client = self._client
        goal = attempt.pending = attempt.pending or client.new_goal(attempt.message)
        if not goal.sent:
            failure = client.deliver(goal)
            attempt.sent, attempt.present_at = goal.sent, time.monotonic()
            return Verdict("unavailable", f"The server {failure}.") if failure else None
        if goal.rejected:
            return Verdict("failed", f"{self.name} rejected the goal.")
        if goal.ended is not None:
            return None if client.awaits_result(goal) else self._ended(goal)
        if goal.accepted is not None and goal.id not in client.goals.live:
            return Verdict("unknown", f"The goal on {self.name} was cancelled before it finished.")
        return _lost(attempt, client.goals.can_cancel, self.name)

    def cancel(self, attempt: Attempt) -> None:
        self._client.cancelling.add(attempt.pending.id)

    def forget(self, attempt: Attempt) -> None:
        """If the goal turns out to be running still, it is cancelled."""
        if attempt.pending is not None:
            self._client.kept.pop(attempt.pending.id, None)
            self._client.cancelling.discard(attempt.pending.id)

    def tend(self) -> None:
        self._client.enforce()
        self.busy = bool(self._client.unwanted)

    def _ended(self, goal: Goal) -> Verdict:
        if goal.result is not None:
            return _judged(self.name, goal.result, "" if goal.succeeded else "aborted the goal")
        if not goal.succeeded:
            return Verdict("failed", f"{self.name} aborted the goal.")
        if self._reports_success:
            return Verdict("unknown", f"{self.name} finished, but gave no result.")
        return Verdict("succeeded")


CHANNELS: dict[str, Callable[[Node, Any, str, Callable[[], None]], Channel]] = {
    "service": ServiceChannel,
    "action": ActionChannel,
    "topic": TopicChannel,
}


def _matched(attempt: Attempt, present: bool) -> bool:
    if not present:
        attempt.absent_at = time.monotonic()
    return time.monotonic() - attempt.absent_at >= _MATCH_S


def _overdue(attempt: Attempt, reason: str) -> Verdict | None:
    due = time.monotonic() - attempt.since > _DISCOVERY_S
    return Verdict("unavailable", reason) if due else None


def _lost(attempt: Attempt, present: bool, name: str) -> Verdict | None:
    if present:
        attempt.present_at = time.monotonic()
    if time.monotonic() - attempt.present_at <= _GONE_S:
        return None
    return Verdict("unknown", f"The server of {name} went away before it answered.")


def _judged(name: str, reply: Any, failure: str = "") -> Verdict:
    if not failure and getattr(reply, "success", None) is not False:
        return Verdict("succeeded", "", as_json(reply))
    said = getattr(reply, "message", "") or getattr(reply, "error_msg", "")
    quote = f": {said[:_MAX_QUOTE].rstrip('.')}" if said and isinstance(said, str) else ""
    return Verdict("failed", f"{name} {failure or 'reported a failure'}{quote}.", as_json(reply))
