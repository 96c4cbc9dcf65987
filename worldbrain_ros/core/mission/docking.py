"""The mission machine at a dock: undocking, docking, and confirming that the robot charges."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import ActionReport, GoHome, Halt, Note, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Acting, Action
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import POSE_FAULTS, Readings

_RELOCALISE_S = 30.0  # for a lidar that was off on the dock to give a pose again
ALARMS = (Code.DOCKING_FAILED, Code.NOT_CHARGING)


def before_departure(reaction: Reaction, event: Sensed, plan: Plan) -> bool:
    """Stay on the dock or leave it, as a new plan asks. Returns whether that was needed."""
    readings, order, docking = event.readings, reaction.mission.order, reaction.settings.docking
    if order.undocked:
        return False
    near = event.dock_distance is None or event.dock_distance <= docking.reach
    last_dock = reaction.state.dock if near else ""
    if plan.from_dock and not readings.dock:  # The plan had to guess which dock this is.
        reaction.update(plan=None)
    if readings.on_dock_for(order):
        _await_charge(reaction, Action("dock", readings.dock))
        follow_action(reaction, event)
    elif docking.type != "none" and (readings.docked or last_dock or plan.from_dock):
        _begin(reaction, Action("undock", readings.dock or last_dock))
    elif plan.from_dock:
        reaction.replan(Cause(Code.STRAYED, "The robot left its dock while its route was planned."))
    else:
        return False
    return True


def dock(reaction: Reaction, event: Sensed, place: str) -> None:
    """The robot has reached a dock's place."""
    reaction.update(dockings=reaction.mission.dockings + 1, other_dock=event.other_dock)
    _begin(reaction, Action("dock", place))


def reported(reaction: Reaction, event: ActionReport, acting: Acting) -> None:
    action, order = acting.action, reaction.mission.order
    if event.outcome != "succeeded":
        _failed(
            reaction, action, Cause(Code.DOCKING_FAILED, event.reason), event.outcome == "failed"
        )
        return
    reaction.new_token()
    docked = action.name == "dock"
    reaction.state = replace(reaction.state, dock=action.place if docked else "")
    reaction.update(order=replace(order, undocked=not docked))
    if docked:
        _await_charge(reaction, action)
    else:
        reaction.update(acting=Acting(action, reaction.now + _RELOCALISE_S, done=True))
    summary = f"{'Docked' if docked else 'Undocked'}. {event.reason}".strip()
    reaction.commands.append(Note("docking", order.id, summary))


def follow_action(reaction: Reaction, event: Sensed) -> None:
    """Hold an action to its deadline, and then wait for the sensors to bear out its result."""
    acting, readings = reaction.mission.acting, event.readings
    assert acting is not None
    action, late = acting.action, reaction.now > acting.deadline
    if not acting.done:
        if late:
            reason = f"It took over {reaction.settings.docking.timeout_s:g} s."
            _failed(reaction, action, Cause(Code.DOCKING_FAILED, reason))
    elif action.name == "undock":
        if not readings.faults:
            reaction.update(phase="planning")
            reaction.request_plan()
        elif late:
            reaction.end("failed", readings.faults[0])
    elif (evidence := _charge_evidence(reaction, readings, action)) is not None:
        moved = reaction.mission.dockings > 0 or reaction.mission.began is not None
        where = f"at {action.place}" if action.place else "here"
        reason = f"Docked {where}." if moved else f"Already docked {where}, so nothing moved."
        if action.place:
            reaction.reach(action.place)
        reaction.arrive(f"{reason} {evidence}", "")
    elif late:
        _failed(reaction, action, _no_charge(reaction, readings))


def blocking_fault(reaction: Reaction, readings: Readings) -> Cause | None:
    """The fault that ends a mission. On a dock the lidar may be off, so no pose is needed."""
    mission = reaction.mission
    setting_out = mission.plan.from_dock if mission.departing and mission.plan else False
    planning = mission.phase != "driving" and readings.docked and not mission.order.undocked
    between_floors = mission.phase == "riding" or reaction.state.relocation
    excused = POSE_FAULTS if mission.acting or setting_out or planning or between_floors else ()
    return next((fault for fault in readings.faults if fault.code not in excused), None)


def while_idle(reaction: Reaction, event: Sensed) -> None:
    """Forget a dock that the robot has been taken from, and watch the one that it is on."""
    readings, gap = event.readings, event.dock_distance
    if reaction.state.dock and gap is not None and gap > reaction.settings.docking.reach:
        reaction.state = replace(reaction.state, dock="")
    if readings.docked and (readings.charging or reaction.settings.battery.full(readings.battery)):
        for code in ALARMS:
            reaction.clear_alarm(code, "The robot is docked, and charging or full.")
    elif readings.docked and readings.battery_low and readings.charging is False:
        reason = "The robot is docked, and its battery is low and not charging. Check the dock."
        reaction.raise_alarm(Cause(Code.NOT_CHARGING, reason))


def _begin(reaction: Reaction, action: Action) -> None:
    reaction.act(action, reaction.settings.docking.timeout_s)
    reaction.update(phase="docking" if action.name == "dock" else "undocking")
    where = f" at {action.place}" if action.place else ""
    summary = f"{action.name.capitalize()}ing{where}."
    reaction.commands.append(Note("docking", reaction.mission.order.id, summary))


def _await_charge(reaction: Reaction, action: Action) -> None:
    deadline = reaction.now + reaction.settings.docking.charge_timeout_s
    reaction.update(phase="docking", acting=Acting(action, deadline, done=True))


def _charge_evidence(reaction: Reaction, readings: Readings, action: Action) -> str | None:
    """What to say of the charge, once the robot counts as on the dock. None until then."""
    if not (readings.docked or readings.dock) or action.place not in ("", readings.dock):
        return None
    if readings.charging:
        return "It is charging."
    if reaction.settings.battery.full(readings.battery):
        return "The battery is full."
    if readings.battery is None or reaction.settings.docking.type == "none":
        return "Nothing shows that it is charging."
    return None


def _no_charge(reaction: Reaction, readings: Readings) -> Cause:
    docking = reaction.settings.docking
    if readings.pose and not readings.dock and readings.charging is not False:
        reason = f"It is off the dock, or beyond docking.reach, {docking.reach:g} m from its place."
        return Cause(Code.DOCKING_FAILED, reason)
    return Cause(Code.NOT_CHARGING, f"Nothing showed charging for {docking.charge_timeout_s:g} s.")


def _failed(reaction: Reaction, action: Action, cause: Cause, may_retry: bool = True) -> None:
    """Try again, then try another dock, then raise an alarm."""
    mission, attempts = reaction.mission, reaction.settings.docking.attempts
    where = f" at {action.place}" if action.place else ""
    cause = Cause(cause.code, f"{action.name.capitalize()}ing{where} failed. {cause.reason}")
    order, spent = mission.order, (*mission.order.spent, action.place)
    tried = action.name == "dock" and mission.dockings > 0 and may_retry
    if tried and mission.dockings < attempts:
        _start_again(reaction, cause)
    elif tried and mission.other_dock and order.goal is None:
        reaction.update(order=replace(order, spent=spent), dockings=0)
        _start_again(reaction, cause)
    elif tried and mission.other_dock:  # It was sent to this one, so another is a new mission.
        reaction.update(order=replace(order, redock=False))
        reaction.end("failed", Cause(cause.code, f"{cause.reason} Trying another dock."))
        reaction.commands.append(GoHome(cause, spent))
    else:
        reaction.update(order=replace(order, redock=order.redock or action.name == "dock"))
        reaction.end("failed", cause)


def _start_again(reaction: Reaction, cause: Cause) -> None:
    """Back off the dock if the robot is on it, and drive to a dock's place anew."""
    order = replace(reaction.mission.order, undocked=False, redock=True)
    reaction.update(order=order, phase="planning", cause=cause)
    reaction.commands += [Halt(), Note("docking", order.id, cause.reason)]
    reaction.request_plan()
