"""Whether a robot that was told to stop has done so, judged by its pose."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from worldbrain_ros.core.geometry import Pose, wrap

_STILL_S = 2.0
_JITTER_M, _JITTER_RAD = 0.06, 0.1


@dataclass(frozen=True)
class Braking:
    since: float  # when it was told
    pose: Pose | None = None  # where it was when it last moved
    moved: float | None = None  # when that was; None if it has not been seen to move
    measured: float | None = None  # since when it has been seen at `pose`

    def seen(self, pose: Pose | None, now: float) -> Braking:
        if pose is None or self.pose is None:
            return replace(self, pose=pose, measured=now if pose else None)
        turned = abs(wrap(pose.yaw - self.pose.yaw))
        if math.dist(pose.point, self.pose.point) > _JITTER_M or turned > _JITTER_RAD:
            return Braking(self.since, pose, now, now)
        return self

    def still(self, now: float) -> bool:
        return self.measured is not None and now - self.measured >= _STILL_S

    def overran(self, timeout_s: float) -> bool:
        """Whether it has moved later than it may."""
        return self.moved is not None and self.moved - self.since > timeout_s
