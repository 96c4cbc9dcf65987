"""The best order for a job's stops. docs/ordering.md describes the method."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.tours.exact import Budget, Outcome, search
from worldbrain_ros.core.tours.obstacles import conflict, left_out
from worldbrain_ros.core.tours.problem import Obstacle, Problem, Tour
from worldbrain_ros.core.tours.rules import Rules
from worldbrain_ros.core.tours.schedule import schedule


def solve(problem: Problem) -> Tour | Obstacle:
    """The same problem always gets the same answer, since work is counted and never timed."""
    rules = Rules(problem)
    for obstacle in rules.hopeless:
        if not rules.demands[obstacle.point or 0].optional:
            return obstacle
    outcome = _exact(rules, Budget(5_000_000))
    if outcome.route is not None:
        route, cost = outcome.route, rules.cost_of(outcome.route)
        absent = tuple(left_out(rules, route, proved=True))
        return Tour(schedule(rules, route), cost, cost, True, absent, outcome.certificate)
    if outcome.finished:
        budget = Budget(2_000_000)
        return conflict(rules, lambda some: _impossible(_exact(some, budget)))
    return Obstacle(1, "route", proved=False)


def _impossible(outcome: Outcome) -> bool:
    return outcome.finished and outcome.route is None


def _exact(rules: Rules, budget: Budget) -> Outcome:
    """The battery is usually ample, and the search is much smaller without it."""
    relaxed = search(rules.without_battery(), budget)
    route = relaxed.route
    if rules.battery is None or route is None:
        return relaxed
    if rules.allows(route) and rules.cost_of(route) <= relaxed.least[1] * (1 + 2e-10):
        return relaxed
    outcome = search(rules, budget)
    return replace(outcome, least=max(outcome.least, relaxed.least))
