"""Why the planner did not take the route someone expected, and what would make it do so."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs, Kind, Rule
from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.planning.routes import NoRoute, Route, cheapest
from worldbrain_ros.core.search.router import Router

Restriction = tuple[Kind, int]
"""A hard place, a soft place or a closed edge, whichever rules make it so."""

Restrictions = frozenset[Restriction]
ROUNDING = 1e-9
# Work is counted in steps, each about what a search spends on one edge.
_STEPS = 500_000  # for finding a smallest set
_FEWEST_SEARCHES = 12  # that a world gets, however large
_CALL = 40  # steps for a call of numpy, or a turn of a loop in Python that does as much


def lifted(costs: Costs, limits: Iterable[Restriction], source: str = "") -> Costs:
    """The costs without these restrictions, or only without one source's part in them."""
    gone, rules = _by_kind(limits), []
    for rule in costs.rules:
        left = rule.targets
        if rule.kind in gone and source in ("", rule.source):
            left = left[~np.isin(left, gone[rule.kind])]
        if len(left):
            rules.append(replace(rule, targets=left))
    return replace(costs, rules=tuple(rules))


def rules_behind(costs: Costs, limits: Iterable[Restriction]) -> list[tuple[Rule, int]]:
    """The constraints behind these restrictions: each is one rule on one place or edge."""
    wanted = _by_kind(limits)
    found = [
        (rule, target)
        for rule in costs.rules
        if rule.kind in wanted
        for target in rule.targets[np.isin(rule.targets, wanted[rule.kind])].tolist()
    ]
    return sorted(found, key=lambda each: (each[0].kind, each[1]))


def _by_kind(limits: Iterable[Restriction]) -> dict[Kind, Ints]:
    targets: dict[Kind, list[int]] = {}
    for kind, target in limits:
        targets.setdefault(kind, []).append(target)
    return {kind: np.array(each) for kind, each in targets.items()}


def restrictions_on(costs: Costs, edges: Ints | Sequence[int], *kinds: Kind) -> Restrictions:
    driven = np.asarray(edges, dtype=np.intp)
    touched = {kind: driven if kind == "closed" else costs.world.dst[driven] for kind in kinds}
    return frozenset(
        (kind, target)
        for kind in kinds
        for target in np.intersect1d(costs.targets(kind), touched[kind]).tolist()
    )


@dataclass(frozen=True)
class ExpectedRoute:
    """The route that was expected: through `stops` in order, the last of which is the goal."""

    start: int
    stops: tuple[int, ...]
    exact: bool  # with no other place in between

    def met_by(self, places: Sequence[int]) -> bool:
        if self.exact:
            return tuple(places[1:]) == self.stops
        ahead = list(self.stops)
        for place in places:
            while ahead and ahead[0] == place:
                ahead.pop(0)
        return not ahead

    def hops(self, costs: Costs) -> list[list[int]]:
        """The parallel edges of each step of an exact route."""
        return [costs.world.edges_between(a, b) for a, b in pairwise((self.start, *self.stops))]

    def route(self, costs: Costs) -> Route | NoRoute:
        """The cheapest allowed route that meets it."""
        if not self.exact:
            return cheapest(costs, self.start, [[stop] for stop in self.stops])
        edges, cost, here = [], 0.0, self.start
        for parallel, stop in zip(self.hops(costs), self.stops, strict=True):
            price, edge = min(((costs.edge_cost[e], e) for e in parallel), default=(math.inf, 0))
            cost += float(price + costs.toll[stop])
            if math.isinf(cost):
                return NoRoute(here, [stop], 0)
            edges.append(edge)
            here = stop
        return Route(self.start, edges, cost)

    def obstacles(self, costs: Costs) -> tuple[int, Restrictions] | None:
        """The fewest constraints on any matching route, and their restrictions.

        None if no route matches.
        """
        world = costs.world
        closed, hard = np.zeros(len(world.w)), np.zeros(len(world.places))
        for rule in costs.rules:
            if rule.kind != "soft":
                (closed if rule.kind == "closed" else hard)[rule.targets] += 1
        edges: list[int] = []
        if self.exact:
            if not all(hops := self.hops(costs)):
                return None
            edges = [min(parallel, key=lambda e: (closed[e], world.w[e])) for parallel in hops]
        else:
            # Break ties by weight, scaled so that a whole route adds less than one constraint.
            closed_or_long = closed + world.w / (2 * world.w.sum() or 1)
            for a, b in pairwise((self.start, *self.stops)):
                found = costs.router.search(a, [b], closed_or_long, hard, guided=False)
                if math.isinf(found.cost):
                    return None
                edges += found.edges
        fewest = int(closed[edges].sum() + hard[world.dst[edges]].sum())
        return fewest, restrictions_on(costs, edges, "hard", "closed")


@dataclass(frozen=True)
class Lifting:
    limits: Restrictions | None  # with these lifted, the planner takes the expected route
    certain: bool  # proved that no smaller set works or, if `limits` is None, that none does


def smallest_lifting(costs: Costs, expectation: ExpectedRoute, steps: int | None = None) -> Lifting:
    """The fewest constraints to lift so that the planner takes the expected route.

    There can be exponentially many sets, so the search gives up after `steps` and clears `certain`.
    The result is always confirmed by planning. Minimality ignores sets that only produce a tie,
    since ties are broken arbitrarily.
    """
    search = _Search(costs, expectation)
    steps = steps or max(_STEPS, _FEWEST_SEARCHES * search.sweep)
    try:
        return search.best_first(steps)
    except _OutOfStepsError:
        return Lifting(search.sufficient(steps // 3), certain=False)


class _OutOfStepsError(Exception):
    pass


class _Node(NamedTuple):
    limits: Restrictions  # lifted so far
    place: int  # where on the route the last of them lies, if the route is not exact
    passed: int  # how many stops have been passed at that place


class _Search:
    """Best-first search over sets of restrictions.

    A set that fails is extended in several ways, and each smallest solution that contains it also
    contains one of the extensions. The first set that works is therefore a smallest.
    """

    def __init__(self, costs: Costs, expectation: ExpectedRoute) -> None:
        self._costs, self._expectation, self._world = costs, expectation, costs.world
        self._goal = (expectation.start, *expectation.stops)[-1]
        self._size = Counter((r.kind, t) for r in costs.rules for t in r.targets.tolist())
        # Every route enters the goal, so its being soft changes nothing.
        self._free = lifted(costs, set(self._size) - {("soft", self._goal)})
        self._steps_left = 0
        self.sweep = len(self._world.w) + len(self._world.places) + 5 * _CALL  # for one search

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise _OutOfStepsError

    def _lifted(self, limits: Restrictions) -> Costs:
        self._spend(len(limits) + len(self._size) // 4 + 2 * _CALL * len(self._costs.rules))
        return lifted(self._costs, limits)

    def best_first(self, steps: int) -> Lifting:
        expectation, order, self._steps_left = self._expectation, count(), steps
        if expectation.exact and not self._could_win():
            return Lifting(None, certain=True)
        root = _Node(
            frozenset(),
            expectation.start,
            0 if expectation.exact else self._pass(expectation.start, 0),
        )
        queue, seen = [(0, 0, next(order), root)], {root}
        while queue:
            bound, minus_size, _, node = heapq.heappop(queue)
            costs = self._lifted(node.limits)
            rest = ExpectedRoute(node.place, expectation.stops[node.passed :], expectation.exact)
            self._spend(len(rest.stops) * (_CALL if rest.exact else self.sweep))
            if (obstacles := rest.obstacles(costs)) is None:
                continue
            if (least := obstacles[0] - minus_size) > bound:
                heapq.heappush(queue, (least, minus_size, next(order), node))
                continue
            if self._meets(rival := self._counted_plan(costs)):
                return Lifting(node.limits, certain=True)
            wider = (
                self._extend_exact(node, costs, rival)
                if expectation.exact
                else self._extend_via(node, costs)
            )
            for more in wider:
                self._spend(_CALL // 4 + len(more.limits))
                if more not in seen:
                    seen.add(more)
                    size = sum(self._size[limit] for limit in more.limits)
                    heapq.heappush(queue, (max(bound, size), -size, next(order), more))
        return Lifting(None, certain=True)

    def _plan(self, costs: Costs) -> Route | NoRoute:
        return cheapest(costs, self._expectation.start, [[self._goal]])

    def _counted_plan(self, costs: Costs) -> Route | NoRoute:
        """A plan is charged afterwards, for the share of the world that it looked at."""
        answer = self._plan(costs)
        share = answer.expanded / len(self._world.places)
        self._steps_left -= int(self.sweep * (share + 0.02)) + 5 * _CALL
        return answer

    def _meets(self, answer: Route | NoRoute) -> bool:
        return isinstance(answer, Route) and self._expectation.met_by(answer.places(self._world))

    def _obvious(self) -> Restrictions:
        """The restrictions on the cheapest matching route of the unrestricted graph."""
        route = self._expectation.route(self._free)
        edges = route.edges if isinstance(route, Route) else []
        return restrictions_on(self._costs, edges, "hard", "soft", "closed")

    def _could_win(self) -> bool:
        """Whether an exact route can be the cheapest. Lifting anything off it only helps others."""
        costs, places = (
            lifted(self._costs, self._obvious()),
            (self._expectation.start, *self._expectation.stops),
        )
        as_expected, best = self._expectation.route(costs), self._plan(costs)
        if isinstance(as_expected, NoRoute) or isinstance(best, NoRoute):
            return False
        return len(set(places)) == len(places) and as_expected.cost <= best.cost * (1 + ROUNDING)

    def _extend_exact(self, node: _Node, costs: Costs, rival: Route | NoRoute) -> Iterator[_Node]:
        """Unblock an exact route's first blocked step, or else lower its cost against `rival`."""
        world, as_expected = self._world, self._expectation.route(costs)
        if isinstance(as_expected, NoRoute):
            step = world.edges_between(as_expected.start, as_expected.goals[0])
            limits = restrictions_on(costs, step, "hard") or restrictions_on(costs, step, "closed")
        else:
            edges = [edge for parallel in self._expectation.hops(costs) for edge in parallel]
            shared = rival.places(world) if isinstance(rival, Route) else []
            limits = restrictions_on(costs, edges, "soft", "closed") - {("soft", p) for p in shared}
        return (node._replace(limits=node.limits | {limit}) for limit in sorted(limits))

    def _extend_via(self, node: _Node, costs: Costs) -> Iterator[_Node]:
        """Lift the next restrictions along the route.

        Each prefix of a cheapest route is itself a cheapest route, and stays one when later
        restrictions are restored. So only cheapest steps lead from one restriction to the next.
        """
        world, stops = self._world, self._expectation.stops
        self._spend(self.sweep)
        reach = costs.router.costs_from(self._expectation.start, costs.edge_cost, costs.toll)
        ceiling = reach * (1 + ROUNDING)
        pending = [(node.place, node.passed)]
        seen = set(pending)
        while pending:
            here, behind = pending.pop()
            for edge in range(world.first_edge[here], world.first_edge[here + 1]):
                there = int(world.dst[edge])
                passed = self._pass(there, behind)
                self._spend(_CALL // 2 + 3 * (len(stops) - passed))
                if here == self._goal or there in (here, self._expectation.start):
                    continue
                for limits, price in self._prices(edge, node.limits):
                    cost = reach[here] + price
                    ahead = zip(stops[passed:], self._lower_bounds(there, passed), strict=True)
                    if cost > ceiling[there] or any(cost + c > ceiling[s] for s, c in ahead):
                        continue
                    if limits:
                        yield _Node(node.limits | limits, there, passed)
                    elif (there, passed) not in seen:
                        seen.add((there, passed))
                        pending.append((there, passed))

    def _pass(self, place: int, passed: int) -> int:
        while self._expectation.stops[passed : passed + 1] == (place,):
            passed += 1
        return passed

    def _prices(self, edge: int, gone: Restrictions) -> Iterator[tuple[Restrictions, float]]:
        """The ways to drive an edge: what more must be lifted, and what it then costs."""
        there, price = int(self._world.dst[edge]), self._free.edge_cost[edge]
        barriers: tuple[Restriction, ...] = (("closed", edge), ("hard", there))
        needed = frozenset(limit for limit in barriers if limit in self._size) - gone
        soft: Restriction = ("soft", there)
        tolled = soft in self._size and soft not in gone
        yield needed, price + self._costs.soft_cost * tolled
        if tolled and there != self._goal:
            yield needed | {soft}, price

    def _lower_bounds(self, place: int, passed: int) -> Iterator[float]:
        """The least that reaching each remaining stop in turn could cost, with all lifted."""
        total = 0.0
        for stop in self._expectation.stops[passed:]:
            total += self._to_stop[stop][place]
            place = stop
            yield total

    @cached_property
    def _to_stop(self) -> dict[int, Floats]:
        world, free = self._world, self._free
        self._spend(self.sweep * len(self._expectation.stops))
        backward = Router(replace(world, src=world.dst, dst=world.src))
        steps = (free.edge_cost + free.toll[world.dst])[np.argsort(world.dst, kind="stable")]
        no_toll = np.zeros(len(world.places))
        return {stop: backward.costs_from(stop, steps, no_toll) for stop in self._expectation.stops}

    def sufficient(self, steps: int) -> Restrictions | None:
        """The `_obvious` set if it works, greedily reduced for at most `steps`."""
        limits, self._steps_left = self._obvious(), steps
        if not self._meets(self._plan(lifted(self._costs, limits))):
            return None
        with suppress(_OutOfStepsError):
            for limit in sorted(limits, reverse=True):
                if self._meets(self._counted_plan(self._lifted(limits - {limit}))):
                    limits -= {limit}
        return limits
