"""Causal analysis of runs: what outcomes depend on, and the effect of choosing an edge.

Dependencies come from the skeleton phase of the PC algorithm. P(success | do(edge)) comes from the
back-door formula: the edge's success rate in each stratum of conditions, weighted by how common
that stratum is among all the runs compared.
"""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from worldbrain_ros.core.geometry import Floats, Ints, Mask
from worldbrain_ros.core.insights.independence import p_value, strata
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.world.graph import Transition, arrow

LEVEL = 0.05
"""The chance of any false dependency on pure noise, and of an interval missing the truth."""

ASSUMPTIONS = (
    "Nothing unrecorded influences both the choice of edge and the outcome.",
    "Conditions are as they were at the start of a run, and choosing the edge does not alter them.",
    "Runs within one band (25 of occupancy, 25% of battery, 4 hours) are alike, and independent.",
    "A condition that shows no link with the outcome has none.",
)

# The tests and intervals are approximate, so they run at half the stated significance level.
_WORKING_LEVEL = LEVEL / 2
_Z = 2.241
_FEWEST_RUNS = 30
_FEWEST_ON_EDGE = 10
_FEWEST_IN_STRATUM = 2
_MOST_UNSEEN = 0.1  # largest total weight of the strata in which an edge is untried
_NAMED_EDGES = 100  # the rest are pooled when looking for dependencies
_SHOWN = 5


class Dependency(TypedDict):
    between: list[str]
    p_value: float  # the largest over all conditioning sets


class EdgeEffect(TypedDict):
    transition: str
    runs: int
    verdict: str  # "estimated", "not identifiable" or "too little data"
    raw: float | None  # the plain success rate
    adjusted: float | None  # P(success | do(edge))
    interval: list[float] | None


class Contrast(TypedDict):
    """The first edge's chance of success minus the second's."""

    raw: float
    adjusted: float
    interval: list[float]


class Causes(TypedDict):
    answer: str
    enough_data: bool
    runs: int
    level: float
    dependencies: list[Dependency]
    adjusted_for: list[str]
    effects: list[EdgeEffect]
    difference: Contrast | None
    assumptions: list[str]


class _Adjusted(NamedTuple):
    rates: Floats  # in each stratum; where untried, the mean of the others
    mean: float
    variance: float  # from the outcomes alone
    unseen: float  # the weight of the strata where it is untried


def causes(runs: Sequence[Run], edges: Sequence[Transition] = ()) -> Causes:
    """What the outcomes depend on, and the effect of each of `edges` (default: the most driven).

    Two edges are compared with each other, under the conditions of their pooled runs.
    Otherwise each is estimated under the conditions of all runs.
    """
    result = Causes(
        answer=f"Too little data: {len(runs)} observed runs, and {_FEWEST_RUNS} are needed.",
        enough_data=False,
        runs=len(runs),
        level=LEVEL,
        dependencies=[],
        adjusted_for=[],
        effects=[],
        difference=None,
        assumptions=list(ASSUMPTIONS),
    )
    if len(runs) < _FEWEST_RUNS:
        return result
    found = dependencies(runs)
    linked = [link["between"][0] for link in found if link["between"][1] == "outcome"]
    answer = "No recorded condition is shown to affect the outcome."
    if linked:
        answer = f"The outcome depends on {' and '.join(linked)}."
    result["enough_data"], result["dependencies"] = True, found

    pair = len(edges) == 2
    compared = [run for run in runs if run.transition in edges] if pair else runs
    shown = edges or [e for e, _ in Counter(run.transition for run in runs).most_common(_SHOWN)]
    result["adjusted_for"], result["effects"], result["difference"] = _effects(
        compared, shown, pair
    )
    sentences = [answer]
    if edges:
        sentences += [_describe(effect) for effect in result["effects"]]
    if difference := result["difference"]:
        sentences.append(_compare(difference, *map(arrow, edges)))
    result["answer"] = " ".join(sentences)
    return result


def dependencies(runs: Sequence[Run]) -> list[Dependency]:
    """The pairs that stay associated whichever one or two other variables are held fixed."""
    columns = _columns(runs)
    # A mission's runs have the same hour and almost the same charge, so tests between two
    # conditions use one run per mission.
    missions: dict[str, list[int]] = {}
    for row, run in enumerate(runs):
        missions.setdefault(run.mission, []).append(row)
    sample = [rows[zlib.crc32(ascii(name).encode()) % len(rows)] for name, rows in missions.items()]
    sampled = {name: column[sample] for name, column in columns.items() if name != "outcome"}

    pairs = list(combinations(columns, 2))
    level = _WORKING_LEVEL / len(pairs)
    found = []
    for x, y in pairs:
        data = columns if y == "outcome" else sampled
        worst = p_value(data[x], data[y])
        # Condition only on variables that are associated with both x and y.
        others = [
            data[z]
            for z in sampled
            if worst <= level
            and z not in (x, y)
            and max(p_value(data[z], data[x]), p_value(data[z], data[y])) <= LEVEL
        ]
        for given in (*combinations(others, 1), *combinations(others, 2)):
            worst = max(worst, p_value(data[x], data[y], given))
        if worst <= level:
            found.append(Dependency(between=[x, y], p_value=float(f"{worst:.2g}")))
    return found


def _columns(runs: Sequence[Run]) -> dict[str, Ints]:
    common = Counter(run.transition for run in runs).most_common(_NAMED_EDGES)
    named = {edge: i + 1 for i, (edge, count) in enumerate(common) if count >= _FEWEST_ON_EDGE}
    return {
        "edge": np.array([named.get(run.transition, 0) for run in runs]),
        "occupancy": np.array([_band(run.occupancy) for run in runs]),
        "battery": np.array([_band(run.battery) for run in runs]),
        "hour": np.array([run.hour // 4 for run in runs]),
        "outcome": np.array([int(run.success) for run in runs]),
    }


def _band(percent: float | None) -> int:
    """Four bands of 25%, and a fifth for "not recorded"."""
    return 4 if percent is None or math.isnan(percent) else int(min(max(percent, 0), 99) // 25)


def _effects(
    runs: Sequence[Run], edges: Sequence[Transition], pair: bool
) -> tuple[list[str], list[EdgeEffect], Contrast | None]:
    if not runs:
        return [], [_effect(edge, np.zeros(0, dtype=int), None, 0.0) for edge in edges], None
    columns = _columns(runs)
    outcome = columns["outcome"]
    # Always adjust for occupancy. Each further variable thins the strata, so battery and hour are
    # included only if they are associated with the outcome.
    names = ["occupancy"] + [
        name
        for name in ("battery", "hour")
        if min(p_value(columns[name], outcome, given) for given in ([], [columns["edge"]])) <= LEVEL
    ]
    stratum = strata([columns[name] for name in names], len(runs))
    weights = np.bincount(stratum) / len(runs)

    def margin(rates: Floats, variance: float, unseen: float) -> float:
        mix = weights @ (rates - weights @ rates) ** 2 / len(runs)  # the weights are estimates too
        return _Z * math.sqrt(variance + mix) + unseen

    effects, estimates = [], []
    for edge in edges:
        taken = np.array([run.transition == edge for run in runs])
        estimate = _adjust(stratum, weights, taken, outcome)
        width = margin(estimate.rates, estimate.variance, estimate.unseen) if estimate else 0.0
        effects.append(_effect(edge, outcome[taken], estimate, width))
        if estimate:
            estimates.append((estimate, float(outcome[taken].mean())))
    if not pair or len(estimates) < 2:
        return names, effects, None
    (a, raw_a), (b, raw_b) = estimates
    gap = a.mean - b.mean
    width = margin(a.rates - b.rates, a.variance + b.variance, a.unseen + b.unseen)
    interval = [round(max(-1.0, gap - width), 4), round(min(1.0, gap + width), 4)]
    contrast = Contrast(raw=round(raw_a - raw_b, 4), adjusted=round(gap, 4), interval=interval)
    return names, effects, contrast


def _adjust(stratum: Ints, weights: Floats, taken: Mask, outcome: Ints) -> _Adjusted | None:
    tried = np.bincount(stratum[taken], minlength=len(weights))
    successes = np.bincount(stratum[taken], outcome[taken], len(weights))
    seen = tried >= _FEWEST_IN_STRATUM
    unseen = float(weights[~seen].sum())
    if tried.sum() < _FEWEST_ON_EDGE or unseen > _MOST_UNSEEN:
        return None
    rates = successes / np.maximum(tried, 1)
    mean = float(np.average(rates[seen], weights=weights[seen]))
    smoothed = (successes + 2) / (
        tried + 4
    )  # Agresti-Coull: a small sample never has zero variance
    variance = (weights**2 * smoothed * (1 - smoothed) / np.maximum(tried, 1))[seen].sum()
    return _Adjusted(np.where(seen, rates, mean), mean, float(variance), unseen)


def _effect(
    edge: Transition, outcomes: Ints, estimate: _Adjusted | None, width: float
) -> EdgeEffect:
    effect = EdgeEffect(
        transition=arrow(edge),
        runs=len(outcomes),
        verdict="too little data" if len(outcomes) < _FEWEST_ON_EDGE else "not identifiable",
        raw=round(float(outcomes.mean()), 4) if len(outcomes) else None,
        adjusted=None,
        interval=None,
    )
    if estimate:
        ends = (max(0.0, estimate.mean - width), min(1.0, estimate.mean + width))
        effect["verdict"], effect["adjusted"] = "estimated", round(estimate.mean, 4)
        effect["interval"] = [round(end, 4) for end in ends]
    return effect


def _describe(effect: EdgeEffect) -> str:
    name = effect["transition"]
    if effect["interval"]:
        low, high = effect["interval"]
        return (
            f"Choosing {name} succeeds {effect['adjusted']:.0%} of the time "
            f"({low:.0%} to {high:.0%}; raw rate {effect['raw']:.0%})."
        )
    if effect["verdict"] == "not identifiable":
        return f"The effect of {name} is not identifiable: it is untried in common conditions."
    return f"Too little data on {name}: {effect['runs']} runs, and {_FEWEST_ON_EDGE} are needed."


def _compare(difference: Contrast, first: str, second: str) -> str:
    low, high = difference["interval"]
    if low <= 0 <= high:
        return "Under the same conditions, neither is shown to be better."
    reversal = difference["raw"] * difference["adjusted"] < 0
    ending = ", although the raw rates say the opposite." if reversal else "."
    return f"Under the same conditions, {first if low > 0 else second} is better{ending}"
