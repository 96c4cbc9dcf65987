"""The job machine at a stop: its window, its action, its wait and its confirmation."""

from __future__ import annotations

import math

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.jobs.machine import charging
from worldbrain_ros.core.jobs.machine.messages import CancelTask, Perform, Tick
from worldbrain_ros.core.jobs.machine.reaction import JobReaction
from worldbrain_ros.core.jobs.machine.state import Job, Progress
from worldbrain_ros.core.jobs.spec import Task


def arrive(reaction: JobReaction, stop: int) -> None:
    job, closes = reaction.job, reaction.job.window(stop)[1]
    if job.current is None and closes is not None and reaction.wall > closes:
        late = f"{reaction.wall - closes:.0f} s after {job.spec.stops[stop].by}"
        reason = f"Stop {reaction.label(stop)} was reached too late, {late}."
        reaction.give_up_on(stop, Cause(Code.WINDOW_MISSED, reason))
        return
    if job.current is None:
        reaction.log(stop, arrived=reaction.wall)
    reaction.update(phase="staying", cause=None, at_stop=True)
    reaction.note(f"At stop {reaction.label(stop)}.")


def stay(reaction: JobReaction, tick: Tick, here: Progress) -> None:
    """Take the next step at the stop, if the one before is over."""
    job, stop = reaction.job, reaction.job.spec.stops[here.stop]
    if reaction.wall < (job.window(here.stop)[0] or 0.0) and not here.outcome:
        charging.watch_level(reaction, tick, here.stop)
    elif stop.task and not here.outcome:
        _perform(reaction, tick, here.stop, stop.task)
    elif stop.wait_s and not here.waited:
        if job.deadline is None:
            reaction.update(deadline=reaction.now + stop.wait_s)
        elif reaction.now < job.deadline:
            charging.watch_level(reaction, tick, here.stop)
        else:
            reaction.log(here.stop, waited=True)
    elif stop.confirm and not here.confirmed_by:
        reaction.ask(Cause(Code.NEEDS_CONFIRMATION, stop.confirm))
    else:
        _leave(reaction, here)


def _leave(reaction: JobReaction, here: Progress) -> None:
    reaction.close(here.stop, "failed" if here.cause else "succeeded", here.cause)
    job = reaction.job
    reaction.update(phase="departing", call=job.call + 1, deadline=None, shortfalls=0)
    reaction.update(at_stop=False)
    if job.itinerary and job.itinerary.charges_at(job.call + 1):  # It may turn out to be needless.
        reaction.update(planned_at=None)


def _perform(reaction: JobReaction, tick: Tick, stop: int, task: Task) -> None:
    """The operator allows an action by place, so the robot must be measured to be there."""
    readings, at = tick.readings, reaction.job.spec.stops[stop].at.at
    if readings.pose is None and not readings.docked:
        reaction.pause(readings.faults[0])
    elif readings.pose and at and math.dist(readings.pose.point, at) > _reach(reaction, tick):
        reaction.note(f"The robot has been moved from stop {reaction.label(stop)}.")
        reaction.carry_on()
    else:
        reaction.log(stop, outcome="sent")
        reaction.update(phase="acting", deadline=reaction.now + task.timeout_s)
        reaction.commands.append(Perform(token_of(reaction.job, stop), stop))
        reaction.note(f"Running {task.name} {task.arguments} at stop {reaction.label(stop)}.")


def _reach(reaction: JobReaction, tick: Tick) -> float:
    settings = reaction.settings
    on_dock = settings.docking.reach if tick.readings.dock else 0.0
    return max(2 * settings.mission.arrival_tolerance, on_dock)


def token_of(job: Job, stop: int) -> str:
    return f"{job.id}:{stop}"


def watch_action(reaction: JobReaction, here: Progress, task: Task) -> None:
    if reaction.now > (reaction.job.deadline or 0.0):
        reaction.commands.append(CancelTask())
        reaction.log(here.stop, outcome="timed_out")
        reason = f"It gave no result within {task.timeout_s:g} s, and may have been carried out."
        _failed(reaction, here.stop, task, reason)


def performed(reaction: JobReaction, report: Performed, here: Progress, task: Task) -> None:
    """A report counts even after an interruption, so that no one is asked what is now known."""
    stop = here.stop
    if here.acted or here.outcome not in ("sent", "unknown"):
        return
    if here.outcome == "unknown" and report.outcome == "unknown":
        return
    never_sent = here.outcome == "unknown" and report.outcome == "unavailable"
    reaction.log(
        stop, outcome="" if never_sent else report.outcome, result=report.result, cause=None
    )
    said = "was never sent" if never_sent else report.outcome
    reaction.note(f"{task.name} at stop {reaction.label(stop)} {said}. {report.reason}".strip())
    if report.outcome == "unknown":
        reason = f"{task.name} at stop {reaction.label(stop)}: {report.reason}"
        reaction.log(stop, cause=Cause(Code.OUTCOME_UNKNOWN, reason))
        ask_about_action(reaction)
    elif report.outcome == "succeeded" or never_sent:
        reaction.log(stop, acted=not never_sent)
        _go_on(reaction)
    else:
        _failed(reaction, stop, task, report.reason)


def _failed(reaction: JobReaction, stop: int, task: Task, why: str) -> None:
    job = reaction.job
    cause = Cause(Code.ACTION_FAILED, f"{task.name} failed at stop {reaction.label(stop)}. {why}")
    reaction.log(stop, cause=cause, acted=task.on_failure != "ask")
    if task.on_failure == "ask":
        ask_about_action(reaction)
    elif task.on_failure == "continue":
        reaction.note(cause.reason)
        _go_on(reaction)
    else:
        reaction.give_up_on(stop, cause)
        if not job.active:
            reaction.update(state=job.state)


def _go_on(reaction: JobReaction) -> None:
    job = reaction.job
    if job.active and job.phase in ("acting", "asking"):
        reaction.update(state="running", cause=None, deadline=None)
        reaction.update(phase="staying" if job.at_stop else "departing")
    if (here := job.current) and not job.at_stop and not _steps_left(job, here):
        _leave(reaction, here)  # There is nothing to go back for.


def _steps_left(job: Job, here: Progress) -> list[str]:
    stop = job.spec.stops[here.stop]
    steps = {
        "task": stop.task and not here.acted,
        "wait": stop.wait_s and not here.waited,
        "confirm": stop.confirm and not here.confirmed_by,
    }
    return [step for step, left in steps.items() if left]


def doubt(job: Job) -> Cause | None:
    """The question about the current stop's action, if a person has to settle one."""
    here = job.current
    if not (here and here.cause and not here.acted):
        return None
    advice = "It is not sent again. Confirm if it was done, or else skip the stop or cancel."
    return Cause(here.cause.code, f"{here.cause.reason} {advice}")


def ask_about_action(reaction: JobReaction) -> None:
    if reaction.job.active and (cause := doubt(reaction.job)):
        reaction.ask(cause)


def awaits_confirmation(job: Job) -> bool:
    return job.current is not None and _steps_left(job, job.current) == ["confirm"]


def confirm(reaction: JobReaction, here: Progress, caller: str) -> None:
    if doubt(reaction.job):
        reaction.log(here.stop, acted=True, cause=None)
        reaction.note(f"{caller} says that the action at {reaction.label(here.stop)} was done.")
    else:
        reaction.log(here.stop, confirmed_by=caller)
        reaction.note(f"{caller} confirmed stop {reaction.label(here.stop)}.")
    _go_on(reaction)
