"""Gathers what the journal knows of one job and its trips, for its report."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from worldbrain_ros.core.jobs.itinerary import Impossible, Itinerary
from worldbrain_ros.core.jobs.machine.messages import JobNote
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.times import Zone
from worldbrain_ros.report.pages.evidence import Evidence
from worldbrain_ros.report.pages.trips import Trips
from worldbrain_ros.runtime.recording import jobs
from worldbrain_ros.runtime.recording.reader import RecordReader
from worldbrain_ros.runtime.recording.replay import UNREADABLE
from worldbrain_ros.store.forms.convert import load_tagged
from worldbrain_ros.store.journal.journal import Journal, Record
from worldbrain_ros.store.tables import Missions


class JobPlan(NamedTuple):
    seq: int
    outcome: Itinerary | Impossible


@dataclass
class Need:
    """A time that the job could not go on without a person."""

    since: float
    why: str
    until: float | None = None
    ended_by: str = ""
    how: str = ""


@dataclass
class JobStory(Trips):
    job: Job
    zone: Zone = timezone.utc
    skew_s: float = 0.0  # of the job's clock from the journal's, as in a simulator
    plans: list[JobPlan] = field(default_factory=list)
    needs: list[Need] = field(default_factory=list)
    situation: Situation | None = None  # at the job's last plan


def read_job_story(
    journal: Journal, missions: Missions, job: Job, evidence: Evidence | None = None
) -> JobStory:
    """`job` is from the table, which the chain does not cover. The records replace it."""
    story = JobStory(job, evidence=evidence or Evidence.of_chain(journal))
    reader = RecordReader(journal.resolve)
    story.evidence.add(journal, job.id)
    for record in filter(jobs.is_of_a_job, journal.records(job.id)):
        with suppress(*UNREADABLE):  # The replay has listed it among the problems.
            data = jobs.read(record, journal.resolve)
            if record.kind == "job_plan":
                story.plans.append(JobPlan(record.seq, load_tagged(data["decision"])))
                story.situation = reader.situation(data["situation"])
            else:
                _add_step(story, record, jobs.reaction(data))
    if story.job is job:
        story.evidence.problems.append("No record gives the job's state.")
    for number in range(1, story.job.trips + 1):
        story.add_trip(journal, missions, f"{job.id}-{number}")
    return story


def _add_step(story: JobStory, record: Record, step: jobs.JobStep) -> None:
    story.job, story.zone = step.next, _zone(step.settings.timezone)
    story.skew_s = step.clock.wall - record.time
    notes = [command for command in step.commands if isinstance(command, JobNote)]
    asks = any(note.needs_someone for note in notes)
    need = story.needs[-1] if story.needs and story.needs[-1].until is None else None
    if need and (asks or not step.next.needs_someone):
        need.until, need.ended_by, need.how = step.clock.wall, record.caller, notes[0].summary
    if step.next.needs_someone and (asks or need is None):
        story.needs.append(Need(step.clock.wall, notes[-1].summary))


def _zone(name: str) -> Zone:
    """UTC stands in for a zone that the robot knew and this computer does not."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return timezone.utc
