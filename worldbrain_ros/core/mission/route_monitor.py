"""Whether a plan that is being driven still holds."""

from __future__ import annotations

import math

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.geometry import Point, distance_to_segment
from worldbrain_ros.core.planning.plan import Leg, Plan
from worldbrain_ros.core.planning.routes import describe_barriers
from worldbrain_ros.core.planning.situation import Order, Situation


class RouteMonitor:
    """Checks the rest of a plan once, so that checking each pose is cheap."""

    def __init__(self, situation: Situation, order: Order, plan: Plan, leg: int) -> None:
        world, costs, ahead = situation.world, situation.costs_for(order), plan.legs[leg:]
        edges = [leg.edge for leg in ahead if leg.whole and leg.edge is not None]
        closed = describe_barriers(world, costs.barriers(edges))
        if not plan.start:  # it begins by joining the graph
            closed += [_closing(situation, costs, leg) for leg in ahead[:2] if not leg.whole]
        self.closed_ahead = " ".join(filter(None, closed))

        home = plan.home.edges if plan.home and not plan.home.obstructed else ()
        self.closed_home = " ".join(describe_barriers(world, situation.homeward.barriers(home)))
        self._discs = _discs(situation, costs, ahead[0])

    def too_near(self, at: Point) -> str:
        """The hard place or keep-out that a robot at `at` has strayed toward, if any."""
        return next(
            (name for name, centre, size in self._discs if math.dist(at, centre) < size), ""
        )


def _closing(situation: Situation, costs: Costs, leg: Leg) -> str:
    """Why a leg that is not a whole edge is blocked, or an empty string."""
    world = situation.world
    place = world.names.exact.get(leg.place)
    if place is not None and np.isinf(costs.toll[place]):
        return f"{leg.place} has become hard."
    line = np.array([leg.start]), np.array([leg.end])
    if situation.obstacles.obstructed(*line, np.array([place in world.docks]))[0]:
        return "An obstacle or a keep-out lies just ahead."
    if leg.edge is not None and not leg.leaving:
        closures = [(r, edges) for r, edges in costs.barriers([leg.edge]) if r.source == "closure"]
        return " ".join(describe_barriers(world, closures))
    return ""


def _discs(situation: Situation, costs: Costs, leg: Leg) -> list[tuple[str, Point, float]]:
    """What to keep away from. A disc that the leg itself comes near shrinks to leave it room."""
    world, limits = situation.world, situation.settings.mission
    hard = costs.targets("hard")
    hard = hard[world.on_floor(situation.floor)[hard]]
    reach = leg.metres + limits.corridor + limits.hard_clearance
    near = hard[np.hypot(*(world.xy[hard] - leg.start).T) <= reach].tolist()
    discs = [(world.places[place], world.position(place), limits.hard_clearance) for place in near]
    discs += [(k.name or "a keep-out", k.at, k.radius or 0.0) for k in situation.obstacles.keepouts]
    room = limits.arrival_tolerance
    return [
        (name, at, min(size, distance_to_segment(at, leg.start, leg.end) - room))
        for name, at, size in discs
        if at is not None
    ]
