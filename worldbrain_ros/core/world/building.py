"""What a world knows of its building: doors, lifts, floors' maps, speed limits and operations.

Each is anchored to the ground, and not to an edge, so no edit of the graph can lose or evade one.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from worldbrain_ros.core.geometry import Point, Pose

Line = tuple[Point, Point]
Trigger = Literal["NODE", "ON_ENTER", "ON_EXIT"]
DOOR_WAIT_S, LIFT_WAIT_S, LIFT_RIDE_S = 5.0, 30.0, 10.0


@dataclass(frozen=True)
class FloorMap:
    """The map_server files of one floor."""

    floor: str
    map: str
    mask: str = ""  # for Nav2's keep-out filter


@dataclass(frozen=True)
class Door:
    name: str
    floor: str = ""
    line: Line | None = None  # from one doorpost to the other
    lanes: tuple[Line, ...] = ()  # that pass it somewhere between their ends, either way
    wait_s: float = DOOR_WAIT_S  # expected, from asking until it is open
    by: str = ""  # what works it. Empty leaves that to the parameter building.doors.
    open: str = ""  # the operator's action that opens it
    close: str = ""


@dataclass(frozen=True)
class Cabin:
    """Where a lift stops on one floor. The yaw tells how that floor's map is turned."""

    floor: str
    pose: Pose


@dataclass(frozen=True)
class Lift:
    name: str
    cabins: tuple[Cabin, ...]  # at most one on each floor
    size: tuple[float, float]  # of the cabin, in metres
    wait_s: float = LIFT_WAIT_S  # expected, from calling it until its doors are open
    ride_s: float = LIFT_RIDE_S  # expected, for each edge between floors
    by: str = ""  # what works it. Empty leaves that to the parameter building.lifts.

    def cabin_on(self, floor: str) -> Cabin | None:
        return next((cabin for cabin in self.cabins if cabin.floor == floor), None)


@dataclass(frozen=True)
class SpeedLimit:
    """For one direction of a lane. It has either `max_speed` or `percent`."""

    lane: Line
    floor: str = ""
    max_speed: float | None = None  # metres per second
    percent: float | None = None  # of the robot's top speed


@dataclass(frozen=True)
class RouteOperation:
    """Something that a Nav2 route graph asks for at a node, or at one end of an edge."""

    name: str
    trigger: Trigger
    lane: Line  # for a node, its position twice
    floor: str = ""
    type: str = ""
    service: str = ""


@dataclass(frozen=True)
class Building:
    doors: tuple[Door, ...] = ()
    lifts: tuple[Lift, ...] = ()
    maps: tuple[FloorMap, ...] = ()
    speed_limits: tuple[SpeedLimit, ...] = ()
    operations: tuple[RouteOperation, ...] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def on(self, floors: Collection[str]) -> Building:
        """Without what lies on any other floor."""
        lifts = (
            replace(lift, cabins=tuple(cabin for cabin in lift.cabins if cabin.floor in floors))
            for lift in self.lifts
        )
        return Building(
            tuple(each for each in self.doors if each.floor in floors),
            tuple(lift for lift in lifts if lift.cabins),
            tuple(each for each in self.maps if each.floor in floors),
            tuple(each for each in self.speed_limits if each.floor in floors),
            tuple(each for each in self.operations if each.floor in floors),
        )

    def door(self, name: str) -> Door | None:
        return next((door for door in self.doors if door.name == name), None)

    def lift(self, name: str) -> Lift | None:
        return next((lift for lift in self.lifts if lift.name == name), None)

    def map_of(self, floor: str) -> FloorMap | None:
        return next((each for each in self.maps if each.floor == floor), None)
