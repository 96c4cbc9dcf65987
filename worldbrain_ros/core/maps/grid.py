"""An occupancy grid, with queries for points, discs and line segments."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from worldbrain_ros.core.geometry import Floats, Ints, Mask, Point, Pose, project

UNKNOWN = -1
_BATCH = 2000  # discs or lines per batch; bounds memory use


@dataclass(frozen=True, eq=False)
class Grid:
    """cells[row, column] as in nav_msgs/OccupancyGrid: 0 to 100, or negative for unknown."""

    cells: NDArray[np.int8]
    resolution: float
    origin: Pose  # the outer corner of cell (0, 0), in the world's frame

    def to_cells(self, points: Floats) -> Floats:
        """World positions as fractional (column, row). A cell's centre is at +0.5."""
        cos, sin = math.cos(self.origin.yaw), math.sin(self.origin.yaw)
        dx, dy = (points - self.origin.point).T
        rotated = np.column_stack((cos * dx + sin * dy, cos * dy - sin * dx))
        return np.asarray(rotated / self.resolution)

    def to_world(self, cells: Floats) -> Floats:
        """The inverse of `to_cells`."""
        cos, sin = math.cos(self.origin.yaw), math.sin(self.origin.yaw)
        dx, dy = cells.T * self.resolution
        rotated = np.column_stack((cos * dx - sin * dy, sin * dx + cos * dy))
        return np.asarray(rotated + self.origin.point)

    def _read(self, columns: Floats, rows: Floats) -> NDArray[np.int8]:
        height, width = self.cells.shape
        inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        values = np.full(inside.shape, UNKNOWN, dtype=np.int8)
        values[inside] = self._cells_at(
            rows[inside].astype(np.intp), columns[inside].astype(np.intp)
        )
        return values

    def _cells_at(self, rows: Ints, columns: Ints) -> NDArray[np.int8]:
        return self.cells[rows, columns]

    def _unknown_at(self, rows: Ints, columns: Ints) -> Mask:
        return self.cells[rows, columns] < 0

    def covers(self, point: Point) -> bool:
        cell = self.to_cells(np.array([point]))[0]
        return bool(((cell >= 0) & (cell < self.cells.shape[::-1])).all())

    def survey(
        self, start: Point, end: Point, radius: float, lethal: int
    ) -> Literal["free", "unknown", "occupied"]:
        """The worst of the cells within `radius` of a line, leaving out those behind its start.

        What lies outside the grid is unknown.
        """
        ends = self.to_cells(np.array([start, end]))
        size = np.array(self.cells.shape[::-1])
        reach = max(radius / self.resolution + 0.5, math.sqrt(0.5))  # to a cell's centre
        low = np.clip(np.floor(ends.min(axis=0) - reach), -1, size).astype(np.intp)
        high = np.clip(np.floor(ends.max(axis=0) + reach), -1, size).astype(np.intp)
        cells = np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1].reshape(2, -1).T
        share, gaps = project(cells + 0.5, *(np.broadcast_to(each, cells.shape) for each in ends))
        by_the_end = np.hypot(*(cells + 0.5 - ends[1]).T) <= reach
        cells = cells[by_the_end | ((share > 0) & (gaps <= reach))]
        inside = ((cells >= 0) & (cells < size)).all(axis=1)
        columns, rows = cells[inside].T
        if (self._cells_at(rows, columns) >= lethal).any():
            return "occupied"
        known = self.covers(end) and inside.all() and not self._unknown_at(rows, columns).any()
        return "free" if known else "unknown"

    def under(self, points: Floats) -> NDArray[np.int8]:
        """The cell under each point; unknown outside the grid."""
        return self._read(*self.to_cells(points).T)

    def solid(self, points: Floats, lethal: int) -> Mask:
        """Which points lie on a cell of `lethal` or more, or seal a gap between two such cells.

        Two cells that touch only at a corner are a wall, which samples a cell apart could skip.
        """
        columns, rows = self.to_cells(points).T

        def bad(right: int, up: int) -> Mask:
            return self._read(columns + right, rows + up) >= lethal

        pinched = (bad(1, 0) & ~bad(1, 1)) | (bad(-1, 0) & ~bad(-1, 1))
        return bad(0, 0) | (bad(0, 1) & pinched)

    def mean_around(self, points: Floats, radius: float, at_least: int = 0) -> Floats:
        """The mean of the known cells within `radius` of each point, or NaN if there are none.

        Cells below `at_least` count as free. The cell under the point always counts.
        """
        reach = radius / self.resolution
        centres = self.to_cells(points)
        size = np.array(self.cells.shape[::-1])
        near = np.flatnonzero(((centres > -reach) & (centres < size + reach)).all(axis=1))
        means = np.full(len(points), np.nan)
        span = min(math.ceil(reach), 2 * int(size.max()))
        steps = np.arange(-span, span + 1)
        for batch in np.array_split(near, len(near) * len(steps) ** 2 // _BATCH**2 + 1):
            x, y = centres[batch].T[:, :, None, None]
            columns, rows = np.broadcast_arrays(np.floor(x) + steps, np.floor(y) + steps[:, None])
            counted = (columns + 0.5 - x) ** 2 + (rows + 0.5 - y) ** 2 <= reach**2
            counted[:, span, span] = True
            values = self._read(columns, rows)
            counted &= values >= 0
            total = np.sum(values, axis=(1, 2), where=counted & (values >= at_least))
            count = counted.sum(axis=(1, 2))
            means[batch] = np.where(count > 0, total / np.maximum(count, 1), np.nan)
        return means

    def blocks(
        self,
        starts: Floats,
        ends: Floats,
        lethal: int,
        leave: float = 0.0,
        enter: Floats | None = None,
    ) -> Mask:
        """Which lines touch a cell of `lethal` or more. No cell is skipped, however thin a wall.

        Lethal cells at the start of a line are ignored for up to `leave` metres, and those at its
        end for up to `enter[line]` metres.
        """
        a, b = self.to_cells(starts), self.to_cells(ends)
        size = np.array(self.cells.shape[::-1])
        near = np.flatnonzero(((np.maximum(a, b) >= 0) & (np.minimum(a, b) < size)).all(axis=1))
        blocked = np.zeros(len(starts), dtype=bool)
        for batch in np.array_split(near, len(near) // _BATCH + 1):
            line, share, values = self._trace(a[batch], b[batch])
            bad = values >= lethal
            first_clear, last_clear = np.full(len(batch), np.inf), np.full(len(batch), -np.inf)
            np.minimum.at(first_clear, line[~bad], share[~bad])
            np.maximum.at(last_clear, line[~bad], share[~bad])
            line, share = line[bad], share[bad]
            metres = np.hypot(*(ends[batch] - starts[batch]).T)[line]
            exempt = (share <= first_clear[line]) & (share * metres < leave)
            if enter is not None:
                exempt |= (share >= last_clear[line]) & ((1 - share) * metres < enter[batch][line])
            blocked[batch[line[~exempt]]] = True
        return blocked

    def contacts(self, starts: Floats, ends: Floats, lethal: int) -> tuple[Ints, Floats]:
        """Where lines touch cells of `lethal` or more: the index of the line, and the point."""
        line, share, values = self._trace(self.to_cells(starts), self.to_cells(ends))
        line, share = line[values >= lethal], share[values >= lethal]
        return line, starts[line] + share[:, None] * (ends - starts)[line]

    def _trace(self, a: Floats, b: Floats) -> tuple[Ints, Floats, NDArray[np.int8]]:
        """Every cell the lines touch: which line, how far along it (0 to 1), and the value."""
        every = np.arange(len(a))
        lines, shares = [every, every], [np.zeros(len(a)), np.ones(len(a))]
        values = [self._read(*a.T), self._read(*b.T)]
        for axis, size in enumerate(self.cells.shape[::-1]):
            # Each grid line that is crossed gives the cells on both of its sides.
            first = np.clip(np.floor(np.minimum(a, b)[:, axis]) + 1, 0, size + 1).astype(np.intp)
            last = np.clip(np.floor(np.maximum(a, b)[:, axis]), -1, size).astype(np.intp)
            counts = np.maximum(last - first + 1, 0)
            line = np.repeat(every, counts)
            crossed = np.arange(len(line)) + np.repeat(first - np.cumsum(counts) + counts, counts)
            share = (crossed - a[line, axis]) / (b - a)[line, axis]
            other = a[line, 1 - axis] + share * (b - a)[line, 1 - axis]
            for side in (crossed - 0.5, crossed + 0.5):
                lines.append(line)
                shares.append(share)
                values.append(self._read(other, side) if axis else self._read(side, other))
        return np.concatenate(lines), np.concatenate(shares), np.concatenate(values)


@dataclass(frozen=True, eq=False)
class WatchedGrid(Grid):
    """Its queries see each cell as `lethal` or as 0, and it notes the lethal ones that they meet.

    It also notes the unknown ones that a survey meets. So a grid that has only the cells noted
    gives the same answers to the same queries.
    """

    lethal: int = field(kw_only=True)
    _met: list[Ints] = field(default_factory=list, init=False)
    _met_unknown: list[Ints] = field(default_factory=list, init=False)

    def met(self) -> Ints:
        """The lethal cells read so far, as ascending indices in row order."""
        return np.unique(np.concatenate([np.empty(0, dtype=np.intp), *self._met]))

    def met_unknown(self) -> Ints:
        return np.unique(np.concatenate([np.empty(0, dtype=np.intp), *self._met_unknown]))

    def _unknown_at(self, rows: Ints, columns: Ints) -> Mask:
        unknown = super()._unknown_at(rows, columns)
        self._met_unknown.append(rows[unknown] * self.cells.shape[1] + columns[unknown])
        return unknown

    def _cells_at(self, rows: Ints, columns: Ints) -> NDArray[np.int8]:
        bad = self.cells[rows, columns] >= self.lethal
        self._met.append(rows[bad] * self.cells.shape[1] + columns[bad])
        return bad.astype(np.int8) * np.int8(self.lethal)
