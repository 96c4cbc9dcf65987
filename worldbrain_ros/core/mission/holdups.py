"""What the mission machine does when the route closes: drive on, wait, or go round."""

from __future__ import annotations

import math

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Holdup
from worldbrain_ros.core.planning.plan import Plan

_FLICKER_S = 1.5  # longer than one period of Nav2's global costmap
_BRAKING_ROOM = 1.0  # metres, beside what the robot drives in that time
_WATCHED = 1.0  # metres beyond occupancy.sight within which an obstacle is worth waiting for
_WAIT_SHARE = 0.2  # of the way round's time; what waiting in vain can add to a trip
_MOST_WAITS = 2  # without advancing; an obstacle that keeps coming back is gone round
_PAUSE_S = 5.0


def watch(reaction: Reaction, event: Sensed, plan: Plan, pose: Pose) -> bool:
    """Note an obstacle on the route. Returns whether the route counts as closed."""
    mission, settings, gap = reaction.mission, reaction.settings, event.obstacle_distance
    if not event.closed_ahead or gap is None:
        if mission.holdup:
            reaction.update(holdup=None)
        return bool(event.closed_ahead)
    if (holdup := mission.holdup) is None:
        left = math.dist(pose.point, plan.legs[mission.leg].end)
        left += sum(leg.metres for leg in plan.legs[mission.leg + 1 :])
        holdup = Holdup(reaction.now, left, gap <= settings.occupancy.sight + _WATCHED)
        reaction.update(holdup=holdup)
    if mission.order.route and settings.mission.bypass:
        return True  # In the time that flicker takes, the driver would leave the master's edge.
    room = _BRAKING_ROOM + _FLICKER_S * settings.mission.speed
    may_flicker = settings.occupancy.costmap and settings.mission.bypass
    may_flicker |= gap > room and (settings.occupancy.costmap or mission.reopened)
    return not may_flicker or reaction.now - holdup.since >= _FLICKER_S


def give_way(reaction: Reaction, event: Sensed) -> None:
    reaction.replan(Cause(Code.BLOCKED, event.closed_ahead))


def pause(reaction: Reaction) -> float:
    """The seconds to leave a closed route alone, once it has opened a few times to no avail."""
    in_vain, longest = (
        reaction.mission.setbacks - _MOST_WAITS,
        reaction.settings.mission.blocked_wait_s,
    )
    return min(_PAUSE_S * in_vain**2, longest) if in_vain > 0 else 0.0


def worth_waiting(reaction: Reaction, plan: Plan) -> float:
    """The seconds for which to go on waiting, in case the obstacle moves, before taking `plan`.

    In all, no longer than the way round adds, and no longer than a share of its whole time.
    """
    holdup = reaction.mission.holdup
    if holdup is None or not holdup.watched or not plan.metres:
        return 0.0
    if reaction.mission.setbacks > _MOST_WAITS:
        return 0.0
    seconds, limit = plan.forecast.seconds.mean, reaction.settings.mission.blocked_wait_s
    added = seconds * (plan.metres - holdup.metres) / plan.metres
    return holdup.since + min(added, _WAIT_SHARE * seconds, limit) - reaction.now
