"""Where on a map the centre of a round robot may be."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Floats, Ints, Mask, Pose
from worldbrain_ros.core.maps.grid import Grid

_MOST_CELLS = 3_000_000  # Larger maps are downsampled.
_FEW_CELLS = 30_000  # Smaller maps are upsampled 3x, so that tighter gaps are passable.
_AREAS_NAMED = 5
COMFORT = 0.3  # metres of spare clearance below which a move costs extra


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """One connected area of cells that keep the robot clear of occupied and unknown cells.

    A line that stays on these cells has the robot's clearance at every point.
    """

    grid: Grid  # 0 on these cells, 100 elsewhere
    centres: Floats  # of these cells, in the world frame
    spare: Floats  # each cell's clearance beyond the robot's radius
    notes: tuple[str, ...]

    def sees(self, starts: Ints, ends: Ints) -> Mask:
        """Which straight lines between these cells are clear."""
        return ~self.grid.blocks(self.centres[starts], self.centres[ends], lethal=100)

    def steps(self) -> Any:
        """A sparse matrix of move costs between neighbouring cells, higher close to walls."""
        from scipy.sparse import csr_matrix

        inside = self.grid.cells == 0
        number = np.cumsum(inside, dtype=np.int32).reshape(inside.shape) - 1
        rows, columns = np.nonzero(inside)
        half_cost = self.grid.resolution * (1 + np.maximum(1 - self.spare / COMFORT, 0) / 2) / 2
        moves = []
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            row, column = rows + down, columns + right
            legal = inside[row, column] & inside[rows, column] & inside[row, columns]
            a, b = number[rows, columns][legal], number[row, column][legal]
            moves.append((a, b, (half_cost[a] + half_cost[b]) * math.hypot(down, right)))
        a, b, cost = map(np.concatenate, zip(*moves, strict=True))
        return csr_matrix((cost, (a, b)), shape=(len(rows), len(rows)))


@dataclass(frozen=True, eq=False)
class Clearance:
    """How well the robot fits on each cell of a map."""

    grid: Grid  # the map, cropped and resampled
    spare: Floats  # by row and column: the clearance beyond the robot's radius, which may be < 0
    areas: Ints  # by row and column: 0 where it does not fit, else the connected area's number
    notes: tuple[str, ...]

    def largest_first(self) -> list[int]:
        sizes = np.bincount(self.areas.ravel())[1:]
        return list(map(int, np.argsort(-sizes, kind="stable") + 1))

    def space(self, area: int) -> FreeSpace:
        grid, inside = self.grid, self.areas == area
        return FreeSpace(
            Grid(np.where(inside, 0, 100).astype(np.int8), grid.resolution, grid.origin),
            _centres(grid, inside),
            np.maximum(self.spare[inside], 0),
            self.notes,
        )


def clearance(grid: Grid, radius: float) -> Clearance:
    from scipy import ndimage

    if not 0 < radius < math.inf:
        message = f"The robot's radius must be a number of metres above 0, not {radius:g}."
        raise BrainError(Code.INVALID_ARGUMENT, message)
    grid, notes = _cropped(grid)
    # After dilating by one cell, centre-to-centre distance equals the gap between cell borders.
    walls = ndimage.binary_dilation(grid.cells != 0, np.ones((3, 3)))
    spare = ndimage.distance_transform_edt(~walls) * grid.resolution - radius
    areas, count = ndimage.label(~walls & (spare > -1e-9))
    if not count:
        widest = float(spare.max()) + radius
        raise BrainError(
            Code.INVALID_WORLD,
            f"A robot of radius {radius:g} m fits nowhere on this map. "
            f"The widest free space has room for a radius of {widest:.2f} m.",
        )
    return Clearance(grid, spare, areas, tuple(notes))


def free_space(grid: Grid, radius: float) -> FreeSpace:
    """The largest area, with a note on the others."""
    fit = clearance(grid, radius)
    notes = list(fit.notes)
    largest, *others = fit.largest_first()
    for area in others[:_AREAS_NAMED]:
        cells = _centres(fit.grid, fit.areas == area)
        x, y = cells[len(cells) // 2]
        notes.append(
            f"Left out: a free area at ({x:.1f}, {y:.1f}), where the robot's centre has "
            f"{len(cells) * fit.grid.resolution**2:.3g} m². No way to it is wide enough."
        )
    if len(others) > _AREAS_NAMED:
        notes.append(f"Left out likewise: {len(others) - _AREAS_NAMED} smaller free areas.")
    return replace(fit.space(largest), notes=tuple(notes))


def _centres(grid: Grid, cells: Mask) -> Floats:
    return grid.to_world(np.argwhere(cells)[:, ::-1].astype(np.float64) + 0.5)


def _cropped(grid: Grid) -> tuple[Grid, list[str]]:
    """Crop to the free cells and add an occupied border. Cells are 0 if free, otherwise 100."""
    free = grid.cells == 0
    rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    if not len(rows):
        raise BrainError(Code.INVALID_WORLD, "The map has no free cells. Check its `negate`.")
    free = free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    step = math.ceil(math.sqrt(free.size / _MOST_CELLS))
    parts = 3 if free.size < _FEW_CELLS and step == 1 else 1
    free = np.pad(free, [(step, step + -size % step) for size in free.shape])
    free = free.reshape(len(free) // step, step, -1, step).all(axis=(1, 3))
    corner = Pose(*(float(first - step) * grid.resolution for first in (columns[0], rows[0])))
    size = grid.resolution * step
    notes = [f"This large map was read in cells of {size:g} m, so the tightest gaps count as shut."]
    cells = np.where(free, 0, 100).astype(np.int8)
    cells = cells.repeat(parts, axis=0).repeat(parts, axis=1)
    return Grid(cells, size / parts, grid.origin.compose(corner)), notes if step > 1 else []
