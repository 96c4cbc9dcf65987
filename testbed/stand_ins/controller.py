"""A stand-in for Nav2's controller: `python -m testbed.stand_ins.controller`.

It drives straight to the end of its path, whether or not whoever sent that is still alive.

The last message on `speed_limit` sets its top speed, even to more than its own, and 0 lifts the
limit. The result is echoed on `stand_in/top_speed`. It stands in for the speed filter too: the
parameter `filter`, such as "0.5" or "40%", is published there once each time that it changes.
"""

from typing import Any, ClassVar

from nav2_msgs.action import FollowPath
from nav2_msgs.msg import SpeedLimit
from std_msgs.msg import Float64

from testbed.stand_ins.server import Mover, serve

TOLERANCE = 0.25
SPEEDS = {"crawl": 0.04, "stuck": 0.0}
_TOP = "FollowPath.desired_linear_vel"


class Controller(Mover):
    MODES: ClassVar = {
        "drive": "follow the path",
        "crawl": "follow it too slowly to reach its end within a test's deadline",
        "stuck": "keep the path and stand still",
        "inactive": "be paused",
        "forget": "drop the speed limit, as Humble's MPPI does when idle, and then be stuck",
        "deaf": "drive, with speed_limit_topic set to something else",
    }

    def __init__(self) -> None:
        plugins = {"controller_plugins": ["FollowPath"], _TOP: 3.0}
        super().__init__("controller_server", filter="0", **plugins)
        self._goals = self.action(FollowPath, "follow_path")
        self._limit, self._filtered = SpeedLimit(), "0"
        self._limits: Any = None
        self._filter = self.create_publisher(SpeedLimit, "speed_limit", 10)
        self._echo = self.create_publisher(Float64, "stand_in/top_speed", 100)

    def tick(self) -> None:
        self._tend_limits()
        if request := self.running(self._goals):
            end, top = request.path.poses[-1].pose.position, self._top_speed()
            if self.approach((end.x, end.y), min(top, SPEEDS.get(self.mode, top)), TOLERANCE):
                self._goals.finish(succeeded=True)

    def _tend_limits(self) -> None:
        if self.mode == "forget":
            self.switch("stuck")
            self._on_limit(SpeedLimit())
        if self.mode == "deaf" and self._limits:
            self.destroy_subscription(self._limits)
            self._limits = None
        elif self.mode != "deaf" and not self._limits:
            self._limits = self.create_subscription(SpeedLimit, "speed_limit", self._on_limit, 10)
        if (text := self.value("filter")) != self._filtered:
            self._filtered, value = text, float(text.rstrip("%"))
            self._filter.publish(SpeedLimit(percentage="%" in text, speed_limit=value))

    def _on_limit(self, limit: Any) -> None:
        self._limit = limit
        self._echo.publish(Float64(data=self._top_speed()))

    def _top_speed(self) -> float:
        own, limit = self.value(_TOP), self._limit.speed_limit
        return (own * limit / 100 if self._limit.percentage else limit) or own


if __name__ == "__main__":
    serve(Controller)
