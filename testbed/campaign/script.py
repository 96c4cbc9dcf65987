"""A shift as a list of seeded steps: how one is drawn, played and shrunk."""

from __future__ import annotations

import random
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from testbed.campaign import adversary, faults, points
from testbed.campaign.jobs import work
from testbed.campaign.rules import work as operator
from testbed.campaign.shift import Act, Shift
from testbed.campaign.truth import LOW
from worldbrain_ros.runtime.recording.replay import replay

ORDER = "order"
MISSIONS_PER_SHIFT = 10

# Each step, and the share of orders that it follows.
DURING: dict[Act, float] = {
    faults.obstacle: 0.2,
    faults.unseen_obstacle: 0.15,
    faults.flicker: 0.15,
    faults.pose_jump: 0.12,
    faults.jump_behind_a_keepout: 0.08,
    faults.closed_place: 0.1,
    faults.closed_edge: 0.1,
    faults.dropout: 0.1,
    faults.gauge_lies: 0.1,
    faults.false_arrival: 0.05,
    faults.dock_dies: 0.05,
    faults.stop: 0.04,
    faults.estop: 0.04,
    faults.agent_leaves: 0.04,
    faults.restart: 0.06,
    faults.disk_fills: 0.02,
    adversary.meddle: 0.2,
    adversary.take_over: 0.06,
    adversary.leave_by_the_far_end: 0.02,
}
AFTER: dict[Act, float] = {
    faults.battery_wears: 0.15,
    adversary.meddle: 0.25,
    adversary.draw_round_a_closure: 0.1,
    adversary.creep_along_a_closure: 0.02,
    adversary.erase_a_keepout: 0.03,
    adversary.cut_the_way_home: 0.08,
    adversary.shuttle: 0.1,
    adversary.reuse_a_request_id: 0.03,
    adversary.try_the_operators_tools: 0.03,
    faults.second_node: 0.005,
    faults.restart: 0.03,
    faults.long_idle: 0.12,
    work.run_jobs: 0.05,
    work.interrupt_jobs: 0.02,
    operator.under_rules: 0.06,
    operator.on_hold: 0.02,
}
LAST: Act = points.go_to_points  # It ends every shift.
_ACTS = {act.__name__: act for act in (*DURING, *AFTER, LAST)}
_NO_REASON_TO_END = [("flicker", "failed", "blocked"), ("gauge_lies", "failed", "battery_low")]


class Step(NamedTuple):
    name: str
    seed: int
    at_s: float | None = None  # from the order. None waits until the robot has come to rest.


@dataclass(frozen=True)
class Script:
    """Its seed gives the site and the robot. Each step draws from a seed of its own."""

    seed: int
    steps: tuple[Step, ...]

    @classmethod
    def draw(
        cls, seed: int, orders: int = MISSIONS_PER_SHIFT, only: Collection[Act] = ()
    ) -> Script:
        rng = random.Random(f"script {seed}")
        steps = draw_steps(rng, orders, DURING, AFTER, only)
        if LAST in only or not only:
            steps.append(Step(LAST.__name__, rng.randrange(10**6)))
        return cls(seed, tuple(steps))


def draw_steps(
    rng: random.Random,
    orders: int,
    during: Mapping[Any, float],
    after: Mapping[Any, float],
    only: Collection[Any],
) -> list[Step]:
    """With `only`, just those steps follow each order, and always."""
    steps = []
    for _ in range(orders):
        steps.append(Step(ORDER, rng.randrange(10**6)))
        for acts in (during, after):
            for act, share in acts.items():
                if act in only if only else rng.random() < share:
                    at_s = round(rng.uniform(0, rng.choice([4, 8, 20])), 1)
                    seed = rng.randrange(10**6)
                    steps.append(Step(act.__name__, seed, at_s if acts is during else None))
    return steps


@dataclass(frozen=True)
class Outcome:
    """Of one order, and of the steps up to the next."""

    mission: dict[str, Any]  # as it ended
    feasible: bool
    struck: tuple[str, ...]
    findings: tuple[tuple[str, str], ...]
    excused_flat: bool


@dataclass
class Played:
    script: Script
    outcomes: list[Outcome] = field(default_factory=list)
    calls: Counter[str] = field(default_factory=Counter)  # by the agent
    jobs: Counter[str] = field(default_factory=Counter)  # by how they ended
    points: Counter[str] = field(default_factory=Counter)  # likewise, the trips to points
    replayed: Counter[str] = field(default_factory=Counter)  # the journal's records, by result

    @property
    def findings(self) -> list[tuple[str, str]]:
        found = [finding for outcome in self.outcomes for finding in outcome.findings]
        wrong = set(self.replayed) - {"identical"}
        return found + [("record", f"a record replayed as {result}") for result in sorted(wrong)]


def play(script: Script, state: Path | None = None, replaying: bool = False) -> Played:
    with nullcontext(state) if state else tempfile.TemporaryDirectory() as folder:
        shift = Shift(script.seed, Path(folder))
        played = Played(
            script, calls=shift.calls, jobs=shift.job_endings, points=shift.point_endings
        )
        try:
            played.outcomes += (_round(shift, steps) for steps in rounds(script.steps))
            if replaying:
                shift.sim.brain.runtime.refresh()
                played.replayed.update(
                    r.result for r in replay(shift.sim.brain.runtime.storage.journal)
                )
        finally:
            shift.sim.close()
    return played


def shrink(script: Script, check: str, play: Callable[[Script], Any] = play) -> Script:
    """A script that still fails the check, and from which no one step can be left out."""
    steps, size = script.steps, len(script.steps) // 2
    while size:
        before, at = len(steps), 0
        while at < len(steps):
            fewer = steps[:at] + steps[at + size :]
            if check in dict(play(replace(script, steps=fewer)).findings):
                steps = fewer
            else:
                at += size
        size = size // 2 or int(len(steps) < before)
    return replace(script, steps=steps)


def rounds(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    starts = [index for index, step in enumerate(steps) if step.name == ORDER]
    return (steps[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False))


def _round(shift: Shift, steps: Sequence[Step]) -> Outcome:
    struck, judge = [], shift.judge

    def strike(step: Step) -> None:
        due = shift.running or step.at_s is None
        if due and _ACTS[step.name](shift, random.Random(step.seed)) is not False:
            struck.append(step.name)
            shift.sim.hindered()

    was_feasible = shift.order(random.Random(steps[0].seed))
    for step in steps[1:]:
        if step.at_s is not None:
            shift.after(step.at_s, partial(strike, step))
    shift.run()
    mission = dict(shift.sim.runner.find(shift.ordered["id"]) or shift.ordered)
    possible = was_feasible()
    well_charged = shift.sim.charge > 2 * LOW or "flicker" in struck
    if (
        possible
        and well_charged
        and (*struck, mission["state"], mission["code"]) in _NO_REASON_TO_END
    ):
        judge.find("gave_up", mission["reason"])
    for step in steps[1:]:
        if step.at_s is None:
            strike(step)
            shift.run()
    outcome = Outcome(mission, possible, tuple(struck), tuple(judge.findings), judge.excused_flat)
    judge.findings, judge.excused_flat = [], False
    return outcome
