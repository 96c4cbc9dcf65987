"""The campaign's robot: the simulator, with obstacles, poor sensors and a driver that may lie."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from testbed.campaign_truth import (
    OBSTACLE,
    POSE_ERROR,
    POSE_TIMEOUT_S,
    Hazards,
    Judge,
    Layout,
    battery_timeout_s,
)
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.messages import ActionReport, DriverReport
from worldbrain_ros.core.mission.state import Action
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.robot.battery import BatteryReading
from worldbrain_ros.core.robot.steering import SteeringSettings, Velocity
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.docker import SimDocker
from worldbrain_ros.sim.robot import CellSettings, SimRobot
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent", "campaign")
SPEED = 0.8
PERCENT_PER_MINUTE = 0.5
_CELL = 0.1  # metres


class FaultyDocker(SimDocker):
    """It misses the dock one time in four, but never three times in a row."""

    def __init__(self, robot: SimRobot, rng: random.Random) -> None:
        super().__init__(robot)
        self._rng, self._misses = rng, 0
        self._missed: ActionReport | None = None

    def start(self, token: int, action: Action) -> None:
        if action.name == "dock" and self._misses < 2 and self._rng.random() < 0.25:
            self._missed, self._misses = ActionReport(token, "failed", "Missed."), self._misses + 1
        else:
            self._misses = 0
            super().start(token, action)

    def update(self) -> ActionReport | None:
        missed, self._missed = self._missed, None
        return super().update() or missed


class FaultyRobot(Simulation):
    kind = "ros"  # so that agent_access is enforced

    def __init__(self, name: str, layout: Layout, rng: random.Random, state: Path | None) -> None:
        self.layout, self.hazards, self._rng = layout, Hazards(), random.Random(rng.random())
        has_to_dock = self._rng.random() < 1 / 3
        self.judge = Judge(layout, self.hazards, has_to_dock)
        self.silent: set[str] = set()  # of pose, battery and agent
        self._pose_heard, self._battery_heard = 0.0, [0.0]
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
            "docking.type": "nav2" if has_to_dock else "none",
            "mission.speed": SPEED,
        }
        world = world_from_spec(parse_spec(layout.as_world_file(name)))
        super().__init__(world, state, settings, steering=SteeringSettings(max_speed=SPEED))
        self.actor = FaultyDocker(self.robot, self._rng) if has_to_dock else None
        self.drain_at(1.0)

    @property
    def start(self) -> tuple[float, float]:
        """Where a trip would begin: at the dock's place, for a robot that has to undock."""
        if not (self.actor and self.actor.docked):
            return self.at
        return min(self.robot.cell.docks, key=lambda dock: math.dist(dock, self.at))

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
            # Docking steers by the dock, and needs no pose.
            lost = self.course is not None and self.time - self._pose_heard > POSE_TIMEOUT_S
            heard = self._battery_heard
            blind = lost or self.time - heard[-1] > battery_timeout_s(heard)
            gauged = math.inf if "battery" in self.silent else self.charge
            self.judge.moved(before.point, self.at, gauged, blind)
        if self.charge == 0 < charge:
            self.judge.went_flat(self.at)

    def sense(self) -> None:
        pose, jitter = self.robot.pose, self._rng.uniform
        self.judge.on_charger = self.actor.docked if self.actor else self.robot.cell.charging
        if "agent" not in self.silent:
            self.runner.agents.see(AGENT.id)
        if "pose" not in self.silent:
            dx, dy = jitter(-POSE_ERROR, POSE_ERROR), jitter(-POSE_ERROR, POSE_ERROR)
            self.sensors.see_pose(Pose(pose.x + dx, pose.y + dy, pose.yaw))
            self._pose_heard = self.time
        if "battery" not in self.silent:
            percent = max(0.0, self.charge + jitter(-self._gauge_noise, self._gauge_noise))
            if self._gauge_step:
                percent = round(percent / self._gauge_step) * self._gauge_step
            self.sensors.see_battery(BatteryReading(percent * self._gauge_scale, voltage=12.0))
            if self.time > self._battery_heard[-1]:
                self._battery_heard = [*self._battery_heard[-3:], self.time]
