"""nav2_watchdog: Nav2 keeps its goal when the node dies, so another process has to cancel it."""

from __future__ import annotations

import logging
import math
import time
from contextlib import suppress
from typing import Any

from std_msgs.msg import Bool
from worldbrain_interfaces.msg import Mission

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.ros.drivers.goals import Goals, is_ours
from worldbrain_ros.ros.drivers.motion_servers import DOCKING, NAVIGATORS, MotionServers, beside
from worldbrain_ros.ros.drivers.nav2_speed import SpeedTopic
from worldbrain_ros.ros.nodes.stop_check import StopCheck
from worldbrain_ros.ros.settings import Nav2Settings
from worldbrain_ros.ros.support import parameters, qos
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.process import Process, spin_until, steady_timer

logger = logging.getLogger(__name__)
_PERIOD_S = 0.05
_ESTOP_REPEAT_S = 0.2
_CANCEL_S = 0.2  # for a server to confirm a cancel, before the controller is told directly
_ABANDONED_S = 1.0  # The node repeats a speed limit several times in so long.


class Nav2Watchdog(Process):
    """Cancels WorldBrain's goals unless its heartbeat permits them, and all goals on e-stop."""

    def __init__(self) -> None:
        super().__init__("nav2_watchdog")
        self._settings = parameters.declare(self, Nav2Settings).nav2
        parameters.refuse_misspellings(self)
        self._driving = self._running = -math.inf  # when a heartbeat last said so
        self._seen: dict[bytes, float] = {}  # when each of our live goals first appeared
        self._overdue: set[bytes] = set()
        self._to_cancel: dict[bytes, float] = {}  # when to stop waiting for each to end
        self._estop, self._swept = False, -math.inf
        action = self._settings.action
        self._servers = MotionServers(self, action)
        self._navigator = Goals(self, action, self._enforce)
        others = {beside(action, name) for name in (*NAVIGATORS, *DOCKING)} - {action}
        self._all = [self._navigator, *(Goals(self, name, self._enforce) for name in others)]
        self._stop_check = StopCheck(self)
        self._speed: SpeedTopic | None = None
        with suppress(BrainError):  # Stopping the robot needs no nav2_msgs.
            self._speed = SpeedTopic(self, action, lambda: None)
        AnyQosSubscriber(self).listen(Bool, "estop", self._on_estop, 10, always=True)
        qos.subscription(self, Mission, "worldbrain/mission", self._on_heartbeat, qos.NEWEST)
        steady_timer(self, _PERIOD_S, self._watch)
        logger.info("Ready: watching %s", self.resolve_topic_name(action))

    def wind_down(self) -> None:
        self._estop = False
        self._condemn({goal for goals in self._all for goal in goals.live if is_ours(goal)})
        spin_until(self, lambda: not (self._awaiting_cancel() or self._servers.sweeping))

    def _on_heartbeat(self, mission: Any) -> None:
        if mission.state == "running":
            self._running = time.monotonic()
        if mission.driving:
            self._driving = time.monotonic()

    def _on_estop(self, message: Any) -> None:
        pressed, self._estop = message.data and not self._estop, message.data
        if pressed:
            self._servers.cancel_all()
            logger.warning("E-stop: cancelling every goal.")
            self._stop_check.begin()

    def _watch(self) -> None:
        """Cancel after two consecutive overdue checks, in case this process itself was stalled."""
        now, limit = time.monotonic(), self._settings.heartbeat_timeout_s
        permitted = {
            goal: self._driving if goals is self._navigator else self._running
            for goals in self._all
            for goal in filter(is_ours, goals.live)
        }
        self._seen = {goal: self._seen.get(goal, now) for goal in permitted}
        overdue = {g for g, seen in self._seen.items() if now - max(seen, permitted[g]) > limit}
        self._to_cancel = {goal: at for goal, at in self._to_cancel.items() if goal in permitted}
        if new := (overdue & self._overdue) - self._to_cancel.keys():
            logger.warning("No heartbeat permits driving: cancelling WorldBrain's goal.")
            self._condemn(new)
            self._stop_check.begin()
        self._overdue = overdue
        self._enforce()
        if not (permitted or self._servers.sweeping):
            self._lift_abandoned_limit()
        others_drive = any(not is_ours(goal) for goals in self._all for goal in goals.live)
        self._stop_check.update(excused=others_drive and not self._estop)

    def _lift_abandoned_limit(self) -> None:
        """Nav2 would keep the speed limit of a node that died, for everyone's goals."""
        silence = max(_ABANDONED_S, self._settings.heartbeat_timeout_s)
        if self._speed and time.monotonic() - self._speed.held_at > silence:
            logger.warning("Lifting the speed limit that the node left on %s.", self._speed.name)
            self._speed.restore()

    def _condemn(self, goals: set[bytes]) -> None:
        self._to_cancel = dict.fromkeys(goals, time.monotonic() + _CANCEL_S) | self._to_cancel
        self._enforce()

    def _awaiting_cancel(self) -> bool:
        return any(map(math.isfinite, self._to_cancel.values()))

    def _enforce(self) -> None:
        if self._estop and time.monotonic() - self._swept >= _ESTOP_REPEAT_S:
            self._swept = time.monotonic()
            self._servers.cancel_all(rounds=1)
        for goals in self._all:
            goals.cancel(self._to_cancel.keys() & goals.live)
        for goal in self._to_cancel.keys() & self._navigator.live:
            if time.monotonic() >= self._to_cancel[goal]:
                self._to_cancel[goal] = math.inf  # Once, or nobody could drive after a crash.
                self._servers.cancel_inner()
