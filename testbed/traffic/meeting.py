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
    """In every fourth pair the two are alike, which is what makes them mirror each other."""
    dice = random.Random(seed)
    first = Variation.drawn(dice)
    twin = replace(first, offset=(0.0, 0.0))
    return (twin, twin) if seed % 4 == 0 else (first, Variation.drawn(dice))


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
    world, eyes = scene.world(), Sight(sight or SightSettings())
    places = {name: world.position(index) for name, index in world.names.exact.items()}
    with ExitStack() as stack:
        robots = []
        for (start, _), own in zip(scene.trips, variations, strict=True):
            # As in config/sim.yaml.
            steering = SteeringSettings(max_speed=own.speed, max_acceleration=1.5, max_turn_rate=2)
            node = {"mission.speed": 0.8, **(settings or {})}
            robots.append(
                stack.enter_context(closing(Simulation(world, None, node, steering=steering)))
            )
            robots[-1].robot.pose = Pose(
                *(a + b for a, b in zip(places[start], own.offset, strict=True))
            )
            robots[-1].sense()
        tracks = [[each.robot.pose.point] for each in robots]
        orders = {index: goal for index, (_, goal) in enumerate(scene.trips) if goal}
        ordered: dict[int, Mapping[str, Any]] = {}
        while len(ordered) < len(orders) or any(each.runner.state.running for each in robots):
            if robots[0].time > LONGEST_S:
                break
            for index, (each, own) in enumerate(zip(robots, variations, strict=True)):
                theirs = tracks[1 - index]
                other = Body(theirs[max(0, len(theirs) - 1 - own.lag_steps)], eyes.settings.radius)
                each.sensors.see_grid("occupancy", eyes.grid(tracks[index][-1], [other]))
                each.runner.poll()
                if index in orders.keys() - ordered.keys() and each.time >= own.delay_s:
                    ordered[index] = each.brain.call("execute", {"goal": orders[index]}, OPERATOR)
            for each, track in zip(robots, tracks, strict=True):
                each.step()
                track.append(each.robot.pose.point)
        ended = {i: robots[i].runner.find(ordered[i]["id"]) for i in sorted(ordered)}
    false_arrivals = sum(
        mission["state"] == "succeeded" and math.dist(tracks[i][-1], places[orders[i]]) > _ARRIVED
        for i, mission in ended.items()
    )
    return Outcome(list(ended.values()), tracks, 2 * eyes.settings.radius, false_arrivals)
