"""The job machine: how jobs are queued, start, pause and end."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.jobs.itinerary import Impossible
from worldbrain_ros.core.jobs.machine import charging, control, serving, travelling
from worldbrain_ros.core.jobs.machine import messages as m
from worldbrain_ros.core.jobs.machine.reaction import JobReaction
from worldbrain_ros.core.jobs.machine.state import Clock, Job
from worldbrain_ros.core.planning.situation import POSE_FAULTS
from worldbrain_ros.core.settings import Settings

_AGENT_LOST = Cause(Code.AGENT_LOST, "The agent that submitted it has gone away.")


def step_job(
    job: Job, event: m.JobEvent, clock: Clock, settings: Settings
) -> tuple[Job, list[m.JobCommand]]:
    """The job after `event`, and what to do about it, in order."""
    reaction, phase = JobReaction(job, clock, settings), job.phase if job.active else None
    match event if job.live else None:
        case m.Tick() as tick:
            _tick(reaction, tick)
        case m.JobPlanned(token, decision, site) if phase == "planning" and token == job.token:
            travelling.planned(reaction, decision, site)
        case m.TripEnded() as trip if phase == "driving" and trip.mission == job.mission:
            travelling.trip_ended(reaction, trip)
        case Performed() as report:
            _performed(reaction, report)
        case m.Control() as order:
            control.obey(reaction, order)
        case m.Interrupt(cause):
            _interrupt(reaction, cause)
        case m.AgentLeft() if job.state != "paused":
            to_dock = phase == "driving" and not (job.pending and job.ahead[0].stop is not None)
            reaction.pause(_AGENT_LOST, recall=not to_dock)  # The way home stays open.
        case m.Submitted() | m.Unhold() | m.Reschedule() if job.state == "queued":
            _in_the_queue(reaction, event)
    return reaction.job, reaction.commands


def _in_the_queue(reaction: JobReaction, event: m.JobEvent) -> None:
    job = reaction.job
    match event:
        case m.Submitted(Impossible(cause)):
            reaction.end("refused", cause)
        case m.Submitted(decision, site):
            planned_at = None if site is None else reaction.now
            reaction.update(itinerary=decision, planned_at=planned_at, site=site)
            run = f", run {job.run}" * bool(job.spec.repeat)
            reaction.note(
                f"Job queued: {job.spec.name or 'unnamed'}{run}. {job.spec.purpose}".strip()
            )
        case m.Unhold() if job.held:
            reaction.update(held=False, cause=None)
            reaction.note("The queue was resumed.")
        case m.Reschedule(None):
            reaction.end(
                "cancelled", Cause(Code.SKIPPED, "It was missed, and its schedule is over.")
            )
        case m.Reschedule(due, windows):
            reaction.update(due=due, windows=windows, submitted=reaction.wall, planned_at=None)
            missed = due is not None and due > job.due
            reaction.note("Missed runs were dropped." if missed else "The clock was put back.")


def _interrupt(reaction: JobReaction, cause: Cause) -> None:
    job = reaction.job
    if job.active:
        reaction.pause(cause)
    elif job.state == "queued" and not job.held:
        held = Cause(cause.code, f"{cause.reason} The queue is held until a job is resumed.")
        reaction.update(held=True, cause=held, planned_at=None)
        reaction.note(f"Job held ({held.code}): {held.reason}", needs_someone=True)


def _performed(reaction: JobReaction, report: Performed) -> None:
    job, here = reaction.job, reaction.job.current
    task = here and job.spec.stops[here.stop].task
    if here and task and report.token == serving.token_of(job, here.stop):
        serving.performed(reaction, report, here, task)


def _tick(reaction: JobReaction, tick: m.Tick) -> None:
    job, here = reaction.job, reaction.job.current
    if job.state == "queued":
        _start(reaction, tick)
    elif not job.active:
        return
    elif job.phase == "departing":
        travelling.depart(reaction, tick)
    elif job.phase == "charging":
        if not travelling.give_way(reaction, tick):
            charging.follow(reaction, tick)
    elif charging.stranded(job):
        charging.await_charge(reaction, tick)
    elif here and job.phase == "staying":
        serving.stay(reaction, tick, here)
    elif here and job.phase == "acting" and (task := job.spec.stops[here.stop].task):
        serving.watch_action(reaction, here, task)
    elif here and job.phase == "asking" and not serving.doubt(job):
        charging.watch_level(reaction, tick, here.stop)
    elif job.at_stop and not tick.free:  # The robot is returning to a dock by itself.
        reaction.update(at_stop=False)


def _start(reaction: JobReaction, tick: m.Tick) -> None:
    job, readings = reaction.job, tick.readings
    outranked = tick.rival is not None and tick.rival > job.rank(reaction.wall)
    if job.held or not job.is_due(reaction.wall) or outranked or not tick.free:
        return
    excused = POSE_FAULTS if readings.docked else ()  # Its lidar may be off.
    if fault := next((fault for fault in readings.faults if fault.code not in excused), None):
        if job.cause is None or job.cause.code != fault.code:
            reaction.update(cause=fault)
            reaction.note(f"It cannot start yet. {fault.reason}")
        return
    reaction.update(state="running", phase="departing", cause=None)
    reaction.update(started=job.started or reaction.wall)
    reaction.note("Job goes on." if job.started else "Job started.")
    if job.itinerary and travelling.is_fresh(reaction):
        travelling.adopt(reaction, job.itinerary, job.site)
    else:
        reaction.update(planned_at=None)
    serving.ask_about_action(reaction)
