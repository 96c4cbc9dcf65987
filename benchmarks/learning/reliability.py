"""Histories in which the bound is looked at after every run."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from benchmarks.table import Row
from worldbrain_ros.core.insights.reliability import TrackRecord, lower_bound

DELTA = 0.05
Bound = Callable[[int, int], float]


@cache
def anytime(successes: int, failures: int) -> float:
    return lower_bound([TrackRecord(successes, failures)], DELTA)


def clopper_pearson(successes: int, failures: int) -> float:
    """Exact, but only for a number of runs that was fixed in advance."""
    from scipy.special import betaincinv

    return float(betaincinv(successes, failures + 1, DELTA)) if successes else 0.0


def ever_wrong(bound: Bound, chance: float, runs: int, histories: int) -> float:
    """The share of histories in which the bound exceeded the true chance at any time."""
    misleading, successes = [], 0  # the fewest successes that do so, after each run
    for run in range(1, runs + 1):
        while successes <= run and bound(successes, run - successes) <= chance:
            successes += 1
        misleading.append(successes)
    counts = (np.random.default_rng(0).random((histories, runs)) < chance).cumsum(axis=1)
    return float((counts >= misleading).any(axis=1).mean())


def route_ever_wrong(chances: tuple[float, ...], runs: int, histories: int) -> float:
    """The same for a route. A failure ends a run, so later edges are tried less."""
    random, wrong = np.random.default_rng(0), 0
    truth = math.prod(chances)

    @cache
    def misleads(counts: tuple[tuple[int, int], ...]) -> bool:
        observed = math.prod(won / max(1, won + lost) for won, lost in counts)
        return observed > truth and lower_bound([TrackRecord(*c) for c in counts], DELTA) > truth

    for _ in range(histories):
        passed = np.cumprod(random.random((runs, len(chances))) < chances, axis=1).cumsum(axis=0)
        lost = np.c_[np.arange(1, runs + 1), passed[:, :-1]] - passed
        steps = zip(passed.tolist(), lost.tolist(), strict=True)
        wrong += any(misleads(tuple(zip(*step, strict=True))) for step in steps)
    return wrong / histories


def rows() -> list[Row]:
    table = []
    for chance in (0.5, 0.8, 0.95):
        ours, fixed = (100 * ever_wrong(b, chance, 500, 10_000) for b in (anytime, clopper_pearson))
        name = f"edge of {chance}, 500 runs: ever wrong"
        table.append(Row(name, ours, fixed, "%", "Clopper-Pearson", under=100 * DELTA))
    route = 100 * route_ever_wrong((0.95, 0.8), 50, 10_000)
    return [
        *table,
        Row("route of 0.95 and 0.8, 50 runs: ever wrong", route, unit="%", under=100 * DELTA),
        Row(
            "gap after 95 of 100",
            0.95 - anytime(95, 5),
            0.95 - clopper_pearson(95, 5),
            "",
            "Clopper-Pearson",
        ),
    ]
