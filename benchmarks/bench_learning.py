"""Each learning method on a simulation whose truth is known, beside its baseline."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.graphs import roads
from benchmarks.learning import causes, occupancy_filter, reliability, risk, rules, similar, travel
from benchmarks.table import print_table
from testbed.data import data_folder
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.files import load_world


def warehouse() -> World:
    file = data_folder() / "nav2/warehouse.geojson"
    if file.is_file():
        return load_world(file)
    print(f"There is no {file}, so a generated road graph stands in for the warehouse.")
    return roads(96)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="such as risk or similar; default: all")
    parser.add_argument("--plot", metavar="PNG", type=Path, help="draw the learning curve")
    args = parser.parse_args()
    world = warehouse()
    methods = {
        "risk": lambda: risk.rows(world, args.plot),
        "travel": lambda: travel.rows(world),
        "belief": occupancy_filter.rows,
        "reliability": reliability.rows,
        "causes": causes.rows,
        "rules": rules.rows,
        "similar": lambda: similar.rows(world, roads(400)),
    }
    if unknown := set(args.methods) - set(methods):
        parser.error(f"no method {', '.join(sorted(unknown))}; there are {', '.join(methods)}")
    for name in args.methods or methods:
        print_table(f"Learning: {name}", methods[name]())


if __name__ == "__main__":
    main()
