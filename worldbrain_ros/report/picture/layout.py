"""Where things go in a picture: places without a position, and labels."""

from __future__ import annotations

import math

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask, Point
from worldbrain_ros.core.world.graph import World

_RELAXED_UP_TO = 300  # places
_SIDES = ((0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1))


def positions(world: World) -> Floats:
    """A position for every place. Those without one go in rows below any that have one."""
    unplaced = np.isnan(world.xy).any(axis=1)
    if not unplaced.any():
        return world.xy
    if unplaced.all():
        return _by_hops(world)
    low, high = world.xy[~unplaced].min(axis=0), world.xy[~unplaced].max(axis=0)
    across = max(8, math.isqrt(4 * int(unplaced.sum())))
    gap = (float((high - low).max()) or 1.0) / across
    rows, columns = np.divmod(np.arange(unplaced.sum()), across)
    xy = world.xy.copy()
    xy[unplaced] = low + gap * np.column_stack((columns + 0.5, -1 - rows))
    return xy


def _by_hops(world: World) -> Floats:
    """Distances in the picture follow hops in the graph: pivot MDS, then stress majorisation."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    count = len(world.places)
    if count < 3:
        return np.column_stack((np.arange(count), np.zeros(count)))
    random = np.random.RandomState(0)
    graph = csr_matrix((np.ones(len(world.src)), (world.src, world.dst)), shape=(count, count))
    pivots = np.arange(count) if count <= _RELAXED_UP_TO else random.randint(count, size=16)
    hops = dijkstra(graph, directed=False, indices=pivots, unweighted=True).T
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    centred = hops**2 - (hops**2).mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    xy = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    xy = xy * hops.max() / (np.ptp(xy) or 1) + random.uniform(-0.1, 0.1, xy.shape)
    if count <= _RELAXED_UP_TO:
        weight = (np.where(hops > 0, hops, np.inf) ** -2)[:, :, None]
        for _ in range(60):
            apart = xy[:, None] - xy
            stretch = hops / np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
            wanted = (weight * (xy + apart * stretch[:, :, None])).sum(axis=1) / weight.sum(axis=1)
            xy = 0.2 * xy + 0.8 * wanted
    return np.asarray(xy)


class LabelSpace:
    """Allocates room for labels. They never cover a mark or each other, and they avoid lines."""

    def __init__(self, width: int, height: int) -> None:
        self._cost = np.zeros((height, width))

    def take(self, left: float, top: float, width: float, height: float) -> None:
        self._area(left, top, width, height)[:] = np.inf

    def avoid(self, ends: Floats, weight: float) -> None:
        """Make labels avoid these lines, given as rows of x, y, x, y."""
        height, width = self._cost.shape
        for row in ends:
            steps = min(int(math.dist(row[:2], row[2:])), width + height) + 2
            x, y = np.linspace(row[:2], row[2:], steps).astype(int).T
            self._cost[y.clip(0, height - 1), x.clip(0, width - 1)] += weight

    def avoid_pixels(self, pixels: Mask, weight: float) -> None:
        self._cost[pixels] += weight

    def beside(self, at: Point, gap: float, width: float, height: float) -> Point | None:
        """Reserve the best free box `gap` away from `at`. Returns the middle of its left side."""
        best, least = None, math.inf
        for rank, (dx, dy) in enumerate(_SIDES):
            away = gap + (0 if dx and dy else 1.5)
            left = at[0] + dx * away + (dx - 1) * width / 2
            top = at[1] + dy * away + (dy - 1) * height / 2
            if 0 <= left < self._cost.shape[1] - width and 0 <= top < len(self._cost) - height:
                cost = float(self._area(left, top, width, height).sum()) + rank
                if cost < least:
                    best, least = (left, top), cost
        if best is None:
            return None
        self.take(best[0] - 3, best[1], width + 6, height)
        return (best[0], best[1] + height / 2)

    def _area(self, left: float, top: float, width: float, height: float) -> Floats:
        x, y, right, bottom = (max(0, round(v)) for v in (left, top, left + width, top + height))
        return self._cost[y:bottom, x:right]
