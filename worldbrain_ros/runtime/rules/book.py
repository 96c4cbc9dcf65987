"""The site rules: stored, laid on the active world, and timed by the wall clock."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from worldbrain_ros.core.constraints.site_rules import SiteRule
from worldbrain_ros.core.constraints.zones import RuleZone, zone_of
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.zones.terms import as_shown
from worldbrain_ros.core.times import Zone
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_store import ActiveWorld, Layout
from worldbrain_ros.store.forms.convert import dump, load
from worldbrain_ros.store.tables import KeyValueTable

VERSION = 1
"""Of a stored rule."""

MOST_RULES = {"operator": 100, "agent": 20}


@dataclass(frozen=True)
class _Timed:
    """The zones of one world, with spells that hold for a stretch of time."""

    layout: Layout
    floor: str
    rules: tuple[SiteRule, ...]
    since: float
    until: float
    zones: tuple[RuleZone, ...]


class RuleBook:
    """Any thread may call it. Reading never waits. Rules belong to the state folder."""

    def __init__(self, storage: Storage, zone: Zone, wall: Callable[[], float]) -> None:
        self._storage, self.zone, self.wall = storage, zone, wall
        self._table = KeyValueTable(storage.db, "rules")
        self._laid: WeakKeyDictionary[Layout, dict[str, RuleZone]] = WeakKeyDictionary()
        self._timed: _Timed | None = None
        self._lock = threading.Lock()
        self.reload()

    def reload(self) -> None:
        stored = self._table.items("").values()
        if any(each["version"] > VERSION for each in stored):
            reason = f"{self._storage.db.name} has a rule in a newer format. Upgrade WorldBrain."
            raise BrainError(Code.STORAGE, reason)
        self._rules = tuple(load(SiteRule, each["rule"]) for each in stored)

    def zones(self, active: ActiveWorld, wall: float) -> tuple[RuleZone, ...]:
        """Of the rules that have not lapsed. It is the same tuple until something changes."""
        timed, rules = self._timed, self._rules
        same = timed and timed.layout is active.layout and timed.rules is rules
        same = same and timed and timed.floor == active.floor
        if not (timed and same and timed.since <= wall < timed.until):
            timed = self._timed = self._time(active, rules, wall)
        return timed.zones

    def as_of(self, situation: Situation, active: ActiveWorld, wall: float) -> Situation:
        """The situation under the rules of a later time."""
        zones = self._time(active, self._rules, wall).zones
        return as_shown(replace(situation, zones=zones, wall=wall))

    def lay(self, active: ActiveWorld) -> None:
        """Work out the zones of a world before it is active, so that no monitor has to."""
        for rule in self._rules:
            self.zone_in(active, rule)

    def zone_in(self, active: ActiveWorld, rule: SiteRule) -> RuleZone:
        laid = self._laid.setdefault(active.layout, {})
        if (zone := laid.get(rule.id)) is None or zone.floor != active.floor:
            zone = zone_of(rule, active.world, active.floor, active.layout.by_agents)
            zone = laid[rule.id] = replace(zone, label=rule.label(self.zone))
        return zone

    def add(self, rule: SiteRule, active: ActiveWorld, where: str) -> threading.Event:
        """It is in force at once. The event is set when it is on disk."""
        stored, when = threading.Event(), time.time()
        with self._lock:
            live = tuple(each for each in self._rules if each.spell(self.zone, self.wall()))
            role = "agent" if rule.by_agent else "operator"
            if sum(each.by_agent == rule.by_agent for each in live) >= MOST_RULES[role]:
                self._keep(self._rules)
                reason = f"There are {MOST_RULES[role]} such rules already. Remove one first."
                raise BrainError(Code.BUSY, reason)
            label = self.zone_in(active, rule).label
            lapsed = [each.id for each in self._rules if each not in live]

            def write() -> None:
                for rule_id in lapsed:
                    self._table.delete("", rule_id)
                self._table.put("", rule.id, {"version": VERSION, "rule": dump(rule)})
                summary = f"Added on {where}: {label}"
                self._storage.record("rule", rule.by, summary, {"rule": dump(rule)}, when=when)
                self._storage.db.after_commit(stored.set)

            self._storage.later(write)
            self._keep((*live, rule))
        return stored

    def remove(self, rule_id: str, caller: Caller) -> None:
        """It stays in force until its removal is on disk."""
        rule = next((each for each in self._rules if each.id == rule_id), None)
        if rule is None:
            reason = f"id: there is no rule {rule_id!r}. status lists the rules."
            raise BrainError(Code.UNKNOWN_RULE, reason)
        if caller.role == "agent" and not rule.by_agent:
            raise BrainError(Code.FORBIDDEN, f"Rule {rule_id} is the operator's to remove.")
        with self._storage.write():
            self._table.delete("", rule_id)
            summary = f"Removed: {rule.label(self.zone)}"
            self._storage.record("rule", caller, summary, {"removed": rule_id})
        with self._lock:
            self._keep(tuple(each for each in self._rules if each is not rule))

    def _keep(self, rules: tuple[SiteRule, ...]) -> None:
        """These, and the zones of no others."""
        self._rules = rules
        for laid in list(self._laid.values()):
            for rule_id in set(laid) - {rule.id for rule in rules}:
                laid.pop(rule_id, None)

    def _time(self, active: ActiveWorld, rules: tuple[SiteRule, ...], wall: float) -> _Timed:
        spells = ((rule, rule.spell(self.zone, wall)) for rule in rules)
        zones = tuple(replace(self.zone_in(active, r), spell=spell) for r, spell in spells if spell)
        changes = (instant for zone in zones for instant in zone.spell if instant > wall)
        return _Timed(
            active.layout, active.floor, rules, wall, min(changes, default=math.inf), zones
        )
