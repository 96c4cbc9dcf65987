"""Changes to the active world. Each is stored and journalled before it takes effect."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from worldbrain_ros.core.constraints.keepouts import Closures, Site
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.recording.records import keep_world
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_store import ActiveWorld, WorldStore
from worldbrain_ros.store.forms.convert import dump

logger = logging.getLogger(__name__)
_WARM_UP_FROM = 1000  # edges


class WorldEditor:
    def __init__(
        self,
        world_store: WorldStore,
        storage: Storage,
        sensors: SensorState,
        knowledge_store: KnowledgeStore,
        carrier: Carrier | None,
        runner: MissionRunner | None,
    ) -> None:
        self._world_store, self._storage, self._sensors = world_store, storage, sensors
        self._knowledge_store, self._carrier, self._runner = knowledge_store, carrier, runner
        self.lock = threading.RLock()  # held to change the world, or to start a mission in it
        self._prepare(self.active)
        if self.active.notice:
            logger.warning("%s", self.active.notice)

    @property
    def active(self) -> ActiveWorld:
        return self._sensors.surroundings.active

    @property
    def world(self) -> World:
        return self._sensors.world

    @contextmanager
    def editing(self) -> Iterator[None]:
        """While this is held, no mission runs or starts."""
        with self.lock, self._runner.standing_still() if self._runner else nullcontext():
            yield

    def replace_world(
        self,
        world: World,
        caller: Caller,
        summary: str,
        site: Site | None = None,
        also: Callable[[], None] = lambda: None,
    ) -> None:
        """Call it inside `editing`. `also` runs in the transaction that stores the world."""
        active = self._world_store.edited(self.active, world, site or self.active.site)
        stored = keep_world(active.world, self._storage.journal)
        with self._storage.write():
            self._world_store.store_edits(active)
            also()
            data = {"world": stored, "site": dump(active.site)}
            self._storage.record("world", caller, summary, data)
        self._install(active)

    def choose(self, use_edits: bool, caller: Caller, summary: str) -> None:
        """Activate the stored edits, or the configured world."""
        with self.editing():
            with self._storage.write():
                self._world_store.choose(use_edits)
                active = self._world_store.load()
                data = {"world": keep_world(active.world, self._storage.journal)}
                self._storage.record("world", caller, summary, data)
            self._install(active)

    def set_closures(self, closures: Closures, caller: Caller, summary: str) -> None:
        """Call it with `lock` held. A running mission reroutes before it returns."""
        active = self._world_store.closed(self.active, closures)
        with self._storage.write():
            self._world_store.store_closures(active)
            self._storage.record("closures", caller, summary, {"closures": dump(closures)})
        self._install(active)

    def reload(self) -> None:
        """Take up edits that another process has stored, unless a robot is attached."""
        if self._runner is None and self._world_store.outdated:
            with self.lock:
                self._install(self._world_store.load())

    def _install(self, active: ActiveWorld) -> None:
        new_world = active.world is not self.world
        self._sensors.set_active_world(active)
        if new_world:
            self._prepare(active)
            if self._carrier:
                self._carrier.world_changed(active.world)
        if self._runner:
            self._runner.poll()

    def _prepare(self, active: ActiveWorld) -> None:
        self._knowledge_store.seed(active.world)
        for note in filter(None, (active.router.advice, *active.world.notes)):
            logger.warning("%s", note)
        if len(active.world.w) > _WARM_UP_FROM:
            threading.Thread(target=active.router.warm_up, name="warm-up", daemon=True).start()
