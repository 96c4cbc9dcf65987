"""Nav2's route graphs: GeoJSON with a point for each node and a line for each direction."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import distance_to_segment, wrap
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.core.world.names import fold, listing
from worldbrain_ros.formats import fields, limits
from worldbrain_ros.formats.building import building_to_spec
from worldbrain_ros.formats.fields import Fields, invalid
from worldbrain_ros.formats.graphs import geojson_building, native
from worldbrain_ros.formats.graphs.draft import CURVES, Draft, Keys, quiet
from worldbrain_ros.formats.graphs.keys import refuse_misspellings
from worldbrain_ros.formats.graphs.native_building import BY_NAME, BuildingReader
from worldbrain_ros.formats.spec import default_weights, keepout_to_spec

LEAST_COST = 1e-12  # written for an edge that is free, since a cost of 0 means "not given"
_STRAIGHT_ENOUGH = 0.1  # metres that a drawn line may bend without being called curved
_LABELS = ("name", "label", "node_id")
_FLOORS = ("floor", "floor_id", "level")
_CHARGERS = ("charger", "charging", "charging_station", "charging_dock")

_FILE_KEYS = quiet(
    "type", "name", "crs", "date_generated", "features", "docks", "keepout", *BY_NAME
)
_SPEED_KEYS = ("speed_limit", "abs_speed_limit")
_FEATURE_KEYS = quiet("id", "fid", "metadata", "frame", "operations") | {
    **dict.fromkeys(_SPEED_KEYS, "Speed limits on nodes are ignored, as Nav2 ignores them"),
    "penalty": "Penalties are not added to costs",
}
_NODE_KEYS = _FEATURE_KEYS | quiet(
    *_LABELS, *_FLOORS, "aliases", "class", "tags", "description", "is_charger", "heading"
)
_EDGE_KEYS = _FEATURE_KEYS | quiet(
    "startid", "endid", "cost", "overridable", "edge_id", "speed_unit", *_SPEED_KEYS
)


def read(document: Fields) -> Fields:
    # Nav2's own tools call every graph "graph", and experience is kept by name.
    draft = Draft(None if document.get("name") == "graph" else document.get("name"))
    refuse_misspellings(document, ("keepout", "docks"), "")
    draft.notes.review(document, _FILE_KEYS, "")
    _review_crs(draft, document.get("crs"))
    lines = []
    for feature, where in fields.records(document["features"], "features"):
        geometry = fields.optional_record(feature.get("geometry"), f"{where}.geometry")
        properties = fields.optional_record(feature.get("properties"), f"{where}.properties")
        if "id" in feature and "id" not in properties:
            properties = {**properties, "id": feature["id"]}
        kind = geometry.get("type")
        if kind == "Point":
            _node(draft, geometry, properties, where)
        elif kind in ("LineString", "MultiLineString") or "startid" in properties:
            lines.append((geometry, properties, where))
        else:
            draft.notes.add("Features that are neither points nor lines are ignored", where)
    for line in lines:
        _edge(draft, *line)

    keepouts = native.read_keepouts(document.get("keepout"), {*draft.floors.values()}, draft.notes)
    building = BuildingReader(draft.notes, strict=False)
    building.read({key: document.get(key) for key in BY_NAME})
    building.add_no_edges()
    spec = {**draft.spec(), "keepout": keepouts}
    spec["building"] |= {key: building.spec[key] for key in BY_NAME}
    if document.get("docks") is not None:
        spec["docks"] = native.read_docks(document["docks"], "docks") + draft.docks
    return spec


def _review_crs(draft: Draft, crs: object) -> None:
    properties = crs.get("properties") if isinstance(crs, dict) else None
    name = fields.label(properties.get("name")) if isinstance(properties, dict) else ""
    if name and not name.endswith("3857"):
        draft.notes.add("Coordinates are read as metres, as Nav2 does, whatever the crs", name)


def _id(properties: Fields, key: str, where: str) -> str:
    if properties.get(key) is None:
        problem = "is missing. A Nav2 route graph gives each point an id, and each line a startid"
        raise invalid(f"{where}.properties.{key}", f"{problem} and an endid.")
    return fields.whole(fields.name(properties[key], f"{where}.properties.{key}"))


def _details(draft: Draft, properties: Fields, keys: Keys, subject: str) -> Fields:
    """The properties and their metadata as one record, after noting unsupported keys."""
    metadata = properties.get("metadata")
    details = {**metadata, **properties} if isinstance(metadata, dict) else properties
    draft.notes.review(details, keys, subject)
    return details


def _node(draft: Draft, geometry: Fields, properties: Fields, where: str) -> None:
    place = _id(properties, "id", where)
    at = fields.point(geometry.get("coordinates"), f"{where}.geometry.coordinates")
    details = _details(draft, properties, _NODE_KEYS, place)
    floor = fields.whole(fields.first_label(details, _FLOORS))
    frame = fields.label(properties.get("frame")) or "map"
    draft.add_place(place, at, f"{where}.properties.id", floor, frame)
    geojson_building.read_operations(draft, details, {"at": place}, place)
    if not floor and fields.is_set(fields.height(geometry["coordinates"])):
        draft.notes.add("Heights are ignored", place)
    aliases = details.get("aliases")
    for text in (*map(details.get, _LABELS), *(aliases if isinstance(aliases, list) else ())):
        draft.add_label(text, place)
    draft.describe(place, details.get("class"))
    draft.describe(place, details.get("tags"), details.get("description"))
    if fields.is_set(details.get("is_charger")) or details.get("class") in _CHARGERS:
        draft.docks.append(place)
    if details.get("heading") is not None:
        try:
            draft.headings[place] = fields.number(details["heading"], where, math.tau)
        except BrainError:
            draft.notes.add("Headings that are not in radians are ignored", place)


def _edge(draft: Draft, geometry: Fields, properties: Fields, where: str) -> None:
    start = draft.known(_id(properties, "startid", where), f"{where}.properties.startid")
    end = draft.known(_id(properties, "endid", where), f"{where}.properties.endid")
    cost = 0.0
    if properties.get("cost") not in (None, ""):
        cost = fields.number(properties["cost"], f"{where}.properties.cost", limits.MAX_WEIGHT)
    draft.add_edge(start, end, cost if cost > 0 else None)
    subject = arrow((start, end))
    if cost < 0:
        draft.notes.add("Negative costs are replaced by the straight-line length", subject)
    details = _details(draft, properties, _EDGE_KEYS, subject)
    geojson_building.read_speed_limits(draft, details, (start, end))
    geojson_building.read_operations(draft, details, {"at": start, "to": end}, subject)
    if _is_curved(geometry.get("coordinates")):
        draft.notes.add(CURVES, subject)


def _is_curved(drawn: Any) -> bool:
    """Nav2 ignores an edge's geometry, so malformed coordinates are not an error."""
    try:
        if isinstance(drawn[0][0], list):
            drawn = [point for part in drawn for point in part]
        if len(drawn) < 3:
            return False
        first, *middle, last = [(float(point[0]), float(point[1])) for point in drawn]
        return any(distance_to_segment(p, first, last) > _STRAIGHT_ENOUGH for p in middle)
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return False


def write(world: World) -> Fields:
    """The world as a Nav2 route graph, with extra keys from which `read` restores the rest."""
    if bare := [name for place, name in enumerate(world.places) if not world.position(place)]:
        raise invalid("", f"GeoJSON needs a position for every place. None for: {listing(bare)}.")
    taken = {fold(name) for name in (*world.places, *world.aliases)}
    unused = (number for number in count() if str(number) not in taken)
    ids = [int(n) if re.fullmatch("0|[1-9][0-9]{0,8}", n) else next(unused) for n in world.places]
    building = geojson_building.Properties(world)
    document = {
        "type": "FeatureCollection",
        "name": world.name,
        "crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}},
        "docks": [ids[dock] for dock in world.docks],
        "features": [*_points(world, ids, building), *_lines(world, ids, unused, building)],
    }
    if world.keepouts:
        document["keepout"] = [keepout_to_spec(keepout) for keepout in world.keepouts]
    kept = building_to_spec(replace(world, places=tuple(map(str, ids))))
    return document | {key: kept[key] for key in BY_NAME if key in kept}


def _feature(kind: str, coordinates: list[Any], properties: Fields) -> Fields:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def _points(
    world: World, ids: list[int], building: geojson_building.Properties
) -> Iterator[Fields]:
    optional: dict[str, Mapping[int, object]] = {
        "aliases": world.aliases_by_place,
        "tags": world.tags,
        "description": world.descriptions,
    }
    for place, at in enumerate(world.xy.tolist()):
        metadata: Fields = {"name": world.places[place]}
        metadata |= {key: values[place] for key, values in optional.items() if place in values}
        if world.floor(place):
            metadata["floor"] = world.floor(place)
        if place in world.headings:
            metadata["heading"] = wrap(world.headings[place])
        properties = {"id": ids[place], "frame": world.frame, "metadata": metadata}
        yield _feature("Point", at, properties | building.of_places.get(place, {}))


def _lines(
    world: World, ids: list[int], unused: Iterator[int], building: geojson_building.Properties
) -> Iterator[Fields]:
    xy = world.xy.tolist()
    columns = (world.src, world.dst, world.w, default_weights(world))
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for edge, (start, end, w, metres) in enumerate(rows):
        properties: Fields = {"id": next(unused), "startid": ids[start], "endid": ids[end]}
        properties |= building.of_edges.get(edge, {})
        # Nav2's scorers replace a cost unless `overridable` is false, and divide it by the limit.
        if w != metres or "speed_limit" in properties.get("metadata", ()):
            properties |= {"cost": max(w, LEAST_COST), "overridable": False}
        yield _feature("MultiLineString", [[xy[start], xy[end]]], properties)
