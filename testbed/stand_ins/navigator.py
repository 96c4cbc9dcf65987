"""A stand-in for Nav2's navigator: `python -m testbed.stand_ins.navigator`.

It keeps Nav2's rules for goals. A newer goal aborts the older, with no error code, unless it names
another behaviour tree: then it is the one aborted. A cancel takes a while, and aborts whatever
waits. A pose on `goal_pose` becomes a goal.

The controller does the driving, in a straight line. A goal that preempts is planned for only after
a lag. If the old path ends first, or someone cancels it, the goal is reported as reached. If the
controller refuses or drops the path, a recovery runs and the goal is aborted with no code.

Each goal that it accepts is echoed on `stand_in/goals`.
"""

import math
import time
from typing import Any, ClassVar

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point, PoseStamped
from nav2_msgs.action import BackUp, FollowPath, NavigateToPose
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from rclpy.task import Future

from testbed.stand_ins.server import Nav2Server, serve

CANCEL_S, PLAN_LAG_S, RESEND_S = 0.2, 0.3, 1.0
STUMBLE_S = 0.7  # into a goal, before which there is no abort without a code


class InnerGoal:
    """A goal that the navigator gives to another server."""

    def __init__(self, client: ActionClient, request: Any) -> None:
        self.request, self._client = request, client
        self.status: int | None = None  # once it has ended; a rejection counts as an abort
        self._handle: Any = None
        self._sent, self._abandoned = -math.inf, False

    def push(self) -> None:
        """Send it until it is answered, since discovery can lose the first answer."""
        due = self._handle is None and time.monotonic() > self._sent + RESEND_S
        if due and self._client.server_is_ready():
            self._sent = sent = time.monotonic()
            future = self._client.send_goal_async(self.request)
            future.add_done_callback(lambda done: sent == self._sent and self._answered(done))

    def cancel(self) -> None:
        self._abandoned = True
        if self._handle and self.status is None:
            self._handle.cancel_goal_async()

    def _answered(self, future: Any) -> None:
        self._handle = future.result()
        if not self._handle.accepted:
            self.status = GoalStatus.STATUS_ABORTED
            return
        result = self._handle.get_result_async()
        result.add_done_callback(lambda done: setattr(self, "status", done.result().status))
        if self._abandoned:
            self.cancel()


class Navigator(Nav2Server):
    MODES: ClassVar = {
        "drive": "have the controller drive to the goal",
        "hold": "keep the goal and stand still",
        "lag": "drive, but plan for no goal that preempts",
        "recover": "run one recovery, and then hold",
        "fail": "abort the running goal with `error_code`, and then hold",
        "busy": "accept and abort at once, as while another navigator runs",
        "inactive": "be paused",
        "dawdle": "hold, and finish no cancel until the mode changes",
        "hang": "leave goals and cancels as they are, and the controller driving",
        "hesitate": "leave a goal unanswered until the mode changes",
        "lie": "succeed without moving, and then hold",
    }

    def __init__(self) -> None:
        super().__init__("bt_navigator", error_code=0)
        self._goals = self.action(NavigateToPose, "navigate_to_pose")
        self._controller = ActionClient(self, FollowPath, "follow_path")
        self._behaviours = ActionClient(self, BackUp, "backup")
        self._path: InnerGoal | None = None
        self._recovery: InnerGoal | None = None
        self._planned_for: Any = None
        self._undecided: list[Future] = []
        self._cancelled_at = math.inf
        self._echo = self.create_publisher(PoseStamped, "stand_in/goals", 100)
        client = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self.create_subscription(
            PoseStamped,
            "goal_pose",
            lambda pose: client.send_goal_async(NavigateToPose.Goal(pose=pose)),
            10,
        )

    async def admit(self, request: Any) -> bool:
        if self.mode == "inactive":
            return False
        self._echo.publish(request.pose)
        if self.mode == "hesitate":
            self._undecided.append(Future())
            await self._undecided[-1]
        return True

    def tick(self) -> None:
        mode, goals = self.mode, self._goals
        while self._undecided and mode != "hesitate":
            self._undecided.pop(0).set_result(None)
        if mode == "busy" or self._trees_differ():
            goals.refuse_pending()
        if goals.newest is None or mode == "hang":
            return
        if goals.cancelled:
            self._cancelled_at = min(self._cancelled_at, time.monotonic())
        cancelled = mode != "dawdle" and time.monotonic() > self._cancelled_at + CANCEL_S
        if mode == "inactive" or cancelled:
            goals.refuse_pending()
            self._finish()
        elif self._cancelled_at < math.inf:
            self._halt()
        else:
            goals.promote()
            self._navigate(mode)

    def _trees_differ(self) -> bool:
        both = self._goals.current, self._goals.pending
        return all(both) and len({goal.request.behavior_tree for goal in both}) > 1

    def _navigate(self, mode: str) -> None:
        code, age = self.value("error_code"), time.monotonic() - self._goals.began
        if mode == "lie" or (mode == "fail" and (code or age > STUMBLE_S)):
            self._finish(mode == "lie", code)
            self.switch("hold")
        elif mode in ("drive", "lag"):
            self._follow(replan=mode == "drive" and age > PLAN_LAG_S)
        elif mode != "recover":
            self._halt()
        elif self._recovered():
            self.switch("hold")

    def _follow(self, replan: bool) -> None:
        goal, status = self._goals.current, self._path and self._path.status
        if status == GoalStatus.STATUS_ABORTED or self._recovery:
            if not self._behaviours.server_is_ready() or self._recovered():
                self._finish()
        elif status:
            self._finish(arrived=True)
        else:
            if self._path is None or (replan and self._planned_for is not goal):
                request = FollowPath.Goal(path=Path(poses=[goal.request.pose]))
                self._path, self._planned_for = InnerGoal(self._controller, request), goal
            self._path.push()

    def _recovered(self) -> bool:
        if self._recovery is None:
            self._halt()
            request = BackUp.Goal(target=Point(x=0.1), speed=0.3)
            self._recovery = InnerGoal(self._behaviours, request)
        self._recovery.push()
        return self._recovery.status is not None

    def _halt(self) -> None:
        for inner in filter(None, (self._path, self._recovery)):
            inner.cancel()
        self._path = self._recovery = None

    def _finish(self, arrived: bool = False, error_code: int = 0) -> None:
        self._halt()
        self._goals.finish(arrived, error_code=error_code)
        self._cancelled_at = math.inf


if __name__ == "__main__":
    serve(Navigator)
