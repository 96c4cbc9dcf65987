"""The terms on which a trip can be made: the zones that it keeps out of, and those it passes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from worldbrain_ros.core.constraints.rules import Rule, failure_rules
from worldbrain_ros.core.constraints.zones import RULE_SOURCES, RuleZone
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.zones.tracks import Track
from worldbrain_ros.core.planning.zones.ways_out import WayOut, starts_inside, ways_out
from worldbrain_ros.core.world.graph import Transition
from worldbrain_ros.core.world.names import listing

T = TypeVar("T")
_LATE = 1.25  # A plan allows for taking this much longer than expected,
_MARGIN_S = 5.0  # and for being out this long before a zone closes.


def with_margin(seconds: float) -> float:
    return seconds * _LATE + _MARGIN_S


@dataclass(frozen=True)
class Terms:
    """How a trip treats the zones that bind it."""

    shut: tuple[RuleZone, ...] = ()
    passed: tuple[RuleZone, ...] = ()  # of kind ask or avoid, with no way round
    slow: tuple[RuleZone, ...] = ()
    left: tuple[RuleZone, ...] = ()  # of those that are shut, the ones that it starts in
    way_out: WayOut | None = None

    @classmethod
    def strictest(cls, zones: Sequence[RuleZone], wall: float) -> Terms:
        """Those in force. A speed limit counts too if it begins within the hour."""
        shut = (z for z in zones if z.in_force(wall) and z.rule.kind != "slow")
        slow = (z for z in zones if z.spell[0] <= wall + 3600 and z.rule.kind == "slow")
        return cls(tuple(shut), (), tuple(slow))

    @property
    def optional(self) -> tuple[RuleZone, ...]:
        """The shut zones that may be passed after all, with those that need a person first."""
        kinds = ("ask", "avoid")
        return tuple(zone for kind in kinds for zone in self.shut if zone.rule.kind == kind)

    def passing(self, zones: Collection[RuleZone]) -> Terms:
        return replace(
            self, shut=tuple(z for z in self.shut if z not in zones), passed=tuple(zones)
        )

    def bind(self, situation: Situation) -> Situation:
        """The situation under these terms, in place of any others."""
        world, way = situation.world, self.way_out
        places = [way.join.place, *world.dst[list(way.edges)].tolist()] if way else []
        rules: tuple[Rule, ...] = ()
        for zone in self.shut:
            rules += zone.shut_but(places, way.edges) if way and zone in self.left else zone.shut
        for zone in self.passed:
            rules += zone.soft
        obstacles = situation.obstacles
        return replace(
            situation,
            costs=situation.costs.without(*RULE_SOURCES).plus(rules),
            obstacles=obstacles
            if obstacles.zones == self.shut
            else replace(obstacles, zones=self.shut),
            slow=self.slow,
            entry=way.join if way else None,
        )

    def starting_at(
        self, situation: Situation, at: Point | None, stops: Collection[int] = ()
    ) -> Iterator[Terms]:
        """Itself or, for a start inside shut zones, one for each of the shortest ways out."""
        left = tuple(zone for zone in self.shut if at and starts_inside(situation, zone, at))
        if not (at and left):
            yield self
            return
        others = replace(self, shut=tuple(zone for zone in self.shut if zone not in left))
        if not (ways := ways_out(others.bind(situation), left, at, stops)):
            names = "; ".join(zone.label for zone in left)
            raise BrainError(Code.BLOCKED, f"No way is open out of the zone of {names}.")
        for way in ways:
            yield replace(self, left=left, way_out=way)


@dataclass(frozen=True)
class Trial(Generic[T]):
    """What a planner made of one set of terms."""

    value: T
    track: Track
    cost: float
    sound: bool = True  # False if the charge may not last


@dataclass(frozen=True)
class Trip(Generic[T]):
    """`planner` plans it in a bound situation, or raises BrainError."""

    situation: Situation
    zones: Sequence[RuleZone]  # that bind it
    at: Point | None
    goals: Sequence[Sequence[int]]
    planner: Callable[[Situation], Trial[T]]
    failed: Sequence[Transition] = ()  # edges that no way out can use

    def settle(self) -> tuple[Terms, Trial[T] | BrainError]:
        """The terms that it can be made on, and its plan. Or the mildest terms, and the refusal.

        A zone that is not yet in force counts as if it were, once a plan would not be clear of it
        in time.
        """
        wall = self.situation.wall
        strictest = Terms.strictest(self.zones, wall)
        coming = [zone for zone in self.zones if zone.spell[0] > wall and zone.rule.kind != "slow"]
        while True:
            terms, trial = self._keeping_out(strictest)
            if isinstance(trial, BrainError):
                return terms, trial
            times = ((zone, trial.track.clear_of(zone)) for zone in coming)
            late = [z for z, s in times if s is not None and wall + with_margin(s) >= z.spell[0]]
            if not late:
                return terms, trial
            coming = [zone for zone in coming if zone not in late]
            strictest = replace(strictest, shut=(*strictest.shut, *late))

    def _keeping_out(self, strictest: Terms) -> tuple[Terms, Trial[T] | BrainError]:
        """Pass no zone that the trip could do without, given the others that it passes."""
        best = self._plan(strictest)
        if _is_sound(best[1]) or not (passed := list(strictest.optional)):
            return best
        best = self._plan(strictest.passing(passed))
        if not isinstance(trial := best[1], Trial):
            return best
        for zone in strictest.optional:
            passed.remove(zone)
            if trial.track.enters(zone):
                other = self._plan(strictest.passing(passed))[1]
                if isinstance(other, Trial) and other.sound:
                    trial = other
                else:
                    passed.append(zone)
        return self._plan(strictest.passing(passed))

    def _plan(self, terms: Terms) -> tuple[Terms, Trial[T] | BrainError]:
        trials: list[tuple[Terms, Trial[T]]] = []
        refusals: list[tuple[Terms, BrainError]] = []
        stops = [place for places in self.goals for place in places]
        try:
            self._require_open_goals(terms)
            costs = self.situation.costs.plus(failure_rules(self.situation.world, self.failed))
            variants = list(terms.starting_at(replace(self.situation, costs=costs), self.at, stops))
        except BrainError as refusal:
            return terms, refusal
        for variant in variants:
            try:
                trials.append((variant, self.planner(variant.bind(self.situation))))
            except BrainError as refusal:
                refusals.append((variant, refusal))
        if not trials:
            return refusals[0]
        return min(trials, key=lambda each: (not each[1].sound, each[1].cost))

    def _require_open_goals(self, terms: Terms) -> None:
        """The way out of a zone may pass a place, which makes it no place to go to."""
        for places in self.goals:
            for zone in terms.shut:
                if places and all(zone.covers(self.situation.world, place) for place in places):
                    names = listing(self.situation.world.named(places))
                    soon = "" if zone.in_force(self.situation.wall) else _TOO_SOON
                    reason = f"{names} lies in the zone of {zone.label}.{soon}"
                    raise BrainError(Code.BLOCKED, reason)


_TOO_SOON = " It comes into force before the robot would be out again."


def _is_sound(trial: Trial[T] | BrainError) -> bool:
    return isinstance(trial, Trial) and trial.sound


def zones_binding(situation: Situation, role: str, to_dock: bool) -> list[RuleZone]:
    return [zone for zone in situation.zones if zone.binds(role, to_dock)]


def as_shown(situation: Situation) -> Situation:
    """With the zones in force as constraints, for those who ask about no trip in particular."""
    terms = Terms.strictest(situation.zones, situation.wall)
    shown = terms.passing(terms.optional).bind(situation)
    closed = tuple(zone for zone in shown.obstacles.zones if not zone.rule.by_agent)
    slow = tuple(zone for zone in shown.slow if not zone.rule.by_agent)
    return replace(shown, obstacles=replace(shown.obstacles, zones=closed), slow=slow)
