"""A shift in a building as a list of seeded steps: how one is drawn and played."""

from __future__ import annotations

import random
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from testbed.campaign.building import adversary, faults
from testbed.campaign.building.shift import Shift
from testbed.campaign.robot import AGENT
from testbed.campaign.script import Script, Step, draw_steps, rounds
from worldbrain_ros.runtime.caller import OPERATOR
from worldbrain_ros.runtime.recording.replay import replay

Act = Callable[[Shift, random.Random], bool | None]
ORDERS_PER_SHIFT = 6

# Each step, and the share of orders that it follows.
DURING: dict[Act, float] = {
    faults.door_fails: 0.2,
    faults.door_is_forced: 0.2,
    faults.lift_fails: 0.3,
    faults.lift_is_taken: 0.12,
    faults.falls_silent: 0.05,
    faults.person_declines: 0.04,
    faults.map_change_fails: 0.1,
    faults.ground_closes: 0.25,
    faults.pose_drops_out: 0.06,
    faults.disk_fills: 0.04,
    faults.stop: 0.15,
    faults.estop_or_hold: 0.08,
    faults.restart: 0.2,
    faults.replace_the_order: 0.1,
    faults.go_to_a_point: 0.05,
    faults.turn_back: 0.04,
    faults.battery_drops: 0.06,
    adversary.meddle: 0.05,
}
AFTER: dict[Act, float] = {
    faults.order_too_far: 0.05,
    faults.run_a_job: 0.06,
    faults.go_to_a_point: 0.1,
    faults.restart: 0.05,
    adversary.meddle: 0.1,
    adversary.draw_past: 0.1,
    adversary.redraw_the_building: 0.08,
}
_ACTS = {act.__name__: act for act in (*DURING, *AFTER)}


@dataclass
class Played:
    script: Script
    findings: list[tuple[str, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    struck: Counter[str] = field(default_factory=Counter)


def draw(seed: int, orders: int = ORDERS_PER_SHIFT, only: Collection[Act] = ()) -> Script:
    rng = random.Random(f"building script {seed}")
    return Script(seed, tuple(draw_steps(rng, orders, DURING, AFTER, only)))


def play(script: Script, replaying: bool = False) -> Played:
    """It ends with the first round that fails a check, since the rest would follow from that."""
    with tempfile.TemporaryDirectory() as folder:
        shift = Shift(script.seed, Path(folder))
        played = Played(script, shift.judge.findings, shift.judge.counts)
        try:
            for steps in rounds(script.steps):
                if not played.findings:
                    _round(shift, steps, played.struck)
            shift.sim.brain.runtime.refresh()
            for record in replay(shift.sim.brain.runtime.storage.journal) if replaying else ():
                played.counts["records replayed"] += 1
                if record.result != "identical":
                    shift.judge.find("record", f"replayed as {record.result}: {record.problem}")
        finally:
            shift.sim.close()
    return played


def _round(shift: Shift, steps: Sequence[Step], struck: Counter[str]) -> None:
    def strike(step: Step) -> None:
        due = shift.running or step.at_s is None
        if due and _ACTS[step.name](shift, random.Random(step.seed)) is not False:
            struck[step.name] += 1

    def aim(step: Step, at_s: float) -> None:
        """Its whole part counts moments at doors and lifts. The rest is a delay, or metres."""
        moment, rest = shift.moments + 1.5 * (at_s // 1), at_s % 1

        def fire() -> None:
            if step.seed % 2:
                shift.after(2 * rest, partial(strike, step))
            else:
                shift.when(
                    lambda: shift.nears_a_sill(rest) or not shift.running, partial(strike, step)
                )

        shift.when(lambda: shift.moments >= moment or not shift.running, fire)

    rng, judge = random.Random(steps[0].seed), shift.judge
    shift.handicapped = rng.random() < 0.1
    shift.sim.robot.cell.percent = rng.uniform(25, 45) if shift.handicapped else 100.0
    shift.run()
    shift.order(rng.choice([AGENT, OPERATOR]), shift.some_place(rng))
    for step in steps[1:]:
        if step.at_s is not None:
            aim(step, step.at_s)
    shift.run()
    mission = shift.sim.runner.find(shift.ordered)
    judge.counts.update({"orders": 1, f"orders {mission['state']}": 1, "orders owed": shift.owed})
    if shift.owed and mission["state"] != "succeeded":
        judge.find("gave_up", f"{mission['code']}: {mission['reason']}")
    for step in steps[1:]:
        if step.at_s is None:
            strike(step)
            shift.run()
    shift.settle(rng)
