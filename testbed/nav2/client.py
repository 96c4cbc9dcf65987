"""Nav2 as any other client sees it: goals, costmaps and the lifecycle manager."""

import time
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from nav2_msgs.action import BackUp, DockRobot, NavigateToPose, UndockRobot
from nav2_msgs.srv import ClearEntireCostmap, ManageLifecycleNodes
from nav_msgs.msg import OccupancyGrid
from numpy.typing import NDArray
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_action_status_default
from std_msgs.msg import String

from testbed.nav2.robot import LATCHED, stamped
from testbed.nav2.scene import Pose
from testbed.probe import Probe, until

INSCRIBED, LETHAL = 99, 100
CONTROLLERS = {"mppi": "FollowPath", "rpp": "PurePursuit"}
_SENT = {
    "dock_robot": DockRobot,
    "undock_robot": UndockRobot,
    "navigate_to_pose": NavigateToPose,
    "backup": BackUp,
}
# Each comes before those that it sends goals to.
_WATCHED = (*_SENT, "follow_path", "spin", "wait")
_SERVICES = {
    "lifecycle_manager/manage_nodes": ManageLifecycleNodes,
    "local_costmap/clear_entirely_local_costmap": ClearEntireCostmap,
    "global_costmap/clear_entirely_global_costmap": ClearEntireCostmap,
    **{f"{action}/_action/cancel_goal": CancelGoal for action in _WATCHED},
}


class Nav2:
    def __init__(self, probe: Probe) -> None:
        self._probe, node = probe, probe.node
        self.costmaps: list[NDArray[np.int8]] = []  # The global ones, since they were cleared.
        self._cleared = 0.0
        self._live = dict.fromkeys(_WATCHED, False)
        self._actions = {name: ActionClient(node, kind, name) for name, kind in _SENT.items()}
        # Made early, since a server's reply to a client that it has just met can be lost.
        self._services = {name: node.create_client(kind, name) for name, kind in _SERVICES.items()}
        self._selector = node.create_publisher(String, "controller_selector", LATCHED)
        node.create_subscription(OccupancyGrid, "global_costmap/costmap", self._on_costmap, LATCHED)
        for action in _WATCHED:
            node.create_subscription(
                GoalStatusArray,
                f"{action}/_action/status",
                partial(self._on_status, action),
                qos_profile_action_status_default,
            )

    def send(self, action: str, goal: Any) -> Any:
        """The future of its result, once the goal has been accepted."""
        client, probe = self._actions[action], self._probe
        until(client.server_is_ready, f"the action {action}")
        handle = probe.result(probe.between_callbacks(client.send_goal_async, goal), action)
        assert handle.accepted, f"{action} rejected the goal"
        return probe.between_callbacks(handle.get_result_async)

    def navigate(self, pose: Pose, tree: str = "") -> Any:
        goal = NavigateToPose.Goal(pose=stamped(pose), behavior_tree=tree)
        return self.send("navigate_to_pose", goal)

    def back_up(self, metres: float) -> Any:
        goal = BackUp.Goal(speed=0.25)
        goal.target.x, goal.time_allowance.sec = float(metres), 60
        return self.send("backup", goal)

    def busy(self) -> list[str]:
        """The actions that have a goal running. A killed server's goal runs for ever."""
        return [action for action, live in self._live.items() if live]

    def cancel(self, action: str) -> None:
        """Every goal, whoever sent it."""
        self._call(f"{action}/_action/cancel_goal")

    def manage(self, command: str) -> None:
        """STARTUP, RESET, PAUSE or RESUME."""
        number = getattr(ManageLifecycleNodes.Request, command)
        reply = self._call("lifecycle_manager/manage_nodes", command=number)
        assert reply.success, f"the lifecycle manager failed to {command}"

    def select(self, controller: str) -> None:
        self._selector.publish(String(data=CONTROLLERS[controller]))

    def clear_costmaps(self) -> None:
        for scope in ("local", "global"):
            self._call(f"{scope}_costmap/clear_entirely_{scope}_costmap")
        self._cleared = time.time()
        self.costmaps = []

    def _call(self, service: str, **fields: Any) -> Any:
        client = self._services[service]
        until(client.service_is_ready, f"the service {service}")
        future = client.call_async(client.srv_type.Request(**fields))
        return self._probe.result(future, f"an answer from {service}", 60)

    def _on_status(self, action: str, message: GoalStatusArray) -> None:
        ended = GoalStatus.STATUS_SUCCEEDED
        self._live[action] = any(goal.status < ended for goal in message.status_list)

    def _on_costmap(self, grid: OccupancyGrid) -> None:
        if grid.header.stamp.sec + grid.header.stamp.nanosec / 1e9 > self._cleared:
            self.costmaps.append(np.array(grid.data, np.int8).reshape(grid.info.height, -1))
