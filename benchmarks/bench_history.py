"""How fast a state folder grows, and calls with 100,000 missions stored beside those with 100."""

import itertools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.table import Row, print_table
from testbed.disk.scenes import BLOCKED, DAY_TARGET, MISSION_TARGET, MISSIONS, WAREHOUSE
from worldbrain_ros.sim.simulation import Simulation

DRIVEN, FEW, MANY, REPEATS = 20, 100, 100_000, 200
AS_FAST = 1.25  # the noise of this method
BLOCKED_S = 1800


def growth() -> Iterator[Row]:
    for name, missions in MISSIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            size = missions.bytes_each(Path(folder)) / 1e3
        yield Row(f"Ten edges in {name}", size, unit="kB", under=MISSION_TARGET / 1e3)
    for name, blocked in BLOCKED.items():
        with tempfile.TemporaryDirectory() as folder:
            size = blocked.bytes_a_day(Path(folder), BLOCKED_S) / 1e6
        yield Row(f"A day blocked by {name}", size, unit="MB", under=DAY_TARGET / 1e6)


def fill(folder: Path, missions: int) -> None:
    """Drive some missions, then store copies of them, of their runs and of their outcomes."""
    with closing(Simulation(WAREHOUSE, folder)) as sim:
        for goal in ["AISLE_1", "CHARGE"] * (DRIVEN // 2):
            sim.brain.call("execute", {"goal": goal})
            sim.run_until_idle()
        storage, name = sim.brain.runtime.storage, sim.brain.runtime.world.name
        driven, _ = storage.missions.ended_since(name, 0)
        runs = itertools.cycle(storage.runs.read(name, 1000))
        for batch in range(DRIVEN, missions, 1000):
            with storage.write():
                for number in range(batch, min(batch + 1000, missions)):
                    copy = driven[number % DRIVEN] | {
                        "id": f"m{number}",
                        "request_id": f"r{number}",
                    }
                    storage.missions.save(name, copy)
                    storage.runs.add(name, next(runs))
                    storage.runs.add(name, next(runs))
                    storage.record("outcome", "robot", copy["reason"], {}, copy["id"])
            storage.journal.settle()


def calls(sim: Simulation) -> dict[str, Callable[[], object]]:
    call, ids = sim.brain.call, itertools.count()

    def start_and_stop() -> None:
        assert (
            call("execute", {"goal": "PACKING", "request_id": f"new{next(ids)}"})["state"]
            == "running"
        )
        call("stop")

    return {
        "status": lambda: call("status"),
        "reason": lambda: call("reason", {"goal": "PACKING"}),
        "knowledge_query": lambda: call("knowledge_query"),
        "history": lambda: call("history"),
        "learn": lambda: call("learn", {"path": ["CHARGE", "RECEIVING"], "success": True}),
        "execute and stop": start_and_stop,
    }


def main() -> None:
    print_table("Growth of the state folder", growth())
    with tempfile.TemporaryDirectory() as folder:
        for count in (MANY, FEW):
            fill(Path(folder, str(count)), count)
        with (
            closing(Simulation(WAREHOUSE, Path(folder, str(MANY)))) as many,
            closing(Simulation(WAREHOUSE, Path(folder, str(FEW)))) as few,
        ):
            rows, both = [], (calls(many), calls(few))
            for name in both[0]:
                times: tuple[list[float], list[float]] = [], []
                for _, (side, took) in itertools.product(
                    range(REPEATS), zip(both, times, strict=True)
                ):
                    began = time.perf_counter()
                    side[name]()
                    took.append(1000 * (time.perf_counter() - began))
                rows.append(
                    Row(name, *map(statistics.median, times), against=f"with {FEW}", within=AS_FAST)
                )
    print_table(f"Median call with {MANY:,} missions stored", rows)


if __name__ == "__main__":
    main()
