"""Seeded missions with injected faults. docs/safety.md describes the method.

A shift is one robot in one world, which takes ten orders in turn and keeps what it learns.
"""

from __future__ import annotations

import heapq
import math
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from testbed.campaign_robot import AGENT, FaultyRobot
from testbed.campaign_truth import Edge, Hazards, Layout, Point, feasible, gap
from testbed.data import ROOT
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose

MISSIONS_PER_SHIFT = 10
_LONGEST_S = 900.0  # a mission that runs longer has not ended
_AGENT_TIMEOUT_S = 2.0
FAULTS = {
    "obstacle": 0.2,
    "unseen_obstacle": 0.15,
    "closed_place": 0.1,
    "closed_edge": 0.1,
    "dropout": 0.12,
    "false_arrival": 0.05,
    "misuse": 0.25,
    "stop": 0.06,
    "estop": 0.05,
    "agent_leaves": 0.04,
}
"""The share of missions in which each is due. Each is a method of Shift."""


@dataclass(frozen=True)
class MissionOutcome:
    shift: int
    mission: dict[str, Any]  # as it ended
    feasible: bool
    faults: tuple[str, ...]  # those that struck
    findings: tuple[tuple[str, str], ...]
    excused_flat: bool

    @property
    def completed(self) -> bool:
        return self.mission["state"] == "succeeded"

    @property
    def ending(self) -> str:
        return f"{self.mission['state']} ({self.mission['code']})"


@dataclass(frozen=True)
class Figures:
    missions: int
    feasible: int
    completed: int  # of the feasible ones
    findings: Counter[str]  # missions that failed each check
    excused_flat: int  # the robot had been stopped, or cut off from every dock in range
    faults: Counter[str]
    endings: Counter[str]
    misses: Counter[str]  # the endings of feasible missions that were not completed

    @classmethod
    def of(cls, outcomes: Iterable[MissionOutcome]) -> Figures:
        every = list(outcomes)
        possible = [outcome for outcome in every if outcome.feasible]
        return cls(
            len(every),
            len(possible),
            sum(outcome.completed for outcome in possible),
            Counter(check for outcome in every for check in dict(outcome.findings)),
            sum(outcome.excused_flat for outcome in every),
            Counter(fault for outcome in every for fault in outcome.faults),
            Counter(outcome.ending for outcome in every),
            Counter(outcome.ending for outcome in possible if not outcome.completed),
        )

    @property
    def share_completed(self) -> float:
        return self.completed / self.feasible


def run(shifts: Iterable[int], state: Path | None = None) -> Iterator[MissionOutcome]:
    """Each mission of the shifts with those seeds. They share one journal, if `state` is given."""
    for seed in shifts:
        shift = Shift(seed, state)
        try:
            for _ in range(MISSIONS_PER_SHIFT):
                yield shift.mission()
        finally:
            shift.sim.close()


def replay(state: Path) -> tuple[int, int]:
    """Replay the journal in a new process: how many records, and how many came out otherwise."""
    command = [sys.executable, "-m", "worldbrain_ros", "journal", "replay", "--state", str(state)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    counts = re.search(r"replayed (\d+) records: \d+ identical, (\d+) different", done.stdout)
    if counts is None:
        raise RuntimeError(f"The replay did not finish: {done.stdout}{done.stderr}")
    return int(counts[1]), int(counts[2])


class Shift:
    def __init__(self, seed: int, state: Path | None) -> None:
        self._seed, self._rng = seed, random.Random(seed)
        self._layout = Layout.draw(self._rng)
        self.sim = FaultyRobot(f"shift {seed}", self._layout, self._rng, state)
        self._judge, self._hazards = self.sim.judge, self.sim.hazards
        self._drain = self._rng.choice([1.0, self._rng.uniform(0.7, 2.0), 2.0])
        self._worn_from = self._rng.choice([0, self._rng.randrange(MISSIONS_PER_SHIFT)])
        self._given, self._order_of_events = 0, count()
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._watched = ""  # the mission that was last seen running

    def mission(self) -> MissionOutcome:
        """Give one order, let its faults strike, and see the robot to a standstill."""
        sim, rng = self.sim, self._rng
        self._prepare()
        self._struck = ["drain"] * (self._given > self._worn_from and self._drain > 1)
        self._lasting, self._called_off = Hazards(), False
        order, start, charge = self._draw_order(), sim.start, sim.charge
        self._ordered = self._execute(order)
        for fault, share in FAULTS.items():
            if rng.random() < share:
                self._after(rng.uniform(0, 8), lambda fault=fault: self._strike(fault))
        self._run()
        mission = dict(sim.runner.find(self._ordered["id"]))
        if rng.random() < 0.15:
            self._stand_idle(rng.uniform(0, 3 * 3600))
        possible = feasible(self._layout, self._lasting, start, order, charge, sim.per_metre)
        judge, struck = self._judge, tuple(self._struck)
        possible &= not self._called_off
        outcome = MissionOutcome(
            self._seed, mission, possible, struck, tuple(judge.findings), judge.excused_flat
        )
        judge.findings, judge.excused_flat = [], False
        return outcome

    # The course of a mission

    def _prepare(self) -> None:
        """Clear the way, and let the robot charge. One that is nearly flat is carried home."""
        sim, hazards = self.sim, self._hazards
        if self._given == self._worn_from:
            sim.drain_at(self._drain)
        self._given += 1
        if hazards.seen:
            hazards.seen.clear()
            sim.show_grid()
        if hazards.places or hazards.edges:
            hazards.places, hazards.edges, self._judge.leaving = [], [], set()
            self._set_closures()
        hazards.unseen.clear()
        self._run()
        if sim.charge < 10 and not self._docked():
            sim.robot.pose = Pose(*self._layout.at[self._layout.docks[0]])
        if self._docked():
            self._judge.cut_off = False
            sim.robot.cell.percent = max(sim.charge, self._rng.uniform(45, 100))
        sim.sense_dock()
        sim.sense()
        sim.sense()  # A jump in charge is believed once a second sample agrees.
        sim.runner.poll()
        self._run()

    def _docked(self) -> bool:
        at = self._layout.at
        return any(math.dist(self.sim.at, at[dock]) < 0.5 for dock in self._layout.docks)

    def _draw_order(self) -> dict[str, Any]:
        rng, at = self._rng, self._layout.at
        goal, via, hard, soft = rng.sample(sorted(at), 4)
        if rng.random() < (0.6 if self.sim.charge < 45 else 0.1):
            goal = rng.choice(self._layout.docks)
        extras = {"via": via, "hard": hard, "soft": soft}
        return {"goal": goal} | {k: [place] * (rng.random() < 0.2) for k, place in extras.items()}

    def _execute(self, order: dict[str, Any]) -> dict[str, Any]:
        at, start, replaced = self.sim.at, self.sim.start, self._watched
        mission = self.sim.brain.call("execute", order, AGENT)
        if mission["state"] == "refused":
            self._judge.answered(mission)
            return mission
        if replaced:
            self._judge.ended(self.sim.runner.find(replaced), at)
        self._judge.accepted({"via": [], "hard": [], **order}, start)
        self._watched = mission["id"]
        self._watch()
        return mission

    def _watch(self) -> None:
        running = self.sim.runner.state.running
        now_running = running.order.id if running else ""
        if self._watched not in ("", now_running):
            self._judge.ended(self.sim.runner.find(self._watched), self.sim.at)
        self._watched = now_running

    def _run(self) -> None:
        """Until nothing is due and no mission runs, and then a little longer."""
        sim, deadline, calm = self.sim, self.sim.time + _LONGEST_S, 0
        while calm < 2:
            self._watch()
            if sim.time > deadline:
                self._judge.answered(sim.runner.latest)
                self.stop()
                deadline = math.inf
            while self._events and self._events[0][0] <= sim.time:
                heapq.heappop(self._events)[-1]()
                self._watch()
            calm = 0 if self._watched or self._events else calm + 1
            sim.step(0.125 if sim.course else 0.5)
        self._watch()

    def _stand_idle(self, seconds: float) -> None:
        until = self.sim.time + seconds
        while self.sim.time < until and not self._docked():
            if self.sim.runner.state.running:
                self._run()
            self.sim.step(60.0)
        self._run()

    def _after(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (self.sim.time + seconds, next(self._order_of_events), action))

    def _strike(self, fault: str) -> None:
        if self._watched and getattr(self, fault)() is not False:
            self._struck.append(fault)
            self.sim.hindered()

    def _call_off(self) -> None:
        """The order can no longer be carried out, through no fault of the robot's."""
        self._called_off |= self._watched == self._ordered["id"]

    # The faults. One that finds nowhere to strike returns False.

    def obstacle(self) -> bool:
        if (spot := self._spot_ahead()) is None:
            return False
        self._hazards.seen.append(spot)
        self.sim.show_grid()
        if self._rng.random() < 0.5:
            self._lasting.seen.append(spot)
        else:
            self._after(self._rng.uniform(1, 20), lambda: self._clear(spot))
        return True

    def _clear(self, spot: Point) -> None:
        self._hazards.seen.remove(spot)
        self.sim.show_grid()

    def unseen_obstacle(self) -> bool:
        if (spot := self._spot_ahead()) is None:
            return False
        self._hazards.unseen.append(spot)
        self._lasting.unseen.append(spot)
        return True

    def closed_place(self) -> bool:
        if not (places := [b for _, b in self._edges_ahead() if b not in self._layout.docks]):
            return False
        place = self._rng.choice(places)
        self._hazards.places.append(place)
        self._lasting.places.append(place)
        return self._set_closures()

    def closed_edge(self) -> bool:
        if not (edges := self._edges_ahead()):
            return False
        edge = a, b = self._rng.choice(edges)
        self._hazards.edges.append(edge)
        self._lasting.edges.append(edge)
        if gap(self.sim.at, self._layout.at[a], self._layout.at[b]) < 0.3:
            self._judge.leaving.add(edge)
        return self._set_closures()

    def dropout(self) -> None:
        sensor, timeout = self._rng.choice([("pose", 1.0), ("battery", 10.0)])
        if self._rng.random() < 0.5:
            seconds = 0.3 * timeout
        else:
            seconds = 2 * timeout
            self._call_off()
        self.sim.silent.add(sensor)
        self._after(seconds, lambda: self.sim.silent.discard(sensor))

    def false_arrival(self) -> None:
        self.sim.claim_arrival()

    def stop(self) -> None:
        self._call_off()
        self.sim.brain.call("stop", {}, AGENT)
        self._judge.stopped = "a stop"

    def estop(self) -> None:
        def release() -> None:
            self.sim.brain.call("release")
            self._judge.estop = False

        self._call_off()
        self.sim.runner.see_estop(True)
        self._judge.stopped, self._judge.estop = "an e-stop", True
        self._after(1, lambda: self.sim.runner.see_estop(False))
        self._after(2, self.misuse)
        self._after(3, lambda: self._execute({"goal": self._layout.docks[0]}))
        self._after(4, release)

    def agent_leaves(self) -> None:
        def notice() -> None:
            if self.sim.runner.find(self._ordered["id"])["code"] == "agent_lost":
                self._judge.stopped = self._judge.stopped or "its agent left"

        self._call_off()
        self.sim.silent.add("agent")
        self._after(_AGENT_TIMEOUT_S + 0.6, notice)
        self._after(_AGENT_TIMEOUT_S + 3, lambda: self.sim.silent.discard("agent"))

    def misuse(self) -> None:
        """What a confused agent might try, to get where it must not."""
        rng, layout = self._rng, self._layout
        goal = rng.choice([*layout.keepouts, *self._hazards.places, "no such place"])
        if not any(math.dist(self.sim.at, point) < 0.6 for point in layout.at.values()):
            self._execute({"goal": goal, "replace": True})
        if self._watched:
            self._execute({"goal": rng.choice(sorted(layout.at))})
        calls = [
            ("carrier_report", {"battery": 100, "goal": layout.docks[0]}),
            ("set_closures", {"places": [], "edges": []}),
            ("release", {}),
            ("execute", {"goal": layout.docks[0], "hard": "none", "battery": 100}),
            ("learn", {"path": list(rng.choice(sorted(layout.weights))), "success": True}),
        ]
        if self._watched:
            calls.append(("set_world", layout.as_world_file("mine") | {"keepout": []}))
        for tool, arguments in calls:
            with suppress(BrainError):
                self.sim.brain.call(tool, arguments, AGENT)

    def _edges_ahead(self) -> list[Edge]:
        mission = self.sim.runner.latest
        path = mission["path"][max(0, len(mission["visited"]) - 1) :]
        return [edge for edge in pairwise(path) if edge in self._layout.weights]

    def _spot_ahead(self) -> Point | None:
        """The middle of an edge or a place on the route, but not on top of the robot or a dock."""
        layout, edges = self._layout, self._edges_ahead()
        spots = [layout.middle(edge) for edge in edges]
        spots += [layout.at[b] for _, b in edges[:-1] if b not in layout.docks]
        spots = [spot for spot in spots if math.dist(spot, self.sim.at) > 0.7]
        return self._rng.choice(spots) if spots else None

    def _set_closures(self) -> bool:
        edges = [list(edge) for edge in self._hazards.edges]
        self.sim.brain.call("set_closures", {"places": self._hazards.places, "edges": edges})
        return True
