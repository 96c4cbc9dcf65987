"""The mission machine where a plan needs permission: ask, stand, go when granted, give it back."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import Note, Ruling, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Permission, State
from worldbrain_ros.core.planning.plan import Permit
from worldbrain_ros.core.world.names import listing

_SLOWEST = 2.0  # times the trip's expected duration, for which a grant lasts beyond its own term


def is_granted(reaction: Reaction, permit: Permit) -> bool:
    """Whether the mission holds a grant for these rules, and for this way through their zones."""
    held = reaction.mission.permission
    if held is None or not held.granted_by or reaction.now >= held.deadline:
        return False
    ways = {frozenset(way) for way in held.permit.ways}
    return set(permit.rules) <= set(held.permit.rules) and ways >= set(map(frozenset, permit.ways))


def ask(reaction: Reaction, permit: Permit) -> None:
    """The robot stands still, and the mission has the plan that needs it."""
    deadline = reaction.now + reaction.settings.rules.approval_s
    cause = Cause(Code.AWAITING_APPROVAL, f"The route needs approval under {permit.reason}.")
    request = Permission(permit, reaction.state.token, deadline)
    reaction.update(phase="awaiting_approval", permission=request, cause=cause)
    mission = reaction.mission
    purpose = f" Purpose: {mission.order.purpose}" * bool(mission.order.purpose)
    way = listing(mission.path + [mission.goal] * bool(mission.order.at), 20)
    summary = f"{mission.order.caller} asks to go by {way}. {cause.reason}"
    reaction.commands.append(Note("approval", mission.order.id, summary + purpose))


def wait(reaction: Reaction, event: Sensed, request: Permission) -> None:
    if event.permit_needless:
        reaction.update(phase="planning", permission=None, cause=None)
        reaction.commands.append(Note("approval", reaction.mission.order.id, "The rule has ended."))
        reaction.request_plan()
    elif reaction.now >= request.deadline:
        waited = f"No one answered within {reaction.settings.rules.approval_s:g} s"
        reaction.end(
            "failed", Cause(Code.NOT_APPROVED, f"{waited}, under {request.permit.reason}.")
        )


def objection_to(state: State, ruling: Ruling) -> Cause | None:
    """Why the ruling answers nothing, or None."""
    mission = state.running
    if ruling.by.partition(":")[0] != "operator":
        return Cause(Code.FORBIDDEN, "Only the operator can approve or deny.")
    if not (mission and mission.request and ruling.id in (mission.order.id, mission.order.job)):
        return Cause(Code.INVALID_ARGUMENT, f"id: {ruling.id!r} is not waiting for approval.")
    if ruling.number not in (None, mission.request.number):
        return Cause(Code.INVALID_ARGUMENT, "number: the request has changed. Look at it again.")
    return None


def ruled(reaction: Reaction, ruling: Ruling) -> None:
    mission = reaction.mission
    assert mission.request and mission.plan
    if not ruling.granted:
        reaction.end(
            "failed", Cause(Code.DENIED, f"{ruling.by} denied it. {ruling.reason}".strip())
        )
        if mission.order.role == "robot":  # or it would ask again
            reaction.state = replace(reaction.state, parked=True)
        return
    term = reaction.settings.rules.approval_s + _SLOWEST * mission.plan.forecast.seconds.mean
    grant = replace(mission.request, granted_by=ruling.by, deadline=reaction.now + term)
    reaction.update(phase="planning", permission=grant, cause=None)
    reaction.commands.append(Note("approval", mission.order.id, f"Approved by {ruling.by}."))
    reaction.request_plan()  # The charge and the obstacles are no longer those of the request.


def has_lapsed(reaction: Reaction) -> bool:
    """For a mission that drives. Gives a grant back once the robot is past what it was for."""
    mission = reaction.mission
    if mission.permission is None or mission.plan is None:
        return False
    if mission.plan.permit is None or mission.leg > mission.plan.permit.last_leg:
        reaction.update(permission=None)
        return False
    return reaction.now >= mission.permission.deadline
