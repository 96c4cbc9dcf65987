"""The job machine and the battery: charging enough, and noticing a dock that gives nothing."""

from __future__ import annotations

import math
from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.itinerary import Call
from worldbrain_ros.core.jobs.machine.messages import Tick
from worldbrain_ros.core.jobs.machine.reaction import JobReaction
from worldbrain_ros.core.jobs.machine.state import Charge, Job
from worldbrain_ros.core.world.names import listing

_RISE = 0.5  # percent that count as one
_MOST_SHORTFALLS = 3  # on the way to one stop. Before the last try, the battery is filled.
_MAY_CLEAR = (Code.BLOCKED, Code.NO_PROGRESS)
_RETRY_S = 120.0  # for a dock that could not be reached, as opposed to one that failed
_LEAST_MEASURED = 5.0  # percent that a charge must gain to give a rate


def begin(reaction: JobReaction, tick: Tick, call: Call) -> None:
    job, limits, level = reaction.job, reaction.settings.battery, tick.readings.battery
    if level is None or call.level_out is None:
        reaction.carry_on()
        return
    full = 100 - limits.noise
    fills = job.recharge or job.all_shortfalls > 1  # The forecasts have proved too hopeful.
    target = full if fills else min(full, call.level_out + limits.noise)
    charge = Charge(call.place, reaction.wall, level, level, target, reaction.now, reaction.now)
    reaction.update(phase="charging", charges=(*job.charges, charge))
    reaction.note(f"Charging at {call.place}, from {level:.0f}% to {target:.0f}%.")


def follow(reaction: JobReaction, tick: Tick) -> None:
    job, settings, level = reaction.job, reaction.settings, tick.readings.battery
    charge = job.charges[-1]
    if level is not None and level >= charge.highest + _RISE:
        charge = replace(charge, highest=level, rose=reaction.now)
        reaction.update(charges=(*job.charges[:-1], charge))
    flows = tick.readings.charging or charge.highest > charge.first
    patience_s = settings.jobs.charge_stall_s if flows else settings.docking.charge_timeout_s
    if level is not None and not tick.readings.battery_low and _enough(reaction, charge, level):
        if reaction.wall >= _held_until(reaction):
            reaction.end_charge()
            reaction.update(phase="departing", call=job.call + 1, planned_at=reaction.now)
            reaction.update(recharge=False)
            reaction.note(f"Charged to {level:.0f}%.")
    elif reaction.now - charge.rose > patience_s:
        reason = f"The level has not risen for {patience_s:g} s."
        give_up_dock(reaction, charge.dock, Cause(Code.NOT_CHARGING, reason))


def _enough(reaction: JobReaction, charge: Charge, level: float) -> bool:
    """Less than the target will do, if it covers the way on and a window does not wait."""
    job = reaction.job
    if level >= charge.target:
        return True
    if job.recharge or not job.windows or job.itinerary is None or len(job.ahead) < 2:
        return False
    due_out = job.itinerary.wall + job.ahead[0].leave
    return reaction.wall >= due_out and level >= (job.ahead[1].needs or 0.0)


def _held_until(reaction: JobReaction) -> float:
    """A plan that fills the battery may also wait on the dock, for a window further on."""
    job = reaction.job
    opens = (job.window(call.stop)[0] or 0.0 for call in job.ahead if call.stop is not None)
    waits = job.itinerary and max(opens, default=0.0) > reaction.wall
    filled = reaction.settings.battery.full(job.ahead[0].level_out)
    if not (job.itinerary and waits and filled) or len(job.ahead) < 2:
        return 0.0
    return job.itinerary.wall + job.ahead[0].leave - job.ahead[1].travel_s


def give_up_dock(reaction: JobReaction, dock: str, cause: Cause) -> None:
    job, cause = reaction.job, Cause(cause.code, f"No charge at {dock}. {cause.reason}")
    reaction.end_charge()
    reaction.update(spent=tuple(dict.fromkeys((*job.spent, dock))), cause=cause, at_dock="")
    reaction.note(cause.reason)
    if dock in job.spent:
        ask_for_charge(reaction)
    else:
        reaction.carry_on()


def ask_for_charge(reaction: JobReaction) -> None:
    job = reaction.job
    earlier = f"{job.cause.reason} " if job.cause else ""
    reason = (
        f"{earlier}The job needs charge, and has given up on {listing(job.spent)}. It goes on once "
        "the level rises, and tries those docks again if it is resumed."
    )
    reaction.ask(Cause(Code.NOT_CHARGING, reason))
    if job.cause and job.cause.code in _MAY_CLEAR:
        reaction.update(deadline=reaction.now + _RETRY_S)


def stranded(job: Job) -> bool:
    """Whether it waits for someone to put the robot on charge."""
    return job.state == "waiting" and job.cause is not None and job.cause.code == Code.NOT_CHARGING


def await_charge(reaction: JobReaction, tick: Tick) -> None:
    level, lowest = tick.readings.battery, reaction.job.lowest
    if level is None:
        return
    if reaction.now > (reaction.job.deadline or math.inf):
        reaction.note("The way to a dock may have opened.")
        try_docks_again(reaction)
    elif lowest is None or level < lowest - _RISE:
        reaction.update(lowest=level)
    elif level > lowest + 2 * reaction.settings.battery.noise + _RISE and tick.readings.dock:
        reaction.note("The level has risen on a dock.")
        try_docks_again(reaction)


def try_docks_again(reaction: JobReaction) -> None:
    reaction.update(spent=(), cause=None)
    reaction.carry_on()


def watch_level(reaction: JobReaction, tick: Tick, stop: int) -> None:
    """A robot that has stood at a stop for too long goes to charge, and comes back."""
    job, readings = reaction.job, tick.readings
    floor = job.ahead[0].floor if job.ahead else None
    low = readings.battery_low or (floor and readings.battery and readings.battery < floor)
    if low and not readings.charging and job.itinerary and job.itinerary.can_charge:
        reaction.note(
            f"The battery ran down at stop {reaction.label(stop)}. Going to charge first."
        )
        unplanned = job.state == "waiting"  # No plan knows how long a person will take.
        reaction.update(recharge=True, cause=None)
        if unplanned:
            reaction.carry_on()
        else:
            fell_short(
                reaction, stop, Cause(Code.BATTERY_LOW, "It ran down while the robot waited.")
            )


def fell_short(reaction: JobReaction, stop: int, cause: Cause) -> None:
    job, count = reaction.job, reaction.job.shortfalls + 1
    if count >= _MOST_SHORTFALLS:
        reason = f"Even a full battery did not last for stop {reaction.label(stop)}. {cause.reason}"
        reaction.update(shortfalls=0, recharge=False)
        reaction.give_up_on(stop, Cause(cause.code, reason))
        return
    reaction.update(shortfalls=count, recharge=job.recharge or count > 1, cause=cause)
    reaction.update(all_shortfalls=job.all_shortfalls + 1)
    reaction.note(f"The charge fell short of the plan. {cause.reason}")
    reaction.carry_on()


def measured_rate(charge: Charge) -> float | None:
    """Percent for each second, if the charge was long enough to tell."""
    gain, seconds = charge.highest - charge.first, charge.rose - charge.since
    return gain / seconds if gain >= _LEAST_MEASURED and seconds > 0 else None
