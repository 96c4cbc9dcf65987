"""An anytime-valid lower bound on a route's success rate: it may be checked after every run.

To test "this edge succeeds with chance p at most", bet a share of one's wealth on each run at the
odds that p makes fair. If the claim is true, the chance that the wealth *ever* reaches 1/delta is
at most delta (Ville's inequality). Bets on different edges multiply, so a route's bound is the
least product of chances that the joint wealth has not ruled out.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.world.graph import Transition, arrow

_STAKES = np.array([1 - 1e-9, 0.8, 0.55, 0.3, 0.15, 0.06, 0.02])[:, None]
_SHARES = np.array([0.35, 0.2, 0.15, 0.1, 0.1, 0.05, 0.05])[:, None]  # of the initial wealth
_NEG_LOG_P = np.r_[0.0, np.geomspace(1e-5, 20.0, 3000)]  # the values of -log p that are tried
_WINS = np.log1p(_STAKES * np.expm1(_NEG_LOG_P))
_FINE_EDGES = 25  # A longer route tries fewer values for each edge, so that it costs no more.
_MOST_RUNS = 1_000_000
_SHOWN = 10


class TrackRecord(NamedTuple):
    successes: float
    failures: float
    uses: int = 1  # how often the route crosses this edge


class EdgeReliability(TypedDict):
    transition: str
    runs: int
    successes: int
    lower_bound: float


class Reliability(TypedDict):
    answer: str
    enough_data: bool  # whether the bound is within epsilon of the rate seen
    lower_bound: float
    observed: float | None  # the product of the edges' success rates
    epsilon: float
    delta: float
    more_runs: int | None  # of the whole route; None if over a million
    edges: list[EdgeReliability]  # the weakest first, each bound valid on its own


def lower_bound(records: Sequence[TrackRecord], delta: float) -> float:
    """A lower bound on the chance of crossing all the edges, with confidence 1 - `delta`."""
    if not all(record.successes for record in records):
        return 0.0
    tried = np.r_[
        0, np.arange(len(_NEG_LOG_P) - 1, 0, -math.ceil(len(records) / _FINE_EDGES))[::-1]
    ]
    wins = _WINS.take(tried[:-1], axis=1)
    wealth = np.array([_log_wealth(record, wins) for record in records])
    gains = np.array([[record.uses] for record in records]) * _NEG_LOG_P[tried[1:]]
    limit = -math.log(delta)

    # Maximise the sum of -log p subject to the limit on log wealth. Any Lagrange multiplier gives
    # an upper bound (weak duality), and so does pairing each grid interval's least wealth with its
    # largest -log p. The result is therefore conservative.
    low, high, best = -20.0, 5.0, math.inf
    rows = np.arange(len(records))
    for _ in range(20):
        middle = (low + high) / 2
        at = np.argmax(gains - math.exp(middle) * wealth, axis=1)
        spare = limit - wealth[rows, at].sum()
        best = min(best, gains[rows, at].sum() + math.exp(middle) * spare)
        low, high = (low, middle) if spare > 0 else (middle, high)
    return math.floor(math.exp(-max(best, _NEG_LOG_P[1])) * 1e4) / 1e4


def more_runs(records: Sequence[TrackRecord], epsilon: float, delta: float) -> int | None:
    """The further runs that bring the bound within `epsilon` of the rate, if that rate holds."""
    rates = [(r.successes + 1) / (r.successes + r.failures + 1) for r in records]

    def enough(extra: int) -> bool:
        then = [
            TrackRecord(r.successes + extra * rate, r.failures + extra * (1 - rate), r.uses)
            for r, rate in zip(records, rates, strict=True)
        ]
        expected = math.prod(
            ((r.successes + 1) / (r.successes + r.failures + 1)) ** r.uses for r in then
        )
        return expected - lower_bound(then, delta) <= epsilon

    low, high = -1, 0
    while not enough(high):
        if high >= _MOST_RUNS:
            return None
        low, high = high, min(_MOST_RUNS, 8 * high + 8)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def reliability(
    runs: Sequence[Run], route: Sequence[Transition], epsilon: float = 0.1, delta: float = 0.05
) -> Reliability:
    """The confidence bound that the observed runs give for a route of one or more edges."""
    outcomes = Counter((run.transition, run.success) for run in runs)
    records = {
        edge: TrackRecord(outcomes[edge, True], outcomes[edge, False], uses)
        for edge, uses in Counter(route).items()
    }
    alone = {
        each: lower_bound([each], delta) for each in {r._replace(uses=1) for r in records.values()}
    }
    edges = [
        EdgeReliability(
            transition=arrow(edge),
            runs=int(record.successes + record.failures),
            successes=int(record.successes),
            lower_bound=alone[record._replace(uses=1)],
        )
        for edge, record in records.items()
    ]
    edges.sort(key=lambda edge: (edge["lower_bound"], edge["runs"]))
    counted = list(records.values())
    bound, needed = lower_bound(counted, delta), more_runs(counted, epsilon, delta)

    observed = None
    if undriven := [edge["transition"] for edge in edges if not edge["runs"]]:
        answer = f"Too little data: no run of {', '.join(undriven[:3])} has been observed."
    else:
        rates = ((r.successes / (r.successes + r.failures)) ** r.uses for r in counted)
        observed = round(math.prod(rates), 4)
        answer = (
            f"With {100 * (1 - delta):g}% confidence it succeeds at least "
            f"{math.floor(bound * 1000) / 10:g}% of the time (observed: {observed:.1%})."
        )
    if needed != 0:
        count = "over a million" if needed is None else f"about {needed}"
        answer += f" A bound within {epsilon:g} of the success rate needs {count} more runs."
    return Reliability(
        answer=answer,
        enough_data=needed == 0 and not undriven,
        lower_bound=bound,
        observed=observed,
        epsilon=epsilon,
        delta=delta,
        more_runs=needed,
        edges=edges[:_SHOWN],
    )


def _log_wealth(record: TrackRecord, wins: Floats) -> Floats:
    """Log wealth of the mixture of bets against each p in the grid. It increases with -log p."""
    each = np.log(_SHARES) + record.successes * wins + record.failures * np.log1p(-_STAKES)
    most = each.max(axis=0)
    return np.asarray(most + np.log(np.exp(each - most).sum(axis=0)))
