from itertools import combinations

import numpy as np
import pytest

from benchmarks.graphs import lattice
from benchmarks.learning.risk import history
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.learning.risk import Evidence, risk
from worldbrain_ros.core.settings import DEFAULT_FAILURE_COST

DETOUR = 1.0  # in the default world, what going to C through A adds


def after(outcomes):
    evidence = Evidence()
    for tick, success in enumerate(outcomes):
        evidence = evidence.add(success, tick)
    return evidence


def price(evidence, idle=1, prior=None):
    return risk(evidence, prior, evidence.tick + idle, DEFAULT_FAILURE_COST)


@pytest.mark.parametrize("prior", [None, 0.5, 1.0])
def test_there_is_no_risk_without_a_failure(prior):
    assert price(Evidence(), prior=prior) == price(after([True] * 50), prior=prior) == 0
    assert price(after([True] * 500 + [False]), prior=prior) > 0


def test_four_failures_in_ten_outweigh_the_detour_in_any_order():
    for failures in combinations(range(10), 4):
        assert price(after(run not in failures for run in range(10))) > DETOUR
    assert price(after([False] * 40 + [True] * 60)) > DETOUR
    assert price(after([True] * 19 + [False])) < DETOUR


@pytest.mark.parametrize("rate", [0.1, 0.4, 0.8])
def test_risk_is_the_expected_cost_of_failing(rate):
    outcomes = np.random.default_rng(0).random((30, 300)) >= rate
    mean = np.mean([price(after(row)) for row in outcomes.tolist()])
    assert mean == pytest.approx(rate * DEFAULT_FAILURE_COST, rel=0.1)


def test_failures_fade_to_nothing_by_disuse_or_by_success():
    prices = [price(after([False] * 30), idle) for idle in range(500)]
    assert prices == sorted(prices, reverse=True) and prices[0] > 0 == prices[-1]
    assert price(after([False] * 5 + [True] * 600)) == 0


def test_a_low_prior_counts_until_it_fades_or_is_outweighed():
    stated = Evidence(tick=1000)
    assert price(stated, prior=0.1) > price(stated, prior=0.3) > DETOUR
    assert price(stated, 500, prior=0.1) == 0
    assert price(stated.add(True, 1500), prior=0.1) == 0
    assert price(after([True] * 20), prior=0.1) < DETOUR


def test_the_planner_avoids_a_failing_corridor_and_returns_when_it_clears():
    with Brain() as brain:
        for success in [False, True, True, False, True] * 2:
            brain.call("learn", {"path": ["CHARGE", "B"], "success": success})
        middles = []
        for _ in range(300):
            path = brain.call("reason", {"goal": "C"})["path"]
            brain.call("learn", {"path": path, "success": True})
            middles.append(path[1])
    assert set(middles[:50]) == {"A"} and set(middles[-20:]) == {"B"}


def test_it_comes_near_a_planner_that_knows_the_rates():
    costs = np.mean([history(lattice(25), 10, 300, seed) for seed in range(2)], axis=0)
    learning, blind, knowing = costs[:, 100:].mean(axis=1)
    assert learning < 1.1 * knowing < blind
