"""A cost that no tour can go below: Held and Karp's bound, for one-way costs.

A tour is a spanning tree in which each point is entered once and left once. Put a price on
entering and on leaving each point, and the cheapest spanning tree, less the prices, is a bound.
Subgradient steps then move the prices to raise it.
"""

from __future__ import annotations

import math

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.tours.rules import INF, SLACK, Rules, as_set, bit, members, shortest

_ROUNDS = 300


def lower_bound(rules: Rules, served: int, cost: float) -> float:
    """For tours that serve at least `served` stops. One of them is known to cost `cost`."""
    possible = rules.all & ~as_set(obstacle.point or 0 for obstacle in rules.hopeless)
    certain = possible if served == possible.bit_count() else rules.required
    entries = sorted(rules.costs[:, 1 : rules.count + 1].min(axis=0).tolist())
    bound = math.fsum(entries[:served])
    if certain:
        bound = max(bound, _ascend(_arcs(rules, certain), cost))
    return min(cost, bound * (1 - 1e-9))


def _arcs(rules: Rules, certain: int) -> Floats:
    """The costs between the start, the stops and the end, where one can follow the other."""
    stops = list(members(certain))
    points = [0, *stops]
    least = shortest(rules.least_costs, members(rules.all & ~certain))
    arcs = np.full((len(points) + 1, len(points) + 1), INF)
    arcs[:-1, :-1] = least[np.ix_(points, points)]
    ends = least[stops, rules.count + 1 :].min(axis=1, initial=INF)
    arcs[1:-1, -1] = ends if rules.problem.ends_at_dock else 0

    precedes = np.zeros(arcs.shape, dtype=bool)
    precedes[0, 1:] = precedes[:-1, -1] = True
    precedes[1:-1, 1:-1] = [[bool(rules.before[b] & bit(a)) for b in stops] for a in stops]
    demands = [rules.demands[stop] for stop in stops]
    leaves = np.maximum(rules.soonest[0, stops], [d.not_before for d in demands])
    arrives = (leaves + [d.stay_s for d in demands])[:, None] + rules.soonest[np.ix_(stops, stops)]
    precedes[1:-1, 1:-1] |= (arrives > [d.by + 2 * SLACK for d in demands]).T
    np.fill_diagonal(precedes, False)
    arcs[precedes.T] = INF
    for middle in range(len(arcs)):
        arcs[precedes[:, middle, None] & precedes[middle]] = INF
    np.fill_diagonal(arcs, INF)
    return arcs


def _ascend(arcs: Floats, cost: float) -> float:
    size = len(arcs)
    wanted = np.ones((2, size))
    wanted[0, -1] = wanted[1, 0] = 0  # The end is never left, and the start never entered.
    prices, direction = np.zeros((2, size)), np.zeros((2, size))
    best, pace, stalled = 0.0, 1.0, 0
    for _ in range(_ROUNDS):
        priced = arcs + prices[0, :, None] + prices[1]
        tails, heads = _spanning_tree(priced)
        bound = _sum(priced[tails, heads]) - _sum(prices * wanted)
        best, stalled = (bound, 0) if bound > best else (best, stalled + 1)
        if stalled == 8:
            pace, stalled = pace * 0.7, 0
        excess = np.array([np.bincount(ends, minlength=size) for ends in (tails, heads)]) - wanted
        if best >= cost or not excess.any():
            break
        direction = 0.3 * excess + 0.7 * direction
        prices += pace * (cost - bound) / max(_sum(direction * direction), 1.0) * 0.3 * direction
    return best


def _sum(values: Floats) -> float:
    """numpy's own sum rounds differently from one machine to the next."""
    return math.fsum(values.ravel().tolist())


def _spanning_tree(arcs: Floats) -> tuple[Ints, Ints]:
    """Prim's, with each pair joined in its cheaper direction. Gives the tails and the heads."""
    edges, size = np.minimum(arcs, arcs.T), len(arcs)
    distance, joined = np.full(size, INF), np.zeros(size, dtype=np.int64)
    point = 0
    for turn in range(1, size):
        edges[:, point] = distance[point] = INF
        np.minimum(distance, edges[point], out=distance)
        point = int(distance.argmin())
        joined[turn] = point
    # Each point hangs from the nearest of those that joined before it.
    earlier = np.minimum(arcs, arcs.T)[np.ix_(joined, joined)]
    earlier[np.triu(np.ones((size, size), dtype=bool))] = INF
    points, parents = joined[1:], joined[earlier[1:].argmin(axis=1)]
    forward = arcs[parents, points] <= arcs[points, parents]
    return np.where(forward, parents, points), np.where(forward, points, parents)
