"""From the coordinates in a traffic editor's file to metres, as Open-RMF's generator has them."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from itertools import combinations
from statistics import fmean

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.formats import fields, limits
from worldbrain_ros.formats.fields import Fields, invalid, shown
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.graphs.projection import projection
from worldbrain_ros.formats.graphs.rmf_level import Level, parameters

ToMetres = Callable[[Point], Point]
_GENERATE = (
    "Generate the graphs with `ros2 run rmf_building_map_tools building_map_generator nav FILE "
    "nav_graphs`, then give nav_graphs/0.yaml."
)
_UNALIGNED = "Levels that share no two fiducials with the reference level are not aligned with it"


def to_metres(document: Fields, level: Level, reference: Level, notes: Notes) -> ToMetres:
    system = document.get("coordinate_system") or "reference_image"
    if system == "cartesian_meters":
        return lambda point: point
    if system == "wgs84":
        return _from_degrees(document, level)
    if system != "reference_image":
        known = "reference_image, cartesian_meters and wgs84"
        raise invalid(
            "coordinate_system", f"{shown(system)} is not read, only {known}. {_GENERATE}"
        )
    turn, shift = _alignment(level, reference, notes)

    def from_pixels(point: Point) -> Point:
        at = turn * _upright(point) + shift
        return (at.real, at.imag)

    return from_pixels


def _from_degrees(document: Fields, level: Level) -> ToMetres:
    crs = parameters(document.get("parameters"), "parameters").get("generate_crs")
    if (project := projection(fields.label(crs))) is None:
        problem = f"expected EPSG:3414 or a UTM zone such as EPSG:32633, found {shown(crs)}."
        raise invalid("parameters.generate_crs", f"{problem} {_GENERATE}")

    def from_degrees(point: Point) -> Point:
        if not project.covers(point):
            raise invalid(level.where, f"the longitude and latitude {point} are far outside {crs}.")
        return project(point)

    return from_degrees


def _upright(pixel: Point) -> complex:
    """An image's y points down."""
    return complex(pixel[0], -pixel[1])


def _alignment(level: Level, reference: Level, notes: Notes) -> tuple[complex, complex]:
    """What a level's pixels are multiplied by, and what is then added."""
    if level is reference:
        return _scale(level, "Draw one in the traffic editor."), 0
    ours, theirs = _fiducials(level), _fiducials(reference)
    pairs = [(ours[name], theirs[name]) for name in theirs if name in ours]
    if len(pairs) < 2:
        notes.add(_UNALIGNED, level.name)
        return _scale(level, f"Draw one, or two fiducials that {reference.name} has too."), 0
    ratios = []
    for (a, a_there), (b, b_there) in combinations(pairs, 2):
        if min(abs(b - a), abs(b_there - a_there)) < 1e-6:
            raise invalid(
                level.where, f"two fiducials are at one spot, here or on {reference.name}."
            )
        ratios.append((b - a) / (b_there - a_there))
    angle = cmath.phase(sum(ratio / abs(ratio) for ratio in ratios))
    scale = _alignment(reference, reference, notes)[0]
    turn = scale * cmath.rect(1 / fmean(map(abs, ratios)), -angle)
    return turn, sum(scale * there - turn * here for here, there in pairs) / len(pairs)


def _scale(level: Level, remedy: str) -> float:
    """Metres for each pixel: the mean over the level's measurements."""
    scales = []
    for start, end, options, where in level.lines("measurements"):
        metres = fields.number(options.get("distance"), f"{where}.distance")
        pixels = math.dist(level.vertex(start).at, level.vertex(end).at)
        if min(metres, pixels) < 1e-6:
            raise invalid(where, "needs a distance above 0, between two different spots.")
        scales.append(metres / pixels)
    if not scales:
        raise invalid(level.where, f"has no measurement to turn its pixels into metres. {remedy}")
    return fmean(scales)


def _fiducials(level: Level) -> dict[str, complex]:
    where = f"{level.where}.fiducials"
    rows = fields.items(level.given.get("fiducials"), where)
    if len(rows) > limits.MAX_FIDUCIALS:
        raise invalid(where, f"may have at most {limits.MAX_FIDUCIALS} items, and has {len(rows)}.")
    found = {}
    for index, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != 3:
            raise invalid(f"{where}[{index}]", f"expected [x, y, name], found {shown(row)}.")
        if name := fields.label(row[2]):
            found[name] = _upright(fields.point(row, f"{where}[{index}]"))
    return found
