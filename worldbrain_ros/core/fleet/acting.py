"""The fleet machine on the actions that take time: the operator's own, and charging."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.fleet.messages import Perform, Tick, Travel, token_of
from worldbrain_ros.core.fleet.reaction import Reaction
from worldbrain_ros.core.fleet.state import Action, Trip
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.planning.situation import Order, RouteNode


def begin(reaction: Reaction, action: Action, tick: Tick) -> None:
    starts, docks = action.type == "startCharging", reaction.settings.docking.type != "none"
    if action.task:
        reaction.mark(action, "RUNNING")
        reaction.update(deadline=reaction.now + action.task.timeout_s)
        reaction.commands.append(Perform(action))
    elif starts and tick.charging:
        reaction.mark(action, "FINISHED")
    elif not starts and not (docks and tick.docked):
        stays = "Nothing here can undock it, so it charges until it drives off." * tick.charging
        reaction.mark(action, "FINISHED", stays)
    elif not tick.dock:
        fail(reaction, action, Cause(Code.DOCKING_FAILED, "The robot is not at a dock."))
    else:
        reaction.mark(action, "RUNNING")
        order = Order(
            tick.new_id,
            tick.dock,
            caller=caller_of(reaction),
            purpose=action.type,
            spent=tuple(dock for dock in tick.docks if dock != tick.dock) if starts else (),
            route=() if starts else (RouteNode("", 0), RouteNode(tick.dock, 2)),
        )
        travel(reaction, order, Trip(order.id))


def caller_of(reaction: Reaction) -> str:
    return f"fleet:{reaction.fleet.live.key}" if reaction.fleet.live else "fleet"


def travel(reaction: Reaction, order: Order, trip: Trip) -> None:
    reaction.update(trip=trip)
    reaction.commands.append(Travel(order))
    reaction.note(f"Trip {order.id} to {order.goal}.", trip=order.id)


def watch(reaction: Reaction, action: Action, tick: Tick) -> None:
    fleet = reaction.fleet
    if fleet.deadline is None:  # It is docking or undocking, and that trip has its own limits.
        return
    late = reaction.now >= fleet.deadline
    if not action.task:
        if tick.charging:
            reaction.mark(action, "FINISHED")
        elif late:
            fail(reaction, action, Cause(Code.NOT_CHARGING, "Nothing shows that it charges."))
    elif late and fleet.cancelling:
        reason = "It may or may not have been carried out. It never said how it ended."
        fail(reaction, action, Cause(Code.OUTCOME_UNKNOWN, reason))
    elif late or _is_behind(reaction, action):
        reaction.cancel_task()


def skip_those_behind(reaction: Reaction) -> None:
    for action in reaction.order.due:
        if action.status == "WAITING" and _is_behind(reaction, action):
            reaction.mark(action, "FAILED", "Another action ran until the robot had left the edge.")


def _is_behind(reaction: Reaction, action: Action) -> bool:
    last = reaction.order.last
    return action.on_edge and last is not None and (action.sequence or 0) < last.sequence


def performed(reaction: Reaction, report: Performed) -> None:
    action = reaction.fleet.acting
    if action is None or report.token != token_of(action):
        return
    if report.outcome == "succeeded":
        reaction.mark(action, "FINISHED", report.result)
    elif report.outcome == "unknown" and _is_behind(reaction, action):
        reaction.mark(action, "FINISHED", "It was ended with its edge.")
    elif report.outcome == "unknown":
        reason = f"It may or may not have been carried out. {report.reason}"
        fail(reaction, action, Cause(Code.OUTCOME_UNKNOWN, reason.strip()))
    else:
        fail(reaction, action, Cause(Code.ACTION_FAILED, report.reason))


def trip_ended(reaction: Reaction, succeeded: bool, cause: Cause) -> None:
    if (action := reaction.fleet.acting) is None:
        return
    if not succeeded:
        fail(reaction, action, cause)
    elif action.type == "stopCharging":
        reaction.mark(action, "FINISHED")
    else:
        reaction.update(deadline=reaction.now + reaction.settings.docking.charge_timeout_s)


def fail(reaction: Reaction, action: Action, cause: Cause) -> None:
    """After a blocking action has failed, the order goes on only as the operator declared."""
    reaction.mark(action, "FAILED", cause.reason)
    order, policy = reaction.fleet.live, action.task.on_failure if action.task else "ask"
    if not order or action.sequence is None or action.blocking == "NONE" or policy == "continue":
        return
    cause = Cause(cause.code, f"{action.type} ({action.id}) failed. {cause.reason}")
    if policy == "fail" or not (order.nodes or order.due):
        reaction.end("failed", cause)
    elif order.cause is None:
        reaction.halt(cause)
