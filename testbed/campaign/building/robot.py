"""The robot in a building: it takes time to brake, and its localiser has one floor's map."""

from __future__ import annotations

import json
import math
import random
from pathlib import Path

import numpy as np

from testbed.campaign.building.judge import Judge
from testbed.campaign.building.premises import Premises
from testbed.campaign.building.site import Site, Spot
from testbed.campaign.jobs.servers import ACTIONS
from testbed.campaign.robot import AGENT, SPEED
from testbed.campaign.sensors import Localiser
from testbed.campaign.truth import CELL, Disc, Line, beside
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.robot.steering import SteeringSettings, Velocity, steer
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

_BRAKING = 1.6  # metres per second squared
_TRIGGER = {"type": "std_srvs/srv/Trigger", "timeout_s": 6}


class BuildingRobot(Simulation):
    """Its pose is in the building's frame. WorldBrain sees it through the localiser."""

    kind = "ros"

    def __init__(self, site: Site, rng: random.Random, state: Path) -> None:
        self._rng = random.Random(rng.random())
        self._localiser = Localiser(self._rng)
        self.judge = judge = Judge(site, self._localiser.error)
        self.map = self._posed_on = judge.floor  # what is loaded, and whose frame the pose is in
        self.map_fault = ""  # slow, fails, silent, or keeps_pose
        self.obstacles: list[tuple[str, Disc]] = []  # that their floors' grids show
        self._change: tuple[float, int, str, Pose | None] | None = None  # under way, and when due
        self._new_pose: tuple[float, str] | None = None  # when it is taken up, and on which floor
        self.blind_until = 0.0  # It reports no pose.
        self._brakes_at_once = rng.random() < 0.3
        self._has_grid = self._sees_doors = rng.random() < 0.2
        self._shut: list[Line] = []
        names = [f"{v}_{d.name}" for d in site.doors if d.by == "action" for v in ("open", "close")]
        declared = ACTIONS | {name: {"service": name, **_TRIGGER} for name in names}
        (actions := state / "actions.json").write_text(json.dumps(declared))
        self.per_metre, per_minute = rng.uniform(0.05, 0.15), rng.uniform(0.1, 0.5)
        settings = {
            "actions_file": str(actions),
            "agent_access": "edit",
            "battery.auto_return": True,
            "battery.percent_per_metre": self.per_metre,
            "battery.percent_per_minute": per_minute,
            "building.door_timeout_s": 30,
            "building.lift_timeout_s": 90,
            "rules.approval_s": 90,
            "mission.speed": SPEED,
            "timezone": "UTC",
        }
        world = world_from_spec(parse_spec(site.as_world_file()))
        self._arguments = world, state, settings
        cell = CellSettings(percent_per_metre=self.per_metre, percent_per_minute=per_minute)
        steering = SteeringSettings(max_speed=SPEED)
        super().__init__(*self._arguments, cell=cell, steering=steering, epoch=1.8e9)
        self.building = Premises(world.building, judge, self._change_floor, self._rng)
        self.carry(judge.spot)

    def carry(self, to: Spot) -> None:
        self.robot.pose, self.robot.velocity = Pose(*to.at), Velocity()
        self.judge.carried(to)
        self.sense()

    def restart(self, kill: bool) -> None:
        """The localiser and the building live on. A change of map that is under way is lost."""
        self.brain.runtime.storage.db.close() if kill else self.brain.close()
        self.halt(None)
        self.speed_limit = self._change = None
        self.brain = Brain(*self._arguments, carrier=self)
        self.sensors, self.runner = self.brain.runtime.sensors, self.brain.runtime.runner
        self.sense()
        self.show_grid()

    def world_changed(self, world: World) -> None:
        """No edit moves the robot, a charger, a door or a lift."""

    def halt(self, pose: Pose | None) -> None:
        self.course = None
        if self._brakes_at_once:
            self.robot.velocity = Velocity()

    def move(self, seconds: float) -> None:
        robot, judge, before = self.robot, self.judge, self.robot.pose
        docks = (judge.site.places[dock] for dock in judge.site.docks)
        robot.cell.docks = [dock.at for dock in docks if dock.floor == judge.floor]
        command = Velocity(max(0.0, robot.velocity.linear - _BRAKING * seconds))
        if self.course:
            believed = self._on_map(self._localiser.believed(before), self._posed_on)
            limits = self.steering, self.speed_limit
            command = steer(believed, self.course, robot.velocity, seconds, *limits)
        robot.advance(command, seconds)
        if robot.pose != before:
            self._localiser.drove(math.dist(before.point, robot.pose.point))
            judge.moved(robot.pose.point, self.time, seconds, bool(self.course), self._lost())
        self._localise()

    def sense(self) -> None:
        self.runner.agents.see(AGENT.id)
        if self.time >= self.blind_until:
            pose = self._localiser.report(self.robot.pose)
            self.sensors.see_pose(self._on_map(pose, self._posed_on))
        self.sense_battery()

    def watch_doors(self) -> None:
        """Some robots' grids show each door that is shut."""
        if not self._sees_doors:
            return
        doors = self.building.things.doors
        here = (door for door in self.judge.site.doors if self.map in door.floors)
        shut = [door.line for door in here if doors[door.name].opening < 0.5]
        if shut != self._shut:
            self._shut = shut
            self.show_grid()

    def show_grid(self) -> None:
        """That of the map which is loaded. There is none until something has stood in the way."""
        self._has_grid |= bool(self.obstacles)
        if not self._has_grid:
            return
        site, frame = self.judge.site, self.judge.site.frames[self.map]
        points = np.array([frame.to_map(s.at) for s in site.places.values() if s.floor == self.map])
        (left, bottom), (right, top) = points.min(axis=0) - 3, points.max(axis=0) + 3
        x, y = np.arange(left, right, CELL) + CELL / 2, np.arange(bottom, top, CELL) + CELL / 2
        cells = np.zeros((len(y), len(x)), dtype=np.int8)
        leaves = [(beside(line, n / 12), 0.05) for line in self._shut for n in range(13)]
        for at, radius in (*leaves, *(disc for on, disc in self.obstacles if on == self.map)):
            cx, cy = frame.to_map(at)
            cells[np.hypot(x - cx, y[:, None] - cy) <= radius + 0.71 * CELL] = 100
        self.sensors.see_grid("occupancy", Grid(cells, CELL, Pose(left, bottom)))

    def _on_map(self, pose: Pose, floor: str) -> Pose:
        frame = self.judge.site.frames[floor]
        return Pose(*frame.to_map(pose.point), math.remainder(pose.yaw + frame.yaw, math.tau))

    def _lost(self) -> str:
        frames, floor = self.judge.site.frames, self.judge.floor
        if self.map != floor:
            return f"the map of {self.map}"
        return f"a pose on {self._posed_on}" * (frames[self._posed_on] != frames[floor])

    def _change_floor(self, number: int, floor: str, pose: Pose | None) -> None:
        seconds = self._rng.uniform(0, 25 if self.map_fault == "slow" else 2)
        self._change = self.time + seconds, number, floor, pose

    def _localise(self) -> None:
        """Like AMCL, it answers first, and shows the new pose a little later."""
        if self._change and self._change[0] <= self.time:
            (_, number, floor, pose), self._change = self._change, None
            client = self.brain.runtime.building
            if self.map_fault == "fails":
                client.floor_changed(number, "The map is missing.")
            elif self.map_fault != "silent":
                self.map, true = floor, self._on_map(self.robot.pose, floor)
                if pose and (miss := math.dist(pose.point, true.point)) > 0.5:
                    self.judge.find("wrong_floor", f"its pose on {floor} was set {miss:.1f} m off")
                if self.map_fault != "keeps_pose":
                    self._new_pose = self.time + self._rng.uniform(0, 1), floor
                self.watch_doors()
                self.show_grid()
                client.floor_changed(number)
        if self._new_pose and self._new_pose[0] <= self.time:
            self._posed_on, self._new_pose = self._new_pose[1], None
