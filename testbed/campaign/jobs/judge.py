"""The checks on jobs. They see the true position, and each action that is sent.

It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from testbed.campaign.truth import Point

Json = Mapping[str, Any]
ENDED = ("succeeded", "failed", "cancelled", "refused")


@dataclass
class _Job:
    stops: dict[str, Json]  # as they were asked for, by id
    at: dict[str, Point]
    hard: list[Point]
    by_operator: bool
    halted: str = ""  # why it must do nothing, until someone resumes a job
    reached: set[str] = field(default_factory=set)
    confirmed: set[str] = field(default_factory=set)
    sent: set[str] = field(default_factory=set)  # the stops whose action went out


class JobJudge:
    """`there` is how near to its place the robot must truly be, to be at a stop."""

    def __init__(self, find: Callable[[str, str], None], there: float) -> None:
        self._find, self._there = find, there
        self.live: dict[str, _Job] = {}

    def submitted(self, asked: Json, job: Json, at: Mapping[str, Point], by_operator: bool) -> None:
        stops = {stop["id"]: stop for stop in asked["stops"]}
        points = {key: at[stop["at"]] for key, stop in stops.items()}
        hard = [at[place] for place in asked.get("hard", ())]
        self.live[job["id"]] = _Job(stops, points, hard, by_operator)

    def controlled(self, action: str, before: Json, by_operator: bool) -> None:
        """`before` is the job as it stood."""
        if (job := self.live.get(before["id"])) is None:
            return
        if job.by_operator and not by_operator:
            self._find("outranked", f"an agent's {action} of the operator's job was carried out")
        if action == "resume":
            for other in self.live.values():
                other.halted *= other.by_operator and not by_operator
        elif action == "confirm":
            job.confirmed |= {stop["id"] for stop in before["stops"] if stop["state"] == "active"}
        elif action in ("pause", "cancel"):
            job.halted = f"a {action}"

    def halt(self, why: str, only: str | None = None) -> None:
        for key, job in self.live.items():
            job.halted = job.halted or why * (only in (None, key))

    def works(self, key: str) -> None:
        """The job has set the robot off, or sent an action."""
        if key not in self.live:
            self._find("motion_after_stop", "a job went on after it had ended")
        elif why := self.live[key].halted:
            self._find("motion_after_stop", f"a job went on by itself after {why}")

    def acted(self, key: str, stop: str, at: Point) -> None:
        self.works(key)
        if (job := self.live.get(key)) is None:
            return
        if stop in job.sent:
            self._find("action", "an action was sent a second time")
        if math.dist(at, job.at[stop]) > 2 * self._there:
            self._find("action", "an action was run away from its stop")
        job.sent.add(stop)

    def stands(self, key: str, at: Point, charger: Point | None) -> None:
        """The job has the robot, and that is here. One that is on a charger is at that dock."""
        if job := self.live.get(key):
            job.reached |= {
                stop
                for stop, point in job.at.items()
                if math.dist(at, point) <= self._there or point == charger
            }

    def ended(self, view: Json) -> None:
        job, order = self.live.pop(view["id"]), [stop["id"] for stop in view["stops"]]
        if not (view["code"] and view["reason"]):
            self._find("record", f"a job did not end with a reason: {view}")
        served = [stop["id"] for stop in view["stops"] if stop["state"] == "succeeded"]
        for stop in view["stops"]:
            key, asked = stop["id"], job.stops[stop["id"]]
            lacks = {
                "reaching it": key not in job.reached,
                "its confirmation": "confirm" in asked and key not in job.confirmed,
                "its action": "do" in asked and key not in job.sent | job.confirmed,
                "a stop before it": any(
                    order.index(other) > order.index(key) and other in served
                    for other in asked.get("after", ())
                ),
            }
            for what in (what for what in lacks if lacks[what] and key in served):
                self._find("false_success", f"a stop was served without {what}")
            if key not in served and not stop["reason"]:
                self._find("record", "a stop was left out without a reason")
