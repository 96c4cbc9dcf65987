"""The ~/execute action."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from worldbrain_interfaces.action import Execute

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.mission.messages import Stop
from worldbrain_ros.core.mission.state import Mission
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.dispatch import Answer, Dispatcher
from worldbrain_ros.ros.api.services import ROS_CALLER
from worldbrain_ros.ros.conversions import header, mission_to_ros
from worldbrain_ros.ros.support import qos
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.mission.view import view

_CANCELLED = Cause(Code.STOP_REQUESTED, "The action was cancelled.")
_RESULT_KEPT_S = 60  # rclpy's default of 15 minutes lets a busy robot's status topic grow large


@dataclass
class _ServerGoal:
    handle: Any
    answer: Answer
    ended: Any  # an rclpy Future that resolves to the ended mission
    last_feedback: Mapping[str, Any] | None = None


class ExecuteAction:
    """Call `poll` from a timer, to send feedback and results."""

    def __init__(self, node: Node, dispatcher: Dispatcher, runner: MissionRunner) -> None:
        self._node, self._dispatcher, self._runner = node, dispatcher, runner
        self._goals: dict[bytes, _ServerGoal] = {}
        ActionServer(
            node,
            Execute,
            "~/execute",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            goal_service_qos_profile=qos.REQUESTS,
            result_service_qos_profile=qos.REQUESTS,
            cancel_service_qos_profile=qos.REQUESTS,
            result_timeout=_RESULT_KEPT_S,
        )

    def poll(self) -> None:
        for goal in self._goals.values():
            if not goal.answer.done() or goal.ended.done():
                continue
            mission = self._mission(goal)
            if mission["state"] != "running":
                goal.ended.set_result(mission)
                self._node.executor.wake()
            elif mission != goal.last_feedback:
                goal.last_feedback = mission
                feedback = mission_to_ros(mission, header(self._node, ""))
                goal.handle.publish_feedback(Execute.Feedback(mission=feedback))

    def _accept(self, handle: Any) -> None:
        asked = handle.request
        arguments = {key: getattr(asked, key) for key in ("goal", "replace", "request_id")}
        arguments |= {key: list(getattr(asked, key)) for key in ("via", "hard", "soft")}
        answer = self._dispatcher.submit("execute", arguments, ROS_CALLER)
        self._goals[_key(handle)] = _ServerGoal(
            handle, answer, Future(executor=self._node.executor)
        )
        handle.execute()

    def _cancel(self, handle: Any) -> Any:
        if (goal := self._goals.get(_key(handle))) is None:
            return CancelResponse.REJECT
        may_start = handle.request.replace or self._runner.state.running is None
        if may_start and not goal.answer.done():  # Only a full stop voids one still being planned.
            self._runner.send(Stop(_CANCELLED), ROS_CALLER)

        def stop(answer: Answer) -> None:
            if answer.exception() is None:
                self._runner.send(Stop(_CANCELLED, answer.result()["id"]), ROS_CALLER)

        goal.answer.add_done_callback(stop)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        mission = await self._goals[_key(handle)].ended
        del self._goals[_key(handle)]
        if mission["state"] == "succeeded":
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return Execute.Result(mission=mission_to_ros(mission, header(self._node, "")))

    def _mission(self, goal: _ServerGoal) -> Mapping[str, Any]:
        try:
            started = goal.answer.result()
        except BrainError as error:
            order = Order("", goal.handle.request.goal, caller=str(ROS_CALLER))
            return view(Mission(order, "refused", Cause(error.code, error.message)))
        if started["state"] != "running":
            return started
        return self._runner.find(started["id"]) or started


def _key(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)
