"""An action server whose goals are calls of an operation, followed until their subject ends."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from worldbrain_ros.dispatch import Answer
from worldbrain_ros.ros.support import qos

Json = Mapping[str, Any]
_RESULT_KEPT_S = 60  # rclpy's default of 15 minutes lets a busy robot's status topic grow large
_ENDED = ("succeeded", "failed", "refused", "stopped", "cancelled")


@dataclass
class _ServerGoal:
    handle: Any
    answer: Answer
    ended: Any  # an rclpy Future that resolves to the subject as it ended
    last_feedback: Json | None = None


class FollowingAction(ABC):
    """Call `poll` from a timer, to send feedback and results."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._node, self._kind = node, kind
        self._goals: dict[bytes, _ServerGoal] = {}
        ActionServer(
            node,
            kind,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            handle_accepted_callback=self._accept,
            cancel_callback=self._on_cancel,
            goal_service_qos_profile=qos.REQUESTS,
            result_service_qos_profile=qos.REQUESTS,
            cancel_service_qos_profile=qos.REQUESTS,
            result_timeout=_RESULT_KEPT_S,
        )

    @abstractmethod
    def submit(self, request: Any) -> Answer: ...

    @abstractmethod
    def cancel(self, request: Any, answer: Answer) -> None: ...

    @abstractmethod
    def subject(self, request: Any, answer: Answer) -> Json:
        """The mission or job as it stands now. `answer` is done."""

    @abstractmethod
    def fields(self, subject: Json) -> dict[str, Any]:
        """Those of the feedback, which are also those of the result."""

    def poll(self, closing: bool = False) -> None:
        """When the node is `closing`, every goal ends, whatever has become of its subject."""
        for goal in self._goals.values():
            if not goal.answer.done() or goal.ended.done():
                continue
            subject = self.subject(goal.handle.request, goal.answer)
            if closing or subject["state"] in _ENDED:
                goal.ended.set_result(subject)
                self._node.executor.wake()
            elif (news := coarse(subject)) != goal.last_feedback:
                goal.last_feedback = news
                goal.handle.publish_feedback(self._kind.Feedback(**self.fields(subject)))

    def _accept(self, handle: Any) -> None:
        ended = Future(executor=self._node.executor)
        self._goals[_key(handle)] = _ServerGoal(handle, self.submit(handle.request), ended)
        handle.execute()

    def _on_cancel(self, handle: Any) -> Any:
        if (goal := self._goals.get(_key(handle))) is None:
            return CancelResponse.REJECT
        self.cancel(handle.request, goal.answer)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        subject = await self._goals[_key(handle)].ended
        del self._goals[_key(handle)]
        if subject["state"] == "succeeded":
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return self._kind.Result(**self.fields(subject))


def coarse(subject: Json) -> Json:
    """What is news in a mission or a job. A time that runs down is news once a second."""
    stops = [stop["state"] for stop in subject.get("stops", ())]
    return {**subject, "eta_s": int(subject.get("eta_s") or 0), "stops": stops}


def _key(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)
