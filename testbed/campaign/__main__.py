"""`make soak`: the campaign, its shifts in buildings, and both with each guard off in turn.

It exits non-zero if a check fails, too few missions are done, or a missing guard goes unnoticed.
"""

from __future__ import annotations

import argparse
import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from testbed.campaign.building import report as building_report
from testbed.campaign.building import script as building
from testbed.campaign.guards import BUILDING_GUARDS, GUARDS
from testbed.campaign.judge import CHECKS
from testbed.campaign.script import MISSIONS_PER_SHIFT, Played, Script, play, shrink

LEAST_DONE = 0.97  # of the feasible missions
_REPLAYED = 10  # one shift in this many has its journal replayed
_MOST_SHRUNK = 5


def play_shift(seed: int) -> Played:
    logging.disable()
    return play(Script.draw(seed), replaying=seed % _REPLAYED == 0)


def catch(name: str, seeds: range) -> tuple[int, Script] | None:
    """Without that guard: the missions until its check failed, and the failure, shrunk."""
    logging.disable()
    guard, draw, plays, orders = (
        (GUARDS[name], Script.draw, play, MISSIONS_PER_SHIFT)
        if name in GUARDS
        else (BUILDING_GUARDS[name], building.draw, building.play, building.ORDERS_PER_SHIFT)
    )
    with guard.off():
        for count, seed in enumerate(seeds, start=1):
            if guard.check in dict(plays(script := draw(seed)).findings):
                return count * orders, shrink(script, guard.check, plays)
    return None


def report(shifts: list[Played]) -> bool:
    outcomes = [outcome for shift in shifts for outcome in shift.outcomes]
    feasible = [outcome.mission for outcome in outcomes if outcome.feasible]
    missed = Counter(f"{m['state']} ({m['code']})" for m in feasible if m["state"] != "succeeded")
    failed = [(shift.script, *found) for shift in shifts for found in shift.findings]
    done = len(feasible) - missed.total()
    print(f"\n{len(outcomes):,} missions\n\n| Measure | Figure |\n|---|---|")
    for check, title in CHECKS.items():
        print(f"| {title} | {sum(found[1] == check for found in failed)} |")
    print(f"| Flat batteries that are excused | {sum(o.excused_flat for o in outcomes)} |")
    print(
        f"| Feasible missions done | {done:,} of {len(feasible):,}, {done / len(feasible):.1%} |\n"
    )
    for title, counts in (
        ("Feasible, but not done", missed),
        ("Steps that struck", Counter(step for outcome in outcomes for step in outcome.struck)),
        ("The agent's calls", sum((shift.calls for shift in shifts), Counter())),
        ("Jobs", sum((shift.jobs for shift in shifts), Counter())),
        ("Trips to points", sum((shift.points for shift in shifts), Counter())),
        ("Records replayed", sum((shift.replayed for shift in shifts), Counter())),
    ):
        print(f"{title}: {', '.join(f'{name} {n:,}' for name, n in counts.most_common())}.")
    for index, (script, check, what) in enumerate(failed):
        print(f"Shift {script.seed}: {check}: {what}", flush=True)
        if index < _MOST_SHRUNK:
            print(f"  play({shrink(script, check)})")
    return not failed and done >= LEAST_DONE * len(feasible)


def report_guards(pool: ProcessPoolExecutor, seeds: range, names: list[str]) -> bool:
    print("\n| Guard switched off | Caught within | Shrunk to |\n|---|---|---|")
    missed = 0
    for name, caught in zip(names, pool.map(partial(catch, seeds=seeds), names), strict=True):
        missed += caught is None
        steps = ", ".join(step.name for step in caught[1].steps) if caught else ""
        print(
            f"| {name} | {f'{caught[0]} missions' if caught else 'MISSED'} | {steps} |", flush=True
        )
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--missions", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first shift")
    parser.add_argument("--buildings", type=int, default=400, help="how many shifts in one")
    parser.add_argument("--only", choices=["campaign", "building", "guards", "building-guards"])
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + max(1, args.missions // MISSIONS_PER_SHIFT))
    logging.disable()
    with ProcessPoolExecutor() as pool:
        buildings = range(args.seed, args.seed + args.buildings)
        parts = {
            "campaign": lambda: report(list(pool.map(play_shift, seeds))),
            "building": lambda: building_report.report(
                list(pool.map(building_report.play_shift, buildings))
            ),
            "guards": lambda: report_guards(pool, seeds, list(GUARDS)),
            "building-guards": lambda: report_guards(pool, buildings, list(BUILDING_GUARDS)),
        }
        passed = [run() for name, run in parts.items() if args.only in (None, name)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
