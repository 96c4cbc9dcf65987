import json
import math
from dataclasses import asdict, astuple

import numpy as np
import pytest

from benchmarks.graphs import roads
from benchmarks.learning.travel import trial
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.learning.travel import COVERAGE, Defaults, Tally, cumulative, forecast

DEFAULTS = Defaults(speed=0.5, percent_per_metre=0.1, percent_per_second=0.0)


def tally(charges, seconds=10.0, metres=4.0):
    total = Tally()
    for n, charge in enumerate(charges):
        total = total.add(Run(str(n), ("a", "b"), True, metres, seconds, charge, None, None, 0))
    return total


def charge_of(learned):
    return forecast([4.0], [learned], learned, DEFAULTS).charge


def test_without_data_it_gives_the_defaults_and_says_so():
    made = forecast([3.0, 7.0], [None, None], Tally(), Defaults(0.5, 0.1, 0.01))
    assert (made.seconds.mean, made.charge.mean) == pytest.approx((20, 1.2))
    assert made.charge.mean < made.charge.high <= 1.25 * made.charge.mean and not made.learned


def test_an_edge_has_its_own_rate_and_an_unknown_one_takes_the_robots():
    robot = slow = Tally()
    for n in range(40):
        run = Run(str(n), ("a", "b"), True, 4.0, 20.0 if n % 4 == 0 else 8.0, None, None, None, 0)
        robot, slow = robot.add(run), slow.add(run) if n % 4 == 0 else slow
    assert forecast([2.0], [slow], robot, DEFAULTS).seconds.mean == pytest.approx(10, rel=0.05)
    assert forecast([4.0], [None], robot, DEFAULTS).seconds.mean == pytest.approx(11, rel=0.02)


def test_cumulative_is_the_forecast_of_each_prefix():
    metres, edges = [1.0, 2.0, 0.0, 3.0], [None, None, tally([1]), tally([0.3, 0.5], 14)]
    robot = tally([0.4, 0.6, 0.5])
    for legs, made in enumerate(cumulative(metres, edges, robot, DEFAULTS), 1):
        whole = forecast(metres[:legs], edges[:legs], robot, DEFAULTS)
        assert np.allclose(astuple(made)[:2], astuple(whole)[:2])


def test_a_tally_survives_json_and_ignores_what_was_not_measured():
    learned = tally([0.4, 0.0, -0.1, 1.0])
    assert Tally(**json.loads(json.dumps(asdict(learned)))) == learned
    assert tally([None], seconds=None) == tally([1.0], metres=0.0) == Tally()
    assert tally([math.nan]).charge == tally([None]).charge == Tally().charge


def test_a_gauge_that_does_not_move_never_makes_driving_free():
    jitter = np.diff(np.random.default_rng(0).normal(0, 0.3, 300)).tolist()
    assert charge_of(tally([0.0] * 300)).mean == charge_of(tally(jitter)).mean == pytest.approx(0.4)
    assert charge_of(tally([0.8] * 50 + [0.0] * 2000)).mean > 0.65


@pytest.mark.parametrize("at", [0, 1, 15, 30])
@pytest.mark.parametrize("jump", [60.0, -60.0])
def test_one_absurd_jump_does_no_harm(at, jump):
    charges = [0.8] * 30
    charges.insert(at, jump)
    estimate = charge_of(tally(charges))
    assert estimate.mean == pytest.approx(0.8, rel=0.05) and estimate.high < 1


def test_charge_gained_while_leaving_a_dock_is_not_learned():
    assert charge_of(tally([-1.5, 0.8, 0.7, 0.9] * 10)).mean == pytest.approx(0.8, rel=0.02)


def test_a_noisy_gauge_is_averaged_with_its_rises():
    readings = 0.5 + np.diff(np.random.default_rng(0).normal(0, 0.5, 200))
    assert charge_of(tally(readings.tolist())).mean == pytest.approx(0.5, rel=0.1)


def test_a_lasting_change_is_believed_however_large():
    assert charge_of(tally([0.2] * 30 + [12.0] * 400)).mean == pytest.approx(12, rel=0.1)


@pytest.mark.parametrize("conditions", [{}, {"step": 1.0}, {"shared": 0.07}])
def test_error_is_small_after_thirty_missions_and_intervals_cover(conditions):
    score = trial(roads(200), 5, **conditions)
    assert (score.error < 0.1).all() and (score.error < score.error_of_defaults).all()
    assert (score.covered >= COVERAGE - 0.03).all() and score.covered[0] < 0.99
