"""turtlesim's turtle as the robot, with a simulated battery."""

from worldbrain_ros.ros.launching import RobotLaunch, describe

TURTLE = {"pose": "turtle1/pose", "cmd_vel": "turtle1/cmd_vel"}


def processes(robot: RobotLaunch):
    ours = ("worldbrain_node", "waypoint_follower", "sim_battery")
    return [
        robot.node("turtlesim_node", package="turtlesim"),
        *(robot.node(name, remappings=TURTLE) for name in ours),
    ]


def generate_launch_description():
    return describe(
        processes,
        settings="turtlesim.yaml",
        default_world="worlds/turtlesim.yaml",
        simulator="turtlesim",
    )
