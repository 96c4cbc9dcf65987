"""What the stand-in servers share: Nav2's rules for goals, a lifecycle, and modes."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

import rclpy
from geometry_msgs.msg import Twist
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

PERIOD_S, DEACTIVATE_S = 0.04, 0.25


def serve(make: Callable[[], Node]) -> None:
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(make())


class GoalSlots:
    """An action server on which one goal runs and one may wait.

    A goal that is displaced ends aborted, with the result's default values.
    """

    def __init__(self, node: Node, kind: Any, name: str, admit: Callable[[Any], Any]) -> None:
        """`admit` is a coroutine function, and says whether to accept a request."""
        self.current: Any = None
        self.pending: Any = None
        self.began = self.finished = -math.inf
        self._node, self._kind, self._name, self._admit = node, kind, name, admit
        self._results: dict[bytes, Future] = {}
        self._server = ActionServer(
            node,
            kind,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._decide,
            handle_accepted_callback=self._accept,
            cancel_callback=lambda goal: CancelResponse.ACCEPT,
        )

    def offer(self, goal: Any) -> None:
        """Send this goal on each message on `stand_in/send/ACTION`, as some other client would."""
        client = ActionClient(self._node, self._kind, self._name)
        topic = f"stand_in/send/{self._name}"
        self._node.create_subscription(Empty, topic, lambda _: client.send_goal_async(goal), 10)

    @property
    def newest(self) -> Any:
        return self.pending or self.current

    @property
    def cancelled(self) -> bool:
        return bool(self.newest and self.newest.is_cancel_requested)

    def promote(self) -> None:
        """Run the goal that waits, if there is one."""
        if self.pending:
            self._end(self.current)
            self.current, self.pending, self.began = self.pending, None, time.monotonic()

    def refuse_pending(self) -> None:
        self._end(self.pending)
        self.pending = None

    def finish(self, succeeded: bool = False, **fields: Any) -> None:
        self._end(self.current, succeeded, **fields)
        self.current, self.finished = None, time.monotonic()

    def end_all(self) -> None:
        self.refuse_pending()
        self.finish()

    async def _decide(self, request: Any) -> GoalResponse:
        return GoalResponse.ACCEPT if await self._admit(request) else GoalResponse.REJECT

    def _accept(self, goal: Any) -> None:
        self._results[bytes(goal.goal_id.uuid)] = Future()
        goal.execute()
        self.refuse_pending()
        self.pending = goal

    async def _execute(self, goal: Any) -> Any:
        return await self._results[bytes(goal.goal_id.uuid)]

    def _end(self, goal: Any, succeeded: bool = False, **fields: Any) -> None:
        if goal is None:
            return
        unsuccessful = goal.canceled if goal.is_cancel_requested else goal.abort
        (goal.succeed if succeeded else unsuccessful)()
        result = self._kind.Result()
        for name, value in fields.items():
            if hasattr(result, name):  # Humble's results have no error code
                setattr(result, name, value)
        self._results[bytes(goal.goal_id.uuid)].set_result(result)


class StandIn(Node):
    """A node whose parameter `mode` makes it misbehave. It starts in the first of `MODES`."""

    MODES: ClassVar[dict[str, str]]

    def __init__(self, name: str, **parameters: Any) -> None:
        super().__init__(name)
        self.declare_parameters("", [("mode", next(iter(self.MODES))), *parameters.items()])
        self.create_service(Trigger, "~/peers", self._peers)
        self.create_timer(PERIOD_S, self.tick)

    def value(self, name: str) -> Any:
        return self.get_parameter(name).value

    @property
    def mode(self) -> str:
        assert self.value("mode") in self.MODES, self.value("mode")
        return self.value("mode")

    def switch(self, mode: str) -> None:
        self.set_parameters([rclpy.Parameter("mode", value=mode)])

    def tick(self) -> None:
        raise NotImplementedError

    def _peers(self, request: Any, response: Any) -> Any:
        known = self.get_node_names_and_namespaces()
        response.message = " ".join(name for name, where in known if where == self.get_namespace())
        return response


class Nav2Server(StandIn):
    """In the mode `inactive` it rejects goals and aborts those it has, but its actions still show.

    Its lifecycle state says so only a moment after the aborts.
    """

    def __init__(self, name: str, **parameters: Any) -> None:
        super().__init__(name, **parameters)
        self._actions: list[GoalSlots] = []
        self.create_service(GetState, "~/get_state", self._get_state)

    def action(self, kind: Any, name: str) -> GoalSlots:
        self._actions.append(GoalSlots(self, kind, name, self.admit))
        return self._actions[-1]

    async def admit(self, request: Any) -> bool:
        return self.mode != "inactive"

    def _get_state(self, request: Any, response: Any) -> Any:
        settled = time.monotonic() - DEACTIVATE_S
        idle = all(not each.newest and each.finished < settled for each in self._actions)
        off = self.mode == "inactive" and idle
        response.current_state.id = (
            State.PRIMARY_STATE_INACTIVE if off else State.PRIMARY_STATE_ACTIVE
        )
        return response


class Mover(Nav2Server):
    """A server that publishes straight to `cmd_vel`, for a robot that can slide sideways."""

    def __init__(self, name: str, **parameters: Any) -> None:
        super().__init__(name, **parameters)
        self.at: tuple[float, float] | None = None
        self._yaw = 0.0
        self._cmd_vel = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Odometry, "odom", self._on_odom, qos_profile_sensor_data)

    def running(self, goals: GoalSlots) -> Any:
        """The request to work on now, after any cancel, pause or preemption has been seen to."""
        if goals.cancelled or (goals.newest and self.mode == "inactive"):
            goals.end_all()
            self.stand()
        goals.promote()
        return goals.current and goals.current.request

    def approach(self, end: tuple[float, float], speed: float, tolerance: float) -> bool:
        """Command one step toward `end`. Returns whether the robot is there."""
        if self.at is None:
            return False
        dx, dy = end[0] - self.at[0], end[1] - self.at[1]
        if (distance := math.hypot(dx, dy)) <= tolerance:
            self.stand()
            return True
        twist, bearing = Twist(), math.atan2(dy, dx) - self._yaw
        speed = min(speed, 0.3 + 3.0 * distance)
        twist.linear.x, twist.linear.y = speed * math.cos(bearing), speed * math.sin(bearing)
        self._cmd_vel.publish(twist)
        return False

    def stand(self) -> None:
        self._cmd_vel.publish(Twist())

    def _on_odom(self, message: Any) -> None:
        pose = message.pose.pose
        self.at = pose.position.x, pose.position.y
        self._yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
