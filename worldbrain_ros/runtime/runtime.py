"""Everything that an operation can reach."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.learning.knowledge import Knowledge, Travel
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.settings import Access, Settings
from worldbrain_ros.core.world.graph import World, default_world
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.mission_index import MissionIndexCache
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_store import ActiveWorld, WorldStore
from worldbrain_ros.store.database import Database

logger = logging.getLogger(__name__)
_WORTH_WARMING = 1000  # edges


class Runtime:
    def __init__(
        self,
        world: World | None,
        state_dir: Path | None,
        settings: Settings,
        carrier: Carrier | None,
    ) -> None:
        self.settings = settings
        self.carrier: Literal["none", "sim", "ros"] = carrier.kind if carrier else "none"
        self._carrier = carrier
        self.built_in_world = world is None
        self.changing = threading.RLock()  # held to start a mission or to change the world
        self.recent_audits: dict[str, Callable[[], dict[str, Any]]] = {}  # bundles, by digest
        self._applied: tuple[Knowledge, World, dict[int, float], Travel] | None = None
        self._costs: tuple[Costs, Costs] | None = None
        db = Database(state_dir)
        try:
            self.storage = Storage(db)
            self.knowledge_store = KnowledgeStore(self.storage)
            self.mission_index = MissionIndexCache(self.storage.missions)
            self.world_store = WorldStore(
                world or default_world(), settings, db, anchored=carrier is not None
            )
            self.sensors = SensorState(
                self.world_store.load(), settings, carrier.now if carrier else None
            )
            self._welcome(self.active)
            if self.active.notice:
                logger.warning("%s", self.active.notice)
            self.runner = (
                MissionRunner(
                    carrier,
                    self.sensors,
                    self.storage,
                    self.knowledge_store,
                    settings,
                    self.situation,
                )
                if carrier
                else None
            )
        except BaseException:
            db.close()
            raise

    @property
    def active(self) -> ActiveWorld:
        return self.sensors.surroundings.active

    @property
    def world(self) -> World:
        return self.active.world

    @property
    def knowledge(self) -> Knowledge:
        return self.knowledge_store.knowledge(self.world.name)

    @property
    def agent_access(self) -> Access:
        return self.settings.agent_access if self.carrier == "ros" else "edit"

    def situation(self) -> Situation:
        """How things stand, with what has been learned."""
        bare = self.sensors.situation()
        world, applied, costs = bare.world, self._applied, self._costs
        knowledge = self.knowledge_store.knowledge(world.name)
        if applied is None or applied[:2] != (knowledge, world):
            applied = (knowledge, world, *knowledge.applied_to(world, self.settings.cost.failure))
        risk, travel = applied[2:]
        if (
            costs is None
            or costs[0] is not bare.costs
            or (costs[1].risk is not risk and costs[1].risk != risk)
        ):
            costs = (bare.costs, replace(bare.costs, risk=risk) if risk else bare.costs)
        self._applied, self._costs = applied, costs
        return Situation(costs[1], bare.obstacles, bare.readings, travel, self.settings)

    def refresh(self) -> None:
        """Take in what the last mission taught, and what other processes have stored."""
        self.storage.catch_up()
        if self.storage.db.changed_elsewhere():
            self.knowledge_store.reload(self.world.name)
            if self.runner is None and self.world_store.outdated:
                with self.changing:
                    self.install(self.world_store.load())

    @contextmanager
    def editing(self) -> Iterator[None]:
        """While this is held, no mission runs or starts."""
        with self.changing, self.runner.standing_still() if self.runner else nullcontext():
            yield

    def install(self, active: ActiveWorld) -> None:
        new_world = active.world is not self.world
        self.sensors.set_active_world(active)
        if new_world:
            self._welcome(active)
            if self._carrier:
                self._carrier.world_changed(active.world)
        if self.runner:
            self.runner.poll()

    def close(self) -> None:
        if self.runner:
            self.runner.close()
        self.storage.db.close()

    def _welcome(self, active: ActiveWorld) -> None:
        self.knowledge_store.seed(active.world)
        for note in filter(None, (active.router.advice, *active.world.notes)):
            logger.warning("%s", note)
        if len(active.world.w) > _WORTH_WARMING:
            threading.Thread(target=active.router.warm_up, name="warm-up", daemon=True).start()
