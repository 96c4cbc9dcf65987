"""A grid updated by patches, which come on a separate topic and may arrive before the grid."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from worldbrain_ros.core.maps.grid import Grid

_MOST_PATCHES, _MOST_CELLS = 1000, 8_000_000  # buffered for a full grid that arrives late


@dataclass(frozen=True, eq=False)
class Patch:
    column: int
    row: int
    cells: NDArray[np.int8]
    stamp: int  # 0 if unstamped; arrival order then decides

    def fits(self, cells: NDArray[np.int8]) -> bool:
        rows, columns = np.subtract(cells.shape, self.cells.shape)
        return bool(0 <= self.row <= rows and 0 <= self.column <= columns)

    def paint(self, cells: NDArray[np.int8]) -> None:
        height, width = self.cells.shape
        cells[self.row : self.row + height, self.column : self.column + width] = self.cells


class PatchedGrid:
    """`grid` is replaced, never mutated, so another thread can keep reading the previous one."""

    def __init__(self) -> None:
        self.grid: Grid | None = None
        self._stamp = 0
        self._patches: deque[Patch] = deque()
        self._cells_kept = 0

    def reset(self, grid: Grid, stamp: int) -> None:
        """Start from a full grid, keeping the patches that are newer than it."""
        first, restarted = self.grid is None, stamp < self._stamp
        self._patches = deque(
            patch
            for patch in self._patches
            if (patch.stamp >= stamp > 0 and not restarted)
            or (first and not (patch.stamp and stamp))
        )
        self._cells_kept = sum(patch.cells.size for patch in self._patches)
        self.grid, self._stamp = grid, stamp
        self._paint(grid, [patch for patch in self._patches if patch.fits(grid.cells)])

    def apply(self, patch: Patch) -> bool:
        """Returns whether `grid` changed. Raises ValueError if the patch lies outside it."""
        if 0 < patch.stamp < self._stamp or not patch.cells.size:
            return False
        self._patches.append(patch)
        self._cells_kept += patch.cells.size
        while len(self._patches) > _MOST_PATCHES or self._cells_kept > _MOST_CELLS:
            self._cells_kept -= self._patches.popleft().cells.size
        if self.grid is None:
            return False
        if not patch.fits(self.grid.cells):
            height, width = self.grid.cells.shape
            raise ValueError(f"It lies outside the {width} x {height} cells of the grid.")
        self._paint(self.grid, [patch])
        return True

    def _paint(self, grid: Grid, patches: list[Patch]) -> None:
        if patches:
            cells = grid.cells.copy()
            for patch in patches:
                patch.paint(cells)
            self.grid = replace(grid, cells=cells)
