"""`make soak-dds`: missions back to back, four clients calling, and the bridge restarting.

It exits non-zero if a request is lost or a mission does not succeed.
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import anyio
import numpy as np
import psutil
from mcp import Client, StdioServerParameters

from benchmarks.table import Row, print_table
from testbed.data import ROOT
from testbed.isolation import isolated
from testbed.probe import CallError, Probe
from testbed.rig import Rig

WORLD = ROOT / "config" / "worlds" / "warehouse.yaml"
GOALS = ("AISLE_1", "SHIPPING", "NORTH_2", "CHARGE")
FLAT = 1.25  # the last third against the first, within which a figure counts as flat


class Soak:
    def __init__(self, rig: Rig, seconds: float) -> None:
        self.rig, self.end = rig, time.monotonic() + seconds
        self.latencies: list[float] = []
        self.memory: list[float] = []
        self.failures: list[str] = []
        self.missions = self.bridges = 0

    def repeat(self, action: Callable[[], None], pause_s: float = 0.0) -> None:
        while time.monotonic() < self.end:
            try:
                action()
            except (CallError, TimeoutError, AssertionError) as error:
                self.failures.append(repr(error))
            time.sleep(pause_s)

    def client(self, seed: int) -> None:
        rng = random.Random(seed)

        def ask() -> None:
            tool = rng.choice(["reason", "reason", "status", "audit", "knowledge_query"])
            arguments = {"goal": rng.choice(GOALS)} if tool in ("reason", "audit") else {}
            began = time.perf_counter()
            probe.call(tool, **arguments)
            self.latencies.append(1000 * (time.perf_counter() - began))

        with closing(Probe(self.rig.namespace)) as probe:
            self.repeat(ask, 0.05)

    def driver(self) -> None:
        goals = itertools.cycle(GOALS)

        def drive() -> None:
            mission = self.rig.probe.call("execute", goal=next(goals), wait_s=50)
            assert mission["state"] == "succeeded", mission
            self.missions += 1

        self.repeat(drive)

    def bridge(self) -> None:
        words = ["mcp", "--ros", "--namespace", self.rig.namespace]
        server = StdioServerParameters(command="worldbrain", args=words, env=dict(os.environ))

        async def session() -> None:
            async with Client(server, read_timeout_seconds=60) as client:
                results = [await client.call_tool("reason", {"goal": goal}) for goal in GOALS]
            self.failures += [str(result.content) for result in results if result.is_error]
            self.bridges += 1

        self.repeat(lambda: anyio.run(session), 2.0)

    def gauge(self) -> None:
        node = psutil.Process(self.rig.processes["worldbrain_node"].pid)
        self.repeat(lambda: self.memory.append(node.memory_info().rss / 1e6), 1.0)


def thirds(measure: str, values: list[float], percentile: int, unit: str, within: float) -> Row:
    first, _, last = (np.percentile(part, percentile) for part in np.array_split(values, 3))
    return Row(f"{measure}, last third", last, first, unit, "first third", within=within)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-dds")
    parser.add_argument("--seconds", type=float, default=600.0)
    seconds = parser.parse_args().seconds
    with isolated(), tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        rig.start_robot({"world": WORLD}, sim={"percent_per_metre": 0.02})
        soak = Soak(rig, seconds)
        with ThreadPoolExecutor(7) as pool:
            jobs = [pool.submit(job) for job in (soak.driver, soak.bridge, soak.gauge)]
            jobs += [pool.submit(soak.client, seed) for seed in range(4)]
        for job in jobs:
            job.result()
    print_table(
        f"{seconds:g} s: {soak.missions} missions, {len(soak.latencies):,} requests, "
        f"{soak.bridges} bridges",
        [
            Row("Lost requests and failed missions", len(soak.failures), unit="", under=1),
            thirds("Node memory", soak.memory, 50, "MB", 1.05),
            thirds("Median latency", soak.latencies, 50, "ms", FLAT),
            thirds("99th percentile latency", soak.latencies, 99, "ms", FLAT),
        ],
    )
    print(*soak.failures[:10], sep="\n")
    return 1 if soak.failures else 0


if __name__ == "__main__":
    sys.exit(main())
