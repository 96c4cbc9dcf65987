"""The mission machine while idle: decides whether to return to a dock automatically."""

from __future__ import annotations

import math
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import GoHome, Sensed
from worldbrain_ros.core.mission.reaction import Reaction


def idle(reaction: Reaction, event: Sensed) -> None:
    state, readings, battery = reaction.state, event.readings, event.readings.battery
    allowed = reaction.settings.battery.auto_return and not (state.parked or state.estop)
    if not allowed or readings.faults or battery is None:
        return
    _notice_charging(reaction, battery)
    if stranded := reaction.state.stranded:
        due = reaction.now >= stranded.retry_at
    else:
        due = readings.battery_low or battery < _needed_to_return(reaction, readings.drain)
    if due and _away(reaction, event):
        reason = f"The robot stands idle away from a dock, with {battery:.0f}% left."
        reaction.commands.append(GoHome(Cause(Code.BATTERY_LOW, reason)))


def _notice_charging(reaction: Reaction, battery: float) -> None:
    """Cancel the retry once someone charges a stranded robot, which must not then drive off."""
    if (stranded := reaction.state.stranded) is None:
        return
    if stranded.battery is None:
        reaction.state = replace(reaction.state, stranded=replace(stranded, battery=battery))
    elif battery > stranded.battery + 2 * reaction.settings.battery.noise:
        reaction.state = replace(reaction.state, stranded=None)


def _needed_to_return(reaction: Reaction, drain: float) -> float:
    """The charge below which an idle robot sets off, though its battery is not yet low."""
    last, battery = reaction.state.mission, reaction.settings.battery
    if last is None or last.plan is None or not last.plan.levels:
        return 0.0
    # The robot is somewhere on its last plan, so the charge for the rest of it is enough.
    return last.plan.needs(last.leg, math.inf, drain) + battery.reserve + battery.noise


def _away(reaction: Reaction, event: Sensed) -> bool:
    """Whether there is a dock to go to, and the robot is not at it."""
    last, limits = reaction.state.mission, reaction.settings.mission
    # The robot's own docking moves it off the dock's pose. Driving back would unplug it.
    handed_over = last is None or (last.state == "succeeded" and last.going_home)
    reach = max(limits.arrival_tolerance, limits.corridor if handed_over else 0.0)
    return event.dock_distance is not None and event.dock_distance > reach
