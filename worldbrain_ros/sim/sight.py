"""What a simulated robot sees of the others: discs in an occupancy grid."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.maps.grid import UNKNOWN, Grid
from worldbrain_ros.core.settings import Group, number

_RESOLUTION = 0.05
_COARSEST = 0.1  # metres; a map's larger cells are split before a disc is drawn in them
_OCCUPIED = 100


class SightSettings(Group):
    radius: float = number(0.2, 0.01, 5, "The radius of its body, in m.")
    sight: float = number(
        2.5, 0, 20, "Metres between centres within which it sees another robot. 0: it is blind."
    )
    # The node ignores obstacles on the last 0.5 m to a dock. Two robots that race for one at 1 m/s,
    # with a view 0.4 s old, need a disc of 1.5 m to halt before both are that near.
    margin: float = number(1.1, 0, 5, "Metres that it adds round another robot, beyond both radii.")


@dataclass(frozen=True)
class Body:
    at: Point
    radius: float


class Sight:
    def __init__(self, settings: SightSettings) -> None:
        self.settings = settings

    def visible(self, at: Point, others: Iterable[Body]) -> list[Body]:
        """It sees all round, and through walls."""
        return [body for body in others if math.dist(at, body.at) < self.settings.sight]

    def grid(self, at: Point, others: Iterable[Body], base: Grid | None = None) -> Grid:
        """`base`, or else free floor as far as it sees, with the visible robots drawn in.

        WorldBrain takes its robot for a point, so each disc is inflated. A disc stops short of
        the robot itself, so from inside the margin it can drive away, but no nearer.
        """
        own, grid = self.settings, base or self._free_floor(at)
        for body in self.visible(at, others):
            grid = _refined(grid)
            room = math.dist(at, body.at) - grid.resolution
            grid = _with_disc(grid, body.at, min(own.radius + body.radius + own.margin, room))
        return grid

    def _free_floor(self, at: Point) -> Grid:
        own = self.settings
        half = math.ceil((own.sight + 2 * own.radius + own.margin) / _RESOLUTION) + 2
        x, y = ((round(axis / _RESOLUTION) - half) * _RESOLUTION for axis in at)
        return Grid(np.zeros((2 * half, 2 * half), dtype=np.int8), _RESOLUTION, Pose(x, y))


def _refined(grid: Grid) -> Grid:
    if (split := math.ceil(grid.resolution / _COARSEST)) == 1:
        return grid
    return Grid(grid.cells.repeat(split, 0).repeat(split, 1), grid.resolution / split, grid.origin)


def _with_disc(grid: Grid, at: Point, radius: float) -> Grid:
    """A copy, grown by unknown cells where the disc lies outside it."""
    if radius <= 0:
        return grid
    centre, reach = grid.to_cells(np.array([at]))[0], radius / grid.resolution
    low, high = np.floor(centre - reach).astype(int), np.ceil(centre + reach).astype(int)
    before, after = np.maximum(-low, 0), np.maximum(high - grid.cells.shape[::-1], 0)
    cells = np.pad(grid.cells, np.column_stack((before, after))[::-1], constant_values=UNKNOWN)
    rows, columns = np.mgrid[low[1] : high[1], low[0] : high[0]]
    inside = np.hypot(columns + 0.5 - centre[0], rows + 0.5 - centre[1]) <= reach
    cells[rows[inside] + before[1], columns[inside] + before[0]] = _OCCUPIED
    x, y = grid.to_world(-before[None].astype(float))[0].tolist()
    return Grid(cells, grid.resolution, Pose(x, y, grid.origin.yaw))
