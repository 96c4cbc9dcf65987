"""A brain and a simulated robot in one process, on a clock of their own."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from worldbrain_ros.brain import Brain
from worldbrain_ros.core.geometry import Pose, project
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.robot.battery import BatteryReading
from worldbrain_ros.core.robot.charging import CHARGING, DISCHARGING
from worldbrain_ros.core.robot.steering import Course, SteeringSettings, Velocity, steer
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.sim.docker import SimDocker
from worldbrain_ros.sim.link import SimLink
from worldbrain_ros.sim.performer import SimPerformer
from worldbrain_ros.sim.robot import CellSettings, SimRobot, dock_points, starting_point

STEP_S = 0.1


class Simulation:
    """Both the carrier and its driver. Time moves only in `step`.

    Unless it is `threaded`, the same calls give the same run.
    """

    kind: Literal["sim", "ros"] = "sim"
    reports_arrival = False
    followed = True

    def __init__(
        self,
        world: str | os.PathLike[str] | World | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | Settings | None = None,
        *,
        cell: CellSettings | None = None,
        steering: SteeringSettings | None = None,
        threaded: bool = False,
        shares_state: bool = False,
        epoch: float | None = None,
    ) -> None:
        self.label = "" if shares_state else "a simulator"
        self.threaded, self.time, self.driver = threaded, 0.0, self
        self.epoch = time.time() if epoch is None else epoch  # the wall clock when `time` is zero
        self.performer = SimPerformer(self.now)
        self.building = SimLink(self.now, self.relocate)
        self.steering = steering or SteeringSettings()
        self.course: Course | None = None
        self.speed_limit: float | None = None
        self._wheels = threading.Lock()  # a halt waits for the step under way
        self.brain = Brain(world, state_dir, settings, carrier=self)
        runtime = self.brain.runtime
        assert runtime.runner is not None
        self.sensors, self.runner = runtime.sensors, runtime.runner
        self.robot = SimRobot.placed_in(runtime.world, cell or CellSettings(), floor=self.floor)
        self.building.site.rebuild(runtime.world.building)
        docks_itself = runtime.settings.docking.type != "none"
        self.actor = SimDocker(self.robot) if docks_itself else None
        self._moving, self._closing = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self.sense_dock()
        self.sense()

    @property
    def floor(self) -> str:
        return self.sensors.surroundings.active.floor

    def relocate(self, floor: str, pose: Pose | None) -> None:
        """Its pose is exact, so on a new floor's map it is where it is told that it is."""
        world = self.sensors.world
        self.robot.cell.docks = dock_points(world, floor)
        self.robot.pose = pose or Pose(*starting_point(world, floor))

    def now(self) -> float:
        return self.time

    def wall(self) -> float:
        return self.epoch + self.time

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        leg = legs[0]
        self.course = Course(
            leg.start, leg.end, legs[1].end if len(legs) > 1 else None, leg.heading
        )

    def halt(self, pose: Pose | None) -> None:
        with self._wheels:
            self.course, self.robot.velocity = None, Velocity()

    def limit_speed(self, metres_per_second: float | None) -> None:
        self.speed_limit = metres_per_second

    def mission_changed(self) -> None:
        pass

    def world_changed(self, world: World) -> None:
        """The chargers follow the docks. A world that is nowhere near the robot moves it there."""
        self.robot.cell.docks = dock_points(world, self.floor)
        self.building.site.rebuild(world.building)
        starts, ends = np.r_[world.xy, world.xy[world.src]], np.r_[world.xy, world.xy[world.dst]]
        _, gaps = project(self.robot.pose.point, starts, ends)
        if not (gaps <= self.brain.runtime.settings.mission.join_distance).any():
            with self._moving:
                self.robot.pose = Pose(*starting_point(world, self.floor))
                self.sense()

    def step(self, seconds: float = STEP_S) -> None:
        with self._moving:
            self.move(seconds)
            self.time += seconds
            report = self.actor.update() if self.actor else None
            if client := self.brain.runtime.building:
                self.building.update(seconds, client)
            self.sense_dock()
            self.sense()
        if report:
            self.runner.send(report)
        if performed := self.performer.update():
            self.brain.runtime.performed(performed)
        self.runner.poll()

    def move(self, seconds: float) -> None:
        with self._wheels:
            robot, command = self.robot, Velocity()
            if course := self.course:
                command = steer(
                    robot.pose, course, robot.velocity, seconds, self.steering, self.speed_limit
                )
            elif self.actor:
                command = self.actor.velocity(seconds)
            robot.advance(command, seconds)

    def sense(self) -> None:
        self.sensors.see_pose(self.robot.pose)
        self.sense_battery()

    def sense_dock(self) -> None:
        if self.actor:
            self.sensors.see_dock(self.actor.docked)

    def sense_battery(self) -> None:
        cell = self.robot.cell
        status = CHARGING if cell.charging else DISCHARGING
        self.sensors.see_battery(
            BatteryReading(charge=cell.percent, capacity=100.0, voltage=12.0, status=status)
        )

    def run_until_idle(self, most_seconds: float = 3600.0) -> None:
        """Step until no mission is running."""
        deadline = self.time + most_seconds
        while self.runner.state.running:
            if self.time > deadline:
                raise TimeoutError(
                    f"A mission still runs after {most_seconds:g} simulated seconds."
                )
            self.step()

    def run_in_background(self, speed: float) -> None:
        """Step in a thread, at `speed` times real time or as near as the machine allows."""

        def run() -> None:
            due, seconds = time.monotonic(), STEP_S * min(1.0, speed)
            while not self._closing.wait(max(0.0, due - time.monotonic())):
                due = max(due, time.monotonic() - 0.05) + seconds / speed
                self.step(seconds)

        self._thread = threading.Thread(target=run, name="simulation", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        self.brain.close()
