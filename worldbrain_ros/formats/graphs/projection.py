"""Longitude and latitude to metres east and north, in a transverse Mercator grid on WGS 84."""

from __future__ import annotations

import cmath
import math
import re
from dataclasses import dataclass

from worldbrain_ros.core.geometry import Point

_N = 1 / (2 * 298.257223563 - 1)  # the third flattening
_ECCENTRICITY = 2 * math.sqrt(_N) / (1 + _N)
_RADIUS = 6378137 / (1 + _N) * (1 + _N**2 / 4)  # of a circle as long as a meridian
_KRUEGER = (  # Krüger's series to the third order
    _N / 2 - 2 * _N**2 / 3 + 5 * _N**3 / 16,
    13 * _N**2 / 48 - 3 * _N**3 / 5,
    61 * _N**3 / 240,
)


@dataclass(frozen=True)
class Projection:
    origin: Point  # longitude and latitude, in degrees
    false_origin: Point  # the same point in the grid
    scale: float

    def __call__(self, point: Point) -> Point:
        span = self._plane(point) - self._plane(self.origin)
        return (self.false_origin[0] + span.imag, self.false_origin[1] + span.real)

    def covers(self, point: Point) -> bool:
        return abs(math.remainder(point[0] - self.origin[0], 360)) <= 10 and abs(point[1]) <= 85

    def _plane(self, point: Point) -> complex:
        """Metres north, and metres east as the imaginary part."""
        east, sine = math.radians(point[0] - self.origin[0]), math.sin(math.radians(point[1]))
        tangent = math.sinh(math.atanh(sine) - _ECCENTRICITY * math.atanh(_ECCENTRICITY * sine))
        on_sphere = complex(
            math.atan2(tangent, math.cos(east)), math.atanh(math.sin(east) / math.hypot(1, tangent))
        )
        terms = (a * cmath.sin(2 * order * on_sphere) for order, a in enumerate(_KRUEGER, 1))
        return self.scale * _RADIUS * (on_sphere + sum(terms))


def projection(crs: str) -> Projection | None:
    """SVY21 or a UTM zone, by its EPSG code. None for any other."""
    crs = crs.strip().upper()
    if crs == "EPSG:3414":
        return Projection((103 + 50 / 60, 1 + 22 / 60), (28001.642, 38744.572), 1.0)
    if utm := re.fullmatch(r"EPSG:32([67])(0[1-9]|[1-5][0-9]|60)", crs):
        return Projection((int(utm[2]) * 6 - 183, 0), (500_000, 1e7 * (utm[1] == "7")), 0.9996)
    return None
