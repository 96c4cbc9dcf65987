"""WorldBrain's own description of a world, and the way between it and a `World`."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
    with_config,
)
from pydantic_core import PydanticCustomError
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.world.graph import Keepout, World
from worldbrain_ros.core.world.names import Names, fold
from worldbrain_ros.formats import limits
from worldbrain_ros.formats.building import BuildingSpec, building_to_spec, with_building
from worldbrain_ros.formats.fields import invalid, is_plain, label, located, shown
from worldbrain_ros.formats.limits import at_most, few_keys
from worldbrain_ros.formats.values import FEW_KEYS, STRICT, Coordinate, NewName, Text

_Model = TypeVar("_Model", bound=BaseModel)
VERSION = 2
"""Version 2 adds the building. A world without one is written as version 1."""


def _one_line(text: str) -> str:
    if not is_plain(text := " ".join(text.split())):
        raise PydanticCustomError("text", "it cannot hold control characters or broken Unicode")
    return text


def _distinct(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, tags)))


def _supported(version: int) -> int:
    if version > VERSION:
        problem = (
            f"this release reads world version {VERSION}; a newer one needs a newer WorldBrain"
        )
        raise PydanticCustomError("version", problem)
    return version


Note = Annotated[str, Field(max_length=limits.MAX_NOTE_LENGTH)]
Tags = Annotated[
    list[Annotated[str, Field(max_length=limits.MAX_TAG_LENGTH), AfterValidator(_one_line)]],
    at_most(limits.MAX_TAGS),
    AfterValidator(_distinct),
]
Description = Annotated[
    str, Field(max_length=limits.MAX_DESCRIPTION_LENGTH), AfterValidator(_one_line)
]
Weight = Annotated[float, Field(ge=0, le=limits.MAX_WEIGHT)]
Radius = Annotated[
    float,
    Field(ge=0, le=limits.MAX_COORDINATE, description="Metres. Default: the robot's setting."),
]

# Plain dictionaries, since a large world has millions of edges and `from` is a keyword.
Edge = TypedDict(
    "Edge",
    {
        "from": Annotated[Text, Field(description="The place it leaves.")],
        "to": Annotated[Text, Field(description="The place it enters.")],
        "w": NotRequired[
            Annotated[Weight, Field(description="Its cost. Default: the straight-line length.")]
        ],
        "both": NotRequired[Annotated[bool, Field(description="Also add the way back.")]],
    },
)
with_config(STRICT)(Edge)


@with_config(STRICT)
class Position(TypedDict):
    """Metres in the world's frame. z is ignored."""

    x: Coordinate
    y: Coordinate
    z: NotRequired[Coordinate]


@with_config(STRICT)
class PlaceKeepout(TypedDict):
    """A disc round the spot where a place is."""

    place: Text
    radius: NotRequired[Radius]


@with_config(STRICT)
class DiscKeepout(TypedDict):
    """A disc round a position. With x and y both null, whichever place has its name."""

    x: Coordinate | None
    y: Coordinate | None
    radius: NotRequired[Radius]
    name: NotRequired[NewName]
    floor: NotRequired[Annotated[Text, Field(description="Default: every floor.")]]


def _keepout_form(value: object) -> str:
    if isinstance(value, dict):
        return "<place>" if "place" in value else "<disc>"
    return "<name>"


# Choosing the form first gives one error for a bad value, not one for each form it might have.
_FORMS = ("<name>", "<place>", "<disc>", "<list>", "<object>")
KeepoutSpec = Annotated[
    Annotated[Text, Tag("<name>")]
    | Annotated[PlaceKeepout, FEW_KEYS, Tag("<place>")]
    | Annotated[DiscKeepout, FEW_KEYS, Tag("<disc>")],
    Discriminator(_keepout_form),
]
PointSpec = Annotated[
    Annotated[list[Coordinate], Field(min_length=2, max_length=3), Tag("<list>")]
    | Annotated[Position, FEW_KEYS, Tag("<object>")],
    Discriminator(lambda value: "<object>" if isinstance(value, dict) else "<list>"),
]


class WorldSpec(BuildingSpec):
    """A directed graph of named places."""

    _few_keys = model_validator(mode="before")(few_keys)

    version: Annotated[int, Field(ge=1, le=limits.MAX_INTEGER), AfterValidator(_supported)] = Field(
        default=VERSION, description="The version of this format."
    )
    name: NewName | None = Field(
        default=None, description="Experience is kept under it. Default: a digest of the content."
    )
    frame: NewName = Field(default="map", description="The TF frame of the coordinates.")
    nodes: list[NewName] = Field(
        min_length=1,
        max_length=limits.MAX_PLACES,
        fail_fast=True,
        description="The names of the places, each once.",
    )
    edges: list[Annotated[Edge, FEW_KEYS]] = Field(
        max_length=limits.MAX_EDGES,
        fail_fast=True,
        description="Each leads one way, unless `both` is true.",
    )
    coord: Annotated[dict[Text, PointSpec], at_most(limits.MAX_PLACES)] = Field(
        default={}, description="Place to [x, y] in metres. Driving needs these."
    )
    heading: Annotated[dict[Text, Coordinate], at_most(limits.MAX_PLACES)] = Field(
        default={}, description="Place to the direction to face on arrival, in radians."
    )
    floor: Annotated[dict[Text, Text], at_most(limits.MAX_PLACES)] = Field(
        default={}, description="Place to its floor. Only a lift is driven between floors."
    )
    aliases: Annotated[dict[NewName, Text], at_most(limits.MAX_PLACES)] = Field(
        default={}, description="Another name to its place."
    )
    tags: Annotated[dict[Text, Tags], at_most(limits.MAX_PLACES)] = Field(
        default={}, description="Place to words to find it by."
    )
    description: Annotated[dict[Text, Description], at_most(limits.MAX_PLACES)] = Field(
        default={}, description="Place to what it is."
    )
    docks: Annotated[list[Text], at_most(limits.MAX_PLACES)] | None = Field(
        default=None,
        description="Where the robot charges. Default: the place named CHARGE. [] means none.",
    )
    keepout: Annotated[list[KeepoutSpec], at_most(limits.MAX_PLACES)] = Field(
        default=[], description="Places or discs that the robot must never enter."
    )
    notes: Annotated[list[Note], at_most(limits.MAX_PLACES)] = Field(
        default=[], description="What the world's source said that is not honoured."
    )


def parse_spec(data: object) -> WorldSpec:
    return validated(WorldSpec, data)


def validated(model: type[_Model], data: object) -> _Model:
    """Validate plain data. An error names the first field that is wrong."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        where = located(step for step in first["loc"] if step not in (*_FORMS, "[key]"))
        problem = {"missing": "is missing", "extra_forbidden": "is not a known key"}.get(
            first["type"],
            f"{first['msg'][0].lower()}{first['msg'][1:]}, found {shown(first['input'])}",
        )
        raise invalid(where, f"{problem}.") from None


def world_from_spec(spec: WorldSpec, default_name: str | None = None) -> World:
    """Build the world, checking what a schema cannot: that each name is one place."""
    places = tuple(spec.nodes)
    names = Names(places, {})
    if len(names.exact) < len(places):
        first = next(index for index, name in enumerate(places) if names.exact[name] != index)
        again = names.exact[places[first]]
        raise invalid(f"nodes[{again}]", f"{places[first]!r} is already nodes[{first}].")
    try:
        world = with_building(_build(spec, places, names), spec)
    except BrainError as error:
        raise BrainError(Code.INVALID_WORLD, error.message) from None
    if spec.name is None:
        return dataclasses.replace(world, name=label(default_name) or f"world-{world.digest[:8]}")
    return world


def _build(spec: WorldSpec, places: tuple[str, ...], names: Names) -> World:
    aliases = {}
    for alias, target in spec.aliases.items():
        aliases[alias] = names.resolve(target, where := located(("aliases", alias)))
        if names.exact.get(alias, aliases[alias]) != aliases[alias]:
            raise invalid(where, "is already the name of another place.")
    if aliases:
        names = Names(places, aliases)

    xy = np.full((len(places), 2), np.nan)
    for place, at in _by_place(spec.coord, "coord", names):
        xy[place] = (at["x"], at["y"]) if isinstance(at, dict) else at[:2]
    floors = [""] * len(places) if spec.floor else []
    for place, floor in _by_place(spec.floor, "floor", names):
        floors[place] = floor

    src, dst, w = _edges(spec.edges, names, xy)
    return World(
        name=spec.name or "",
        places=places,
        xy=xy,
        src=src,
        dst=dst,
        w=w,
        frame=spec.frame,
        docks=_docks(spec, names),
        keepouts=tuple(
            _keepout(entry, f"keepout[{index}]", places, names, xy, floors)
            for index, entry in enumerate(spec.keepout)
        ),
        headings=dict(_by_place(spec.heading, "heading", names)),
        floors=tuple(floors),
        aliases=aliases,
        notes=tuple(spec.notes),
        tags={p: tuple(tags) for p, tags in _by_place(spec.tags, "tags", names) if tags},
        descriptions={p: t for p, t in _by_place(spec.description, "description", names) if t},
    )


def _by_place(values: dict[str, Any], field: str, names: Names) -> Iterator[tuple[int, Any]]:
    seen = set()
    for name, value in values.items():
        place = names.resolve(name, field)
        if place in seen:
            raise invalid(located((field, name)), "is a second entry for the same place.")
        seen.add(place)
        yield place, value


def _edges(edges: list[Edge], names: Names, xy: Floats) -> tuple[Ints, Ints, Floats]:
    exact = names.exact.get
    src = np.array([exact(edge["from"], -1) for edge in edges], dtype=np.int32)
    dst = np.array([exact(edge["to"], -1) for edge in edges], dtype=np.int32)
    for index in np.flatnonzero((src < 0) | (dst < 0)).tolist():
        src[index] = names.resolve(edges[index]["from"], f"edges[{index}].from")
        dst[index] = names.resolve(edges[index]["to"], f"edges[{index}].to")

    given = np.array([edge.get("w", math.nan) for edge in edges], dtype=np.float64)
    w = np.where(np.isnan(given), np.hypot(*(xy[dst] - xy[src]).T), given)
    if np.isnan(w).any():
        index = int(np.isnan(w).argmax())
        bare = edges[index]["from"] if np.isnan(xy[src[index], 0]) else edges[index]["to"]
        raise invalid(
            f"edges[{index}].w", f"is missing, and {bare!r} has no coord to measure from."
        )

    # Each edge is followed by its reverse, which is kept only where `both` asks for it.
    both = np.array([edge.get("both", False) for edge in edges], dtype=bool)
    kept = np.column_stack((np.ones_like(both), both))
    ends = np.column_stack((src, dst))
    return ends[kept], ends[:, ::-1][kept], np.column_stack((w, w))[kept]


def _docks(spec: WorldSpec, names: Names) -> tuple[int, ...]:
    if spec.docks is not None:
        docks = (names.resolve(name, f"docks[{index}]") for index, name in enumerate(spec.docks))
        return tuple(dict.fromkeys(docks))
    # Asking `names` outright would make it index every loose form of a large world.
    if any(fold(name) == "charge" for name in (*spec.nodes, *spec.aliases)):
        dock = names.find("CHARGE", loosely=False)
        return () if dock is None else (dock,)
    return ()


def _keepout(
    entry: Any, where: str, places: tuple[str, ...], names: Names, xy: Floats, floors: list[str]
) -> Keepout:
    if isinstance(entry, str):
        entry = {"place": entry}
    radius = entry.get("radius")
    if "place" in entry:
        place = names.resolve(entry["place"], where)
        x, y = xy[place].tolist()
        at = None if math.isnan(x) else (x, y)
        return Keepout(places[place], at, radius, floors[place] if floors else "")
    x, y, floor = entry["x"], entry["y"], entry.get("floor", "")
    if x is not None and y is not None:
        return Keepout(entry.get("name", f"({x:g}, {y:g})"), (x, y), radius, floor)
    if x is None and y is None and "name" in entry:
        return Keepout(entry["name"], None, radius, floor)
    raise invalid(where, "needs a number for both x and y.")


def world_to_spec(world: World) -> dict[str, Any]:
    """Plain data from which `world_from_spec` builds exactly this world again."""
    places = world.places
    edges = zip(world.src.tolist(), world.dst.tolist(), world.w.tolist(), strict=True)
    positions = zip(places, world.xy.tolist(), strict=True)
    optional = {
        "coord": {place: at for place, at in positions if not math.isnan(at[0])},
        "heading": {places[place]: float(yaw) for place, yaw in world.headings.items()},
        "floor": dict(zip(places, world.floors, strict=False)),
        "aliases": {alias: places[place] for alias, place in world.aliases.items()},
        **details_to_spec(world),
        "keepout": [keepout_to_spec(keepout) for keepout in world.keepouts],
        **building_to_spec(world),
        "notes": list(world.notes),
    }
    return {
        "version": VERSION if world.building else 1,
        "name": world.name,
        "frame": world.frame,
        "nodes": list(places),
        "edges": [{"from": places[a], "to": places[b], "w": w} for a, b, w in edges],
        "docks": world.named(world.docks),
        **{key: value for key, value in optional.items() if value},
    }


def default_weights(world: World) -> Floats:
    """What each edge's `w` would be if a file left it out. For a ride that is not its length."""
    return np.asarray(np.hypot(*(world.xy[world.dst] - world.xy[world.src]).T))


def details_to_spec(world: World) -> dict[str, dict[str, Any]]:
    """The keys `tags` and `description`, which a world's digest leaves out."""
    return {
        "tags": {world.places[place]: list(tags) for place, tags in world.tags.items()},
        "description": {world.places[place]: text for place, text in world.descriptions.items()},
    }


def keepout_to_spec(keepout: Keepout) -> dict[str, Any]:
    """Written by position, so it stays put whatever becomes of the place it was named after."""
    x, y = keepout.at or (None, None)
    entry: dict[str, Any] = {"name": keepout.name, "x": x, "y": y}
    if keepout.radius is not None:
        entry["radius"] = keepout.radius
    if keepout.floor:
        entry["floor"] = keepout.floor
    return entry
