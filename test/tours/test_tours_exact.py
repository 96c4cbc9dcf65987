"""Small problems against brute force, and what is promised at 12 stops and of a given order."""

import math
from dataclasses import replace

import numpy as np
import pytest
from tour_samples import awkward, checked, in_given_order, on_a_line, points, ranked_tours

from testbed.instances import site, with_battery, with_deadline, with_order, with_windows
from worldbrain_ros.core.tours import exact
from worldbrain_ros.core.tours.problem import Battery, Demand, Obstacle

SHAPES = [(0, 2), (1, 2), (2, 2), (3, 2), (3, 1), (4, 1), (5, 0)]  # stops and docks


def agrees_with_brute_force(problem):
    answer, best = checked(problem), next(ranked_tours(problem), None)
    if best is None:
        return isinstance(answer, Obstacle) and answer.proved
    docks = sum(point in problem.docks for point in points(answer))
    return answer.optimal and (len(answer.left_out), answer.cost, docks) == best[:3]


@pytest.mark.parametrize(("count", "docks"), SHAPES)
def test_the_tour_serves_most_then_costs_least_then_charges_least_often(count, docks):
    assert [s for s in range(30) if not agrees_with_brute_force(awkward(s, count, docks))] == []


def test_the_table_of_deadlines_rules_out_no_better_tour(monkeypatch):
    def ranks():
        answers = [checked(awkward(seed, 6, 2)) for seed in range(60)]
        return [None if isinstance(a, Obstacle) else (len(a.left_out), a.cost) for a in answers]

    monkeypatch.setattr(exact, "_HARD", math.inf)
    without = ranks()
    monkeypatch.setattr(exact, "_HARD", -1)
    assert ranks() == without


@pytest.mark.parametrize("seed", range(3))
def test_twelve_stops_are_exact_with_everything_at_once(seed):
    problem = with_windows(with_battery(site(seed, 12, 3), 300), seed, 2500, share=0.4)
    problem = with_deadline(with_order(problem, seed, 2), 1500, optional=True)
    tour = checked(problem)
    assert tour.optimal and tour.bound == tour.cost and tour.left_out
    assert any(visit.level_out > visit.level_in for visit in tour.visits)


def test_a_given_order_of_200_stops_is_exact():
    problem = in_given_order(with_battery(site(0, 200, 4), 400))
    stops = list(problem.stops)
    stops[50] = replace(stops[50], optional=True, by=1000)
    stops[99] = replace(stops[99], optional=True)
    tour = checked(replace(problem, stops=tuple(stops)))
    assert tour.optimal and [(o.point, o.limit) for o in tour.left_out] == [(51, "window")]
    assert [p for p in points(tour) if p <= 200] == [p for p in range(1, 201) if p != 51]


def test_tight_windows_are_exact_beyond_twelve_stops():
    assert checked(with_windows(with_battery(site(0, 50, 3), 300), 0, 300)).optimal


def test_the_order_holds_through_a_stop_that_is_left_out():
    stops = [Demand(after=(2,)), Demand(after=(3,), optional=True, by=1), Demand()]
    assert points(checked(on_a_line([0, 1, 5, 9], stops))) == [3, 1]


def test_a_dock_on_the_way_is_not_visited_needlessly():
    battery = Battery(level=90, full=100, resume=0, reserve=0, rate=1, idle=0)
    problem = on_a_line([0, 0.3, 0.7, 0, 0.1, 0.6], [Demand(), Demand()], battery=battery)
    assert points(checked(problem)) == [1, 2]


def test_of_two_equal_tours_the_one_that_ends_sooner_is_taken():
    for late in (0, 1):
        stops = [Demand(not_before=50 * (at == late)) for at in range(2)]
        assert points(checked(on_a_line([0, -5, 5], stops))) == [2 - late, 1 + late]


def test_stops_at_one_place_cost_nothing():
    tour = checked(on_a_line(np.zeros(14), [Demand()] * 12, ends_at_dock=True))
    assert tour.optimal and tour.cost == 0 and len(tour.visits) == 13
