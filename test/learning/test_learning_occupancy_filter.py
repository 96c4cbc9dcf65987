import numpy as np
import pytest

from benchmarks.graphs import lattice
from benchmarks.learning.occupancy_filter import trial
from worldbrain_ros.core.robot import occupancy_filter as module
from worldbrain_ros.core.robot.occupancy_filter import OccupancyFilter
from worldbrain_ros.core.world.graph import default_world


def noisy(level, noise, seed=0):
    random, occupancy_filter = np.random.default_rng(seed), OccupancyFilter(lattice(25))
    for now in range(40):
        fused = occupancy_filter.update(np.clip(random.normal(level, noise, 25), 0, 100), now)
    return occupancy_filter, fused


def test_a_first_reading_is_never_outvoted():
    readings, occupancy_filter = np.array([100, 49.9, 50, 0]), OccupancyFilter(default_world())
    assert occupancy_filter.update(readings, 0).values.tolist() == readings.tolist()
    assert occupancy_filter.soft(50).tolist() == [True, False, True, False]


def test_a_clean_sensors_steps_take_effect_at_once():
    occupancy_filter = OccupancyFilter(default_world())
    for now, level in enumerate([0, 60, 0, 100] * 10 + [50] * 20 + [49] * 5 + [55]):
        assert occupancy_filter.update(np.array([0, level, 0, 0.0]), now / 10).values[1] == level
        assert occupancy_filter.soft(50)[1] == (level >= 50)


@pytest.mark.parametrize("seed", range(5))
def test_noise_does_not_delay_a_blockage(seed):
    occupancy_filter, _ = noisy(15, 15, seed)
    readings = np.where(np.arange(25) == 12, 80.0, 15.0)
    for now in range(40, 50):
        occupancy_filter.update(readings, now)
        assert np.flatnonzero(occupancy_filter.soft(50)).tolist() == [12]


def test_an_unseen_place_follows_its_neighbours_and_old_readings_fade():
    occupancy_filter = OccupancyFilter(default_world())
    occupancy_filter.update(np.array([90, 90, np.nan, 90]), 0)
    assert occupancy_filter.soft(50).all()
    occupancy_filter.update(np.full(4, np.nan), 600)
    assert not occupancy_filter.soft(50).any()


def test_the_error_bound_holds(monkeypatch):
    _, fused = noisy(40, 20)
    monkeypatch.setattr(module, "_TOLERANCE", 1e-11)
    _, exact = noisy(40, 20)
    assert 0 < fused.factor <= 0.8 and 1 < fused.iterations < exact.iterations
    assert 0 < np.abs(fused.values - exact.values).max() <= fused.error_bound <= 0.01


def test_it_flips_a_fifth_as_often_and_errs_less():
    (flips, error, _), (raw_flips, raw_error, _) = trial(10, 300, seed=100)
    assert flips <= raw_flips / 5 and error < 0.7 * raw_error
