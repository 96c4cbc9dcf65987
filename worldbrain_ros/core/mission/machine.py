"""The mission machine: how missions start, wait, stop and end."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission import docking, holdups
from worldbrain_ros.core.mission.building import claims, floors, passing
from worldbrain_ros.core.mission.driving import drive
from worldbrain_ros.core.mission.idling import idle
from worldbrain_ros.core.mission.messages import (
    ActionReport,
    Command,
    DriverReport,
    Ended,
    Estop,
    Event,
    Note,
    Planned,
    Release,
    ReloadFloor,
    Ruling,
    Sensed,
    SetFloor,
    SetHold,
    Start,
    Stop,
)
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.rules import leaving, permission, release, speed
from worldbrain_ros.core.mission.state import Mission, MissionState, State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.settings import Settings

_RETRY_S = 1.0  # between planning attempts while waiting
MAY_CLEAR = (Code.BLOCKED, Code.NO_WAY_HOME)
_NO_OTHER_WAY = (Code.NO_PROGRESS, Code.FLOOR_CHANGE)
_ESTOP = Cause(Code.ESTOP, "The e-stop is latched. Only the operator can release it.")
MASTER_IN_CHARGE = Cause(
    Code.FORBIDDEN, "A fleet's master is in charge. An agent can watch and stop, but not drive."
)
_OWN_ORDER_ONLY = (Code.CALL_CANCELLED, Code.RECALLED)  # Such a stop voids no other order.


def step(state: State, event: Event, now: float, settings: Settings) -> tuple[State, list[Command]]:
    """The state after `event`, and what to do about it, in order."""
    reaction = Reaction(state, now, settings)
    _react(reaction, event)
    if not reaction.state.running:
        speed.limit(reaction, None)
    return reaction.state, reaction.commands


def _react(reaction: Reaction, event: Event) -> None:
    state = reaction.state
    match event:
        case Start():
            _start(reaction, event)
        case Stop():
            _stop(reaction, event)
        case Estop():
            _estop(reaction, event)
        case SetHold():
            _hold(reaction, event)
        case SetFloor():
            floors.set_by_operator(reaction, event)
        case ReloadFloor():
            floors.reload(reaction, event)
        case Ruling() if not permission.objection_to(state, event):
            (passing.ruled if reaction.mission.gate else permission.ruled)(reaction, event)
        case Sensed():
            _take_readings(reaction, event)
        case Release() if state.running and event.mission == state.running.order.id:
            release.released(reaction, event)
        case Planned() | DriverReport() | ActionReport() if state.running:
            _answered(reaction, event)


def _answered(reaction: Reaction, event: Planned | DriverReport | ActionReport) -> None:
    mission = reaction.mission
    if event.token != reaction.state.token:
        return
    if isinstance(event, DriverReport):
        _reported(reaction, event)
    elif isinstance(event, ActionReport):
        _acted(reaction, event)
    elif not mission.order.route or mission.phase in ("planning", "waiting"):
        _planned(reaction, event.decision)
    elif isinstance(event.decision, Plan) and release.can_switch_to(reaction, event.decision):
        reaction.update(attempt=None)
        _adopt(reaction, event.decision)


def objection_to(state: State, order: Order, replacing: bool) -> Cause | None:
    """Why the order cannot start, wherever it leads, or None."""
    if state.estop:
        return _ESTOP
    if state.hold and order.role != "operator":
        return state.hold.cause
    if state.running is None:
        return None
    running = state.running.order
    replacing |= bool(running.job) and not order.job  # A plain order pauses a job.
    replacing |= bool(running.leaving)  # Any plan starts by the shortest way out.
    replacing |= (order.role, running.role) == ("operator", "fleet")
    if (order.role, running.role) == ("agent", "fleet"):
        return MASTER_IN_CHARGE
    if (order.role, running.role) == ("agent", "operator"):
        reason = f"Mission {running.id} is the operator's. An agent can wait for it, or stop it."
        return Cause(Code.FORBIDDEN if replacing else Code.BUSY, reason)
    reason = f"Mission {running.id} is running. Wait, stop it, or pass replace."
    return None if replacing else Cause(Code.BUSY, reason)


def _start(reaction: Reaction, event: Start) -> None:
    state, order = reaction.state, event.order
    verdict: MissionState = "refused"
    cause = objection_to(state, order, event.replace)
    if cause is None and isinstance(event.decision, Cause):
        cause = event.decision
    if cause is None and event.stops_seen not in (None, state.stops):
        verdict, cause = "stopped", Cause(Code.STOP_REQUESTED, "A stop came before it started.")
    if cause is not None:
        note = Note("refusal", order.id, f"Mission {verdict} ({cause.code}): {cause.reason}")
        reaction.commands += [Ended(Mission(order, verdict, cause)), note]
        return
    if state.running:
        reaction.end("stopped", Cause(Code.REPLACED, f"Mission {order.id} replaced it."))
    reaction.state = replace(
        reaction.state, mission=Mission(order, cause=event.cause), parked=False, braking=None
    )
    for alarm in reaction.state.alarms:
        reaction.clear_alarm(alarm.code, "A new mission has started.")
    why = f" {event.cause.reason}" if event.cause else ""
    asks = isinstance(event.decision, Plan) and event.decision.permit
    opening = "Ordered to" if asks else "Setting off for"
    reaction.commands.append(Note("start", order.id, f"{opening} {order.goal or 'a dock'}.{why}"))
    if isinstance(event.decision, Plan):
        _planned(reaction, event.decision)
    else:
        reaction.request_plan()


def _stop(reaction: Reaction, event: Stop) -> None:
    state = reaction.state
    if event.mission is not None and not (
        state.running and state.running.order.id == event.mission
    ):
        return
    voids = event.cause.code not in _OWN_ORDER_ONLY
    reaction.state = replace(state, parked=True, stops=state.stops + voids)
    if state.running:
        reaction.end("stopped", event.cause)
        return
    reaction.halt(event.cause)
    if not state.parked:
        reaction.commands.append(Note("stop", "", f"Stopped while idle: {event.cause.reason}"))


def _estop(reaction: Reaction, event: Estop) -> None:
    if event.latched == reaction.state.estop:
        return
    reaction.state = replace(reaction.state, estop=event.latched)
    if event.latched:
        _stop(reaction, Stop(_ESTOP))
    reaction.commands.append(
        Note("estop", "", "E-stop latched." if event.latched else "E-stop released.")
    )


def _hold(reaction: Reaction, event: SetHold) -> None:
    """Putting it on stops the robot even if it was on, since the operator may have set off."""
    was, reaction.state = reaction.state.hold, replace(reaction.state, hold=event.hold)
    if event.hold:
        _stop(reaction, Stop(event.hold.cause))
        reaction.commands.append(Note("hold", "", f"Hold on. {event.hold.reason}".strip()))
    elif was:
        reaction.clear_alarm(Code.HELD, "The hold is lifted.")
        reaction.commands.append(Note("hold", "", "Hold lifted."))


def _planned(reaction: Reaction, decision: Plan | Cause) -> None:
    mission = reaction.mission
    if isinstance(decision, Plan) and (seconds := holdups.worth_waiting(reaction, decision)) > 0:
        if mission.phase != "waiting":
            summary = f"Waiting up to {seconds:.0f} s for the obstacle to move, before going round."
            reaction.commands.append(Note("wait", mission.order.id, summary))
        reaction.update(phase="waiting", retry_at=reaction.now + min(seconds, _RETRY_S))
    elif isinstance(decision, Plan):
        _adopt(reaction, decision)
    elif mission.turned_back and decision.code in _NO_OTHER_WAY:
        reason = f"{mission.turned_back.reason} No other way is open. {decision.reason}"
        reaction.end("failed", Cause(mission.turned_back.code, reason))
    elif decision.code in MAY_CLEAR:
        since = reaction.now if mission.blocked_since is None else mission.blocked_since
        wait = reaction.settings.mission.blocked_wait_s
        if reaction.now - since >= wait and not mission.order.route:  # Its master decides.
            cause = Cause(decision.code, f"{decision.reason} Waited {wait:g} s.")
            if first := mission.turned_back:
                cause = Cause(first.code, f"{first.reason} {cause.reason}")
            reaction.end("failed", cause)
            return
        retry_at = reaction.now + (holdups.pause(reaction) or _RETRY_S)
        reaction.update(phase="waiting", cause=decision, blocked_since=since, retry_at=retry_at)
        if mission.blocked_since is None:
            reaction.commands.append(Note("wait", mission.order.id, f"Waiting. {decision.reason}"))
    elif decision.code in (Code.INSUFFICIENT_CHARGE, Code.BATTERY_LOW):
        plan = mission.plan
        has_dock = mission.order.undocked or bool(plan and (plan.home or plan.to_dock))
        reaction.give_up_for_home(decision, has_dock)
    else:
        reaction.end("failed", decision)


def _adopt(reaction: Reaction, plan: Plan) -> None:
    mission = reaction.mission
    reaction.new_token()
    reaction.update(trail=_trail_to(mission, plan))
    reaction.update(reopened=mission.reopened or mission.blocked_since is not None)
    reaction.update(plan=plan, leg=0, phase="driving", blocked_since=None, holdup=None)
    reaction.update(reached=0, due=(), waiting=None, turned_back=None)
    if plan.permit and not permission.is_granted(reaction, plan.permit):
        permission.ask(reaction, plan.permit)
        return
    reaction.update(order=replace(mission.order, underway=True))
    if plan.start and not plan.from_dock:
        reaction.reach(plan.start)
    release.take_up(reaction, plan)


def _trail_to(mission: Mission, plan: Plan) -> tuple[str, ...]:
    """The trail, joined up with a new plan. It starts anew if the robot is somewhere else."""
    if not (mission.trail and plan.path):
        return mission.trail
    trail, first = mission.trail, plan.path[0]
    joining = (leg for leg in plan.legs[:2] if not (leg.whole or leg.approach))
    origin = next((leg.origin for leg in joining if leg.origin), "")
    if trail[-1] in (first, origin):
        return trail
    rest = mission.plan.legs[mission.leg :] if mission.plan else ()
    edge = next((leg.transition for leg in rest if leg.transition), ())
    if trail[-1] in edge and first in edge:
        return trail
    return (*trail, origin) if trail[-1] in edge and origin in edge else ()


def _reported(reaction: Reaction, event: DriverReport) -> None:
    attempt = reaction.mission.attempt
    if event.outcome == "preempted":
        _stop(reaction, Stop(Cause(Code.PREEMPTED, event.reason)))
    elif event.outcome == "unavailable":
        reaction.end("failed", Cause(Code.DRIVER_UNAVAILABLE, event.reason))
    elif attempt:  # The next Sensed event checks the report against the pose.
        failure = event.reason if event.outcome == "failed" else None
        reaction.update(attempt=replace(attempt, finished=reaction.now, failure=failure))


def _acted(reaction: Reaction, event: ActionReport) -> None:
    if event.outcome == "preempted":
        _stop(reaction, Stop(Cause(Code.PREEMPTED, event.reason)))
    elif acting := reaction.mission.acting:
        docking.reported(reaction, event, acting)


def _take_readings(reaction: Reaction, event: Sensed) -> None:
    if event.readings.battery_low != reaction.state.battery_low:
        reaction.state = replace(reaction.state, battery_low=event.readings.battery_low)
    claims.tend(reaction, event)
    floors.watch(reaction, event)
    (_sensed if reaction.state.running else idle)(reaction, event)


def _sensed(reaction: Reaction, event: Sensed) -> None:
    mission, readings = reaction.mission, event.readings
    if fault := docking.blocking_fault(reaction, readings):
        reaction.end("failed", fault)
    elif readings.battery_low and not (mission.going_home or mission.order.leaving):
        reason = f"The battery fell below {reaction.settings.battery.low:g}%."
        reaction.give_up_for_home(Cause(Code.BATTERY_LOW, reason), event.has_dock)
    elif (
        reaction.settings.stop_without_agent and not event.agent_present and not mission.going_home
    ):
        _stop(reaction, Stop(Cause(Code.AGENT_LOST, "The agent that started it has gone away.")))
    elif mission.acting:
        docking.follow_action(reaction, event)
    elif mission.phase == "driving":
        drive(reaction, event)
    elif mission.gate and mission.waiting:
        passing.wait(reaction, event, mission.gate, mission.waiting)
    elif request := mission.request:
        permission.wait(reaction, event, request)
    elif event.caught and leaving.should_give_up(reaction, event.caught):
        leaving.give_up(reaction, event.caught)
    elif mission.retry_at is not None:
        may_have_opened = event.rules_changed and mission.blocked_since is not None
        if (may_have_opened and not holdups.pause(reaction)) or reaction.now >= mission.retry_at:
            reaction.request_plan()
