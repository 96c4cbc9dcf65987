"""The fleet machine: it turns a master's order into one trip or one blocking action at a time."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.fleet import acting, admission, instant
from worldbrain_ros.core.fleet import messages as m
from worldbrain_ros.core.fleet.reaction import Reaction
from worldbrain_ros.core.fleet.state import HALTING, Fleet, FleetOrder, Trip, key_of
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.mission.messages import Release
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.names import listing

MANUAL = Cause(Code.TAKEN_OVER, "The operator has taken the robot out of the fleet.")
_INTERRUPTED = Cause(Code.INTERRUPTED, "The node ended while the robot was at work.")
_CUT_SHORT = Cause(Code.OUTCOME_UNKNOWN, "The node ended meanwhile. It may have been carried out.")
_OTHER_WORLD = Cause(Code.INTERRUPTED, "The node was started again, with another world.")


def step_fleet(
    fleet: Fleet, event: m.FleetEvent, now: float, settings: Settings
) -> tuple[Fleet, list[m.FleetCommand]]:
    """The state after `event`, and what to do about it, in order."""
    reaction = Reaction(fleet, now, settings)
    match event:
        case m.Ordered():
            _accept(reaction, event)
        case m.Refused():
            _refuse(reaction, event)
        case m.Instant():
            instant.take(reaction, event)
        case m.Tick():
            _tick(reaction, event)
        case m.Passed():
            _pass(reaction, event.sequence)
        case m.TripEnded() if fleet.trip and fleet.trip.id == event.trip:
            _trip_ended(reaction, event, fleet.trip)
        case Performed():
            acting.performed(reaction, event)
        case m.Interrupt():
            reaction.halt(event.cause)
        case m.TakeOver() | m.SetMode() | m.Joined():
            _change_hands(reaction, event)
        case m.Restarted():
            _restart(reaction, event)
    return reaction.fleet, reaction.commands


def _accept(reaction: Reaction, event: m.Ordered) -> None:
    given = event.order
    if not admission.is_update(reaction.fleet, given.id):
        instant.forget_ended(reaction)
    reaction.update(order=admission.merged(reaction.fleet, given), problems=())
    base, horizon = (
        listing([node.id for node in given.nodes if node.released is released], 20)
        for released in (True, False)
    )
    summary = f"Order {given.id}, update {given.update}, accepted. Base: {base}."
    reaction.note(summary + f" Horizon: {horizon}." * bool(horizon), message=event.text)


def _refuse(reaction: Reaction, event: m.Refused) -> None:
    problem, order_id = event.problem, event.order_id
    if problem not in reaction.fleet.problems:
        what = "A message" if order_id is None else f"Order {order_id}"
        key = "" if order_id is None else key_of(order_id)
        summary = f"{what} refused ({problem.type}): {problem.reason}"
        data = ("refusal", problem.type), ("reason", problem.reason)
        reaction.commands.append(m.Note(summary, key, data))
        reaction.warn(problem)


def _tick(reaction: Reaction, tick: m.Tick) -> None:
    if reaction.fleet.live:
        acting.skip_those_behind(reaction)
    if action := reaction.fleet.acting:
        acting.watch(reaction, action, tick)
    instant.confirm_halts(reaction, tick)
    fleet, order = reaction.fleet, reaction.fleet.live
    if order and not (order.nodes or order.due or fleet.trip):
        reaction.end("succeeded", _done(order))
    elif (tick.free or fleet.trip) and not fleet.paused:
        _go_on(reaction, tick)


def _go_on(reaction: Reaction, tick: m.Tick) -> None:
    """Begin the next action, and drive unless one that is due keeps the robot standing."""
    fleet = reaction.fleet
    order = fleet.live if fleet.live and not fleet.live.cause else None
    due = [*(order.due if order else ()), *(action for action in fleet.instant if action.open)]
    first = due[0] if due and not fleet.acting and due[0].type not in HALTING else None
    if first and (first.blocking == "NONE" or (tick.still and not fleet.trip)):
        acting.begin(reaction, first, tick)
    if order and (fleet.trip or all(action.blocking == "NONE" for action in due)):
        _drive(reaction, order, tick)


def _done(order: FleetOrder) -> Cause:
    failed = listing([action.id for action in order.actions if action.status == "FAILED"])
    but = f" These actions failed: {failed}." * bool(failed)
    return Cause(Code.DONE, f"It ended at {order.last.id if order.last else 'no node'}.{but}")


def _drive(reaction: Reaction, order: FleetOrder, tick: m.Tick) -> None:
    """Start a trip, or let the one that runs go as far as is released now."""
    trip = reaction.fleet.trip
    if trip is None and order.base:
        stretch = order.stretch()
        nodes = (node.target for node in order.base if node.sequence <= stretch.end)
        route = (order.origin, *nodes)
        mission = Order(
            tick.new_id,
            route[-1].place,
            caller=acting.caller_of(reaction),
            purpose=f"Order {order.id}",
            route=route,
            held=stretch.held,
            toward=stretch.toward,
        )
        acting.travel(reaction, mission, Trip(mission.id, stretch))
    elif trip and trip.stretch and (stretch := order.stretch()) != trip.stretch:
        more = (n.target for n in order.base if trip.stretch.end < n.sequence <= stretch.end)
        reaction.update(trip=Trip(trip.id, stretch))
        reaction.commands.append(Release(trip.id, tuple(more), stretch.held, stretch.toward))


def _pass(reaction: Reaction, sequence: int) -> None:
    nodes = reaction.order.nodes
    if count := sum(node.sequence <= sequence for node in nodes):
        reaction.update_order(last=nodes[count - 1], nodes=nodes[count:])


def _trip_ended(reaction: Reaction, event: m.TripEnded, trip: Trip) -> None:
    reaction.update(trip=None)
    if trip.stretch is None:
        acting.trip_ended(reaction, event.succeeded, event.cause)
    elif not event.succeeded and event.cause.code is not Code.SHUTDOWN:  # See `_restart`.
        reaction.halt(event.cause)


def _change_hands(reaction: Reaction, event: m.TakeOver | m.SetMode | m.Joined) -> None:
    fleet = reaction.fleet
    if isinstance(event, m.Joined):
        reaction.update(joined=event.present)
        reaction.note(f"A fleet's bridge has {'joined' if event.present else 'gone'}.")
    elif isinstance(event, m.SetMode) and not event.manual:
        reaction.update(manual=False)
        if fleet.live:
            reaction.update_order(cause=None)
        reaction.note("The operator lets the fleet's master drive.")
    else:
        cause = event.cause if isinstance(event, m.TakeOver) else MANUAL
        if fleet.live:
            reaction.end("failed", cause)
        reaction.stand(cause)
        if isinstance(event, m.SetMode):
            reaction.update(manual=True, paused=False)
            reaction.note(cause.reason)


def _restart(reaction: Reaction, event: m.Restarted) -> None:
    """Nothing that was under way resumes by itself. An order that only waited goes on waiting."""
    order, action = reaction.fleet.live, reaction.fleet.acting
    at_work = order is not None and bool(order.base or order.due) and not reaction.fleet.paused
    reaction.update(trip=None)
    if action:
        acting.fail(reaction, action, _CUT_SHORT)
    reaction.stand(_INTERRUPTED)
    if (order := reaction.fleet.live) and order.world != event.world:
        reaction.end("failed", _OTHER_WORLD)
    elif order and at_work and not order.cause:
        reaction.halt(_INTERRUPTED)
