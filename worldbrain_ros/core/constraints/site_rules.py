"""The rules that people and agents add, and when each is in force."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, get_args

from worldbrain_ros.core.constraints.keepouts import Anchor
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.times import Day, Zone, iso, local, on_day
from worldbrain_ros.core.world.graph import Keepout

RuleKind = Literal["closed", "avoid", "slow", "ask"]
Spell = tuple[float, float]
"""The instants from and until which a rule is in force. Either may be infinite."""


@dataclass(frozen=True)
class Hours:
    """Weekly hours. They run past midnight if they end no later than they begin."""

    between: tuple[int, int]  # seconds after midnight
    days: tuple[int, ...] = ()  # on which they begin, with Monday as 0. Empty is all.

    def __str__(self) -> str:
        days = ", ".join(get_args(Day)[day] for day in self.days) or "daily"
        times = (
            f"{s // 3600:02}:{s // 60 % 60:02}" + f":{s % 60:02}" * bool(s % 60)
            for s in self.between
        )
        return f"{days} {' to '.join(times)}"


@dataclass(frozen=True)
class SiteRule:
    """It is anchored to the ground, so no change of world moves it."""

    id: str
    kind: RuleKind
    reason: str
    by: str  # the caller that set it
    places: tuple[Keepout, ...] = ()  # each with its radius
    edges: tuple[tuple[Anchor, Anchor], ...] = ()
    area: tuple[Point, ...] = ()
    floor: str = ""  # of the area
    max_speed: float | None = None
    until: float | None = None
    hours: tuple[Hours, ...] = ()

    @property
    def by_agent(self) -> bool:
        return self.by.partition(":")[0] == "agent"

    def spell(self, zone: Zone, now: float) -> Spell | None:
        """The one under way, else the next. None if it will never be in force again."""
        until = math.inf if self.until is None else self.until
        begins, ends = _weekly_spell(self.hours, zone, now) if self.hours else (-math.inf, until)
        return (begins, min(ends, until)) if max(begins, now) < until else None

    def label(self, zone: Zone) -> str:
        """How a refusal names it: which rule, who set it, until when, and why."""
        hours = "".join(f", {each}" for each in self.hours)
        until = "it is lifted" if self.until is None else iso(self.until, zone)
        why = self.reason.rstrip(". ")  # A sentence ends with it.
        return f"{self.kind} rule {self.id}, set by {self.by}{hours}, until {until}: {why}"


def _weekly_spell(hours: tuple[Hours, ...], zone: Zone, now: float) -> Spell:
    """Hours that meet or overlap are one spell."""
    today = local(now, zone).date()
    spells = sorted(
        (on_day(day, first, zone), on_day(day + timedelta(last <= first), last, zone))
        for day in (today + timedelta(n) for n in range(-1, 15))
        for each in hours
        if not each.days or day.weekday() in each.days
        for first, last in [each.between]
    )
    (begins, ends), *later = (spell for spell in spells if spell[1] > max(now, spell[0]))
    for next_begins, next_ends in later:
        if next_begins <= ends:
            ends = max(ends, next_ends)
    return begins, ends
