"""The node, the follower and the built-in simulated robot, in a small warehouse."""

from worldbrain_ros.ros.launching import RobotLaunch, describe


def processes(robot: RobotLaunch):
    robot.override("sim_carrier", "start")
    return [robot.node(name) for name in ("worldbrain_node", "waypoint_follower", "sim_carrier")]


def generate_launch_description():
    return describe(
        processes,
        settings="sim.yaml",
        default_world="worlds/warehouse.yaml",
        simulator="sim",
        start=(
            "",
            "The place where the robot starts. Empty: as the parameter files say.",
        ),
    )
