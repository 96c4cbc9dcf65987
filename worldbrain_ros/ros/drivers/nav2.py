"""The driver that gives each leg to Nav2's NavigateToPose.

It uses the action's services directly. rclpy's ActionClient shows neither other clients' goals nor
a goal whose acceptance was lost, and both decide whether the robot stops.
"""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.mission.messages import DriverReport, Outcome, Stop
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.ros.conversions import pose_to_ros, waypoint
from worldbrain_ros.ros.drivers.nav2_goals import Goals, goal_id_to_ros, is_ours, new_goal_id
from worldbrain_ros.ros.drivers.waypoints import WaypointDriver
from worldbrain_ros.ros.settings import NodeSettings
from worldbrain_ros.ros.support.liveness import LivenessProbe
from worldbrain_ros.ros.support.process import steady_timer
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)
_PERIOD_S = 0.1
_INSTANT_ABORT_S = 0.3  # an abort this soon, with no cause given, means that Nav2 never tried
_ALIVE_AFTER_ABORT_S = 0.3  # tells a failed goal from the abort that Nav2 sends at shutdown
_SHUTDOWN_S = 2.0
_NO_CAUSE = (0, 9000)
# Error codes that say Nav2 is set up wrongly, and nothing about the edge.
_FAULTS = {
    101: "invalid controller",
    102: "TF error",
    201: "invalid planner",
    202: "TF error",
    9001: "its behaviour tree did not load",
    9002: "TF error",
}
_CANCELLED = (GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_CANCELED)


@dataclass
class _Nav2Goal:
    token: int
    pose: Pose
    id: bytes = field(default_factory=new_goal_id)
    since: float = field(
        default_factory=time.monotonic
    )  # when it was requested, then when it was sent
    sent: bool = False
    displaced: Point | None = None  # the target of our own goal that this one preempted
    accepted: float | None = None
    rejected: bool = False
    aborted: float | None = None
    result: Any = None


class Nav2Driver:
    """`drive` and `halt` only queue a request. The work is done on the executor's thread."""

    reports_arrival = True
    followed = True  # a missing Nav2 gets a DriverReport of its own

    def __init__(
        self, node: Node, settings: NodeSettings, sensors: SensorState, runner: MissionRunner
    ) -> None:
        self._node, self._settings = node, settings.nav2
        self._sensors, self._runner = sensors, runner
        self._path = WaypointDriver(node, settings, sensors, runner)  # ~/path is for RViz here
        self._requests: deque[_Nav2Goal | None] = deque()  # None halts
        self._goal: _Nav2Goal | None = None
        self._kept: dict[bytes, Point] = {}  # sent since the last halt; our others are cancelled
        self._unanswered: dict[bytes, float] = {}  # sent, and neither accepted nor rejected yet
        self._known: set[bytes] | None = None  # the goals in the server's last list
        self._pending_stop: tuple[Stop, float] | None = None
        action, self._types = settings.nav2.action, _navigate_to_pose().Impl
        self._name = node.resolve_topic_name(action)
        self._send_goal = node.create_client(
            self._types.SendGoalService, f"{action}/_action/send_goal"
        )
        self._get_result = node.create_client(
            self._types.GetResultService, f"{action}/_action/get_result"
        )
        self._goals = Goals(node, action, self._on_status)
        self._liveness = LivenessProbe(node, self._goals.topic, serves=True)
        self._wake_up = node.create_guard_condition(self._update)
        steady_timer(node, _PERIOD_S, self._update)

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        self._request(_Nav2Goal(token, _target(legs)))
        self._path.drive(token, legs)

    def halt(self, pose: Pose | None) -> None:
        self._request(None)
        self._path.halt(pose)

    def close(self) -> None:
        """Spin until our goals have ended, even one that Nav2 has yet to accept."""
        self._request(None)
        self._take_requests()
        deadline = time.monotonic() + _SHUTDOWN_S
        while self._goals_to_cancel() and time.monotonic() < deadline:
            self._node.executor.spin_once(0.02)
        if self._goals_to_cancel():
            logger.warning("Nav2 has not confirmed that it stopped.")

    def _request(self, goal: _Nav2Goal | None) -> None:
        self._requests.append(goal)
        self._wake_up.trigger()

    def _take_requests(self) -> None:
        while self._requests:
            self._goal = self._requests.popleft()
            if self._goal is None:
                self._kept = {}

    def _goals_to_cancel(self) -> set[bytes]:
        return {*filter(is_ours, self._goals.live), *self._unanswered} - self._kept.keys()

    def _update(self) -> None:
        self._take_requests()
        now, timeout_s = time.monotonic(), self._settings.timeout_s
        self._unanswered = {g: at for g, at in self._unanswered.items() if now - at <= timeout_s}
        self._goals.cancel(self._goals_to_cancel() - self._unanswered.keys())
        if self._pending_stop:
            stop, due = self._pending_stop
            if now >= due:
                self._pending_stop = None
                self._runner.send(stop)
        elif (goal := self._goal) and (verdict := self._advance(goal, now)):
            self._goal = None
            self._runner.send(DriverReport(goal.token, *verdict))

    def _advance(self, goal: _Nav2Goal, now: float) -> tuple[Outcome, str] | None:
        """Advance the goal. Returns its outcome, once it has one."""
        if goal.rejected:
            return "unavailable", "Nav2 rejected the goal. Is it active, and localised?"
        if goal.accepted is None:
            obstacle = "did not answer the goal" if goal.sent else self._try_to_send(goal)
            late = obstacle and now - goal.since > self._settings.timeout_s
            return ("unavailable", f"Nav2 {obstacle} ({self._name}).") if late else None
        status = self._goals.status.get(goal.id)
        if status == GoalStatus.STATUS_SUCCEEDED:
            return self._succeeded(goal)
        self._liveness.check()
        if self._liveness.lost:
            return "unavailable", f"Nav2 {self._liveness.lost}."
        if now - self._liveness.alive_at > self._settings.timeout_s:
            return "unavailable", f"Nav2 has not answered for {self._settings.timeout_s:g} s."
        if goal.aborted is None or self._liveness.alive_at < goal.aborted + _ALIVE_AFTER_ABORT_S:
            return None
        if goal.result is None and now - goal.aborted <= self._settings.timeout_s:
            return None
        return _classify_abort(goal.result, goal.aborted - goal.accepted)

    def _try_to_send(self, goal: _Nav2Goal) -> str:
        """Returns why the goal cannot be sent yet, or an empty string."""
        has_server = self._node.count_publishers(self._node.resolve_topic_name(self._goals.topic))
        if not (has_server and self._send_goal.service_is_ready() and self._goals.can_cancel):
            return "is not running: no server offers its action"
        if (
            self._goals_to_cancel() or self._unanswered
        ):  # As it cancels, Nav2 aborts a waiting goal too.
            return "has not finished with the goal before"
        request = self._types.SendGoalService.Request(goal_id=goal_id_to_ros(goal.id))
        request.goal.pose.header.frame_id = self._sensors.world.frame.lstrip(
            "/"
        )  # no stamp: the latest
        request.goal.pose.pose = pose_to_ros(goal.pose)
        request.goal.behavior_tree = self._settings.behavior_tree
        goal.displaced = next(reversed(self._kept.values()), None)
        goal.sent, goal.since = True, time.monotonic()
        self._kept[goal.id], self._unanswered[goal.id] = goal.pose.point, goal.since
        self._send_goal.call_async(request).add_done_callback(partial(self._on_answer, goal))
        return ""

    def _succeeded(self, goal: _Nav2Goal) -> tuple[Outcome, str] | None:
        """Until it next replans, Nav2 follows the old path, and takes its end for the new goal."""
        pose, old = self._sensors.readings().pose, goal.displaced
        if pose and old and math.dist(pose.point, old) < math.dist(pose.point, goal.pose.point):
            self._goal, self._kept = _Nav2Goal(goal.token, goal.pose), {}
            self._wake_up.trigger()
            return None
        return "arrived", ""

    def _on_answer(self, goal: _Nav2Goal, future: Any) -> None:
        self._unanswered.pop(goal.id, None)
        if future.result().accepted:
            self._goals.accepted(goal.id)
            self._note_acceptance(goal)
        else:
            goal.rejected = True
        self._update()

    def _note_acceptance(self, goal: _Nav2Goal) -> None:
        if goal.accepted is None:
            goal.accepted = time.monotonic()
            self._liveness.mark()

    def _on_status(self) -> None:
        self._take_requests()
        status, goal = self._goals.status, self._goal
        self._unanswered = {g: at for g, at in self._unanswered.items() if g not in status}
        if self._new_foreign_goals():
            self._yield_control("Someone else gave Nav2 a goal.")
        elif any(status.get(kept) in _CANCELLED for kept in self._kept):
            self._yield_control("Someone else cancelled Nav2's goal.")
        if goal and goal.id in status:
            self._note_acceptance(goal)
            if status[goal.id] == GoalStatus.STATUS_ABORTED and goal.aborted is None:
                goal.aborted = time.monotonic()
                request = self._types.GetResultService.Request(goal_id=goal_id_to_ros(goal.id))
                self._get_result.call_async(request).add_done_callback(
                    lambda future: setattr(goal, "result", future.result().result)
                )
        self._update()

    def _new_foreign_goals(self) -> list[bytes]:
        """Other clients' goals that are new in the status list. The first list may be stale."""
        stamps, known, self._known = self._goals.stamps, self._known, set(self._goals.status)
        others = [goal for goal in stamps if not is_ours(goal)]
        if known is not None:
            return [goal for goal in others if goal not in known]
        ours = [stamps[goal] for goal in self._kept if goal in stamps]
        return [goal for goal in others if ours and stamps[goal] >= min(ours)]

    def _yield_control(self, reason: str) -> None:
        """Send no more goals, and stop the mission, whatever leg it is on by then.

        The stop waits a moment, so that an e-stop that caused a cancel is the reason recorded.
        """
        if (mission := self._runner.state.running) and not self._pending_stop:
            stop = Stop(Cause(Code.PREEMPTED, reason), mission.order.id)
            self._pending_stop = stop, time.monotonic() + _PERIOD_S


def _navigate_to_pose() -> Any:
    try:
        from nav2_msgs.action import NavigateToPose
    except ImportError:
        reason = "driver nav2 needs nav2_msgs: sudo apt install ros-$ROS_DISTRO-nav2-msgs"
        raise BrainError(Code.MISSING_DEPENDENCY, reason) from None
    return NavigateToPose


def _target(legs: Sequence[Leg]) -> Pose:
    """A place on the way faces the next leg, so that Nav2 rounds the corner as it nears it."""
    if len(legs) == 1 or legs[0].heading is not None:
        return waypoint(legs[0])
    (x, y), (next_x, next_y) = legs[0].end, legs[1].end
    return Pose(x, y, math.atan2(next_y - y, next_x - x))


def _classify_abort(result: Any, seconds: float) -> tuple[Outcome, str]:
    """Whether an abort is the edge's fault. Humble's result has no fields."""
    code, message = getattr(result, "error_code", 0), getattr(result, "error_msg", "")[:200]
    detail = ": ".join(
        filter(None, [f"error {code}" if code else "", message or _FAULTS.get(code)])
    )
    detail = f" ({detail})" if detail else ""
    if code in _FAULTS:
        return "unavailable", f"Nav2 cannot navigate{detail}."
    if code in _NO_CAUSE and seconds < _INSTANT_ABORT_S:
        return "unavailable", f"Nav2 dropped the goal at once{detail}. Is it busy with another?"
    return "failed", f"Nav2 gave up{detail}."
