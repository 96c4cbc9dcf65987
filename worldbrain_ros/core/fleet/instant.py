"""The fleet machine on instant actions."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.fleet.messages import Instant, Tick
from worldbrain_ros.core.fleet.reaction import Reaction
from worldbrain_ros.core.fleet.state import CHARGING, HALTING, INSTANT, REQUESTS, Action, Problem

MOST_INSTANT = 50  # in one message, and shown in the state
_MOST_SEEN = 200
_CANCELLED = Cause(Code.CANCELLED, "The master cancelled the order.")
_PAUSED = Cause(Code.PAUSED, "The master paused the robot.")


def take(reaction: Reaction, event: Instant) -> None:
    for action in event.actions:
        if _is_new(reaction, action, event.stamp):
            fleet = reaction.fleet
            others = [each for each in fleet.instant if each.id != action.id]
            if len(others) >= MOST_INSTANT:  # The oldest goes, and one that runs goes last.
                others.remove(min(others, key=lambda each: (each.open, each.status == "RUNNING")))
            seen = (*fleet.seen, (action.id, event.stamp))[-_MOST_SEEN:]
            reaction.update(instant=(*others, action), seen=seen)
            _begin(reaction, action, event.bar)


def _is_new(reaction: Reaction, action: Action, stamp: str) -> bool:
    """An id counts once. But some masters have one id for every pause, resume or cancel."""
    fleet = reaction.fleet
    if all(name != action.id for name, _ in fleet.seen):
        return True
    acts = {
        "cancelOrder": fleet.live is not None,
        "startPause": not fleet.paused,
        "stopPause": fleet.paused,
    }
    return acts.get(action.type, False) and (action.id, stamp) not in fleet.seen


def _begin(reaction: Reaction, action: Action, bar: Cause | None) -> None:
    fleet = reaction.fleet
    if action.type not in INSTANT:
        reaction.mark(action, "FAILED", f"The instant actions are {', '.join(INSTANT)}.")
    elif action.type == "cancelOrder":
        _cancel(reaction, action)
    elif action.type in REQUESTS:
        reaction.mark(action, "FINISHED")
    elif bar and (action.type != "startPause" or bar.code is Code.TAKEN_OVER):
        reaction.mark(action, "FAILED", bar.reason)
    elif action.type == "startPause":
        reaction.update(paused=True)
        reaction.mark(action, "RUNNING")
        if fleet.acting and fleet.acting.type in CHARGING:
            reaction.mark(fleet.acting, "WAITING", "It begins again after the pause.")
        reaction.recall(_PAUSED)
    elif action.type == "stopPause":
        reaction.update(paused=False)
        if fleet.live:
            reaction.update_order(cause=None)
        for pause in (a for a in fleet.instant if a.type == "startPause" and a.open):
            reaction.mark(pause, "FINISHED", "The pause has been lifted.")
        reaction.mark(action, "FINISHED")
    elif action.type in CHARGING:
        _make_way(reaction, action)


def _make_way(reaction: Reaction, action: Action) -> None:
    """For charging. A trip that only waits at the end of the base gives way."""
    fleet = reaction.fleet
    on_a_trip = fleet.trip is not None and fleet.trip.stretch is not None
    if fleet.paused or (on_a_trip and reaction.order.base):
        reaction.mark(action, "FAILED", "The robot is paused, or on its way under an order.")
    elif on_a_trip:
        reaction.recall(Cause(Code.RECALLED, f"The master has sent {action.type}."))


def _cancel(reaction: Reaction, action: Action) -> None:
    if reaction.fleet.live is None:
        reason = "There is no order to cancel."
        reaction.mark(action, "FAILED", reason)
        about = ("topic", "instantActions"), ("actionId", action.id)
        reaction.warn(Problem("noOrderToCancel", reason, about))
        return
    reaction.mark(action, "RUNNING")
    ahead = reaction.order.nodes
    reaction.end("cancelled", _CANCELLED)
    reaction.update_order(nodes=ahead)  # Masters take an empty list for its completion.


def confirm_halts(reaction: Reaction, tick: Tick) -> None:
    """A cancel and a pause finish only once the robot is measured to be still."""
    fleet = reaction.fleet
    for action in fleet.instant:
        acts = action.type == "cancelOrder" and fleet.acting is not None
        if action.type in HALTING and action.open and tick.still and not acts:
            reaction.mark(action, "FINISHED")
            if action.type == "cancelOrder" and reaction.order.state == "cancelled":
                reaction.update_order(nodes=())


def forget_ended(reaction: Reaction) -> None:
    reaction.update(instant=tuple(action for action in reaction.fleet.instant if action.open))
