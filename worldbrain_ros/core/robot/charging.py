"""Whether a battery is charging. Many drivers never set `power_supply_status`."""

from __future__ import annotations

import math

CHARGING, DISCHARGING, NOT_CHARGING, FULL = 1, 2, 3, 4  # as in sensor_msgs/BatteryState
_LEAST_CURRENT = 0.05  # amperes
_LEAST_CHANGE = 0.5  # percent
_LARGEST_CHANGE = 10.0  # percent in one sample; more is a swapped battery, or a gauge's glitch
_TREND_S = 120.0  # for which a change of level counts
_RISE_S = 2.0  # for which a rise must last, or noise could pass for charging
_MOST_VOTES = 20


class ChargeDetector:
    """The evidence, in order: a status of charging or full, the level's trend, the current."""

    def __init__(self) -> None:
        self.charging: bool | None = None
        self._level: float | None = None  # from which a change is measured
        self._rising, self._changed = False, -math.inf
        self._rose_at: float | None = None  # since when every sample has been above that level
        self._drain_sign = 0  # votes; Gazebo's current is positive while it drains

    def drove(self, current: float) -> None:
        """Learn the sign of a draining current from a sample taken on the move."""
        vote = (current > _LEAST_CURRENT) - (current < -_LEAST_CURRENT)
        self._drain_sign = max(-_MOST_VOTES, min(_MOST_VOTES, self._drain_sign + vote))

    def follow(self, level: float, jitter: float, now: float, loaded: bool) -> None:
        """Follow the level's trend. It says nothing while the motors run."""
        least, rose_at, self._rose_at = max(_LEAST_CHANGE, 1.5 * jitter), self._rose_at, None
        if loaded or self._level is None or abs(level - self._level) > _LARGEST_CHANGE:
            self._level, self._changed = level, -math.inf
        elif level - self._level > least and (rose_at is None or now - rose_at < _RISE_S):
            self._rose_at = now if rose_at is None else rose_at
        elif abs(level - self._level) > least:
            self._level, self._rising, self._changed = level, level > self._level, now

    def judge(self, status: int, current: float, now: float) -> None:
        if status in (CHARGING, FULL):
            self.charging = True
        elif now - self._changed <= _TREND_S:
            self.charging = self._rising
        elif status in (DISCHARGING, NOT_CHARGING):
            self.charging = False
        elif abs(current) > _LEAST_CURRENT:
            self.charging = (current > 0) != (self._drain_sign > 0)
        else:
            self.charging = None
