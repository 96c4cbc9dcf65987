"""The expected cost of failing on an edge.

Time here is the `tick`, a count of the world's missions and `learn` calls, so a robot that stands
idle over the weekend forgets nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

_DISCOUNT = 0.99  # applied to earlier outcomes for each new one on the same edge
_PRIOR_RUNS = 2.0  # pseudo-counts per edge; a low prior turns them into failures
_FORGET_TICKS = 150.0  # ticks until a single failure on an unused edge is forgotten
_MAX_FORGET_TICKS = 400.0
_NEGLIGIBLE = 0.05  # of a failure


@dataclass(frozen=True)
class Evidence:
    """The outcomes on one transition, the older ones discounted.

    To let a prior decay like an outcome, start from `Evidence(tick=now)` when it is given.
    """

    failures: float = 0.0
    successes: float = 0.0
    strikes: float = 0.0  # failures that do not decay with ticks; each delays the next retry
    prior_share: float = 1.0  # what is left of a prior
    tick: int = -1  # of the last outcome; negative if undated

    def add(self, success: bool, tick: int) -> Evidence:
        """This evidence and one more outcome."""
        left = self.freshness(tick)
        return Evidence(
            failures=_unless_negligible(self.failures * left**2 * _DISCOUNT) + (not success),
            successes=self.successes * left * _DISCOUNT + success,
            strikes=_unless_negligible(self.strikes * _DISCOUNT) + (not success),
            prior_share=_unless_negligible(self.prior_share * left**2 * _DISCOUNT),
            tick=max(tick, self.tick),
        )

    def freshness(self, tick: int) -> float:
        """1 just after an outcome, falling to 0 while the edge goes unused."""
        if self.tick < 0 or tick <= self.tick:
            return 1.0
        horizon = min(_MAX_FORGET_TICKS, _FORGET_TICKS * max(1.0, self.strikes) ** 0.5)
        return max(0.0, 1.0 - ((tick - self.tick) / horizon) ** 2)


def risk(evidence: Evidence, prior: float | None, tick: int, failure_cost: float) -> float:
    """The chance of failing times the price of a failure. Zero without evidence of failure.

    `prior` is a stated confidence. Below 0.5 it counts against the edge, and at 0 it expects
    failure. The planner avoids a risky edge and so gets no new outcomes for it. Failures therefore
    decay faster than the count of runs, so that the estimate falls until the edge is tried again.
    """
    doubt = 0.0 if prior is None else max(0.0, 1.0 - 2.0 * prior)
    failures = evidence.failures + _PRIOR_RUNS * doubt * evidence.prior_share
    if not failures:
        return 0.0
    left = evidence.freshness(tick)
    runs = (evidence.failures + evidence.successes) * left + _PRIOR_RUNS
    return failure_cost * failures * left**2 / runs


def _unless_negligible(weight: float) -> float:
    return weight if weight >= _NEGLIGIBLE else 0.0
