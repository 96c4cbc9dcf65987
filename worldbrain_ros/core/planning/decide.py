"""Whether an order can be driven, and how. A pure function, so the journal can replay it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.certificates import objection
from worldbrain_ros.core.planning.graph_entry import Join, joins
from worldbrain_ros.core.planning.plan import Plan, lay_out, way_home
from worldbrain_ros.core.planning.routes import (
    LEAVE_IT_OUT,
    NoRoute,
    Route,
    cheapest,
    explain_no_route,
    is_direct_trip,
    shortest,
)
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.world.graph import Transition


def decide(situation: Situation, order: Order) -> Plan | Cause:
    """A checked plan from where the robot is, or the reason for refusing."""
    try:
        return _plan(situation, order)
    except BrainError as refusal:
        return Cause(refusal.code, refusal.message)


def _plan(situation: Situation, order: Order) -> Plan:
    world, readings = situation.world, situation.readings
    stops = [world.names.resolve(name, "via") for name in order.via]
    if order.goal is not None:
        stops.append(world.names.resolve(order.goal, "goal"))
    costs = situation.costs_for(order)
    direct = order.goal is None or is_direct_trip(world, stops)
    if readings.faults or readings.pose is None:
        fault = (*readings.faults, Cause(Code.POSE_UNKNOWN, "No pose has arrived."))[0]
        raise BrainError(fault.code, fault.reason)
    if readings.battery_low and not direct:
        raise BrainError(Code.BATTERY_LOW, _low_battery_reason(situation))

    at = readings.pose.point
    goals: list[Sequence[int]] = [[stop] for stop in stops] or [world.docks]
    try:
        join, route = cheapest_from(situation, costs, at, goals)
    except BrainError as refusal:
        if direct and order.goal is not None:
            _point_the_way_home(situation, order, at, stops[0], refusal)
        raise
    plan = lay_out(situation, join, route, at, direct)
    if plan.battery is not None and direct:
        plan = _guard_trip_home(situation, order, plan, at, goals[0])
    elif plan.battery is not None:
        plan = guard(situation, plan, stops[-1], order.underway, order.avoid)
        if plan.reserve is None:
            lost = plan.home is None and bool(world.docks)
            raise BrainError(Code.NO_WAY_HOME if lost else Code.INSUFFICIENT_CHARGE, plan.note)
    stops = stops or [world.names.exact[plan.legs[-1].place]]
    if problem := objection(costs, stops, plan, situation.settings):
        raise BrainError(Code.CHECK_FAILED, f"The checker rejected the plan: {problem}")
    return plan


def _point_the_way_home(
    situation: Situation, order: Order, at: Point, dock: int, refusal: BrainError
) -> None:
    """A trip to one dock has no route. Raises a better refusal if the robot can still get home."""
    free = situation.costs_for(replace(order, hard=()))

    def reaches(docks: Sequence[int]) -> bool:
        try:
            cheapest_from(situation, free, at, [docks])
        except BrainError:
            return False
        return True

    if order.underway and situation.readings.battery_low and reaches(situation.world.docks):
        raise BrainError(Code.BATTERY_LOW, f"{refusal.message} The battery is too low to wait.")
    if order.hard and LEAVE_IT_OUT not in refusal.message and reaches([dock]):
        raise BrainError(refusal.code, f"{refusal.message} {LEAVE_IT_OUT}")


def _low_battery_reason(situation: Situation) -> str:
    battery, docks = situation.settings.battery, situation.world.docks
    remedy = "only a direct trip to a dock is allowed" if docks else "this world has no dock"
    return (
        f"The battery fell below {battery.low:g}%, and {remedy}. "
        f"Work resumes at {battery.resume:g}%."
    )


def cheapest_from(
    situation: Situation, costs: Costs, at: Point, goals: Sequence[Sequence[int]]
) -> tuple[Join, Route]:
    """The cheapest way to join the graph and visit the goals. Raises if there is none."""
    world = situation.world

    def price(join: Join, route: Route) -> float:
        if join.edge is None:
            return route.cost
        return route.cost + join.share * float(world.w[join.edge]) + float(costs.toll[join.place])

    return _best(situation, costs, at, lambda place: cheapest(costs, place, goals), price)


def _best(
    situation: Situation,
    costs: Costs,
    at: Point,
    search: Callable[[int], Route | NoRoute],
    price: Callable[[Join, Route], float],
) -> tuple[Join, Route]:
    ways = joins(costs, situation.obstacles, at)
    if isinstance(ways, Cause):
        raise BrainError(ways.code, ways.reason)
    answers = [(join, search(join.place)) for join in ways]
    if routes := [(join, route) for join, route in answers if isinstance(route, Route)]:
        return min(routes, key=lambda pair: price(*pair))
    failure = next(answer for _, answer in answers if isinstance(answer, NoRoute))
    raise _no_route(costs, failure)


def _no_route(costs: Costs, failure: NoRoute) -> BrainError:
    world, on_paper = costs.world, costs.without("floor", "coordinates")
    route = on_paper is not costs and cheapest(on_paper, failure.start, [failure.goals])
    if not isinstance(route, Route):
        code, sentences = explain_no_route(on_paper, failure)
        return BrainError(code, " ".join(sentences))
    if unplaced := [place for place in route.places(world) if world.position(place) is None]:
        return BrainError(Code.NO_COORDINATES, f"{world.places[unplaced[0]]} has no coordinates.")
    reason = "The route changes floor. It can be planned with reason, but not driven."
    return BrainError(Code.FLOOR_CHANGE, reason)


def guard(
    situation: Situation,
    plan: Plan,
    goal: int,
    underway: bool = False,
    failed: Sequence[Transition] = (),
) -> Plan:
    """Add the way home to a plan. It gets a reserve only if the charge covers everything."""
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


def _guard_trip_home(
    situation: Situation, order: Order, plan: Plan, at: Point, docks: Sequence[int]
) -> Plan:
    """A trip to a dock may use the reserve, but then takes the way that needs least charge."""
    reserve = situation.settings.battery.reserve
    exempt = "A direct trip to a dock is exempt from the battery rule and the reserve."
    if plan.spare() >= reserve:
        return replace(plan, reserve=reserve, note=exempt * situation.readings.battery_low)
    plan = _frugal(situation, situation.costs_for(order), at, docks)
    if plan.spare() >= 0:
        return replace(plan, reserve=0.0, note=exempt)
    if order.goal is not None:
        free = situation.costs_for(replace(order, hard=()))
        nearest = _frugal(situation, free, at, situation.world.docks)
        if nearest.metres < plan.metres - situation.settings.mission.arrival_tolerance:
            raise BrainError(
                Code.INSUFFICIENT_CHARGE,
                f"The charge may not last that way. The dock {nearest.legs[-1].place} is nearer: "
                "go there, and leave out any hard list.",
            )
    return replace(plan, note=f"{exempt} The charge may not last, and no dock is nearer.")


def _frugal(situation: Situation, costs: Costs, at: Point, docks: Sequence[int]) -> Plan:
    world = situation.world

    def metres(join: Join, route: Route) -> float:
        return math.dist(at, world.xy[join.place]) + float(world.metres[route.edges].sum())

    join, route = _best(situation, costs, at, lambda place: shortest(costs, place, docks), metres)
    return lay_out(situation, join, route, at, direct=True)
