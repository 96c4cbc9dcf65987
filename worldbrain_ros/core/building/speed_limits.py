"""The speed limits of a world's lanes, edge by edge."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from worldbrain_ros.core.geometry import Floats, Mask, pairs_near, project
from worldbrain_ros.core.world.graph import World

_REACH, _SAME_WAY = 0.15, 0.9  # metres, and a cosine


@lru_cache(maxsize=2)
def edge_limits(world: World, top_speed: float) -> Floats:
    """Metres per second, or infinity. An edge has the lowest limit of the lanes that it runs on."""
    limits, lanes = np.full(len(world.w), np.inf), world.building.speed_limits
    if not lanes:
        return limits
    speeds = np.array([e.max_speed or top_speed * (e.percent or 100) / 100 for e in lanes])
    floors, lines = np.array([each.floor for each in lanes]), np.array([e.lane for e in lanes])
    edges = np.stack(world.lines(), axis=1)
    edge_floors = np.array(world.floors)[world.src] if world.floors else None
    # Either may be the longer, so the middle of each is tried on the other.
    for ones, others in ((lines, edges), (edges, lines)):
        for one, other in pairs_near(ones.mean(axis=1), _REACH, others[:, 0], others[:, 1]):
            lane, edge = (one, other) if ones is lines else (other, one)
            on_it = _runs_on(ones[one], others[other])
            if edge_floors is not None:
                on_it &= edge_floors[edge] == floors[lane]
            np.minimum.at(limits, edge[on_it], speeds[lane[on_it]])
    return limits


def _runs_on(ones: Floats, others: Floats) -> Mask:
    """For pairs of lines, whether the first's middle is on the second, and both lead one way."""
    a, b = ones[:, 1] - ones[:, 0], others[:, 1] - others[:, 0]
    length = np.hypot(*a.T)
    share, gaps = project(ones.mean(axis=1), others[:, 0], others[:, 1])
    same_way = (a * b).sum(axis=1) > _SAME_WAY * length * np.hypot(*b.T)
    return np.asarray(
        same_way & (share > 0) & (share < 1) & (gaps <= np.minimum(_REACH, length / 8))
    )
