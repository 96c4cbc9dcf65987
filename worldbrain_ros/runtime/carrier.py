"""Who is on each side of the brain: the caller that asks, and the carrier that moves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Protocol

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.world.graph import World


class Carrier(Protocol):
    """A robot, real or simulated. Any thread may call these, and none of them may block."""

    @property
    def kind(self) -> Literal["sim", "ros"]: ...

    @property
    def threaded(self) -> bool:
        """Whether planning and writing go to a thread. If not, every run is the same."""

    @property
    def reports_arrival(self) -> bool:
        """Whether the last leg waits for a DriverReport as well as for the pose."""

    @property
    def followed(self) -> bool:
        """False if nothing hears `drive`. Standing still is then no fault of the edge's."""

    def now(self) -> float:
        """Seconds on a clock that never stands still or goes back."""

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        """Drive the first of `legs`. The rest lie ahead. A DriverReport quotes `token`."""

    def halt(self, pose: Pose | None) -> None:
        """Stop now. `pose` is the robot's own, if that is fresh."""

    def mission_changed(self) -> None:
        """A mission has started, advanced or ended."""

    def world_changed(self, world: World) -> None:
        """Another world is in force."""
