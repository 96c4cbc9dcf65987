"""The robot charges enough, and no longer."""

import math
from dataclasses import replace

import pytest
from tour_samples import awkward, checked, on_a_line, points

from worldbrain_ros.core.tours.problem import Battery, Demand, Tour

BATTERY = Battery(level=20, full=100, resume=0, reserve=5, rate=0.5, idle=0)


def charges(tour):
    return [(v.point, v.leave, v.level_out) for v in tour.visits if v.level_out > v.level_in]


def test_it_leaves_with_what_the_rest_needs():
    problem = on_a_line([0, 50, 10], [Demand(floor=8)], battery=BATTERY)
    assert charges(checked(problem)) == [(2, 86, 48)]


def test_it_leaves_with_no_less_than_resume():
    problem = on_a_line([0, 50, 10], [Demand()], battery=replace(BATTERY, resume=60))
    assert charges(checked(problem)) == [(2, 110, 60)]


def test_it_waits_for_a_window_on_the_dock():
    problem = on_a_line([0, 50, 10], [Demand(not_before=170)], battery=BATTERY)
    assert charges(checked(problem)) == [(2, 130, 70)]


def test_a_long_wait_needs_a_dock_although_the_drive_does_not():
    battery = replace(BATTERY, level=100, idle=0.1)
    tour = checked(on_a_line([0, 10, -5], [Demand(not_before=5000)], battery=battery))
    assert points(tour) == [2, 1] and tour.visits[1].arrive == 5000


def test_waiting_on_the_dock_does_not_use_up_the_margin_to_a_deadline():
    stops = [Demand(by=200), Demand(not_before=900)]
    tour = checked(on_a_line([0, 30, 50, 10], stops, battery=BATTERY))
    assert charges(tour) == [(3, 70, 40)]


def test_it_charges_early_where_a_later_deadline_leaves_no_time():
    stops = [Demand(by=200), Demand(not_before=300, after=(1,)), Demand(by=440, after=(2,))]
    problem = on_a_line([0, 30, 50, 150, 10, 60], stops, battery=replace(BATTERY, rate=1))
    assert charges(checked(problem))[0] == (4, 180, 100)


def test_a_low_battery_goes_to_the_refuge_first_with_any_charge():
    battery = replace(BATTERY, level=2, refuge=3, low=True)
    assert points(checked(on_a_line([0, 1, 0, -10], [Demand()], battery=battery))) == [3, 1]


def test_it_hops_from_dock_to_dock_and_does_not_charge_at_the_last():
    problem = on_a_line([0, 200, 10, 100, 190], [Demand()], battery=BATTERY, ends_at_dock=True)
    tour = checked(problem)
    assert points(tour) == [2, 3, 4, 1, 4] and tour.visits[-1].leave == tour.visits[-1].arrive


def test_without_windows_each_charge_is_used_to_the_last():
    seen = 0
    for seed in range(1, 150):
        problem = awkward(seed, 6, 2)
        stops = tuple(replace(s, not_before=0, by=math.inf) for s in problem.stops)
        tour, battery = checked(replace(problem, stops=stops)), problem.battery
        if not (battery and isinstance(tour, Tour)):
            continue
        for at, visit in enumerate(tour.visits):
            if visit.point in problem.docks and visit.leave > visit.arrive:
                spare = [visit.level_out - battery.resume]
                for later in tour.visits[at + 1 :]:
                    if later.point in problem.docks:
                        spare.append(later.level_in - battery.reserve)
                        break
                    spare.append(later.level_out - stops[later.point - 1].floor)
                assert min(spare) == pytest.approx(0, abs=1e-6)
                seen += 1
    assert seen > 20
