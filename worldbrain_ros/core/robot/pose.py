"""The robot's last pose, and whether it is still fresh."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose


class PoseTracker:
    """It needs no lock: a pose and its time are replaced together."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self.last: tuple[Pose, float] | None = None  # and when it came
        self.problem: Cause | None = None  # why a later one was unusable

    def take(self, pose: Pose, now: float) -> None:
        if all(abs(value) < 1e12 for value in (pose.x, pose.y, pose.yaw)):
            self.last, self.problem = (pose, now), None
        else:
            self.problem = Cause(Code.POSE_UNKNOWN, "The pose is not a finite number.")

    def fresh(self, now: float) -> Pose | None:
        last = self.last
        return last[0] if last and now - last[1] <= self._timeout_s else None

    def fault(self) -> Cause:
        """Why there is no fresh pose."""
        if problem := self.problem:
            return problem
        if self.last is None:
            return Cause(Code.POSE_UNKNOWN, "No pose has arrived.")
        reason = f"The pose is stale: no new one came for {self._timeout_s:g} s."
        return Cause(Code.POSE_STALE, reason)
