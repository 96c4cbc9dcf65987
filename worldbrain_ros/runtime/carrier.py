"""What the runtime needs of a robot. "Carrier" is the WorldBrain protocol's word for one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, runtime_checkable

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.jobs.actions import DeclaredAction, Value
from worldbrain_ros.core.mission.state import Action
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


@runtime_checkable
class Navigator(Protocol):
    """What a driver adds if it is a navigation stack, with a costmap and other clients."""

    def recovering(self) -> bool:
        """Whether it is trying to free a robot that is stuck."""

    def halt_everything(self) -> None:
        """Stop the robot, whoever told it to move."""

    def look_again(self, metres: float) -> None:
        """Drop the costmap's marks this near the robot. The sensors renew those that are real."""


@runtime_checkable
class SpeedLimiter(Protocol):
    """What a driver adds if it can slow the robot down."""

    def limit_speed(self, metres_per_second: float | None) -> None:
        """Go no faster from now on, and never faster than without a limit. None lifts it.

        It comes before the `drive` that it applies to, or during a leg.
        """


class Actor(Protocol):
    """What carries out actions. Any thread may call it, and no call may block."""

    def start(self, token: int, action: Action) -> None:
        """It sends the runner an `ActionReport` that quotes `token`."""

    def cancel(self) -> None:
        """Cancel the action under way, if there is one."""


class Performer(Protocol):
    """What runs the operator's actions. Any thread may call it, and no call may block.

    Neither method reports from within the call.
    """

    def perform(self, token: str, action: DeclaredAction, arguments: Mapping[str, Value]) -> None:
        """Send it at most once. The job runner is given a `Performed` that quotes `token`."""

    def cancel(self) -> None:
        """Cancel the one under way. If its outcome still becomes known, that is reported."""


class BuildingLink(Protocol):
    """What reaches the building. Any thread may call it, and no call may block or answer at once.

    It gives whatever it hears to the runtime's `BuildingClient`. `by` is `rmf`, `rmf_direct` or
    `sim`. Each request is repeated about once a second, until the client sees that it was heard.
    """

    @property
    def robot_id(self) -> str:
        """The name under which it asks. No other robot in the building may have it."""

    @property
    def performer(self) -> Performer:
        """For doors and route operations. It reports to the client's `actions`."""

    def request_door(self, by: str, name: str, opened: bool) -> None: ...

    def request_lift(self, by: str, name: str, floor: str, end: bool) -> None:
        """To stand open on a floor or, with `end`, to end the session."""

    def change_floor(self, number: int, floor: str, pose: Pose | None) -> None:
        """Load the floor's map and set the pose. The client's `floor_changed` quotes `number`."""


@runtime_checkable
class MapBound(Protocol):
    """What a carrier adds if its driver may depend on a map."""

    @property
    def needs_maps(self) -> bool:
        """Whether it can drive only on floors that have one."""


class Carrier(Protocol):
    """The process that hosts a brain on a robot, real or simulated. No call may block."""

    @property
    def kind(self) -> Literal["sim", "ros"]: ...

    @property
    def label(self) -> str:
        """What another robot is told of it, if that wants its state folder. Empty shares that."""

    @property
    def threaded(self) -> bool:
        """Whether planning and writing go to a thread. If not, every run is the same."""

    @property
    def driver(self) -> Driver:
        """It is not used while the brain is being built."""

    @property
    def actor(self) -> Actor | None:
        """What docks and undocks. None with `docking.type` none."""

    @property
    def performer(self) -> Performer:
        """It is not used while the brain is being built."""

    @property
    def building(self) -> BuildingLink:
        """It is not used while the brain is being built."""

    def now(self) -> float:
        """Seconds on a monotonic clock."""

    def wall(self) -> float:
        """Seconds since the epoch. It may jump."""

    def mission_changed(self) -> None:
        """A mission has started, advanced or ended."""

    def world_changed(self, world: World) -> None:
        """Another world is active."""
