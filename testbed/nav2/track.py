"""Where the robot really went, and the figures that scenes take from that."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from testbed.nav2.scene import Point

HALTED = 0.05  # m/s


class Sample(NamedTuple):
    time: float  # time.monotonic()
    x: float
    y: float
    yaw: float
    speed: float
    turn_rate: float

    @property
    def point(self) -> Point:
        return self.x, self.y


class Track(list[Sample]):
    def since(self, moment: float) -> "Track":
        return Track(sample for sample in self if sample.time >= moment)

    def between(self, west: float, east: float) -> "Track":
        return Track(sample for sample in self if west <= sample.x <= east)

    def top_speed(self) -> float:
        return max(abs(sample.speed) for sample in self)

    def length(self) -> float:
        return sum(math.dist(one.point, other.point) for one, other in pairwise(self))

    def nearest_to(self, point: Point) -> float:
        return min(math.dist(sample.point, point) for sample in self)

    def nearest_to_line(self, points: Sequence[Point]) -> float:
        return min(_distance(sample.point, *edge) for sample in self for edge in pairwise(points))

    def lowest_speed_near(self, point: Point) -> float:
        """Within 0.9 m of the closest approach, which is not the place itself at a cut corner."""
        closest = min(self, key=lambda sample: math.dist(sample.point, point)).point
        return min(abs(sample.speed) for sample in self if math.dist(sample.point, closest) < 0.9)

    def farthest_from(self, route: Sequence[Point]) -> float:
        edges = list(pairwise(route))
        return max(min(_distance(sample.point, *edge) for edge in edges) for sample in self)

    def csv(self) -> str:
        rows = [",".join(f"{value:.3f}" for value in sample) for sample in self]
        return "\n".join([",".join(Sample._fields), *rows, ""])


def _distance(point: Point, start: Point, end: Point) -> float:
    offset, edge = complex(*point) - complex(*start), complex(*end) - complex(*start)
    share = min(1.0, max(0.0, (offset / edge).real))
    return abs(offset - share * edge)
