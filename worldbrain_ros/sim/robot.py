"""The simulated robot's body."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.robot.steering import Velocity
from worldbrain_ros.core.settings import Group, number
from worldbrain_ros.core.world.graph import World


class CellSettings(Group):
    initial_percent: float = number(100.0, 0, 100, "The charge at the start.")
    percent_per_metre: float = number(0.05, 0, 100, "Drain by distance.")
    percent_per_minute: float = number(0.1, 0, 6000, "Drain by time.")
    charge_percent_per_second: float = number(1.0, 0, 100, "Gain while it stands at a dock.")
    dock_radius: float = number(0.5, 0, 10, "Metres from a dock within which it charges.")


@dataclass
class Cell:
    """A battery that drains with distance and time, and charges while it stands at a dock."""

    settings: CellSettings
    docks: Sequence[Point]
    percent: float = field(init=False)
    charging: bool = False
    connected: bool = True  # False while a robot that has to dock is off the contacts

    def __post_init__(self) -> None:
        self.percent = self.settings.initial_percent

    def spend(self, at: Point, metres: float, seconds: float, turning: bool = False) -> None:
        rates = self.settings
        at_dock = any(math.dist(at, dock) <= rates.dock_radius for dock in self.docks)
        docked = self.connected and at_dock and metres == 0 and not turning
        self.charging = docked and rates.charge_percent_per_second > 0
        used = metres * rates.percent_per_metre + seconds * rates.percent_per_minute / 60
        change = seconds * rates.charge_percent_per_second if self.charging else -used
        self.percent = min(100.0, max(0.0, self.percent + change))


@dataclass
class SimRobot:
    """A unicycle. It goes wherever it is told, walls or not, until its battery is flat."""

    pose: Pose
    cell: Cell
    velocity: Velocity = field(default_factory=Velocity)

    @classmethod
    def placed_in(
        cls, world: World, settings: CellSettings, start: str = "", floor: str = ""
    ) -> SimRobot:
        """At the place `start`, or else where one starts on `floor`."""
        place = world.names.resolve(start, "start") if start else None
        floor = floor if place is None else world.floor(place)
        at = starting_point(world, floor) if place is None else world.position(place)
        if at is None:
            raise BrainError(Code.NO_COORDINATES, f"start: {start} has no coordinates.")
        return cls(Pose(*at), Cell(settings, dock_points(world, floor)))

    def advance(self, command: Velocity, seconds: float) -> None:
        self.velocity = command if self.cell.percent > 0 else Velocity()
        metres, turn = self.velocity.linear * seconds, self.velocity.angular * seconds
        self.pose = self.pose.compose(
            Pose(metres * math.cos(turn / 2), metres * math.sin(turn / 2), turn)
        )
        self.cell.spend(self.pose.point, abs(metres), seconds, turning=turn != 0)


def dock_points(world: World, floor: str = "") -> list[Point]:
    here = world.on_floor(floor)
    return [at for dock in world.docks if here[dock] and (at := world.position(dock))]


def starting_point(world: World, floor: str = "") -> Point:
    """A dock, else the first place, outside the lifts if there is one."""
    rank = 2 * world.on_floor(floor)
    rank[list(world.cabins)] -= 1
    first = int(rank.argmax())
    return (*dock_points(world, floor), world.position(first) or (0.0, 0.0))[0]
