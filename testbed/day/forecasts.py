"""Compares each `eta_s`, as it was first given, with the time that the thing then took."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

Json = dict[str, Any]


class Forecasts:
    """A job's clock runs only while it is `running`: its forecast leaves people and rivals out."""

    def __init__(self) -> None:
        self.errors: dict[str, list[float]] = defaultdict(list)  # as shares of the true time
        self._worked: Counter[str] = Counter()  # seconds, by job
        self._open: dict[tuple[str, str], tuple[float, float]] = {}  # when given, and what

    def passes(self, job: str, seconds: float) -> None:
        self._worked[job] += seconds

    def see_mission(self, mission: Json, now: float) -> None:
        self._see("Missions", mission["id"], now, mission["eta_s"], mission["state"] == "succeeded")

    def see_job(self, job: Json) -> None:
        now = self._worked[job["id"]]
        self._see("Jobs", job["id"], now, job["eta_s"], job["state"] == "succeeded")
        for stop in job["stops"]:
            self._see("Stops", job["id"] + stop["id"], now, stop["eta_s"], stop["arrived_at"])

    def _see(self, kind: str, key: str, now: float, eta_s: float | None, over: object) -> None:
        if over and (given := self._open.pop((kind, key), None)) and now - given[0] > 1:
            self.errors[kind].append(given[1] / (now - given[0]) - 1)
        elif eta_s is not None and not over:
            self._open.setdefault((kind, key), (now, eta_s))
