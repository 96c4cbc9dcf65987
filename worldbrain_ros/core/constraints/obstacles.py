"""Collision checks for straight lines that are not whole edges, which rules do not cover."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.constraints.keepouts import trespass
from worldbrain_ros.core.constraints.occupancy import GridSource, lines_blocked
from worldbrain_ros.core.geometry import Floats, Mask
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import OccupancySettings
from worldbrain_ros.core.world.graph import Keepout


@dataclass(frozen=True, eq=False)
class Obstacles:
    """The grids and keep-outs on the robot's floor."""

    floor: str
    grids: Mapping[GridSource, Grid]
    keepouts: tuple[Keepout, ...]  # those on this floor, each with a position and a radius
    limits: OccupancySettings

    def obstructed(self, starts: Floats, ends: Floats, to_dock: Mask) -> Mask:
        """Which of these straight lines cross an obstacle or a keep-out."""
        blocked = np.zeros(len(starts), dtype=bool)
        for source, grid in self.grids.items():
            blocked |= lines_blocked(grid, source, (starts, ends), to_dock, self.limits)
        for keepout in self.keepouts:
            if keepout.at is not None:
                blocked |= trespass(keepout.at, keepout.radius or 0.0, starts, ends)
        return blocked
