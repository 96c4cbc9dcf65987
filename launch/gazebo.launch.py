"""A differential-drive robot with a battery, in three rooms of Gazebo."""

import os
import shutil

from launch.actions import ExecuteProcess

from worldbrain_ros.ros.launching import CONFIG, RobotLaunch, describe, end_launch, require_package


def processes(robot: RobotLaunch):
    require_package("ros_gz_bridge")
    if not shutil.which("gz"):
        require_package("ros_gz_sim")
        raise RuntimeError("There is no gz command. This needs Gazebo Harmonic or newer.")
    # Gazebo knows nothing of ROS namespaces, so each robot's simulator gets a partition.
    partition = f"worldbrain-{os.environ.get('ROS_DOMAIN_ID', '0')}{robot.namespace}"
    env = {"GZ_PARTITION": os.environ.get("GZ_PARTITION", partition)}
    # The server and the window are started apart: together, a signal reaches only their parent.
    commands = {"gazebo": ["gz", "sim", "-s", "-r", str(CONFIG / "gazebo/rooms.sdf")]}
    if not robot.flag("headless"):
        commands["gazebo_window"] = ["gz", "sim", "-g"]
    bridge = {"config_file": str(CONFIG / "gazebo/bridge.yaml")}
    return [
        *(
            ExecuteProcess(
                cmd=cmd, name=name, additional_env=env, on_exit=end_launch, output="both"
            )
            for name, cmd in commands.items()
        ),
        robot.node("parameter_bridge", "ros_gz_bridge", bridge, additional_env=env),
        robot.node("worldbrain_node"),
        robot.node("waypoint_follower"),
    ]


def generate_launch_description():
    return describe(
        processes,
        settings="gazebo.yaml",
        default_world="gazebo/rooms.yaml",
        simulator="gazebo",
        headless=("false", "true runs Gazebo without its window."),
    )
