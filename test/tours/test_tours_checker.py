"""The checker rejects each kind of forgery."""

import json
import math
from dataclasses import replace
from functools import reduce
from itertools import islice, product
from operator import getitem

import pytest
from tour_samples import awkward, on_a_line, ranked_tours

from testbed.instances import site, with_battery, with_deadline
from worldbrain_ros.core.tours import exact
from worldbrain_ros.core.tours.charging import schedule
from worldbrain_ros.core.tours.claims import as_claim
from worldbrain_ros.core.tours.problem import Battery, Demand, Tour
from worldbrain_ros.core.tours.rules import Rules
from worldbrain_ros.core.tours.solve import solve
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.jobs import tours
from worldbrain_ros.proof.jobs.tours import check_tour

# The tour is dock 4, stops 1, 2 and 3, and dock 5.
PROBLEM = on_a_line(
    [0, 30, 40, 50, 10, 60],
    [Demand(stay_s=5, by=200), Demand(not_before=150, floor=10, after=(1,)), Demand()],
    ends_at_dock=True,
    battery=Battery(level=20, full=100, resume=30, reserve=5, rate=1, idle=0.1),
)


def claim_of(problem):
    return json.loads(json.dumps(as_claim(problem, solve(problem)), allow_nan=False))


def forged(claim, path, value):
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    reduce(getitem, parents, claim)[last] = value
    return claim


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ("cost", 59, "not the sum"),
        ("visits.1.arrive", 1, "wrong times"),
        ("visits.2.begin", 140, "wrong times"),
        ("visits.4.leave", 999, "wrong times"),
        ("visits.0.leave", 1, "leaves a dock with too little"),
        ("visits.0.level_out", 100, "wrong levels"),
        ("visits.1.level_in", None, "malformed"),
        ("visits.1.point", -1, "no stop or dock"),
        ("visits.1.point", True, "no stop or dock"),
        ("visits.3.point", 1, "repeats a stop"),
        ("visits", [], "leaves out a stop"),
        ("problem.cost.1.2", None, "not allowed"),
        ("problem.cost.3.1", -1, "out of range"),
        ("problem.cost.2", [], "differ in size"),
        ("problem.stops.0.by", 40, "too late"),
        ("problem.stops.1.floor", 99, "ends with too little"),
        ("problem.stops.0.after", [3], "out of order"),
        ("problem.stops.0.after", [2], "cycle"),
        ("problem.stops.0.after", [4], "names no stop"),
        ("problem.battery.reserve", 11, "less than the reserve"),
        ("problem.battery.resume", 99, "leaves a dock with too little"),
        ("problem.battery.low", True, "not allowed"),
        ("problem.battery", None, "wrong levels"),
        ("problem.ends_at_dock", False, "wrong place"),
        ("optimal", "yes", "neither"),
        ("optimal", False, "Only an optimal"),
        ("certificate", None, "without a certificate"),
        ("certificate.tree", [99], "No such point"),
        ("certificate.tree", [2], "not possible"),
        ("certificate.tree", [0, 0], "malformed"),
        ("certificate.tree", [4, 0] * 200_000, "too long"),
        ("bound", 60, "does not belong"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_forgery_is_rejected(path, value, reason):
    claim = claim_of(PROBLEM)
    check_tour(claim)
    with pytest.raises(RejectedError, match=reason):
        check_tour(forged(claim, path, value))


@pytest.mark.parametrize("value", [math.nan, math.inf, "1", [], 10**400], ids=lambda v: repr(v)[:9])
def test_no_number_may_be_anything_else(value):
    paths = ["cost", "problem.cost.3.1", "problem.seconds.3.1", "problem.charge.3.1"]
    paths += [f"problem.stops.2.{name}" for name in ("stay_s", "not_before", "by", "floor")]
    paths += [f"problem.battery.{name}" for name in ("level", "full", "resume", "rate", "idle")]
    paths += [f"visits.0.{name}" for name in ("arrive", "begin", "leave", "level_in", "level_out")]
    for path in paths:
        with pytest.raises(RejectedError):
            check_tour(forged(claim_of(PROBLEM), path, value))


@pytest.mark.parametrize(("count", "docks"), [(3, 1), (2, 2), (4, 0)])
def test_no_certificate_makes_a_worse_tour_optimal(monkeypatch, count, docks):
    """Not even one that holds every partial tour that the search keeps, whatever its rank."""
    written = exact._Search._certificate
    monkeypatch.setattr(exact._Search, "_certificate", lambda self, _: written(self, (99, 0)))
    tried = 0
    for seed in range(40):
        problem = awkward(seed, count, docks)
        if not isinstance(best := solve(problem), Tour):
            continue
        worse = (t for t in ranked_tours(problem) if t[:2] > (len(best.left_out), best.cost))
        for _, cost, _, route in islice(worse, 1):
            tour = Tour(schedule(Rules(problem), route), float(cost), 0, False)
            check_tour(as_claim(problem, tour))
            for *flags, tree in product(*[(False, True)] * 3, ([], best.certificate["tree"])):
                certificate = dict(zip(("battery", "costs", "deadlines"), flags, strict=True))
                lie = replace(tour, optimal=True, certificate={**certificate, "tree": tree})
                with pytest.raises(RejectedError):
                    check_tour(as_claim(problem, lie))
            tried += 1
    assert tried > 10


def test_a_certificate_with_a_gap_is_rejected():
    claim = claim_of(with_deadline(with_battery(site(0, 8, 2), 300), 900, optional=True))
    check_tour(claim)
    tree = claim["certificate"]["tree"]
    leaf = next(at for at, point in enumerate(tree) if point and not tree[at + 1])
    with pytest.raises(RejectedError, match="does not rule out"):
        check_tour(forged(claim, "certificate.tree", tree[:leaf] + tree[leaf + 2 :]))


@pytest.mark.parametrize("table", ["costs", "deadlines"])
def test_a_table_that_is_too_large_is_given_up(monkeypatch, table):
    monkeypatch.setattr(tours, "_STEPS", 200_000)
    problem = with_deadline(site(0, 60), 1e6, optional=False)
    rules, route = Rules(problem), range(1, 62)
    certificate = {"battery": False, "costs": False, "deadlines": False, "tree": [], table: True}
    tour = Tour(schedule(rules, route), rules.cost_of(route), 0, True, (), certificate)
    with pytest.raises(RejectedError, match="too much work"):
        check_tour(as_claim(problem, tour))
