"""The mission machine while idle: decides whether to return to a dock automatically."""

from __future__ import annotations

import math
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission import docking
from worldbrain_ros.core.mission.building import claims
from worldbrain_ros.core.mission.messages import GoHome, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.rules import leaving
from worldbrain_ros.core.mission.stopping import confirm_stop


def idle(reaction: Reaction, event: Sensed) -> None:
    confirm_stop(reaction, event.readings)
    docking.while_idle(reaction, event)
    if claims.while_idle(reaction, event) or leaving.while_idle(reaction, event):
        return
    if reaction.state.hold:
        _watch_battery_on_hold(reaction, event)
        return
    state, readings, battery = reaction.state, event.readings, event.readings.battery
    limits = reaction.settings.battery
    allowed = limits.auto_return and not (state.parked or state.estop or event.on_a_job)
    no_charger = any(alarm.code in docking.ALARMS for alarm in state.alarms)
    if not allowed or no_charger or readings.faults or battery is None:
        return
    _notice_charging(reaction, battery)
    if stranded := reaction.state.stranded:
        due = reaction.now >= stranded.retry_at
    else:
        home = -math.inf if event.charge_home is None else event.charge_home
        due = readings.battery_low or battery < home + limits.reserve + limits.noise
    if due and not readings.charging and _away(reaction, event):
        reason = f"The robot stands idle away from a dock, with {battery:.0f}% left."
        reaction.commands.append(GoHome(Cause(Code.BATTERY_LOW, reason)))


def _watch_battery_on_hold(reaction: Reaction, event: Sensed) -> None:
    readings = event.readings
    if readings.battery_low and not readings.charging and _away(reaction, event):
        reason = "The battery is low, and the hold keeps the robot from a dock. Send it to one."
        reaction.raise_alarm(Cause(Code.HELD, reason))
    elif readings.charging or not readings.battery_low:
        reaction.clear_alarm(Code.HELD, "The robot is charging, or its battery is not low.")


def _notice_charging(reaction: Reaction, battery: float) -> None:
    """Cancel the retry once someone charges a stranded robot, which must not then drive off."""
    if (stranded := reaction.state.stranded) is None:
        return
    if stranded.battery is None:
        reaction.state = replace(reaction.state, stranded=replace(stranded, battery=battery))
    elif battery > stranded.battery + 2 * reaction.settings.battery.noise:
        reaction.state = replace(reaction.state, stranded=None)


def _away(reaction: Reaction, event: Sensed) -> bool:
    """Whether there is a dock to go to, and the robot is not at it."""
    last, limits = reaction.state.mission, reaction.settings.mission
    if event.readings.docked or reaction.settings.docking.type != "none":
        return event.dock_distance is not None and not event.readings.docked
    # The robot's own docking moves it off the dock's pose. Driving back would unplug it.
    handed_over = last is None or (last.state == "succeeded" and last.going_home)
    reach = max(limits.arrival_tolerance, limits.corridor if handed_over else 0.0)
    return event.dock_distance is not None and event.dock_distance > reach
