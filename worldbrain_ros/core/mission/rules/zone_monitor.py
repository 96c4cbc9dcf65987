"""What the site rules mean for a robot where it is now."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.mission.messages import Caught
from worldbrain_ros.core.planning.energy import way_home
from worldbrain_ros.core.planning.plan import Permit, Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.planning.zones.terms import Terms, zones_binding
from worldbrain_ros.core.planning.zones.tracks import Track

_MARGIN_S = 2.0  # less than the planner's, so that a replan is sure to keep out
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
        self._closing: list[tuple[RuleZone, float]] = []  # with the seconds from there to the goal
        self._slow: list[RuleZone] = []
        if not zones:
            return
        track = Track.of_plan(situation, replace(plan, home=None), 0.0)
        for zone in others:
            if zone.rule.kind == "slow":
                self._slow += [zone] * zone.in_force(situation.wall)
            elif not zone.in_force(situation.wall) and (track.on(zone) >= leg).any():
                self._closing.append((zone, track.times[-1] - (track.clear_of(zone) or 0.0)))
        reach = situation.settings.mission.corridor + self._reach + self._legs[0].metres
        start = self._legs[0].start
        self._slow = [zone for zone in self._slow if len(zone.whole) or zone.is_near(start, reach)]

    def closes_too_soon(self, at: Point, wall: float) -> str:
        """Names a zone on the route that the robot would no longer be out of in time."""
        for zone, beyond_s in self._closing:
            left_s = self._plan.seconds_left(self._leg, math.dist(at, self._legs[0].end))
            if wall + left_s - beyond_s + _MARGIN_S >= zone.spell[0]:
                return f"The robot would not be out before this comes into force: {zone.label}."
        return ""

    def slowest(self, at: Point) -> RuleZone | None:
        """Of the slow zones that the robot is in, or would reach within its braking distance."""
        if not self._slow:
            return None
        points, edges, left = [np.array(at)], [], self._reach
        for leg in self._legs:
            metres = math.dist(points[-1], leg.end)
            points.append(points[-1] + (leg.end - points[-1]) * min(1, left / max(metres, 1e-9)))
            edges.append(-1 if leg.edge is None else leg.edge)
            if (left := left - metres) <= 0:
                break
        bearing = self._legs[0].bearing
        behind = np.subtract(at, (_PAST * math.cos(bearing), _PAST * math.sin(bearing)))
        line, on = np.array([behind, *points]), np.array([-1, *edges])
        met = (zone for zone in self._slow if zone.metres_on(line[:-1], line[1:], on).any())
        return min(met, key=lambda zone: zone.rule.max_speed or math.inf, default=None)


def permit_is_needless(situation: Situation, permit: Permit) -> bool:
    """Whether the rules that it asks under have all been lifted, or are past their hours."""
    over = permit.until is not None and situation.wall >= permit.until
    return over or not any(zone.rule.id in permit.rules for zone in situation.zones)


def caught_in(situation: Situation, zones: list[RuleZone], at: Point) -> Caught:
    """Of the shortest ways out of these closed zones, it prefers one that leads on to a dock."""
    terms = Terms.strictest(zones_binding(situation, "robot", False), situation.wall)
    try:
        ways = [
            (way_home(each.bind(situation), each.way_out.place) is None, index, each.way_out.place)
            for index, each in enumerate(terms.passing(terms.optional).starting_at(situation, at))
            if each.way_out
        ]
    except BrainError:
        ways = []
    return Caught(
        tuple(zone.rule.id for zone in zones),
        "; ".join(zone.label for zone in zones),
        situation.world.places[min(ways)[2]] if ways else "",
    )
