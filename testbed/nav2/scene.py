"""What a scene starts with: the floor, WorldBrain's graph of it, and how Nav2 is set up."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from testbed.nav2.floor import Box

Point = tuple[float, float]
Pose = tuple[float, float, float]
# Where a docked robot stands. The place named DOCK is its staging pose.
CHARGER: Pose = (2.7, 0.0, 0.0)
STAGING: Point = (2.0, 0.0)


@dataclass(frozen=True)
class Scene:
    places: Mapping[str, Point]
    routes: Sequence[str]  # Each names a chain of two-way edges, such as "A B C".
    start: Pose = (0.0, 0.0, 0.0)
    walls: Sequence[Box] = ()  # On the map.
    boxes: Sequence[Box] = ()  # Not on the map.
    keepout: Sequence[Mapping[str, float]] = ()
    controller: str = "mppi"
    scan_noise: float = 0.0  # Its standard deviation, in metres.
    scan_timeout_s: float = 0.0  # Without a scan for this long the costmaps are stale. 0: never.
    settings: Mapping[str, object] = field(default_factory=dict)  # Over config/nav2.yaml.

    @property
    def has_dock(self) -> bool:
        return "DOCK" in self.places

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [edge for route in self.routes for edge in pairwise(route.split())]

    def arrival(self, place: str) -> Pose:
        """The pose at a place, facing along the first edge that joins it."""
        one, other = next(edge for edge in self.edges if place in edge)
        (x0, y0), (x, y) = self.places[other if one == place else one], self.places[place]
        return x, y, math.atan2(y - y0, x - x0)

    def world(self) -> dict[str, Any]:
        """As a world file holds it."""
        return {
            "nodes": list(self.places),
            "coord": dict(self.places),
            "edges": [{"from": one, "to": other, "both": True} for one, other in self.edges],
            "keepout": list(self.keepout),
            "docks": ["DOCK"] if self.has_dock else [],
            "heading": {"DOCK": CHARGER[2]} if self.has_dock else {},
        }
