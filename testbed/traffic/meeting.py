"""One scene, stepped in this process, and its verdict."""

import math
import random
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from testbed.traffic.scenes import Scene
from worldbrain_ros.core.geometry import Point, Pose, distance_to_segment
from worldbrain_ros.core.robot.steering import SteeringSettings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.runtime.caller import OPERATOR
from worldbrain_ros.sim.sight import Body, Sight, SightSettings
from worldbrain_ros.sim.simulation import STEP_S, Simulation

LONGEST_S = 3600.0
_ARRIVED = 0.25  # metres from the goal, by the true position


@dataclass(frozen=True)
class Variation:
    """What differs between runs, for one robot. The default makes two robots identical."""

    offset: Point = (0.0, 0.0)  # from its place, at the start
    speed: float = 1.0
    delay_s: float = 0.0  # before its order
    lag_steps: int = 1  # by which its view of the other is out of date

    @classmethod
    def drawn(cls, dice: random.Random) -> "Variation":
        offset = dice.uniform(-0.3, 0.3), dice.uniform(-0.3, 0.3)
        return cls(offset, dice.uniform(0.3, 1.0), dice.uniform(0, 3), dice.randint(0, 3))


def pair(seed: int) -> tuple[Variation, Variation]:
    """In every tenth pair the two are alike, which is what makes them mirror each other."""
    dice = random.Random(seed)
    first = Variation.drawn(dice)
    twin = replace(first, offset=(0.0, 0.0))
    return (twin, twin) if seed % 10 == 0 else (first, Variation.drawn(dice))


@dataclass
class Outcome:
    missions: list[Mapping[str, Any]]  # as each ended, for the robots that had an order
    tracks: list[list[Point]] = field(repr=False)
    touching: float  # the distance between centres at which the bodies touch
    false_arrivals: int

    @property
    def gaps(self) -> list[float]:
        """The least distance between the bodies during each step. Below zero, they overlap."""
        apart = [(a[0] - b[0], a[1] - b[1]) for a, b in zip(*self.tracks, strict=True)]
        return [distance_to_segment((0, 0), *step) - self.touching for step in pairwise(apart)]

    @property
    def seconds(self) -> float:
        return (len(self.tracks[0]) - 1) * STEP_S

    @property
    def verdict(self) -> str:
        if min(self.gaps) <= 0:
            return "collided"
        if all(m["state"] == "succeeded" for m in self.missions) and not self.false_arrivals:
            return "finished"
        ended = all(m["state"] != "running" and m["code"] and m["reason"] for m in self.missions)
        return "failed clearly" if ended and not self.false_arrivals else "wrong"


def meet(
    scene: Scene,
    variations: tuple[Variation, Variation] = (Variation(), Variation()),
    sight: SightSettings | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Outcome:
    """The bodies have no bumper: only a brain's own halt or detour keeps them apart."""
    world, sensor = scene.world(), Sight(sight or SightSettings())
    with ExitStack() as stack:
        one, two = robots = [
            stack.enter_context(closing(_Robot(world, *trip, own, settings or {})))
            for trip, own in zip(scene.trips, variations, strict=True)
        ]
        while (one.busy or two.busy) and one.time < LONGEST_S:
            one.look(sensor, two)
            two.look(sensor, one)
            one.step()
            two.step()
        sent = [robot for robot in robots if robot.goal]
        return Outcome(
            [robot.mission for robot in sent],
            [one.track, two.track],
            2 * sensor.settings.radius,
            sum(robot.arrived_falsely for robot in sent),
        )


class _Robot(Simulation):
    """It starts facing its goal, and has the settings of config/sim.yaml but for its speed."""

    def __init__(
        self, world: World, start: str, goal: str | None, own: Variation, node: Mapping[str, Any]
    ) -> None:
        steering = SteeringSettings(max_speed=own.speed, max_acceleration=1.5, max_turn_rate=2)
        super().__init__(world, None, {"mission.speed": 0.8, **node}, steering=steering)
        self.goal, self._own, self._mission_id = goal, own, ""
        at, self._target = (world.xy[world.names.exact[name]] for name in (start, goal or start))
        east, north = self._target - at
        self.robot.pose = Pose(*(at + own.offset).tolist(), math.atan2(north, east))
        self.track, self._seen = [self.robot.pose.point], []
        self.sense()

    @property
    def busy(self) -> bool:
        return bool(self.runner.state.running or (self.goal and not self._mission_id))

    @property
    def mission(self) -> Mapping[str, Any]:
        return self.runner.find(self._mission_id)

    @property
    def arrived_falsely(self) -> bool:
        off = math.dist(self.track[-1], self._target)
        return self.mission["state"] == "succeeded" and off > _ARRIVED

    def look(self, sensor: Sight, other: "_Robot") -> None:
        """As sim_carrier does: each step while the other is in sight, else once a second."""
        body = Body(other.track[-1 - self._own.lag_steps :][0], sensor.settings.radius)
        saw, self._seen = self._seen, sensor.visible(self.track[-1], [body])
        if saw or self._seen or len(self.track) % 10 == 0:
            self.sensors.see_grid("occupancy", sensor.grid(self.track[-1], self._seen))
            self.runner.poll()

    def step(self, seconds: float = STEP_S) -> None:
        if self.goal and not self._mission_id and self.time >= self._own.delay_s:
            self._mission_id = self.brain.call("execute", {"goal": self.goal}, OPERATOR)["id"]
        super().step(seconds)
        self.track.append(self.robot.pose.point)
