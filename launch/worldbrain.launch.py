"""The node and the waypoint follower, for any robot with a pose and cmd_vel."""

from worldbrain_ros.ros.launching import RobotLaunch, describe


def processes(robot: RobotLaunch):
    follower = [robot.node("waypoint_follower")] if robot.flag("follower") else []
    return [robot.node("worldbrain_node"), *follower]


def generate_launch_description():
    return describe(
        processes,
        settings="worldbrain.yaml",
        follower=("true", "false if a controller of your own follows the waypoints."),
    )
