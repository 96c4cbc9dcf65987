"""Whether an order or an update can be taken, and what the robot then holds."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.fleet.state import Fleet, FleetOrder, Problem
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.situation import POSE_FAULTS, Order, Situation

MOST_NODES = 500  # still to be passed
MOST_ACTIONS = 1000  # of one order. Beyond that, the oldest that have ended are forgotten.
_ON_THE_WAY = (*POSE_FAULTS, Code.OFF_GRAPH)  # as in a lift. The trip itself will tell.


def is_repeat(fleet: Fleet, order_id: str, update: int | None) -> bool:
    return fleet.order is not None and (fleet.order.id, fleet.order.update) == (order_id, update)


def is_update(fleet: Fleet, order_id: str) -> bool:
    return fleet.order is not None and fleet.order.id == order_id


def objection_to(
    fleet: Fleet, order_id: str, update: int, start: tuple[str, int]
) -> Problem | None:
    """Why it does not follow from what the robot holds. `start` is its first node and sequence."""
    if (held := fleet.order) is None:
        return None
    if held.id != order_id:
        busy = fleet.live or any(action.open for action in held.actions)
        return Problem("orderError", f"Order {held.id} has not ended. Cancel it.") if busy else None
    if update < held.update:
        reason = f"Update {update} is older than update {held.update}, which the robot has."
    elif held.state in ("cancelled", "failed"):
        reason = f"That order has ended as {held.state}. Send a new one."
    elif (end := held.decision_point) and (end.id, end.sequence) != start:
        reason = f"An update must begin at the base's last node: {end.id}, sequence {end.sequence}."
    else:
        return None
    return Problem("orderUpdateError", reason)


def against_size(order: FleetOrder) -> str:
    """Why the robot cannot hold this, which is an order with its updates. Empty if it can."""
    ids = Counter(action.id for action in order.actions)
    if twice := next((name for name, count in ids.items() if count > 1), None):
        return f"The actionId {twice} is used twice."
    too_long = len(order.nodes) > MOST_NODES or len(order.actions) > MOST_ACTIONS
    return f"The robot holds {MOST_NODES} nodes and {MOST_ACTIONS} actions at most." * too_long


def merged(fleet: Fleet, given: FleetOrder) -> FleetOrder:
    """An update replaces the horizon. What it says of the node that it begins at is ignored."""
    held, (first, *rest) = fleet.order, given.nodes
    if held is None or held.id != given.id:
        return given if first.turns else replace(given, last=first, nodes=tuple(rest))
    actions = [a for a in held.actions if (a.sequence or 0) <= first.sequence]
    actions += [a for a in given.actions if (a.sequence or 0) > first.sequence]
    surplus = max(len(actions) - MOST_ACTIONS, 0)
    forgotten = {a.id for a in [a for a in actions if not a.open][:surplus]}
    return replace(
        given,
        nodes=(*held.base, *rest),
        actions=tuple(action for action in actions if action.id not in forgotten),
        last=held.last,
        cause=held.cause if fleet.live else None,
    )


def against_route(situation: Situation, order: FleetOrder, update: bool) -> Cause | None:
    """Why the robot's rules or its charge forbid the order, horizon included, or None.

    Obstacles are no reason, since they may move. The charge after a stop to charge is judged then.
    """
    part = order.until_charging
    if (cause := _against_trip(situation, part, update)) or part.nodes == order.nodes:
        return cause
    # As if low, where that is what frees the way to the dock from agents' rules.
    readings = replace(situation.readings, battery=None, battery_low=bool(order.toward))
    return _against_trip(replace(situation, readings=readings), order, update)


def _against_trip(situation: Situation, order: FleetOrder, update: bool) -> Cause | None:
    if not order.nodes:
        return None
    route = (order.origin, *(node.target for node in order.nodes))
    trip = Order("", route[-1].place, caller="fleet", route=route, toward=order.toward)
    decision = decide(situation.without_obstacles(), trip)
    excused = _ON_THE_WAY if update else ()
    return decision if isinstance(decision, Cause) and decision.code not in excused else None
