"""Whether the charge covers a plan, the way home from its goal, and the reserve."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs, Rule, failure_rules, rule
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point, point_name
from worldbrain_ros.core.planning.from_pose import shortest_from
from worldbrain_ros.core.planning.plan import Leg, Plan, WayHome, along, charge_budget, lay_out
from worldbrain_ros.core.planning.routes import (
    Measure,
    NoRoute,
    Route,
    explain_no_route,
    shortest,
    to_a_dock,
)
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.robot.dock import dock_gaps, nearest_dock
from worldbrain_ros.core.search.backward import Backward
from worldbrain_ros.core.world.graph import Transition, World
from worldbrain_ros.core.world.names import listing


def guard(
    situation: Situation,
    plan: Plan,
    goal: int | Point,
    underway: bool = False,
    failed: Sequence[Transition] = (),
) -> Plan:
    """Add the way home to a plan. Its `reserve` stays None if the charge does not suffice."""
    world, reserve = situation.world, situation.settings.battery.reserve
    if not world.docks:
        note = "This world has no dock, so no charge is kept for a way back."
    elif home := (
        _way_home_from_point(situation, goal, underway, failed)
        if isinstance(goal, tuple)
        else way_home(situation, goal, underway, failed)
    ):
        plan = replace(plan, home=home)
        note = "Obstacles close the way home for now." if home.obstructed else ""
    elif isinstance(goal, tuple):
        return replace(plan, note=f"No dock can be reached from {point_name(goal)}.")
    else:
        why = rules_against_home(situation, goal)
        return replace(plan, note=f"No dock can be reached from {world.places[goal]}.{why}")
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
    """Only a trip to the nearest dock may use the reserve, and then by the shortest way."""
    reserve = situation.settings.battery.reserve
    exempt = "A direct trip to a dock is exempt from the battery rule"
    keep_on_charge(situation, order, at)
    if plan.spare() >= reserve:
        note = f"{exempt}." * situation.readings.battery_low
        return replace(plan, reserve=reserve, note=note), "cost"
    plan, note = _shortest_trip(situation, situation.costs_for(order), at, docks), f"{exempt}."
    if nearer := _nearer_dock(situation, order, plan, at):
        if plan.spare() >= reserve:
            return replace(plan, reserve=reserve, note=note), "metres"
        raise BrainError(
            Code.INSUFFICIENT_CHARGE,
            f"That way would use the reserve of {reserve:g}%. The dock {nearer} is nearer: "
            f"go there{', and leave out any hard list' * bool(order.hard)}.",
        )
    note = f"{exempt} and the reserve."
    if plan.spare() >= 0:
        return replace(plan, reserve=0.0, note=note), "metres"
    return replace(plan, note=f"{note} The charge may not last, and no dock is nearer."), "metres"


def guard_given_route(situation: Situation, order: Order, plan: Plan, at: Point) -> Plan:
    """A master's route may use the reserve only where it is a shortest way to the nearest dock."""
    goal = situation.world.names.exact[plan.legs[-1].place]
    if order.toward:
        keep_on_charge(situation, replace(order, goal=order.toward), at)
    plan = guard(situation, plan, goal, order.underway, order.avoid)
    if plan.reserve is not None:
        return plan
    if plan.home is None and situation.world.docks:
        raise BrainError(Code.NO_WAY_HOME, plan.note)
    best = _trip_home(situation, at) if order.toward else None
    slack = 2 * situation.settings.mission.arrival_tolerance
    if not (best and plan.home and plan.metres + plan.home.metres <= best.metres + slack):
        raise BrainError(Code.INSUFFICIENT_CHARGE, plan.note)
    note = "The shortest way to a dock is exempt from the reserve."
    return replace(plan, reserve=0.0 if plan.spare() >= 0 else None, note=note)


def keep_on_charge(situation: Situation, order: Order, at: Point) -> None:
    """On a low battery, a robot that is at a working dock is sent to no other."""
    readings, limits = situation.readings, situation.settings
    if not readings.battery_low or order.underway or order.goal is None:
        return
    gaps = dock_gaps(situation.world, situation.floor, at)
    here = readings.dock or nearest_dock(gaps, limits.docking.reach)
    if here not in ("", readings.dead_dock, situation.world.names.canonical(order.goal)):
        raise BrainError(
            Code.BATTERY_LOW,
            f"The battery is low, so the robot stays at {here} until it has "
            f"{limits.battery.resume:g}%, or that dock gives no charge for "
            f"{limits.docking.charge_timeout_s:g} s.",
        )


def _nearer_dock(situation: Situation, order: Order, plan: Plan, at: Point) -> str:
    """A dock that has not failed, and that a shorter trip than `plan` reaches."""
    if order.redock:
        return ""
    world, failed = situation.world, {situation.readings.dead_dock} - {plan.legs[-1].place}
    docks = [dock for dock in world.docks if world.places[dock] not in failed]
    nearest = _shortest_trip(situation, situation.costs_for(replace(order, hard=())), at, docks)
    shorter = nearest.metres < plan.metres - situation.settings.mission.arrival_tolerance
    return nearest.legs[-1].place if shorter else ""


def way_home(
    situation: Situation,
    goal: int,
    underway: bool = False,
    failed: Sequence[Transition] = (),
    roughly: bool = False,
) -> WayHome | None:
    """The way home from `goal`, if there is one. `roughly` does for an answer that moves nothing.

    It counts on `failed` edges, and on an approval, only if it must. A robot that is already under
    way does not stop because someone walks behind it: if obstacles close every way home, it keeps
    the charge for the way that will open when they move.
    """
    world, costs = situation.world, situation.homeward
    asking = tuple(rule for rule in situation.costs.rules if rule.source == "ask_rule")
    route = to_a_dock(costs.plus(failure_rules(world, failed) + asking), goal, roughly)
    if (failed or asking) and not isinstance(route, Route):
        route = to_a_dock(costs, goal, roughly)
    if obstructed := underway and not isinstance(route, Route):
        route = to_a_dock(costs.without("occupancy"), goal, roughly)
    if not isinstance(route, Route):
        return None
    metres, forecast = world.metres[route.edges].tolist(), along(situation, route.edges)
    charge = max(charge_budget(forecast, situation), situation.readings.drain * sum(metres))
    charge += _if_a_lift_fails(situation, route.edges)
    return WayHome(tuple(route.edges), sum(metres), charge, obstructed)


def _if_a_lift_fails(situation: Situation, edges: Sequence[int]) -> float:
    """The most charge that one lift on a way home adds by never coming.

    The robot waits until it gives up, and then takes the shortest way that is left, if any.
    """
    world, settings, doorways = situation.world, situation.settings, situation.doorways
    waiting = settings.building.lift_timeout_s * settings.battery.percent_per_minute / 60
    most = 0.0
    for index, edge in enumerate(edges):
        if not (doorways and (lift := doorways.rides.get(edge))):
            continue
        closed = rule("closed", "failure", "", doorways.rides_of(lift.name))
        landing = max(index - 1, 0)
        other = shortest(
            situation.homeward.plus(closed), int(world.src[edges[landing]]), world.docks
        )
        ways = (other.edges if isinstance(other, Route) else edges[landing:]), edges[landing:]
        detour, direct = (charge_budget(along(situation, way), situation) for way in ways)
        most = max(most, waiting + max(detour - direct, 0.0))
    return most


def _charge_home(situation: Situation, plan: Plan) -> float:
    edges = [leg.edge for leg in plan.legs if leg.whole and leg.edge is not None]
    return sum(high for _, high in plan.draws) + _if_a_lift_fails(situation, edges)


def _way_home_from_point(
    situation: Situation, point: Point, underway: bool, failed: Sequence[Transition]
) -> WayHome | None:
    """As `way_home`, but it first joins the graph as a robot at the point would."""
    situation = situation.for_way_home()
    asking = tuple(rule for rule in situation.costs.rules if rule.source == "ask_rule")
    plan = _trip_home(situation, point, failed, asking) if failed or asking else None
    plan = plan or _trip_home(situation, point)
    if obstructed := underway and plan is None:
        plan = _trip_home(situation.without_obstacles(), point)
    if plan is None:
        return None
    edges = tuple(leg.edge for leg in plan.legs if leg.whole and leg.edge is not None)
    lead_in = tuple(leg for leg in plan.legs if not leg.whole)
    lead_in = lead_in or (Leg(point, plan.legs[0].start, plan.start),)
    return WayHome(edges, plan.metres, _charge_home(situation, plan), obstructed, lead_in)


def rules_against_home(situation: Situation, goal: int) -> str:
    """To add to a sentence: what closes the way home from `goal`, if a rule or an outage does."""
    costs = situation.homeward
    if costs.without("rule", "building") is costs:
        return ""
    return " ".join(["", *explain_no_route(costs, NoRoute(goal, costs.world.docks, 0))[1][1:]])


def charge_to_dock(
    situation: Situation, at: Point, failed: Sequence[Transition] = ()
) -> float | None:
    """The most charge that the shortest way to a dock takes.

    It counts on `failed` edges, and then on obstacles moving, only if it must.
    """
    plan = _trip_home(situation, at, failed) if failed else None
    plan = plan or _trip_home(situation, at) or _trip_home(situation.without_obstacles(), at)
    return _charge_home(situation, plan) if plan else None


def harm_to_way_home(before: Situation, after: Situation, at: Point | None) -> str:
    """What a change of world would do to the way home of a robot last seen at `at`, if any harm."""
    limits, readings = after.settings, after.readings
    if readings.pose is None and (cut := _homeless(after.world) & _homed(before.world)):
        return f"cuts {listing(sorted(cut))} off from every dock, and the robot may be there"
    for old, new in ((before, after), (before.without_obstacles(), after.without_obstacles())):
        if at is None or (then := _trip_home(old, at)) is None:
            continue
        if (now := _trip_home(new, at)) is None:
            return "cuts the robot off from every dock"
        if now.metres > then.metres + limits.mission.arrival_tolerance:
            longer = f"lengthens the way to a dock to {now.metres:.1f} m"
            if readings.battery_low:
                return f"{longer}, while the battery is low"
            if now.levels and now.spare() < limits.battery.reserve:
                return f"{longer}, too far for the charge left"
    return ""


def _homed(world: World) -> set[str]:
    leading = Backward(world).leading_to(world.docks, np.zeros(len(world.places), dtype=bool))
    return set(world.named(np.flatnonzero(leading).tolist()))


def _homeless(world: World) -> set[str]:
    return set(world.places) - _homed(world)


def _trip_home(
    situation: Situation, at: Point, failed: Sequence[Transition] = (), rules: tuple[Rule, ...] = ()
) -> Plan | None:
    if docks := situation.world.docks:
        costs = situation.homeward.plus(failure_rules(situation.world, failed) + rules)
        with suppress(BrainError):
            return _shortest_trip(situation, costs, at, docks)
    return None


def _shortest_trip(situation: Situation, costs: Costs, at: Point, docks: Sequence[int]) -> Plan:
    return lay_out(situation, *shortest_from(situation, costs, at, docks), at, direct=True)
