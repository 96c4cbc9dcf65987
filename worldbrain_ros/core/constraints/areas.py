"""Polygons on the ground. The outline counts as inside."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask, Point

_ON_OUTLINE = 1e-6  # metres
_BATCH = 20_000  # pairs of a line and a side; bounds memory use, and how long the GIL is held


class Area:
    """A polygon whose sides do not cross. Points are complex numbers within this class."""

    def __init__(self, corners: Sequence[Point]) -> None:
        self._first = _complex(np.array(corners, dtype=float))
        self._side = np.roll(self._first, -1) - self._first
        self._low = np.min(corners, axis=0) - _ON_OUTLINE
        self._high = np.max(corners, axis=0) + _ON_OUTLINE

    @cached_property
    def size(self) -> float:
        """In square metres."""
        return abs(float(_cross(self._first - self._first[0], self._side).sum())) / 2

    @cached_property
    def crosses_itself(self) -> bool:
        first, side = self._first[:, None], self._side[:, None]
        parts = _cross(side, self._first - first) * _cross(side, self._first + self._side - first)
        apart = parts < -(_ON_OUTLINE**2)
        return bool((apart & apart.T).any())

    def contains(self, points: Floats) -> Mask:
        inside = np.zeros(len(points), dtype=bool)
        for some in self._batches(points, points):
            inside[some] = self._contains(_complex(points[some]))
        return inside

    def touches(self, starts: Floats, ends: Floats) -> Mask:
        """Which lines have any point inside."""
        found = np.zeros(len(starts), dtype=bool)
        for some in self._batches(starts, ends):
            a, b = _complex(starts[some]), _complex(ends[some])
            meets = np.isfinite(self._crossings(a, b)).any(axis=1)
            found[some] = meets | self._contains(a) | self._contains(b)
        return found

    def metres_inside(self, starts: Floats, ends: Floats) -> Floats:
        metres = np.zeros(len(starts))
        for some in self._batches(starts, ends):
            a, b = _complex(starts[some]), _complex(ends[some])
            cuts = np.sort(np.minimum(self._crossings(a, b), 1.0), axis=1)
            cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(0.0, 1.0))
            shares = np.diff(cuts)
            line, piece = np.nonzero(shares > 0)
            middles = a[line] + (b - a)[line] * (cuts[line, piece] + shares[line, piece] / 2)
            inside = shares[line, piece] * self._contains(middles)
            metres[some] = np.bincount(line, inside, len(some)) * np.abs(b - a)
        return metres

    def _batches(self, starts: Floats, ends: Floats) -> list[np.ndarray]:
        """The indices of the lines that meet the bounding box."""
        near = (np.maximum(starts, ends) >= self._low) & (np.minimum(starts, ends) <= self._high)
        some = np.flatnonzero(near.all(axis=1))
        return np.array_split(some, len(some) * len(self._side) // _BATCH + 1) if len(some) else []

    def _contains(self, points: np.ndarray) -> Mask:
        offset, side = points[:, None] - self._first, self._side
        share = np.clip((offset / side).real, 0, 1)
        on_outline = (np.abs(offset - share * side) <= _ON_OUTLINE).any(axis=1)
        above = self._first.imag > points.imag[:, None]
        level = above != np.roll(above, -1, axis=1)
        to_the_right = level & ((_cross(side, offset) > 0) == (side.imag > 0))
        return np.asarray(on_outline | (to_the_right.sum(axis=1) % 2 == 1))

    def _crossings(self, a: np.ndarray, b: np.ndarray) -> Floats:
        """For each line and each side, the share of the line at which they meet, or infinity."""
        span, offset = (b - a)[:, None], self._first - a[:, None]
        turn, slack = _cross(span, self._side), _ON_OUTLINE / np.abs(self._side)
        with np.errstate(divide="ignore", invalid="ignore"):
            of_line, of_side = _cross(offset, self._side) / turn, _cross(offset, span) / turn
        meet = (of_line >= 0) & (of_line <= 1) & (of_side >= -slack) & (of_side <= 1 + slack)
        return np.where(meet, of_line, np.inf)


def _complex(points: Floats) -> np.ndarray:
    return points[:, 0] + 1j * points[:, 1]


def _cross(a: np.ndarray, b: np.ndarray) -> Floats:
    return np.asarray(a.real * b.imag - a.imag * b.real)
