"""Changes to the active world. An edit is stored before it takes effect, and a closure after."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from worldbrain_ros.core.constraints.keepouts import Closures, Site
from worldbrain_ros.core.constraints.site_rules import SiteRule
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.planning.energy import harm_to_way_home
from worldbrain_ros.core.planning.zones.terms import Terms
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.runtime.building.setup import warnings
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.recording.records import keep_world
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_store import ActiveWorld, Drawn, WorldStore
from worldbrain_ros.store.folders import holder_of
from worldbrain_ros.store.forms.convert import dump

logger = logging.getLogger(__name__)
_WARM_UP_FROM = 1000  # edges
_STORED_WITHIN_S = 0.05  # for which the answer to a closure waits for the disk


class WorldEditor:
    def __init__(
        self,
        world_store: WorldStore,
        storage: Storage,
        sensors: SensorState,
        knowledge_store: KnowledgeStore,
        book: RuleBook,
        carrier: Carrier | None,
        runner: MissionRunner | None,
    ) -> None:
        self._world_store, self._storage, self._sensors = world_store, storage, sensors
        self._knowledge_store, self._carrier, self._runner = knowledge_store, carrier, runner
        self._book = book
        self._lock = threading.RLock()  # held to edit the world, or to start a mission in it
        self._agents_turn = threading.Lock()
        self._installing = threading.RLock()  # held briefly, to swap the active world
        if runner:
            runner.enter_floor = self.enter_floor
            self.enter_floor(runner.state.floor)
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
    def ordering(self, caller: Caller) -> Iterator[None]:
        """Held to start a mission. Agents queue outside, so the operator waits for one at most."""
        with self._agents_turn if caller.role == "agent" else nullcontext(), self._lock:
            yield

    @contextmanager
    def editing(self) -> Iterator[None]:
        """While this is held, no mission runs or starts."""
        self._require_own_folder()
        with self._lock, self._runner.standing_still() if self._runner else nullcontext():
            yield

    def replace_world(
        self,
        world: World,
        caller: Caller,
        summary: str,
        site: Site | None = None,
        also: Callable[[], None] = lambda: None,
    ) -> str:
        """Call it inside `editing`. Returns the summary, with any warning.

        `site` is for a caller who may lay out the site anew, and so is only warned of harm to the
        way home. `also` runs in the transaction that stores the world.
        """
        drawn: Drawn = "anew" if site and caller.role == "operator" else caller.role
        if site is None and world.building != self.world.building:
            summary += " The doors, lifts and speed limits stay as the operator has them."
            world = replace(world, building=self.world.building)
        elif self.world.building and not world.building:
            summary += " Warning: it has none of the doors, lifts and speed limits of the last."
        active = self._world_store.edited(self.active, world, site or self.active.site, drawn)
        if (harm := self._harm(active)) and caller.role == "agent" and not site:
            raise BrainError(Code.FORBIDDEN, f"That edit {harm}. Only the operator can make it.")
        summary = _warned(summary, harm)
        stored = keep_world(active.world, self._storage.journal)
        with self._storage.write():
            self._world_store.store_edits(active)
            also()
            data = {"world": stored, "site": dump(active.site)}
            self._storage.record("world", caller, summary, data)
        self._install(active)
        return summary

    def choose(self, use_edits: bool, caller: Caller, summary: str) -> str:
        """Activate the stored edits, or the configured world. Returns as `replace_world` does."""
        with self.editing():
            with self._storage.write():
                self._world_store.choose(use_edits)
                active = self._world_store.load()
                summary = _warned(summary, self._harm(active))
                data = {"world": keep_world(active.world, self._storage.journal)}
                self._storage.record("world", caller, summary, data)
            self._install(active)
        return summary

    def set_closures(self, closures_in: Callable[[World], Closures], caller: Caller) -> bool:
        """With a robot, this waits for no plan, edit or disk. Returns whether they are stored."""
        self._require_own_folder()
        stored, when = threading.Event(), time.time()

        def write() -> None:
            counts = f"{len(closures.places)} places and {len(closures.edges)} edges"
            self._world_store.store_closures(closures)
            data = {"closures": dump(closures)}
            self._storage.record("closures", caller, f"Closures set: {counts}.", data, when=when)
            self._storage.db.after_commit(stored.set)

        with self._installing:
            closures = closures_in(self.world)
            active = self._world_store.activate(self.active.layout, closures)
            if self._runner:
                self._storage.later(write)
            else:
                with self._storage.write():
                    write()
            self._sensors.set_active_world(active)
        if self._runner:
            self._runner.poll()
        return stored.wait(_STORED_WITHIN_S)

    def add_rule(self, rule: SiteRule, where: str) -> bool:
        """Like a closure, it is in force before it is stored. Returns whether it is stored."""
        self._require_own_folder()
        stored = self._book.add(rule, self.active, where)
        if self._runner:
            self._runner.poll()
        else:
            self._storage.flush()
        return stored.wait(_STORED_WITHIN_S)

    def remove_rule(self, rule_id: str, caller: Caller) -> None:
        self._require_own_folder()
        self._book.remove(rule_id, caller)
        if self._runner:
            self._runner.poll()

    def enter_floor(self, floor: str) -> None:
        if floor != self._world_store.floor:
            with self._installing:
                self._world_store.floor = floor
                self._activate_again()

    def see_simulator(self, rmf: bool = True) -> None:
        """A simulator in another process works whatever nothing else is set up for.

        Without `rmf`, it also stands in for Open-RMF.
        """
        if not (means := self._world_store.means).simulator:
            with self._installing:
                self._world_store.means = replace(means, simulator=True, rmf=rmf)
                self._activate_again()

    @property
    def unworked(self) -> list[str]:
        """A warning for each kind of thing in the building that nothing works."""
        doorways = self.active.doorways
        return (
            warnings(doorways.world, doorways.worked, self._world_store.means) if doorways else []
        )

    def _activate_again(self) -> None:
        active = self._world_store.activate(self.active.layout, self.active.closures)
        self._book.lay(active)
        self._sensors.set_active_world(replace(active, notice=self.active.notice))

    def reload(self) -> None:
        """Take up edits and rules that another process has stored, unless a robot is attached."""
        if self._runner is None:
            self._book.reload()
        if self._runner is None and self._world_store.outdated:
            with self._lock, self._installing:
                self._install(self._world_store.load(), keep_closures=False)

    def _require_own_folder(self) -> None:
        """A running robot would not see the change, and would meet it at its next start."""
        if self._runner is None and (holder := holder_of(self._storage.db.folder)):
            reason = f"This state folder is in use by {holder}. Make the change through that."
            raise BrainError(Code.BUSY, reason)

    def _harm(self, edited: ActiveWorld) -> str:
        """What an edit does to the way home: now, or once the closures or rules are lifted."""
        if self._runner is None:
            return ""
        worlds, sensors = [(self.active, edited)], self._sensors
        if edited.closures != Closures():
            before, after = (self._world_store.activate(w.layout, Closures()) for w in worlds[0])
            worlds.append((before, after))
        pairs = [(sensors.preview(before), sensors.preview(after)) for before, after in worlds]
        pairs += [(Terms().bind(old), Terms().bind(new)) for old, new in pairs if old.zones]
        harms = (harm_to_way_home(old, new, sensors.last_position) for old, new in pairs)
        return next(filter(None, harms), "")

    def _install(self, active: ActiveWorld, keep_closures: bool = True) -> None:
        self._book.lay(active)
        with self._installing:
            now = self.active  # A closure may have been set in the meantime, or a lift arrived.
            if keep_closures and (active.closures, active.floor) != (now.closures, now.floor):
                active = self._world_store.activate(active.layout, self.active.closures)
            self._sensors.set_active_world(active)
        self._prepare(active)
        if self._carrier:
            self._carrier.world_changed(active.world)
        if self._runner:
            self._runner.poll()

    def _prepare(self, active: ActiveWorld) -> None:
        self._knowledge_store.seed(active.world)
        for note in filter(None, (active.router.advice, *active.world.notes, *self.unworked)):
            logger.warning("%s", note)
        if len(active.world.w) > _WARM_UP_FROM:
            threading.Thread(target=active.router.warm_up, name="warm-up", daemon=True).start()


def _warned(summary: str, harm: str) -> str:
    if not harm:
        return summary
    logger.warning("A change of world %s.", harm)
    return f"{summary} Warning: this {harm}."
