"""What callers may do to a job, and what each verb does."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.machine import charging, serving
from worldbrain_ros.core.jobs.machine.messages import Control
from worldbrain_ros.core.jobs.machine.reaction import JobReaction
from worldbrain_ros.core.jobs.machine.state import Job


def objection_to(job: Job, control: Control) -> Cause | None:
    """Why it cannot be done, or None. Repeating a pause, a resume or a cancel is no error."""
    verb, by_agent = control.verb, control.caller.partition(":")[0] == "agent"
    if by_agent and job.spec.role == "operator":
        return Cause(
            Code.FORBIDDEN, f"Job {job.id} is the operator's. An agent can only call stop."
        )
    if by_agent and verb == "resume" and job.state == "paused" and job.paused_by == "operator":
        return Cause(Code.FORBIDDEN, f"The operator paused job {job.id}, and alone can resume it.")
    reason = ""
    if not job.live:
        reason = "" if (verb, job.state) == ("cancel", "cancelled") else f"has ended: {job.state}"
    elif control.stop and verb in ("confirm", "skip") and control.stop != _next_id(job):
        reason = f"is not at stop {control.stop!r}, or on its way there"
    elif verb == "confirm":
        asks = serving.doubt(job) or serving.awaits_confirmation(job)
        open_to_it = job.state == "paused" or (
            job.state == "waiting" and not charging.stranded(job)
        )
        reason = "" if asks and open_to_it else "is not waiting for a confirmation"
    elif verb == "skip" and job.started is None:
        reason = "" if job.spec.repeat else "has not started, so no stop is next"
    elif verb == "skip":
        reason = "" if job.pending else "has no stop left to skip"
    return Cause(Code.INVALID_ARGUMENT, f"Job {job.id} {reason}.") if reason else None


def obey(reaction: JobReaction, control: Control) -> None:
    job, role = reaction.job, control.caller.partition(":")[0]
    if objection_to(job, control) or not job.live:
        return
    match control.verb:
        case "pause" if job.state != "paused" or (role == "operator" != job.paused_by):
            reaction.pause(Cause(Code.PAUSED, f"The {role} paused it."), by=role)
        case "resume":
            _resume(reaction, control)
        case "cancel":
            cause = Cause(Code.CANCELLED, f"The {role} cancelled it.")
            reaction.break_off(cause)
            reaction.end("cancelled", cause)
        case "confirm" if job.current:
            serving.confirm(reaction, job.current, control.caller)
        case "skip":
            _skip(reaction, role)


def _resume(reaction: JobReaction, control: Control) -> None:
    job = reaction.job
    if charging.stranded(job):
        charging.try_docks_again(reaction)
    elif job.state == "paused" or job.held:
        reaction.update(state="queued", cause=None, held=False, paused_by="", spent=())
    else:
        return
    reaction.update(agent=control.agent)
    reaction.note("Job resumed.")


def _skip(reaction: JobReaction, role: str) -> None:
    """The stop that it is at, or else the next. Of a schedule that has not begun: the whole run."""
    job = reaction.job
    if job.started is None:
        reaction.end("cancelled", Cause(Code.SKIPPED, f"The {role} skipped this run."))
        return
    cause = Cause(Code.SKIPPED, f"The {role} skipped it.")
    reaction.break_off(cause)
    if (here := reaction.job.current) and here.cause:
        cause = Cause(cause.code, f"{cause.reason} {here.cause.reason}")
    reaction.close(_next_stop(job), "skipped", cause)
    if job.active:
        reaction.update(cause=None)
        reaction.carry_on()


def _next_stop(job: Job) -> int:
    ahead = (call.stop for call in job.ahead if call.stop is not None and call.stop in job.pending)
    return job.current.stop if job.current else next(ahead, job.pending[0])


def _next_id(job: Job) -> str:
    return job.spec.stops[_next_stop(job)].id if job.pending else ""
