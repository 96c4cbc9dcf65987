"""What is known about each transition of one world."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from worldbrain_ros.core.learning.risk import Evidence, risk
from worldbrain_ros.core.learning.travel import (
    Defaults,
    Forecast,
    Sums,
    Tally,
    cumulative,
    forecast,
)
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Transition, World

NEUTRAL = 0.5
_STEP = 0.1


@dataclass(frozen=True)
class KnowledgeEntry:
    """One transition. What the robot observed is counted apart from what callers reported."""

    id: int
    transition: Transition
    source: str  # who last changed it
    success: bool = True  # the last outcome
    confidence: float = NEUTRAL
    prior: float | None = None  # a confidence that someone stated
    observed_successes: int = 0
    observed_failures: int = 0
    reported_successes: int = 0
    reported_failures: int = 0
    evidence: Evidence = field(default_factory=Evidence)
    tally: Tally = field(default_factory=Tally)

    @property
    def summary(self) -> str:
        return (
            f"record {self.id}: observed {self.observed_successes} ok and "
            f"{self.observed_failures} failed, reported {self.reported_successes} ok and "
            f"{self.reported_failures} failed"
        )

    def after(self, success: bool, observed: bool, tick: int) -> KnowledgeEntry:
        """This entry and one more outcome."""
        moved = round(self.confidence + (_STEP if success else -_STEP), 10)
        return replace(
            self,
            source="observed" if observed else "reported",
            success=success,
            confidence=min(1.0, max(0.0, moved)),
            observed_successes=self.observed_successes + (observed and success),
            observed_failures=self.observed_failures + (observed and not success),
            reported_successes=self.reported_successes + (not observed and success),
            reported_failures=self.reported_failures + (not observed and not success),
            evidence=self.evidence.add(success, tick),
        )

    def stated(self, success: bool, confidence: float, source: str, tick: int) -> KnowledgeEntry:
        """This entry with its claims replaced. Outcomes stay: a claim cannot undo them."""
        current = self.evidence.tick >= 0 and self.evidence.freshness(tick) > 0
        evidence = replace(self.evidence, prior_share=1.0) if current else Evidence(tick=tick)
        return replace(
            self,
            success=success,
            confidence=confidence,
            prior=confidence,
            source=source,
            evidence=evidence,
        )


@dataclass(frozen=True)
class KnowledgeTotals:
    """What is learned of a world as a whole, beside its entries."""

    last_id: int = 0
    tick: int = 0
    robot: Tally = field(default_factory=Tally)
    mission: str = ""  # the last one learned from, until something else is reported
    succeeded: tuple[Transition, ...] = ()  # on that mission
    failed: tuple[Transition, ...] = ()


@dataclass(frozen=True, eq=False)
class Travel:
    """What predicts time and charge on one world's edges."""

    edges: Mapping[int, Tally]
    robot: Tally

    def forecast(
        self, metres: Sequence[float], edges: Sequence[int | None], settings: Settings
    ) -> Forecast:
        return forecast(metres, self._tallies(edges), self.robot, _defaults(settings))

    def cumulative(
        self, metres: Sequence[float], edges: Sequence[int | None], settings: Settings
    ) -> list[Forecast]:
        return cumulative(metres, self._tallies(edges), self.robot, _defaults(settings))

    def _tallies(self, edges: Sequence[int | None]) -> list[Tally | None]:
        return [None if edge is None else self.edges.get(edge) for edge in edges]


@dataclass(frozen=True, eq=False)
class WatchedTravel(Travel):
    """Forecasts from `read` alone, which gains an edge's tally when it is first needed."""

    read: dict[int, Tally] = field(default_factory=dict, init=False)

    def _tallies(self, edges: Sequence[int | None]) -> list[Tally | None]:
        for edge in edges:
            if edge is not None and edge not in self.read and (tally := self.edges.get(edge)):
                self.read[edge] = Tally(_predictive(tally.seconds), _predictive(tally.charge))
        return [None if edge is None else self.read.get(edge) for edge in edges]


def _predictive(sums: Sums) -> Sums:
    """What a forecast uses of an edge's sums. The rest serves to learn from the next run."""
    return Sums(sums.runs, sums.metres, sums.total, sums.squares)


def _defaults(settings: Settings) -> Defaults:
    battery = settings.battery
    return Defaults(
        settings.mission.speed, battery.percent_per_metre, battery.percent_per_minute / 60
    )


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Everything learned in one world."""

    entries: Mapping[Transition, KnowledgeEntry]
    robot: Tally  # all runs together
    tick: int  # missions and reports so far; evidence fades by this, not by the clock

    def applied_to(self, world: World, failure_cost: float) -> tuple[dict[int, float], Travel]:
        """The risk of each edge that has any, and the travel model."""
        risks, tallies = {}, {}
        for transition, entry in self.entries.items():
            price = risk(entry.evidence, entry.prior, self.tick, failure_cost)
            for edge in world.edges_of(transition):
                if price > 0:
                    risks[edge] = price
                if entry.observed_successes:
                    tallies[edge] = entry.tally
        return risks, Travel(tallies, self.robot)
