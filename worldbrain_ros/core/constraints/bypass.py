"""Whether there is room beside an edge to pass what stands on it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask, Point

_MOST_STEPS = 4000  # along or across one strip; bounds memory use
_CLEARANCE = 0.3  # metres that a gate keeps from obstacles, where there is room
_SHY = 1.0  # metres that it keeps from forbidden ground, where there is room
_SWING = 0.5  # metres beyond the strip that a driver may swing, if it picks its own side


@dataclass(frozen=True)
class Bypass:
    gates: tuple[Point, ...] = ()
    """A point abreast of each obstacle, on the side to take. Given only near forbidden ground."""


def find_bypass(
    line: tuple[Point, Point],
    width: float,
    step: float,
    occupied: Callable[[Floats], Mask],
    forbidden: Callable[[Floats], Mask],
) -> Bypass | None:
    """A way for a point from one end of `line` to the other, within `width` of it.

    The strip is sampled every `step` metres, with a row for each step along the line. An end that
    is itself occupied is passed on either side.
    """
    from scipy import ndimage

    step = max(step, math.dist(*line) / _MOST_STEPS, 2 * (width + _SWING) / _MOST_STEPS)
    points, middle = _strip(line, width + _SWING, step)
    flat = points.reshape(-1, 2)
    taken, barred = (test(flat).reshape(points.shape[:2]) for test in (occupied, forbidden))
    aside = np.abs(np.arange(points.shape[1]) - middle)
    regions, _ = ndimage.label(~taken & ~barred & (aside <= int(width / step)))
    through = _beside(regions[0], middle) & _beside(regions[-1], middle)
    if not through:
        return None
    if not barred.any():
        return Bypass()
    cost = aside * step + 10 * (
        np.maximum(0, _CLEARANCE - ndimage.distance_transform_edt(~taken) * step)
        + np.maximum(0, _SHY - ndimage.distance_transform_edt(~barred) * step)
    )
    cost[~np.isin(regions, list(through))] = np.inf
    stretches = ndimage.find_objects(ndimage.label(taken[:, middle])[0])
    rows = [(stretch.start + stretch.stop) // 2 for (stretch,) in stretches]
    gates = (points[row, np.argmin(cost[row])] for row in rows if row < len(points))
    return Bypass(tuple((float(x), float(y)) for x, y in gates))


def _strip(line: tuple[Point, Point], width: float, step: float) -> tuple[Floats, int]:
    """points[along, across], and the index across of the line itself."""
    (ax, ay), (bx, by) = line
    heading, middle = math.atan2(by - ay, bx - ax), int(width / step)
    along = np.linspace(*line, math.ceil(math.dist(*line) / step) + 1)
    across = np.outer(
        np.arange(-middle, middle + 1) * step, (-math.sin(heading), math.cos(heading))
    )
    return along[:, None] + across, middle


def _beside(row: Floats, middle: int) -> set[int]:
    """The region on the line, or else the first one on each side of it."""
    sides = (side[side > 0] for side in (row[middle:], row[middle::-1]))
    return {int(side[0]) for side in sides if len(side)}
