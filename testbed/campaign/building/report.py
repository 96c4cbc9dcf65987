"""The building's part of `make soak`: its shifts, played and summed up."""

from __future__ import annotations

import logging
from collections import Counter

from testbed.campaign.building.judge import CHECKS, EXCUSES
from testbed.campaign.building.script import Played, draw, play
from testbed.campaign.script import shrink

_MOST_EXCUSED = 0.01  # of the sills that are passed
_REPLAYED = 5  # one shift in this many has its journal replayed
_MOST_SHRUNK = 5


def play_shift(seed: int) -> Played:
    logging.disable()
    return play(draw(seed), replaying=seed % _REPLAYED == 0)


def report(shifts: list[Played]) -> bool:
    counts = sum((shift.counts for shift in shifts), Counter())
    failed = [(shift.script, *found) for shift in shifts for found in shift.findings]
    print(f"\n{counts['orders']:,} orders in buildings\n\n| Measure | Figure |\n|---|---|")
    for check, title in CHECKS.items():
        print(f"| {title} | {sum(found[1] == check for found in failed)} |")
    for excuse, title in EXCUSES.items():
        print(f"| Excused: {title} | {counts[excuse]} |")
    struck = sum((shift.struck for shift in shifts), Counter())
    for title, some in (("\nCounts", counts), ("Steps that struck", struck)):
        print(f"{title}: {', '.join(f'{name} {n:,}' for name, n in some.most_common())}.")
    for index, (script, check, what) in enumerate(failed):
        print(f"Building shift {script.seed}: {check}: {what}", flush=True)
        if index < _MOST_SHRUNK:
            print(f"  play({shrink(script, check, play)})")
    excused = sum(counts[excuse] for excuse in EXCUSES)
    return not failed and excused <= _MOST_EXCUSED * counts["sills passed"]
