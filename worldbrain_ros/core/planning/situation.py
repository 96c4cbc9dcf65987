"""The inputs of a decision: what was asked, and how things stood."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import Costs, Rule, caller_rules, failure_rules, rule
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Transition, World


@dataclass(frozen=True)
class Order:
    """Where to go. As a mission advances, its order shrinks to what is left to do."""

    id: str
    goal: str | None  # None asks for the cheapest dock
    via: tuple[str, ...] = ()
    hard: tuple[str, ...] = ()
    soft: tuple[str, ...] = ()
    caller: str = "operator"
    agent: str = ""  # the bridge whose presence the mission depends on, if any
    request_id: str = ""
    avoid: tuple[Transition, ...] = ()  # edges that have failed on this mission
    underway: bool = False  # the mission has had a plan, so this is a replan


@dataclass(frozen=True)
class Readings:
    """The robot's own state. A value that is missing or stale is None."""

    pose: Pose | None = None
    battery: float | None = None
    battery_low: bool = False
    drain: float = 0.0  # percent per metre, as measured since the battery was charged
    faults: tuple[Cause, ...] = ()  # why the robot must not drive


@dataclass(frozen=True, eq=False)
class Situation:
    costs: Costs  # under the robot's and the operator's rules
    obstacles: Obstacles
    readings: Readings
    travel: Travel
    settings: Settings

    @property
    def world(self) -> World:
        return self.costs.world

    @property
    def floor(self) -> str:
        """The floor that the robot is on."""
        return self.obstacles.floor

    @property
    def homeward(self) -> Costs:
        """The costs for a direct trip to a dock, which the battery rule does not bind."""
        return self.costs.without("battery").plus(_undrivable(self.world))

    def costs_for(self, order: Order) -> Costs:
        """The costs for driving an order, the battery rule aside."""
        asked = caller_rules(self.world, order.hard, order.soft)
        return self.homeward.plus(asked + failure_rules(self.world, order.avoid))


@lru_cache(maxsize=1)
def _undrivable(world: World) -> tuple[Rule, ...]:
    """The edges that can be reasoned over but not driven."""
    unplaced = np.flatnonzero(np.isnan(world.metres))
    rules = rule("closed", "coordinates", "one of its ends has no coordinates", unplaced)
    if world.floors:
        lifts = np.flatnonzero(world.changes_floor)
        rules += rule("closed", "floor", "the robot cannot change floor", lifts)
    return rules
