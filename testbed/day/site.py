"""A hospital floor and its robot, with a noisy gauge, obstacles, and a dock that can fail."""

from __future__ import annotations

import random
from itertools import product
from pathlib import Path

import numpy as np

from testbed.campaign.sensors import Gauge
from testbed.data import ROOT
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.messages import ActionReport
from worldbrain_ros.core.mission.state import Action
from worldbrain_ros.core.robot.steering import SteeringSettings, Velocity
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.sim.docker import SimDocker
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

SPACING, CELL = 8.0, 0.25  # metres
AT = {f"{'ABCD'[y]}{x + 1}": (x * SPACING, y * SPACING) for x, y in product(range(6), range(4))}
DOCKS = ["A1", "D6"]
EDGES = [
    (a, b)
    for a, b in product(AT, AT)
    if AT[b] == (AT[a][0] + SPACING, AT[a][1])
    or (AT[b] == (AT[a][0], AT[a][1] + SPACING) and a[1] in "1346")
]
# WorldBrain is left with its own defaults for the speed and the rate of charging.
TRUE_SPEED = 0.5
TRUE_CELL = CellSettings(percent_per_metre=0.35, charge_percent_per_second=2.5 / 60)
SETTINGS = {
    "actions_file": str(ROOT / "config" / "actions.yaml"),
    "timezone": "UTC",
    "docking.type": "nav2",
    "docking.duration_s": 2,
    "battery.auto_return": True,
    "battery.percent_per_metre": 0.25,
}


class Docker(SimDocker):
    broken = ""  # the dock that it cannot get onto
    failures = 0
    _missed: ActionReport | None = None

    def start(self, token: int, action: Action) -> None:
        if action.name == "dock" and action.place == self.broken:
            self._missed = ActionReport(token, "failed", "It did not see the dock.")
            self.failures += 1
        else:
            super().start(token, action)

    def update(self) -> ActionReport | None:
        missed, self._missed = self._missed, None
        return super().update() or missed


class Porter(Simulation):
    def __init__(self, state: Path, epoch: float, rng: random.Random) -> None:
        edges = [{"from": a, "to": b, "both": True} for a, b in EDGES]
        coord = {name: list(point) for name, point in AT.items()}
        spec = {"name": "floor", "nodes": list(AT), "coord": coord, "edges": edges, "docks": DOCKS}
        self._world, self._state = world_from_spec(parse_spec(spec)), state
        self.gauge, self.obstacles, self.lowest = Gauge(rng, "noisy", has_status=True), [], 100.0
        steering = SteeringSettings(max_speed=TRUE_SPEED)
        super().__init__(
            self._world, state, SETTINGS, cell=TRUE_CELL, steering=steering, epoch=epoch
        )
        self.actor = Docker(self.robot)

    @property
    def at(self) -> Point:
        return self.robot.pose.point

    def sense_battery(self) -> None:
        cell, loaded = self.robot.cell, self.robot.velocity != Velocity()
        self.lowest = min(self.lowest, cell.percent)
        if reading := self.gauge.report(self.time, cell.percent, loaded, cell.charging):
            self.sensors.see_battery(reading)

    def show_obstacles(self) -> None:
        cells = np.zeros((round(4 * SPACING / CELL), round(6 * SPACING / CELL)), dtype=np.int8)
        for x, y in self.obstacles:
            row, column = round((y + 2) / CELL), round((x + 2) / CELL)
            cells[row - 2 : row + 2, column - 2 : column + 2] = 100
        self.sensors.see_grid("occupancy", Grid(cells, CELL, Pose(-2, -2)))

    def restart(self, kill: bool) -> None:
        """A killed process writes nothing more. The follower halts when its heartbeat stops."""
        self.brain.runtime.storage.db.close() if kill else self.brain.close()
        self.halt(None)
        self.actor.cancel()
        self.performer.cancel()
        self.brain = Brain(self._world, self._state, SETTINGS, carrier=self)
        self.sensors, self.runner = self.brain.runtime.sensors, self.brain.runtime.runner
        self.sense_dock()
        self.sense()
        self.show_obstacles()
