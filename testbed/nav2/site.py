"""One running Nav2 and its robot, which scene after scene can use."""

import uuid
from contextlib import ExitStack
from pathlib import Path

from testbed.nav2 import floor
from testbed.nav2.client import LETHAL, Nav2
from testbed.nav2.robot import Robot
from testbed.nav2.scene import Scene
from testbed.nav2.servers import Servers
from testbed.probe import Probe, until


class Site(ExitStack):
    """It has a namespace of its own, since killed nodes stay on the graph for a while."""

    def __init__(self, folder: Path, scan_timeout_s: float) -> None:
        super().__init__()
        self.folder, self._scan_timeout_s = folder, scan_timeout_s
        self.spoiled = self._started = False
        self.probe = Probe(f"r{uuid.uuid4().hex[:8]}")
        self.callback(self.probe.close)
        self.robot = self.probe.between_callbacks(Robot, self.probe)
        self.nav2 = self.probe.between_callbacks(Nav2, self.probe)
        self.servers = self.enter_context(Servers(folder, self.probe.namespace, scan_timeout_s))
        self._read: dict[Path, int] = {}

    def suits(self, scene: Scene) -> bool:
        # The docking server remembers its dock in odom, so a robot lifted off it is still docked.
        unfit = self.spoiled or self.servers.dead() or self.robot.on_dock
        return not unfit and scene.scan_timeout_s == self._scan_timeout_s

    def prepare(self, scene: Scene) -> None:
        """Returns with Nav2 idle, the robot at the start, and no other scene in the costmaps."""
        self.spoiled = True  # Unless all of this works.
        if self._started:
            self._come_to_rest()
            self.robot.enter(scene)
        else:
            self.servers.start()
            self.robot.enter(scene)
            assert not self.servers.dead(), f"exited at once: {self.servers.dead()}"
            self.nav2.manage("STARTUP")
            self._started = True
        self.nav2.select(scene.controller)
        self.nav2.clear_costmaps()
        self._await_costmap()
        self.spoiled = False

    def new_logs(self) -> str:
        """What the servers have written since the last call."""
        parts = []
        for log in sorted(self.folder.glob("*.log")):
            text = log.read_text(errors="replace")
            if new := text[self._read.get(log, 0) :]:
                parts.append(f"--- {log}\n{new}")
            self._read[log] = len(text)
        return "".join(parts)

    def _come_to_rest(self) -> None:
        for action in self.nav2.busy():
            self.nav2.cancel(action)
        until(lambda: not self.nav2.busy() and self.robot.still_for(0.2), "Nav2 to be idle")

    def _await_costmap(self) -> None:
        walls = floor.covered(self.robot.walls)
        solid = floor.covered([*self.robot.walls, *self.robot.boxes], margin=0.1)

        def is_true() -> bool:
            if not self.nav2.costmaps:
                return False
            lethal = self.nav2.costmaps[-1] == LETHAL
            return bool(lethal[walls].all() and not lethal[~solid].any())

        until(is_true, "a costmap of this scene")
