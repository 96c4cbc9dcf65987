"""The seeded sweep. Exits with 1 if robots that can see collide, or a mission ends wrongly."""

import argparse
import sys
from collections import Counter

from testbed.traffic.meeting import meet, pair
from testbed.traffic.scenes import SCENES
from worldbrain_ros import BrainError
from worldbrain_ros.sim.sight import SightSettings

VERDICTS = ("finished", "failed clearly", "wrong", "collided")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m testbed.traffic", description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="for each scene; default: 20")
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--scene", choices=SCENES, action="append", help="default: all")
    parser.add_argument("--margin", type=float, default=SightSettings().margin)
    parser.add_argument("--blind", action="store_true", help="the control: neither sees the other")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        sight = SightSettings.parse({"margin": args.margin} | ({"sight": 0} if args.blind else {}))
    except BrainError as error:
        parser.error(error.message)
    print("| Scene |", " | ".join(VERDICTS), "| least gap, m | longest, s | failures |")
    faults = 0
    for name in args.scene or SCENES:
        seeds = range(args.seed, args.seed + args.runs)
        runs = {seed: meet(SCENES[name], pair(seed), sight) for seed in seeds}
        counts = Counter(run.verdict for run in runs.values())
        codes = Counter(mission["code"] for run in runs.values() for mission in run.missions)
        failures = ", ".join(f"{n} {code}" for code, n in codes.items() if code != "arrived")
        gap = min(min(run.gaps) for run in runs.values())
        longest = max(run.seconds for run in runs.values())
        row = [name, *(counts[verdict] for verdict in VERDICTS), f"{gap:.2f}", f"{longest:.0f}"]
        print("|", " | ".join(map(str, [*row, failures])), "|", flush=True)
        bad = [seed for seed, run in runs.items() if run.verdict in VERDICTS[2:]]
        if bad and not args.blind:
            faults += len(bad)
            print(f"{name}: see seeds {bad}", file=sys.stderr)
    return int(faults > 0)


sys.exit(main())
