"""What the error in a NavigateToPose result says about the edge. Humble's result has no fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# No cause: a preempted or undelivered goal, or a tree whose 20 ms wait for a server ran out.
_NO_CAUSE = (0, 1, 2, 9000)
# The robot or Nav2 is at fault, and would be on any edge.
_FAULTS = {
    101: "invalid controller",
    102: "TF error",
    107: "the local costmap is stale or the controller is slow; check the lidar",
    201: "invalid planner",
    202: "TF error",
    203: "the robot is off the map; check its localisation",
    205: "the robot is inside an obstacle; check its localisation",
    207: "the global costmap is stale or the planner is slow; check the lidar",
    9001: "its behaviour tree did not load",
    9002: "TF error",
}


@dataclass(frozen=True)
class Abort:
    code: int | None
    message: str

    @classmethod
    def of(cls, result: Any) -> Abort:
        return cls(getattr(result, "error_code", None), getattr(result, "error_msg", "")[:200])

    @property
    def unexplained(self) -> bool:
        return self.code is None or self.code in _NO_CAUSE

    @property
    def is_fault(self) -> bool:
        return self.code in _FAULTS

    @property
    def by_planner(self) -> bool:
        return 200 <= (self.code or 0) < 300

    @property
    def detail(self) -> str:
        """In brackets, to follow a sentence."""
        words = [self.code and f"error {self.code}", self.message or _FAULTS.get(self.code or 0)]
        return f" ({': '.join(map(str, filter(None, words)))})" if any(words) else ""
