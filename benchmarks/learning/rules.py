"""Three rules planted in a log, and logs without any."""

from __future__ import annotations

import numpy as np

from benchmarks.learning.logs import log
from benchmarks.table import Row
from worldbrain_ros.core.insights.failure_rules import LEVEL, distil
from worldbrain_ros.core.learning.runs import Run

PLANTED = (
    ["edge is p3→p4", "occupancy >= 60"],
    ["edge is p7→p8", "time is 22:00-03:59"],
    ["battery < 20"],
)


def planted(run: Run) -> float:
    crowded = run.transition[0] == "p3" and run.occupancy >= 60
    night = run.transition[0] == "p7" and (run.hour >= 22 or run.hour < 4)
    return 0.8 if crowded or night else 0.5 if run.battery < 20 else 0.03


def recovery(logs: int, count: int) -> tuple[float, float]:
    """The share of planted rules found word for word, and the other rules given for each log."""
    found = [distil(log(planted, count, seed))["rules"] for seed in range(logs)]
    exact = sum(rule["when"] in PLANTED for rules in found for rule in rules)
    return exact / (logs * len(PLANTED)), (sum(map(len, found)) - exact) / logs


def on_noise(logs: int, count: int) -> float:
    results = (distil(log(lambda _: 0.15, count, seed)) for seed in range(logs))
    return float(np.mean([bool(result["rules"]) for result in results]))


def rows() -> list[Row]:
    table = []
    for count, target in ((1000, None), (5000, 10)):
        found, others = recovery(100, count)
        name = f"{count:,} runs: planted rules not found exactly"
        table += [
            Row(name, 100 * (1 - found), unit="%", under=target),
            Row("  other rules in a log", others, unit=""),
        ]
    noise = 100 * on_noise(500, 1000)
    return [*table, Row("noise: any rule", noise, 100 * LEVEL, "%", "claimed", within=1)]
