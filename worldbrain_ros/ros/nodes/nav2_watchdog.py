"""nav2_watchdog: Nav2 keeps its goal when the node dies, so another process has to cancel it."""

from __future__ import annotations

import logging
import math
import posixpath
import time
from typing import Any

from std_msgs.msg import Bool
from worldbrain_interfaces.msg import Mission

from worldbrain_ros.ros.drivers.nav2_goals import EVERY_GOAL, Goals, is_ours
from worldbrain_ros.ros.settings import Nav2Settings
from worldbrain_ros.ros.support import parameters, qos
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.process import Process, steady_timer

logger = logging.getLogger(__name__)
_PERIOD_S = 0.05
# Cancelling only the inner goal of a waypoint follower would send it on to its next waypoint.
_OTHER_ACTIONS = ("navigate_through_poses", "follow_waypoints", "follow_gps_waypoints")


class Nav2Watchdog(Process):
    """Cancels WorldBrain's goals unless its heartbeat says `driving`, and all goals on e-stop."""

    def __init__(self) -> None:
        super().__init__("nav2_watchdog")
        self._settings = parameters.declare(self, Nav2Settings).nav2
        parameters.refuse_misspellings(self)
        self._permitted = -math.inf
        self._seen: dict[bytes, float] = {}  # when each of our live goals first appeared
        self._overdue: set[bytes] = set()
        self._to_cancel: set[bytes] = set()
        self._estop = self._shutting_down = False
        self._pressed = -math.inf
        action = self._settings.action
        others = {posixpath.join(posixpath.dirname(action), name) for name in _OTHER_ACTIONS}
        self._goals = Goals(self, action, self._enforce)
        self._others = [Goals(self, name, self._enforce) for name in others - {action}]
        AnyQosSubscriber(self).listen(Bool, "estop", self._on_estop, 10, always=True)
        qos.subscription(self, Mission, "worldbrain/mission", self._on_heartbeat, qos.NEWEST)
        steady_timer(self, _PERIOD_S, self._watch)
        logger.info("Ready: watching %s", self.resolve_topic_name(action))

    def wind_down(self) -> None:
        self._shutting_down = True
        self._enforce()

    def _on_heartbeat(self, mission: Any) -> None:
        if mission.driving:
            self._permitted = time.monotonic()

    def _on_estop(self, message: Any) -> None:
        if message.data and not self._estop:
            logger.warning("E-stop: cancelling every goal.")
            self._pressed = time.monotonic()
        self._estop = message.data
        self._enforce()

    def _watch(self) -> None:
        """Cancel after two consecutive overdue checks, in case this process itself was stalled."""
        now, limit = time.monotonic(), self._settings.heartbeat_timeout_s
        self._seen = {goal: self._seen.get(goal, now) for goal in self._goals.live if is_ours(goal)}
        overdue = {g for g, seen in self._seen.items() if now - max(seen, self._permitted) > limit}
        if (overdue & self._overdue) - self._to_cancel:
            logger.warning("No heartbeat permits driving: cancelling WorldBrain's goal.")
        self._to_cancel = (self._to_cancel | (overdue & self._overdue)) & self._seen.keys()
        self._overdue = overdue
        self._enforce()

    def _enforce(self) -> None:
        just_pressed = time.monotonic() - self._pressed < 2 * _PERIOD_S
        for goals in (*self._others, self._goals):
            if just_pressed or (self._estop and goals.live):
                goals.cancel({EVERY_GOAL})
            elif self._shutting_down:
                goals.cancel(set(filter(is_ours, goals.live)))
            else:
                goals.cancel(self._to_cancel & goals.live)
