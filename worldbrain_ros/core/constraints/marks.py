"""How far a costmap's marks are still believed. One stays until a sensor sees that spot again."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.constraints.rules import Kind, Rule, rule
from worldbrain_ros.core.geometry import Floats, Point
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import OccupancySettings
from worldbrain_ros.core.world.graph import World

_MOST_DOUBLINGS = 10


@dataclass
class _Mark:
    """What makes one place hard, or closes one edge."""

    seen: float  # when it appeared, or was last in sight
    in_sight: bool = False
    faded: bool = False
    confirmed: int = 0  # how often it had faded and was found to be there after all
    doubted_for: str = ""  # the last mission that went to look at it


class Marks:
    """A mark fades out of sight, ever more slowly if it keeps being there, and returns in sight."""

    def __init__(self, settings: OccupancySettings) -> None:
        self._settings = settings
        self._rules: tuple[Rule, ...] = ()
        self._marks: dict[tuple[Kind, int], _Mark] = {}
        self._gone: dict[tuple[Kind, int], tuple[_Mark, float]] = {}  # lately, and since when
        self._points: Floats = np.empty((0, 2))  # where the marks lie
        self._owners = np.empty(0, dtype=np.intp)  # for each point, an index into the marks

    def update(self, world: World, grid: Grid, rules: tuple[Rule, ...], now: float) -> None:
        """Take the rules that follow from a new grid."""
        keys = [(r.kind, target) for r in rules for target in r.targets.tolist()]
        ends = [
            (world.src[at], world.dst[at]) if kind == "closed" else (at, at) for kind, at in keys
        ]
        starts, stops = world.xy[np.array(ends, dtype=np.intp).reshape(-1, 2).T]
        self._owners, self._points = grid.contacts(starts, stops, self._settings.blocked)
        before = self._marks
        self._marks = {key: before.get(key) or self._appeared(key, now) for key in keys}
        recent = {k: v for k, v in self._gone.items() if now - v[1] <= self._settings.fade_s}
        self._gone = recent | {key: (before[key], now) for key in before.keys() - keys}
        self._rules = rules

    def _appeared(self, key: tuple[Kind, int], now: float) -> _Mark:
        """A costmap is cleared to look again, so a mark that soon returns is the same one."""
        mark, gone_at = self._gone.pop(key, (_Mark(now), now))
        if now - gone_at > self._settings.fade_s:
            return _Mark(now)
        return _Mark(now, confirmed=mark.confirmed + mark.faded, doubted_for=mark.doubted_for)

    def review(self, at: Point | None, now: float) -> bool:
        """Age the marks, for a robot at `at`. Returns whether `rules` has changed."""
        changed, near = False, set()
        if at is not None:
            near = set(self._owners[self._gaps(at) <= self._settings.sight].tolist())
        for index, mark in enumerate(self._marks.values()):
            mark.in_sight = index in near
            if mark.in_sight:
                changed |= mark.faded
                mark.seen, mark.confirmed, mark.faded = now, mark.confirmed + mark.faded, False
            elif not mark.faded:
                lifetime = self._settings.fade_s * 2 ** min(mark.confirmed, _MOST_DOUBLINGS)
                mark.faded = now - mark.seen > lifetime
                changed |= mark.faded
        return changed

    def doubt(self, mission: str) -> bool:
        """Fade the marks that are out of sight, once for each mission. Returns whether any did."""
        doubted = [
            mark
            for mark in self._marks.values()
            if not (mark.in_sight or mark.faded or mark.doubted_for == mission)
        ]
        for mark in doubted:
            mark.faded, mark.doubted_for = True, mission
        return bool(doubted)

    def rules(self) -> tuple[Rule, ...]:
        """The rules, less what has faded."""
        kept: tuple[Rule, ...] = ()
        for r in self._rules:
            believed = [t for t in r.targets.tolist() if not self._marks[r.kind, t].faded]
            kept += rule(r.kind, r.source, r.reason, believed)
        return kept

    def nearest_faded(self, at: Point, edges: Collection[int | None]) -> float | None:
        """The distance to the nearest faded mark on one of these edges."""
        faded = [
            index
            for index, ((kind, target), mark) in enumerate(self._marks.items())
            if mark.faded and kind == "closed" and target in edges
        ]
        gaps = self._gaps(at)[np.isin(self._owners, faded)] if faded else ()
        return float(min(gaps)) if len(gaps) else None

    def _gaps(self, at: Point) -> Floats:
        return np.asarray(np.hypot(*(self._points - at).T))
