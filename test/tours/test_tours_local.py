"""Beyond the exact search: the tour is possible and good, and its bound is true."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from tour_samples import awkward, checked, points

from testbed.data import ROOT
from testbed.instances import site, with_battery, with_deadline, with_order, with_windows
from worldbrain_ros.core.tours import solve as solver
from worldbrain_ros.core.tours.claims import as_claim
from worldbrain_ros.core.tours.problem import Obstacle, Tour


def hurry(monkeypatch, steps=30_000):
    monkeypatch.setattr(solver, "EXACT_STEPS", 0)
    monkeypatch.setattr(solver, "LOCAL_STEPS", steps)


def test_it_claims_no_more_than_is_true(monkeypatch):
    problems = [awkward(seed, seed % 8, seed % 3) for seed in range(80)]
    exact = list(map(checked, problems))
    hurry(monkeypatch, 3000)
    matched = []
    for problem, best in zip(problems, exact, strict=True):
        found = checked(problem)
        if isinstance(best, Obstacle):
            assert isinstance(found, Obstacle)
        elif isinstance(found, Obstacle):
            assert not found.proved
            matched.append(False)
        else:
            assert not found.optimal and found.bound <= best.cost
            matched.append((len(found.left_out), found.cost) == (len(best.left_out), best.cost))
    assert sum(matched) > 0.85 * len(matched) > 30


def test_it_comes_close_where_the_optimum_is_known(monkeypatch):
    plain, charged = site(0, 12), with_battery(site(0, 12, 3), 300)
    problems = plain, with_order(plain, 0, 4), charged, with_windows(charged, 0, 1500)
    optima = [checked(problem).cost for problem in problems]
    hurry(monkeypatch, 60_000)
    tours = list(map(checked, problems))
    for tour, optimum in zip(tours, optima, strict=True):
        assert tour.bound <= optimum <= tour.cost + 1e-9 <= 1.05 * optimum
    assert tours[0].bound > 0.95 * optima[0]


def test_fifty_stops_are_near_their_bound():
    tour = checked(site(0, 50))
    assert not tour.optimal and tour.certificate is None
    assert tour.bound <= tour.cost <= 1.04 * tour.bound


@pytest.mark.slow
@pytest.mark.parametrize(("stops", "docks", "width"), [(60, 3, 2000), (200, 50, 600)])
def test_a_tour_is_found_through_windows_and_charging(monkeypatch, stops, docks, width):
    hurry(monkeypatch, 100_000)
    tour = checked(with_windows(with_battery(site(1, stops, docks), 300), 1, width))
    assert isinstance(tour, Tour) and not tour.left_out


def test_optional_stops_give_way_to_required_ones(monkeypatch):
    hurry(monkeypatch, 100_000)
    problem = with_battery(site(2, 40, 3), 300)
    required, optional = (with_deadline(problem, 2500, flag).stops for flag in (False, True))
    tour = checked(replace(problem, stops=required[:6] + optional[6:]))
    assert set(points(tour)) > set(range(1, 7)) and 0 < len(tour.left_out) < 25
    assert not any(obstacle.proved for obstacle in tour.left_out)


@pytest.mark.slow
def test_another_process_gives_the_same_answers():
    script = (
        "import json; from testbed.instances import *;"
        "from worldbrain_ros.core.tours.claims import as_claim;"
        "from worldbrain_ros.core.tours.solve import solve;"
        "problems = site(3, 25), with_battery(site(3, 12, 3), 300);"
        "print(json.dumps([(as_claim(p, t := solve(p)), t.bound) for p in problems]))"
    )
    other = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True
    )
    problems = site(3, 25), with_battery(site(3, 12, 3), 300)
    tours = map(solver.solve, problems)
    ours = [[as_claim(p, tour), tour.bound] for p, tour in zip(problems, tours, strict=True)]
    assert json.loads(other.stdout) == ours
