"""Rules about where the robot may go, and the costs that follow from them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from worldbrain_ros.core.building.doorways import Doorways, Key
from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Transition, World, arrow

Kind = Literal["hard", "soft", "closed"]
Source = Literal[
    "battery",
    "density",
    "occupancy",
    "keepout_mask",
    "keepout",
    "closure",
    "rule",
    "ask_rule",
    "avoid_rule",
    "agent_rule",
    "caller",
    "failure",
    "building",
    "floor",
    "coordinates",
]
FAILED_THERE = "the robot failed there on this mission"


@dataclass(frozen=True, eq=False)
class Rule:
    """One cause that makes places hard or soft, or closes edges."""

    kind: Kind
    source: Source
    reason: str
    targets: Ints  # edges if closed, else places

    def label(self, world: World, target: int) -> str:
        return arrow(world.transition(target)) if self.kind == "closed" else world.places[target]

    def same_as(self, other: Rule) -> bool:
        same_cause = (self.kind, self.source, self.reason) == (
            other.kind,
            other.source,
            other.reason,
        )
        return same_cause and np.array_equal(self.targets, other.targets)


def rule(
    kind: Kind, source: Source, reason: str, targets: Ints | Sequence[int]
) -> tuple[Rule, ...]:
    """A rule, or none if it has no targets, so that rules add up with `+`."""
    if not len(targets):
        return ()
    return (Rule(kind, source, reason, np.unique(np.asarray(targets, dtype=np.int32))),)


def caller_rules(world: World, hard: Sequence[str], soft: Sequence[str]) -> tuple[Rule, ...]:
    """A request's own constraints. An unknown name is an error, never dropped."""
    asked: dict[Kind, Sequence[str]] = {"hard": hard, "soft": soft}
    rules: tuple[Rule, ...] = ()
    for kind, names in asked.items():
        places = [world.names.resolve(name, kind) for name in names]
        rules += rule(kind, "caller", f"named in the request's {kind} list", places)
    return rules


def failure_rules(world: World, failed: Sequence[Transition]) -> tuple[Rule, ...]:
    """Close the edges that failed on a mission, and their opposites.

    An obstacle may block both directions. The robot may still back away along an opposite edge.
    """
    opposite = [(end, start) for start, end in failed if (end, start) not in failed]
    rules: tuple[Rule, ...] = ()
    for reason, transitions in ((FAILED_THERE, failed), ("the opposite edge failed", opposite)):
        edges = [edge for transition in transitions for edge in world.edges_of(transition)]
        rules += rule("closed", "failure", reason, edges)
    return rules


def battery_rule(world: World, settings: Settings) -> tuple[Rule, ...]:
    """On a low battery, every place except the docks is hard."""
    others = np.delete(np.arange(len(world.places)), world.docks)
    return rule("hard", "battery", f"the battery fell below {settings.battery.low:g}%", others)


def outage_rules(doorways: Doorways, outages: Mapping[Key, str]) -> tuple[Rule, ...]:
    """Close the doors and lifts that say they are out of service."""
    rules: tuple[Rule, ...] = ()
    for (kind, name), why in sorted(outages.items()):
        rules += rule(
            "closed", "building", f"{kind} {name}: {why}", doorways.edges_of((kind, name))
        )
    return rules


def agents_edge_rules(doorways: Doorways, by_agents: Ints) -> tuple[Rule, ...]:
    """Close an agent's edges where they could get round a door, or a rule on a ride.

    Where a door is known only by its edge, nothing tells whether another edge passes it.
    """
    rides = np.intersect1d(by_agents, list(doorways.rides))
    rules = rule("closed", "building", "only the operator can add a ride to a lift", rides)
    for doorway in (each for each in doorways.every if each.is_lane and len(by_agents)):
        reason = f"it was drawn where door {doorway.name} may be, which has no line"
        rules += rule("closed", "building", reason, doorways.on_lane(doorway, by_agents))
    return rules


def density_rule(
    world: World, density: Mapping[int, float], settings: Settings
) -> tuple[Rule, ...]:
    limit = settings.density.soft
    sparse = [p for p, value in density.items() if value <= limit and p not in world.docks]
    return rule("soft", "density", f"density is {limit:g} or less", sparse)


@dataclass(frozen=True, eq=False)
class Costs:
    """The cost of every step: w, `soft_cost` into a soft place, and the edge's wait and risk."""

    router: Router
    rules: tuple[Rule, ...]
    risk: Mapping[int, float]
    soft_cost: float
    doorways: Doorways | None = None  # None in a world with no building

    @property
    def world(self) -> World:
        return self.router.world

    @property
    def waits(self) -> Mapping[int, float]:
        """By edge: the price of the expected wait for its doors and lifts."""
        return self.doorways.costs if self.doorways else {}

    @cached_property
    def w(self) -> Floats:
        """Each edge's weight and wait."""
        if not self.waits:
            return self.world.w
        w = self.world.w.copy()
        w[list(self.waits)] += list(self.waits.values())
        return w

    def plus(self, rules: tuple[Rule, ...]) -> Costs:
        return replace(self, rules=self.rules + rules) if rules else self

    def without(self, *sources: Source) -> Costs:
        kept = tuple(r for r in self.rules if r.source not in sources)
        return self if len(kept) == len(self.rules) else replace(self, rules=kept)

    def targets(self, kind: Kind) -> Ints:
        return self._targets[kind]

    @cached_property
    def _targets(self) -> dict[Kind, Ints]:
        kinds: tuple[Kind, ...] = ("hard", "soft", "closed")
        return {kind: _union(r.targets for r in self.rules if r.kind == kind) for kind in kinds}

    @cached_property
    def toll(self) -> Floats:
        """The cost of entering each place: infinite where it is hard."""
        toll = np.zeros(len(self.world.places))
        toll[self.targets("soft")] = self.soft_cost
        toll[self.targets("hard")] = np.inf
        return toll

    @cached_property
    def edge_cost(self) -> Floats:
        """The cost of driving each edge: infinite where it is closed."""
        if not (self.risk or len(self.targets("closed"))):
            return self.w
        cost = self.w.copy()
        cost[list(self.risk)] += list(self.risk.values())
        cost[self.targets("closed")] = np.inf
        return cost

    def barriers(self, edges: Ints | Sequence[int]) -> list[tuple[Rule, list[int]]]:
        """The rules that forbid any of `edges`, each with the places or edges that it forbids."""
        driven = np.asarray(edges, dtype=np.intp)
        touched: dict[Kind, Ints] = {"closed": driven, "hard": self.world.dst[driven]}
        if not any(np.isin(some, self.targets(kind)).any() for kind, some in touched.items()):
            return []  # as for each leg of a route that is open, however many rules there are
        found = [
            (r, np.intersect1d(r.targets, touched[r.kind]).tolist())
            for r in self.rules
            if r.kind != "soft"
        ]
        return [(r, targets) for r, targets in found if targets]


def _union(arrays: Iterable[Ints]) -> Ints:
    parts = list(arrays)
    if len(parts) > 1:
        return np.unique(np.concatenate(parts))
    return parts[0] if parts else np.empty(0, dtype=np.int32)
