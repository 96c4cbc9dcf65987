"""`make revision-sample`: pins what this revision of the decision logic decides.

It runs the mission and job tests, and keeps a few calls of each planner and machine, of every kind
that they make. That includes reactions that a robot's journal leaves out, such as the last one
before an arrival, so that a moved threshold shows too.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, closing
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

from testbed.data import ROOT
from worldbrain_ros.core import revision
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.jobs.machine.step import step_job
from worldbrain_ros.core.jobs.planning.decide import plan_job
from worldbrain_ros.core.mission.machine import step
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.runtime.jobs import recorder as job_recorder
from worldbrain_ros.runtime.jobs import runner as job_runner
from worldbrain_ros.runtime.mission import runner
from worldbrain_ros.runtime.recording import jobs
from worldbrain_ros.runtime.recording.records import RecordedReaction, decision_data, reaction_data
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.database import Database

FOLDER = ROOT / "test" / "released" / "revisions"
_OF_EACH_KIND, _OF_EACH_JOB_KIND = 5, 2
_TESTS = [
    ROOT / "test" / folder for folder in ("missions", "promises", "jobs", "rules", "building")
]
_WATCHED = ((decide, runner), (step, runner), (plan_job, job_recorder), (step_job, job_runner))
_LEFT_OUT = _TESTS[1] / "test_campaign*.py"  # They are large, and break the logic on purpose.


def sample(number: int) -> Path:
    return FOLDER / f"{number}.jsonl.gz"


class Calls:
    """Stands in for the planners and machines, and keeps the first calls of each kind."""

    def __init__(self) -> None:
        self.decisions: list[tuple[Any, ...]] = []
        self.reactions: list[RecordedReaction] = []
        self.job_plans: list[tuple[Any, ...]] = []
        self.job_steps: list[jobs.JobStep] = []
        self._seen: Counter[Hashable] = Counter()
        self._previous: list[RecordedReaction] = []

    def decide(self, situation: Any, order: Any) -> Any:
        decision = decide(situation, order)
        sources = frozenset(rule.source for rule in situation.costs.rules)
        if self._is_new((sources, _shape(order), _shape(decision))):
            self.decisions.append((situation, order, decision))
        return decision

    def step(self, state: Any, event: Any, now: float, settings: Any) -> Any:
        after, commands = step(state, event, now, settings)
        reaction = RecordedReaction(state, event, now, settings, commands, after)
        codes = tuple(_codes((*commands, after.mission and after.mission.cause)))
        kinds = tuple(type(item) for item in (event, *commands))
        if self._is_new((kinds, codes, tuple(_changes(state, after)))):
            self.reactions += [*self._previous, reaction]
            self._previous = []
        else:
            self._previous = [reaction]
        return after, commands

    def plan_job(self, situation: Any, question: Any) -> Any:
        decision = plan_job(situation, question)
        answer = _shape(getattr(decision, "cause", decision))
        kind = question.spec.order, len(question.pending) > 12, _shape(question), answer
        if self._is_new(kind, _OF_EACH_JOB_KIND):
            self.job_plans.append((situation, question, decision))
        return decision

    def step_job(self, job: Any, event: Any, clock: Any, settings: Any) -> Any:
        after, commands = step_job(job, event, clock, settings)
        kinds = tuple(type(item) for item in (event, *commands))
        kind = (
            job.state,
            job.phase,
            kinds,
            tuple(_codes((after.cause,))),
            tuple(_changes(job, after)),
        )
        if self._is_new(kind, _OF_EACH_JOB_KIND):
            self.job_steps.append(jobs.JobStep(job, event, clock, settings, commands, after))
        return after, commands

    def _is_new(self, kind: Hashable, most: int = _OF_EACH_KIND) -> bool:
        self._seen[kind] += 1
        return self._seen[kind] <= most


def _portable(value: Any) -> Any:
    """A situation or a reaction, without the path of a test's actions file."""
    return replace(value, settings=value.settings.model_copy(update={"actions_file": ""}))


def _shape(value: Any) -> Hashable:
    """A refusal's code, or which fields are set."""
    if isinstance(value, Cause):
        return value.code
    return tuple(bool(getattr(value, field.name)) for field in fields(value))


def _codes(values: tuple[Any, ...]) -> Iterator[Hashable]:
    for value in values:
        if isinstance(cause := getattr(value, "cause", value), Cause):
            yield cause.code


def _changes(before: Any, after: Any) -> Iterator[str]:
    """The names of the fields that differ, down to the leg being driven."""
    for field in fields(before):
        then, now = getattr(before, field.name), getattr(after, field.name)
        if field.name in ("mission", "attempt", "stranded") and is_dataclass(then) and now:
            yield from _changes(then, now)
        elif then != now:
            yield field.name


def write(calls: Calls, file: Path) -> int:
    """Calls are made again here, to leave out any that a test had tampered with."""
    with closing(Database(None)) as db:
        storage = Storage(db)
        for situation, order, decision in calls.decisions:
            if decide(situation, order) == decision:
                data = decision_data(_portable(situation), order, decision, storage.journal)
                storage.record("decision", "test", "", data, when=0)
        for r in calls.reactions:
            if step(r.state, r.event, r.now, r.settings) == (r.next, r.commands):
                data = reaction_data(_portable(r), storage.journal)
                storage.record("reaction", "test", "", data, when=0)
        for situation, question, plan in calls.job_plans:
            data = jobs.plan_data(_portable(situation), question, plan, storage.journal)
            storage.record("job_plan", "test", "", data, when=0)
        for job_step in calls.job_steps:
            data = jobs.reaction_data(_portable(job_step), storage.journal)
            storage.record("job", "test", "", data, when=0)
        file.parent.mkdir(exist_ok=True)
        return storage.journal.export(file)


def main() -> str | None:
    file, calls = sample(revision.REVISION), Calls()
    if file.exists():
        return f"Revision {revision.REVISION} is pinned. Raise REVISION in core/revision.py first."
    with ExitStack() as patches:
        for function, user in _WATCHED:
            for module in (function.__module__, user.__name__):
                name = function.__name__
                patches.enter_context(patch(f"{module}.{name}", getattr(calls, name)))
        if pytest.main(["-q", *map(str, _TESTS), f"--ignore-glob={_LEFT_OUT}"]):
            return "The mission tests must pass first."
    print(f"Wrote {write(calls, file)} records to {file.relative_to(ROOT)}")
    return None


if __name__ == "__main__":
    sys.exit(main())
