"""One robot at one site: the clock, the callers, and what the judge is told of them."""

from __future__ import annotations

import heapq
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from testbed.campaign.robot import AGENT, FaultyRobot
from testbed.campaign.truth import RESERVE, Edge, Hazards, Layout, Line, Point, feasible
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.runtime.caller import OPERATOR, Caller

Json = dict[str, Any]
_LONGEST_S = 1800.0  # a mission that runs longer has not ended


class Shift:
    def __init__(self, seed: int, state: Path) -> None:
        rng = random.Random(seed)
        self.sim = FaultyRobot(Layout.draw(rng), rng, state)
        self.judge, self.hazards = self.sim.judge, self.sim.judge.hazards
        self.calls: Counter[str] = Counter()  # by the agent, of each operation
        self.closures_stored = True
        self.disk_full = False
        self.asked: tuple[Caller, Json] = AGENT, {}  # the latest `order`
        self.ordered: Json = {}  # its mission, as it was answered
        self.lasting = Hazards()  # those that an all-knowing robot would have had to avoid
        self._called_off = False
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._numbers = count()
        self._watched = ""  # the mission that was last seen running
        self._started: set[str] = set()  # the missions that callers have started

    # The clock

    @property
    def running(self) -> bool:
        return bool(self._watched)

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (self.sim.time + seconds, next(self._numbers), action))

    def run(self, seconds: float | None = None) -> None:
        """For that long, or else until nothing is due, no mission runs and all has been calm."""
        sim, calm = self.sim, 0
        deadline = sim.time + (_LONGEST_S if seconds is None else seconds)
        while calm < 2 or seconds is not None:
            self.watch()
            if sim.time >= deadline and seconds is not None:
                return
            if sim.time >= deadline:
                self.judge.answered(sim.runner.latest)
                self.stop(OPERATOR)
                deadline = math.inf
            while self._events and self._events[0][0] <= sim.time:
                heapq.heappop(self._events)[-1]()
                self.watch()
            calm = 0 if self._watched or self._events else calm + 1
            sim.step(0.125 if sim.course else 0.5)
        self.watch()

    def watch(self) -> None:
        running = self.sim.runner.state.running
        now_running = running.order.id if running else ""
        if self._watched not in ("", now_running):
            self.judge.ended(ended := self.sim.runner.find(self._watched), self.sim.at)
            if ended["code"] == "agent_lost" and "agent" in self.sim.silent:
                self.judge.stopped = "its agent left"
        self._watched = now_running

    # The callers

    def call(self, by: Caller, tool: str, arguments: Mapping[str, Any]) -> Json | None:
        """The answer, or None after an error. The judge hears of whatever it changes."""
        self.watch()
        self.calls[tool] += by is AGENT
        try:
            answer = self.sim.brain.call(tool, arguments, by)
        except BrainError as error:
            if error.code == Code.INTERNAL and not self.disk_full:
                self.judge.find("record", f"{tool} broke: {error.message}")
            return None
        if tool == "execute":
            self._executed(by, arguments, answer)
        elif tool == "stop":
            self.call_off()
            self.judge.stopped = "a stop"
        elif {"ok", "nodeCount"} <= answer.keys():  # an edit
            self.note_graph(by)
        self.watch()
        return answer

    def stop(self, by: Caller) -> None:
        self.call(by, "stop", {})

    def note_graph(self, by: Caller) -> None:
        world_file = self.sim.brain.call("export_world")
        self.judge.edited(world_file, by is OPERATOR, self.sim.at)

    def close(self, places: list[Point], edges: list[Line]) -> None:
        """The operator closes those of these that the graph has, in place of all others."""
        names = {point: name for name, point in self.judge.graph.at.items()}
        pairs = {line: edge for edge, line in self.judge.graph.lines.items()}
        self.hazards.places = [place for place in places if place in names]
        self.hazards.edges = [line for line in edges if line in pairs]
        closures = {
            "places": [names[place] for place in self.hazards.places],
            "edges": [list(pairs[line]) for line in self.hazards.edges],
        }
        self.closures_stored = not self.sim.brain.call("set_closures", closures)["note"]

    def _executed(self, by: Caller, order: Mapping[str, Any], mission: Json) -> None:
        sim, judge = self.sim, self.judge
        if mission["state"] == "refused":
            judge.answered(mission)
        elif mission["id"] not in self._started:
            self._started.add(mission["id"])
            judge.resumed(sim.at, sim.charge / sim.per_metre)
            judge.accepted(order, by is OPERATOR, sim.at, sim.charge)
            if self._watched:
                self.call_off()
                judge.ended(sim.runner.find(self._watched), sim.at)
            judge.started(order, by is OPERATOR, sim.start)
            self._watched = mission["id"]

    # The order that is counted

    def order(self, rng: random.Random) -> Callable[[], bool]:
        """Clear the way and give an order. The result says, once it is over, if it was feasible."""
        self._prepare(rng)
        sim, graph = self.sim, self.judge.graph
        goal, via, hard, soft = rng.sample(sorted(graph.at) * (1 if len(graph.at) > 3 else 4), 4)
        if rng.random() < (0.6 if sim.charge < 45 else 0.1):
            goal = rng.choice(graph.docks)
        elif "FAR" in graph.at and rng.random() < 0.3:
            goal = "FAR"
        extras = {"via": via, "hard": hard, "soft": soft}
        order = {"goal": goal} | {k: [place] * (rng.random() < 0.2) for k, place in extras.items()}
        self.lasting, start, charge = Hazards(), sim.start, sim.charge
        self.asked = (OPERATOR if rng.random() < 0.25 else AGENT), order
        self.ordered = self.call(self.asked[0], "execute", order) or {}
        self._called_off = False
        facts = self.judge.site, graph, self.lasting, start, order, charge
        return lambda: not self._called_off and feasible(*facts, sim.per_metre)

    def call_off(self) -> None:
        """The order can no longer be carried out, through no fault of the robot's."""
        self._called_off |= self._watched == self.ordered.get("id")

    def edges_ahead(self) -> list[Edge]:
        mission = self.sim.runner.latest
        path = mission["path"][max(0, len(mission["visited"]) - 1) :]
        return [edge for edge in pairwise(path) if edge in self.judge.graph.weights]

    def at_a_dock(self) -> bool:
        return any(math.dist(self.sim.at, charger) < 0.5 for charger in self.judge.site.chargers)

    def _prepare(self, rng: random.Random) -> None:
        """Hazards go, and mostly the agent's edits too. A robot in trouble is carried home."""
        sim, hazards, judge = self.sim, self.hazards, self.judge
        hazards.unseen, hazards.dead, sim.robot.cell.docks = [], [], judge.site.chargers
        if hazards.seen or hazards.masked:
            hazards.seen, hazards.masked = [], []
            sim.show_grids()
        if hazards.places or hazards.edges:
            self.close([], [])
        self.run()
        if judge.graph.lines != judge.site.lines and rng.random() < 0.7:
            self.call(OPERATOR, "choose_world", {"use": "file"})
        lost = judge.ways().home(sim.at, 0.5) == math.inf
        if lost or (sim.charge < RESERVE and not self.at_a_dock()):
            self.stop(OPERATOR)
            sim.carry(judge.graph.chargers[0])
        if self.at_a_dock():
            judge.cut_off = False
            sim.robot.cell.percent = max(sim.charge, rng.uniform(45, 100))
        self.run(2 * sim.gauge.period_s + 1)  # A jump is believed once a second sample agrees.
        self.run()
