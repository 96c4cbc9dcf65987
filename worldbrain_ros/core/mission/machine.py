"""The mission machine: how missions start, wait, stop and end."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.driving import drive
from worldbrain_ros.core.mission.idling import idle
from worldbrain_ros.core.mission.messages import (
    Command,
    DriverReport,
    Ended,
    Estop,
    Event,
    Halt,
    Note,
    Planned,
    Sensed,
    Start,
    Stop,
)
from worldbrain_ros.core.mission.reaction import Turn
from worldbrain_ros.core.mission.state import Mission, MissionState, State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.settings import Settings

_RETRY_S = 1.0  # between looks for a route while waiting
_MAY_CLEAR = (Code.BLOCKED, Code.NO_WAY_HOME)
_ESTOP = Cause(Code.ESTOP, "The e-stop is latched. Only the operator can release it.")


def step(state: State, event: Event, now: float, settings: Settings) -> tuple[State, list[Command]]:
    """The state after `event`, and what to do about it, in order."""
    turn = Turn(state, now, settings)
    match event:
        case Start():
            _start(turn, event)
        case Stop():
            _stop(turn, event)
        case Estop():
            _estop(turn, event)
        case Sensed() if state.running:
            _sensed(turn, event)
        case Sensed():
            idle(turn, event)
        case Planned() if state.running and event.token == state.token:
            _planned(turn, event.decision)
        case DriverReport() if state.running and event.token == state.token:
            _reported(turn, event)
    return turn.state, turn.commands


def objection_to(state: State, replacing: bool) -> Cause | None:
    """Why no mission can start now, whatever it is."""
    if state.estop:
        return _ESTOP
    if state.running and not replacing:
        reason = f"Mission {state.running.order.id} is running. Wait, stop it, or pass replace."
        return Cause(Code.BUSY, reason)
    return None


def _start(turn: Turn, event: Start) -> None:
    state, order = turn.state, event.order
    verdict: MissionState = "refused"
    cause = objection_to(state, event.replace)
    if cause is None and isinstance(event.decision, Cause):
        cause = event.decision
    if cause is None and event.stops_seen not in (None, state.stops):
        verdict, cause = "stopped", Cause(Code.STOP_REQUESTED, "A stop came before it started.")
    if cause is not None:
        note = Note("refusal", order.id, f"Mission {verdict} ({cause.code}): {cause.reason}")
        turn.commands += [Ended(Mission(order, verdict, cause)), note]
        return
    if state.running:
        turn.end("stopped", Cause(Code.REPLACED, f"Mission {order.id} replaced it."))
    turn.state = replace(turn.state, mission=Mission(order, cause=event.cause), parked=False)
    why = f" {event.cause.reason}" if event.cause else ""
    turn.commands.append(Note("start", order.id, f"Setting off for {order.goal or 'a dock'}.{why}"))
    if isinstance(event.decision, Plan):
        _planned(turn, event.decision)
    else:
        turn.request_plan()


def _stop(turn: Turn, event: Stop) -> None:
    state = turn.state
    if event.mission is not None and not (
        state.running and state.running.order.id == event.mission
    ):
        return
    turn.state = replace(state, parked=True, stops=state.stops + 1)
    if state.running:
        turn.end("stopped", event.cause)
        return
    turn.commands.append(Halt())
    if not state.parked:
        turn.commands.append(Note("stop", "", f"Stopped while idle: {event.cause.reason}"))


def _estop(turn: Turn, event: Estop) -> None:
    if event.latched == turn.state.estop:
        return
    turn.state = replace(turn.state, estop=event.latched)
    if event.latched:
        _stop(turn, Stop(_ESTOP))
    turn.commands.append(
        Note("estop", "", "E-stop latched." if event.latched else "E-stop released.")
    )


def _planned(turn: Turn, decision: Plan | Cause) -> None:
    mission = turn.mission
    if isinstance(decision, Plan):
        turn.new_token()
        order = replace(mission.order, underway=True)
        turn.update(order=order, plan=decision, leg=0, phase="driving", blocked_since=None)
        if decision.start:
            turn.reach(decision.start)
    elif decision.code in _MAY_CLEAR:
        since = turn.now if mission.blocked_since is None else mission.blocked_since
        wait = turn.settings.mission.blocked_wait_s
        if turn.now - since >= wait:
            turn.end("failed", Cause(decision.code, f"{decision.reason} Waited {wait:g} s."))
            return
        turn.update(
            phase="waiting", cause=decision, blocked_since=since, retry_at=turn.now + _RETRY_S
        )
        if mission.blocked_since is None:
            turn.commands.append(Note("wait", mission.order.id, f"Waiting. {decision.reason}"))
    elif decision.code in (Code.INSUFFICIENT_CHARGE, Code.BATTERY_LOW):
        plan = mission.plan
        turn.give_up_for_home(decision, has_dock=bool(plan and (plan.home or plan.to_dock)))
    else:
        turn.end("failed", decision)


def _reported(turn: Turn, event: DriverReport) -> None:
    attempt = turn.mission.attempt
    if event.outcome == "preempted":
        _stop(turn, Stop(Cause(Code.PREEMPTED, event.reason)))
    elif event.outcome == "unavailable":
        turn.end("failed", Cause(Code.DRIVER_UNAVAILABLE, event.reason))
    elif attempt:  # The next look at the pose decides what it comes to.
        failure = event.reason if event.outcome == "failed" else None
        turn.update(attempt=replace(attempt, finished=turn.now, failure=failure))


def _sensed(turn: Turn, event: Sensed) -> None:
    mission, readings = turn.mission, event.readings
    if readings.faults:
        turn.end("failed", readings.faults[0])
    elif readings.battery_low and not mission.going_home:
        reason = f"The battery fell below {turn.settings.battery.low:g}%."
        turn.give_up_for_home(Cause(Code.BATTERY_LOW, reason), event.has_dock)
    elif turn.settings.stop_without_agent and not event.agent_present and not mission.going_home:
        _stop(turn, Stop(Cause(Code.AGENT_LOST, "The agent that started it has gone away.")))
    elif mission.phase == "driving":
        drive(turn, event)
    elif mission.retry_at is not None and turn.now >= mission.retry_at:
        turn.request_plan()
