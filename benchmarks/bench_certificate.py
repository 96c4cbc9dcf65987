"""What it costs to certify a plan that is driven, beside the rest of the decision."""

from __future__ import annotations

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import closing

from benchmarks.graphs import lattice
from benchmarks.table import Row, print_table
from worldbrain_ros.core.planning.certificates import certified
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.sim.simulation import Simulation

ORDERS = 9
ENDLESS_BATTERY = {"battery.percent_per_metre": 0, "battery.percent_per_minute": 0}


def measure(places: int) -> Iterator[Row]:
    world, rng = lattice(places), random.Random(0)
    deciding, certifying, sizes = [], [], []
    with closing(Simulation(world, settings=ENDLESS_BATTERY)) as sim:
        situation = sim.brain.runtime.situation()
        situation.costs.router.warm_up()
        for goal in rng.sample(range(1, len(world.places)), ORDERS):
            order = Order("bench", world.places[goal])
            began = time.perf_counter()
            plan = decide(situation, order)
            decided = time.perf_counter()
            if not isinstance(plan, Plan):
                raise SystemExit(f"No plan: {plan}")
            plan = certified(situation, order, [[goal]], plan, "cost")
            certifying.append(1000 * (time.perf_counter() - decided))
            deciding.append(1000 * (decided - began))
            sizes.append(len(plan.certificate["potentials"][0]) / 1000)
    label, median = f"{len(world.places):,} places", statistics.median
    yield Row(f"{label}: certify and check", median(certifying), median(deciding), "ms", "decide")
    yield Row(f"{label}: certificate", median(sizes), unit="kB")


if __name__ == "__main__":
    rows = [row for places in (100, 10_000, 90_000, 1_000_000) for row in measure(places)]
    print_table(f"Certificates, median of {ORDERS} orders from a corner of a grid", rows)
