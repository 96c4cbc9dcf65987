"""The parameters that only the ROS nodes have. Importing this needs no ROS."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from worldbrain_ros.core.settings import Group, PoseSettings, number

DRIVERS = {
    "waypoints": "waypoints:WaypointDriver",
    "nav2": "nav2:Nav2Driver",
}
"""By the value of the parameter `driver`. Each is MODULE:CLASS in ros/drivers.

The class is a `runtime.carrier.Driver`. It is built from the node, its `NodeSettings`, the
`SensorState` and the `MissionRunner`.
"""


class WorldSettings(Group):
    world: str = Field("", description="The world file. Empty: the four-place world.")


_NAME = r"/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*"


class Nav2Group(Group):
    action: str = Field(
        "navigate_to_pose",
        pattern=f"^{_NAME}$",
        description="The name of Nav2's NavigateToPose action.",
    )
    behavior_tree: str = Field("", description="The tree that each goal asks for. Empty: Nav2's.")
    timeout_s: float = number(3.0, 0.5, 3600, "Silence after which Nav2 counts as absent or dead.")
    heartbeat_timeout_s: float = number(
        0.5, 0.2, 60, "The node's silence after which the watchdog cancels its goal."
    )
    max_speed: float = number(
        0.0, 0, 100, "The controller's top speed in m/s, for speed limits. 0: ask the controller."
    )


class Nav2Settings(Group):
    """For the node and the watchdog."""

    nav2: Nav2Group = Nav2Group()


class RmfSettings(Group):
    robot_id: str = Field(
        "",
        pattern=r"^[!-~]{0,200}$",
        description="The name under which it asks for doors and lifts. No other robot may have "
        "it. Empty: worldbrain/HOST/NAMESPACE.",
    )
    namespace: str = Field(
        "/", pattern=f"^(/|{_NAME})$", description="That of Open-RMF's door and lift topics."
    )


class MapSettings(Group):
    """Names are relative to the namespace of nav2.action."""

    server: str = Field(
        "map_server",
        pattern=f"^({_NAME})?$",
        description="The node that loads a floor's map. Empty: the robot uses no map.",
    )
    mask_server: str = Field(
        "keepout_filter_mask_server",
        pattern=f"^{_NAME}$",
        description="The node that loads a floor's keep-out mask.",
    )
    pose_topic: str = Field(
        "amcl_pose",
        pattern=f"^({_NAME})?$",
        description="Where the localiser confirms its pose on a new floor. Empty: it does not.",
    )


class NodeSettings(Nav2Settings, WorldSettings):
    state_dir: str = Field("", description="The state folder. Empty: one for this namespace.")
    driver: Literal[tuple(DRIVERS)] = Field(  # type: ignore[valid-type]
        "waypoints", description="What moves the robot."
    )
    rmf: RmfSettings = RmfSettings()
    maps: MapSettings = MapSettings()


# By pose source: its topic before remapping, and the types that this may have.
POSE_INPUTS: dict[str, tuple[str, tuple[str, ...]]] = {
    "tf": ("/tf", ("tf2_msgs/msg/TFMessage",)),
    "odom": ("odom", ("nav_msgs/msg/Odometry",)),
    "pose": ("pose", ("geometry_msgs/msg/PoseStamped",)),
    "amcl": ("amcl_pose", ("geometry_msgs/msg/PoseWithCovarianceStamped",)),
    "turtlesim": ("pose", ("turtlesim_msgs/msg/Pose", "turtlesim/msg/Pose")),
}


class PoseSourceSettings(PoseSettings):
    source: Literal["auto", "tf", "odom", "pose", "amcl", "turtlesim"] = Field(
        "auto", description="Where the pose comes from. auto: tf with driver nav2, else odom."
    )
    base_frame: str = Field(
        "base_link", description="The robot's own frame, for source tf and in a TwistStamped."
    )
    amcl_silence_m: float = number(
        0.75, 0.01, 1000, "Metres by odometry after which AMCL's silence is stale."
    )
    amcl_silence_s: float = number(
        3.0, 0.05, 3600, "Without odometry, the time driven after which AMCL's silence is stale."
    )

    def resolved(self, driver: str = "waypoints") -> PoseSourceSettings:
        """With `auto` replaced by the source that it stands for."""
        default = "tf" if driver == "nav2" else "odom"
        return self.model_copy(update={"source": default}) if self.source == "auto" else self


class InputSettings(Group):
    """How the node and the follower find the robot's pose."""

    same_frames: tuple[str, ...] = Field(
        (), description="Frames that coincide with the world's, such as odom in a simulator."
    )
    pose: PoseSourceSettings = PoseSourceSettings()

    def resolved(self, driver: str) -> InputSettings:
        return self.model_copy(update={"pose": self.pose.resolved(driver)})


class FollowerSettings(Group):
    rate_hz: float = number(20.0, 10, 200, "How often it commands a velocity.")
    stamped: bool = Field(False, description="Publish TwistStamped in place of Twist.")


class DockSettings(WorldSettings):
    docks: tuple[str, ...] = Field(
        (), description="Where it charges, in place of the world file's."
    )


class SimSettings(DockSettings):
    rate_hz: float = number(50.0, 1, 1000, "How often it moves and publishes its pose.")
    command_timeout_s: float = number(0.5, 0.05, 3600, "Silence on cmd_vel that halts it.")
    start: str = Field("", description="The place where it starts. Empty: a dock, else the first.")
    same_frames: tuple[str, ...] = Field(
        (), description="Frames that coincide with the world's, for a grid on occupancy."
    )
    faults: tuple[str, ...] = Field(
        (), max_length=1000, description="Doors and lifts that fail, each as NAME=FAULT."
    )
    building_speed: float = number(1.0, 1, 100, "How many times faster doors and lifts move.")


class SnapshotSettings(Group):
    folder: str = Field(
        "", description="Where pictures go. Empty: `pictures` in this namespace's state folder."
    )
    timeout_s: float = number(5.0, 0.1, 3600, "How long it waits for a frame.")
    min_free_mb: float = number(100.0, 0, 1e9, "Disk space that it leaves for the journal.")
