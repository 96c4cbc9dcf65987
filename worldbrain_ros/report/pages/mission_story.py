"""Gathers what the journal knows of one mission, for its report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from worldbrain_ros.core.errors import BrainError, Cause
from worldbrain_ros.core.mission.messages import Ended, Note, Sensed
from worldbrain_ros.report.pages.charge_chart import Charge
from worldbrain_ros.report.pages.mission_page import Decision, Story, TimelineEntry
from worldbrain_ros.runtime.mission.view import view
from worldbrain_ros.runtime.recording.replay import Reader, RecordedTurn, replay
from worldbrain_ros.store.journal.journal import Journal, Record


def read_story(journal: Journal, mission: Mapping[str, Any]) -> Story:
    """A mission's story. The chain is verified and the mission replayed, so that a report vouches
    for nothing unchecked."""
    verdict, reader = journal.verify(), Reader(journal)
    story = Story(mission, head=verdict.head, problems=[p.what for p in verdict.problems])
    for replayed in replay(journal, mission["id"]):
        story.replayed += 1
        if replayed.difference:
            story.problems.append(f"Record {replayed.record.seq}: {replayed.difference}")
    for record in journal.records(mission["id"]):
        moment = TimelineEntry(record.seq, record.time, record.kind, record.caller, record.summary)
        story.timeline.append(moment)
        try:
            if record.kind == "decision":
                _add_decision(story, reader, record)
            elif "turn" in record.data:
                _add_turn(story, reader.reaction(record))
        except (BrainError, LookupError, TypeError, ValueError):
            continue  # The replay has listed it among the problems.
    return story


def _add_decision(story: Story, reader: Reader, record: Record) -> None:
    order, outcome = reader.decision(record)
    if isinstance(outcome, Cause) and story.decisions and story.decisions[-1].outcome == outcome:
        return  # A waiting robot asks again every second.
    situation = reader.situation(record)
    story.decisions.append(Decision(record.seq, situation, order, outcome))
    story.last_pose = situation.readings.pose
    if not story.charges:
        start = "" if isinstance(outcome, Cause) else outcome.start
        story.charges.append(Charge(start or "at the start", None, situation.readings.battery))


def _add_turn(story: Story, reaction: RecordedTurn) -> None:
    for command in reaction.commands:
        if isinstance(command, Ended) and command.mission.order.id == story.mission["id"]:
            story.mission = view(command.mission)  # The chain covers this, but not the shelf.
    mission, event = reaction.state.running, reaction.event
    if not (isinstance(event, Sensed) and mission and mission.plan):
        return
    story.last_pose = event.readings.pose or story.last_pose
    plan, battery = mission.plan, event.readings.battery
    kinds = [command.kind for command in reaction.commands if isinstance(command, Note)]
    if "arrival" in kinds:
        predicted = plan.levels[mission.leg] if plan.levels else None
        story.charges.append(Charge(plan.legs[mission.leg].place, predicted, battery))
    elif kinds:
        story.charges.append(Charge(f"on the way ({kinds[-1]})", None, battery))
