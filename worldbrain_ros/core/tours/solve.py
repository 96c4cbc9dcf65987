"""The best order for a job's stops. docs/ordering.md describes the method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.tours.bound import lower_bound
from worldbrain_ros.core.tours.charging import schedule
from worldbrain_ros.core.tours.exact import Outcome, search
from worldbrain_ros.core.tours.local import Draft, improve
from worldbrain_ros.core.tours.obstacles import conflict, left_out, unplaced
from worldbrain_ros.core.tours.problem import Obstacle, Problem, Tour
from worldbrain_ros.core.tours.remaining import ALWAYS_EXACT
from worldbrain_ros.core.tours.rules import Budget, Rules

# Budgets, in steps of about a microsecond
EXACT_STEPS = 3_000_000
CONFLICT_STEPS = 1_500_000
LOCAL_STEPS_PER_STOP = 8_000
LOCAL_STEPS = 1_200_000  # at most
CHARGING_STEPS = 500_000


def solve(problem: Problem) -> Tour | Obstacle:
    """The same problem always gets the same answer, since work is counted and never timed."""
    rules = Rules(problem)
    for obstacle in rules.hopeless:
        if not rules.demands[obstacle.point or 0].optional:
            return obstacle
    outcome = _exact(rules, Budget(EXACT_STEPS * (3 if rules.count <= ALWAYS_EXACT else 1)))
    if outcome.route is not None:
        route, cost = outcome.route, rules.cost_of(outcome.route)
        absent = tuple(left_out(rules, route, proved=True))
        return Tour(schedule(rules, route), cost, cost, True, absent, outcome.certificate)
    if outcome.finished:
        budget = Budget(CONFLICT_STEPS)
        return conflict(rules, lambda some: _exact(some, budget).impossible)
    return _approximate(rules, outcome)


def _exact(rules: Rules, budget: Budget) -> Outcome:
    """The battery is usually ample, and the search is much smaller without it."""
    relaxed = search(rules.without_battery(), budget)
    if rules.battery is None or relaxed.route is None:
        return relaxed
    if _holds(rules, relaxed.route, relaxed.least[1]):
        return relaxed
    outcome = search(rules, budget)
    return replace(outcome, least=max(outcome.least, relaxed.least))


def _holds(rules: Rules, route: Sequence[int], cost: float) -> bool:
    """Whether a route that was found without the battery is as good with it."""
    return rules.allows(route) and rules.cost_of(route) <= cost * (1 + 2e-10)


def _approximate(rules: Rules, outcome: Outcome) -> Tour | Obstacle:
    draft = _local(rules)
    if draft.faults:
        return unplaced(rules, draft.route)
    route, cost = draft.route, rules.cost_of(draft.route)
    absent = tuple(left_out(rules, route, proved=False))
    bound = lower_bound(rules, rules.count - len(absent), cost)
    if outcome.least[0] == len(absent):
        bound = max(bound, min(cost, outcome.least[1] * (1 - 1e-9)))
    return Tour(schedule(rules, route), cost, bound, False, absent)


def _local(rules: Rules) -> Draft:
    steps = min(LOCAL_STEPS_PER_STOP * rules.count, LOCAL_STEPS)
    relaxed = improve(rules.without_battery(), (), Budget(steps))
    if relaxed.faults:  # A wrong refusal costs more than another second does.
        relaxed = improve(rules.without_battery(), relaxed.route, Budget(LOCAL_STEPS))
    if relaxed.faults:
        return relaxed
    first = _completed(rules, relaxed)
    if rules.battery is None or (first and first.cost <= relaxed.cost * (1 + 1e-9)):
        return first or replace(relaxed, faults=1)
    second = improve(rules, (first or relaxed).route, Budget(LOCAL_STEPS))
    drafts = (None if second.faults else _completed(rules, second), second, first)
    return min((draft for draft in drafts if draft), key=lambda draft: draft.rank)


def _completed(rules: Rules, draft: Draft) -> Draft | None:
    """The same stops in the same order, with the best visits to docks."""
    problem, order = rules.problem, [point for point in draft.route if point <= rules.count]
    points = [0, *order, *rules.docks]
    pairs = np.ix_(points, points)
    stops = tuple(
        replace(rules.demands[stop], optional=False, after=(at,) if at else ())
        for at, stop in enumerate(order)
    )
    battery = problem.battery
    if battery and battery.refuge is not None:
        battery = replace(battery, refuge=points.index(battery.refuge))
    matrices = problem.cost[pairs], problem.seconds[pairs], problem.charge[pairs]
    chain = Rules(Problem(*matrices, stops, problem.ends_at_dock, battery))
    if (found := _exact(chain, Budget(CHARGING_STEPS)).route) is None:
        return None
    route = [points[point] for point in found]
    return Draft(route, draft.absent, 0, rules.cost_of(route))
