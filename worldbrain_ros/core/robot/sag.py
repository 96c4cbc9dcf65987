"""Corrects a gauge that works from voltage, and so reads low while the motors run."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from worldbrain_ros.core.settings import BatterySettings

_SETTLE_S = 10.0  # of driving, by when the voltage has stopped falling
_PROMPT_S = 1.5  # of driving, by when a fast gauge has begun to sag if it ever does
_PLAUSIBLE = 3.0  # times the configured drain; a fall up to that steep is taken as real
_WORN = 2.0  # times the configured drain; assumed for as long as sag hides the real one
_HALF_LIFE_S = 10.0  # of a correction at rest, if the reading does not recover sooner
_EASED = 0.5  # percent of recovery that shows that the load has eased


@dataclass(frozen=True)
class Sample:
    percent: float
    time: float
    odometer: float  # metres
    rolling_s: float = 0.0  # for how long the robot had been driving without a pause


@dataclass
class _Load:
    """One spell under load. It ends when the reading recovers, as in a turn on the spot."""

    before: Sample  # the level as it began
    rolling_since: float | None = None
    settled: Sample | None = None  # the reading once the voltage had settled
    sag: float = 0.0  # at that time
    lowest: float = 100.0  # reading


class SagFilter:
    """Takes a steep fall just after the robot sets off for sag, and adds it back.

    The correction never exceeds `battery.sag`. It shrinks if the steep fall goes on, and at rest.
    """

    def __init__(self, settings: BatterySettings) -> None:
        self._settings = settings
        self._last: Sample | None = None
        self._load: _Load | None = None
        self._sag = 0.0
        self._falls: deque[float] = deque(maxlen=50)

    @property
    def jitter(self) -> float:
        """The gauge's noise or step: the largest recent fall between samples at a steady load."""
        return max(self._falls, default=0.0)

    def take(self, sample: Sample, loaded: bool) -> float:
        """The level in percent. `loaded` says whether the motors ran since the last sample."""
        last, self._last = self._last, sample
        if last is None:
            return sample.percent
        level = Sample(last.percent + self._sag, last.time, last.odometer)
        if not loaded:
            decayed = self._sag * 0.5 ** ((sample.time - last.time) / _HALF_LIFE_S)
            self._load, self._sag = None, min(decayed, max(0.0, level.percent - sample.percent))
            self._note_fall(last, sample)
            return sample.percent + self._sag
        if self._load is None or self._eased(self._load, sample):
            self._load = _Load(level)
        load = self._load
        load.lowest = min(load.lowest, sample.percent)
        if load.settled is None:
            self._settle(load, last, sample)
        else:
            self._note_fall(last, sample)
            self._sag = max(0.0, load.sag - max(0.0, self._excess(load.settled, sample)))
        return sample.percent + self._sag

    def _note_fall(self, last: Sample, sample: Sample) -> None:
        if 0 < (fall := last.percent - sample.percent) <= 2 * self._settings.noise:
            self._falls.append(fall)

    def _settle(self, load: _Load, last: Sample, sample: Sample) -> None:
        if load.rolling_since is None and sample.odometer > load.before.odometer:
            load.rolling_since = sample.time
        rolled_s = 0.0 if load.rolling_since is None else sample.time - load.rolling_since
        # Each spell starts from the last one's level, so an error on the high side would add up.
        sag = load.before.percent - _WORN * self._use(load.before, sample) - sample.percent
        period_s = sample.time - last.time
        late_step = (
            not self._sag
            and sample.rolling_s - period_s > _PROMPT_S > period_s
            and last.percent - sample.percent > 2 * self._settings.noise
        )
        real = late_step or sag > self._settings.sag
        sagging = self._excess(load.before, sample) > (-self.jitter if self._sag else 0.0)
        self._sag = sag if sagging and not real else 0.0
        # A slow gauge may miss a pause, and so the recovery that would have ended this spell.
        if real or (rolled_s if period_s < _PROMPT_S else sample.rolling_s) >= _SETTLE_S:
            load.settled, load.sag = sample, self._sag

    def _eased(self, load: _Load, sample: Sample) -> bool:
        return sample.percent - load.lowest > self.jitter + _EASED

    def _use(self, since: Sample, sample: Sample) -> float:
        metres, minutes = sample.odometer - since.odometer, (sample.time - since.time) / 60
        rates = self._settings
        return metres * rates.percent_per_metre + minutes * rates.percent_per_minute

    def _excess(self, since: Sample, sample: Sample) -> float:
        """How much more the reading has fallen than use and noise explain."""
        return since.percent - sample.percent - _PLAUSIBLE * self._use(since, sample) - self.jitter
