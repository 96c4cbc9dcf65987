"""Interprets battery readings, which often break the conventions of sensor_msgs/BatteryState."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.robot.charging import ChargeDetector
from worldbrain_ros.core.robot.sag import SagFilter, Sample
from worldbrain_ros.core.settings import BatterySettings

_MOST_SOURCES = 16
_MAX_PERCENT = 200.0  # percent; some gauges overshoot 100, but 255 is an error code
_JUMP = 10.0  # percent; a larger change is believed only once the next sample agrees
_GAPS = 3  # between samples, from which a gauge's period is judged
_PERIODS = 2.5  # of silence before a slow gauge is stale, so that it may lose one sample
_MOST_TIMEOUTS = 4.0  # times battery.timeout_s, however slow the gauge
_RELAPSE_S = 60.0  # within which a change of scale may turn out to have been a burst of nonsense
_JUST_NOW_S = 0.5
_PAUSE_S = 0.75  # without moving by _MIN_MOVE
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
    current: float = math.nan
    status: int = 0  # power_supply_status


@dataclass
class _ChargeSource:
    sag: SagFilter
    detector: ChargeDetector = field(default_factory=ChargeDetector)
    runs_to_100: bool = False  # the scale is 0 to 100, not 0 to 1
    last: Sample | None = None  # the last that was believed
    said: float = 0.0  # its percent, which may be over 100
    believed: int = 0
    as_fraction: Sample | None = None  # the last that was believed on the scale of 0 to 1
    low_before: bool | None = None  # the latch, while the level rests on one unconfirmed sample
    level: float = 0.0
    doubted: float | None = None  # the previous sample's percent, if it was not believed
    heard: float = -math.inf
    gaps: deque[float] = field(default_factory=lambda: deque([math.inf] * _GAPS, _GAPS))


class Gauge:
    """The charge in percent, and whether it is low. With several sources, the emptiest counts."""

    def __init__(self, settings: BatterySettings) -> None:
        self._settings = settings
        self._sources: dict[str, _ChargeSource] = {}
        self._odometer, self._worked = 0.0, -math.inf
        self._at: Point | None = None  # where the odometer last counted
        self._farthest: Point = (0.0, 0.0)  # from there, since then. It may have turned round.
        self._set_off = self._moved = -math.inf  # when the last pause ended, and the last move
        self.low = False  # set below battery.low, and cleared only at battery.resume
        self.last_usable_at: float | None = None  # when the last usable reading came
        self.unusable: BatteryReading | None = None  # the last reading, if it gave no charge

    def work(self, at: Point | None, now: float) -> None:
        """Call it often while the motors are commanded."""
        self._worked = now
        if at is None:
            return
        if self._at is None:
            self._at = self._farthest = at
        moved, out = math.dist(at, self._at), math.dist(self._farthest, self._at)
        if moved >= _MIN_MOVE:
            self._odometer += out + math.dist(self._farthest, at)
            self._at = self._farthest = at
            if now - self._moved > _PAUSE_S:
                self._set_off = now
            self._moved = now
        elif moved > out:
            self._farthest = at

    def take(self, reading: BatteryReading, now: float) -> None:
        source = self._source(reading.source)
        percent, runs_to_100 = self._interpret(reading, source)
        if percent is None or percent > _MAX_PERCENT:
            self.unusable = reading
            return
        rescaled = runs_to_100 != source.runs_to_100
        believed = self._believes(source, percent, rescaled, now)
        if now > source.heard:
            source.gaps.append(now - source.heard)
        source.heard, earlier, source.doubted = now, source.doubted, None if believed else percent
        if not believed:
            return
        if earlier is not None and not rescaled and self._outdoes(source, percent, earlier, now):
            percent, source.doubted = earlier, percent
        was_low = self.low
        if source.low_before is not None and abs(percent - source.said) > _JUMP:
            was_low = source.low_before
        source.low_before = None if self._fresh(source, now) else was_low
        source.runs_to_100, source.said = runs_to_100, percent
        rolling_s = now - self._set_off if now - self._moved <= _PAUSE_S else 0.0
        self._follow(source, reading, Sample(min(percent, 100.0), now, self._odometer, rolling_s))
        if not runs_to_100:
            source.as_fraction = source.last
        self.last_usable_at, self.unusable = now, None
        level = self.percent(now) or 0.0
        self.low = level < (self._settings.resume if was_low else self._settings.low)

    def percent(self, now: float) -> float | None:
        """The charge, or None if no usable reading is fresh."""
        source = self._emptiest(now)
        return source.level if source else None

    def charging(self, now: float) -> bool | None:
        """None if nothing shows. A sample from before the robot last drove does not count."""
        if (source := self._emptiest(now)) is None or source.last is None:
            return None
        return self._worked < source.last.time and source.detector.charging

    @property
    def timeout_s(self) -> float:
        """The silence after which every source is stale."""
        return max(map(self._timeout_s, self._sources.values()), default=self._settings.timeout_s)

    def fault(self) -> Cause:
        """Why there is no charge to give."""
        last = self.unusable
        hint = f" The last one gave no charge (percentage {last.percentage:g})." if last else ""
        if self.last_usable_at is None:
            remedy = "For a robot without a gauge, set battery.required to false."
            return Cause(
                Code.BATTERY_UNKNOWN, f"No usable battery reading has come.{hint} {remedy}"
            )
        reason = f"The battery reading is stale: no usable one came for {self.timeout_s:.3g} s."
        return Cause(Code.BATTERY_STALE, reason + hint)

    def _source(self, name: str) -> _ChargeSource:
        if name not in self._sources:
            if len(self._sources) >= _MOST_SOURCES:
                del self._sources[min(self._sources, key=lambda each: self._sources[each].heard)]
            self._sources[name] = _ChargeSource(SagFilter(self._settings))
        return self._sources[name]

    def _timeout_s(self, source: _ChargeSource) -> float:
        least = self._settings.timeout_s
        return max(least, min(_PERIODS * max(source.gaps), _MOST_TIMEOUTS * least))

    def _fresh(self, source: _ChargeSource, now: float) -> bool:
        return source.last is not None and now - source.last.time <= self._timeout_s(source)

    def _emptiest(self, now: float) -> _ChargeSource | None:
        fresh = (source for source in self._sources.values() if self._fresh(source, now))
        return min(fresh, key=lambda source: source.level, default=None)

    def _believes(self, source: _ChargeSource, percent: float, rescaled: bool, now: float) -> bool:
        if source.last is None:
            return True
        change = percent - source.said
        if not rescaled and (abs(change) <= _JUMP or not self._fresh(source, now)):
            return True
        return source.doubted is not None and (source.doubted - source.said) * change >= 0

    def _outdoes(self, source: _ChargeSource, percent: float, earlier: float, now: float) -> bool:
        """Whether a sample that confirms an earlier jump is also a jump beyond it."""
        further = abs(percent - source.said) - abs(earlier - source.said)
        return further > _JUMP and self._fresh(source, now)

    def _follow(self, source: _ChargeSource, reading: BatteryReading, sample: Sample) -> None:
        last, detector, now = source.last, source.detector, sample.time
        loaded = last is not None and self._worked >= last.time
        if last and sample.odometer > last.odometer and now - self._worked < _JUST_NOW_S:
            detector.drove(reading.current)
        source.last, source.believed = sample, source.believed + 1
        source.level = min(100.0, round(source.sag.take(sample, loaded), 4))
        detector.follow(source.level, source.sag.jitter, now, loaded)
        detector.judge(reading.status, reading.current, now)

    def _interpret(
        self, reading: BatteryReading, source: _ChargeSource
    ) -> tuple[float | None, bool]:
        """The percent that a reading stands for, and whether it shows a scale of 0 to 100."""
        value = reading.percentage
        has_charge = 0 < reading.capacity < math.inf and reading.charge > 0
        share = reading.charge / reading.capacity if has_charge else None
        if 0 < value <= _MAX_PERCENT:
            runs_to_100 = self._runs_to_100(value, share, source)
            # The fields are float32: round, or 0.2 would fall on the wrong side of 20%.
            return round(value * (1.0 if runs_to_100 else 100.0), 4), runs_to_100
        if share is not None:
            return round(100 * share, 4), source.runs_to_100
        # An unset field is zero too, so zero means empty only from a gauge that has shown
        # charge and is not rebooting, which zeroes its voltage as well.
        empty = value == 0 or (reading.charge == 0 and reading.capacity > 0)
        running_down = source.last is not None and (reading.voltage != 0 or source.last.percent < 5)
        return 0.0 if empty and running_down else None, source.runs_to_100

    def _runs_to_100(self, value: float, share: float | None, source: _ChargeSource) -> bool:
        if self._settings.scale != "auto":
            return self._settings.scale == "percent"
        overshoot = 1.1 if source.last is None else 1.5
        if value > overshoot or (share is not None and value > 30 * share):
            return True
        if source.last is None or source.last.percent - value <= 1:
            return source.runs_to_100
        # What showed a scale of 100 may have been nonsense: a first sample, or a short burst.
        before = source.as_fraction
        relapsed = (
            before is not None
            and source.last.time - before.time <= _RELAPSE_S
            and abs(100 * value - before.percent) <= _JUMP
        )
        return source.runs_to_100 and not (relapsed or source.believed == 1)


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
