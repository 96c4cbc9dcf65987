"""A stand-in for Nav2's behaviour server: `python -m testbed.stand_ins.behaviours`.

It serves `backup`, to the navigator's recoveries and to anyone else. Backward is along -x.
"""

from typing import Any, ClassVar

from geometry_msgs.msg import Point
from nav2_msgs.action import BackUp

from testbed.stand_ins.server import Mover, serve


class Behaviours(Mover):
    MODES: ClassVar = {
        "drive": "back up",
        "stuck": "keep the goal and stand still",
        "inactive": "be paused",
    }

    def __init__(self) -> None:
        super().__init__("behavior_server")
        self._goals = self.action(BackUp, "backup")
        self._goals.offer(BackUp.Goal(target=Point(x=100.0), speed=0.2))
        self._served: Any = None
        self._end = 0.0, 0.0

    def tick(self) -> None:
        if not (request := self.running(self._goals)) or self.at is None:
            return
        if request is not self._served:
            self._served, self._end = request, (self.at[0] - abs(request.target.x), self.at[1])
        if self.approach(self._end, request.speed * (self.mode == "drive"), 0.03):
            self._goals.finish(succeeded=True)


if __name__ == "__main__":
    serve(Behaviours)
