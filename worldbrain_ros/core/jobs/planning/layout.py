"""Lays a job out on the world, as a problem for the tour solver."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.constraints.rules import caller_rules
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.jobs.itinerary import Impossible, JobQuestion
from worldbrain_ros.core.jobs.planning.hops import Hop, Hops
from worldbrain_ros.core.jobs.spec import locate
from worldbrain_ros.core.planning.energy import rules_against_home, way_home
from worldbrain_ros.core.planning.graph_entry import joins
from worldbrain_ros.core.planning.situation import POSE_FAULTS, Situation
from worldbrain_ros.core.tours.problem import Battery, Demand, Problem

_MOST_DOCKS = 20  # those that are cheapest to reach from the start
_MOST_WORK = 40_000_000  # stops times edges, for the best order
_GONE = "has moved or gone since the job was submitted"


class Layout:
    """Point 0 is the start. Then come `stops`, then `docks`. Raises BrainError without a start."""

    def __init__(self, situation: Situation, question: JobQuestion) -> None:
        self.situation, self.question = situation, question
        world, spec, settings = situation.world, question.spec, situation.settings
        if spec.order == "best" and len(question.pending) * len(world.w) > _MOST_WORK:
            most = _MOST_WORK // len(world.w)
            reason = f"In so large a world, the best order takes up to {most} stops."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        if spec.finish == "dock" and not world.docks:
            reason = "finish: this world has no dock. Name one in the parameter docks."
            raise BrainError(Code.NO_ROUTE, reason)
        self.hard = tuple(self._hard())
        self.soft = tuple(name for name in spec.soft if name in world.names.exact)
        standing = situation.drivable if question.start is None else situation.costs
        self.costs = standing.without("battery").plus(caller_rules(world, self.hard, self.soft))
        self.to_dock = self.costs.without("agent_rule")
        self.level = situation.readings.battery
        if question.ahead and self.level is not None:
            self.level = max(self.level, 100 - settings.battery.noise)
        self._hops = Hops(situation, self.costs, self.to_dock)
        self.entries = dict(self._entries())  # by place: the way from the start onto the graph

        self.barred: list[Impossible] = []
        self.floors: dict[int, float] = {}  # by stop
        places = self._admit()
        self.stops = list(places)
        usable = [dock for dock in world.docks if world.places[dock] not in question.spent]
        # A job that has given up on every dock still serves what it can.
        self.ends_at_dock = spec.finish == "dock" and bool(usable or not question.spent)
        wanted = usable if self.level is not None or self.ends_at_dock else []
        near = self._from_start(wanted)
        self.docks = sorted(wanted, key=lambda dock: near.get(dock, (math.inf,)))[:_MOST_DOCKS]
        self.places = [*places.values(), *self.docks]  # of each point from 1 on
        self.problem = self._problem()

    def _hard(self) -> Iterator[str]:
        world, anchors = self.situation.world, self.question.spec.hard
        for anchor, place in zip(anchors, locate(world, anchors), strict=True):
            if place is None:
                raise BrainError(Code.UNKNOWN_PLACE, f"The hard place {anchor.name} {_GONE}.")
            yield world.places[place]

    def _entries(self) -> Iterator[tuple[int, Hop]]:
        situation, question = self.situation, self.question
        world, readings = situation.world, situation.readings
        if question.start is not None:
            yield world.names.resolve(question.start, "start"), Hop()
            return
        on_dock = world.docks and (readings.docked or readings.dock)
        for fault in readings.faults:
            if not (on_dock and fault.code in POSE_FAULTS):
                raise BrainError(fault.code, fault.reason)
        if on_dock and (readings.dock or readings.pose is None):
            yield situation.dock, Hop()
            return
        if readings.pose is None:
            raise BrainError(Code.POSE_UNKNOWN, "No pose has arrived.")
        if isinstance(ways := joins(situation, self.costs, at := readings.pose.point), Cause):
            raise BrainError(ways.code, ways.reason)
        for way in sorted(ways, key=lambda way: -way.share):  # The cheapest to a place stays.
            metres = math.dist(at, way.point) + math.dist(way.point, world.xy[way.place])
            there = metres <= situation.settings.mission.arrival_tolerance
            cost = 0.0 if way.edge is None else way.share * float(world.w[way.edge])
            yield way.place, self._hops.stretch(cost, 0.0 if there else metres, way.edge)

    def _admit(self) -> dict[int, int]:
        """The place of each pending stop that is not barred outright."""
        world, stops, pending = (
            self.situation.world,
            self.question.spec.stops,
            self.question.pending,
        )
        admitted = {}
        for index, place in zip(
            pending, locate(world, [stops[i].at for i in pending]), strict=True
        ):
            if place is None:
                cause = Cause(
                    Code.UNKNOWN_PLACE, f"The place of stop {stops[index].label} {_GONE}."
                )
            elif zone := self._shut_zone_at(place):
                cause = Cause(
                    Code.BLOCKED, f"Stop {stops[index].label} lies in the zone of {zone.label}."
                )
            elif (floor := self._floor(place)) is None:
                reason = f"No dock can be reached from stop {stops[index].label}."
                cause = Cause(Code.NO_WAY_HOME, reason + rules_against_home(self.situation, place))
            else:
                admitted[index], self.floors[index] = place, floor
                continue
            self.barred.append(Impossible(cause, index))
        return admitted

    def _shut_zone_at(self, place: int) -> RuleZone | None:
        role, is_dock = self.question.spec.role, place in self.situation.world.docks
        zones = self.situation.obstacles.zones
        return next((z for z in zones if place in z.places and z.binds(role, is_dock)), None)

    def _floor(self, place: int) -> float | None:
        """The least charge with which a mission would take the robot there. None: no way home."""
        world, limits = self.situation.world, self.situation.settings.battery
        if self.level is None:
            return 0.0
        if place in world.docks:
            return limits.reserve + limits.noise
        if not world.docks or world.position(place) is None:
            return max(limits.low, limits.reserve) + limits.noise
        if (home := way_home(self.situation, place)) is None:
            return None
        return max(limits.low, limits.reserve + home.charge) + limits.noise

    def _from_start(self, targets: list[int]) -> dict[int, Hop]:
        best: dict[int, Hop] = {}
        for entry, lead_in in self.entries.items():
            for target, hop in self._hops.leaving(entry, dict.fromkeys(targets)).items():
                best[target] = min(lead_in.then(hop), best.get(target, Hop(math.inf)))
        return best

    def _problem(self) -> Problem:
        demands, points = tuple(self._demands()), range(1, len(self.places) + 1)
        table = np.zeros((3, len(points) + 1, len(points) + 1))
        table[0] = np.inf
        for row in range(len(points) + 1):
            columns = list(self._may_follow(row, demands))
            targets = [self.places[column - 1] for column in columns]
            if row:
                hops = self._hops.leaving(self.places[row - 1], dict.fromkeys(targets))
            else:
                hops = self._from_start(targets)
            for column, target in zip(columns, targets, strict=True):
                if hop := hops.get(target):
                    table[:, row, column] = hop.then(Hop(seconds=self._docking_s(row, target)))
        cost, seconds, charge = table[0], table[1].round(3), table[2].round(5)
        problem = Problem(cost, seconds, charge, demands, self.ends_at_dock)
        return replace(problem, battery=self._battery(problem))

    def _may_follow(self, row: int, demands: tuple[Demand, ...]) -> Iterator[int]:
        """In a given order, a stop is followed by the next, or by any beyond optional ones."""
        chained = self.question.spec.order == "given" and row <= len(demands)
        for column in range(row + 1 if chained else 1, len(demands) + 1):
            if column != row:
                yield column
            if chained and not demands[column - 1].optional:
                break
        yield from (c for c in range(len(demands) + 1, len(self.places) + 1) if c != row)

    def _docking_s(self, row: int, target: int) -> float:
        docks, readings = self.situation.world.docks, self.situation.readings
        here = self.places[row - 1] if row else next(iter(self.entries))
        docked = here in docks and bool(row or readings.docked or self.question.start)
        moves = not (docked and here == target)
        return self.situation.settings.docking_s * moves * (docked + (target in docks))

    def _demands(self) -> Iterator[Demand]:
        question, before = self.question, self.question.spec.predecessors()
        point = {stop: number for number, stop in enumerate(self.stops, start=1)}
        put_off = {
            s for s in point if s in question.last or not before[s].isdisjoint(question.last)
        }
        for index in self.stops:
            stop, earlier = question.spec.stops[index], before[index] & point.keys()
            opens, closes = question.windows[index] if question.windows else (None, None)
            if index == question.first:
                closes, earlier = None, set()
            elif question.spec.order == "given":
                earlier = {max(earlier)} if earlier else set()
            else:
                earlier |= {other for other in point if other == question.first}
                earlier |= point.keys() - put_off if index in put_off else set()
            yield Demand(
                stop.stay_s,
                0.0 if opens is None else max(0.0, opens - question.wall),
                math.inf if closes is None else closes - question.wall,
                self.floors[index],
                stop.optional,
                tuple(sorted(point[other] for other in earlier)),
            )

    def _battery(self, problem: Problem) -> Battery | None:
        if self.level is None:
            return None
        limits, question = self.situation.settings.battery, self.question
        reachable = [dock for dock in problem.docks if problem.cost[0, dock] < math.inf]
        refuge = min(reachable, key=lambda dock: problem.charge[0, dock], default=None)
        low = self.situation.readings.battery_low and not question.ahead
        if low and refuge is None:
            reason = f"The battery fell below {limits.low:g}%, and no dock is left to charge at."
            raise BrainError(Code.BATTERY_LOW, reason)
        return Battery(
            self.level,
            full=100 - limits.noise,
            resume=min(limits.resume, 100 - limits.noise),
            reserve=limits.reserve + limits.noise,
            rate=question.charge_rate,
            idle=limits.percent_per_minute / 60,
            refuge=refuge,
            low=refuge is not None and (low or question.recharge),
        )
