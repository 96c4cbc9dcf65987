"""What a picture shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.world.graph import Keepout, World


@dataclass(frozen=True)
class Scene:
    """`closed` holds edge indices; `hard`, `soft` and `route` hold place indices."""

    world: World
    grid: Grid | None = None
    hard: Sequence[int] = ()
    soft: Sequence[int] = ()
    closed: Sequence[int] = ()
    keepouts: Sequence[Keepout] = ()
    route: Sequence[int] = ()
    robot: Pose | None = None
    title: str = ""
    approach: Sequence[Point] = ()  # from the route to a goal that is no place. That comes last.
    floor: str = ""  # of the robot and the grid. Empty: the route's first, else the first dock's.
