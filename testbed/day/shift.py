"""The day's work, what goes wrong in it, and the person who is called."""

from __future__ import annotations

import heapq
import math
import random
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timezone
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from testbed.day.forecasts import Forecasts
from testbed.day.site import AT, DOCKS, EDGES, Porter

Json = dict[str, Any]
HOUR = 3600.0
MIDNIGHT = datetime(2027, 1, 11, tzinfo=timezone.utc).timestamp()
DELIVERIES_AN_HOUR, BLOCKAGES_AN_HOUR = 1.5, 2.0
WARDS = sorted(set(AT) - set(DOCKS))


class Day:
    """The troubles fall at fixed shares of its length, so that a short day has them all."""

    def __init__(self, seed: int, state: Path, hours: float) -> None:
        self._rng, self._seconds = random.Random(seed), hours * HOUR
        self.robot, self.forecasts = Porter(state, MIDNIGHT, random.Random(seed)), Forecasts()
        self.jobs: dict[str, Json] = {}  # each as it was last seen
        self.people: list[tuple[float, str, str]] = []  # when, the code and the reason
        self.troubles: Counter[str] = Counter()
        self.wrong: list[str] = []  # what WorldBrain reported, and the truth denies
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._numbers, self._called, self._reached = count(), set(), set()
        self._seen: object = None

    def run(self) -> None:
        rng, robot = self._rng, self.robot
        patrol = [{"at": ward, "do": "photo", "optional": True} for ward in rng.sample(WARDS, 12)]
        self._submit(stops=patrol, order="best", name="patrol", repeat={"every_s": HOUR})
        for rate, act in ((DELIVERIES_AN_HOUR, self._deliver), (BLOCKAGES_AN_HOUR, self._block)):
            at = 0.0
            while (at := at + rng.expovariate(rate / HOUR)) < self._seconds:
                self._after(at, act)
        self._after(0.3 * self._seconds, partial(self._restart, True))
        self._after(0.5 * self._seconds, self._break_a_dock)
        self._after(0.7 * self._seconds, partial(self._restart, False))
        while robot.time < self._seconds:
            while self._events and self._events[0][0] <= robot.time:
                heapq.heappop(self._events)[-1]()
            working = self._working()
            robot.step(seconds := 0.2 if robot.runner.state.running else 1.0)
            if working:
                self.forecasts.passes(working, seconds)
            self._watch()

    def _working(self) -> str:
        job = self.robot.brain.runtime.jobs.active
        return job.id if job and job.state == "running" else ""

    def _after(self, seconds: float, act: Callable[[], object]) -> None:
        heapq.heappush(self._events, (self.robot.time + seconds, next(self._numbers), act))

    def _submit(self, **arguments: Any) -> None:
        job = self.robot.brain.call("submit_job", {"finish": "dock", **arguments})
        self.jobs[job["id"]] = job

    def _deliver(self) -> None:
        source, target = self._rng.sample(WARDS, 2)
        stops = [
            {"at": source, "do": "lid", "with": {"open": True}, "wait_s": 20},
            {"at": target, "do": "beep", "confirm": "Take the parcel."},
        ]
        self._submit(stops=stops, name="delivery", priority=self._rng.choice([0, 1]))

    def _block(self) -> None:
        """Something stands in a corridor, or now and then on a place, for up to 20 minutes."""
        a, b = (
            self._rng.choice(EDGES) if self._rng.random() < 0.8 else [self._rng.choice(WARDS)] * 2
        )
        spot, robot = ((AT[a][0] + AT[b][0]) / 2, (AT[a][1] + AT[b][1]) / 2), self.robot
        if math.dist(spot, robot.at) < 1.5:
            return
        self.troubles["blockages"] += 1
        robot.obstacles.append(spot)
        robot.show_obstacles()
        self._after(self._rng.uniform(10, 1200), partial(self._clear, spot))

    def _clear(self, spot: tuple[float, float]) -> None:
        self.robot.obstacles.remove(spot)
        self.robot.show_obstacles()

    def _restart(self, kill: bool) -> None:
        """The kill waits for a job to be under way, and the clean restart for none to be."""
        if kill != bool(self.robot.brain.runtime.jobs.active):
            self._after(37, partial(self._restart, kill))
            return
        self.troubles["kills" if kill else "clean restarts"] += 1
        self.robot.restart(kill)

    def _break_a_dock(self) -> None:
        """The next dock that the robot comes to, for an hour."""
        docker, mission = self.robot.actor, self.robot.runner.latest
        if mission and mission["phase"] == "driving" and mission["goal"] in DOCKS:
            docker.broken = mission["goal"]
            self.troubles["broken docks"] += 1
            self._after(HOUR, lambda: setattr(docker, "broken", ""))
        else:
            self._after(5, self._break_a_dock)

    def _watch(self) -> None:
        robot, runtime = self.robot, self.robot.brain.runtime
        for mission in filter(None, (robot.runner.previous, robot.runner.latest)):
            self.forecasts.see_mission(mission, robot.time)
        live = tuple(runtime.jobs.live.values())
        if live == self._seen:
            return
        known = [key for key, job in self.jobs.items() if not job["ended_at"]]
        self._seen = live
        for key in dict.fromkeys((*known, *(job.id for job in live))):
            self.jobs[key] = job = robot.brain.call("jobs", {"id": key})["job"]
            if job["started_at"] and job["cost"] is not None:
                self.forecasts.see_job(job)
            self._check_arrivals(job)
            if job["state"] in ("waiting", "paused") and key not in self._called:
                self._called.add(key)
                self.people.append((robot.time, job["code"], job["reason"]))
                self._after(self._rng.uniform(20, 300), partial(self._answer, key))

    def _check_arrivals(self, job: Json) -> None:
        for stop in job["stops"]:
            if stop["arrived_at"] and (job["id"], stop["id"]) not in self._reached:
                self._reached.add((job["id"], stop["id"]))
                if math.dist(self.robot.at, AT[stop["at"]]) > 0.3:
                    self.wrong.append(f"Job {job['id']} was not at {stop['at']}.")

    def _answer(self, key: str) -> None:
        self._called.discard(key)
        job = self.robot.brain.call("jobs", {"id": key})["job"]
        if job["code"] == "needs_confirmation":
            self.robot.brain.runtime.job_orders.press()
        elif job["needs_someone"]:
            verb = "resume" if job["state"] == "paused" or job["code"] == "not_charging" else "skip"
            self.robot.brain.call("control_job", {"id": key, "action": verb})
