"""Whether the charge covers a plan, the way home from its goal, and the reserve."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from worldbrain_ros.core.constraints.rules import Costs, failure_rules
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.from_pose import shortest_from
from worldbrain_ros.core.planning.plan import Plan, WayHome, charge_budget, lay_out
from worldbrain_ros.core.planning.routes import (
    Measure,
    Route,
    shortest,
)
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.world.graph import Transition


def guard(
    situation: Situation,
    plan: Plan,
    goal: int,
    underway: bool = False,
    failed: Sequence[Transition] = (),
) -> Plan:
    """Add the way home to a plan. Its `reserve` stays None if the charge does not suffice."""
    world, reserve = situation.world, situation.settings.battery.reserve
    if not world.docks:
        note = "This world has no dock, so no charge is kept for a way back."
    elif (home := way_home(situation, goal, underway, failed)) is None:
        return replace(plan, note=f"No dock can be reached from {world.places[goal]}.")
    else:
        plan = replace(plan, home=home)
        note = "Obstacles close the way home for now." if home.obstructed else ""
    if plan.spare() >= reserve:
        return replace(plan, reserve=reserve, note=note)
    back = f", {plan.home.charge:.1f}% to get back to a dock" if plan.home else ""
    shortfall = (
        f"The battery has {plan.battery:.1f}%, give or take {situation.settings.battery.noise:g}. "
        f"The trip needs up to {sum(high for _, high in plan.draws):.1f}%{back}, "
        f"and a reserve of {reserve:g}%. {note}"
    )
    return replace(plan, note=shortfall.strip())


def guard_trip_home(
    situation: Situation, order: Order, plan: Plan, at: Point, docks: Sequence[int]
) -> tuple[Plan, Measure]:
    """A trip to a dock may use the reserve, but then takes the way that needs least charge."""
    reserve = situation.settings.battery.reserve
    exempt = "A direct trip to a dock is exempt from the battery rule and the reserve."
    if plan.spare() >= reserve:
        return replace(plan, reserve=reserve, note=exempt * situation.readings.battery_low), "cost"
    plan = _shortest_trip(situation, situation.costs_for(order), at, docks)
    if plan.spare() >= 0:
        return replace(plan, reserve=0.0, note=exempt), "metres"
    if order.goal is not None and not order.redock:
        free = situation.costs_for(replace(order, hard=()))
        nearest = _shortest_trip(situation, free, at, situation.world.docks)
        if nearest.metres < plan.metres - situation.settings.mission.arrival_tolerance:
            raise BrainError(
                Code.INSUFFICIENT_CHARGE,
                f"The charge may not last that way. The dock {nearest.legs[-1].place} is nearer: "
                "go there, and leave out any hard list.",
            )
    return replace(plan, note=f"{exempt} The charge may not last, and no dock is nearer."), "metres"


def way_home(
    situation: Situation, goal: int, underway: bool = False, failed: Sequence[Transition] = ()
) -> WayHome | None:
    """The way home from `goal`, if there is one. It counts on `failed` edges only if it must.

    A robot that is already under way does not stop because someone walks behind it: if obstacles
    close every way home, it keeps the charge for the way that will open when they move.
    """
    world, costs = situation.world, situation.homeward
    route = shortest(costs.plus(failure_rules(world, failed)), goal, world.docks)
    if failed and not isinstance(route, Route):
        route = shortest(costs, goal, world.docks)
    if obstructed := underway and not isinstance(route, Route):
        route = shortest(costs.without("occupancy"), goal, world.docks)
    if not isinstance(route, Route):
        return None
    metres = world.metres[route.edges].tolist()
    forecast = situation.travel.forecast(metres, route.edges, situation.settings)
    charge = max(charge_budget(forecast, situation), situation.readings.drain * sum(metres))
    return WayHome(tuple(route.edges), sum(metres), charge, obstructed)


def charge_to_dock(situation: Situation, at: Point) -> float | None:
    """The most charge that the shortest way to a dock takes, once any obstacles have moved."""
    for each in (situation, situation.without_obstacles()):
        with suppress(BrainError):
            plan = _shortest_trip(each, each.homeward, at, each.world.docks)
            return sum(high for _, high in plan.draws)
    return None


def _shortest_trip(situation: Situation, costs: Costs, at: Point, docks: Sequence[int]) -> Plan:
    return lay_out(situation, *shortest_from(situation, costs, at, docks), at, direct=True)
