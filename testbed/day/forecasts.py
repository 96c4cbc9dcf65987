"""Compares each `eta_s`, as it was first given, with the time that the thing then took."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

Json = dict[str, Any]
Key = tuple[str, str, str]  # the kind, the mission or job, and the stop


class Forecasts:
    """A job's clock runs only while it is `running`: its forecast leaves people and rivals out."""

    def __init__(self) -> None:
        self.errors: dict[str, list[float]] = defaultdict(list)  # as shares of the true time
        self._worked: Counter[str] = Counter()  # seconds, by job
        self._open: dict[Key, tuple[float, float]] = {}  # when given, and what
        self._disturbed: set[str] = set()  # rerouted, undocked again, paused or outranked

    def passes(self, job: str, seconds: float) -> None:
        self._worked[job] += seconds

    def see_mission(self, mission: Json, now: float) -> None:
        if mission["code"] not in ("", "arrived"):
            self._disturbed |= {mission["id"], mission["job"]}
        arrived = mission["state"] == "succeeded"
        self._see(("Missions", mission["id"], ""), now, mission["eta_s"], arrived)

    def see_job(self, job: Json) -> None:
        key, now = job["id"], self._worked[job["id"]]
        if job["state"] in ("queued", "paused"):
            self._disturbed.add(key)
        self._see(("Jobs", key, ""), now, job["eta_s"], job["state"] == "succeeded")
        for stop in job["stops"]:
            self._see(("Stops", key, stop["id"]), now, stop["eta_s"], stop["arrived_at"])

    def _see(self, key: Key, now: float, eta_s: float | None, over: object) -> None:
        if over and (given := self._open.pop(key, None)) and now - given[0] > 1:
            kinds = [key[0], *[f"{key[0]}, undisturbed"] * (key[1] not in self._disturbed)]
            for kind in kinds:
                self.errors[kind].append(given[1] / (now - given[0]) - 1)
        elif eta_s is not None and not over:
            self._open.setdefault(key, (now, eta_s))
