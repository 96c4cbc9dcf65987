"""A route made ready to drive: legs, each with the charge it promises to leave."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from worldbrain_ros.core.geometry import Point, nearest_on_segment
from worldbrain_ros.core.learning.travel import Estimate, Forecast
from worldbrain_ros.core.planning.routes import Route
from worldbrain_ros.core.planning.situation import Join, Situation
from worldbrain_ros.core.world.graph import Transition


@dataclass(frozen=True)
class Leg:
    """One straight stretch. Only the first two of a plan, and its approach, are not whole edges."""

    start: Point
    end: Point
    place: str  # what it ends at; empty where it joins an edge midway, and on an approach
    edge: int | None = None  # what it lies on, if anything
    origin: str = ""  # the place which that edge leaves
    whole: bool = False
    leaving: bool = False  # the edge was closed with the robot on it, and this is the way off
    heading: float | None = None  # to arrive with, on the last leg
    rounding: float = 0.0  # if its end may be passed in place of reached: metres from the route
    approach: bool = False  # it leads to a point: along part of an edge, or off the graph
    toward: str = ""  # the place which its edge leads to, if it stops short of that
    lift: str = ""  # in which it is ridden, from one floor to another
    max_speed: float | None = None  # These three are a master's, on top of the robot's own.
    tolerance: float | None = None
    heading_tolerance: float | None = None

    @property
    def bearing(self) -> float:
        return math.atan2(self.end[1] - self.start[1], self.end[0] - self.start[0])

    @property
    def metres(self) -> float:
        return 0.0 if self.lift else math.dist(self.start, self.end)

    @property
    def transition(self) -> Transition | None:
        return None if self.edge is None else (self.origin, self.place or self.toward)


@dataclass(frozen=True)
class WayHome:
    """The allowed route of fewest metres from a plan's goal to a dock."""

    edges: tuple[int, ...]
    metres: float
    charge: float  # an upper bound, in percent
    obstructed: bool = False  # obstacles close it for now
    lead_in: tuple[Leg, ...] = ()  # from a point to the place at which `edges` begin


@dataclass(frozen=True)
class Passage:
    """How a plan treats the zones of site rules, by the rules' ids."""

    keeps_out: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()  # of kind ask or avoid
    leaves: tuple[str, ...] = ()  # of those that it keeps out of, the ones that it starts in
    way_out: int = 0  # how many legs it takes to leave them


@dataclass(frozen=True)
class Permit:
    """What a plan needs permission for before it is driven."""

    rules: tuple[str, ...]  # by id
    reason: str
    ways: tuple[Transition, ...]  # the edges that it drives in their zones
    last_leg: int  # after which the permission is given back
    until: float | None = None  # the instant from which those rules ask for none


@dataclass(frozen=True)
class Gate:
    """A part of a plan that needs a door, a lift or an action. Spots are metres along the plan."""

    kind: Literal["door", "board", "ride", "alight", "operation"]
    name: str  # An operation's has its index in front, as in 3:beep.
    by: str  # what works it. For an operation, the action.
    hold: float  # where the robot waits
    past: float  # from where it no longer needs the grant
    ways: tuple[Transition, ...] = ()  # to do without, if it fails
    floor: str = ""  # on which a lift must stand open

    @property
    def key(self) -> tuple[str, str]:
        return self.kind if self.kind in ("door", "operation") else "lift", self.name

    @property
    def label(self) -> str:
        return label_of(*self.key)


def label_of(kind: str, name: str) -> str:
    return f"{kind} {name.partition(':')[2] if kind == 'operation' else name}"


@dataclass(frozen=True)
class Plan:
    start: str  # the place that the robot is at, if it is at one
    legs: tuple[Leg, ...]
    cost: float
    forecast: Forecast
    battery: float | None  # when it was made
    draws: tuple[tuple[float, float], ...]  # least and most charge for each leg
    levels: tuple[tuple[float, float], ...]  # least and most charge left after each; or none
    direct: bool  # straight to a dock
    to_dock: bool  # it ends at one, perhaps by way of other stops
    home: WayHome | None = None
    reserve: float | None = None  # what must be left at the dock; None if that is not guarded
    note: str = ""
    from_dock: bool = False  # made for a docked robot as if it stood at the place; never driven
    passage: Passage = Passage()
    permit: Permit | None = None
    floor: str = ""  # that it starts on
    gates: tuple[Gate, ...] = ()  # on that floor, in the order that the robot comes to them
    sequence: int | None = None  # of the node that it ends at, on a master's route
    certificate: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    times: tuple[float, ...] = field(default=(), compare=False)  # seconds to each leg's end

    @property
    def path(self) -> list[str]:
        named = [place for place in (self.start, *(leg.place for leg in self.legs)) if place]
        return named[:1] if len(named) == 2 and named[0] == named[1] else named

    @property
    def metres(self) -> float:
        return sum(leg.metres for leg in self.legs)

    @cached_property
    def metres_after(self) -> list[float]:
        """For each leg, the metres from its end to the goal and on to a dock."""
        home = self.home.metres if self.home else 0.0
        return [*accumulate((leg.metres for leg in self.legs[:0:-1]), initial=home)][::-1]

    @cached_property
    def marks(self) -> list[float]:
        """The metres along the plan at which each leg starts, and then at which the last ends."""
        return [*accumulate((leg.metres for leg in self.legs), initial=0.0)]

    def along(self, leg: int, at: Point) -> float:
        """The metres along the plan of a robot that drives that leg."""
        start, end = self.legs[leg].start, self.legs[leg].end
        driven = math.dist(start, nearest_on_segment(at, start, end))
        return self.marks[leg] + min(driven, self.legs[leg].metres)

    def stretch(self, leg: int, until: float | None) -> tuple[Leg, ...]:
        """The legs from that one on, cut off at `until` metres along the plan."""
        if until is None:
            return self.legs[leg:]
        count = min(bisect_left(self.marks, until), len(self.legs))
        if count <= leg:
            return ()
        last = self.legs[count - 1]
        if until < self.marks[count] - 1e-9:
            share = (until - self.marks[count - 1]) / last.metres
            (ax, ay), (bx, by) = last.start, last.end
            end = ax + share * (bx - ax), ay + share * (by - ay)
            last = replace(last, end=end, heading=None)
        return (*self.legs[leg : count - 1], replace(last, rounding=0.0))

    def spare(self) -> float:
        """The least charge left after the plan and the way home."""
        return self.levels[-1][0] - (self.home.charge if self.home else 0.0)

    def seconds_left(self, leg: int, distance: float) -> float:
        """The expected time to the goal, from `distance` before a leg's end."""
        if leg >= len(self.times):
            return 0.0
        length, began = self.legs[leg].metres, self.times[leg - 1] if leg else 0.0
        share = min(distance, length) / length if length else float(bool(self.legs[leg].lift))
        return self.times[-1] - self.times[leg] + share * (self.times[leg] - began)

    def needs(self, leg: int, distance: float, drain: float) -> float:
        """The most charge it takes to finish and get home, from `distance` before a leg's end.

        That is as predicted, or at `drain` percent per metre if that comes to more.
        """
        if leg == len(self.legs):
            leg, distance = leg - 1, 0.0
        length = self.legs[leg].metres
        left = min(distance, length)
        this_leg = self.draws[leg][1] * left / length if length else 0.0
        predicted = this_leg + self.levels[leg][0] - self.spare()
        return max(predicted, drain * (left + self.metres_after[leg]))


def lay_out(situation: Situation, join: Join, route: Route, at: Point, direct: bool) -> Plan:
    """The plan for joining the graph from `at` and driving `route`, which has coordinates."""
    world = situation.world
    start, legs = legs_of(situation, join, route, at)
    last = legs.pop() if legs else Leg(at, join.point, start)
    goal = world.names.exact[last.place]
    legs.append(replace(last, heading=world.headings.get(goal)))
    joining = 0.0 if join.edge is None else join.share * float(world.w[join.edge])
    plan = plan_of(situation, start, legs, route.cost + joining)
    return replace(plan, direct=direct, to_dock=goal in world.docks)


def legs_of(situation: Situation, join: Join, route: Route, at: Point) -> tuple[str, list[Leg]]:
    """The place that the robot is at, if any, and the legs to the route's end."""
    world, settings = situation.world, situation.settings
    first = world.places[join.place]
    off_graph = math.dist(at, join.point) > settings.mission.arrival_tolerance
    points = [(x, y) for x, y in world.xy[route.places(world)].tolist()]
    legs = [Leg(at, join.point, first if join.edge is None else "")] if off_graph else []
    if join.edge is not None:
        origin = world.transition(join.edge)[0]
        legs.append(Leg(join.point, points[0], first, join.edge, origin, leaving=join.leaving))
    start = "" if legs else first
    for edge, a, b in zip(route.edges, points, points[1:], strict=False):
        origin, place = world.transition(edge)
        lift = world.rides[edge].name if edge in world.rides else ""
        legs.append(Leg(a, b, place, edge, origin, whole=True, lift=lift))
    return start, legs


def plan_of(situation: Situation, start: str, legs: Sequence[Leg], cost: float) -> Plan:
    """The legs with their times and charges, as a trip that does not end on a dock."""
    settings, readings = situation.settings, situation.readings
    metres = [leg.metres for leg in legs]
    totals = forecasts(situation, legs)
    measured = readings.drain * np.cumsum(metres)
    predicted = [charge_budget(total, situation) for total in totals]
    most = np.maximum.accumulate(np.maximum(predicted, measured))
    high = np.diff(most, prepend=0.0)
    # Until the drain has been measured, the lower bound is zero.
    least = [total.charge.low * total.gauged for total in totals]
    draws = tuple(
        zip(np.clip(np.diff(least, prepend=0.0), 0, high).tolist(), high.tolist(), strict=True)
    )
    levels = []
    if readings.battery is not None:
        noise = settings.battery.noise
        level = (readings.battery - noise, readings.battery + noise)
        for draw in draws:
            level = (level[0] - draw[1], level[1] - draw[0])
            levels.append(level)
    return Plan(
        start,
        tuple(legs),
        cost,
        totals[-1],
        readings.battery,
        draws,
        tuple(levels),
        direct=False,
        to_dock=False,
        times=tuple(total.seconds.mean for total in totals),
    )


def forecasts(situation: Situation, legs: Sequence[Leg]) -> list[Forecast]:
    """The time and the charge up to each leg's end, speed limits and waits included."""
    metres, edges = [leg.metres for leg in legs], [leg.edge for leg in legs]
    totals = situation.travel.cumulative(metres, edges, situation.settings)
    if not (situation.has_delays or any(leg.max_speed for leg in legs)):
        return totals
    usual = np.diff([total.seconds.mean for total in totals], prepend=0.0)
    slowed = np.maximum([leg.metres / (leg.max_speed or math.inf) for leg in legs] - usual, 0)
    added = slowed + situation.delays(
        np.array([leg.start for leg in legs]),
        np.array([leg.end for leg in legs]),
        np.array([-1 if edge is None else edge for edge in edges]),
        usual + slowed,
    )
    return [
        delayed(*each, situation) for each in zip(totals, np.cumsum(added).tolist(), strict=True)
    ]


def along(situation: Situation, edges: Sequence[int], lead_in: float = 0.0) -> Forecast:
    """The forecast for whole edges that have coordinates, after `lead_in` metres off the graph."""
    world, some = situation.world, np.array(edges, dtype=np.intp)
    metres, on = world.metres[some].tolist(), [*edges, None][: len(edges) + bool(lead_in)]
    metres += [lead_in] * bool(lead_in)
    total = situation.travel.forecast(metres, on, situation.settings)
    if not situation.has_delays:
        return total
    usual = total.seconds.mean * world.metres[some] / max(sum(metres), 1e-9)
    added = situation.delays(world.xy[world.src[some]], world.xy[world.dst[some]], some, usual)
    return delayed(total, float(added.sum()), situation)


def delayed(forecast: Forecast, seconds: float, situation: Situation) -> Forecast:
    def plus(estimate: Estimate, more: float) -> Estimate:
        return Estimate(estimate.mean + more, estimate.low + more, estimate.high + more)

    charge = seconds * situation.settings.battery.percent_per_minute / 60
    later, dearer = plus(forecast.seconds, seconds), plus(forecast.charge, charge)
    return replace(forecast, seconds=later, charge=replace(dearer, low=forecast.charge.low))


def charge_budget(forecast: Forecast, situation: Situation) -> float:
    """The charge to set aside for a forecast.

    A few runs with a noisy gauge leave its interval so wide that most trips would be refused, and
    nothing more learned. Beyond the margin, the reserve and the measured drain protect the robot.
    """
    charge = forecast.charge
    return min(charge.high, charge.mean * (1 + situation.settings.battery.max_margin))
