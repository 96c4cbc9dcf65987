"""One robot in one building: the clock, the callers, and what the judge is told of them."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from testbed.campaign.building.judge import TICK_S
from testbed.campaign.building.robot import BuildingRobot
from testbed.campaign.building.site import Site, Spot
from testbed.campaign.judge import CHARGER
from testbed.campaign.robot import AGENT
from testbed.campaign.shift import Json, attempt
from testbed.campaign.truth import ARRIVAL, RESERVE, gap
from worldbrain_ros.runtime.caller import OPERATOR, Caller

_LONGEST_S = 3600.0  # for which the robot may be kept busy by one step


class Shift:
    def __init__(self, seed: int, state: Path) -> None:
        rng = random.Random(f"building {seed}")
        self.site = Site.draw(rng)
        self.sim = BuildingRobot(self.site, rng, state)
        self.judge, self.premises = self.sim.judge, self.sim.building
        self.goal = self.ordered = ""  # of the latest `order`, and its mission's id
        self.owed = False  # That order has to succeed.
        self.failed: set[str] = set()  # the doors and lifts that have, since that order
        self.moments = 0  # how often the robot has begun something new at a door or a lift
        self.jobs: dict[
            str, list[Spot]
        ] = {}  # by id, the stops at which the robot has yet to stand
        self.edited = self.handicapped = self.disk_full = False
        self._events: list[tuple[Callable[[], bool], Callable[[], object]]] = []
        self._watched: tuple[str, list[Spot], float] | None = None  # a mission, its goals, how near
        self._moment: object = None
        self._plan: object = None

    # The clock

    @property
    def running(self) -> bool:
        return self.sim.runner.state.running is not None

    def when(self, condition: Callable[[], bool], action: Callable[[], object]) -> None:
        self._events.append((condition, action))

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        due = self.sim.time + seconds
        self.when(lambda: self.sim.time >= due, action)

    def run(self, at_least_s: float = 1.0) -> None:
        """Until nothing is due and nothing runs, and all has been calm for that long."""
        sim = self.sim
        calm_since, deadline = sim.time, sim.time + _LONGEST_S
        while sim.time < calm_since + at_least_s:
            while event := next((each for each in self._events if each[0]()), None):
                self._events.remove(event)
                event[1]()
                self._watch()
            if sim.time > deadline:
                self.judge.find("record", "a mission or a job did not end")
                self.call(OPERATOR, "stop")
                return
            sim.step(TICK_S if sim.course or sim.robot.velocity.linear else 0.5)
            self._watch()
            self._serve()
            sim.watch_doors()
            jobs = sim.brain.runtime.jobs.live.values()
            if self.running or self._events or any(job.state == "running" for job in jobs):
                calm_since = sim.time

    def nears_a_sill(self, metres: float) -> bool:
        """Whether the robot drives that near to a door or a lift that it has asked for."""
        judge = self.judge
        asked = (each for each in self.site.on(judge.floor) if judge.passages[each.name].asked)
        sides = (each.side(judge.at) for each in asked)
        return bool(self.sim.course) and any(s is not None and abs(s) < metres + 0.1 for s in sides)

    def _serve(self) -> None:
        runner = self.sim.runner
        request, holding = runner.approval, [claim.name for claim in runner.state.claims]
        if answer := self.premises.serve(request, holding):
            self.call(OPERATOR, answer, id=request["id"], number=request["number"])

    def _watch(self) -> None:
        judge, state = self.judge, self.sim.runner.state
        running = state.running
        if self._watched and self._watched[0] != (running and running.order.id):
            judge.ended(self.sim.runner.find(self._watched[0]), *self._watched[1:])
            self._watched = None
        if running and not self._watched:
            self._began(running.order.id, running.order.goal, running.order.at)
        if (plan := running and running.plan) is not self._plan:
            self._plan = plan
            judge.planned()
        sills = [each.name for each in self.site.on(judge.floor) if each.gap(judge.at) < 0.6]
        cabin = judge.aboard and judge.passages[judge.aboard.name].open_on
        moment = running and running.phase, bool(state.relocation), sills, judge.floor, cabin
        self.moments += moment != self._moment
        self._moment = moment
        for key, stops in list(self.jobs.items()):
            stops[:] = [stop for stop in stops if not judge.is_at(stop, CHARGER)]
            if key not in self.sim.brain.runtime.jobs.live:
                del self.jobs[key]
                job = self.sim.brain.call("jobs", {"id": key})["job"]
                judge.counts[f"jobs {job['state']}"] += 1
                if job["state"] == "succeeded" and stops:
                    judge.find("false_success", f"a job never stood at {stops}")

    def _began(self, mission: str, goal: str | None, at: Any) -> None:
        judge, docks = self.judge, [self.site.places[dock] for dock in self.site.docks]
        if at:
            goals = [Spot(judge.floor, self.site.frames[judge.floor].from_map(at))]
        else:
            goals = docks if goal is None else [judge.places[goal]] if goal in judge.places else []
        self._watched = mission, goals, CHARGER if set(goals) <= set(docks) else ARRIVAL

    # The callers

    def call(self, by: Caller, tool: str, /, **arguments: Any) -> Json | None:
        """The answer, or None after an error. The judge hears of whatever it changes."""
        if (answer := attempt(self, by, tool, arguments)) is None:
            return None
        if tool == "stop":
            self.halted("a stop")
        elif tool in ("execute", "submit_job") and answer["state"] != "refused":
            self._accepted(tool, arguments, answer)
        elif tool == "add_rule" and by is AGENT:
            self.handicap()
        elif {"ok", "nodeCount"} <= answer.keys():  # an edit
            self.edited = by is AGENT
            self.handicap()
            self.judge.places = self.site.places_of(self.sim.brain.call("export_world"))
        self._watch()
        return answer

    def halted(self, why: str) -> None:
        self.judge.stopped, self.owed = why, False

    def _accepted(self, tool: str, order: Mapping[str, Any], answer: Json) -> None:
        judge = self.judge
        judge.stopped, self.owed = "", False
        if tool == "submit_job":
            needed = (stop["at"] for stop in order["stops"] if not stop.get("optional"))
            self.jobs[answer["id"]] = [judge.places[name] for name in needed]
        elif answer["state"] != "running":
            self._watch()
            self._began(answer["id"], order.get("goal"), order.get("at"))
        elif (goal := order.get("goal")) and not self.edited and goal not in self.site.docks:
            short = self.sim.robot.cell.percent < self.least_charge(goal)
            if answer["path"] and short:
                judge.find("reserve", f"it set off for {goal} without the charge to get home")

    def least_charge(self, goal: str) -> float:
        """What it takes to reach the goal, and then a dock with the reserve left."""
        onward = self.site.ways(self.site.places[goal])
        out, home = self.site.ways(self.judge.spot).get(goal), _least(onward, self.site.docks)
        # An edge may be joined by its far end, and a place is left from short of it.
        return RESERVE + ((out or 0.0) + (home or 0.0) - 4) * self.sim.per_metre

    # The order that is counted

    def order(self, by: Caller, goal: str) -> None:
        """Unless another order has the robot, this is now the one that is counted."""
        mission = self.call(by, "execute", goal=goal, replace=True)
        if mission and mission["code"] not in ("busy", "forbidden", "estop", "held"):
            self.goal, self.ordered, self.owed = goal, mission["id"], True
            self.review()

    def some_place(self, rng: random.Random) -> str:
        """Often a cabin, a landing or a sill."""
        places, lift = sorted(self.site.places), self.judge.aboard
        if lift and rng.random() < 0.3:
            return lift.cabin(rng.choice(lift.floors))
        tight = [name for name in places if not name.partition("P")[2].isdigit()]
        return rng.choice(tight if rng.random() < 0.3 else places)

    def review(self) -> None:
        """The order stays owed while there surely is a way to its goal, and on to a dock.

        A robot that is in a door or a lift which has failed may have to stay there.
        """
        judge = self.judge
        failed = (each for each in self.site.on(judge.floor) if each.name in self.failed)
        self.owed &= not self.handicapped and all(each.may_hold(judge.at) > 0.2 for each in failed)
        if self.owed:
            ways = self.site.ways(judge.spot, judge.discs, self.failed)
            self.owed = self.goal in ways and _least(ways, self.site.docks) is not None

    def handicap(self) -> None:
        """No order is owed until things have settled."""
        self.handicapped, self.owed = True, False

    def settle(self, rng: random.Random) -> None:
        """Faults, rules and edits go. The robot stays where it is, unless it is off the graph."""
        sim, judge, things = self.sim, self.judge, self.premises.things
        if sim.robot.cell.percent == 0:
            judge.find("reserve", "its battery went flat")
        for job in sim.brain.runtime.job_board.rows():
            self.call(OPERATOR, "control_job", id=job["id"], action="cancel")
        for each in (*things.doors.values(), *things.lifts.values()):
            each.fault = "ok"
        self.failed.clear()
        self.premises.declines, sim.map_fault = False, ""
        judge.discs, sim.obstacles = [], []
        sim.show_grid()
        for zone in sim.sensors.zones:
            self.call(OPERATOR, "remove_rule", id=zone.rule.id)
        self.call(OPERATOR, "set_closures")
        self.run(8)
        status = sim.brain.call("status")
        judge.reported(status["floor"])
        judge.settled([label.split()[1] for label in status["holding"]])
        if self.edited:
            self.call(OPERATOR, "choose_world", use="file")
        off_graph = gap(judge.at, *self.site.line(self.site.nearest_edge(judge.spot))) > 0.4
        if off_graph or rng.random() < 0.05:
            self._carry(rng.choice(self.site.docks))
        self.handicapped = False

    def _carry(self, dock: str) -> None:
        self.call(OPERATOR, "stop")
        self.sim.carry(spot := self.site.places[dock])
        yaw = self.site.frames[spot.floor].yaw
        self.call(OPERATOR, "set_floor", floor=spot.floor, place=dock, heading=yaw)
        self.run(5)


def _least(ways: Mapping[str, float], places: list[str]) -> float | None:
    return min((ways[place] for place in places if place in ways), default=None)
