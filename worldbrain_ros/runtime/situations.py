"""Combines the sensors with what has been learned, into the input of a decision."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.learning.knowledge import Knowledge, Travel
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.sensors import SensorState


class SituationBuilder:
    """Reuses its Costs until a rule or a risk changes, since searches cache arrays on them."""

    def __init__(self, sensors: SensorState, knowledge_store: KnowledgeStore) -> None:
        self._sensors, self._knowledge_store = sensors, knowledge_store
        self._applied: tuple[Knowledge, World, dict[int, float], Travel] | None = None
        self._costs: tuple[Costs, Costs] | None = None  # without risk, and with it

    def current(self) -> Situation:
        sensed = self._sensors.situation()
        world, settings, applied, costs = sensed.world, sensed.settings, self._applied, self._costs
        knowledge = self._knowledge_store.knowledge(world.name)
        if applied is None or applied[:2] != (knowledge, world):
            applied = (knowledge, world, *knowledge.applied_to(world, settings.cost.failure))
        risk, travel = applied[2:]
        if (
            costs is None
            or costs[0] is not sensed.costs
            or (costs[1].risk is not risk and costs[1].risk != risk)
        ):
            costs = (sensed.costs, replace(sensed.costs, risk=risk) if risk else sensed.costs)
        self._applied, self._costs = applied, costs
        return replace(sensed, costs=costs[1], travel=travel)
