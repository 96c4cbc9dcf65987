"""The world in force: the configured one, or stored edits of it, under the operator's closures."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from worldbrain_ros.core.building.doorways import Doorways
from worldbrain_ros.core.constraints.keepouts import (
    Anchor,
    Closures,
    Site,
    closed_edge_rules,
    keepout_rules,
    places_at,
    sized,
)
from worldbrain_ros.core.constraints.rules import Rule, agents_edge_rules
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Ints
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.building import Building
from worldbrain_ros.core.world.editing import edges_unlike
from worldbrain_ros.core.world.graph import Keepout, World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats.building import building_to_spec
from worldbrain_ros.formats.spec import details_to_spec, parse_spec, world_from_spec, world_to_spec
from worldbrain_ros.runtime.building.setup import Means, require_door_actions, worked_in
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
_OTHER_SITE = (
    "The world {} was replaced in this state folder. That replacement and its keep-outs are not "
    "in force here."
)
_CARRIED_OVER = "The closures that were set in the world {} are in force here too."
_ADRIFT = (
    "Closures stay on the ground where they were set, although these places have moved or "
    "gone: {}. The operator can set them again."
)
_NONE = np.empty(0, dtype=np.intp)

Drawn = Literal["agent", "operator", "anew"]
"""Who drew an edit's new edges. With `anew`, the operator has drawn them all."""


def with_docks(world: World, names: Sequence[str]) -> World:
    """The world with the docks that the `docks` parameter names, if it names any."""
    docks = tuple(dict.fromkeys(world.names.resolve(name, "docks") for name in names))
    return replace(world, docks=docks) if docks else world


@dataclass(frozen=True, eq=False)
class Layout:
    """A world, and who laid out what in it."""

    router: Router
    site: Site
    by_agents: Ints  # the edges that the operator did not draw
    notice: str  # which of the file and the edits is in force, if they disagree


@dataclass(frozen=True, eq=False)
class ActiveWorld:
    """A world with the operator's keep-outs, docks and closures applied."""

    layout: Layout
    closures: Closures
    keepouts: tuple[Keepout, ...]  # all of them, each with its radius
    rules: tuple[Rule, ...]
    floor: str  # the robot's
    notice: str  # what the operator should know of the edits and the closures
    doorways: Doorways | None = None  # None in a world with no building

    @property
    def router(self) -> Router:
        return self.layout.router

    @property
    def site(self) -> Site:
        return self.layout.site

    @property
    def world(self) -> World:
        return self.router.world


class WorldStore:
    """Builds the active world, and stores its edits and closures.

    The user's own file is never written. With a robot attached (`anchored`), the docks stay where
    the operator put them, whatever a later world says. The operator's keep-outs always hold.
    Closures belong to the state folder, and edits to the content of the file, whatever its name.
    """

    def __init__(
        self, configured: World, settings: Settings, db: Database, anchored: bool, means: Means
    ) -> None:
        self.means, self.floor = means, ""  # the floor is the one that the robot has changed to
        self._doorways: Doorways | None = None
        self._settings, self._anchored, self._db = settings, anchored, db
        self._table = KeyValueTable(db, "atlas")
        self._base, edits = configured.digest, self._table.by_world("edits")
        renamed = (name for name, stored in edits.items() if stored["base"] == self._base)
        self._scope = (
            configured.name if configured.name in edits else next(renamed, configured.name)
        )
        configured = with_docks(configured, settings.docks)
        if settings.floor:
            configured.require_floor(settings.floor, "floor")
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
        stored = {n: load(Closures, c) for n, c in self._table.by_world("closures").items()}
        elsewhere = [n for n, c in stored.items() if n != self._scope and c != Closures()]
        remark = _CARRIED_OVER.format(listing(elsewhere)) if elsewhere else ""
        return self.activate(self._layout(), sum(stored.values(), Closures()), remark)

    def edited(self, active: ActiveWorld, world: World, site: Site, drawn: Drawn) -> ActiveWorld:
        """The active world after an edit. Raises if that changes the frame or loses the docks."""
        placed = self._anchored or site.keepouts or active.closures != Closures()
        if placed and world.frame != site.frame:
            reason = f"frame: the operator's keep-outs and docks are in {site.frame!r}, so keep it."
            raise BrainError(Code.FORBIDDEN, reason)
        if drawn == "agent" and self._anchored and (lost := _floors_lost(active, world)):
            reason = (
                f"floor: the robot is on {listing(lost)}, or can ride there. Keep a place there."
            )
            raise BrainError(Code.FORBIDDEN, reason)
        world = self._anchor(world, site)
        if self._anchored and site.docks and not world.docks:
            docks = listing([f"{dock.name} at {dock.at}" for dock in site.docks])
            reason = f"Only the operator can move the docks. Keep a place at one of: {docks}."
            raise BrainError(Code.FORBIDDEN, reason)
        old, agents = active.world, active.layout.by_agents
        if drawn == "agent":
            agents = edges_unlike(world, old, np.delete(np.arange(len(old.w)), agents))
        elif drawn == "operator":
            agents = np.delete(np.arange(len(world.w)), edges_unlike(world, old, agents))
        else:
            agents = _NONE
        return self.activate(Layout(Router(world), site, agents, _EDITS_IN_FORCE), active.closures)

    def activate(self, layout: Layout, closures: Closures, remark: str = "") -> ActiveWorld:
        world, settings = layout.router.world, self._settings
        floor = (self.floor in world.floors and self.floor) or settings.floor or layout.site.floor
        # On a site without floors, giving places a floor must not take them out of a closure.
        closures = closures if floor else closures.on_every_floor()
        keepouts = (*layout.site.keepouts, *self._parameter_keepouts, *world.keepouts)
        standing, passing = sized(keepouts, settings), sized(closures.places, settings)
        rules = (
            keepout_rules(world, standing, "keepout")
            + keepout_rules(world, passing, "closure")
            + closed_edge_rules(world, closures.edges, layout.by_agents)
        )
        if doorways := self._lay(world):
            rules += agents_edge_rules(doorways, layout.by_agents)
        adrift = closures.adrift(world)
        docks = layout.site.docks if self._anchored else ()
        lost = [d.name for d, at in zip(docks, places_at(world, docks), strict=True) if at is None]
        notes = [layout.notice, remark, _ADRIFT.format(listing(adrift)) if adrift else ""]
        notes += [f"No place is left at the dock {listing(lost)}."] * bool(lost)
        notice = " ".join(filter(None, notes))
        return ActiveWorld(layout, closures, standing + passing, rules, floor, notice, doorways)

    def _lay(self, world: World) -> Doorways | None:
        """The same object while nothing changes, since much is worked out from it."""
        if not world.building:
            return None
        kept, worked = self._doorways, worked_in(world, self._settings, self.means)
        if not (kept and kept.world is world and kept.worked == worked):
            require_door_actions(world, self.means.actions)
            kept = self._doorways = Doorways(world, self._settings, worked)
        return kept

    def store_edits(self, active: ActiveWorld) -> None:
        details, building = details_to_spec(active.world), active.world.building
        own = building != self._configured.building
        graph = world_to_spec(replace(active.world, building=Building()))
        edits = {
            "base": self._base,
            # Apart, since a release that lacks these keys would refuse the world.
            "world": {k: v for k, v in graph.items() if k not in details},
            "details": details,
            "building": building_to_spec(active.world) if own else None,  # None: the file's
            "file_details": details_to_spec(self._configured),
            "site": None if active.site == Site.of(self._configured) else dump(active.site),
            "by_agents": active.layout.by_agents.tolist(),
        }
        self._put("edits", edits)

    def store_closures(self, closures: Closures) -> None:
        for name in self._table.by_world("closures"):
            self._table.delete(name, "closures")
        self._put("closures", dump(closures))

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

    def _layout(self) -> Layout:
        configured, every = self._configured, self._table.by_world("edits")
        world, site, agents, notice = configured, Site.of(configured), _NONE, ""
        if (edits := every.get(self._scope)) is None:
            sites = [name for name, stored in every.items() if stored["site"]]
            notice = _OTHER_SITE.format(listing(sites)) if sites and self._anchored else ""
        elif edits["base"] != self._base:
            notice = _FILE_IN_FORCE
        else:
            world, notice = _edited_world(edits, configured), _EDITS_IN_FORCE
            site = load(Site, edits["site"]) if edits["site"] else site
            if "by_agents" in edits:
                agents = np.array(edits["by_agents"], dtype=np.intp)
            else:  # Stored by a release that did not say who drew what.
                agents = edges_unlike(world, configured, np.arange(len(configured.w)))
        return Layout(Router(self._anchor(world, site)), site, agents, notice)


def _floors_lost(active: ActiveWorld, edited: World) -> list[str]:
    """On a floor that the world lacks, the robot would take itself to be on another."""
    floors, lifts = set(active.world.floors), active.world.building.lifts
    needed = {active.floor, *(cabin.floor for lift in lifts for cabin in lift.cabins)}
    return sorted(needed & floors - set(edited.floors)) if len(floors) > 1 else []


def _edited_world(edits: dict[str, Any], configured: World) -> World:
    """The stored world, with any tags and descriptions that have changed in the file since.

    Those go to the place that still has the name and the position that the file gives it.
    """
    spec = {**edits["world"], **edits.get("details", {})}
    names, coord = set(spec["nodes"]), spec.get("coord", {})
    for key, now in details_to_spec(configured).items():
        then, values = edits.get("file_details", {}).get(key, {}), dict(spec.get(key, {}))
        for name in (name for name in then | now if name in configured.names.exact):
            at = configured.position(configured.names.exact[name])
            unmoved = name in names and coord.get(name) == (at and list(at))
            if unmoved and now.get(name) != then.get(name):
                values[name] = now.get(name)
        spec[key] = {name: value for name, value in values.items() if value}
    # Edits that say nothing of a building keep the file's, unless they laid out another site.
    filed = {name: configured.position(place) for place, name in enumerate(configured.places)}
    unmoved = sum(filed.get(name) == tuple(at) for name, at in coord.items())
    elsewhere = edits["site"] and 2 * unmoved < len(coord)
    if (own := edits.get("building", {} if elsewhere else None)) is not None:
        return world_from_spec(parse_spec(spec | own))
    if "building" not in edits and configured.building:
        spec["notes"] = list(configured.notes)  # The stored ones say that it is not honoured.
    return replace(world_from_spec(parse_spec(spec)), building=configured.building)
