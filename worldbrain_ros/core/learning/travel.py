"""Predicts travel time and battery use, learned from the edges that the robot drives.

Time and charge are each a rate per metre. An edge's rate is shrunk toward the robot's average,
more strongly when its runs are few or noisy. Before any run, the defaults are used.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from worldbrain_ros.core.learning.runs import Run

COVERAGE = 0.9
"""The nominal coverage of a prediction interval."""

_Z = 1.645  # the normal quantile for COVERAGE
_DISCOUNT = 0.995  # applied to earlier runs for each new one
_SHORTEST = 0.1  # metres; a shorter edge says nothing about a rate
_DEFAULT_MARGIN = 0.2  # the interval around a default: a convention, since nothing was measured
_RUN_SPREAD = 0.15  # of one run, as a share of its mean, until runs show otherwise
_EDGE_SPREAD = 0.3  # between the rates of edges, as a share of the robot's, at most
_DRIFT = 0.02  # minimum relative error common to all legs, however much was measured
_OUTLIER = 4.0  # A value above this many times the expected one, plus slack, is an outlier.
_JITTER = 0.25  # percent by which any gauge may rise without charging
_SLACK_SECONDS = 30.0
_SLACK_PERCENT = 5.0  # the coarsest gauge resolution that is accepted


class Sums(NamedTuple):
    """Exponentially discounted sums of one quantity over runs."""

    runs: float = 0.0
    metres: float = 0.0
    total: float = 0.0
    squares: float = 0.0  # of value squared over metres
    owed: float = 0.0  # expected use since the reading last changed
    suspicion: float = 0.0  # 1 just after an outlier, then decaying
    # A heavy load slows all the legs of a mission at once. That shows in products of residuals.
    mission_residual: float = 0.0
    mission_metres: float = 0.0
    pair_residuals: float = 0.0  # over pairs of legs in one mission
    pair_metres: float = 0.0

    @property
    def rate(self) -> float:
        return self.total / self.metres if self.metres else 0.0

    @property
    def scatter(self) -> float:
        """The sum of squared residuals, each over its metres."""
        return max(0.0, self.squares - self.total * self.rate)

    @property
    def shared(self) -> float:
        """The variance of the rate from one mission to the next."""
        return max(0.0, self.pair_residuals / self.pair_metres) if self.pair_metres else 0.0

    def new_mission(self) -> Sums:
        return self._replace(mission_residual=0.0, mission_metres=0.0)

    def add(self, metres: float, value: float | None, slack: float) -> Sums:
        if value is None or not math.isfinite(value):
            return self
        spread = math.sqrt(self.scatter / self.runs * metres) if self.runs else 0.0
        if -value > min(slack, max(_JITTER, 3 * spread)):
            return self  # A rise beyond the gauge's noise: the robot was still on its charger.
        expected = max(0.0, self.rate * metres)
        if value == 0 and self.owed > slack:
            return self  # The gauge is stuck: do not learn a drain of zero.
        ceiling = _OUTLIER * expected + slack
        suspicion = self.suspicion * 0.9
        if self.runs and value > ceiling:
            if self.suspicion < 0.5:
                return self._replace(suspicion=1.0)  # Skip an outlier unless it recurs.
            value, suspicion = min(value, _OUTLIER * ceiling), 1.0
        # Discard the first value if the second shows that it was an outlier.
        keep = 0.0 if self.runs == 1 and expected > _OUTLIER * abs(value) + slack else _DISCOUNT
        residual = value - expected if self.runs and keep else 0.0
        return Sums(
            runs=self.runs * keep + 1,
            metres=self.metres * keep + metres,
            total=self.total * keep + value,
            squares=self.squares * keep + value * value / metres,
            owed=self.owed + expected if value == 0 and keep else 0.0,
            suspicion=suspicion,
            mission_residual=self.mission_residual + residual,
            mission_metres=self.mission_metres + metres,
            pair_residuals=self.pair_residuals * keep + self.mission_residual * residual,
            pair_metres=self.pair_metres * keep + self.mission_metres * metres,
        )


_NO_SUMS = Sums()


@dataclass(frozen=True)
class Tally:
    """Accumulated statistics of the runs of one edge, or of the whole robot."""

    seconds: Sums = _NO_SUMS
    charge: Sums = _NO_SUMS
    mission: str = ""  # of the last run

    def __post_init__(self) -> None:
        # JSON brings them back as lists.
        object.__setattr__(self, "seconds", Sums(*self.seconds))
        object.__setattr__(self, "charge", Sums(*self.charge))

    def add(self, run: Run) -> Tally:
        """This tally and one more run. What the run did not measure is left as it was."""
        if not _SHORTEST <= run.metres < math.inf:
            return self
        seconds = run.seconds if run.seconds is not None and run.seconds > 0 else None
        if seconds is None and run.charge is None:
            return self
        time, charge = self.seconds, self.charge
        if run.mission != self.mission:
            time, charge = time.new_mission(), charge.new_mission()
        return Tally(
            time.add(run.metres, seconds, _SLACK_SECONDS),
            charge.add(run.metres, run.charge, _SLACK_PERCENT),
            run.mission,
        )


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Forecast:
    seconds: Estimate
    charge: Estimate  # percent
    learned: bool  # whether it is based on any measurement
    gauged: bool = False  # whether the charge is measured too, and not from the defaults


@dataclass(frozen=True)
class Defaults:
    speed: float  # metres per second
    percent_per_metre: float
    percent_per_second: float


class _RouteSum:
    """One quantity, added up along a route."""

    def __init__(self, robot: Sums, default: float, slack: float, measured: bool) -> None:
        self.measured = measured
        self.slack = slack
        self.rate = robot.rate if measured else default
        self.mean = self.variance = self.borrowed = 0.0
        if measured:
            typical = robot.metres / robot.runs
            assumed = (_RUN_SPREAD * self.rate) ** 2 * typical
            self.noise = (robot.scatter + assumed) / robot.runs  # variance per metre
            self.between = min((_EDGE_SPREAD * self.rate) ** 2, self.noise / typical)
            self.rate_variance = self.noise / robot.metres
            # The between-mission variance is estimated from few missions, so it is doubled.
            self.shared = max(_DRIFT**2, 2 * robot.shared / self.rate**2)
            self.quantile = _Z * (1 + 1 / robot.runs)  # close to Student's t

    def extend(self, metres: float, edge: Sums | None) -> None:
        if not self.measured:
            self.mean += self.rate * metres
        elif edge is None or not edge.runs:
            self.mean += self.rate * metres
            self.variance += self.noise * metres
            self.borrowed += metres
        else:
            self._extend_by_known(metres, edge)

    def _extend_by_known(self, metres: float, edge: Sums) -> None:
        rate = edge.rate
        if edge.runs == 1 and edge.total > _OUTLIER * self.rate * edge.metres + self.slack:
            rate = self.rate  # Ignore an outlier while it is the edge's only run.
        # The robot's noise includes the between-edge variance. Subtract that for a known edge.
        within = max(0.25 * self.noise, self.noise - self.between * edge.metres / edge.runs)
        noise = (edge.scatter + 3 * within) / (edge.runs + 2)
        own = self.between * edge.metres / (self.between * edge.metres + noise)
        self.mean += max(own * rate + (1 - own) * self.rate, self.rate / _OUTLIER) * metres
        self.variance += noise * metres + (1 - own) * self.between * metres * metres
        self.borrowed += (1 - own) * metres

    def estimate(self) -> Estimate:
        if self.measured:
            shared = self.rate_variance * self.borrowed**2 + self.shared * self.mean**2
            margin = self.quantile * math.sqrt(self.variance + shared)
        else:
            margin = _DEFAULT_MARGIN * self.mean
        return Estimate(self.mean, max(0.0, self.mean - margin), self.mean + margin)


class _Trip:
    def __init__(self, robot: Tally, defaults: Defaults) -> None:
        timed = robot.seconds.runs > 0
        self.seconds = _RouteSum(robot.seconds, 1 / defaults.speed, _SLACK_SECONDS, timed)
        drain = defaults.percent_per_metre + defaults.percent_per_second * self.seconds.rate
        gauge = robot.charge
        # Use the gauge once its total drop exceeds twice its noise. Until then it can only raise
        # the default drain.
        gauged = gauge.runs > 1 and gauge.total > 2 * math.sqrt(
            gauge.scatter * gauge.metres / gauge.runs
        )
        if gauge.runs > 1:
            drain = max(drain, (gauge.total - 1) / gauge.metres)
        self.charge = _RouteSum(gauge, drain, _SLACK_PERCENT, gauged)

    def extend(self, metres: float, edge: Tally | None) -> None:
        self.seconds.extend(metres, edge.seconds if edge else None)
        self.charge.extend(metres, edge.charge if edge else None)

    def forecast(self) -> Forecast:
        timed, gauged = self.seconds.measured, self.charge.measured
        return Forecast(self.seconds.estimate(), self.charge.estimate(), timed or gauged, gauged)


def forecast(
    metres: Sequence[float], edges: Sequence[Tally | None], robot: Tally, defaults: Defaults
) -> Forecast:
    """Time and charge for a route: each leg's metres, and the tally of the edge it lies on."""
    trip = _Trip(robot, defaults)
    if any(edges):
        for length, edge in zip(metres, edges, strict=True):
            trip.extend(length, edge)
    else:
        trip.extend(float(sum(metres)), None)
    return trip.forecast()


def cumulative(
    metres: Sequence[float], edges: Sequence[Tally | None], robot: Tally, defaults: Defaults
) -> list[Forecast]:
    """The forecast from the start of a route to the end of each leg."""
    trip = _Trip(robot, defaults)
    forecasts = []
    for length, edge in zip(metres, edges, strict=True):
        trip.extend(length, edge)
        forecasts.append(trip.forecast())
    return forecasts
