"""A stand-in for Nav2's controller: `python -m testbed.stand_ins.controller`.

It drives straight to the end of its path, whether or not whoever sent that is still alive.
"""

from typing import ClassVar

from nav2_msgs.action import FollowPath

from testbed.stand_ins.server import Mover, serve

TOLERANCE = 0.25
SPEEDS = {"drive": 3.0, "crawl": 0.04, "stuck": 0.0}


class Controller(Mover):
    MODES: ClassVar = {
        "drive": "follow the path",
        "crawl": "follow it too slowly to reach its end within a test's deadline",
        "stuck": "keep the path and stand still",
        "inactive": "be paused",
    }

    def __init__(self) -> None:
        super().__init__("controller_server")
        self._goals = self.action(FollowPath, "follow_path")

    def tick(self) -> None:
        if request := self.running(self._goals):
            end = request.path.poses[-1].pose.position
            if self.approach((end.x, end.y), SPEEDS[self.mode], TOLERANCE):
                self._goals.finish(succeeded=True)


if __name__ == "__main__":
    serve(Controller)
