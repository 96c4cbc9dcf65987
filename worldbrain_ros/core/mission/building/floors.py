"""The change of floor: nothing moves until the new map and the pose on it are confirmed."""

from __future__ import annotations

import math
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose, point_name, wrap
from worldbrain_ros.core.mission.building import claims
from worldbrain_ros.core.mission.messages import Halt, Note, ReloadFloor, Sensed, SetFloor
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.rules import release
from worldbrain_ros.core.mission.state import Relocation

_METRES, _RADIANS = 0.5, 0.5  # by which the measured pose may differ from the one that was set


def watch(reaction: Reaction, event: Sensed) -> None:
    """Follow a lift that opens on another floor with the robot aboard, whatever the mission."""
    if relocation := reaction.state.relocation:
        _follow(reaction, event, relocation)
        return
    for claim in reaction.state.claims:
        signal = claims.signal_for(reaction, event, claim)
        floor = signal.answer.open_at
        if claim.inside and signal.pose_there and floor and floor != event.floor:
            _note_ride(reaction, floor, signal.cabin)
            claims.change(reaction, claim, floor=floor)
            if (mission := reaction.state.running) and mission.order.at:
                reason = (
                    f"The point is on {event.floor}, and lift {claim.name} has gone to {floor}."
                )
                reaction.end("failed", Cause(Code.LIFT_UNAVAILABLE, reason))
            _begin(reaction, floor, signal.pose_there, f"Lift {claim.name} has opened")
            return


def set_by_operator(reaction: Reaction, event: SetFloor) -> None:
    if reaction.state.running:
        return
    for claim in reaction.state.claims:
        if claim.kind == "lift" and not claim.returned:
            claims.change(reaction, claim, floor=event.floor, number=reaction.new_token())
    _begin(reaction, event.floor, event.pose, "The operator says that the robot is")


def reload(reaction: Reaction, event: ReloadFloor) -> None:
    """The robot has not moved, so it keeps its dock and its claims. A change under way restarts."""
    old = reaction.state.relocation or Relocation(event.floor, None)
    relocation = Relocation(old.floor, old.pose, reaction.new_token(), reaction.now)
    if reaction.state.running:
        _plan_afterwards(reaction)
    reaction.state = replace(reaction.state, relocation=relocation)
    _note(reaction, f"Loading the map of {old.floor}.")


def _note_ride(reaction: Reaction, floor: str, cabin: str) -> None:
    mission = reaction.state.running
    if not (mission and mission.plan and mission.phase == "riding"):
        return
    if mission.plan.gates[-1].floor == floor:
        places = [leg.place for leg in mission.plan.legs[mission.leg :]]
        passed = places[: places.index(cabin)]
        reaction.update(trail=(*mission.trail, *passed), leg=mission.leg + len(passed) + 1)
        reaction.reach(cabin)
        release.pass_node(reaction, cabin, by_lift=True)


def _begin(reaction: Reaction, floor: str, pose: Pose | None, why: str) -> None:
    relocation = Relocation(floor, pose, reaction.new_token(), reaction.now)
    reaction.state = replace(reaction.state, floor=floor, relocation=relocation, dock="")
    if reaction.state.running:
        _plan_afterwards(reaction)
    _note(reaction, f"{why} on {floor}. Changing the map.")


def _plan_afterwards(reaction: Reaction) -> None:
    """The runner keeps the request until the robot has found itself."""
    reaction.update(phase="planning", cause=None, waiting=None, holdup=None)
    reaction.commands.append(Halt())
    reaction.request_plan()


def _follow(reaction: Reaction, event: Sensed, relocation: Relocation) -> None:
    mission, limit = reaction.state.running, reaction.settings.building.floor_timeout_s
    if relocation.failed and mission:  # Each new order tries again.
        _begin(reaction, relocation.floor, relocation.pose, "The robot has yet to find itself")
        return
    if mission and mission.plan and mission.phase != "planning":
        _plan_afterwards(reaction)
    doubt = _doubt(event, relocation)
    if not doubt:
        reaction.state = replace(reaction.state, relocation=None)
        reaction.clear_alarm(Code.FLOOR_CHANGE, "The floor is confirmed.")
        _note(reaction, f"The robot is confirmed on {relocation.floor}.")
    elif not relocation.failed and (
        event.floor_problem or reaction.now >= relocation.since + limit
    ):
        reaction.state = replace(reaction.state, relocation=replace(relocation, failed=True))
        reason = f"The robot is on {relocation.floor}, and does not move. {doubt}"
        if mission:
            reaction.end("failed", Cause(Code.FLOOR_CHANGE, reason))
        reaction.raise_alarm(Cause(Code.FLOOR_CHANGE, f"{reason} Order again, or use set_floor."))


def _doubt(event: Sensed, relocation: Relocation) -> str:
    pose, wanted = event.readings.pose, relocation.pose
    if event.floor_problem or not event.floor_ready:
        return event.floor_problem or "The change of map was not confirmed in time."
    if wanted is None:
        return ""
    if pose is None:
        return "No pose has come since the map changed."
    if math.dist(pose.point, wanted.point) > _METRES or abs(wrap(pose.yaw - wanted.yaw)) > _RADIANS:
        return f"Its pose is not the one that was set, at {point_name(wanted.point)}."
    return ""


def _note(reaction: Reaction, summary: str) -> None:
    mission = reaction.state.running
    reaction.commands.append(Note("building", mission.order.id if mission else "", summary))
