"""The campaign's robot: the simulator, with obstacles, poor sensors and a driver that may lie."""

from __future__ import annotations

import json
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from testbed.campaign.jobs.servers import ACTIONS
from testbed.campaign.judge import Judge
from testbed.campaign.rules.judge import RuleJudge
from testbed.campaign.sensors import POSE_TIMEOUT_S, Gauge, Localiser
from testbed.campaign.truth import CELL, GAUGE_ERROR, Disc, Layout, Point
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.messages import ActionReport, DriverReport
from worldbrain_ros.core.mission.state import Action
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.robot.steering import SteeringSettings, Velocity, steer
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.docker import SimDocker
from worldbrain_ros.sim.robot import CellSettings, SimRobot
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent", "campaign")
SPEED = 0.8
_EPOCH = 1.8e9
_PERCENT_PER_MINUTE = 0.5
_MOST_WEAR = 2.0  # times the drain that WorldBrain is told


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

    def __init__(self, layout: Layout, rng: random.Random, state: Path) -> None:
        noise = random.Random(rng.random())
        self.gauge, self._localiser = Gauge(noise), Localiser(noise)
        has_to_dock, self.reports_arrival = rng.random() < 1 / 3, rng.random() < 0.3
        # Slow and sagging gauges are fitted only to batteries that last over 300 m.
        self._told = rng.uniform(0.1, 0.3 if self.gauge.kind in ("slow", "sagging") else 1.0)
        lag = self.gauge.period_s * SPEED * self._told * _MOST_WEAR
        self.judge = Judge(layout, has_to_dock, self._localiser.error, GAUGE_ERROR + 1 + 2 * lag)
        self.rules = RuleJudge(self.judge.find, self._localiser.error)
        self.silent: set[str] = set()  # of pose, battery and agent
        self._pose_heard, self._token, self._reported = 0.0, 0, True
        self._bumped_at: Point | None = None
        self._state, self._name = state, "site"
        (actions := state / "actions.json").write_text(json.dumps(ACTIONS))
        self.settings = {
            "actions_file": str(actions),
            "agent_access": rng.choice(["drive", "edit", "edit"]),
            "battery.auto_return": True,
            "battery.percent_per_metre": self._told,
            "battery.percent_per_minute": _PERCENT_PER_MINUTE,
            "docking.type": "nav2" if has_to_dock else "none",
            "mission.speed": SPEED,
            "mission.max_replans": 8 if "FAR" in layout.at else 50,
            "timezone": "UTC",
            "occupancy.costmap": rng.random() < 0.25,
        }
        steering = SteeringSettings(max_speed=SPEED)
        super().__init__(self._world(), state, self.settings, steering=steering, epoch=_EPOCH)
        self.actor = FaultyDocker(self.robot, noise) if has_to_dock else None
        self.wear(1.0)
        self._driven_at = self.per_metre  # the drain when it last drove

    @property
    def start(self) -> Point:
        """Where a trip would begin: at the dock's place, for a robot that has to undock."""
        if not (self.actor and self.actor.docked):
            return self.at
        return min(self.judge.site.chargers, key=lambda dock: math.dist(dock, self.at))

    @property
    def at(self) -> Point:
        return self.robot.pose.point

    @property
    def charge(self) -> float:
        return self.robot.cell.percent

    def wear(self, factor: float) -> None:
        """Use `factor` times the charge that WorldBrain was told."""
        self.robot.cell.settings = CellSettings(
            percent_per_metre=factor * self._told,
            percent_per_minute=factor * _PERCENT_PER_MINUTE,
            charge_percent_per_second=0.2,
        )
        self.per_metre = factor * (self._told + _PERCENT_PER_MINUTE / 60 / SPEED)

    def carry(self, to: Point) -> None:
        self.robot.pose = Pose(*to, self.robot.pose.yaw)
        self.judge.carried(to)
        self.rules.carried(to)
        self.sense_dock()
        self.sense()
        self.runner.poll()

    def show_grids(self) -> None:
        hazards = self.judge.hazards
        self.sensors.see_grid("occupancy", self._grid(hazards.seen, hazards.unknown))
        self.judge.has_grid = True
        if hazards.masked or "keepout_mask" in self.sensors.surroundings.obstacles.grids:
            self.sensors.see_grid("keepout_mask", self._grid(hazards.masked))
        self.runner.poll()

    def hindered(self) -> None:
        self.judge.hindered(self.at, self.charge / self.per_metre)

    def claim_arrival(self) -> None:
        self.runner.send(DriverReport(self._token, "arrived"))

    def another_brain(self) -> Brain:
        return Brain(self._world(), self._state, self.settings, carrier=self)

    def restart(self, kill: bool, rename: bool) -> None:
        """A killed process writes nothing more. The follower halts when its heartbeat stops."""
        self.brain.runtime.storage.db.close() if kill else self.brain.close()
        self.halt(None)
        self.speed_limit = None
        if self.actor:
            self.actor.cancel()
        self.performer.replies.clear()
        self._name += "+" * rename
        self.brain = self.another_brain()
        self.sensors, self.runner = self.brain.runtime.sensors, self.brain.runtime.runner
        self.gauge.forget()
        self.sense_dock()
        self.sense()
        self.show_grids()

    def world_changed(self, world: World) -> None:
        """No edit moves the robot or a charger."""

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        super().drive(token, legs)
        self._token, self._reported = token, not self.reports_arrival

    def step(self, seconds: float = 0.125) -> None:
        super().step(seconds)
        believed = self._localiser.believed(self.robot.pose).point
        if self.course and not self._reported and math.dist(believed, self.course.end) < 0.1:
            self._reported = True
            self.claim_arrival()

    def move(self, seconds: float) -> None:
        robot, before, charge = self.robot, self.robot.pose, self.charge
        if self.course:
            believed = self._localiser.believed(before)
            limits = self.steering, self.speed_limit
            robot.advance(steer(believed, self.course, robot.velocity, seconds, *limits), seconds)
        else:
            super().move(seconds)
        if any(
            math.dist(self.at, centre) < min(radius + 0.05, math.dist(before.point, centre))
            for centre, radius in self.judge.hazards.unseen
        ):
            robot.pose = replace(before, yaw=robot.pose.yaw)
            robot.velocity = Velocity(0.0, robot.velocity.angular)
            robot.cell.percent = charge
            robot.cell.spend(self.at, 0.0, seconds)
            if self.at != self._bumped_at:
                self._bumped_at = self.at
                self.hindered()
        if self.at != before.point or robot.velocity.angular:
            self._localiser.drove(math.dist(self.at, before.point))
            if self._driven_at != self.per_metre:
                self.judge.worn(self.at, charge / self._driven_at, charge / self.per_metre)
                self._driven_at = self.per_metre
            # Docking steers by the dock, and needs no pose.
            lost = self.course is not None and self.time - self._pose_heard > POSE_TIMEOUT_S
            gauged = math.inf if "battery" in self.silent else self.charge
            self.judge.moved(before.point, self.at, gauged, lost or self.gauge.stale(self.time))
            mission = self.runner.state.running
            self.rules.moved(
                before.point, self.at, self.time, seconds, mission.order.id if mission else ""
            )
        if self.charge == 0 < charge:
            self.judge.went_flat(self.at)

    def sense(self) -> None:
        robot, cell = self.robot, self.robot.cell
        on_charger = self.actor.docked if self.actor else cell.charging
        self.judge.stands(self.at, on_charger, self.charge, not self.runner.state.running)
        if "agent" not in self.silent:
            self.runner.agents.see(AGENT.id)
        if "pose" not in self.silent:
            self.sensors.see_pose(self._localiser.report(robot.pose))
            self._pose_heard = self.time
        loaded = robot.velocity != Velocity()
        if "battery" not in self.silent and (
            reading := self.gauge.report(self.time, self.charge, loaded, cell.charging)
        ):
            self.sensors.see_battery(reading)

    def _world(self) -> World:
        return world_from_spec(parse_spec(self.judge.site.as_world_file(self._name)))

    def _grid(self, discs: Sequence[Disc], unknown: Sequence[Disc] = ()) -> Grid:
        """Every cell that a disc touches is marked."""
        points = np.array(list(self.judge.site.at.values()))
        (left, bottom), (right, top) = points.min(axis=0) - 4, points.max(axis=0) + 4
        x, y = np.arange(left, right, CELL) + CELL / 2, np.arange(bottom, top, CELL) + CELL / 2
        cells = np.zeros((len(y), len(x)), dtype=np.int8)
        for value, some in ((-1, unknown), (100, discs)):
            for (cx, cy), radius in some:
                cells[np.hypot(x - cx, y[:, None] - cy) <= radius + 0.71 * CELL] = value
        return Grid(cells, CELL, Pose(left, bottom))
