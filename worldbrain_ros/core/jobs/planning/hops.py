"""The cost, time and charge of the cheapest route between two places of a job."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.planning.plan import charge_budget, delayed
from worldbrain_ros.core.planning.situation import Situation

_FEW = 4  # targets, for which a search to each is quicker than one of the whole world


class Hop(NamedTuple):
    cost: float = 0.0
    seconds: float = 0.0
    charge: float = 0.0  # the most that it should take

    def then(self, other: Hop) -> Hop:
        return Hop(self.cost + other.cost, self.seconds + other.seconds, self.charge + other.charge)


class Hops:
    """Where a place has no coordinates, the weight of its edges stands for their metres."""

    def __init__(self, situation: Situation, costs: Costs, to_dock: Costs | None = None) -> None:
        self._situation, self._costs = situation, costs
        self._to_dock = Hops(situation, to_dock) if to_dock and to_dock is not costs else None
        self._edges: dict[int, Hop] = {}

    def stretch(self, cost: float, metres: float, edge: int | None) -> Hop:
        situation = self._situation
        forecast = situation.travel.forecast([metres], [edge], situation.settings)
        if situation.has_delays and edge is not None:
            world, usual = situation.world, np.array([forecast.seconds.mean])
            start, end = world.xy[world.src[[edge]]], world.xy[world.dst[[edge]]]
            start = end + (start - end) * min(1.0, metres / max(world.metres[edge], 1e-9))
            added = situation.delays(start, end, np.array([edge]), usual)
            forecast = delayed(forecast, float(added[0]), situation)
        charge = max(charge_budget(forecast, situation), situation.readings.drain * metres)
        return Hop(cost, forecast.seconds.mean, charge)

    def leaving(self, start: int, targets: Collection[int]) -> dict[int, Hop]:
        """By target. Those that no allowed route reaches are left out."""
        hops = {}
        if self._to_dock:
            docks = self._situation.world.docks
            hops = self._to_dock.leaving(start, [place for place in targets if place in docks])
            targets = [place for place in targets if place not in docks]
        found = self._searched if len(targets) <= _FEW else self._from_tree
        return hops | dict(found(start, targets))

    def _searched(self, start: int, targets: Collection[int]) -> Iterator[tuple[int, Hop]]:
        costs = self._costs
        for target in targets:
            route, hop = costs.router.search(start, [target], costs.edge_cost, costs.toll), Hop()
            for edge in route.edges:
                hop = hop.then(self._along(edge))
            if route.cost < math.inf:
                yield target, hop

    def _from_tree(self, start: int, targets: Collection[int]) -> Iterator[tuple[int, Hop]]:
        costs, known = self._costs, {start: Hop()}
        best, came_by = costs.router.tree(start, costs.edge_cost, costs.toll)
        for target in (target for target in targets if best[target] < math.inf):
            place, branch = target, []
            while place not in known:
                branch.append((place, edge := int(came_by[place])))
                place = int(costs.world.src[edge])
            hop = known[place]
            for place, edge in reversed(branch):
                hop = known[place] = hop.then(self._along(edge))
            yield target, hop

    def _along(self, edge: int) -> Hop:
        if edge not in self._edges:
            costs, world = self._costs, self._costs.world
            cost = float(costs.edge_cost[edge] + costs.toll[world.dst[edge]])
            metres = float(world.w[edge] if math.isnan(world.metres[edge]) else world.metres[edge])
            self._edges[edge] = self.stretch(cost, metres, edge)
        return self._edges[edge]
