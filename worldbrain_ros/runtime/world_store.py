"""The world in force: the configured one, or stored edits of it, under the operator's closures."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from worldbrain_ros.core.constraints.keepouts import (
    Anchor,
    Closures,
    Site,
    closed_edge_rule,
    keepout_rules,
    sized,
)
from worldbrain_ros.core.constraints.rules import Rule
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Keepout, World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats.spec import parse_spec, world_from_spec, world_to_spec
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.forms.convert import dump, load
from worldbrain_ros.store.tables import KeyValueTable

_EDITS_IN_FORCE = (
    "Stored edits are in force, and differ from the configured world. To go back to it, the "
    """operator calls choose_world with {"use": "file"}."""
)
_FILE_IN_FORCE = (
    "The configured world is in force. Stored edits disagree with it, and are kept until the next "
    """edit. To use them, the operator calls choose_world with {"use": "edits"}."""
)


def with_docks(world: World, names: Sequence[str]) -> World:
    """The world with the docks that the `docks` parameter names, if it names any."""
    docks = tuple(dict.fromkeys(world.names.resolve(name, "docks") for name in names))
    return replace(world, docks=docks) if docks else world


@dataclass(frozen=True, eq=False)
class ActiveWorld:
    """A world with the operator's keep-outs, docks and closures applied."""

    router: Router
    site: Site
    closures: Closures
    keepouts: tuple[Keepout, ...]  # all of them, each with its radius
    rules: tuple[Rule, ...]
    floor: str  # the robot's
    notice: str  # which of the file and the edits is in force, if they disagree

    @property
    def world(self) -> World:
        return self.router.world


class WorldStore:
    """Builds the active world, and stores its edits and closures.

    The user's own file is never written. With a robot attached (`anchored`), the docks stay where
    the operator put them, whatever a later world says. The operator's keep-outs always hold.
    """

    def __init__(self, configured: World, settings: Settings, db: Database, anchored: bool) -> None:
        self._settings, self._anchored, self._db = settings, anchored, db
        self._table = KeyValueTable(db, "atlas")
        self._scope, self._base = configured.name, configured.digest
        configured = with_docks(configured, settings.docks)
        if settings.floor and settings.floor not in configured.floors:
            floors = listing(sorted(set(configured.floors))) or "none"
            raise BrainError(Code.INVALID_ARGUMENT, f"floor: the world's floors are {floors}.")
        self._configured = configured
        self._parameter_keepouts = tuple(
            Anchor.of(configured, configured.names.resolve(name, "keepout")).keepout()
            for name in settings.keepout
        )
        self._revision: str | None = None

    @property
    def outdated(self) -> bool:
        """Whether another process has stored something since the last `load`."""
        return bool(self._table.get(self._scope, "revision") != self._revision)

    def load(self) -> ActiveWorld:
        self._revision = self._table.get(self._scope, "revision")
        stored = self._table.get(self._scope, "closures")
        closures = load(Closures, stored) if stored else Closures()
        world, site, notice = self._configured, Site.of(self._configured), ""
        if edits := self._table.get(self._scope, "edits"):
            notice = _FILE_IN_FORCE
            if edits["base"] == self._base:
                world, notice = world_from_spec(parse_spec(edits["world"])), _EDITS_IN_FORCE
                site = load(Site, edits["site"]) if edits["site"] else site
        return self._activate(Router(self._anchor(world, site)), site, closures, notice)

    def edited(self, active: ActiveWorld, world: World, site: Site) -> ActiveWorld:
        """The active world after an edit. Raises if that changes the frame or loses the docks."""
        if (
            self._anchored or site.keepouts or active.closures.places
        ) and world.frame != site.frame:
            reason = f"frame: the operator's keep-outs and docks are in {site.frame!r}, so keep it."
            raise BrainError(Code.FORBIDDEN, reason)
        world = self._anchor(world, site)
        if self._anchored and site.docks and not world.docks:
            docks = listing([f"{dock.name} at {dock.at}" for dock in site.docks])
            reason = f"Only the operator can move the docks. Keep a place at one of: {docks}."
            raise BrainError(Code.FORBIDDEN, reason)
        return self._activate(Router(world), site, active.closures, _EDITS_IN_FORCE)

    def closed(self, active: ActiveWorld, closures: Closures) -> ActiveWorld:
        return self._activate(active.router, active.site, closures, active.notice)

    def store_edits(self, active: ActiveWorld) -> None:
        own_site = None if active.site == Site.of(self._configured) else dump(active.site)
        self._put(
            "edits", {"base": self._base, "world": world_to_spec(active.world), "site": own_site}
        )

    def store_closures(self, active: ActiveWorld) -> None:
        self._put("closures", dump(active.closures))

    def choose(self, edits_in_force: bool) -> None:
        """Put the stored edits in force, or set them aside. Either way they are kept."""
        if edits := self._table.get(self._scope, "edits"):
            self._put("edits", {**edits, "base": self._base if edits_in_force else ""})
        elif edits_in_force:
            raise BrainError(Code.INVALID_ARGUMENT, "use: no edits are stored for this world.")

    def _put(self, key: str, value: Any) -> None:
        revision = uuid.uuid4().hex
        self._table.put(self._scope, key, value)
        self._table.put(self._scope, "revision", revision)
        self._db.after_commit(lambda: setattr(self, "_revision", revision))

    def _anchor(self, world: World, site: Site) -> World:
        docks = site.docks_in(world) if self._anchored else world.docks
        return world if docks == world.docks else replace(world, docks=docks)

    def _activate(self, router: Router, site: Site, closures: Closures, notice: str) -> ActiveWorld:
        world, settings = router.world, self._settings
        standing = sized((*site.keepouts, *self._parameter_keepouts, *world.keepouts), settings)
        passing = sized(closures.places, settings)
        rules = (
            keepout_rules(world, standing, "keepout")
            + keepout_rules(world, passing, "closure")
            + closed_edge_rule(world, closures.edges)
        )
        floor = settings.floor or site.floor
        return ActiveWorld(router, site, closures, standing + passing, rules, floor, notice)
