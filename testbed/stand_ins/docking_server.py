"""A stand-in for Nav2's docking server: `python -m testbed.stand_ins.docking_server`.

Its database has one dock, CHARGE, whose charger lies 0.6 m along -x from the origin. It has several
plugins, so undocking needs a type. It never sets `success`, whose default is true, and so a failure
shows only in the goal's status. Undocking a robot that is not docked is aborted with no code.

Each goal that it accepts is echoed on `stand_in/dockings`, as JSON.
"""

import json
import math
from typing import Any, ClassVar

from nav2_msgs.action import DockRobot, UndockRobot
from std_msgs.msg import String

from testbed.stand_ins.server import Mover, serve

STAGING, CHARGER, CONTACT = (0.0, 0.0), (-0.6, 0.0), 0.1
_NOT_IN_DATABASE, _NOT_VALID, _NOT_DETECTED = 901, 902, 904


class DockingServer(Mover):
    MODES: ClassVar = {
        "drive": "dock and undock",
        "stuck": "keep the goal and stand still",
        "blind": "fail to see the dock",
        "inactive": "be paused",
    }

    def __init__(self) -> None:
        super().__init__("docking_server")
        self._docks = self.action(DockRobot, "dock_robot")
        self._docks.offer(DockRobot.Goal(dock_id="CHARGE", navigate_to_staging_pose=False))
        self._undocks = self.action(UndockRobot, "undock_robot")
        self._leaving: Any = None
        self._echo = self.create_publisher(String, "stand_in/dockings", 100)

    async def admit(self, request: Any) -> bool:
        if self.mode == "inactive":
            return False
        docking = ("dock_id", "use_dock_id", "navigate_to_staging_pose")
        names = ("dock_type",) if isinstance(request, UndockRobot.Goal) else docking
        self._echo.publish(String(data=json.dumps({n: getattr(request, n) for n in names})))
        return True

    def tick(self) -> None:
        speed = 0.0 if self.mode == "stuck" else 1.0
        if request := self.running(self._docks):
            self._dock(request, speed)
        if (request := self.running(self._undocks)) and self.at:
            self._undock(request, speed)

    def _dock(self, request: Any, speed: float) -> None:
        if not request.use_dock_id or request.dock_id != "CHARGE":
            self._docks.finish(error_code=_NOT_IN_DATABASE)
        elif self.mode == "blind":
            self._docks.finish(error_code=_NOT_DETECTED)
        elif self.approach(CHARGER, speed, CONTACT / 2):
            self._docks.finish(succeeded=True)

    def _undock(self, request: Any, speed: float) -> None:
        if request.dock_type != "charger":
            self._undocks.finish(error_code=_NOT_VALID)
        elif request is not self._leaving and math.dist(self.at, CHARGER) > CONTACT:
            self._undocks.finish()
        else:
            self._leaving = request
            if self.approach(STAGING, speed, CONTACT / 2):
                self._undocks.finish(succeeded=True)


if __name__ == "__main__":
    serve(DockingServer)
