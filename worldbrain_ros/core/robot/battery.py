"""Interprets battery readings, which often break the conventions of sensor_msgs/BatteryState."""

from __future__ import annotations

import math
from dataclasses import dataclass

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.settings import BatterySettings

_MOST_SOURCES = 16
_MAX_PERCENT = 200.0  # percent; some gauges overshoot 100, but 255 is an error code
_SHORTEST_TRIP = 1.0  # metres over which a drain can be measured
_MIN_MOVE = 0.1  # metres; shorter moves accumulate, so that pose jitter adds no distance


@dataclass(frozen=True)
class BatteryReading:
    """The fields of sensor_msgs/BatteryState that matter, as they arrived."""

    percentage: float = math.nan
    charge: float = math.nan
    capacity: float = math.nan
    voltage: float = math.nan
    source: str = ""  # tells gauges on one topic apart


@dataclass
class _ChargeSource:
    runs_to_100: bool = False  # the scale is 0 to 100, not 0 to 1; never reset
    last: float | None = None
    heard: float = -math.inf


class Gauge:
    """The charge in percent, and whether it is low. With several sources, the emptiest counts."""

    def __init__(self, settings: BatterySettings) -> None:
        self._settings = settings
        self._sources: dict[str, _ChargeSource] = {}
        self.low = False  # set below battery.low, and cleared only at battery.resume
        self.last_usable_at: float | None = None  # when the last usable reading came
        self.unusable: BatteryReading | None = None  # the last reading, if it gave no charge

    def take(self, reading: BatteryReading, now: float) -> None:
        if reading.source not in self._sources and len(self._sources) >= _MOST_SOURCES:
            del self._sources[min(self._sources, key=lambda name: self._sources[name].heard)]
        source = self._sources.setdefault(reading.source, _ChargeSource())
        percent = self._interpret(reading, source)
        if percent is None or percent > _MAX_PERCENT:
            self.unusable = reading
            return
        source.last, source.heard = min(percent, 100.0), now
        self.last_usable_at, self.unusable = now, None
        level = self.percent(now) or 0.0
        self.low = level < (self._settings.resume if self.low else self._settings.low)

    def percent(self, now: float) -> float | None:
        """The charge, or None if no usable reading is fresh."""
        oldest = now - self._settings.timeout_s
        fresh = [s.last for s in self._sources.values() if s.last is not None and s.heard >= oldest]
        return min(fresh, default=None)

    def _interpret(self, reading: BatteryReading, source: _ChargeSource) -> float | None:
        value = reading.percentage
        has_charge = 0 < reading.capacity < math.inf and reading.charge > 0
        share = reading.charge / reading.capacity if has_charge else None
        if 0 < value <= _MAX_PERCENT:
            # The fields are float32: round, or 0.2 would fall on the wrong side of 20%.
            return round(value * self._scale(value, share, source), 4)
        if share is not None:
            return round(100 * share, 4)
        # An unset field is zero too, so zero means empty only from a gauge that has shown
        # charge and is not rebooting, which zeroes its voltage as well.
        empty = value == 0 or (reading.charge == 0 and reading.capacity > 0)
        running_down = source.last is not None and (reading.voltage != 0 or source.last < 5)
        return 0.0 if empty and running_down else None

    def _scale(self, value: float, share: float | None, source: _ChargeSource) -> float:
        if self._settings.scale != "auto":
            return 100.0 if self._settings.scale == "fraction" else 1.0
        overshoot = 1.1 if source.last is None else 1.5
        if value > overshoot or (share is not None and value > 30 * share):
            source.runs_to_100 = True
        return 1.0 if source.runs_to_100 else 100.0


@dataclass
class _Discharge:
    at: Point
    first: float
    lowest: float
    metres: float = 0.0
    largest_drop: float = 0.0

    def extend(self, at: Point, battery: float) -> None:
        if (moved := math.dist(at, self.at)) >= _MIN_MOVE:
            self.metres, self.at = self.metres + moved, at
        self.largest_drop = max(self.largest_drop, self.lowest - battery)
        self.lowest = min(self.lowest, battery)


class DrainMeter:
    """Measured drain in percent per metre: the highest of any trip since the last charge.

    Each trip's largest single drop is excluded, so that a gauge that moves in steps, or jumps
    once, is not mistaken for a high drain.
    """

    def __init__(self, noise: float) -> None:
        self._noise = noise
        self._trip = _Discharge((0.0, 0.0), 0.0, 0.0)
        self._earlier = 0.0  # the rate of the trips before this one
        self._emptiest = -math.inf  # since it was charged; the first reading counts as a charge

    @property
    def rate(self) -> float:
        trip = self._trip
        if trip.metres < _SHORTEST_TRIP:
            return self._earlier
        drop = trip.first - trip.lowest - trip.largest_drop - 2 * self._noise
        return max(self._earlier, drop / trip.metres)

    def take(self, at: Point, battery: float, on_a_trip: bool) -> None:
        charged = battery > self._emptiest + 2 * self._noise
        self._emptiest = battery if charged else min(self._emptiest, battery)
        if on_a_trip and not charged:
            self._trip.extend(at, battery)
        else:
            self._earlier = 0.0 if charged else self.rate
            self._trip = _Discharge(at, battery, battery)
