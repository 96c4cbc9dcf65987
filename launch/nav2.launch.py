"""The node and its watchdog, beside a Nav2 that is already running."""

from worldbrain_ros.ros.launching import RobotLaunch, describe, require_package

# As in Nav2's own bringup, each namespace has a TF tree of its own.
NAV2 = {
    "/tf": "tf",
    "/tf_static": "tf_static",
    "occupancy": "global_costmap/costmap",
    "keepout_mask": "keepout_filter_mask",
}


def processes(robot: RobotLaunch):
    require_package("nav2_msgs")
    return [robot.node("worldbrain_node", remappings=NAV2), robot.node("nav2_watchdog")]


def generate_launch_description():
    return describe(processes, settings="nav2.yaml")
