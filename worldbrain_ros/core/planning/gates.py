"""Where on a plan the robot must wait: for a door, a lift or a route operation."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.building.doorways import Doorway, Doorways
from worldbrain_ros.core.geometry import Floats, Point, distance_to_segment
from worldbrain_ros.core.planning.corners import CORNER_CUT
from worldbrain_ros.core.planning.plan import Gate, Plan
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.building import RouteOperation
from worldbrain_ros.core.world.graph import Transition

_STEP, _SAME_SPOT = 0.05, 0.25  # metres


def with_gates(situation: Situation, plan: Plan, at: Point, stops: Collection[int]) -> Plan:
    """The gates up to the first ride. On the next floor the robot plans again."""
    plan = replace(plan, floor=situation.floor)
    if (doorways := situation.doorways) is None:
        return plan
    finder = _Finder(doorways, plan, at)
    gates = sorted([*finder.operations(), *finder.passages()], key=lambda gate: gate.hold)
    gates += finder.ride(stops)
    legs = (
        replace(leg, rounding=0.0)
        if any(gate.hold - CORNER_CUT <= end <= gate.past + CORNER_CUT for gate in gates)
        else leg
        for leg, end in zip(plan.legs, plan.marks[1:], strict=True)
    )
    return replace(plan, legs=tuple(legs), gates=tuple(gates))


class _Finder:
    def __init__(self, doorways: Doorways, plan: Plan, at: Point) -> None:
        self._doorways, self._world, self._plan = doorways, doorways.world, plan
        self._count = next((n for n, leg in enumerate(plan.legs) if leg.lift), len(plan.legs))
        self._legs = plan.legs[: self._count]
        self._length = plan.marks[self._count]
        # A plan may start at a place that is across a sill from the robot.
        points = np.array([at, plan.legs[0].start, *(leg.end for leg in self._legs)])
        self._at, self._starts, self._ends = at, points[:-1], points[1:]

    def passages(self) -> Iterator[Gate]:
        """The robot waits in no doorway. With no room between two, it asks for both at once."""
        here = self._doorways.on(self._plan.floor)
        found = [(gate, doorway) for doorway in here for gate in self._through(doorway)]
        last: tuple[Gate, Doorway] | None = None
        for gate, doorway in sorted(found, key=lambda each: each[0].past):
            moves = last is not None and gate.kind != "alight"
            hold = self._between(gate, doorway, *last) if last and moves else gate.hold
            last = replace(gate, hold=hold), doorway
            yield last[0]

    def _between(self, gate: Gate, doorway: Doorway, before: Gate, behind: Doorway) -> float:
        early = self._doorways.settings.mission.arrival_tolerance  # by which the robot may halt
        for spot in map(float, np.arange(max(gate.hold, before.past), gate.past, _STEP)):
            if doorway.gap(self._point(spot)) < doorway.inside:
                break
            if behind.gap(self._point(spot - early)) >= behind.inside:
                return spot
        return min(before.hold, gate.hold)

    def _through(self, doorway: Doorway) -> Iterator[Gate]:
        plan, shares = self._plan, doorway.entered(self._starts, self._ends)
        if doorway.gap(self._at) < doorway.cabin:
            yield from list(self._alighting(doorway, 0.0)) or self._staying_aboard(doorway)
        for line in np.flatnonzero(shares >= 0).tolist():
            leg = max(line - 1, 0)
            there = plan.marks[leg] + float(shares[line]) * plan.legs[leg].metres * bool(line)
            yield from self._entering(doorway, leg, there)
        if doorway.is_lane:
            yield from self._on_lane(doorway, shares[1:])

    def _on_lane(self, doorway: Doorway, shares: Floats) -> Iterator[Gate]:
        """A part of the door's edge may pass the door without passing the middle."""
        marks, edges = self._plan.marks, self._doorways.edges[doorway]
        for index, leg in enumerate(self._legs):
            starts_in, ends_in = (doorway.gap(at) < doorway.inside for at in (leg.start, leg.end))
            if (starts_in or ends_in) and leg.edge in edges and not shares[index] >= 0:
                hold = self._clear_of(doorway, marks[index + (not starts_in)])
                ways = self._ways_through(doorway, index)
                yield Gate("door", doorway.name, doorway.by, hold, marks[index + 1] or _STEP, ways)

    def _entering(self, doorway: Doorway, leg: int, there: float) -> Iterator[Gate]:
        hold, name, by = self._clear_of(doorway, there), doorway.name, doorway.by
        way = self._plan.legs[leg].transition
        if way and not self._world.edges_of(way[::-1]):  # There would be no backing away.
            hold = min(hold, self._plan.marks[leg])
        if doorway.kind == "door":
            past = min(there + doorway.depth, self._length) or _STEP
            yield Gate("door", name, by, hold, past, self._ways_through(doorway, leg))
            return
        leaving = list(self._alighting(doorway, there))
        rides = not leaving and self._count < len(self._plan.legs)
        ways = self._rides(name) if rides else self._ways_through(doorway, leg)
        yield Gate("board", name, by, hold, there or _STEP, ways, self._plan.floor)
        yield from leaving

    def _alighting(self, doorway: Doorway, there: float) -> Iterator[Gate]:
        out = self._first(doorway, there, self._length, doorway.cabin)
        if out is not None:
            sill = self._first(doorway, out, self._length, doorway.depth) or out
            yield Gate(
                "alight", doorway.name, doorway.by, there, sill or _STEP, (), self._plan.floor
            )

    def _staying_aboard(self, doorway: Doorway) -> Iterator[Gate]:
        """The lift may have left this floor, so motion and arrival both need its word."""
        if not self._rides_at_once:
            past = self._length + _STEP
            yield Gate("alight", doorway.name, doorway.by, 0.0, past, (), self._plan.floor)

    @property
    def _rides_at_once(self) -> bool:
        """A robot that has halted for a ride is within the tolerance, give or take its jitter."""
        there = self._length <= 1.2 * self._doorways.settings.mission.arrival_tolerance
        return there and self._count < len(self._plan.legs)

    def _clear_of(self, doorway: Doorway, there: float) -> float:
        return self._first(doorway, there, 0.0, doorway.clear) or 0.0

    def _first(self, doorway: Doorway, start: float, end: float, gap: float) -> float | None:
        """Going from `start` metres along the plan to `end`, the first spot that is `gap` off."""
        spots = np.linspace(start, end, math.ceil(abs(end - start) / _STEP) + 1)
        far = (s for s in map(float, spots) if doorway.gap(self._point(s)) >= gap - 1e-9)
        return next(far, None)

    def _point(self, metres: float) -> Point:
        cut = self._plan.stretch(0, metres)
        return cut[-1].end if cut else self._plan.legs[0].start

    def _ways_through(self, doorway: Doorway, leg: int) -> tuple[Transition, ...]:
        """Those in the leg's direction, so that the robot can still back away."""
        world, bearing = self._world, self._plan.legs[leg].bearing
        edges = np.array(self._doorways.edges[doorway], dtype=np.intp)
        spans = world.xy[world.dst[edges]] - world.xy[world.src[edges]]
        onward = edges[spans @ (math.cos(bearing), math.sin(bearing)) > 0]
        return tuple(dict.fromkeys(map(world.transition, onward.tolist())))

    def _rides(self, lift: str) -> tuple[Transition, ...]:
        return tuple(dict.fromkeys(map(self._world.transition, self._doorways.rides_of(lift))))

    def ride(self, stops: Collection[int]) -> list[Gate]:
        """It passes the floors in between, unless the order has a stop in the cabin there."""
        legs, last, index = self._plan.legs, self._count, self._world.names.exact
        if last == len(legs):
            return []
        while last + 1 < len(legs) and legs[last + 1].lift and index[legs[last].place] not in stops:
            if self._world.edges_of((legs[self._count].origin, legs[last + 1].place)):
                break  # The route has avoided that ride.
            last += 1
        name, floor = legs[last].lift, self._world.floor(index[legs[last].place])
        by = self._doorways.worked.lifts[name]
        hold = 0.0 if self._rides_at_once else self._length
        return [Gate("ride", name, by, hold, self._length, self._rides(name), floor)]

    def operations(self) -> Iterator[Gate]:
        plan, declared = self._plan, self._world.known_building.operations
        for index, action in self._doorways.worked.operations:
            operation = declared[index]
            if self._world.floors and operation.floor != plan.floor:
                continue
            label, spots = f"{index}:{operation.name}", sorted(set(self._triggers(operation)))
            yield from (Gate("operation", label, action, spot, spot) for spot in spots)

    def _triggers(self, operation: RouteOperation) -> Iterator[float]:
        """By the ground, so that it outlasts a place that moves a little or a redrawn edge."""
        plan, (start, end) = self._plan, operation.lane
        if operation.trigger == "NODE":
            places = [(0.0, plan.start, plan.legs[0].start)]
            places += [(plan.marks[n + 1], leg.place, leg.end) for n, leg in enumerate(self._legs)]
            yield from (s for s, place, at in places if place and math.dist(at, end) <= _SAME_SPOT)
            return
        way = 1 if operation.trigger == "ON_ENTER" else -1  # Leaving is entering, backwards.
        here, there = operation.lane[::way]
        for index, leg in enumerate(self._legs):
            near, far = (leg.start, leg.end)[::way]
            reach = min(_SAME_SPOT, leg.metres / 2, math.dist(start, end) / 2)
            on_it = distance_to_segment(here, near, far) < reach <= math.dist(here, far)
            along = min(
                distance_to_segment(far, here, there), distance_to_segment(there, near, far)
            )
            ahead = np.dot(np.subtract(far, near), np.subtract(there, here)) > 0
            if on_it and along < reach and ahead:
                yield plan.along(index, here)
