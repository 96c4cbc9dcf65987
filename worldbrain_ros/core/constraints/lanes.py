"""The ground of an edge that the operator has closed: a lane, shut in one direction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask, Point

Lane = tuple[Point, Point]

_HALF_WIDTH = 1.0  # metres on each side of the edge
_OPEN_END = 1.5  # metres at each end, or a third of a short edge, from which other ways may leave
_SQUARE = 1e-6  # the cosine below which a line only crosses a lane
_BATCH = 1_000_000  # pairs of a lane and a line; bounds memory use


def runs_along(lanes: Sequence[Lane], starts: Floats, ends: Floats, may_leave: bool) -> Mask:
    """Which lines advance on a lane. With `may_leave`, only its first half counts."""
    found = np.zeros(len(starts), dtype=bool)
    if not lanes:
        return found
    first, last = (np.array(lanes) @ (1, 1j)).T
    length = np.abs(last - first)
    ahead, margin = (last - first) / length, np.minimum(_OPEN_END, length / 3)
    far = length / 2 if may_leave else length - margin
    for batch in np.array_split(np.arange(len(starts)), len(starts) * len(lanes) // _BATCH + 1):
        # A row for each line, in each lane's frame: real is along the lane, and imag across it.
        a, b = (((points[batch] @ (1, 1j))[:, None] - first) / ahead for points in (starts, ends))
        advances = ((b - a).real > _SQUARE * np.abs(b - a)) & (a.real < far) & (b.real > margin)
        slope = (b - a).imag / np.where(advances, (b - a).real, 1.0)
        sides = [a.imag + slope * (np.clip(at, a.real, b.real) - a.real) for at in (margin, far)]
        inside = (np.minimum(*sides) <= _HALF_WIDTH) & (np.maximum(*sides) >= -_HALF_WIDTH)
        found[batch] = (advances & inside).any(axis=1)
    return found
