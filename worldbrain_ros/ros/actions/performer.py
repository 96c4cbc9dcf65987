"""Runs the operator's actions on the ROS graph, each at most once."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.actions import DeclaredAction, Performed, Value
from worldbrain_ros.ros.actions.channels import CHANNELS, Attempt, Channel, Verdict
from worldbrain_ros.ros.actions.messages import Template
from worldbrain_ros.ros.support.process import spin_until, steady_timer

logger = logging.getLogger(__name__)
_PERIOD_S = 0.05
_LINGER_S = 300.0  # how long after a cancel an outcome is still awaited
_SEND_GOAL = "/_action/send_goal"


_Request = tuple[str, str, Mapping[str, Value]] | None  # None cancels


@dataclass(frozen=True, eq=False)
class Lane:
    """A `Performer` that cancels only its own tasks."""

    ask: Callable[[Lane, _Request], None]
    report: Callable[[Performed], None]

    def perform(self, token: str, action: DeclaredAction, arguments: Mapping[str, Value]) -> None:
        """It cancels any that is still under way. Each token is reported once."""
        self.ask(self, (token, action.name, dict(arguments)))

    def cancel(self) -> None:
        self.ask(self, None)


@dataclass
class _Task:
    lane: Lane
    token: str
    channel: Channel
    attempt: Attempt
    cancelled_at: float | None = None


class RosPerformer:
    """The public methods only queue a request. The work is done on the executor's thread.

    Build it after the node's other parts, so that it can refuse the names that they use.
    """

    def __init__(
        self,
        node: Node,
        actions: Mapping[str, DeclaredAction],
        report: Callable[[Performed], None],
    ) -> None:
        self._node, self._own = node, Lane(self._ask, report)
        self._requests: deque[tuple[Lane, _Request]] = deque()
        self._tasks: list[_Task] = []  # All but each lane's last have been cancelled.
        self._lanes = [self._own]
        self._usable: dict[str, tuple[Template, Channel]] = {}
        self._missing: dict[str, str] = {}  # why each of the others cannot be used
        self._channels: dict[str, Channel] = {}  # by endpoint, which actions may share
        self._wake_up = None
        if actions:
            self._connect(actions)
            self._wake_up = node.create_guard_condition(self._update)
            self._timer = steady_timer(node, _PERIOD_S, self._update)

    def perform(self, token: str, action: DeclaredAction, arguments: Mapping[str, Value]) -> None:
        self._own.perform(token, action, arguments)

    def cancel(self) -> None:
        self._own.cancel()

    def lane(self, report: Callable[[Performed], None]) -> Lane:
        """Another performer of the same actions."""
        self._lanes.append(Lane(self._ask, report))
        return self._lanes[-1]

    def close(self) -> None:
        if self._wake_up is None:
            return
        for lane in self._lanes:
            lane.cancel()
        self._update()
        if not spin_until(self._node, lambda: not self._cancelling()):
            logger.warning("%s has not confirmed that it stopped.", ", ".join(self._cancelling()))

    def _ask(self, lane: Lane, request: _Request) -> None:
        if self._wake_up is not None:
            self._requests.append((lane, request))
            self._wake_up.trigger()

    def _cancelling(self) -> list[str]:
        return [channel.name for channel in self._channels.values() if channel.busy]

    def _connect(self, actions: Mapping[str, DeclaredAction]) -> None:
        own, types = _own_endpoints(self._node), dict[str, str]()
        for action in actions.values():
            try:
                endpoint = _endpoint(self._node, action, own)
                template = Template(action)
            except BrainError as error:
                if error.code is not Code.MISSING_DEPENDENCY:
                    reason = f"actions_file: {error.message}"
                    raise BrainError(Code.INVALID_ARGUMENT, reason) from None
                logger.warning("%s", error.message)
                self._missing[action.name] = error.message
                continue
            if (first := types.setdefault(endpoint, action.type)) != action.type:
                reason = f"actions_file: {action.name}: {action.target} is already a {first}."
                raise BrainError(Code.INVALID_ARGUMENT, reason)
            if endpoint not in self._channels:
                make = CHANNELS[action.kind]
                self._channels[endpoint] = make(
                    self._node, template.type, action.target, self._update
                )
            self._usable[action.name] = template, self._channels[endpoint]

    def _update(self) -> None:
        if self._timer.is_canceled():
            self._timer.reset()
        while self._requests:
            lane, request = self._requests.popleft()
            self._cancel_tasks(lane)
            if request is not None:
                self._start(lane, *request)
        for task in self._tasks.copy():
            if self._requests:  # A cancel that has just come goes first. It wakes this again.
                break
            if verdict := _advance(task):
                self._tasks.remove(task)
                task.channel.forget(task.attempt)
                task.lane.report(Performed(task.token, *verdict))
        for channel in self._channels.values():
            channel.tend()
        if not self._tasks and not self._cancelling():
            self._timer.cancel()

    def _start(self, lane: Lane, token: str, name: str, arguments: Mapping[str, Value]) -> None:
        if name not in self._usable:
            reason = self._missing.get(name, f"No action {name} is declared.")
            lane.report(Performed(token, "unavailable", reason))
            return
        template, channel = self._usable[name]
        try:
            self._tasks.append(_Task(lane, token, channel, Attempt(template.fill(arguments))))
        except BrainError as error:
            lane.report(Performed(token, "unavailable", error.message))

    def _cancel_tasks(self, lane: Lane) -> None:
        for task in self._tasks:
            if task.lane is lane and task.cancelled_at is None:
                task.cancelled_at = time.monotonic()
                if task.attempt.sent:
                    task.channel.cancel(task.attempt)


def _advance(task: _Task) -> Verdict | None:
    name = task.channel.name
    if task.cancelled_at is not None:
        if not task.attempt.sent:
            return Verdict("unavailable", f"It was cancelled before anything was sent to {name}.")
        if time.monotonic() - task.cancelled_at > _LINGER_S:
            return Verdict("unknown", f"{name} never said how it ended.")
    try:
        return task.channel.advance(task.attempt)
    except Exception as error:  # rclpy's have no common base class. A next try could send it twice.
        logger.exception("%s could not be used", name)
        return Verdict("unknown", f"{name} could not be used: {error}")


def _own_endpoints(node: Node) -> set[str]:
    """What the node publishes, hears and serves, and the servers that it sends goals to."""
    goals = [each for each in node.clients if each.srv_name.endswith(_SEND_GOAL)]
    return {
        node.resolve_topic_name("estop"),
        *(each.topic_name for each in (*node.publishers, *node.subscriptions)),
        *(f"service {node.resolve_service_name(s.srv_name)}" for s in (*node.services, *goals)),
    }


def _endpoint(node: Node, action: DeclaredAction, own: set[str]) -> str:
    """What it sends to, after remapping. Raises BrainError if that is WorldBrain's own."""
    target = action.target + (_SEND_GOAL if action.kind == "action" else "")
    resolve = node.resolve_topic_name if action.kind == "topic" else node.resolve_service_name
    try:
        names = resolve(target), resolve(target, only_expand=True)
    except Exception:  # rclpy's exceptions have no common base class
        reason = f"{action.name}: {action.target} is not a valid ROS name."
        raise BrainError(Code.INVALID_ARGUMENT, reason) from None
    endpoint = names[0] if action.kind == "topic" else f"service {names[0]}"
    private = f"{node.get_fully_qualified_name()}/"
    if endpoint in own or any(n.startswith(private) or n.endswith("/estop") for n in names):
        reason = f"{action.name}: {action.target} is WorldBrain's own, so no action may use it."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return endpoint
