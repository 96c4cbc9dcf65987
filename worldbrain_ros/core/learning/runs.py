"""What is recorded about driving, and learned from."""

from __future__ import annotations

from dataclasses import dataclass

from worldbrain_ros.core.world.graph import Transition


@dataclass(frozen=True)
class Run:
    """One observed attempt at one edge. The conditions are those at its start."""

    mission: str
    transition: Transition
    success: bool
    metres: float  # the edge's straight-line length
    seconds: float | None  # None unless the whole edge was driven
    charge: float | None  # percent used; None likewise, or without a gauge. Gauges are noisy
    occupancy: float | None  # 0 to 100 around the place it leads to, if a grid shows that
    battery: float | None  # percent
    hour: int  # local time of day, 0 to 23


@dataclass(frozen=True)
class PastMission:
    """A mission that drove and has ended. The conditions are those at its start."""

    id: str
    state: str  # succeeded, failed or stopped
    code: str
    path: tuple[str, ...]  # the places it reached, then those it still meant to
    occupancy: float | None  # around the first place it drove to
    battery: float | None
    hour: int
