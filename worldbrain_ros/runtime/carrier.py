"""What the runtime needs of a robot. "Carrier" is the WorldBrain protocol's word for one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Protocol

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.world.graph import World


class Driver(Protocol):
    """What moves the robot along legs. Any thread may call it, and no call may block.

    It tells the runner how a leg ended by sending a `DriverReport`. That never counts as arrival
    by itself: the measured pose decides.
    """

    @property
    def reports_arrival(self) -> bool:
        """Whether the last leg waits for a DriverReport as well as for the pose."""

    @property
    def followed(self) -> bool:
        """False if nothing receives its commands. Lack of progress is then not the edge's fault."""

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        """Drive the first of `legs`. The rest lie ahead. A DriverReport quotes `token`."""

    def halt(self, pose: Pose | None) -> None:
        """Stop now. `pose` is the robot's own, if that is fresh."""

    def close(self) -> None:
        """Called once at shutdown, after the last halt. It may wait for the robot to stop."""


class Carrier(Protocol):
    """The process that hosts a brain on a robot, real or simulated. No call may block."""

    @property
    def kind(self) -> Literal["sim", "ros"]: ...

    @property
    def threaded(self) -> bool:
        """Whether planning and writing go to a thread. If not, every run is the same."""

    @property
    def driver(self) -> Driver:
        """It is not used while the brain is being built."""

    def now(self) -> float:
        """Seconds on a monotonic clock."""

    def mission_changed(self) -> None:
        """A mission has started, advanced or ended."""

    def world_changed(self, world: World) -> None:
        """Another world is active."""
