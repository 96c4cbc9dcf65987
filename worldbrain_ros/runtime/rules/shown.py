"""Keeps a situation's constraints under the site rules, so that each pose need not derive them."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.zones.terms import as_shown


class ShownRules:
    def __init__(self) -> None:
        self._kept: tuple[Situation, Situation] | None = None  # without them, and with

    def of(self, bare: Situation) -> Situation:
        """Its Costs and Obstacles stay the same objects while their own inputs do."""
        kept = self._kept
        if kept is None or kept[0].zones is not bare.zones or kept[0].costs is not bare.costs:
            kept = self._kept = bare, as_shown(bare)
        elif kept[0].obstacles is not bare.obstacles:
            obstacles = replace(bare.obstacles, zones=kept[1].obstacles.zones)
            kept = self._kept = bare, replace(kept[1], obstacles=obstacles)
        return replace(kept[1], readings=bare.readings, wall=bare.wall)
