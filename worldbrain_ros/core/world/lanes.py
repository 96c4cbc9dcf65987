"""Which of a world's edges its building's lanes and doors lie on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from worldbrain_ros.core.geometry import Floats, crossing, pairs_near, project
from worldbrain_ros.core.world.building import Door, Line
from worldbrain_ros.core.world.graph import World

_BESIDE = 0.15  # metres that an edge may lie off a lane
_ALIGNED = 0.9  # the cosine of the angle between them


def edges_along(world: World, lanes: Sequence[tuple[Line, str]]) -> set[tuple[int, int]]:
    """The index of each lane, given with its floor, and of each edge that runs along it."""
    if not lanes:
        return set()
    lines, edges = np.array([line for line, _ in lanes]), np.stack(world.lines(), axis=1)
    pairs = {*_overlaps(lines, edges), *((lane, edge) for edge, lane in _overlaps(edges, lines))}
    return {
        (lane, edge)
        for lane, edge in pairs
        if not world.floors or world.floors[world.src[edge]] == lanes[lane][1]
    }


def _overlaps(some: Floats, others: Floats) -> Iterator[tuple[int, int]]:
    """The pairs that lead the same way, and in which the first's middle is on the second."""
    middles = some.mean(axis=1)
    for one, other in pairs_near(middles, _BESIDE, others[:, 0], others[:, 1]):
        share, gaps = project(middles[one], others[other, 0], others[other, 1])
        a, b = ((lines[:, 1] - lines[:, 0]) @ (1, 1j) for lines in (some[one], others[other]))
        kept = (share > 0) & (share < 1) & (gaps <= np.minimum(_BESIDE, abs(a) / 8))
        kept &= (a * b.conj()).real > _ALIGNED * abs(a * b)
        yield from zip(one[kept].tolist(), other[kept].tolist(), strict=True)


def unpassed_doors(world: World) -> list[Door]:
    """Those whose line no edge crosses, and along whose lanes none runs."""
    doors, (starts, ends) = world.building.doors, world.lines()
    ways = [(door, way) for door in doors for a, b in door.lanes for way in ((a, b), (b, a))]
    along = edges_along(world, [(way, door.floor) for door, way in ways])
    passed = {ways[lane][0].name for lane, _ in along}

    def crossed(door: Door) -> bool:
        here = world.on_floor(door.floor)[world.src]
        return door.line is not None and bool(crossing(*door.line, starts[here], ends[here]).any())

    return [door for door in doors if door.name not in passed and not crossed(door)]
