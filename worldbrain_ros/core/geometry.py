"""Plane geometry, in metres and radians."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger]
Mask = NDArray[np.bool_]
_PAIRS = 200_000  # in one batch; bounds memory use


@dataclass(frozen=True)
class Pose:
    """A position and a heading."""

    x: float
    y: float
    yaw: float = 0.0

    @property
    def point(self) -> Point:
        return (self.x, self.y)

    def compose(self, local: Pose) -> Pose:
        """Express `local`, given in this pose's frame, in the frame this pose is in."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * local.x - sin * local.y,
            self.y + sin * local.x + cos * local.y,
            wrap(self.yaw + local.yaw),
        )

    def seen_from(self, origin: Pose) -> Pose:
        """The inverse of `origin.compose`."""
        shifted = Pose(self.x - origin.x, self.y - origin.y, self.yaw)
        return Pose(0.0, 0.0, -origin.yaw).compose(shifted)


def point_name(point: Point) -> str:
    """As "(3, 4.5)", to the millimetre."""
    x, y = (round(axis, 3) + 0.0 for axis in point)
    return f"({x:.15g}, {y:.15g})"


def wrap(angle: float) -> float:
    """The same direction, between -pi and pi."""
    return math.remainder(angle, math.tau)


def nearest_on_segment(point: Point, start: Point, end: Point) -> Point:
    """The point of the segment that is closest to `point`."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = (point[0] - start[0]) * dx + (point[1] - start[1]) * dy
    share = min(1.0, along / (dx * dx + dy * dy)) if along > 0 else 0.0
    return (start[0] + share * dx, start[1] + share * dy)


def distance_to_segment(point: Point, start: Point, end: Point) -> float:
    return math.dist(point, nearest_on_segment(point, start, end))


def project(point: Point | Floats, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """For many segments: how far along each (0 to 1) `point` falls, and how far off it lies.

    `point` may also be one for each segment.
    """
    span = ends - starts
    offset = np.asarray(point) - starts
    squared = np.einsum("ij,ij->i", span, span)
    share = np.clip(np.einsum("ij,ij->i", offset, span) / np.where(squared > 0, squared, 1), 0, 1)
    gap = offset - share[:, None] * span
    return share, np.hypot(gap[:, 0], gap[:, 1])


def crossing(one: Point, other: Point, starts: Floats, ends: Floats) -> Mask:
    """Which of many segments cross or touch the one from `one` to `other`. Parallel ones do not."""
    (ax, ay), (bx, by), (cx, cy) = np.subtract(other, one), (ends - starts).T, (starts - one).T
    area = ax * by - ay * bx
    along = np.array([cx * by - cy * bx, cx * ay - cy * ax]) * np.sign(area)
    return np.asarray((area != 0) & ((along >= 0) & (along <= np.abs(area))).all(axis=0))


def pairs_near(
    points: Floats, reach: float, starts: Floats, ends: Floats
) -> Iterator[tuple[Ints, Ints]]:
    """In batches, the index of each point and of each segment whose box is within reach of it."""
    if not len(points):
        return
    low, high = np.minimum(starts, ends) - reach, np.maximum(starts, ends) + reach
    by_x = np.argsort(points[:, 0])
    first = np.searchsorted(points[by_x, 0], low[:, 0], side="left")
    counts = np.searchsorted(points[by_x, 0], high[:, 0], side="right") - first
    some = np.flatnonzero(counts)
    for batch in np.array_split(some, int(counts[some].sum()) // _PAIRS + 1):
        many = counts[batch]
        segment = np.repeat(batch, many)
        point = by_x[
            np.arange(len(segment)) + np.repeat(first[batch] - np.cumsum(many) + many, many)
        ]
        near = (low[segment, 1] <= points[point, 1]) & (points[point, 1] <= high[segment, 1])
        yield point[near], segment[near]
