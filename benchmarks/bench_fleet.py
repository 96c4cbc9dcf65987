"""Ten simulated robots under one stand-in master, on a real Mosquitto. See docs/fleet-scale.md.

Usage: python -m benchmarks.bench_fleet [ROBOTS]
"""

import itertools
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.fleet_site import EDGES, Robot, Site
from benchmarks.table import Row, print_table

ROBOTS = 10
ALONE_S, TOGETHER_S, BUSY_S, IDLE_S = 30, 20, 30, 9
TRIALS = (Robot.cancel, *(Robot.execute, Robot.short_order) * 3)
TIMED = {
    "order": "order to first cmd_vel",
    "execute": "execute to first cmd_vel",
    "acknowledge": "order or update to its state",
    "cancel": "cancelOrder to zero cmd_vel",
}
Times = dict[str, list[float]]


def drive(site: Site, trials: Sequence[Callable[[Robot], None]], seconds: float) -> Times:
    """Each robot goes through the trials at least once, and on until the time is up."""
    end = time.monotonic() + seconds

    def work(robot: Robot) -> None:
        robot.times.clear()
        for done, trial in enumerate(itertools.cycle(trials)):
            if done >= len(trials) and time.monotonic() > end:
                return
            trial(robot)

    with ThreadPoolExecutor(len(site.robots)) as threads:
        list(threads.map(work, site.robots.values()))
    times: Times = defaultdict(list)
    for robot in site.robots.values():
        for what, each in robot.times.items():
            times[what] += each
    return times


def latencies(times: Times) -> Iterator[Row]:
    for what, title in TIMED.items():
        if not (each := times.get(what)):
            continue
        median, *tails = np.percentile(each, (50, 95, 99, 100))
        baseline = np.median(times["execute"]) if what == "order" and "execute" in times else None
        yield Row(f"{title}: median of {len(each)}", median, baseline, against="execute")
        for name, tail in zip(("95th percentile", "99th percentile", "worst"), tails, strict=True):
            yield Row(f"  {name}", tail)


class Meter:
    """What the processes and the broker's traffic have cost since it was made."""

    def __init__(self, site: Site) -> None:
        self._site, self._began = site, time.monotonic()
        self._processes = defaultdict(list, mosquitto=[psutil.Process(site.broker.process.pid)])
        for robot in site.robots.values():
            for name, process in robot.rig.processes.items():
                self._processes[name].append(psutil.Process(process.pid))
        for process in itertools.chain(*self._processes.values()):
            process.cpu_percent()
        psutil.cpu_percent()
        site.messages.clear()
        site.payload.clear()

    def read(self) -> list[Row]:
        robot_seconds = len(self._site.robots) * (time.monotonic() - self._began)
        messages, payload = self._site.messages.copy(), self._site.payload.copy()
        rows = [Row(f"CPU of all {os.cpu_count()} cores", psutil.cpu_percent(), unit="%")]
        for name, processes in self._processes.items():
            cpu = np.mean([each.cpu_percent() for each in processes])
            memory = max(each.memory_info().rss for each in processes) / 1e6
            target = 150 if name == "worldbrain_node" else None
            rows.append(Row(f"{name}: CPU of one core, mean", cpu, unit="%"))
            rows.append(Row(f"{name}: RSS, largest", memory, unit="MB", under=target))
        for topic, count in sorted(messages.items()):
            rows.append(Row(f"{topic}: messages per robot", count / robot_seconds, unit="/s"))
            rows.append(Row(f"{topic}: mean payload", payload[topic] / count, unit="B"))
        rows.append(Row("all messages per robot", messages.total() / robot_seconds, unit="/s"))
        return [*rows, Row("all payload per robot", payload.total() / robot_seconds, unit="B/s")]


def busy(site: Site) -> list[Row]:
    def journals() -> int:
        return sum(robot.journal_bytes() for robot in site.robots.values())

    before, meter = journals(), Meter(site)
    times = drive(site, [Robot.order_with_updates], BUSY_S)
    costs, orders = meter.read(), len(times["order"])
    return [
        Row("orders, each of which ended at its last node", orders, unit=""),
        *latencies(times),
        *costs,
        Row("journal per order", (journals() - before) / orders, unit="B"),
    ]


def main(robots: int) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.grow_to(1)
        print_table("One robot alone", latencies(drive(site, TRIALS, ALONE_S)))
        site.grow_to(robots)
        meter = Meter(site)
        time.sleep(IDLE_S)
        print_table(f"{robots} robots, idle", meter.read())
        print_table(f"{robots} robots, the same trials", latencies(drive(site, TRIALS, TOGETHER_S)))
        print_table(f"{robots} robots, on orders of {EDGES} edges with updates", busy(site))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROBOTS)
