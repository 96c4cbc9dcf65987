"""Reliability, causes and rules."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from benchmarks.learning import reliability as histories
from benchmarks.learning.causes import EFFECT, NARROW, WIDE, false_findings, simpson
from benchmarks.learning.logs import log
from benchmarks.learning.rules import PLANTED, on_noise, planted
from worldbrain_ros.core.insights.causes import LEVEL, causes
from worldbrain_ros.core.insights.failure_rules import distil
from worldbrain_ros.core.insights.independence import pearson_moments
from worldbrain_ros.core.insights.reliability import (
    TrackRecord,
    lower_bound,
    more_runs,
    reliability,
)


def test_the_bound_holds_under_peeking_where_a_fixed_sample_bound_does_not():
    assert histories.ever_wrong(histories.anytime, 0.8, 150, 10_000) <= histories.DELTA
    assert histories.ever_wrong(histories.clopper_pearson, 0.8, 150, 10_000) > 2 * histories.DELTA
    assert histories.route_ever_wrong((0.9, 0.6), 15, 300) <= histories.DELTA


@pytest.mark.parametrize("counts", [(30, 0), (95, 5), (600, 400)])
def test_the_bound_is_not_much_below_the_fixed_sample_one(counts):
    assert 0 < histories.clopper_pearson(*counts) - histories.anytime(*counts) < 0.05


def test_a_route_is_bounded_more_tightly_than_by_splitting_delta():
    edge = TrackRecord(100, 0)
    split = lower_bound([edge], 0.005) ** 10
    assert split + 0.2 < lower_bound([edge] * 10, 0.05) < lower_bound([edge], 0.05)
    twice = lower_bound([edge._replace(uses=2)], 0.05)
    assert twice == pytest.approx(lower_bound([edge], 0.05) ** 2, abs=1e-3)


def test_more_runs_are_just_enough():
    needed = more_runs([TrackRecord(10, 0)], 0.05, 0.01)
    assert lower_bound([TrackRecord(9 + needed, 0)], 0.01) < 0.95
    assert lower_bound([TrackRecord(10 + needed, 0)], 0.01) >= 0.95


def test_an_undriven_edge_promises_nothing():
    result = reliability(log(lambda _: 0, 1000, 0), [("p1", "p2"), ("p2", "x")])
    assert (result["lower_bound"], result["observed"], result["enough_data"]) == (0, None, False)
    assert "p2→x" in result["answer"]


def test_pearsons_moments_are_those_of_permutation():
    random = np.random.default_rng(0)
    x, y = np.repeat([0, 1, 2], [3, 10, 17]), np.repeat([0, 1], [25, 5])
    tables = [np.bincount(2 * x + random.permutation(y), minlength=6) for _ in range(20_000)]
    tables = np.reshape(tables, (-1, 3, 2)).astype(float)
    expected = np.outer([3, 10, 17], [25, 5]) / 30
    drawn = ((tables - expected) ** 2 / expected).sum(axis=(1, 2))
    statistic, mean, variance = pearson_moments(tables[:1])
    assert statistic == pytest.approx(chi2_contingency(tables[0])[0])
    assert (mean, variance) == pytest.approx((drawn.mean(), drawn.var()), rel=0.05)


def test_adjustment_undoes_simpsons_paradox():
    result = causes(simpson(6000, 0), [WIDE, NARROW])
    low, high = result["difference"]["interval"]
    assert result["difference"]["raw"] < 0 < low < EFFECT < high
    assert "hall→wide is better, although the raw rates" in result["answer"]
    links = {tuple(link["between"]) for link in result["dependencies"]}
    assert links == {("edge", "occupancy"), ("edge", "outcome"), ("occupancy", "outcome")}


def test_the_crowd_and_not_the_corridor_is_blamed():
    runs = simpson(3000, 0)
    luck = np.random.default_rng(1).random(len(runs)).tolist()
    runs = [replace(r, success=u > r.occupancy // 50 / 2) for r, u in zip(runs, luck, strict=True)]
    assert causes(runs)["answer"] == "The outcome depends on occupancy."


def test_without_overlap_the_effect_is_not_identifiable():
    result = causes(simpson(1000, 0, habit=1.0), [WIDE, NARROW])
    assert [effect["verdict"] for effect in result["effects"]] == ["not identifiable"] * 2
    assert result["difference"] is None and "not identifiable" in result["answer"]


def test_noise_yields_no_more_than_the_stated_level():
    assert false_findings(100, 300, 0.1, 12) <= LEVEL
    assert on_noise(25, 500) == 0


def test_planted_rules_are_recovered_with_their_accuracy():
    result = distil(log(planted, 6000, 100))
    accuracy = {tuple(rule["when"]): rule["held_out_accuracy"] for rule in result["rules"]}
    truth = dict(zip(map(tuple, PLANTED), (0.8, 0.8, 0.5), strict=True))
    assert accuracy == pytest.approx(truth, abs=0.12)
    assert result["otherwise"] == pytest.approx(0.03, abs=0.01)


def test_there_are_never_more_than_ten_rules():
    runs = log(lambda run: 0.9 * (int(run.transition[0][1:]) < 15), 3000, 0, edges=100)
    assert len(distil(runs)["rules"]) == 10


@pytest.mark.parametrize("failure", [0, 0.5, 1])
@pytest.mark.parametrize("count", [0, 5, 100])
def test_thin_and_degenerate_logs_give_plain_json(count, failure):
    runs = log(lambda _: failure, count, 0, edges=1)
    runs = [replace(run, mission="one", occupancy=None, battery=None) for run in runs]
    for result in (causes(runs), causes(runs, [WIDE, NARROW]), distil(runs)):
        assert json.loads(json.dumps(result, allow_nan=False)) == result
        assert result["answer"].startswith("Too little data") == (count < 100)
    json.dumps(reliability(runs, [("p0", "p1")]), allow_nan=False)
