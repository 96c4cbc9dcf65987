"""Checks of the action servers that the node calls. Each gives a failure, or None."""

from __future__ import annotations

from lifecycle_msgs.msg import State

from worldbrain_ros.ros.doctor.diagnosis import CheckResult, absent
from worldbrain_ros.ros.doctor.graph import GraphInspector
from worldbrain_ros.ros.drivers.motion_servers import beside

NAVIGATION = ("nav2_msgs/action/NavigateToPose",)
DOCKING = (
    "nav2_msgs/action/DockRobot",
    "nav2_msgs/action/UndockRobot",
    "opennav_docking_msgs/action/DockRobot",
    "opennav_docking_msgs/action/UndockRobot",
    "irobot_create_msgs/action/Dock",
    "irobot_create_msgs/action/Undock",
)
_INNER_ACTIONS = ("follow_path", "compute_path_to_pose")  # which Nav2's navigator calls


def actions_called(graph: GraphInspector, node: str, types: tuple[str, ...]) -> list[str]:
    """By the names that they have after remapping."""
    clients = graph.called_by(node, *(f"{kind}_SendGoal" for kind in types))
    return [client.removesuffix("/_action/send_goal") for client in clients]


def servers_of(graph: GraphInspector, action: str) -> list[str]:
    return sorted({each.node for each in graph.publishers(f"{action}/_action/status")})


def check_navigator(graph: GraphInspector, action: str) -> CheckResult | None:
    if not servers_of(graph, action):
        return absent(f"Nothing serves {action}.", "Start Nav2 in the robot's namespace.")
    return _check_active(graph, [action, *(beside(action, name) for name in _INNER_ACTIONS)])


def check_docking(graph: GraphInspector, actions: list[str]) -> CheckResult | None:
    for action in actions:
        if not servers_of(graph, action):
            remedy = "Start the docking server in the robot's namespace, or change docking.type."
            return absent(f"Nothing serves {action}.", remedy)
    return _check_active(graph, actions[:1])  # One node serves both.


def _check_active(graph: GraphInspector, actions: list[str]) -> CheckResult | None:
    """A lifecycle node that is paused still shows its action server."""
    for server, action in ((node, name) for name in actions for node in servers_of(graph, name)):
        services = graph.served_by(server, "lifecycle_msgs/srv/GetState")
        state = graph.lifecycle_state(services[0]) if services else State.PRIMARY_STATE_ACTIVE
        if state is None:
            remedy = "Look at its log, and restart Nav2. A killed node stays listed for about 20 s."
            return absent(f"{server} is listed as serving {action}, but does not answer.", remedy)
        if state != State.PRIMARY_STATE_ACTIVE:
            manager = beside(server, "lifecycle_manager_navigation")
            remedy = (
                "If Nav2 is still starting, see in its log what it waits for. If it is paused: "
                f"ros2 service call {manager}/manage_nodes nav2_msgs/srv/ManageLifecycleNodes "
                '"{command: 2}"'
            )
            return "failed", f"{server} serves {action}, but is not active.", remedy
    return None
