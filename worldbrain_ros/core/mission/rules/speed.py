"""The mission machine under a speed limit: tells the driver, and measures that it is obeyed."""

from __future__ import annotations

import math
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import LimitSpeed, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Pace

_WINDOW_S = 1.0
_STRIKES = 3  # windows in a row. Braking may fill one, and a jump of the pose another.
_UNDER = 0.8  # times the limit, below which it is not the limit that sets the speed
_OVER, _JITTER = 1.2, 0.05  # times the limit, and metres in a window, that are let pass


def limit(reaction: Reaction, speed: float | None) -> None:
    if speed != reaction.state.speed_limit:
        reaction.state = replace(reaction.state, speed_limit=speed)
        reaction.commands.append(LimitSpeed(speed))


def watch(reaction: Reaction, event: Sensed, pose: Pose) -> bool:
    """Follow the limit where the robot is. Returns whether the mission has ended for overspeed."""
    mission, now, most = reaction.mission, reaction.now, event.speed_limit
    pace = mission.pace if most == reaction.state.speed_limit else None
    limit(reaction, most)
    if most is None:
        if mission.pace:
            reaction.update(pace=None)
        return False
    if mission.attempt and not mission.attempt.slowed and (pace is None or pace.held_back):
        reaction.update(attempt=replace(mission.attempt, slowed=True))
    if pace is None:
        reaction.update(pace=Pace(now, pose.point))
    elif (seconds := now - pace.since) >= _WINDOW_S:
        metres = math.dist(pace.at, pose.point)
        strikes = pace.strikes + 1 if metres > _OVER * most * seconds + _JITTER else 0
        reaction.update(pace=Pace(now, pose.point, strikes, metres > _UNDER * most * seconds))
        if strikes >= _STRIKES:
            measured = f"The robot drove at {metres / seconds:.2f} m/s under a limit of {most:g}"
            cause = Cause(Code.OVERSPEED, f"{measured}, of {event.slowed_by}. Check its driver.")
            reaction.end("failed", cause)
            reaction.raise_alarm(cause)
            return True
    return False
