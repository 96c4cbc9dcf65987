"""The speed limits of a world's lanes, edge by edge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from worldbrain_ros.core.geometry import Floats, project
from worldbrain_ros.core.world.building import Line, SpeedLimit
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.lanes import edges_along

_BESIDE, _ROUGHLY = 0.5, 0.8  # metres and a cosine, for what is not the lane's own edge
_END = 0.05  # metres; the ways before and after a lane only touch it


@lru_cache(maxsize=2)
def edge_limits(world: World, top_speed: float) -> Floats:
    """Metres per second, or infinity. An edge has the lowest limit of the lanes that it runs on."""
    limits, lanes = np.full(len(world.w), np.inf), world.building.speed_limits
    speeds = _speeds(lanes, top_speed)
    for lane, edge in edges_along(world, [(each.lane, each.floor) for each in lanes]):
        limits[edge] = min(limits[edge], speeds[lane])
    return limits


@lru_cache(maxsize=2)
def _lanes_on(world: World, top_speed: float, floor: str) -> tuple[Floats, Floats]:
    lanes = [
        each for each in world.building.speed_limits if each.floor == floor or not world.floors
    ]
    return np.array([each.lane for each in lanes]).reshape(-1, 2, 2), _speeds(lanes, top_speed)


class LanesNear:
    """The limited lanes round a stretch. They bind whatever runs beside them, edge or not."""

    def __init__(self, world: World, top_speed: float, floor: str, way: Line, reach: float) -> None:
        lines, speeds = _lanes_on(world, top_speed, floor)
        near = project(way[0], lines[:, 0], lines[:, 1])[1] <= math.dist(*way) + reach + _BESIDE
        starts, ends = (lines[near] @ (1, 1j)).T
        self._starts, self._spans, self._speeds = starts, ends - starts, speeds[near]

    def limit(self, way: Line) -> float:
        """The lowest of those along which a part of the way runs, or infinity."""
        if not len(self._speeds) or way[0] == way[1]:
            return math.inf
        length = np.abs(self._spans)
        a, b = ((complex(*at) - self._starts) * length / self._spans for at in way)
        run = (b - a).real
        along = (run > _ROUGHLY * np.abs(b - a)) & (b.real > _END) & (a.real < length - _END)
        slope = (b - a).imag / np.where(along, run, 1.0)
        first, last = (a.imag + slope * (np.clip(z.real, 0, length) - a.real) for z in (a, b))
        beside = (np.minimum(first, last) <= _BESIDE) & (np.maximum(first, last) >= -_BESIDE)
        return float(self._speeds[along & beside].min(initial=math.inf))


def _speeds(lanes: Sequence[SpeedLimit], top_speed: float) -> Floats:
    return np.array([e.max_speed or top_speed * (e.percent or 100) / 100 for e in lanes])
