"""A site rule's zone: the ground that it covers, and the places and edges on that ground."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worldbrain_ros.core.constraints.areas import Area
from worldbrain_ros.core.constraints.keepouts import (
    closed_edge_rules,
    discs_of,
    keepout_rules,
    lanes_of,
    trespass,
)
from worldbrain_ros.core.constraints.lanes import Lane
from worldbrain_ros.core.constraints.rules import Rule, Source, rule
from worldbrain_ros.core.constraints.site_rules import SiteRule, Spell
from worldbrain_ros.core.geometry import Floats, Ints, Mask, Point, pairs_near
from worldbrain_ros.core.world.graph import Keepout, World

RULE_SOURCES: tuple[Source, ...] = ("rule", "ask_rule", "avoid_rule", "agent_rule")


@dataclass(frozen=True, eq=False)
class RuleZone:
    rule: SiteRule
    floor: str  # the robot's. The shapes below are those on it.
    places: Ints
    edges: Ints  # that touch it, apart from those that only lead out of a place's disc
    whole: Ints  # of those, the ones that it names, or that join two places which it names
    spell: Spell = (-math.inf, math.inf)
    label: str = ""

    @property
    def source(self) -> Source:
        optional: dict[str, Source] = {"ask": "ask_rule", "avoid": "avoid_rule"}
        return "agent_rule" if self.rule.by_agent else optional.get(self.rule.kind, "rule")

    def covers(self, world: World, place: int) -> bool:
        """Whether the robot would be in it, if it stopped at the place."""
        if place in world.on_the_way and self.rule.area and world.on_floor(self.rule.floor)[place]:
            return place in self.places or bool(Area(self.rule.area).contains(world.xy[[place]])[0])
        return place in self.places

    def in_force(self, wall: float) -> bool:
        return self.spell[0] <= wall < self.spell[1]

    def binds(self, role: str, to_dock: bool) -> bool:
        """An agent's rule binds agents and a fleet's master, and never a direct trip to a dock."""
        return not self.rule.by_agent or (role in ("agent", "fleet") and not to_dock)

    @cached_property
    def area(self) -> Area | None:
        here = self.rule.area and self._is_here(self.rule.floor)
        return Area(self.rule.area) if here else None

    @cached_property
    def keepouts(self) -> tuple[Keepout, ...]:
        return tuple(k for k in self.rule.places if k.at and self._is_here(k.floor))

    @cached_property
    def lanes(self) -> tuple[Lane, ...]:
        return lanes_of(self.rule.edges, self.floor)

    def is_near(self, at: Point, reach: float) -> bool:
        """A quick test of the box round its area and discs."""
        left, bottom, right, top = self._box
        return left - reach <= at[0] <= right + reach and bottom - reach <= at[1] <= top + reach

    @cached_property
    def shut(self) -> tuple[Rule, ...]:
        """The constraints that keep a route out of it."""
        return self.shut_but((), ())

    def shut_but(self, places: Sequence[int], edges: Sequence[int]) -> tuple[Rule, ...]:
        hard = rule("hard", self.source, self.label, np.setdiff1d(self.places, places))
        return hard + rule("closed", self.source, self.label, np.setdiff1d(self.edges, edges))

    @cached_property
    def soft(self) -> tuple[Rule, ...]:
        return rule("soft", self.source, self.label, self.places)

    def contains(self, points: Floats) -> Mask:
        inside = self.area.contains(points) if self.area else np.zeros(len(points), dtype=bool)
        centres, radii = self._discs
        for some, near in pairs_near(centres, radii.max(initial=0), points, points):
            inside[near[np.hypot(*(points[near] - centres[some]).T) <= radii[some]]] = True
        return inside

    def touches(self, starts: Floats, ends: Floats, edges: Ints) -> Mask:
        """Which lines are on it. `edges` has the edge that each lies on, or -1."""
        found = np.isin(edges, self.whole)
        if self.area:
            found |= self.area.touches(starts, ends)
        centres, radii = self._discs
        for some, lines in pairs_near(centres, radii.max(initial=0), starts, ends):
            found[lines[trespass(centres[some], radii[some], starts[lines], ends[lines])]] = True
        return found

    def metres_on(self, starts: Floats, ends: Floats, edges: Ints) -> Floats:
        """How much of each line is on it."""
        length = np.hypot(*(ends - starts).T)
        metres = np.where(np.isin(edges, self.whole), length, 0.0)
        if self.area:
            metres += self.area.metres_inside(starts, ends)
        centres, radii = self._discs
        for some, lines in pairs_near(centres, radii.max(initial=0), starts, ends):
            ahead = (ends - starts)[lines] / np.maximum(length[lines, None], 1e-9)
            offset = centres[some] - starts[lines]
            along = (offset * ahead).sum(axis=1)
            half = np.sqrt(np.maximum(radii[some] ** 2 - (offset**2).sum(axis=1) + along**2, 0))
            first, last = (np.clip(along + way * half, 0, length[lines]) for way in (-1, 1))
            np.add.at(metres, lines, last - first)
        return np.asarray(np.minimum(metres, length))

    @cached_property
    def _discs(self) -> tuple[Floats, Floats]:
        return discs_of(self.keepouts)

    @cached_property
    def _box(self) -> list[float]:
        centres, radii = self._discs
        corners = np.array(self.rule.area if self.area else ()).reshape(-1, 2)
        spots = np.concatenate([corners, centres - radii[:, None], centres + radii[:, None]])
        return [*spots.min(0, initial=np.inf).tolist(), *spots.max(0, initial=-np.inf).tolist()]

    def _is_here(self, floor: str) -> bool:
        return not floor or self.floor in ("", floor)


def zone_of(site_rule: SiteRule, world: World, floor: str, by_agents: Ints) -> RuleZone:
    """Places and edges are covered as closures cover them. `by_agents`: the edges of agents."""
    places, edges = np.zeros(len(world.places), dtype=bool), np.zeros(len(world.w), dtype=bool)
    for each in keepout_rules(world, site_rule.places, "rule"):
        (places if each.kind == "hard" else edges)[each.targets] = True
    whole = places[world.src] & places[world.dst]
    for each in closed_edge_rules(world, site_rule.edges, by_agents):
        whole[each.targets] = True
    if site_rule.area:
        area, here = Area(site_rule.area), world.on_floor(site_rule.floor)
        inside, on_it = (
            here & area.contains(world.xy),
            here[world.src] & area.touches(*world.lines()),
        )
        # An area keeps the robot off a floor, and not from riding past it.
        passed = world.on_the_way
        inside[passed], on_it[[e for e in world.rides if world.src[e] in passed]] = False, False
        places, edges = places | inside, edges | on_it
    edges |= whole | places[world.dst]
    return RuleZone(
        site_rule, floor, np.flatnonzero(places), np.flatnonzero(edges), np.flatnonzero(whole)
    )
