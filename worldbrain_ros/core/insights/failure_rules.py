"""Learns a few readable rules that predict failure from past runs.

Missions are split into a training set and a held-out set. An exhaustive search of the training set
finds the conjunction of one or two conditions that best predicts failure, removes its runs, and
repeats. Each candidate is then tested on the held-out set, so a rule that fits noise is dropped.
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
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.world.graph import arrow

MOST_RULES = 10
LEVEL = 0.01
"""The chance that pure noise yields any rule."""

_FEWEST_RUNS = 40
_FEWEST_MATCHES = 5
_NAMED_EDGES = 200  # those that failed most


class FailureRule(TypedDict):
    rule: str
    when: list[str]
    support: int  # the runs that match it and no earlier rule
    held_out: int  # how many of those are in the held-out set
    held_out_accuracy: float  # the share of those that did fail


class FailureRules(TypedDict):
    answer: str
    enough_data: bool
    runs: int
    rules: list[FailureRule]
    otherwise: float | None  # the failure rate of the runs that match no rule


class _Variable(NamedTuple):
    levels: Ints  # of each run
    conditions: list[str]
    holds: Floats  # 1 where a condition (row) holds at a level (column)


class _Candidate(NamedTuple):
    when: list[str]
    matches: Mask


def distil(runs: Sequence[Run]) -> FailureRules:
    """At most ten rules that predict failure, in the order in which they apply."""
    if len(runs) < _FEWEST_RUNS:
        answer = f"Too little data: {len(runs)} observed runs, and {_FEWEST_RUNS} are needed."
        return FailureRules(
            answer=answer, enough_data=False, runs=len(runs), rules=[], otherwise=None
        )
    failed = np.array([not run.success for run in runs])
    held = np.array([zlib.crc32(ascii(run.mission).encode()) % 5 < 2 for run in runs])
    variables = _variables(runs, failed & ~held)

    candidates: list[_Candidate] = []
    left = ~held
    while len(candidates) < MOST_RULES and (best := _best(variables, failed, left)):
        candidates.append(best)
        left = left & ~best.matches

    rules = []
    rest = np.ones(len(runs), dtype=bool)
    for when, matches in candidates:
        covered = matches & rest
        if _fisher(failed[held & rest], covered[held & rest]) > LEVEL / len(candidates):
            continue
        accuracy = float(failed[covered & held].mean())
        rules.append(
            FailureRule(
                rule=f"When {' and '.join(when)}, {accuracy:.0%} of runs fail.",
                when=when,
                support=int(covered.sum()),
                held_out=int((covered & held).sum()),
                held_out_accuracy=round(accuracy, 3),
            )
        )
        rest &= ~matches
    otherwise = float(failed[rest].mean())
    answer = f"No rule holds up on held-out runs. Of {len(runs)} runs, {otherwise:.1%} failed."
    if rules:
        answer = " ".join([rule["rule"] for rule in rules] + [f"Otherwise {otherwise:.1%} fail."])
    return FailureRules(
        answer=answer, enough_data=True, runs=len(runs), rules=rules, otherwise=round(otherwise, 3)
    )


def _variables(runs: Sequence[Run], training_failures: Mask) -> list[_Variable]:
    failures = Counter(runs[row].transition for row in np.flatnonzero(training_failures).tolist())
    named = {edge: i for i, (edge, _) in enumerate(failures.most_common(_NAMED_EDGES))}
    windows = [(start, length) for length in range(1, 17) for start in range(24)]
    hours = np.arange(24)
    return [
        _Variable(
            np.array([named.get(run.transition, len(named)) for run in runs]),
            [f"edge is {arrow(edge)}" for edge in named],
            np.eye(len(named), len(named) + 1),
        ),
        _percentage("occupancy", [run.occupancy for run in runs]),
        _percentage("battery", [run.battery for run in runs]),
        _Variable(
            np.array([run.hour for run in runs]),
            [f"time is {at:02}:00-{(at + length - 1) % 24:02}:59" for at, length in windows],
            np.array([(hours - at) % 24 < length for at, length in windows], dtype=np.float64),
        ),
    ]


def _percentage(name: str, values: Sequence[float | None]) -> _Variable:
    """Thresholds at every 5. A value that was not recorded meets none of them."""
    levels = np.nan_to_num(np.clip(np.array(values, dtype=np.float64), 0, 99), nan=100) // 5
    floors, cuts = np.arange(21) * 5, range(5, 100, 5)
    return _Variable(
        levels.astype(np.int64),
        [f"{name} {sign} {cut}" for sign in (">=", "<") for cut in cuts],
        np.array(
            [(floors >= cut) & (floors < 100) for cut in cuts] + [floors < cut for cut in cuts],
            dtype=np.float64,
        ),
    )


def _best(variables: Sequence[_Variable], failed: Mask, rows: Mask) -> _Candidate | None:
    """The conjunction whose gain in log-likelihood most exceeds its description length."""
    lost = rows & failed
    if not 0 < lost.sum() < rows.sum():
        return None
    always = _Variable(np.zeros(len(rows), dtype=np.int64), [""], np.ones((1, 1)))
    best, top = None, 0.0
    for a, b in combinations([*variables, always], 2):
        if not a.conditions:
            continue
        gain = _gain(_count(a, b, lost), _count(a, b, rows), int(lost.sum()), int(rows.sum()))
        i, j = np.unravel_index(np.argmax(gain), gain.shape)
        if (score := gain[i, j] - math.log(gain.size)) > top:
            when = [text for text in (a.conditions[i], b.conditions[j]) if text]
            best, top = _Candidate(when, a.holds[i, a.levels] * b.holds[j, b.levels] > 0), score
    return best


def _count(a: _Variable, b: _Variable, rows: Mask) -> Floats:
    """How many of the rows meet each pair of conditions."""
    height, width = a.holds.shape[1], b.holds.shape[1]
    table = np.bincount(a.levels[rows] * width + b.levels[rows], minlength=height * width)
    return np.asarray(a.holds @ table.reshape(height, width) @ b.holds.T)


def _gain(lost: Floats, matched: Floats, all_lost: int, total: int) -> Floats:
    gain = np.zeros_like(lost)
    worse = (matched >= _FEWEST_MATCHES) & (lost * total > all_lost * matched)
    k, n = lost[worse], matched[worse]
    whole = _likelihood(np.array(float(all_lost)), np.array(float(total)))
    gain[worse] = _likelihood(k, n) + _likelihood(all_lost - k, total - n) - whole
    return gain


def _likelihood(k: Floats, n: Floats) -> Floats:
    lost, won, both = (count * np.log(np.maximum(count, 1)) for count in (k, n - k, n))
    return np.asarray(lost + won - both)


def _fisher(failed: Mask, matches: Mask) -> float:
    """The one-sided p-value of Fisher's exact test for more failures among the matches."""
    total, lost, drawn = len(failed), int(failed.sum()), int(matches.sum())
    return sum(
        math.exp(
            _log_choose(lost, k) + _log_choose(total - lost, drawn - k) - _log_choose(total, drawn)
        )
        for k in range(int((failed & matches).sum()), min(lost, drawn) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
