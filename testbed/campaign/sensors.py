"""Stand-ins for a battery gauge and for localisation, with the bad habits of real ones."""

from __future__ import annotations

import cmath
import math
import random
from itertools import pairwise

from testbed.campaign.truth import GAUGE_ERROR
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.robot.battery import BatteryReading
from worldbrain_ros.core.robot.charging import CHARGING, DISCHARGING

POSE_TIMEOUT_S, BATTERY_TIMEOUT_S = 1.0, 10.0  # the documented defaults
_JITTER = 0.02  # metres on each axis
_DRIFT = 0.03  # metres of error for each metre driven


class Localiser:
    """Its error grows as the robot drives, and at a limit jumps back to nothing."""

    def __init__(self, rng: random.Random) -> None:
        self._rng, self._most = rng, rng.choice([0.0, 0.05, 0.1])
        self.error = self._most + _JITTER * math.sqrt(2)  # the most that a report is off
        self._drift, self._bearing = 0.0, 0.0

    def drove(self, metres: float) -> None:
        self._drift += _DRIFT * metres
        if self._drift > self._most:
            self._drift, self._bearing = 0.0, self._rng.uniform(0, math.tau)

    def believed(self, true: Pose) -> Pose:
        error = cmath.rect(self._drift, self._bearing)
        return Pose(true.x + error.real, true.y + error.imag, true.yaw)

    def report(self, true: Pose) -> Pose:
        pose, jitter = self.believed(true), self._rng.uniform
        return Pose(
            pose.x + jitter(-_JITTER, _JITTER), pose.y + jitter(-_JITTER, _JITTER), pose.yaw
        )


class Gauge:
    """It is exact, noisy, coarse, optimistic, sagging or slow, and on either scale."""

    def __init__(self, rng: random.Random, kind: str = "", has_status: bool = False) -> None:
        self._rng = rng
        self.kind = kind or rng.choice(
            ["exact", "noisy", "coarse", "optimistic", "sagging", "slow"]
        )
        self._step, self._noise = {
            "noisy": rng.choice([(0, 1.5), (1, 1)]),
            "coarse": (2.5, 0.5),
        }.get(self.kind, (0, 0))
        self._bias = GAUGE_ERROR * (self.kind == "optimistic")
        self._sag = rng.uniform(4, 12) * (self.kind == "sagging")
        self.period_s = rng.uniform(3, 10) * (self.kind == "slow")
        self._scale, self._has_status = rng.choice([1.0, 0.01]), rng.random() < 0.5 or has_status
        self._heard = [-math.inf]  # when it last reported
        self.lie: float | None = None  # what its next report says

    def report(
        self, now: float, percent: float, loaded: bool, charging: bool
    ) -> BatteryReading | None:
        if now < self._heard[-1] + self.period_s:
            return None
        if now > self._heard[-1]:
            self._heard = [*self._heard[-3:], now]
        percent += self._bias - self._sag * loaded + self._rng.uniform(-self._noise, self._noise)
        if self._step:
            percent = round(percent / self._step) * self._step
        percent, self.lie = min(100.0, max(0.0, percent)) if self.lie is None else self.lie, None
        status = (CHARGING if charging else DISCHARGING) * self._has_status
        return BatteryReading(percent * self._scale, voltage=12.0, status=status)

    def forget(self) -> None:
        """A new process has heard nothing from it."""
        self._heard = [-math.inf]

    def stale(self, now: float) -> bool:
        """By the documented rule."""
        heard = self._heard
        period = max(b - a for a, b in pairwise(heard)) if len(heard) == 4 else math.inf
        return now - heard[-1] > min(max(BATTERY_TIMEOUT_S, 2.5 * period), 4 * BATTERY_TIMEOUT_S)
