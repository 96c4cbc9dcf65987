"""The ~/execute action."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node
from worldbrain_interfaces.action import Execute

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.mission.messages import Stop
from worldbrain_ros.core.mission.state import Mission
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.dispatch import Answer, Dispatcher
from worldbrain_ros.ros.api.action_server import FollowingAction, Json
from worldbrain_ros.ros.api.services import ROS_CALLER
from worldbrain_ros.ros.conversions import header, mission_to_ros
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.mission.view import view

_CANCELLED = Cause(Code.STOP_REQUESTED, "The action was cancelled.")


class ExecuteAction(FollowingAction):
    def __init__(self, node: Node, dispatcher: Dispatcher, runner: MissionRunner) -> None:
        super().__init__(node, Execute, "~/execute")
        self._dispatcher, self._runner = dispatcher, runner

    def submit(self, request: Any) -> Answer:
        arguments = {key: getattr(request, key) for key in ("goal", "replace", "request_id")}
        arguments |= {key: list(getattr(request, key)) for key in ("via", "hard", "soft")}
        return self._dispatcher.submit("execute", arguments, ROS_CALLER)

    def cancel(self, request: Any, answer: Answer) -> None:
        running = self._runner.state.running
        may_start = request.replace or running is None or running.order.job
        if may_start and not answer.done():  # Only a full stop voids one still being planned.
            self._runner.send(Stop(_CANCELLED), ROS_CALLER)

        def stop(_: object) -> None:
            if answer.exception() is None:
                self._runner.send(Stop(_CANCELLED, answer.result()["id"]), ROS_CALLER)

        answer.add_done_callback(stop)

    def subject(self, request: Any, answer: Answer) -> Json:
        try:
            started = answer.result()
        except BrainError as error:
            order = Order("", request.goal, caller=str(ROS_CALLER))
            return view(Mission(order, "refused", Cause(error.code, error.message)))
        if started["state"] != "running":
            return started
        return self._runner.find(started["id"]) or started

    def fields(self, subject: Json) -> dict[str, Any]:
        return {"mission": mission_to_ros(subject, header(self._node, ""))}
