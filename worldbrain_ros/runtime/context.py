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
from worldbrain_ros.runtime.knowledge_store import Memory
from worldbrain_ros.runtime.mission.runner import Pilot
from worldbrain_ros.runtime.mission_index import Precedents
from worldbrain_ros.runtime.sensors import Senses
from worldbrain_ros.runtime.storage import Ledger
from worldbrain_ros.runtime.world_store import Atlas, Chart
from worldbrain_ros.store.database import Database

logger = logging.getLogger(__name__)
_WORTH_WARMING = 1000  # edges


class Context:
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
            self.ledger = Ledger(db)
            self.memory = Memory(self.ledger)
            self.precedents = Precedents(self.ledger.missions)
            self.atlas = Atlas(world or default_world(), settings, db, anchored=carrier is not None)
            self.senses = Senses(self.atlas.load(), settings, carrier.now if carrier else None)
            self._welcome(self.chart)
            if self.chart.notice:
                logger.warning("%s", self.chart.notice)
            self.pilot = (
                Pilot(carrier, self.senses, self.ledger, self.memory, settings, self.situation)
                if carrier
                else None
            )
        except BaseException:
            db.close()
            raise

    @property
    def chart(self) -> Chart:
        return self.senses.surroundings.chart

    @property
    def world(self) -> World:
        return self.chart.world

    @property
    def knowledge(self) -> Knowledge:
        return self.memory.knowledge(self.world.name)

    @property
    def agent_access(self) -> Access:
        return self.settings.agent_access if self.carrier == "ros" else "edit"

    def situation(self) -> Situation:
        """How things stand, with what has been learned."""
        bare = self.senses.situation()
        world, applied, costs = bare.world, self._applied, self._costs
        knowledge = self.memory.knowledge(world.name)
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
        return Situation(costs[1], bare.ground, bare.readings, travel)

    def refresh(self) -> None:
        """Take in what the last mission taught, and what other processes have stored."""
        self.ledger.catch_up()
        if self.ledger.db.changed_elsewhere():
            self.memory.reload(self.world.name)
            if self.pilot is None and self.atlas.outdated:
                with self.changing:
                    self.install(self.atlas.load())

    @contextmanager
    def editing(self) -> Iterator[None]:
        """While this is held, no mission runs or starts."""
        with self.changing, self.pilot.standing_still() if self.pilot else nullcontext():
            yield

    def install(self, chart: Chart) -> None:
        new_world = chart.world is not self.world
        self.senses.set_chart(chart)
        if new_world:
            self._welcome(chart)
            if self._carrier:
                self._carrier.world_changed(chart.world)
        if self.pilot:
            self.pilot.tick()

    def close(self) -> None:
        if self.pilot:
            self.pilot.close()
        self.ledger.db.close()

    def _welcome(self, chart: Chart) -> None:
        self.memory.seed(chart.world)
        for note in filter(None, (chart.router.advice, *chart.world.notes)):
            logger.warning("%s", note)
        if len(chart.world.w) > _WORTH_WARMING:
            threading.Thread(target=chart.router.warm_up, name="warm-up", daemon=True).start()
