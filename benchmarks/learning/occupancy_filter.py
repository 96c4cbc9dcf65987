"""Crowds that drift over a floor, seen by a noisy sensor that misses places."""

from __future__ import annotations

import numpy as np

from benchmarks.graphs import lattice
from benchmarks.table import Row
from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.robot.occupancy_filter import OccupancyFilter


def trial(noise: float, seconds: int, seed: int) -> tuple[Floats, Floats]:
    """Flips of the soft rule, RMS error and share misjudged: for the belief, and for raw readings.

    Each second, 80% of 100 places are read. The raw rule keeps a place's last reading.
    """
    random, world = np.random.default_rng(seed), lattice(100)
    occupancy_filter, raw = OccupancyFilter(world), np.zeros(100)
    phases = random.uniform(0, 2 * np.pi, (3, 2))
    values, soft, truths = [], [], []
    for now in range(seconds):
        crowds = 4.5 + 4 * np.sin(phases + now / np.array([[100, 130], [150, 90], [120, 170]]))
        apart = np.linalg.norm(world.xy[:, None] - crowds, axis=2)
        truth = 15 + 65 * np.exp(-(apart**2) / 8).max(axis=1)
        readings = np.clip(truth + random.normal(0, noise, 100), 0, 100)
        readings[random.random(100) < 0.2] = np.nan
        raw = np.where(np.isnan(readings), raw, readings)
        values.append((occupancy_filter.update(readings, now).values, raw))
        soft.append((occupancy_filter.soft(50), raw >= 50))
        truths.append([truth])
    flips = np.diff(soft, axis=0).sum(axis=(0, 2))
    error = np.sqrt(np.mean(np.subtract(values, truths) ** 2, axis=(0, 2)))
    misjudged = 100 * np.mean(np.array(soft) != (np.array(truths) >= 50), axis=(0, 2))
    fused, plain = np.array([flips, error, misjudged]).T
    return fused, plain


def rows() -> list[Row]:
    table = []
    for noise in (5, 10, 15):
        fused, raw = np.mean([trial(noise, 600, seed) for seed in range(10)], axis=0)
        table += [
            Row(f"noise {noise}: flips", fused[0], raw[0], "", "raw", within=0.2),
            Row("  RMS error", fused[1], raw[1], "", "raw", within=1),
            Row("  misjudged", fused[2], raw[2], "%", "raw", within=1),
        ]
    return table
