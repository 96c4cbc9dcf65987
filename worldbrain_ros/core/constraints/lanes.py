"""The ground of an edge that the operator has closed: its lane."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask, Point

Lane = tuple[Point, Point]

_HALF_WIDTH = 1.0  # metres on each side of the edge
_OPEN_END = 1.5  # metres at each end, or a third of a short edge, from which other ways may leave
_SQUARE = 1e-6  # the cosine below which a line only crosses a lane
_BATCH = 1_000_000  # pairs of a lane and a line; bounds memory use


def touches(lanes: Sequence[Lane], starts: Floats, ends: Floats) -> Mask:
    """Which lines have any part on a lane."""
    return _meets(lanes, starts, ends, inward=False)


def leads_into(lanes: Sequence[Lane], starts: Floats, ends: Floats) -> Mask:
    """Which lines advance on the first half of a lane, and so toward its middle."""
    return _meets(lanes, starts, ends, inward=True)


def _meets(lanes: Sequence[Lane], starts: Floats, ends: Floats, inward: bool) -> Mask:
    found = np.zeros(len(starts), dtype=bool)
    if not lanes:
        return found
    first, last = (np.array(lanes) @ (1, 1j)).T
    length = np.abs(last - first)
    ahead, near = (last - first) / length, np.minimum(_OPEN_END, length / 3)
    far = length / 2 if inward else length - near
    for batch in np.array_split(np.arange(len(starts)), len(starts) * len(lanes) // _BATCH + 1):
        # A row for each line, in each lane's frame: real is along the lane, and imag across it.
        a, b = (((points[batch] @ (1, 1j))[:, None] - first) / ahead for points in (starts, ends))
        span = b - a
        square = np.abs(span.real) <= _SQUARE * np.abs(span)
        run = np.where(square, 1.0, span.real)
        sides = [
            a.imag + span.imag * np.where(square, end, np.clip((at - a.real) / run, 0, 1))
            for end, at in enumerate((near, far))
        ]
        met = (np.minimum(a.real, b.real) < far) & (np.maximum(a.real, b.real) > near)
        met &= (np.minimum(*sides) <= _HALF_WIDTH) & (np.maximum(*sides) >= -_HALF_WIDTH)
        found[batch] = (met & ~square & (span.real > 0) if inward else met).any(axis=1)
    return found
