"""Routes through a list of places, and the reasons when there is none."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs, Rule
from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.search.cut import cut
from worldbrain_ros.core.search.router import Found
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing

Measure = Literal["cost", "metres"]
"""What a route minimises."""

DROP_HARD_LIST_HINT = (
    "Your own hard list blocks the way home. Leave it out: a low battery never blocks a direct "
    "trip to a dock."
)


@dataclass(frozen=True)
class Route:
    start: int
    edges: list[int]
    cost: float
    expanded: int = 0

    def places(self, world: World) -> list[int]:
        return [self.start, *world.dst[self.edges].tolist()]


@dataclass(frozen=True)
class NoRoute:
    """The stretch that could not be covered."""

    start: int
    goals: Sequence[int]
    expanded: int


def is_direct_trip(world: World, stops: Sequence[int]) -> bool:
    """Whether a trip goes straight to a dock, which the battery rule and the reserve allow."""
    return len(stops) == 1 and stops[0] in world.docks


def cheapest(costs: Costs, start: int, stops: Iterable[Sequence[int]]) -> Route | NoRoute:
    """The cheapest route from `start` that reaches one place of each stop in turn."""
    here, edges, cost, expanded = start, [], 0.0, 0
    for goals in stops:
        if (few := costs.router.enclosure(here, goals, costs.edge_cost, costs.toll)) is not None:
            return NoRoute(here, goals, expanded + few)
        found = costs.router.search(here, goals, costs.edge_cost, costs.toll)
        expanded += found.expanded
        if math.isinf(found.cost):
            return NoRoute(here, goals, expanded)
        edges += found.edges
        cost += found.cost
        here = int(costs.world.dst[edges[-1]]) if edges else here
    return Route(start, edges, cost, expanded)


def shortest(costs: Costs, start: int, goals: Sequence[int]) -> Route | NoRoute:
    """The allowed route of fewest metres, which is the one that needs least charge."""
    found = costs.router.search(start, goals, *length_weights(costs), guided=False)
    return _priced(costs, start, goals, found)


def to_a_dock(costs: Costs, start: int, roughly: bool) -> Route | NoRoute:
    """As `shortest`. In a large world, `roughly` is much quicker, and up to 0.1% longer."""
    router, docks = costs.router, costs.world.docks
    if not (roughly and router.large):
        return shortest(costs, start, docks)
    return _priced(costs, start, docks, router.search_home(start, *length_weights(costs)))


def _priced(costs: Costs, start: int, goals: Sequence[int], found: Found) -> Route | NoRoute:
    world = costs.world
    if math.isinf(found.cost):
        return NoRoute(start, goals, found.expanded)
    steps = costs.edge_cost[found.edges] + costs.toll[world.dst[found.edges]]
    return Route(start, found.edges, float(steps.sum()), found.expanded)


def length_weights(costs: Costs) -> tuple[Floats, Floats]:
    """Edge costs and tolls under which the cheapest route is the allowed one of fewest metres."""
    allowed, toll = costs.router.lengths, np.zeros(len(costs.world.places))
    if len(closed := costs.targets("closed")):
        allowed = allowed.copy()
        allowed[closed] = np.inf
    toll[costs.targets("hard")] = np.inf
    return allowed, toll


def describe_barriers(world: World, barriers: Iterable[tuple[Rule, Sequence[int]]]) -> list[str]:
    """One sentence for each rule that is in the way."""
    sentences = []
    for rule, targets in barriers:
        labels = list(dict.fromkeys(rule.label(world, target) for target in targets))
        verb = "is" if len(labels) == 1 else "are"
        sentences.append(f"{listing(labels)} {verb} {rule.kind} ({rule.source}: {rule.reason}).")
    return sentences


def explain_no_route(costs: Costs, failure: NoRoute) -> tuple[Code, list[str]]:
    """Why there is no route: the graph itself, or the constraints that stand in the way."""
    world = costs.world
    stretch = f"from {world.places[failure.start]} to {listing(world.named(failure.goals))}"
    edges = cut(costs.router, failure.start, failure.goals, costs.edge_cost, costs.toll)
    if not len(edges):
        return Code.NO_ROUTE, [f"No edges lead {stretch}, whatever the constraints."]
    hard_goals = [goal for goal in failure.goals if np.isinf(costs.toll[goal])]
    barriers = costs.barriers(np.union1d(edges, costs.router.backward.edges_into(hard_goals)))
    sources = {rule.source for rule, _ in barriers}
    sentences = [f"Constraints close every route {stretch}.", *describe_barriers(world, barriers)]
    if "caller" in sources and all(goal in world.docks for goal in failure.goals):
        freed = cheapest(costs.without("caller"), failure.start, [failure.goals])
        if isinstance(freed, Route):
            sentences.append(DROP_HARD_LIST_HINT)
    if sources == {"failure"}:
        return Code.NO_PROGRESS, sentences
    return (Code.BATTERY_LOW if "battery" in sources else Code.BLOCKED), sentences
