"""Simpson's paradox: the wide corridor is the better one, but is taken when it is crowded."""

from __future__ import annotations

from importlib.util import find_spec

import numpy as np

from benchmarks.learning.logs import log
from benchmarks.table import Row
from worldbrain_ros.core.insights.causes import LEVEL, causes, dependencies
from worldbrain_ros.core.learning.runs import Run

WIDE, NARROW = ("hall", "wide"), ("hall", "narrow")
EFFECT = 0.1  # of taking the wide corridor, on the chance of success


def simpson(count: int, seed: int, habit: float = 0.85) -> list[Run]:
    """`habit` is how often the corridor follows the crowd. At 1 there is no overlap."""
    random, runs = np.random.default_rng(seed), []
    for number, (crowd, choice, luck, level, battery, day) in enumerate(random.random((count, 6))):
        crowded = crowd < 0.5
        wide = crowded == (choice < habit)
        success = bool(luck < 0.85 - 0.4 * crowded + EFFECT * wide)
        conditions = (float(50 * crowded + 24 * level), float(100 * battery), int(24 * day))
        edge = WIDE if wide else NARROW
        runs.append(Run(str(number), edge, success, 2.0, None, None, *conditions))
    return runs


def by_statsmodels(runs: list[Run]) -> float:
    """The same effect by G-computation, from a logistic regression."""
    from statsmodels.api import Logit

    wide = np.array([run.transition == WIDE for run in runs], dtype=float)
    crowded = np.array([run.occupancy >= 50 for run in runs], dtype=float)
    ones = np.ones(len(runs))
    seen, always, never = (np.c_[ones, w, crowded, w * crowded] for w in (wide, ones, 0 * ones))
    fit = Logit([float(run.success) for run in runs], seen).fit(disp=False)
    return float(np.mean(fit.predict(always) - fit.predict(never)))


def false_findings(logs: int, count: int, failure: float, edges: int) -> float:
    """The share of logs of pure noise in which any dependency is found."""
    noise = (log(lambda _: failure, count, seed, edges) for seed in range(logs))
    return float(np.mean([bool(dependencies(runs)) for runs in noise]))


def rows() -> list[Row]:
    found, apart = [], []
    if not (peer := find_spec("statsmodels")):
        print("Left out: the comparison with statsmodels, which is not installed.")
    for seed in range(300):
        runs = simpson(2000, seed)
        result = causes(runs, [WIDE, NARROW])
        found.append(result["difference"])
        if peer and result["difference"] and result["adjusted_for"] == ["occupancy"]:
            apart.append(abs(result["difference"]["adjusted"] - by_statsmodels(runs)))
    wrong, raw = (
        100 * np.mean([not d or d[key] <= 0 for d in found]) for key in ("adjusted", "raw")
    )
    missed = 100 * np.mean([not d["interval"][0] <= EFFECT <= d["interval"][1] for d in found if d])
    blind = [causes(simpson(1000, seed, 1.0), [WIDE, NARROW])["effects"] for seed in range(100)]
    answered = 100 * np.mean([e["verdict"] != "not identifiable" for both in blind for e in both])
    table = [
        Row("Simpson's paradox, 2,000 runs: wrong sign", wrong, raw, "%", "raw rates", under=5),
        Row("  truth outside the interval", missed, 100 * LEVEL, "%", "claimed", within=1),
        Row("no overlap: given an estimate", answered, unit="%", under=1),
    ]
    if apart:
        table.insert(
            2, Row("  furthest from statsmodels", 100 * max(apart), unit="points", under=0.1)
        )
    for count, failure, edges in ((100, 0.2, 4), (1000, 0.02, 60), (1000, 0.3, 12)):
        false = 100 * false_findings(1000, count, failure, edges)
        name = f"noise, {count:,} runs, {edges} edges: any finding"
        table.append(Row(name, false, 100 * LEVEL, "%", "claimed", within=1))
    return table
