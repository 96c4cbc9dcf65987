"""What the site rules mean for a robot where it is now."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import numpy as np

from worldbrain_ros.core.constraints.rules import failure_rules
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.mission.messages import Caught
from worldbrain_ros.core.planning.energy import way_home
from worldbrain_ros.core.planning.ground import on_lanes
from worldbrain_ros.core.planning.plan import Permit, Plan, along
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.planning.zones.terms import Terms, with_margin, zones_binding
from worldbrain_ros.core.planning.zones.tracks import Track
from worldbrain_ros.core.planning.zones.ways_out import is_inside
from worldbrain_ros.core.world.graph import Transition

_MARGIN_S = 2.0  # less than the planner's, so that a replan is sure to keep out
_SOON_S = 3600.0  # No way out takes longer.
_PAST = 0.1  # metres past a slow zone for which its limit still holds


class ZoneMonitor:
    """For one leg of a plan. `situation` has every zone shut that the plan does not pass."""

    def __init__(self, situation: Situation, order: Order, plan: Plan, leg: int) -> None:
        zones, passage = zones_binding(situation, order.role, plan.direct), plan.passage
        exempt = {*passage.passes, *(passage.leaves if leg < passage.way_out else ())}
        others = [zone for zone in zones if zone.rule.id not in exempt]
        self.situation = Terms.strictest(others, situation.wall).bind(situation)
        self._legs, self._reach = plan.legs[leg:], situation.settings.rules.braking_distance
        self._plan, self._leg = plan, leg
        reach = situation.settings.mission.corridor + self._reach + self._legs[0].metres
        slow = (z for z in others if z.rule.kind == "slow" and z.in_force(situation.wall))
        self._slow = [z for z in slow if len(z.whole) or z.is_near(self._legs[0].start, reach)]
        self._closing: list[tuple[RuleZone, float]] = []  # and how long after the goal it is left
        if coming := [
            z for z in others if z.rule.kind != "slow" and not z.in_force(situation.wall)
        ]:
            track = Track.of_plan(situation, plan, order.stay_s)
            arrives = track.times[track.driven - 1]
            ahead = (zone for zone in coming if (track.on(zone) >= leg).any())
            self._closing = [(zone, (track.clear_of(zone) or 0.0) - arrives) for zone in ahead]

    def closes_too_soon(self, at: Point, wall: float) -> str:
        """Names a zone on the route or the way home that the robot would be too late for."""
        for zone, after_s in self._closing:
            left_s = self._plan.seconds_left(self._leg, math.dist(at, self._legs[0].end))
            if wall + left_s + after_s + _MARGIN_S >= zone.spell[0]:
                return f"The robot would not be out before this comes into force: {zone.label}."
        return ""

    def slowest(self, at: Point) -> RuleZone | None:
        """Of the slow zones that the robot is in, or would reach within its braking distance."""
        if not self._slow or self._legs[0].lift:
            return None
        points, edges, left = [np.array(at)], [], self._reach
        for leg in takewhile(lambda leg: not leg.lift, self._legs):
            metres = math.dist(points[-1], leg.end)
            points.append(points[-1] + (leg.end - points[-1]) * min(1, left / max(metres, 1e-9)))
            edges.append(-1 if leg.edge is None else leg.edge)
            if (left := left - metres) <= 0:
                break
        bearing = self._legs[0].bearing
        behind = np.subtract(at, (_PAST * math.cos(bearing), _PAST * math.sin(bearing)))
        line, on = np.array([behind, *points]), np.array([-1, *edges])
        met = (
            zone
            for zone in self._slow
            if zone.metres_on(line[:-1], line[1:], on).any() or on_lanes(zone, leg)
        )
        return min(met, key=lambda zone: zone.rule.max_speed or math.inf, default=None)


def permit_is_needless(situation: Situation, permit: Permit) -> bool:
    """Whether the rules that it asks under have all been lifted, or are past their hours."""
    over = permit.until is not None and situation.wall >= permit.until
    return over or not any(zone.rule.id in permit.rules for zone in situation.zones)


def closed_round(situation: Situation, at: Point, margin: float) -> list[RuleZone]:
    """The operator's closed zones that the robot stands in, in force or soon to be."""
    closed = (z for z in zones_binding(situation, "robot", False) if z.rule.kind == "closed")
    soon = (zone for zone in closed if zone.spell[0] <= situation.wall + _SOON_S)
    return [zone for zone in soon if is_inside(situation, zone, at, margin)]


def caught_in(
    situation: Situation, zones: list[RuleZone], at: Point, failed: tuple[Transition, ...]
) -> tuple[Caught, float]:
    """With the instant at which to set off, so as to be out when the first of them closes.

    Of the shortest ways out, it prefers one that leads on to a dock.
    """
    world, wall = situation.world, situation.wall
    terms = Terms.strictest(zones_binding(situation, "robot", False), wall)
    terms = replace(terms, shut=tuple(dict.fromkeys((*terms.shut, *zones))))
    situation, ways = (
        replace(situation, costs=situation.costs.plus(failure_rules(world, failed))),
        [],
    )
    with suppress(BrainError):
        for each in terms.passing(terms.optional).starting_at(situation, at):
            if way := each.way_out:
                bound = each.bind(situation)
                seconds = along(bound, way.edges, math.dist(at, world.xy[way.join.place])).seconds
                ways.append((way_home(bound, way.place) is None, seconds.mean, way.place))
    _, takes_s, place = min(ways, default=(True, 0.0, None))
    caught = Caught(
        tuple(zone.rule.id for zone in zones),
        "; ".join(zone.label for zone in zones),
        "" if place is None else world.places[place],
        failed,
    )
    return caught, min(zone.spell[0] for zone in zones) - with_margin(takes_s)
