"""The true geometry: boxes on a floor, as a map and as a lidar sees them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
RESOLUTION = 0.05
WEST, EAST, SOUTH, NORTH = -2.0, 14.0, -3.0, 6.0
# The centre of each cell of the map, by row and column.
CELL_X, CELL_Y = np.meshgrid(
    np.arange(WEST + RESOLUTION / 2, EAST, RESOLUTION),
    np.arange(SOUTH + RESOLUTION / 2, NORTH, RESOLUTION),
)


@dataclass(frozen=True)
class Box:
    """A rectangle about (x, y), with its length along `yaw`."""

    x: float
    y: float
    length: float
    width: float
    yaw: float = 0.0

    @classmethod
    def spanning(cls, west: float, east: float, south: float, north: float) -> "Box":
        return cls((west + east) / 2, (south + north) / 2, east - west, north - south)

    def cells(self, margin: float = 0.0) -> NDArray[np.bool_]:
        along, across = self._local(CELL_X, CELL_Y)
        return (abs(along) <= self.length / 2 + margin) & (abs(across) <= self.width / 2 + margin)

    def ranges(self, x: float, y: float, bearings: Floats) -> Floats:
        """How far each ray from (x, y) goes before it meets the box, or infinity."""
        origin = np.array(self._local(x, y))[:, None]
        half = np.array([[self.length], [self.width]]) / 2
        direction = np.array([np.cos(bearings - self.yaw), np.sin(bearings - self.yaw)])
        with np.errstate(divide="ignore", invalid="ignore"):
            faces = np.array([-half - origin, half - origin]) / direction
        enters, leaves = faces.min(axis=0).max(axis=0), faces.max(axis=0).min(axis=0)
        return np.where((enters > 0) & (enters <= leaves), enters, np.inf)

    def _local(self, x: float | Floats, y: float | Floats) -> tuple[float | Floats, float | Floats]:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return (x - self.x) * cos + (y - self.y) * sin, (y - self.y) * cos - (x - self.x) * sin


OUTER_WALLS = (
    Box.spanning(WEST, WEST + 0.2, SOUTH, NORTH),
    Box.spanning(EAST - 0.2, EAST, SOUTH, NORTH),
    Box.spanning(WEST, EAST, SOUTH, SOUTH + 0.2),
    Box.spanning(WEST, EAST, NORTH - 0.2, NORTH),
)


def covered(boxes: Iterable[Box], margin: float = 0.0) -> NDArray[np.bool_]:
    return np.any([box.cells(margin) for box in boxes], axis=0)


def cast(boxes: Iterable[Box], x: float, y: float, bearings: Floats) -> Floats:
    """Each ray ends 1 mm inside its box, so that a face on a cell's border marks the box's cell."""
    return np.min([box.ranges(x, y, bearings) for box in boxes], axis=0) + 0.001
