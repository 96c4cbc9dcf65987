"""`make shift`: a simulated day of jobs. It exits non-zero on a false report or a flat battery."""

from __future__ import annotations

import argparse
import logging
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from testbed.day.shift import Day
from worldbrain_ros.runtime.recording.replay import replay


def report(day: Day, replayed: Counter[str], megabytes: float) -> None:
    ended = [job for job in day.jobs.values() if job["ended_at"]]
    print("| Measure | Figure |\n|---|---|")
    for name in ("patrol", "delivery"):
        jobs = [job for job in ended if job["name"] == name]
        stops = [stop for job in jobs for stop in job["stops"]]
        print(f"| {name.capitalize()} jobs | {listed(job['state'] for job in jobs)} |")
        outcomes = (f"{stop['state']} {stop['code']}".strip() for stop in stops)
        print(f"| Their stops | {listed(outcomes)} |")
    print(f"| Still queued or under way | {len(day.jobs) - len(ended)} |")
    print(f"| Charging stops within jobs | {sum(len(job['charges']) for job in ended)} |")
    print(f"| Lowest true charge | {day.robot.lowest:.1f}% |")
    troubles = day.troubles + Counter({"failed dockings": day.robot.actor.failures})
    print(f"| Troubles | {listed(troubles.elements())} |")
    print(f"| A person was needed | {listed(code for _, code, _ in day.people)} |")
    print(f"| Records replayed | {listed(replayed.elements())} |")
    print(f"| State folder | {megabytes:.1f} MB |\n")
    print(
        "| eta_s of | Count | Median error | 90th percentile | Within 10% | Bias |\n"
        + "|---" * 6
        + "|"
    )
    for kind, errors in sorted(day.forecasts.errors.items()):
        median, high = np.percentile(sizes := np.abs(errors), [50, 90])
        shares = (
            f"{median:.1%} | {high:.1%} | {np.mean(sizes <= 0.1):.0%} | {np.median(errors):+.1%}"
        )
        print(f"| {kind} | {len(errors)} | {shares} |")
    print("\nEach time that a person was needed:")
    for at, code, reason in day.people:
        print(f"  {at // 3600:02.0f}:{at % 3600 // 60:02.0f} {code}: {reason}")
    for job in ended:
        if job["state"] != "succeeded":
            print(f"A {job['name']} job {job['state']} ({job['code']}): {job['reason']}")
    print(*day.wrong, sep="\n")


def listed(items: Iterable[str]) -> str:
    return ", ".join(f"{n:,} {name}" for name, n in Counter(items).most_common()) or "none"


def main() -> int:
    parser = argparse.ArgumentParser(prog="make shift", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--state", type=Path, help="a new folder in which to keep the journal")
    args = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        day = Day(args.seed, state := args.state or Path(scratch), args.hours)
        day.run()
        replayed = Counter(each.result for each in replay(day.robot.brain.runtime.storage.journal))
        day.robot.close()
        report(day, replayed, sum(file.stat().st_size for file in state.rglob("*")) / 1e6)
    return int(bool(day.wrong) or day.robot.lowest == 0 or set(replayed) != {"identical"})


if __name__ == "__main__":
    sys.exit(main())
