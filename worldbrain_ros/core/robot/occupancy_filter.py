"""Estimates each place's occupancy from noisy, ageing readings and from its neighbours.

Each place has a Kalman filter whose measurement noise is estimated from its readings. The fused
estimate is the fixed point of

    x[i] = (1 - pull[i]) * own[i] + pull[i] * (weighted mean of x over the neighbours of i)

where `pull` grows with the uncertainty of `own`. No pull exceeds 0.8, so the map contracts in the
maximum norm, and Banach's theorem gives one fixed point and a bound on the distance to it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask
from worldbrain_ros.core.world.graph import World

LARGE_JUMP = 40.0
"""A reading this far above the estimate is accepted at once, however noisy the sensor."""

_MAX_PULL = 0.8
_TOLERANCE = 0.01
_WINDOW = 15  # readings from which a place's noise is estimated
_GATE = 4.0  # standard deviations beyond which a reading is a change, and not noise
_DRIFT = 2.0  # the variance that a place's true occupancy gains each second
_UNKNOWN = 50.0**2  # the variance of a place never seen
_NEIGHBOUR = 15.0**2  # the variance between neighbouring places
_REACH = 5.0  # metres over which a neighbour's weight falls to 1/e
_DECAY_S = 120.0  # seconds over which an unobserved place decays to 1/e of its last value


@dataclass(frozen=True, eq=False)
class Fused:
    values: Floats  # occupancy of each place, 0 to 100
    factor: float  # of the contraction; 0 where every place has a clean reading
    iterations: int
    error_bound: float  # no value is further than this from the fixed point


class OccupancyFilter:
    """The occupancy of one world's places. It decides what is soft, never what is hard."""

    def __init__(self, world: World) -> None:
        count = len(world.places)
        near = np.nan_to_num(np.exp(-world.metres / _REACH))
        linked = (world.src != world.dst) & (near > 0) & ~world.changes_floor
        src, dst = world.src[linked].astype(np.int64), world.dst[linked].astype(np.int64)
        pairs, first = np.unique(np.r_[src * count + dst, dst * count + src], return_index=True)
        self._here, self._there = np.divmod(pairs, max(count, 1))
        self._near = np.tile(near[linked], 2)[first]

        self._own = np.zeros(count)
        self._variance = np.full(count, _UNKNOWN)
        self._noise = np.zeros(count)  # standard deviation of a reading
        self._last = np.full((2, count), np.nan)  # the latest reading, and the one before
        self._second_diffs = np.zeros((count, _WINDOW), dtype=np.float32)
        self._now: float | None = None
        self._values = np.zeros(count)
        self._soft = np.zeros(count, dtype=bool)

    def update(self, readings: Floats, now: float) -> Fused:
        """Take in each place's mean occupancy (NaN where it was not seen) at `now` seconds."""
        seen = np.isfinite(readings)
        elapsed = 0.0 if self._now is None else max(0.0, now - self._now)
        self._now = now
        self._variance = np.minimum(self._variance + _DRIFT * elapsed, _UNKNOWN)
        self._own[~seen] *= np.exp(-elapsed / _DECAY_S)
        changed = np.zeros_like(seen)
        changed[seen] = self._filter(seen, np.clip(readings[seen], 0.0, 100.0))
        fused = self._fuse(np.where(changed, 0.0, self._variance))
        self._values = fused.values
        return fused

    def soft(self, threshold: float) -> Mask:
        """The places estimated to be crowded. Call it after each update.

        Hysteresis: a place turns soft at the threshold, and clears one standard deviation of
        sensor noise below it. A noise-free sensor has no hysteresis.
        """
        margin = np.minimum(self._noise, threshold / 3)
        self._soft = self._values >= threshold - margin * self._soft
        return np.array(self._soft)

    def _filter(self, seen: Mask, readings: Floats) -> Mask:
        """A Kalman step for the places seen. Returns which of them were reset to their reading."""
        first = np.isnan(self._last[0, seen])
        noise = self._estimate_noise(seen, readings)
        own, variance = self._own[seen], self._variance[seen]
        innovation = readings - own
        gate = _GATE * noise
        changed = (
            first
            | (innovation >= np.minimum(gate, LARGE_JUMP))
            | (-innovation >= np.minimum(gate, 60.0))
        )
        gain = np.where(changed, 1.0, variance / np.maximum(variance + noise**2, 1e-12))
        self._own[seen] = np.where(changed, readings, own + gain * innovation)
        self._variance[seen] = gain * noise**2
        return np.asarray(changed)

    def _estimate_noise(self, seen: Mask, readings: Floats) -> Floats:
        """Estimate noise from the median second difference, which ignores ramps and rare steps."""
        last, before = self._last[:, seen]
        step, earlier = readings - last, last - before
        large_step = np.maximum(np.abs(step), np.abs(earlier)) >= 50.0
        diffs = np.roll(self._second_diffs[seen], 1, axis=1)
        diffs[:, 0] = np.where(large_step, 0.0, np.nan_to_num(np.abs(step - earlier)))
        self._second_diffs[seen] = diffs
        self._last[:, seen] = readings, last
        # For normal noise, that median is 0.6745 * sqrt(6) standard deviations.
        self._noise[seen] = np.sort(diffs, axis=1)[:, _WINDOW // 2] / 1.652
        return np.asarray(self._noise[seen])

    def _fuse(self, variance: Floats) -> Fused:
        own, here, there = self._own, self._here, self._there
        if not variance.any():
            return Fused(own.copy(), 0.0, 1, 0.0)
        # A neighbour with a very different value lies across a boundary and gets almost no weight.
        plausible = 2 * (_NEIGHBOUR + variance[here] + variance[there])
        affinity = self._near * np.exp(-((own[here] - own[there]) ** 2) / plausible)
        affinity /= _NEIGHBOUR + variance[there]
        total = np.bincount(here, affinity, len(own))
        pull = np.minimum(variance * total / (1 + variance * total), _MAX_PULL)
        weight = affinity * (pull / np.maximum(total, 1e-300))[here]
        anchor, factor = (1 - pull) * own, float(pull.max())
        values, iterations, bound = own, 0, np.inf
        while bound > _TOLERANCE:
            after = anchor + np.bincount(here, weight * values[there], len(own))
            bound = factor / (1 - factor) * float(np.abs(after - values).max())
            values, iterations = after, iterations + 1
        return Fused(values, factor, iterations, bound)
