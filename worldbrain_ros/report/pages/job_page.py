"""The page for a job."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.jobs.eta import Outlook
from worldbrain_ros.core.jobs.itinerary import Impossible
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.jobs.schedule import Repeat
from worldbrain_ros.core.times import Zone, iso
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.evidence import checks, headline, timeline
from worldbrain_ros.report.pages.html import Html, Row, join
from worldbrain_ros.report.pages.job_story import JobPlan, JobStory
from worldbrain_ros.report.pages.mission_page import passages_section
from worldbrain_ros.report.pages.trips import floors_of, trip_pictures, trips_table
from worldbrain_ros.report.picture.snapshot import snapshot
from worldbrain_ros.runtime.jobs.view import JobView, StopView, job_view

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MOST_SKEW_S = 2.0


def job_page(story: JobStory) -> str:
    job = story.job
    view = job_view(job, Outlook(), story.zone)
    sections = {
        "Summary": _summary(story, view),
        "Request": _request(job, story.zone),
        "Stops": html.sparse_table(map(_stop, view["stops"]), "It has none.", fold=False),
        "Skipped or failed": _not_served(view["stops"]),
        "Waits for a person": _needs(story),
        **passages_section(story.passages, with_trips=True),
        "Charging": _charges(view),
        "Plans": html.sparse_table((_plan(job, plan) for plan in story.plans), "No plan was made."),
        "Trips": trips_table(story),
        "Evidence": checks(story.evidence, {}),
        "Timeline": _timeline(story),
    }
    badge, lead = headline(story.evidence, job.state, view["reason"])
    title = f"Job: {job.spec.name}" if job.spec.name else f"Job {job.id}"
    return html.page(title, badge, lead, _pictures(story), sections)


def _time(zone: Zone, at: float | None) -> Html:
    return html.time(None if at is None else iso(at, zone))


def _duration(since: float | None, until: float | None) -> str:
    if since is None or until is None:
        return ""
    return str(timedelta(seconds=max(0, round(until) - round(since))))


def _summary(story: JobStory, view: JobView) -> Html:
    job, states = story.job, Counter(stop["state"] for stop in view["stops"])
    situation = story.situation
    return html.sparse_facts(
        {
            "Job": job.id,
            "World": situation.world.name if situation else None,
            "Code": view["code"],
            "Stops": ", ".join(f"{count} {state}" for state, count in states.items()),
            **floors_of(story),
            "Started": html.time(view["started_at"]),
            "Ended": html.time(view["ended_at"]),
            "Took": _duration(job.started, job.ended),
        }
    )


def _request(job: Job, zone: Zone) -> Html:
    spec = job.spec
    facts = {
        "Asked by": spec.caller,
        "Purpose": spec.purpose,
        "Queued": _time(zone, job.submitted),
        "Due": _time(zone, job.due) if job.due > job.submitted else None,
        "Schedule": spec.repeat and f"Run {job.run} of {job.series}: {_repeat(spec.repeat, zone)}",
        "Order": spec.order,
        "Finish": spec.finish,
        "Never enter": join((anchor.name for anchor in spec.hard), ", "),
        "Avoid": join(spec.soft, ", "),
        "Priority": spec.priority or None,
        "Unattended": spec.unattended or None,
        "Request id": spec.request_id,
    }
    rows = (
        {
            "Stop": stop.label,
            "After": join((spec.stops[other].id for other in stop.after), ", "),
            "Action": stop.task and f"{stop.task.name} {_json(json.loads(stop.task.arguments))}",
            "Wait, s": stop.wait_s or None,
            "Confirm": stop.confirm,
            "Not before": _time(zone, job.window(index)[0]),
            "By": _time(zone, job.window(index)[1]),
            "Optional": stop.optional or None,
        }
        for index, stop in enumerate(spec.stops)
    )
    stops = html.sparse_table(rows, "It was refused before its stops were stored.")
    return join((html.sparse_facts(facts), html.heading("The stops, as given"), stops))


def _repeat(repeat: Repeat, zone: Zone) -> str:
    hours = [f"{second // 3600:02}:{second // 60 % 60:02}" for second in repeat.between or ()]
    parts = (
        f"every {repeat.every_s:.10g} s",
        hours and "between " + " and ".join(hours),
        repeat.days and "on " + " ".join(_DAYS[day] for day in repeat.days),
        repeat.until and f"until {iso(repeat.until, zone)}",
        repeat.times and f"{repeat.times} in all",
    )
    return ", ".join(str(part) for part in parts if part)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""


def _label(stop: StopView) -> str:
    return stop["id"] if stop["id"] == stop["at"] else f"{stop['id']} ({stop['at']})"


def _stop(stop: StopView) -> Row:
    action = stop["action"]
    return {
        "Stop": _label(stop),
        "State": stop["state"],
        "Arrived": html.time(stop["arrived_at"]),
        "Left": html.time(stop["left_at"]),
        "Action": action and f"{action['name']}: {action['outcome'] or 'not sent'}",
        "Result": action and _json(action["result"]),
        "Confirmed by": stop["confirmed_by"],
    }


def _not_served(stops: Sequence[StopView]) -> Html:
    rows = (
        {"Stop": _label(stop), "State": stop["state"], "Code": stop["code"], "Why": stop["reason"]}
        for stop in stops
        if stop["state"] in ("skipped", "failed")
    )
    return html.sparse_table(rows, "No stop was skipped, and none failed.")


def _needs(story: JobStory) -> Html:
    rows = (
        {
            "Since": _time(story.zone, need.since),
            "Why": need.why,
            "Lasted": _duration(need.since, need.until) or "still waiting",
            "Ended by": need.ended_by,
            "How": need.how,
        }
        for need in story.needs
    )
    if any(passage.by_hand for passage in story.passages):
        return html.sparse_table(rows, "Only at doors or lifts, as told below.")
    return html.sparse_table(rows, "No one was needed.")


def _charges(view: JobView) -> Html:
    rows = (
        {
            "Dock": charge["at"],
            "Began": html.time(charge["began_at"]),
            "Ended": html.time(charge["ended_at"]) or "still charging",
            "From, %": charge["from_percent"],
            "To, %": charge["to_percent"],
        }
        for charge in view["charges"]
    )
    return html.sparse_table(rows, "It has not stopped to charge.")


def _plan(job: Job, plan: JobPlan) -> Row:
    row: Row = {"Record": plan.seq, "Cost": None, "Quality": None, "Calls": None}
    if isinstance(outcome := plan.outcome, Impossible):
        return {**row, "Note": f"No plan ({outcome.cause.code}): {outcome.cause.reason}"}
    calls = [
        call.place + " (charge)" * outcome.charges_at(index)
        for index, call in enumerate(outcome.calls)
    ]
    left_out = [
        job.spec.stops[i].label for each in outcome.left_out if (i := each.stop) is not None
    ]
    omissions = f"It leaves out {listing(left_out)}. " if left_out else ""
    return {
        **row,
        "Cost": outcome.cost,
        "Quality": "optimal" if outcome.optimal else f"no order costs under {outcome.bound:g}",
        "Calls": listing(calls, 20) if calls else None,
        "Note": omissions + outcome.note,
    }


def _timeline(story: JobStory) -> Html:
    rows = timeline(story.evidence, "Time", partial(_time, story.zone), fold=True)
    if abs(story.skew_s) <= _MOST_SKEW_S:
        return rows
    words = "These times are the computer's. The job ran on another clock, such as a simulator's."
    return join((html.nothing(words), rows))


def _pictures(story: JobStory) -> Html:
    if story.last_trip:
        return trip_pictures(story)
    if story.situation is None:
        return Html()
    try:
        png = snapshot(story.situation, story.situation.costs, ())
    except BrainError as error:
        return html.nothing(error.message)
    return html.picture(png, "The world when the job was planned. Nothing has been driven")
