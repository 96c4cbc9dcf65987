"""The building's keys in WorldBrain's own format, and the way between them and a `Building`."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag, with_config
from pydantic_core import PydanticCustomError
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.world import building as b
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats import limits
from worldbrain_ros.formats.fields import invalid, is_plain, located
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.formats.values import FEW_KEYS, STRICT, Coordinate, NewName, Text

MOST = {
    "floors": limits.MAX_FLOORS,
    "doors": limits.MAX_DOORS,
    "lifts": limits.MAX_FLOORS,
    "speed_limits": limits.MAX_EDGES,
    "operations": limits.MAX_EDGES,
}


def _plain(path: str) -> str:
    if not is_plain(path):
        raise PydanticCustomError("path", "it cannot hold control characters or broken Unicode")
    return path


_CABIN = 1.5  # metres, for a lift whose size is not given
_Seconds = Annotated[float, Field(ge=0, le=86_400)]
_Positive = Annotated[float, Field(gt=0, le=100)]
_File = Annotated[
    str, Field(min_length=1, max_length=limits.MAX_NOTE_LENGTH), AfterValidator(_plain)
]
_Point = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Spot = Annotated[
    Annotated[Text, Tag("<name>")] | Annotated[_Point, Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list) else "<name>"),
]
"""A place's name, or [x, y]."""
_Pair = Annotated[list[Spot], Field(min_length=2, max_length=2)]


@with_config(STRICT)
class FloorSpec(TypedDict):
    """A floor's map_server files."""

    map: _File
    mask: NotRequired[_File]


@with_config(STRICT)
class DoorSpec(TypedDict, total=False):
    """Give its line from post to post, or the edges that pass it, or both."""

    line: _Pair
    edges: Annotated[list[_Pair], at_most(limits.MAX_KEYS)]
    floor: Text
    wait_s: _Seconds
    by: Literal["none", "rmf", "rmf_direct", "person"]
    open: NewName
    close: NewName


@with_config(STRICT)
class CabinSpec(TypedDict):
    """Where a lift stops."""

    at: Spot
    floor: NotRequired[Text]
    yaw: NotRequired[Coordinate]


_Stop = Annotated[
    Annotated[Text, Tag("<name>")] | Annotated[CabinSpec, FEW_KEYS, Tag("<object>")],
    Discriminator(lambda value: "<object>" if isinstance(value, dict) else "<name>"),
]


@with_config(STRICT)
class LiftSpec(TypedDict):
    """Its stops are the places in its cabin, one on each floor. They are joined in that order."""

    stops: Annotated[list[_Stop], Field(min_length=1, max_length=limits.MAX_FLOORS)]
    size: NotRequired[Annotated[list[_Positive], Field(min_length=2, max_length=2)]]
    wait_s: NotRequired[_Seconds]
    ride_s: NotRequired[_Seconds]
    by: NotRequired[Literal["none", "rmf", "rmf_direct", "person"]]
    join: NotRequired[bool]


SpeedLimitSpec = TypedDict(
    "SpeedLimitSpec",
    {
        "from": Spot,
        "to": Spot,
        "floor": NotRequired[Text],
        "both": NotRequired[bool],
        "max_speed": NotRequired[Annotated[float, Field(gt=0, le=limits.MAX_COORDINATE)]],
        "percent": NotRequired[_Positive],
    },
)
with_config(STRICT)(SpeedLimitSpec)


@with_config(STRICT)
class OperationSpec(TypedDict):
    """At a place or, with `to`, on entering or leaving the edge from there."""

    name: NewName
    at: Spot
    to: NotRequired[Spot]
    trigger: NotRequired[b.Trigger]
    floor: NotRequired[Text]
    type: NotRequired[Text]
    service: NotRequired[Text]


class BuildingSpec(BaseModel):
    model_config = STRICT

    floors: Annotated[dict[NewName, Annotated[FloorSpec, FEW_KEYS]], at_most(MOST["floors"])] = (
        Field(default={}, description="Floor to its map.")
    )
    doors: Annotated[dict[NewName, Annotated[DoorSpec, FEW_KEYS]], at_most(MOST["doors"])] = Field(
        default={}, description="By name."
    )
    lifts: Annotated[dict[NewName, Annotated[LiftSpec, FEW_KEYS]], at_most(MOST["lifts"])] = Field(
        default={}, description="By name."
    )
    speed_limits: Annotated[
        list[Annotated[SpeedLimitSpec, FEW_KEYS]], at_most(MOST["speed_limits"])
    ] = Field(default=[], description="In m/s, or in percent of the top speed.")
    operations: Annotated[list[Annotated[OperationSpec, FEW_KEYS]], at_most(MOST["operations"])] = (
        Field(default=[], description="Nav2 route operations.")
    )

    def find_maps_in(self, folder: Path) -> None:
        """Make the floors' paths absolute. They are written relative to the file."""
        for files in self.floors.values():
            files["map"] = _absolute(folder, files["map"])
            if "mask" in files:
                files["mask"] = _absolute(folder, files["mask"])


def _absolute(folder: Path, path: str) -> str:
    """A link to the file itself is kept, since a map's image is looked for beside it."""
    if Path(path).is_absolute():
        return path
    file = folder / os.path.expanduser(path)  # noqa: PTH111  (Path's raises on an unknown user)
    return str(Path(os.path.realpath(file.parent), file.name))


def anchored(ground: "Ground", spec: BuildingSpec) -> b.Building:
    return b.Building(
        tuple(_door(ground, name, door) for name, door in spec.doors.items()),
        tuple(_lift(ground, name, lift) for name, lift in spec.lifts.items()),
        tuple(
            b.FloorMap(ground.floor(name, "floors"), files["map"], files.get("mask", ""))
            for name, files in spec.floors.items()
        ),
        tuple(_speed_limits(ground, spec.speed_limits)),
        tuple(
            _operation(ground, each, f"operations[{n}]") for n, each in enumerate(spec.operations)
        ),
    )


def with_building(world: World, spec: BuildingSpec) -> World:
    """The world with that building in place of its own, and with the edges of its lifts."""
    if (building := anchored(Ground(world), spec)) != world.building:
        world = replace(world, building=building)
    pairs = [
        pair
        for lift in building.lifts
        if spec.lifts[lift.name].get("join", True)
        for pair in _unjoined(world, lift)
    ]
    if not pairs:
        return world
    src, dst = np.array(pairs).T
    free = np.zeros(len(pairs))
    return replace(
        world, src=np.r_[world.src, src], dst=np.r_[world.dst, dst], w=np.r_[world.w, free]
    )


def _unjoined(world: World, lift: b.Lift) -> Iterator[tuple[int, int]]:
    places = [world.place_at(cabin.pose.point, cabin.floor) for cabin in lift.cabins]
    for one, other in pairwise(place for place in places if place is not None):
        if not (world.edges_between(one, other) or world.edges_between(other, one)):
            yield from ((one, other), (other, one))


class Ground:
    """Turns the names in a file into positions and floors."""

    def __init__(self, world: World) -> None:
        self.world, self._floors = world, set(world.floors)

    def floor(self, name: str, where: str) -> str:
        if self._floors and name not in self._floors:
            known = listing(sorted(self._floors))
            raise invalid(where, f"no place is on the floor {name!r}. The floors are {known}.")
        return name

    def locate(self, spots: list[Any], given: Any, where: str) -> tuple[list[Point], str]:
        """The positions of spots that lie on one floor, and that floor."""
        world, points = self.world, []
        floors = {self.floor(given["floor"], f"{where}.floor")} if "floor" in given else set()
        for spot in spots:
            if isinstance(spot, list):
                points.append((spot[0], spot[1]))
                continue
            place = world.names.resolve(spot, where)
            if (at := world.position(place)) is None:
                raise invalid(where, f"{spot!r} has no position in the world's frame.")
            points.append(at)
            floors |= {world.floor(place)} if world.floors else set()
        if len(floors) > 1:
            raise invalid(where, f"lies on more than one floor: {listing(sorted(floors))}.")
        if not floors and len(self._floors) > 1:
            raise invalid(where, "needs a floor, since the world has several.")
        return points, next(iter(floors or self._floors), "")


def _door(ground: Ground, name: str, spec: DoorSpec) -> b.Door:
    where = located(("doors", name))
    pairs = [*([spec["line"]] if "line" in spec else []), *spec.get("edges", ())]
    if not pairs:
        raise invalid(where, "needs a line or edges, to say where it is.")
    if "open" in spec and "by" in spec:
        raise invalid(where, "has both by and open. Give one.")
    if "close" in spec and "open" not in spec:
        raise invalid(where, "has close, and so needs open.")
    points, floor = ground.locate([spot for pair in pairs for spot in pair], spec, where)
    lines = list(zip(points[::2], points[1::2], strict=True))
    if any(start == end for start, end in lines):
        raise invalid(where, "has a line or an edge of no length.")
    return b.Door(
        name,
        floor,
        lines.pop(0) if "line" in spec else None,
        tuple(dict.fromkeys((min(lane), max(lane)) for lane in lines)),
        spec.get("wait_s", b.DOOR_WAIT_S),
        spec.get("by", ""),
        spec.get("open", ""),
        spec.get("close", ""),
    )


def _lift(ground: Ground, name: str, spec: LiftSpec) -> b.Lift:
    cabins: dict[str, b.Cabin] = {}
    for index, given in enumerate(spec["stops"]):
        where = located(("lifts", name, "stops", index))
        stop: CabinSpec = {"at": given} if isinstance(given, str) else given
        (at,), floor = ground.locate([stop["at"]], stop, where)
        if floor in cabins:
            raise invalid(where, "is a second stop on one floor. Give each place its floor.")
        cabins[floor] = b.Cabin(floor, Pose(*at, stop.get("yaw", 0.0)))
    width, depth = spec.get("size") or [_fitting_size(ground.world, cabins)] * 2
    wait_s, ride_s = spec.get("wait_s", b.LIFT_WAIT_S), spec.get("ride_s", b.LIFT_RIDE_S)
    return b.Lift(name, tuple(cabins.values()), (width, depth), wait_s, ride_s, spec.get("by", ""))


def _fitting_size(world: World, cabins: dict[str, b.Cabin]) -> float:
    """Small enough to leave the nearest place outside."""
    gaps = np.concatenate(
        [world.metres_from(cabin.pose.point)[world.on_floor(f)] for f, cabin in cabins.items()]
    )
    return float(gaps[gaps > 0.25].min(initial=_CABIN))


def _speed_limits(ground: Ground, specs: list[SpeedLimitSpec]) -> Iterator[b.SpeedLimit]:
    for index, spec in enumerate(specs):
        where = f"speed_limits[{index}]"
        if ("max_speed" in spec) == ("percent" in spec):
            raise invalid(where, "needs either max_speed or percent.")
        (start, end), floor = ground.locate([spec["from"], spec["to"]], spec, where)
        for lane in [(start, end), (end, start)][: 1 + spec.get("both", False)]:
            yield b.SpeedLimit(lane, floor, spec.get("max_speed"), spec.get("percent"))


def _operation(ground: Ground, spec: OperationSpec, where: str) -> b.RouteOperation:
    (start, end), floor = ground.locate([spec["at"], spec.get("to", spec["at"])], spec, where)
    trigger = spec.get("trigger", "ON_ENTER" if "to" in spec else "NODE")
    if (trigger == "NODE") == ("to" in spec):
        raise invalid(where, "the trigger is NODE at a place, and ON_ENTER or ON_EXIT with `to`.")
    kind, service = spec.get("type", ""), spec.get("service", "")
    return b.RouteOperation(spec["name"], trigger, (start, end), floor, kind, service)


def building_to_spec(world: World) -> dict[str, Any]:
    """The keys that are set. A spot is written as the name of the place that stands on it."""
    building = world.known_building
    if not building:
        return {}
    floors = world.floors or [""] * len(world.places)
    names = {
        (x, y, floor): name
        for name, (x, y), floor in zip(world.places, world.xy.tolist(), floors, strict=True)
        if not math.isnan(x)
    }

    def spots(floor: str, *points: Point) -> list[Any]:
        return [names.get((*at, floor if world.floors else ""), list(at)) for at in points]

    def entry(floor: str | None, **keys: Any) -> dict[str, Any]:
        given = {key: value for key, value in keys.items() if value not in (None, "", [])}
        return given | ({"floor": floor} if floor or (floor == "" and world.floors) else {})

    def cabin(each: b.Cabin) -> dict[str, Any]:
        return entry(
            each.floor, at=spots(each.floor, each.pose.point)[0], yaw=each.pose.yaw or None
        )

    keys = {
        "floors": {m.floor: entry(None, map=m.map, mask=m.mask) for m in building.maps},
        "doors": {
            door.name: entry(
                door.floor,
                line=door.line and [list(post) for post in door.line],
                edges=[spots(door.floor, *lane) for lane in door.lanes],
                wait_s=door.wait_s,
                by=door.by,
                open=door.open,
                close=door.close,
            )
            for door in building.doors
        },
        "lifts": {
            lift.name: entry(
                None,
                stops=list(map(cabin, lift.cabins)),
                size=list(lift.size),
                wait_s=lift.wait_s,
                ride_s=lift.ride_s,
                by=lift.by,
                join=False if any(_unjoined(world, lift)) else None,
            )
            for lift in building.lifts
        },
        "speed_limits": [
            dict(zip(("from", "to"), spots(each.floor, *each.lane), strict=True))
            | entry(each.floor, max_speed=each.max_speed, percent=each.percent)
            for each in building.speed_limits
        ],
        "operations": [
            dict(
                zip(
                    ("at", "to"),
                    spots(op.floor, *op.lane[: 2 - (op.trigger == "NODE")]),
                    strict=False,
                )
            )
            | entry(op.floor, name=op.name, trigger=op.trigger, type=op.type, service=op.service)
            for op in building.operations
        ],
    }
    return {key: value for key, value in keys.items() if value}
