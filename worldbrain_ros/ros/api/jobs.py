"""Jobs on the ROS graph: the ~/submit_job action, the ~/job topic and the confirm button."""

from __future__ import annotations

import math
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Empty
from worldbrain_interfaces.action import SubmitJob
from worldbrain_interfaces.msg import Job, StopStatus

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.dispatch import Answer, Dispatcher
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.ros.api.action_server import FollowingAction, Json, coarse
from worldbrain_ros.ros.api.services import ROS_CALLER
from worldbrain_ros.ros.conversions import header, text
from worldbrain_ros.ros.support import qos
from worldbrain_ros.runtime.jobs.board import JobBoard
from worldbrain_ros.runtime.jobs.orders import JobOrders

_REFRESH_S = 1.0  # for a job that has not changed, apart from its times
_JOB_TEXTS = ("id", "name", "state", "code", "reason")
_STOP_TEXTS = ("id", "at", "state", "code", "reason")


class JobAction(FollowingAction):
    def __init__(
        self, node: Node, dispatcher: Dispatcher, orders: JobOrders, board: JobBoard
    ) -> None:
        super().__init__(node, SubmitJob, "~/submit_job")
        self._dispatcher, self._board = dispatcher, board
        self._publisher = qos.publisher(node, Job, "~/job", qos.LATCHED)
        self._shown: tuple[object, float, Json] = None, -math.inf, {}  # job, when, as what
        # It is volatile, so that a latched press from before the node started confirms nothing.
        qos.subscription(node, Empty, "confirm", lambda _: orders.press(), qos_profile_sensor_data)

    def publish_job(self) -> None:
        job, now = self._board.current(), time.monotonic()
        if job is self._shown[0] and now - self._shown[1] < _REFRESH_S:
            return
        view: Json = self._board.view(job) if job else {}
        if (news := coarse(view)) != self._shown[2]:
            self._publisher.publish(job_to_ros(view, header(self._node, "")))
        self._shown = job, now, news

    def submit(self, request: Any) -> Answer:
        try:
            return self._dispatcher.submit("submit_job", request_from_ros(request), ROS_CALLER)
        except BrainError as error:
            return Answer.failed(error)

    def cancel(self, request: Any, answer: Answer) -> None:
        def cancel(_: object) -> None:
            if answer.exception() is None:
                arguments = {"id": answer.result()["id"], "action": "cancel"}
                self._dispatcher.submit("control_job", arguments, ROS_CALLER)

        answer.add_done_callback(cancel)

    def subject(self, request: Any, answer: Answer) -> Json:
        try:
            return self._board.view(self._board.find(answer.result()["id"]))
        except BrainError as error:
            return {"state": "refused", "code": error.code.value, "reason": error.message}

    def fields(self, subject: Json) -> dict[str, Any]:
        return {"job": job_to_ros(subject, header(self._node, ""))}


def request_from_ros(goal: Any) -> dict[str, Any]:
    """The arguments of `submit_job`. Raises BrainError if a JSON field is not an object."""
    read = OPERATIONS["submit_job"].read
    names = ("order", "finish", "hard", "soft", "name", "purpose", "priority", "start_at")
    stops = [
        _set_fields(stop, "id", "after", "wait_s", "confirm", "not_before", "by", "optional")
        | {"at": stop.at, "do": stop.action, "with": read(stop.arguments)}
        for stop in goal.stops
    ]
    further: Any = read(goal.json)
    further.pop("wait_s", None)  # The action itself waits.
    return {**further, **_set_fields(goal, *names, "request_id"), "stops": stops}


def _set_fields(message: Any, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(message, name))}


def job_to_ros(job: Json, head: Any) -> Any:
    def eta_s(subject: Json) -> float:
        return math.nan if subject.get("eta_s") is None else float(subject["eta_s"])

    return Job(
        header=head,
        **{key: text(job.get(key, "")) for key in _JOB_TEXTS},
        needs_someone=job.get("needs_someone", False),
        eta_s=eta_s(job),
        stops=[
            StopStatus(**{key: text(stop[key]) for key in _STOP_TEXTS}, eta_s=eta_s(stop))
            for stop in job.get("stops", ())
        ],
        json=to_json(job) if job else "",
    )
