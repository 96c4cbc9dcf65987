"""The mission machine at a gate: ask, stand clear, and go only for as long as it is granted."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.building import claims
from worldbrain_ros.core.mission.messages import Halt, Note, Ruling, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Claim, GateWait, Phase
from worldbrain_ros.core.planning.plan import Gate, Plan

_PHASES: dict[str, Phase] = {
    "door": "awaiting_door",
    "board": "awaiting_lift",
    "ride": "riding",
    "alight": "awaiting_lift",
    "operation": "operating",
}
_FAILURES = {"door": Code.DOOR_SHUT, "operation": Code.ACTION_FAILED}
_HEADWAY = 0.3  # metres after which a wait at the same gate counts as a new one


def watch(reaction: Reaction, event: Sensed, plan: Plan, pose: Pose) -> bool:
    """For a mission that drives. Returns whether a gate holds the robot."""
    if not plan.gates:
        return False
    metres = plan.along(reaction.mission.leg, pose.point)
    changed = _advance(reaction, plan, metres)
    for index in reaction.mission.due:
        if not _lets_pass(reaction, event, plan.gates[index]):
            _ask(reaction, plan, index, metres)
            return True
    if changed:  # The driver was only sent as far as that gate.
        reaction.update(attempt=None)
    return False


def _advance(reaction: Reaction, plan: Plan, metres: float) -> bool:
    """Note the gates that the robot has come to and passed. Returns whether it came to any."""
    mission, tolerance = reaction.mission, reaction.settings.mission.arrival_tolerance
    reached, due = mission.reached, list(mission.due)
    for gate in plan.gates[reached:]:
        aboard = bool(plan.legs[mission.leg].lift) or gate.hold == 0
        if not (aboard if gate.kind == "ride" else metres >= gate.hold - tolerance):
            break
        done = gate.kind == "operation" and gate.name in mission.operated and gate.hold <= tolerance
        due += [reached] * (not done)
        reached += 1
    due = [index for index in due if not _is_behind(plan, index, due, metres)]
    if (reached, tuple(due)) != (mission.reached, mission.due):
        reaction.update(reached=reached, due=tuple(due))
    return reached != mission.reached


def _is_behind(plan: Plan, index: int, due: list[int], metres: float) -> bool:
    gate = plan.gates[index]
    later = {plan.gates[n].kind for n in due if n > index and plan.gates[n].key == gate.key}
    if (gate.kind == "board" and later) or "ride" in later:
        return True
    return gate.kind not in ("ride", "operation") and metres >= gate.past


def _lets_pass(reaction: Reaction, event: Sensed, gate: Gate) -> bool:
    """A ride never does: it ends in a change of floor."""
    claim = reaction.state.claim(gate.key)
    if claim is None or claim.returned or claim.floor != gate.floor or gate.kind == "ride":
        return False
    answer = claims.signal_for(reaction, event, claim).answer
    if gate.kind == "operation":
        return answer.granted
    is_open = answer.open_at == gate.floor if gate.kind == "alight" else answer.granted
    if passes := is_open and not event.doorway_blocked:
        claims.change(reaction, claim, granted=True)
    return passes


def _ask(reaction: Reaction, plan: Plan, index: int, metres: float) -> None:
    gate, before, limits = plan.gates[index], reaction.mission.waiting, reaction.settings
    seconds = limits.building.lift_timeout_s
    if gate.by == "person":
        seconds = limits.rules.approval_s
    elif gate.kind == "door":
        seconds = limits.building.door_timeout_s
    again = before and before.gate == index and metres < before.metres + _HEADWAY
    deadline = before.deadline if before and again else reaction.now + seconds
    claim, request = claims.ask(reaction, gate), _request(gate)
    phase, code = _PHASES[gate.kind], Code.AWAITING_BUILDING
    if gate.by == "person":
        phase, code = "awaiting_approval", Code.AWAITING_APPROVAL
    waiting = GateWait(index, claim.number, deadline, metres)
    reaction.update(phase=phase, waiting=waiting, cause=Cause(code, request), attempt=None)
    reaction.update(pace=None, holdup=None)
    kind: Literal["approval", "building"] = "approval" if gate.by == "person" else "building"
    reaction.commands += [Halt(), Note(kind, reaction.mission.order.id, request)]


def _request(gate: Gate) -> str:
    label, floor = gate.label, gate.floor or "this floor"
    if gate.by != "person":
        return {
            "door": f"Waiting for {label} to open.",
            "board": f"Waiting for {label} to come to {floor}.",
            "ride": f"Riding {label} to {floor}.",
            "alight": f"Waiting for {label} to open on {floor}.",
            "operation": f"Running {gate.by}, for {label}.",
        }[gate.kind]
    task = {
        "door": f"Open {label}",
        "board": f"Call {label} to {floor}",
        "ride": f"Take the robot to {floor} in {label}",
        "alight": f"Bring {label} to {floor}, for the robot to leave it",
    }[gate.kind]
    there = "" if gate.kind == "door" else f" on {floor}"
    return f"{task}. Confirm once it is open{there}, and keep it open until the robot has passed."


def wait(reaction: Reaction, event: Sensed, gate: Gate, waiting: GateWait) -> None:
    claim = reaction.state.claim(gate.key)
    assert claim is not None
    answer = claims.signal_for(reaction, event, claim).answer
    if _lets_pass(reaction, event, gate):
        _go(reaction, gate, claim)
    elif answer.refused and gate.kind != "alight":
        _give_up(reaction, gate, answer.reason)
    elif event.closed_ahead and event.obstacle_distance is None:
        reaction.replan(Cause(Code.BLOCKED, event.closed_ahead))
    elif reaction.now >= waiting.deadline and gate.kind != "operation":  # That has its own limit.
        in_the_way = "it is open, but the occupancy grid shows an obstacle in the doorway"
        why = in_the_way if answer.granted and event.doorway_blocked else answer.reason
        _give_up(reaction, gate, f"the wait timed out, and {why or 'the floor did not change'}")


def _go(reaction: Reaction, gate: Gate, claim: Claim) -> None:
    mission = reaction.mission
    reaction.update(phase="driving", cause=None)
    summary = f"Passing {gate.label}."
    if gate.kind == "operation":
        claims.drop(reaction, claim)
        assert mission.waiting is not None
        due = tuple(index for index in mission.due if index != mission.waiting.gate)
        reaction.update(due=due, operated=tuple(dict.fromkeys((*mission.operated, gate.name))))
        summary = f"Ran {gate.by}, for {gate.label}."
    reaction.commands.append(Note("building", mission.order.id, summary))


def ruled(reaction: Reaction, ruling: Ruling) -> None:
    """A person's answer. The next Sensed event acts on a yes."""
    gate, waiting = reaction.mission.gate, reaction.mission.waiting
    claim = gate and reaction.state.claim(gate.key)
    assert gate and waiting and claim
    if not ruling.granted:
        _give_up(reaction, gate, f"{ruling.by} declined. {ruling.reason}".rstrip(" ."))
        return
    claims.change(reaction, claim, confirmed_at=reaction.now)
    deadline = reaction.now + reaction.settings.building.door_timeout_s
    reaction.update(
        phase=_PHASES[gate.kind], waiting=replace(waiting, deadline=deadline), cause=None
    )
    summary = f"{ruling.by} confirms that {gate.label} is open."
    reaction.commands.append(Note("approval", reaction.mission.order.id, summary))


def _give_up(reaction: Reaction, gate: Gate, why: str) -> None:
    """Take another way if there is one. No edge is blamed for a door."""
    order = reaction.mission.order
    code = _FAILURES.get(gate.kind, Code.LIFT_UNAVAILABLE)
    cause = Cause(code, f"The robot gave up on {gate.label}: {why}.")
    if not (untried := tuple(way for way in gate.ways if way not in order.avoid)):
        reaction.end("failed", cause)
        return
    reaction.update(order=replace(order, avoid=order.avoid + untried), turned_back=cause)
    reaction.replan(cause)
