"""What the robot has asked of the building, until it has given that back.

Claims belong to the machine's state and not to a mission, since a robot may be stopped in a
doorway. The runtime keeps sending whatever they say.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from worldbrain_ros.core.building.states import Answer
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import Note, Sensed, Signal, StepOut
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Claim
from worldbrain_ros.core.planning.plan import Gate

STEPPING_OUT = ("lift",)
"""As an order's `leaving`."""


def ask(reaction: Reaction, gate: Gate) -> Claim:
    """Only what is heard from now on answers it."""
    old = reaction.state.claim(gate.key)
    claim = Claim(*gate.key, gate.by, gate.floor, reaction.new_token())
    if old and not old.returned:
        claim = replace(claim, granted=old.granted, inside=old.inside)
    others = tuple(each for each in reaction.state.claims if each is not old)
    reaction.state = replace(reaction.state, claims=(*others, claim))
    return claim


def change(reaction: Reaction, claim: Claim, **changes: Any) -> None:
    if (new := replace(claim, **changes)) != claim:
        claims = tuple(new if each.key == claim.key else each for each in reaction.state.claims)
        reaction.state = replace(reaction.state, claims=claims)


def drop(reaction: Reaction, claim: Claim) -> None:
    claims = tuple(each for each in reaction.state.claims if each.key != claim.key)
    reaction.state = replace(reaction.state, claims=claims)


def signal_for(reaction: Reaction, event: Sensed, claim: Claim) -> Signal:
    """A person's word stands for the state. It lapses, unless the robot is on its way through."""
    unheard = Signal(*claim.key, Answer(reason="it has not answered"))
    signal = next((each for each in event.signals if (each.kind, each.name) == claim.key), unheard)
    if claim.by != "person":
        return signal
    if claim.confirmed_at is None:
        return replace(signal, answer=Answer(reason="no one has confirmed it", held=False))
    lapsed = reaction.now - claim.confirmed_at > reaction.settings.building.door_timeout_s
    running = reaction.state.running
    if lapsed and not (claim.inside and running and running.moving):
        return replace(signal, answer=Answer(reason="the confirmation has lapsed", held=False))
    return replace(signal, answer=Answer(True, open_at=claim.floor, held=False))


def tend(reaction: Reaction, event: Sensed) -> None:
    """Give back what no gate needs, once the robot is measured to be out of the way."""
    mission = reaction.state.running
    wanted = {gate.key for gate in mission.due_gates} if mission else set()
    for claim in reaction.state.claims:
        signal = signal_for(reaction, event, claim)
        if claim.returned:
            if not signal.answer.held:
                drop(reaction, claim)
            continue
        if reaction.state.relocation:  # Until that is over, the pose says nothing of any doorway.
            continue
        # Without a pose, a robot that was let in may be anywhere in there.
        inside = signal.where == "inside" if signal.where else claim.inside or claim.granted
        inside &= claim.granted or claim.kind == "lift"
        moving = reaction.state.braking or (mission and mission.driving)
        leaving = claim.granted and signal.where == "near" and moving
        if claim.key in wanted or inside or leaving:
            confirmed_at = claim.confirmed_at if mission else None
            change(reaction, claim, inside=inside, confirmed_at=confirmed_at)
        else:
            change(reaction, claim, inside=False, returned=True)
            latest = reaction.state.mission
            summary = f"Giving back {claim.label}."
            reaction.commands.append(Note("building", latest.order.id if latest else "", summary))


def while_idle(reaction: Reaction, event: Sensed) -> bool:
    """Step out of a lift after a failure, or else call a person. Returns whether it sets off."""
    state, last = reaction.state, reaction.state.mission
    claim = next((each for each in state.claims if each.inside), None)
    if claim is None:
        reaction.clear_alarm(Code.IN_DOORWAY, "The robot is in no doorway now.")
        return False
    signal = signal_for(reaction, event, claim)
    stays = state.parked or state.estop or state.hold or state.relocation or event.in_use
    failed = last is not None and last.state == "failed" and last.order.leaving != STEPPING_OUT
    may_leave = reaction.settings.rules.leave and failed and not (stays or event.readings.faults)
    if may_leave and signal.landing and signal.answer.open_at == event.floor:
        reaction.commands.append(StepOut(signal.landing, claim.label))
        return True
    reason = f"The robot stands in {claim.label}, or has no pose, and keeps it. Send it out."
    reaction.raise_alarm(Cause(Code.IN_DOORWAY, reason))
    return False
