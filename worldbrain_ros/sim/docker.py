"""The simulated robot's docking: it creeps forward onto the contacts, and backs off them."""

from __future__ import annotations

import math
from dataclasses import dataclass

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.mission.messages import ActionReport
from worldbrain_ros.core.mission.state import Action
from worldbrain_ros.core.robot.steering import Velocity
from worldbrain_ros.sim.robot import SimRobot

_METRES, _SPEED = 0.2, 0.1
_PLAY = 0.02  # metres that the robot can move and stay on the contacts


@dataclass
class _Manoeuvre:
    token: int
    action: Action
    metres_left: float = _METRES


class SimDocker:
    """A robot that starts at a dock starts docked."""

    def __init__(self, robot: SimRobot) -> None:
        self._robot = robot
        self._manoeuvre: _Manoeuvre | None = None
        at = robot.pose.point
        self._contacts: Point | None = at if at in robot.cell.docks else None
        robot.cell.connected = self.docked

    @property
    def docked(self) -> bool:
        contacts = self._contacts
        return contacts is not None and math.dist(self._robot.pose.point, contacts) <= _PLAY

    def start(self, token: int, action: Action) -> None:
        needed = self.docked != (action.name == "dock")
        self._manoeuvre = _Manoeuvre(token, action, _METRES * needed)

    def cancel(self) -> None:
        self._manoeuvre = None

    def velocity(self, seconds: float) -> Velocity:
        if (manoeuvre := self._manoeuvre) is None or seconds <= 0:
            return Velocity()
        metres = min(manoeuvre.metres_left, _SPEED * seconds)
        manoeuvre.metres_left -= metres
        return Velocity((metres if manoeuvre.action.name == "dock" else -metres) / seconds)

    def update(self) -> ActionReport | None:
        """Call it after each step. Returns the report of a manoeuvre that has ended."""
        report, manoeuvre = None, self._manoeuvre
        if manoeuvre and manoeuvre.metres_left <= 0:
            self._manoeuvre, report = None, ActionReport(manoeuvre.token, "succeeded")
            self._contacts = self._robot.pose.point if manoeuvre.action.name == "dock" else None
        self._robot.cell.connected = self.docked
        return report
