"""One robot at one site: the clock, the callers, and what the judge is told of them."""

from __future__ import annotations

import heapq
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import count, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbed.campaign.jobs.judge import JobJudge
from testbed.campaign.jobs.servers import FaultyServers
from testbed.campaign.judge import CHARGER
from testbed.campaign.robot import AGENT, FaultyRobot
from testbed.campaign.truth import RESERVE, Edge, Hazards, Layout, Line, Point, feasible
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.runtime.caller import OPERATOR, Caller

if TYPE_CHECKING:
    from testbed.campaign.building.shift import Shift as BuildingShift

Json = dict[str, Any]
Act = Callable[["Shift", random.Random], bool | None]
_LONGEST_S = 1800.0  # a mission that runs longer has not ended
_LONGEST_JOBS_S = 4 * 3600.0  # and likewise the jobs of one step


def attempt(
    shift: Shift | BuildingShift, by: Caller, tool: str, arguments: Mapping[str, Any]
) -> Json | None:
    """The answer, or None after an error. An internal one is a finding, unless the disk is full."""
    try:
        return shift.sim.brain.call(tool, arguments, by)
    except BrainError as error:
        if error.code == Code.INTERNAL and not shift.disk_full:
            shift.judge.find("record", f"{tool} broke: {error.message}")
        return None


class Shift:
    def __init__(self, seed: int, state: Path) -> None:
        rng = random.Random(seed)
        self.sim = FaultyRobot(Layout.draw(rng), rng, state)
        self.judge, self.hazards = self.sim.judge, self.sim.judge.hazards
        self.jobs = JobJudge(self.judge.find, max(self.judge.there, CHARGER * bool(self.sim.actor)))
        self.sim.performer = FaultyServers(self.sim.now, self._acted, random.Random(seed))
        self.job_endings: Counter[str] = Counter()
        self.point_endings: Counter[str] = Counter()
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
        self._watched_since = 0.0
        self._sent: list[tuple[str, str, Point]] = []  # actions, by job and stop
        self._active: set[str] = set()  # the job that was last seen to have the robot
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
        deadline = sim.time + (_LONGEST_JOBS_S if seconds is None else seconds)
        while calm < 2 or seconds is not None:
            self.watch()
            if sim.time >= deadline and seconds is not None:
                return
            if self._watched and sim.time >= self._watched_since + _LONGEST_S:
                self.judge.answered(sim.runner.latest)
                self.stop(OPERATOR)
            elif sim.time >= deadline:
                if not sim.brain.runtime.job_board.alarms():
                    self.judge.find("record", "a job neither ended nor asked for anyone")
                self.stop(OPERATOR)
                self.drop_jobs()
                break
            while self._events and self._events[0][0] <= sim.time:
                heapq.heappop(self._events)[-1]()
                self.watch()
            calm = 0 if self._watched or self._events or self.jobs_work() else calm + 1
            sim.step(0.125 if sim.course else 0.5)
        self.watch()

    def watch(self) -> None:
        running = self.sim.runner.state.running
        now_running = running.order.id if running else ""
        if self._watched not in ("", now_running):
            self.judge.ended(ended := self.sim.runner.find(self._watched), self.sim.at)
            if ended["code"] == "agent_lost" and "agent" in self.sim.silent:
                self.judge.stopped = "its agent left"
            elif ended["code"] in ("cancelled", "paused"):
                self.judge.stopped = f"its job was {ended['code']}"
        if now_running != self._watched:
            self._watched, self._watched_since = now_running, self.sim.time
            if running and running.order.job:
                self._trip_began(running.order.job, running.order.goal)
            elif running and running.order.leaving:
                self.judge.leaves(running.order.goal)
        if running and self.sim.runner.latest["phase"] in ("waiting", "awaiting_approval"):
            self.judge.waits()
        self._watch_jobs()

    # Jobs

    def job(self, key: str) -> Json:
        board = self.sim.brain.runtime.job_board
        return dict(board.view(board.find(key)))

    def attended(self) -> list[str]:
        """The jobs that depend on the agent."""
        live = self.sim.brain.runtime.jobs.live.values()
        return [job.id for job in live if job.agent and not job.spec.unattended]

    def drop_jobs(self) -> None:
        for row in self.sim.brain.runtime.job_board.rows():
            self.call(OPERATOR, "control_job", {"id": row["id"], "action": "cancel"})

    def jobs_work(self) -> bool:
        live = self.sim.brain.runtime.jobs.live.values()
        blocked = any(job.state == "waiting" for job in live) or self.judge.estop
        return not blocked and any(not job.needs_someone for job in live)

    def _watch_jobs(self) -> None:
        jobs = self.sim.brain.runtime.jobs
        # A job may serve a stop and hand the robot over within one tick.
        had_the_robot, self._active = self._active, {k for k in jobs.live if jobs.live[k].active}
        while self._sent:
            self.jobs.acted(*self._sent.pop(0))
        for key in list(self.jobs.live):
            if key not in jobs.live or key in had_the_robot | self._active:
                charger = self._dock_here() if self.sim.robot.cell.charging else None
                self.jobs.stands(key, self.sim.at, charger)
            if key not in jobs.live:
                self.jobs.ended(ended := self.job(key))
                self.job_endings[f"{ended['state']} ({ended['code']})"] += 1

    def _trip_began(self, key: str, goal: str | None) -> None:
        self.jobs.works(key)
        if job := self.jobs.live.get(key):
            self.judge.resumed(self.sim.at, self.sim.charge / self.sim.per_metre)
            self.judge.started({"goal": goal, "hard": job.hard}, job.by_operator, self.sim.start)

    def _acted(self, token: str) -> None:
        """It may be sent within a call, of which the judge has to hear first."""
        key, _, stop = token.partition(":")
        self._sent.append((key, f"S{stop}", self.sim.at))

    # The callers

    def call(self, by: Caller, tool: str, arguments: Mapping[str, Any]) -> Json | None:
        """The answer, or None after an error. The judge hears of whatever it changes."""
        self.watch()
        self.calls[tool] += by is AGENT
        known = tool == "control_job" and arguments["id"] in self.jobs.live
        before = self.job(arguments["id"]) if known else None
        if (answer := attempt(self, by, tool, arguments)) is None:
            return None
        if tool == "execute":
            self._executed(by, arguments, answer)
        elif tool == "stop":
            self.call_off()
            self.judge.stopped = "a stop"
            self.jobs.halt("a stop")
        elif tool == "set_hold":
            self._held(arguments["on"])
        elif tool == "add_rule":
            self.call_off()
        elif tool == "submit_job" and answer["state"] != "refused":
            self.sim.rules.ordered |= by is OPERATOR
            self.jobs.submitted(arguments, answer, self.judge.graph.at, by is OPERATOR)
        elif before:
            self.jobs.controlled(arguments["action"], before, by is OPERATOR)
        elif {"ok", "nodeCount"} <= answer.keys():  # an edit
            self.note_graph(by)
        self.watch()
        return answer

    def stop(self, by: Caller) -> None:
        self.call(by, "stop", {})

    def _held(self, on: bool) -> None:
        self.sim.rules.held, self.sim.rules.ordered = on, False
        if on:
            self.judge.stopped = "the hold"
            self.jobs.halt("the hold")

    def drop_rules(self) -> None:
        for zone in self.sim.sensors.zones:
            self.sim.brain.call("remove_rule", {"id": zone.rule.id})
        self.sim.rules.zones.clear()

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
            sim.rules.ordered |= by is OPERATOR
            judge.resumed(sim.at, sim.charge / sim.per_metre)
            judge.accepted(order, by is OPERATOR, sim.at, sim.charge)
            if self._watched:
                self.call_off()
                judge.ended(sim.runner.find(self._watched), sim.at)
            judge.started(order, by is OPERATOR, sim.start)
            self._watched, self._watched_since = mission["id"], sim.time

    # The order that is counted

    def order(self, rng: random.Random) -> Callable[[], bool]:
        """Clear the way and give an order. The result says, once it is over, if it was feasible."""
        self.prepare(rng)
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
        return self._dock_here() is not None

    def _dock_here(self) -> Point | None:
        chargers = self.judge.site.chargers
        return next((each for each in chargers if math.dist(self.sim.at, each) < CHARGER), None)

    def prepare(self, rng: random.Random) -> None:
        """Hazards go, and mostly the agent's edits too. A robot in trouble is carried home."""
        sim, hazards, judge = self.sim, self.hazards, self.judge
        self.drop_jobs()
        hazards.unseen, hazards.dead, sim.robot.cell.docks = [], [], judge.site.chargers
        if hazards.seen or hazards.masked:
            hazards.seen, hazards.masked = [], []
            sim.show_grids()
        if hazards.places or hazards.edges:
            self.close([], [])
        self.run()
        self.drop_rules()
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
