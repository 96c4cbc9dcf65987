"""The driver that has Nav2's NavigateToPose drive the legs."""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from rclpy.node import Node

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.mission.lookahead import Lookahead, Target
from worldbrain_ros.core.mission.messages import DriverReport, Outcome, Stop
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.ros.conversions import pose_from_ros, pose_to_ros
from worldbrain_ros.ros.drivers.goal_client import Goal, GoalClient
from worldbrain_ros.ros.drivers.goals import is_ours
from worldbrain_ros.ros.drivers.motion_servers import MotionServers, beside
from worldbrain_ros.ros.drivers.nav2_errors import Abort
from worldbrain_ros.ros.drivers.nav2_health import Nav2Health
from worldbrain_ros.ros.drivers.nav2_speed import Nav2SpeedLimit
from worldbrain_ros.ros.drivers.waypoints import WaypointDriver
from worldbrain_ros.ros.settings import NodeSettings
from worldbrain_ros.ros.support.interfaces import interfaces
from worldbrain_ros.ros.support.process import spin_until, steady_timer
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)
Verdict = tuple[Outcome, str] | None
_PERIOD_S = 0.1
_INSTANT_ABORT_S = 0.3  # an abort this soon means that Nav2 never tried
_ALIVE_AFTER_ABORT_S = 0.3  # tells a failed goal from the abort that Nav2 sends at shutdown
_CANCEL_S = 0.3  # for the navigator to confirm a cancel, before its controller is told directly
_RESENDS, _HEADWAY = 2, 0.5  # an unexplained abort is retried so often in so many metres
_CLEAR_PERIOD_S, _CLEAR_MARGIN = 3.0, 1.0


@dataclass
class _Drive:
    """The runner's latest order."""

    token: int
    lookahead: Lookahead
    resends: int = 0
    aborted_at: Point | None = None


@dataclass
class _Attempt:
    """The goal that Nav2 has, or is about to get. It may serve for several legs."""

    goal: Goal
    pose: Pose
    displaced: Point | None  # the target of our own goal that this one preempts
    watched: bool = False


class Nav2Driver:
    """The public methods only queue a request. The work is done on the executor's thread."""

    reports_arrival = True

    def __init__(
        self, node: Node, settings: NodeSettings, sensors: SensorState, runner: MissionRunner
    ) -> None:
        self._node, self._settings = node, settings.nav2
        self._sensors, self._runner = sensors, runner
        self._path = WaypointDriver(node, settings, sensors, runner)  # ~/path is for RViz here
        self._requests: deque[Callable[[], None]] = deque()
        self._drive: _Drive | None = None
        self._attempt: _Attempt | None = None
        self._cancelling: dict[bytes, float] = {}  # when to stop waiting for each goal's cancel
        self._known: set[bytes] | None = None  # the goals in the server's last list
        self._pending_stop: tuple[Stop, float] | None = None
        self._cleared = -math.inf
        action, timeout_s = settings.nav2.action, settings.nav2.timeout_s
        self._kind = interfaces("driver nav2", "nav2_msgs.action").NavigateToPose
        self._client = GoalClient(node, self._kind, action, timeout_s, self._on_news)
        self._health = Nav2Health(node, settings.nav2)
        self._speed = Nav2SpeedLimit(node, settings.nav2, self._update)
        self.servers = MotionServers(node, action)
        self._clear = node.create_client(
            interfaces("driver nav2", "nav2_msgs.srv").ClearCostmapAroundRobot,
            beside(action, "global_costmap/clear_around_global_costmap"),
        )
        self._wake_up = node.create_guard_condition(self._update)
        steady_timer(node, _PERIOD_S, self._update)

    @property
    def followed(self) -> bool:
        """False while the leg's goal cannot be sent, so that the wait is not blamed on the edge."""
        return not self._speed.problem and (self._attempt is None or bool(self._client.kept))

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        through = self._sensors.surroundings.settings.mission.bypass
        self._request(partial(self._begin, _Drive(token, Lookahead(legs, through))))
        self._path.drive(token, legs)

    def halt(self, pose: Pose | None) -> None:
        self._request(self._halt)
        self._path.halt(pose)

    def limit_speed(self, metres_per_second: float | None) -> None:
        self._request(partial(self._speed.set, metres_per_second))
        self._path.limit_speed(metres_per_second)

    def halt_everything(self) -> None:
        self._request(self.servers.cancel_all)

    def recovering(self) -> bool:
        return self._health.recovering

    def look_again(self, metres: float) -> None:
        if time.monotonic() - self._cleared >= _CLEAR_PERIOD_S:
            self._cleared = time.monotonic()
            self._request(partial(self._clear_costmap, metres))

    def close(self) -> None:
        """Spin until our goals have ended, even one that Nav2 has yet to accept."""
        self._request(self._halt)
        self.limit_speed(None)
        self._take_requests()
        if not spin_until(self._node, lambda: not self._stopping()):
            logger.warning("Nav2 has not confirmed that it stopped.")
        self._speed.update(self._stopping())

    def _stopping(self) -> bool:
        return bool(self._client.unwanted or self.servers.sweeping)

    def _request(self, request: Callable[[], None]) -> None:
        self._requests.append(request)
        self._wake_up.trigger()

    def _take_requests(self) -> None:
        while self._requests:
            self._requests.popleft()()

    def _begin(self, drive: _Drive) -> None:
        """Nav2 lets a goal preempt another only if both name one tree, so others are cancelled."""
        if not self._client.kept and not self._pending_stop:
            self._client.oust()
        self._drive = drive
        self._speed.prepare()

    def _halt(self) -> None:
        self._drive = self._attempt = None
        self._client.drop()

    def _clear_costmap(self, metres: float) -> None:
        if self._clear.service_is_ready():
            side = 2 * (metres + _CLEAR_MARGIN)
            self._clear.call_async(self._clear.srv_type.Request(reset_distance=float(side)))

    def _update(self) -> None:
        self._take_requests()
        self._enforce_cancels()
        self._speed.update(self._stopping())
        if self._pending_stop:
            stop, due = self._pending_stop
            if time.monotonic() >= due:
                self._pending_stop = None
                self._runner.send(stop)
        elif (drive := self._drive) and (verdict := self._advance(drive)):
            self._drive = self._attempt = None
            self._runner.send(DriverReport(drive.token, *verdict))

    def _enforce_cancels(self) -> None:
        self._client.enforce()
        now = time.monotonic()
        due = {goal: self._cancelling.get(goal, now + _CANCEL_S) for goal in self._client.unwanted}
        if any(at <= now for at in due.values()):
            self.servers.cancel_inner()
        self._cancelling = {goal: at if at > now else math.inf for goal, at in due.items()}

    def _advance(self, drive: _Drive) -> Verdict:
        """Keep Nav2's goal on the target. Returns the leg's outcome, once it has one."""
        pose = self._sensors.readings().pose
        if pose is None:  # The mission ends on that.
            return None
        if self._speed.problem:
            return self._await_limit()
        target = drive.lookahead.target(pose.point, self._sensors.situation().obstacles)
        if (attempt := self._attempt) is None or attempt.pose != target.pose:
            attempt = self._attempt = self._attempt_at(target.pose)
        goal = attempt.goal
        if goal.accepted is None:
            return self._deliver(goal)
        if not attempt.watched:
            attempt.watched = True
            self._health.mark()
        if goal.succeeded:
            return self._succeeded(drive, attempt, target, pose.point)
        if fault := self._health.fault():
            self.servers.cancel_inner()  # A new navigator knows nothing of the old one's path.
            return "unavailable", fault
        if goal.ended is None or self._health.alive_at < goal.ended + _ALIVE_AFTER_ABORT_S:
            return None
        if self._client.awaits_result(goal):
            return None
        return self._aborted(drive, goal, target, pose.point)

    def _await_limit(self) -> Verdict:
        """The robot stands for as long as Nav2 cannot be slowed down."""
        if self._attempt or self._client.kept:
            self._attempt = None
            self._client.drop()
        if self._client.overdue(self._speed.problem_since):
            return "unavailable", f"Nav2 cannot be given the speed limit: {self._speed.problem}."
        return None

    def _attempt_at(self, pose: Pose) -> _Attempt:
        request = self._kind.Goal(behavior_tree=self._settings.behavior_tree)
        request.pose.header.frame_id = self._sensors.world.frame.lstrip("/")  # no stamp: the latest
        request.pose.pose = pose_to_ros(pose)
        running = [goal for goal in self._client.kept.values() if goal.ended is None]
        displaced = pose_from_ros(running[-1].request.pose.pose).point if running else None
        return _Attempt(Goal(request), pose, displaced)

    def _deliver(self, goal: Goal) -> Verdict:
        if not goal.sent and self.servers.sweeping:
            return None
        if failure := self._client.deliver(goal):
            hint = " Is it active, and localised?" if goal.rejected else ""
            return "unavailable", f"Nav2 {failure}.{hint}"
        return None

    def _succeeded(self, drive: _Drive, attempt: _Attempt, target: Target, at: Point) -> Verdict:
        """Until it next replans, Nav2 follows the old path, and takes its end for the new goal."""
        old = attempt.displaced
        if old and math.dist(at, old) < math.dist(at, attempt.pose.point):
            self._send_again()
        elif target.leg > 0:  # It went wide of a place on the way.
            drive.lookahead.through = False
            self._send_again()
        else:
            return "arrived", ""
        return None

    def _aborted(self, drive: _Drive, goal: Goal, target: Target, at: Point) -> Verdict:
        """Only what Nav2 has tried on this very leg is the edge's failure."""
        assert goal.accepted and goal.ended
        abort, instant = Abort.of(goal.result), goal.ended - goal.accepted < _INSTANT_ABORT_S
        if abort.is_fault:
            return "unavailable", f"Nav2 cannot navigate{abort.detail}."
        if abort.unexplained and (abort.code or self._health.recovered_at < goal.accepted):
            if drive.aborted_at is None or math.dist(at, drive.aborted_at) > _HEADWAY:
                drive.resends, drive.aborted_at = 0, at
            if drive.resends < _RESENDS:
                drive.resends += 1
                self._client.oust()
                self._send_again()
                return None
            if instant:
                reason = f"Nav2 dropped the goal at once{abort.detail}. Is it busy with another?"
                return "unavailable", reason
            if abort.code is not None:
                hint = "Look at its log, and raise default_server_timeout on a slow computer."
                return "unavailable", f"Nav2 keeps dropping the goal{abort.detail}. {hint}"
        if target.leg > 0 and (abort.by_planner or abort.unexplained):
            drive.lookahead.through = False
            self._send_again()
            return None
        return "failed", f"Nav2 gave up{abort.detail}."

    def _send_again(self) -> None:
        self._attempt = None
        self._wake_up.trigger()

    def _on_news(self) -> None:
        self._take_requests()
        if self._new_foreign_goals():
            self._yield_control("Someone else gave Nav2 a goal.")
        elif self._client.cancelled_by_another:
            self._yield_control("Someone else cancelled Nav2's goal.")
        self._update()

    def _new_foreign_goals(self) -> list[bytes]:
        """Other clients' goals that are new in the status list. The first list may be stale."""
        if not (stamps := self._client.goals.stamps):
            return []
        known, self._known = self._known, set(stamps)
        others = [goal for goal in stamps if not is_ours(goal)]
        if known is not None:
            return [goal for goal in others if goal not in known]
        ours = [stamps[goal] for goal in self._client.kept if goal in stamps]
        return [goal for goal in others if ours and stamps[goal] >= min(ours)]

    def _yield_control(self, reason: str) -> None:
        """Send no more goals, and stop the mission, whatever leg it is on by then.

        The stop waits a moment, so that an e-stop that caused a cancel is the reason recorded.
        """
        if (mission := self._runner.state.running) and not self._pending_stop:
            stop = Stop(Cause(Code.PREEMPTED, reason), mission.order.id)
            self._pending_stop = stop, time.monotonic() + _PERIOD_S
