"""Logs of runs in which the chance of failure is known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.learning.runs import Run


def log(failure: Callable[[Run], float], count: int, seed: int, edges: int = 12) -> list[Run]:
    """Missions of five runs that share an hour and a charge. Conditions are independent."""
    random, runs = np.random.default_rng(seed), []
    for mission in range(count // 5):
        battery, hour = random.uniform(10, 100), int(random.integers(24))
        for edge, occupancy, luck in random.uniform(0, (edges, 100, 1), (5, 3)).tolist():
            ends = (f"p{int(edge)}", f"p{int(edge) + 1}")
            run = Run(f"{seed}-{mission}", ends, True, 2.0, None, None, occupancy, battery, hour)
            runs.append(replace(run, success=False) if luck < failure(run) else run)
    return runs
