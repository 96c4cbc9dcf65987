"""Whether an order can be driven, and how. A pure function, so the journal can replay it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.planning.certificates import certified
from worldbrain_ros.core.planning.corners import with_roundings
from worldbrain_ros.core.planning.energy import guard, guard_trip_home
from worldbrain_ros.core.planning.from_pose import cheapest_from
from worldbrain_ros.core.planning.gates import with_gates
from worldbrain_ros.core.planning.given_route import leads_home, plan_given_route
from worldbrain_ros.core.planning.leaving_point import against_leaving
from worldbrain_ros.core.planning.plan import Passage, Permit, Plan, lay_out
from worldbrain_ros.core.planning.routes import (
    DROP_HARD_LIST_HINT,
    Measure,
    is_direct_trip,
)
from worldbrain_ros.core.planning.situation import POSE_FAULTS, Order, Situation
from worldbrain_ros.core.planning.to_point import alternative, plan_to_point
from worldbrain_ros.core.planning.zones.terms import Terms, Trial, Trip, zones_binding
from worldbrain_ros.core.planning.zones.tracks import Track


def decide(situation: Situation, order: Order) -> Plan | Cause:
    """A checked plan from where the robot is, or the reason for refusing."""
    try:
        return _plan(situation, order)
    except BrainError as refusal:
        return Cause(refusal.code, refusal.message)


def only_marks(situation: Situation, order: Order, decision: Plan | Cause) -> bool:
    """Whether a refusal is due to a costmap's marks alone. Those may be old, or about to move."""
    closed = isinstance(decision, Cause) and decision.code in (Code.BLOCKED, Code.NO_WAY_HOME)
    if not (closed and situation.settings.occupancy.costmap):
        return False
    bare = situation.without_obstacles()
    if order.at:  # Only the grid shows that the point is free.
        bare = replace(bare, obstacles=situation.obstacles)
    return isinstance(decide(bare, order), Plan)


def _plan(situation: Situation, order: Order) -> Plan:
    world, readings = situation.world, situation.readings
    stops = [world.names.resolve(name, "via") for name in order.via]
    if order.goal is not None and order.at is None:
        stops.append(world.names.resolve(order.goal, "goal"))
    situation.costs_for(order)  # Raises for a misspelt name.
    direct = not order.via if order.goal is None else is_direct_trip(world, stops)
    direct = leads_home(situation, order) if order.route else direct and order.at is None
    at, from_dock = _origin(situation, order)
    if readings.battery_low and not (direct or order.leaving):
        raise BrainError(Code.BATTERY_LOW, _low_battery_reason(situation))
    _require_free(situation, stops, at)

    docks = [dock for dock in world.docks if world.places[dock] not in order.spent]
    if order.goal is None and not docks:
        raise BrainError(Code.NO_ROUTE, "This world has no dock. Name one in the parameter docks.")
    goals: list[Sequence[int]] = [[stop] for stop in stops]
    if order.goal is None:
        goals.append(docks)

    def trial(bound: Situation) -> Trial[tuple[Plan, Measure]]:
        measure: Measure = "cost"
        if order.route:
            plan = plan_given_route(bound, order, at)
        elif order.at:
            plan, measure = _to_point(bound, order, at, goals)
        else:
            plan, measure = _route(bound, order, at, goals, direct)
        plan = replace(plan, from_dock=from_dock)
        sound = plan.battery is None or plan.reserve is not None
        return Trial((plan, measure), Track.of_plan(bound, plan, order.stay_s), plan.cost, sound)

    stays = from_dock and readings.on_dock_for(order)
    zones = [] if stays else zones_binding(situation, order.role, direct)
    terms, found = Trip(situation, zones, at, goals, trial, order.avoid).settle()
    if isinstance(found, BrainError):
        raise found
    (plan, measure), bound = found.value, terms.bind(situation)
    plan = _with_terms(plan, terms, found.track)
    if not order.route:  # A master counts on the robot passing over each node.
        plan = with_roundings(bound, bound.costs_for(order), plan, stops)
    plan = with_gates(bound, plan, at, stops)
    return certified(bound, order, goals, plan, measure)


def _require_free(situation: Situation, stops: Sequence[int], at: Point) -> None:
    world = situation.world
    for stop in set(stops) - set(world.docks):
        here = world.on_floor(situation.floor)[stop]
        if here and (point := world.position(stop)) and situation.stands_in_the_way(point, at):
            raise BrainError(Code.BLOCKED, f"An obstacle stands on {world.places[stop]}.")


def _route(
    situation: Situation, order: Order, at: Point, goals: Sequence[Sequence[int]], direct: bool
) -> tuple[Plan, Measure]:
    """The best route that the charge allows. A way out of a closed zone needs no way home."""
    world, costs = situation.world, situation.costs_for(order)
    try:
        join, route = cheapest_from(situation, costs, at, goals)
    except BrainError as refusal:
        if direct and order.goal is not None:
            _explain_closed_dock(situation, order, at, goals[0][0], refusal)
        raise
    plan = lay_out(situation, join, route, at, direct)
    measure: Measure = "cost"
    if plan.battery is not None and direct:
        plan, measure = guard_trip_home(situation, order, plan, at, goals[0])
    elif plan.battery is not None:
        plan = _guarded(situation, order, plan, world.names.exact[plan.legs[-1].place])
    return plan, measure


def _to_point(
    situation: Situation, order: Order, at: Point, via: Sequence[Sequence[int]]
) -> tuple[Plan, Measure]:
    assert order.at is not None
    plan = plan_to_point(situation, order, at, via)
    if cause := against_leaving(situation, order, plan):
        raise BrainError(cause.code, f"{cause.reason} {alternative(situation, order.at)}")
    return plan if plan.battery is None else _guarded(situation, order, plan, order.at), "cost"


def _guarded(situation: Situation, order: Order, plan: Plan, goal: int | Point) -> Plan:
    plan = guard(situation, plan, goal, order.underway, order.avoid)
    if plan.reserve is None and not order.leaving:
        no_way_home = plan.home is None and bool(situation.world.docks)
        code = Code.NO_WAY_HOME if no_way_home else Code.INSUFFICIENT_CHARGE
        advice = f" {alternative(situation, order.at)}" if order.at and no_way_home else ""
        raise BrainError(code, plan.note + advice)
    return plan


def _with_terms(plan: Plan, terms: Terms, track: Track) -> Plan:
    """Say in the plan which zones it keeps out of, and what it needs permission for."""

    def ids(zones: Sequence[RuleZone]) -> tuple[str, ...]:
        return tuple(zone.rule.id for zone in zones)

    joining = sum(not (leg.whole or leg.approach) for leg in plan.legs)
    way_out = max(1, joining + len(terms.way_out.edges)) if terms.way_out else 0
    passage = Passage(ids(terms.shut), ids(terms.passed), ids(terms.left), way_out)
    if not (asking := [z for z in terms.passed if z.rule.kind == "ask" and track.enters(z)]):
        return replace(plan, passage=passage)
    inside = sorted(
        {int(line) for zone in asking for line in track.on(zone) if line < track.driven}
    )
    ends = max(zone.spell[1] for zone in asking)
    permit = Permit(
        ids(asking),
        "; ".join(zone.label for zone in asking),
        tuple(filter(None, (plan.legs[leg].transition for leg in inside))),
        inside[-1],
        None if math.isinf(ends) else ends,
    )
    return replace(plan, passage=passage, permit=permit)


def _origin(situation: Situation, order: Order) -> tuple[Point, bool]:
    """Where the plan starts, and whether that is the place of a dock that the robot is on.

    Such a plan needs no pose. It lets an order be refused while the robot is still charging.
    """
    world, readings = situation.world, situation.readings
    undocks = readings.docked and situation.settings.docking.type != "none" and not order.undocked
    at = None
    if world.docks and (undocks or readings.on_dock_for(order)):
        at = world.position(situation.dock)
    if faults := [fault for fault in readings.faults if not (at and fault.code in POSE_FAULTS)]:
        raise BrainError(faults[0].code, faults[0].reason)
    if at:
        return at, True
    if readings.pose is None:
        raise BrainError(Code.POSE_UNKNOWN, "No pose has arrived.")
    return readings.pose.point, False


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
