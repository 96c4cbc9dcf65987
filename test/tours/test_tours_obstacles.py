"""An impossible job names the stop and the limit."""

import math
from dataclasses import replace

import pytest
from tour_samples import awkward, checked, in_given_order, on_a_line, ranked_tours

from worldbrain_ros.core.tours.problem import Battery, Demand, Obstacle

BATTERY = Battery(level=50, full=80, resume=0, reserve=10, rate=1, idle=0.5)
FINE = Demand()


def without(problem, *moves):
    cost = problem.cost.copy()
    for move in moves:
        cost[move] = math.inf
    return replace(problem, cost=cost)


CASES = {
    "no way there": (
        without(on_a_line([0, 1, 2], [FINE, FINE]), (0, 2), (1, 2)),
        Obstacle(2, "route", alone=True),
    ),
    "too far to be in time": (
        on_a_line([0, 1, 30], [FINE, Demand(by=20)]),
        Obstacle(2, "window", alone=True, figure=30),
    ),
    "too far for a full charge": (
        on_a_line([0, 1, 70, 10], [FINE, Demand(stay_s=4, floor=30)], battery=BATTERY),
        Obstacle(2, "charge", alone=True, figure=18),
    ),
    "two deadlines": (
        on_a_line([0, -10, 10, 1], [Demand(by=10), Demand(by=20), Demand(by=500)]),
        Obstacle(2, "window"),
    ),
    "no time to charge": (
        on_a_line([0, 1, 70, 10], [FINE, Demand(by=75)], battery=BATTERY),
        Obstacle(2, "window"),
    ),
    "two dead ends": (
        without(on_a_line([0, 1, 2], [FINE, FINE]), (1, 2), (2, 1)),
        Obstacle(2, "route"),
    ),
    "against a one-way route": (
        without(on_a_line([0, 1, 2], [FINE, Demand(after=(1,))]), (1, 2)),
        Obstacle(2, "order"),
    ),
    "no dock": (
        on_a_line([0, -20, 25], [FINE, FINE], battery=BATTERY),
        Obstacle(2, "charge"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_required_stop(name):
    problem, obstacle = CASES[name]
    assert checked(problem) == obstacle


@pytest.mark.parametrize("name", CASES)
def test_an_optional_stop_is_left_out_for_the_same_reason(name):
    problem, obstacle = CASES[name]
    first, second, *rest = problem.stops
    stops = (first, replace(second, optional=True), *rest)
    assert checked(replace(problem, stops=stops)).left_out == (obstacle,)


def test_the_tour_cannot_end_at_a_dock():
    assert checked(on_a_line([0], [], ends_at_dock=True)) == Obstacle(None, "route", alone=True)
    far = on_a_line([0, -5, 45], [FINE], battery=BATTERY, ends_at_dock=True)
    assert checked(far) == Obstacle(None, "charge")


def test_the_one_deadline_of_many_that_is_in_conflict_is_named():
    stops = [Demand(by=1000 + at) for at in range(30)]
    stops[7], stops[20] = Demand(by=21, stay_s=100), Demand(by=22, stay_s=100)
    assert checked(in_given_order(on_a_line(range(31), stops))) == Obstacle(21, "window")


def test_a_window_is_blamed_only_if_the_job_is_possible_without_windows():
    blamed = set()
    for seed in range(150):
        problem = awkward(seed, 3, 1)
        if isinstance(answer := checked(problem), Obstacle) and not answer.alone:
            stops = tuple(replace(stop, not_before=0, by=math.inf) for stop in problem.stops)
            assert any(ranked_tours(replace(problem, stops=stops))) == (answer.limit == "window")
            blamed.add(answer.limit)
    assert blamed >= {"window", "charge", "order"}
