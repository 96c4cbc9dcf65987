"""The mission machine while driving a leg: arrival, progress and broken assumptions."""

from __future__ import annotations

import math
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose, distance_to_segment, wrap
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.mission.messages import Drive, Learn, Note, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Attempt, Conditions
from worldbrain_ros.core.planning.plan import Leg, Plan
from worldbrain_ros.core.world.graph import arrow

_PROGRESS = 0.05  # metres nearer that count as progress
_POSE_LAG_S = 2.0  # time for the pose to confirm arrival, from the report or the last progress


def drive(reaction: Reaction, event: Sensed) -> None:
    mission, pose = reaction.mission, event.readings.pose
    plan, attempt = mission.plan, mission.attempt
    if plan is None or pose is None:
        return
    leg = plan.legs[mission.leg]
    if event.closed_ahead:
        reaction.replan(Cause(Code.BLOCKED, event.closed_ahead))
    elif _arrived(reaction, leg, pose) and not _awaits_driver(reaction, event, plan):
        _finish_leg(reaction, event, plan)
    elif shortfall := _shortfall(reaction, event, plan, math.dist(pose.point, leg.end)):
        reaction.replan(Cause(Code.INSUFFICIENT_CHARGE, shortfall))
    elif attempt is None:
        _depart(reaction, event, leg, pose)
    else:
        _follow(reaction, event, leg, pose, attempt)


def _depart(reaction: Reaction, event: Sensed, leg: Leg, pose: Pose) -> None:
    # The robot may have moved off the leg, and the way back to it was not checked for obstacles.
    off_course = distance_to_segment(pose.point, leg.start, leg.end)
    if off_course > 2 * reaction.settings.mission.arrival_tolerance:
        reaction.replan(Cause(Code.STRAYED, "The robot moved while its route was planned."))
        return
    began = Conditions(reaction.now, event.readings.battery, event.occupancy, event.hour)
    attempt = Attempt(began, math.dist(pose.point, leg.end), reaction.now)
    reaction.update(attempt=attempt, began=reaction.mission.began or began)
    reaction.commands.append(Drive(reaction.new_token()))


def _follow(reaction: Reaction, event: Sensed, leg: Leg, pose: Pose, attempt: Attempt) -> None:
    limits, distance = reaction.settings.mission, math.dist(pose.point, leg.end)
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
    elif distance <= attempt.nearest - _PROGRESS:
        reaction.update(attempt=replace(attempt, nearest=distance, progressed=reaction.now))
    elif _stalled(reaction, attempt):
        reason = f"The robot made no progress for {limits.progress_timeout_s:g} s."
        _fail_leg(reaction, event, leg, reason)


def _stalled(reaction: Reaction, attempt: Attempt) -> bool:
    return reaction.now - attempt.progressed > reaction.settings.mission.progress_timeout_s


def _arrived(reaction: Reaction, leg: Leg, pose: Pose) -> bool:
    limits = reaction.settings.mission
    facing = leg.heading is None or abs(wrap(pose.yaw - leg.heading)) <= limits.heading_tolerance
    return facing and math.dist(pose.point, leg.end) <= limits.arrival_tolerance


def _awaits_driver(reaction: Reaction, event: Sensed, plan: Plan) -> bool:
    """On the last leg, wait for the driver's result, unless progress times out first."""
    attempt, last_leg = reaction.mission.attempt, reaction.mission.leg == len(plan.legs) - 1
    if not (event.awaits_driver and last_leg and attempt):
        return False
    return attempt.finished is None and not _stalled(reaction, attempt)


def _finish_leg(reaction: Reaction, event: Sensed, plan: Plan) -> None:
    mission, battery = reaction.mission, event.readings.battery
    leg = plan.legs[mission.leg]
    # An edge is finished if the robot came from its start, even with a replan on the way.
    if mission.visited[-1:] == (leg.origin,):
        _learn(reaction, leg, success=True, battery=battery)
    if leg.place:
        reaction.reach(leg.place)
        reaction.commands.append(Note("arrival", mission.order.id, f"Reached {leg.place}."))
    reaction.update(leg=mission.leg + 1, attempt=None)
    broken = _broken_postcondition(plan, mission.leg, battery)
    if mission.leg + 1 == len(plan.legs):
        earlier = mission.cause.reason if mission.cause and mission.order.goal is None else ""
        reason = " ".join(filter(None, (f"Arrived at {leg.place}.", earlier, broken)))
        reaction.end("succeeded", Cause(Code.ARRIVED, reason))
    elif event.closed_home:
        reaction.replan(Cause(Code.NO_WAY_HOME, f"The way home has closed. {event.closed_home}"))
    elif broken:
        reaction.replan(Cause(Code.CONTRACT_BROKEN, broken))


def _broken_postcondition(plan: Plan, leg: int, battery: float | None) -> str:
    if battery is None or not plan.levels:
        return ""
    low, high = plan.levels[leg]
    if low <= battery <= high:
        return ""
    return (
        f"Broken assumption: the charge at {plan.legs[leg].place or 'the edge'} was to be between "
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
    """Replan the first time, which may be a localisation jump. Twice on one edge fails it."""
    if leg.transition and reaction.mission.strayed_on == leg.transition:
        _fail_leg(reaction, event, leg, reason)
    else:
        reaction.update(strayed_on=leg.transition or reaction.mission.strayed_on)
        reaction.replan(Cause(Code.STRAYED, reason))


def _fail_leg(reaction: Reaction, event: Sensed, leg: Leg, reason: str) -> None:
    order, battery = reaction.mission.order, event.readings.battery
    if battery is not None and battery <= reaction.settings.battery.noise:  # not the edge's fault
        reaction.end("failed", Cause(Code.BATTERY_LOW, f"The battery is flat. {reason}"))
    elif not event.followed:
        hint = "Nothing subscribes to the path or the waypoints. Start waypoint_follower."
        reaction.end("failed", Cause(Code.DRIVER_UNAVAILABLE, f"{reason} {hint}"))
    elif leg.transition is None:
        reaction.end("failed", Cause(Code.NO_PROGRESS, f"Could not reach the route. {reason}"))
    else:
        _learn(reaction, leg, success=False, battery=None)
        reaction.update(order=replace(order, avoid=(*order.avoid, leg.transition)))
        reaction.replan(Cause(Code.NO_PROGRESS, f"{arrow(leg.transition)} failed. {reason}"))


def _learn(reaction: Reaction, leg: Leg, success: bool, battery: float | None) -> None:
    attempt = reaction.mission.attempt
    if leg.transition is None or attempt is None:
        return
    began, timed = attempt.began, success and leg.whole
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
