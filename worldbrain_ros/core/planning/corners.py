"""Which places on a route the driver may round, in place of driving onto them."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.geometry import Floats, Point, wrap
from worldbrain_ros.core.planning.plan import Leg, Plan
from worldbrain_ros.core.planning.situation import Situation

CORNER_CUT = 1.5
"""Metres before a corner at which the driver's goal starts to move round it."""

_INSIDE = 0.5  # metres from the edges that the robot may then pass
_STRAIGHT, _HAIRPIN = math.radians(10), math.radians(135)
_STEPS = np.linspace(-1, 1, 21)
_DISC = np.array([(x, y) for x in _STEPS for y in _STEPS if math.hypot(x, y) <= 1])


def with_roundings(situation: Situation, costs: Costs, plan: Plan, stops: Collection[int]) -> Plan:
    """A stop, a hairpin, a turn off the graph and a corner by forbidden ground are driven onto."""
    world, limits = situation.world, situation.settings.mission
    if not limits.bypass:
        return plan
    hard = costs.targets("hard")
    hard_at = world.xy[hard[world.on_floor(situation.floor)[hard]]]

    def may_round(leg: Leg, after: Leg) -> bool:
        bend = abs(wrap(after.bearing - leg.bearing))
        if world.names.exact.get(leg.place) in stops or bend > _HAIRPIN:
            return False
        if after.approach and after.edge is None:  # Only its own line is known to be free.
            return False
        if bend < _STRAIGHT:
            return True
        reach = _INSIDE + limits.hard_clearance
        cut = np.concatenate([_stretch(leg.end, leg.start), _stretch(leg.end, after.end)])[:, None]
        return not (
            situation.obstacles.forbidden((cut + _DISC * reach).reshape(-1, 2)).any()
            or (np.linalg.norm(cut - hard_at, axis=-1) <= reach).any()
        )

    rounded = [
        replace(leg, rounding=limits.corridor) if may_round(leg, after) else leg
        for leg, after in pairwise(plan.legs)
    ]
    return replace(plan, legs=(*rounded, plan.legs[-1]))


def _stretch(corner: Point, toward: Point) -> Floats:
    """Points on the part of a leg that is cut."""
    share = CORNER_CUT / max(math.dist(corner, toward), CORNER_CUT)
    return np.linspace(corner, np.add(corner, share * np.subtract(toward, corner)), 4)
