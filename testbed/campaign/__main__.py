"""`make soak`: the campaign, and then the campaign with each guard switched off in turn.

It exits non-zero if a check fails, too few missions are done, or a missing guard goes unnoticed.
"""

from __future__ import annotations

import argparse
import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from testbed.campaign.guards import GUARDS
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
    guard = GUARDS[name]
    with guard.off():
        for count, seed in enumerate(seeds, start=1):
            if guard.check in dict(play(script := Script.draw(seed)).findings):
                return count * MISSIONS_PER_SHIFT, shrink(script, guard.check)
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


def report_guards(pool: ProcessPoolExecutor, seeds: range) -> bool:
    print("\n| Guard switched off | Caught within | Shrunk to |\n|---|---|---|")
    missed = 0
    for name, caught in zip(GUARDS, pool.map(partial(catch, seeds=seeds), GUARDS), strict=True):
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
    parser.add_argument("--only", choices=["campaign", "guards"])
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + max(1, args.missions // MISSIONS_PER_SHIFT))
    logging.disable()
    with ProcessPoolExecutor() as pool:
        sound = args.only == "guards" or report(list(pool.map(play_shift, seeds)))
        alert = args.only == "campaign" or report_guards(pool, seeds)
    return int(not (sound and alert))


if __name__ == "__main__":
    sys.exit(main())
