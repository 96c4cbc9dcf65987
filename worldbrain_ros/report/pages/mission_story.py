"""Gathers what the journal knows of one mission, for its report."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.mission.messages import Ended, Note, Sensed
from worldbrain_ros.report.pages.charge_chart import Charge
from worldbrain_ros.report.pages.evidence import Evidence
from worldbrain_ros.report.pages.mission_page import Decision, FloorSeen, Passage, Story
from worldbrain_ros.runtime.mission.view import view
from worldbrain_ros.runtime.recording.reader import RecordReader, is_replayable
from worldbrain_ros.runtime.recording.records import RecordedReaction
from worldbrain_ros.runtime.recording.replay import UNREADABLE
from worldbrain_ros.store.journal.journal import Journal


def read_story(
    journal: Journal, mission: Mapping[str, Any], evidence: Evidence | None = None
) -> Story:
    """The chain is verified and the mission replayed, so that a report shows nothing unchecked.

    A job's trips add to its `evidence`, for which the chain has been verified already.
    """
    story = Story(mission, evidence or Evidence.of_chain(journal))
    story.evidence.add(journal, mission["id"])
    reader = RecordReader(journal.resolve)
    for record in journal.records(mission["id"]):
        with suppress(*UNREADABLE):  # The replay has listed it among the problems.
            if record.kind == "decision":
                data = reader.read(record)
                certified = data["certificate"] is not None
                _add_decision(story, Decision(record.seq, *reader.decision(data), certified))
                last = story.decisions[-1]
                story.floors[last.situation.floor] = FloorSeen(last, reader.map(data))
            elif is_replayable(record):
                reaction = reader.reaction(reader.read(record))
                _add_reaction(story, reaction)
                story.passages += _passages(story.mission["id"], reaction)
    return story


def _add_decision(story: Story, decision: Decision) -> None:
    outcome, readings = decision.outcome, decision.situation.readings
    if isinstance(outcome, Cause) and story.decisions and story.decisions[-1].outcome == outcome:
        return  # Before version 3, a waiting robot stored its refusal every second.
    story.decisions.append(decision)
    story.last_pose, story.last_floor = readings.pose, decision.situation.floor
    if not story.charges:
        start = "" if isinstance(outcome, Cause) else outcome.start
        story.charges.append(Charge(start or "at the start", None, readings.battery))


def _add_reaction(story: Story, reaction: RecordedReaction) -> None:
    for command in reaction.commands:
        if isinstance(command, Ended) and command.mission.order.id == story.mission["id"]:
            story.mission = view(command.mission)  # The chain covers this, but not the table.
    mission, event = reaction.state.running, reaction.event
    if not (isinstance(event, Sensed) and mission and mission.plan):
        return
    if event.readings.pose:
        story.last_pose, story.last_floor = event.readings.pose, event.floor
    plan, battery = mission.plan, event.readings.battery
    kinds = [command.kind for command in reaction.commands if isinstance(command, Note)]
    if "arrival" in kinds:
        predicted = plan.levels[mission.leg] if plan.levels else None
        story.charges.append(
            Charge(plan.legs[mission.leg].place or mission.goal, predicted, battery)
        )
    elif kinds and kinds[-1] != "building":
        story.charges.append(Charge(f"on the way ({kinds[-1]})", None, battery))


def _passages(trip: str, reaction: RecordedReaction) -> list[Passage]:
    """The notes on the building, with what a person or a failure did at a door or a lift."""
    mission = reaction.state.mission
    at_a_gate = any(s and s.running and s.running.gate for s in (reaction.state, reaction.next))
    kinds = ("building", "approval", "replan", "outcome") if at_a_gate else ("building",)
    after_s = reaction.now - mission.began.time if mission and mission.began else 0.0
    return [
        Passage(trip, after_s, note.summary, note.kind == "approval")
        for note in reaction.commands
        if isinstance(note, Note) and note.mission == trip and note.kind in kinds
    ]
