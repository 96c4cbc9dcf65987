"""What the console's layers share: the floor that is asked for, and the building on it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.building.doorways import Worked
from worldbrain_ros.core.planning.plan import label_of
from worldbrain_ros.core.world.building import Line, SpeedLimit
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.runtime.world_store import ActiveWorld

MOST_FLOORS, MOST_DRAWN = 200, 5000  # the second of doors, of cabins and of slow lanes

Points = Annotated[list[list[float]], Field(description="Each is [x, y] in metres.")]
Label = Annotated[str, Field(description="As status.holding has it.")]
IsWorked = Annotated[bool, Field(description="Whether anything is set up to work it.")]


class OnFloorRequest(Request):
    floor: Name = Field("", description="Default: the robot's.")

    def floor_in(self, world: World, robots_floor: str) -> str:
        if self.floor in ("", robots_floor):
            return robots_floor
        return world.require_floor(self.floor, "floor")


class RoutePart(TypedDict):
    floor: str
    points: Points


class DrawnDoor(TypedDict):
    label: Label
    worked: IsWorked
    line: Annotated[Points, Field(description="Its two posts. Empty if they are not known.")]
    lanes: Annotated[list[Points], Field(description="Without a line: the lanes that it is on.")]


class DrawnCabin(TypedDict):
    label: Label
    worked: IsWorked
    at: list[float]
    yaw: float
    size: list[float]


class SlowLane(TypedDict):
    line: Points
    max_speed: Annotated[float | None, Field(description="In m/s.")]
    percent: Annotated[float | None, Field(description="Of the robot's top speed.")]


class DrawnBuilding(TypedDict):
    doors: list[DrawnDoor]
    cabins: list[DrawnCabin]
    slow_lanes: list[SlowLane]


@lru_cache(maxsize=1)
def floor_names(world: World) -> list[str]:
    """In the order of the world's places."""
    return [floor for floor in dict.fromkeys(world.floors) if floor][:MOST_FLOORS]


def lies_on(floor: str, own: str) -> bool:
    """What names no floor lies on all of them."""
    return not own or floor in ("", own)


def drawn_building(active: ActiveWorld, floor: str) -> DrawnBuilding:
    building = active.world.known_building
    worked = active.doorways.worked if active.doorways else Worked()
    doors: Iterator[DrawnDoor] = (
        {
            "label": label_of("door", door.name),
            "worked": door.name in worked.doors,
            "line": _ends(door.line) if door.line else [],
            "lanes": [] if door.line else [_ends(lane) for lane in door.lanes],
        }
        for door in building.doors
        if lies_on(floor, door.floor)
    )
    cabins: Iterator[DrawnCabin] = (
        {
            "label": label_of("lift", lift.name),
            "worked": lift.name in worked.lifts,
            "at": list(cabin.pose.point),
            "yaw": cabin.pose.yaw,
            "size": list(lift.size),
        }
        for lift in building.lifts
        for cabin in lift.cabins
        if lies_on(floor, cabin.floor)
    )
    lanes = (_slow_lane(each) for each in building.speed_limits if lies_on(floor, each.floor))
    return {
        "doors": list(islice(doors, MOST_DRAWN)),
        "cabins": list(islice(cabins, MOST_DRAWN)),
        "slow_lanes": list(islice(lanes, MOST_DRAWN)),
    }


def _slow_lane(limit: SpeedLimit) -> SlowLane:
    return {"line": _ends(limit.lane), "max_speed": limit.max_speed, "percent": limit.percent}


def _ends(line: Line) -> list[list[float]]:
    return [[round(x, 3), round(y, 3)] for x, y in line]
