"""The mission machine while driving a leg: arrival, progress and broken assumptions."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose, distance_to_segment, wrap
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.mission import docking, holdups
from worldbrain_ros.core.mission.building import passing
from worldbrain_ros.core.mission.messages import Drive, Learn, Note, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.rules import permission, release, speed
from worldbrain_ros.core.mission.state import Attempt, Conditions
from worldbrain_ros.core.planning.plan import Leg, Plan
from worldbrain_ros.core.world.graph import arrow

_PROGRESS = 0.05  # metres nearer, or radians turned, that count as progress
_FINE_PROGRESS = 0.005  # metres, on the final approach
_SETTLE_S = 0.5  # without progress, after which a follower has finished its approach
_POSE_LAG_S = 2.0  # time for the pose to confirm arrival, from the report or the last progress
_MOST_TIMEOUTS = 5  # of progress, that a driver's recoveries may take in all


def drive(reaction: Reaction, event: Sensed) -> None:
    mission, pose = reaction.mission, event.readings.pose
    plan, attempt = mission.plan, mission.attempt
    if plan is None:
        return
    if plan.floor != event.floor:
        reaction.replan(Cause(Code.STRAYED, "The robot changed floor while its route was planned."))
        return
    if mission.leg == 0 and attempt is None and docking.before_departure(reaction, event, plan):
        return
    if pose is None or speed.watch(reaction, event, pose):
        return
    leg = plan.legs[mission.leg]
    if permission.has_lapsed(reaction):
        reaction.replan(Cause(Code.NOT_APPROVED, "The approval has lapsed."))
    elif holdups.watch(reaction, event, plan, pose):
        holdups.give_way(reaction, event)
    elif passing.watch(reaction, event, plan, pose):
        return
    elif _leg_is_done(reaction, event, plan, pose):
        _finish_leg(reaction, event, plan, pose)
    elif shortfall := _shortfall(reaction, event, plan, math.dist(pose.point, leg.end)):
        reaction.replan(Cause(Code.INSUFFICIENT_CHARGE, shortfall))
    elif (attempt := reaction.mission.attempt) is None:
        _depart(reaction, event, plan, pose)
    else:
        _follow(reaction, event, leg, pose, attempt)


def _depart(reaction: Reaction, event: Sensed, plan: Plan, pose: Pose) -> None:
    index = reaction.mission.leg
    leg, rounded = plan.legs[index], plan.legs[index - 1].rounding if index else 0.0
    off_course = distance_to_segment(pose.point, leg.start, leg.end)
    if event.too_near or off_course > max(rounded, 2 * reaction.settings.mission.arrival_tolerance):
        reaction.replan(Cause(Code.STRAYED, "The robot moved while its route was planned."))
        return
    began = Conditions(reaction.now, event.readings.battery, event.occupancy, event.hour)
    start, end = plan.marks[index : index + 2]
    gated = any(start <= gate.hold < end for gate in plan.gates)
    attempt = Attempt(began, math.dist(pose.point, leg.end), reaction.now, slowed=gated)
    reaction.update(attempt=attempt, began=reaction.mission.began or began)
    reaction.state = replace(reaction.state, dock="")
    reaction.commands.append(Drive(reaction.new_token(), reaction.mission.next_hold))
    release.plan_ahead(reaction)


def _follow(reaction: Reaction, event: Sensed, leg: Leg, pose: Pose, attempt: Attempt) -> None:
    limits = reaction.settings.mission
    if attempt.failure is not None:
        _fail_leg(reaction, event, leg, attempt.failure)
    elif (
        attempt.finished is not None
        and reaction.now >= max(attempt.finished, attempt.progressed) + _POSE_LAG_S
    ):
        reason = "The driver reported arrival, but the measured pose is not there."
        _fail_leg(reaction, event, leg, reason)
    elif event.too_near:
        _stray(
            reaction, event, leg, f"The robot strayed toward {event.too_near}, which is off limits."
        )
    elif distance_to_segment(pose.point, leg.start, leg.end) > limits.corridor:
        _stray(
            reaction, event, leg, f"The robot strayed over {limits.corridor:g} m from its route."
        )
    elif (measured := _with_progress(reaction, event, leg, pose, attempt)) is not attempt:
        reaction.update(attempt=measured)
    elif _stalled(reaction, attempt):
        reason = f"The robot made no progress for {limits.progress_timeout_s:g} s."
        _fail_leg(reaction, event, leg, reason)


def _with_progress(
    reaction: Reaction, event: Sensed, leg: Leg, pose: Pose, attempt: Attempt
) -> Attempt:
    """Coming nearer is progress, and so is turning toward the leg's end or its final heading."""
    limits, now, distance = reaction.settings.mission, reaction.now, math.dist(pose.point, leg.end)
    there = distance <= limits.arrival_tolerance
    wanted = leg.heading if there else math.atan2(leg.end[1] - pose.y, leg.end[0] - pose.x)
    turn = 0.0 if wanted is None else abs(wrap(wanted - pose.yaw))
    if distance <= attempt.nearest - (_FINE_PROGRESS if there else _PROGRESS):
        return replace(attempt, nearest=distance, progressed=now, turn_left=turn)
    if attempt.turn_left is None:
        return replace(attempt, turn_left=turn)
    if turn <= attempt.turn_left - _PROGRESS:
        return replace(attempt, progressed=now, turn_left=turn)
    if event.recovering and now - attempt.progressed < _MOST_TIMEOUTS * limits.progress_timeout_s:
        return replace(attempt, recovered=now)
    return attempt


def _stalled(reaction: Reaction, attempt: Attempt) -> bool:
    since = max(attempt.progressed, attempt.recovered or -math.inf)
    return reaction.now - since > reaction.settings.mission.progress_timeout_s


def _leg_is_done(reaction: Reaction, event: Sensed, plan: Plan, pose: Pose) -> bool:
    limits, index = reaction.settings.mission, reaction.mission.leg
    leg, attempt = plan.legs[index], reaction.mission.attempt
    distance = math.dist(pose.point, leg.end)
    turn = 0.0 if leg.heading is None else abs(wrap(pose.yaw - leg.heading))
    facing = turn <= (leg.heading_tolerance or limits.heading_tolerance)
    there = facing and distance <= (leg.tolerance or limits.arrival_tolerance)
    if index + 1 < len(plan.legs) and not plan.legs[index + 1].lift:
        return there or _rounded(pose, plan, index)
    # At the goal, and in a cabin, let the driver finish its approach.
    if not there or attempt is None:
        stays = leg.edge is None and not (leg.approach and index)
        return there and (stays or distance <= _PROGRESS)
    if attempt.finished is not None or _stalled(reaction, attempt):
        return True
    return not event.awaits_driver and reaction.now - attempt.progressed >= _SETTLE_S


def _rounded(pose: Pose, plan: Plan, index: int) -> bool:
    """Whether the robot has cut past a leg's end, and is as near to a later leg as to this one."""
    leg = plan.legs[index]
    limit = min(leg.rounding, distance_to_segment(pose.point, leg.start, leg.end))
    for before, after in pairwise(plan.legs[index:]):
        # Inside a sharp corner, the legs are equally near only well short of the place.
        if math.dist(pose.point, before.end) >= 2 * before.rounding:
            break
        if distance_to_segment(pose.point, after.start, after.end) <= limit:
            return True
    return False


def _finish_leg(reaction: Reaction, event: Sensed, plan: Plan, pose: Pose) -> None:
    mission, battery = reaction.mission, event.readings.battery
    leg, last = plan.legs[mission.leg], mission.leg + 1 == len(plan.legs)
    reached = mission.order.goal if last and mission.order.at else leg.place
    # An edge is finished if the robot came from its start, even with a replan on the way.
    if leg.place and mission.visited[-1:] == (leg.origin,):
        _learn(reaction, leg, success=True, battery=battery)
    if leg.place:
        reaction.reach(leg.place)
        release.pass_node(reaction, leg.place)
    if reached:
        reaction.commands.append(Note("arrival", mission.order.id, f"Reached {reached}."))
    reaction.update(leg=mission.leg + 1, attempt=None)
    broken = _broken_postcondition(plan, mission.leg, battery)
    if not last:
        if event.closed_home:
            reason = f"The way home has closed. {event.closed_home}"
            reaction.replan(Cause(Code.NO_WAY_HOME, reason))
        elif broken:
            reaction.replan(Cause(Code.CONTRACT_BROKEN, broken))
    elif plan.to_dock and reaction.settings.docking.type != "none":
        docking.dock(reaction, event, leg.place)
    elif not release.goes_on(reaction):
        reaction.state = replace(reaction.state, dock=leg.place * plan.to_dock)
        reaction.update(arrived_at=pose.point if leg.place else None)
        reaction.arrive(f"Arrived at {reached}.", broken)


def _broken_postcondition(plan: Plan, leg: int, battery: float | None) -> str:
    if battery is None or not plan.levels:
        return ""
    low, high = plan.levels[leg]
    if low <= battery <= high:
        return ""
    where = plan.legs[leg].place or ("the point" if leg + 1 == len(plan.legs) else "the edge")
    return (
        f"Broken assumption: the charge at {where} was to be between "
        f"{low:.1f}% and {min(high, 100):.1f}%, and {battery:.1f}% was measured."
    )


def _shortfall(reaction: Reaction, event: Sensed, plan: Plan, distance: float) -> str:
    """Why the charge no longer covers the plan, if it does not."""
    battery = event.readings.battery
    if battery is None or plan.reserve is None:
        return ""
    needed = plan.needs(reaction.mission.leg, distance, event.readings.drain) + plan.reserve
    if battery >= needed - 1e-9:
        return ""
    return f"Broken assumption: the rest and the way home need {needed:.1f}%, of {battery:.1f}%."


def _stray(reaction: Reaction, event: Sensed, leg: Leg, reason: str) -> None:
    """Replan the first time. Twice on one edge avoids it, but localisation may be at fault."""
    if event.closed_ahead or (leg.transition and reaction.mission.strayed_on == leg.transition):
        _fail_leg(reaction, event, leg, reason, blame=False)
    else:
        reaction.update(strayed_on=leg.transition or reaction.mission.strayed_on)
        reaction.replan(Cause(Code.STRAYED, reason))


def _fail_leg(reaction: Reaction, event: Sensed, leg: Leg, reason: str, blame: bool = True) -> None:
    order, battery = reaction.mission.order, event.readings.battery
    if battery is not None and battery <= reaction.settings.battery.noise:  # not the edge's fault
        reaction.end("failed", Cause(Code.BATTERY_LOW, f"The battery is flat. {reason}"))
    elif event.closed_ahead:
        holdups.give_way(reaction, event)
    elif not event.followed:
        hint = "No driver has taken up the route. Start waypoint_follower, or Nav2."
        reaction.end("failed", Cause(Code.DRIVER_UNAVAILABLE, f"{reason} {hint}"))
    elif leg.transition is None:
        target = order.goal if leg.approach else "the route"
        reaction.end("failed", Cause(Code.NO_PROGRESS, f"Could not reach {target}. {reason}"))
    else:
        if blame:
            _learn(reaction, leg, success=False, battery=None)
        reaction.update(order=replace(order, avoid=(*order.avoid, leg.transition)))
        reaction.replan(Cause(Code.NO_PROGRESS, f"{arrow(leg.transition)} failed. {reason}"))


def _learn(reaction: Reaction, leg: Leg, success: bool, battery: float | None) -> None:
    """Until a mission succeeds, failing on an edge again is a retry at the same blockage."""
    attempt, blamed = reaction.mission.attempt, reaction.state.blamed
    if leg.transition is None or attempt is None or (not success and leg.transition in blamed):
        return
    others = tuple(transition for transition in blamed if transition != leg.transition)
    reaction.state = replace(reaction.state, blamed=others + (leg.transition,) * (not success))
    began, timed = attempt.began, success and leg.whole and not attempt.slowed
    used = None if battery is None or began.battery is None else began.battery - battery
    run = Run(
        mission=reaction.mission.order.id,
        transition=leg.transition,
        success=success,
        metres=leg.metres,
        seconds=reaction.now - began.time if timed else None,
        charge=used if timed else None,
        occupancy=began.occupancy,
        battery=began.battery,
        hour=began.hour,
    )
    reaction.commands.append(Learn(run))
