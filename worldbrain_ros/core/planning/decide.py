"""Whether an order can be driven, and how. A pure function, so the journal can replay it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.certificates import certified
from worldbrain_ros.core.planning.energy import guard, guard_trip_home
from worldbrain_ros.core.planning.from_pose import cheapest_from
from worldbrain_ros.core.planning.plan import Plan, lay_out
from worldbrain_ros.core.planning.routes import (
    DROP_HARD_LIST_HINT,
    Measure,
    is_direct_trip,
)
from worldbrain_ros.core.planning.situation import Order, Situation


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
            _explain_closed_dock(situation, order, at, stops[0], refusal)
        raise
    plan = lay_out(situation, join, route, at, direct)
    measure: Measure = "cost"
    if plan.battery is not None and direct:
        plan, measure = guard_trip_home(situation, order, plan, at, goals[0])
    elif plan.battery is not None:
        plan = guard(situation, plan, stops[-1], order.underway, order.avoid)
        if plan.reserve is None:
            no_way_home = plan.home is None and bool(world.docks)
            raise BrainError(
                Code.NO_WAY_HOME if no_way_home else Code.INSUFFICIENT_CHARGE, plan.note
            )
    return certified(costs, goals, plan, measure, situation.settings)


def _explain_closed_dock(
    situation: Situation, order: Order, at: Point, dock: int, refusal: BrainError
) -> None:
    """A trip to one dock has no route. Raises a more useful refusal if another way home is open."""
    free = situation.costs_for(replace(order, hard=()))

    def reaches(docks: Sequence[int]) -> bool:
        try:
            cheapest_from(situation, free, at, [docks])
        except BrainError:
            return False
        return True

    if order.underway and situation.readings.battery_low and reaches(situation.world.docks):
        raise BrainError(Code.BATTERY_LOW, f"{refusal.message} The battery is too low to wait.")
    if order.hard and DROP_HARD_LIST_HINT not in refusal.message and reaches([dock]):
        raise BrainError(refusal.code, f"{refusal.message} {DROP_HARD_LIST_HINT}")


def _low_battery_reason(situation: Situation) -> str:
    battery, docks = situation.settings.battery, situation.world.docks
    remedy = "only a direct trip to a dock is allowed" if docks else "this world has no dock"
    return (
        f"The battery fell below {battery.low:g}%, and {remedy}. "
        f"Work resumes at {battery.resume:g}%."
    )
