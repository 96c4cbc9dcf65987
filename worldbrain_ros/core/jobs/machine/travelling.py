"""The job machine between stops: planning, giving way, setting off, and how a trip ended."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.itinerary import Call, Impossible, Itinerary
from worldbrain_ros.core.jobs.machine import charging, serving
from worldbrain_ros.core.jobs.machine.messages import PlanJob, Tick, Travel, TripEnded
from worldbrain_ros.core.jobs.machine.reaction import JobReaction
from worldbrain_ros.core.jobs.machine.timing import departure, runs_late
from worldbrain_ros.core.planning.situation import Order

_FRESH_S = 2.0  # for which a plan is not doubted, so that a noisy gauge cannot keep it planning
_SAME_SPOT_S = 1.0  # of travel
_SHORT_OF_CHARGE = (Code.BATTERY_LOW, Code.INSUFFICIENT_CHARGE)
_NO_WAY = (
    Code.BLOCKED,
    Code.NO_PROGRESS,
    Code.NO_ROUTE,
    Code.NO_WAY_HOME,
    Code.STRAYED,
    Code.DENIED,
    Code.DOOR_SHUT,
    Code.LIFT_UNAVAILABLE,
)
_NO_DOCKING = (Code.DOCKING_FAILED, Code.NOT_CHARGING)
_OF_THE_JOB = (*_SHORT_OF_CHARGE, *_NO_WAY, Code.WINDOW_MISSED, Code.UNKNOWN_PLACE)
"""Any other cause is a fault of the robot's. It pauses the job, since a person can mend it."""


def depart(reaction: JobReaction, tick: Tick) -> None:
    job = reaction.job
    if not (job.pending or job.spec.finish == "dock"):
        reaction.conclude()
    elif not tick.free or give_way(reaction, tick):  # The robot may be returning by itself.
        return
    elif not job.pending and job.itinerary and job.site == tick.site:
        _travel(reaction, None)
    elif _outdated(reaction, tick):
        reaction.update(phase="planning", token=job.token + 1)
        reaction.commands.append(PlanJob(reaction.job.token))
    elif (call := job.ahead[0]).stop is None and call.place == job.at_dock:
        charging.begin(reaction, tick, call)
    elif reaction.wall >= departure(job, call):
        _travel(reaction, call)


def give_way(reaction: JobReaction, tick: Tick) -> bool:
    if tick.rival is None or tick.rival <= reaction.job.rank(reaction.wall):
        return False
    cause = Cause(Code.OUTRANKED, "Another job goes first. This one goes on afterwards.")
    reaction.break_off(cause)
    reaction.update(state="queued", cause=cause)
    reaction.note(cause.reason)
    return True


def is_fresh(reaction: JobReaction) -> bool:
    planned_at = reaction.job.planned_at
    return planned_at is not None and 0 <= reaction.now - planned_at <= _FRESH_S


def _outdated(reaction: JobReaction, tick: Tick) -> bool:
    job, level = reaction.job, tick.readings.battery
    if job.planned_at is None or job.site != tick.site or not job.ahead:
        return True
    if is_fresh(reaction):
        return False
    needs = None if job.ahead[0].stop is None else job.ahead[0].needs
    short = level is not None and needs is not None and level < needs
    return short or runs_late(job, reaction.wall)


def _travel(reaction: JobReaction, call: Call | None) -> None:
    """With `call` None, to the dock that ends the job."""
    reaction.update(phase="driving", trips=reaction.job.trips + 1, at_dock="")
    job, itinerary = reaction.job, reaction.job.itinerary
    # Only an order for any dock takes a low robot off one that has failed.
    elsewhere = call is not None and call.stop is None and bool(job.spent)
    order = Order(
        job.mission,
        None if call is None or elsewhere else call.place,
        hard=itinerary.hard if itinerary else (),
        soft=itinerary.soft if itinerary else (),
        caller=job.spec.caller,
        redock=elsewhere,
        spent=job.spent if elsewhere or (itinerary and itinerary.ends_at_dock) else (),
        job=job.id,
        purpose=job.spec.purpose or job.spec.name,
        stay_s=0.0 if call is None or call.stop is None else job.spec.stops[call.stop].stay_s,
    )
    reaction.commands.append(Travel(order))
    if call is None:
        reaction.note("Going to a dock, to finish.")
    elif call.stop is None:
        reaction.note(f"Going to charge at {call.place}.")
    else:
        reaction.note(f"Going to stop {reaction.label(call.stop)}.")


def planned(reaction: JobReaction, decision: Itinerary | Impossible, site: int) -> None:
    reaction.update(phase="departing")
    if isinstance(decision, Itinerary):
        adopt(reaction, decision, site)
    elif decision.cause.code not in _OF_THE_JOB:
        reaction.pause(decision.cause)
    elif not reaction.job.pending:
        _not_docked(reaction, decision.cause)
    elif reaction.job.spent and decision.cause.code in _SHORT_OF_CHARGE:
        charging.ask_for_charge(reaction)
    else:
        reaction.give_up_on(decision.stop, decision.cause)


def adopt(reaction: JobReaction, itinerary: Itinerary, site: int | None) -> None:
    job = reaction.job
    if job.spent and any(each.cause.code in _SHORT_OF_CHARGE for each in itinerary.left_out):
        charging.ask_for_charge(reaction)
        return
    reaction.update(itinerary=itinerary, call=0, planned_at=reaction.now, site=site)
    for each in itinerary.left_out:
        if each.stop is not None:
            reaction.close(each.stop, "skipped", each.cause)


def trip_ended(reaction: JobReaction, trip: TripEnded) -> None:
    job = reaction.job
    reaction.update(phase="departing")
    if not job.pending:
        _finished(reaction, trip)
    elif trip.state != "succeeded":
        _trip_failed(reaction, trip, job.ahead[0])
    elif (call := job.ahead[0]).stop is not None:
        if trip.rerouted and job.spec.order == "best":
            reaction.update(planned_at=None)
        serving.arrive(reaction, call.stop)
    else:
        # How much to charge is planned on the dock, from the level that is measured there.
        unmoved = call.travel_s < _SAME_SPOT_S and call.place == trip.place
        reaction.update(at_dock=trip.place, planned_at=reaction.now if unmoved else None)


def _finished(reaction: JobReaction, trip: TripEnded) -> None:
    if trip.state == "succeeded":
        reaction.conclude()
    elif trip.cause.code in (*_OF_THE_JOB, *_NO_DOCKING):
        _not_docked(reaction, trip.cause)
    else:
        reaction.pause(trip.cause)


def _not_docked(reaction: JobReaction, cause: Cause) -> None:
    verdict = reaction.job.verdict or Cause(cause.code, "No stop is left.")
    reason = f"{verdict.reason} The robot could not finish at a dock. {cause.reason}"
    reaction.end("failed", Cause(verdict.code, reason))


def _trip_failed(reaction: JobReaction, trip: TripEnded, call: Call) -> None:
    job, cause = reaction.job, trip.cause
    if call.stop is None and cause.code in (*_OF_THE_JOB, *_NO_DOCKING):
        charging.give_up_dock(reaction, trip.place or call.place, cause)
    elif call.stop is None or cause.code not in _OF_THE_JOB:
        reaction.pause(cause)
    elif cause.code in _SHORT_OF_CHARGE:
        charging.fell_short(reaction, call.stop, cause)
    elif call.stop in job.missed or job.spec.stops[call.stop].optional or cause.code == Code.DENIED:
        reason = f"Stop {reaction.label(call.stop)} was not reached. {cause.reason}"
        reaction.give_up_on(call.stop, Cause(cause.code, reason))
    else:
        reaction.update(missed=(*job.missed, call.stop), cause=cause)
        reaction.note(f"Stop {reaction.label(call.stop)} was not reached, and gets one more try.")
        reaction.carry_on()
