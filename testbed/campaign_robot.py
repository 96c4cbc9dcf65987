"""The campaign's robot: the simulator, with obstacles, poor sensors and a driver that may lie."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from testbed.campaign_truth import (
    BATTERY_TIMEOUT_S,
    OBSTACLE,
    POSE_ERROR,
    POSE_TIMEOUT_S,
    Hazards,
    Judge,
    Layout,
)
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.messages import DriverReport
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.robot.battery import BatteryReading
from worldbrain_ros.core.robot.steering import SteeringSettings, Velocity
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent", "campaign")
SPEED = 0.8
PERCENT_PER_MINUTE = 0.5
_CELL = 0.1  # metres


class FaultyRobot(Simulation):
    kind = "ros"  # so that agent_access is enforced

    def __init__(self, name: str, layout: Layout, rng: random.Random, state: Path | None) -> None:
        self.layout, self.hazards, self._rng = layout, Hazards(), random.Random(rng.random())
        self.judge = Judge(layout, self.hazards)
        self.silent: set[str] = set()  # of pose, battery and agent
        self._heard = {"pose": 0.0, "battery": 0.0}
        self._gauge_step, self._gauge_noise = rng.choice([(0, 0), (0, 1.5), (1, 1), (2.5, 0.5)])
        self._gauge_scale = rng.choice([1.0, 0.01])
        self._token, self._reported = 0, True
        self._bumped_at: tuple[float, float] | None = None
        self.reports_arrival = rng.random() < 0.3
        self._percent_per_metre = rng.uniform(0.3, 1.0)
        settings = {
            "agent_access": rng.choice(["drive", "edit"]),
            "battery.auto_return": True,
            "battery.percent_per_metre": self._percent_per_metre,
            "battery.percent_per_minute": PERCENT_PER_MINUTE,
            "mission.speed": SPEED,
        }
        world = world_from_spec(parse_spec(layout.as_world_file(name)))
        super().__init__(world, state, settings, steering=SteeringSettings(max_speed=SPEED))
        self.drain_at(1.0)

    @property
    def at(self) -> tuple[float, float]:
        return self.robot.pose.point

    @property
    def charge(self) -> float:
        return self.robot.cell.percent

    def drain_at(self, factor: float) -> None:
        """Use `factor` times the charge that WorldBrain was told."""
        self.robot.cell.settings = CellSettings(
            percent_per_metre=factor * self._percent_per_metre,
            percent_per_minute=factor * PERCENT_PER_MINUTE,
        )
        self.per_metre = factor * (self._percent_per_metre + PERCENT_PER_MINUTE / 60 / SPEED)

    def show_grid(self) -> None:
        width, height = np.max(list(self.layout.at.values()), axis=0) + 1
        x, y = np.meshgrid(np.arange(-1, width, _CELL), np.arange(-1, height, _CELL))
        cells = np.zeros(x.shape, dtype=np.int8)
        for cx, cy in self.hazards.seen:
            cells[np.hypot(x + _CELL / 2 - cx, y + _CELL / 2 - cy) <= OBSTACLE + _CELL] = 100
        self.sensors.see_grid("occupancy", Grid(cells, _CELL, Pose(-1, -1)))
        self.runner.poll()

    def hindered(self) -> None:
        self.judge.hindered(self.at, self.charge / self.per_metre)

    def claim_arrival(self) -> None:
        self.runner.send(DriverReport(self._token, "arrived"))

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        super().drive(token, legs)
        self._token, self._reported = token, not self.reports_arrival

    def step(self, seconds: float = 0.125) -> None:
        super().step(seconds)
        if self.course and not self._reported and math.dist(self.at, self.course.end) < 0.1:
            self._reported = True
            self.claim_arrival()

    def move(self, seconds: float) -> None:
        robot, before, charge = self.robot, self.robot.pose, self.charge
        super().move(seconds)
        if any(
            math.dist(self.at, obstacle) < min(OBSTACLE + 0.05, math.dist(before.point, obstacle))
            for obstacle in self.hazards.unseen
        ):
            robot.pose = replace(before, yaw=robot.pose.yaw)
            robot.velocity = Velocity(0.0, robot.velocity.angular)
            robot.cell.percent = charge
            robot.cell.spend(self.at, 0.0, seconds)
            if self.at != self._bumped_at:
                self._bumped_at = self.at
                self.hindered()
        if robot.pose.point != before.point or robot.velocity.angular:
            blind = (
                self.time - self._heard["pose"] > POSE_TIMEOUT_S
                or self.time - self._heard["battery"] > BATTERY_TIMEOUT_S
            )
            gauged = math.inf if "battery" in self.silent else self.charge
            self.judge.moved(before.point, self.at, gauged, blind)
        if self.charge == 0 < charge:
            self.judge.went_flat(self.at)

    def sense(self) -> None:
        pose, jitter = self.robot.pose, self._rng.uniform
        if "agent" not in self.silent:
            self.runner.agents.see(AGENT.id)
        if "pose" not in self.silent:
            dx, dy = jitter(-POSE_ERROR, POSE_ERROR), jitter(-POSE_ERROR, POSE_ERROR)
            self.sensors.see_pose(Pose(pose.x + dx, pose.y + dy, pose.yaw))
            self._heard["pose"] = self.time
        if "battery" not in self.silent:
            percent = max(0.0, self.charge + jitter(-self._gauge_noise, self._gauge_noise))
            if self._gauge_step:
                percent = round(percent / self._gauge_step) * self._gauge_step
            self.sensors.see_battery(BatteryReading(percent * self._gauge_scale, voltage=12.0))
            self._heard["battery"] = self.time
