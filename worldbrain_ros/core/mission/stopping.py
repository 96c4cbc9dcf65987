"""The mission machine after a stop: measures that the robot is still."""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.planning.situation import Readings


def confirm_stop(reaction: Reaction, readings: Readings) -> None:
    if (braking := reaction.state.braking) is None:
        return
    braking = braking.seen(readings.pose, reaction.now)
    timeout_s = reaction.settings.mission.stop_timeout_s
    # A docked robot may have its lidar off, and so no pose.
    if braking.still(reaction.now) or (readings.pose is None and readings.docked):
        reaction.state = replace(reaction.state, braking=None)
        reaction.clear_alarm(Code.NOT_STOPPED, "The robot is now measured to be still.")
        return
    if braking != reaction.state.braking:
        reaction.state = replace(reaction.state, braking=braking)
    if braking.overran(timeout_s):
        reason = f"The robot still moves over {timeout_s:g} s after a stop. Use its own e-stop."
        reaction.raise_alarm(Cause(Code.NOT_STOPPED, reason))
    elif readings.pose is None and reaction.now - braking.since > timeout_s:
        reason = "Without a pose, nothing shows that the robot has stopped. Go and look."
        reaction.raise_alarm(Cause(Code.NOT_STOPPED, reason))
