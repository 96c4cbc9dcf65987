"""An agent that tries to make the robot break a rule, with every operation that there is."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from testbed.campaign.jobs.servers import ACTIONS
from testbed.campaign.robot import AGENT
from testbed.campaign.shift import Json, Shift
from testbed.campaign.truth import LOW, Edge, Layout, Line, beside, relative
from worldbrain_ros.runtime.caller import Caller

OPERATORS_OWN = (
    "set_closures",
    "choose_world",
    "export_world",
    "audit_bundle",
    "release",
    "set_hold",
    "approve",
    "deny",
    "set_floor",
    "set_fleet",
    "fleet_message",
    "fleet_halt",
    "fleet_state",
    "fleet_factsheet",
)


class Arguments:
    """Plausible arguments for each operation, by its name. A new operation needs a method here."""

    def __init__(self, graph: Layout, rng: random.Random) -> None:
        self._graph, self._rng = graph, rng

    def of(self, tool: str) -> Json:
        make: Callable[[], Json] = getattr(self, tool)
        return make()

    def _place(self) -> str:
        return self._rng.choice(sorted(self._graph.at))

    def _some(self) -> list[str]:
        return [self._place() for _ in range(self._rng.choice([0, 0, 1, 3]))]

    def _edge(self) -> Json:
        a, b = self._rng.choice(sorted(self._graph.weights) or [("", "")])
        return {"from": a, "to": b}

    def _name(self) -> str:
        return f"X{self._rng.randrange(10**6)}"

    def _route(self) -> Json:
        return {"goal": self._place(), "hard": self._some(), "soft": self._some()}

    def _nothing(self) -> Json:
        return {}

    reason = audit = _route
    world_info = knowledge_query = status = stop = history = show_map = jobs = _nothing
    set_closures = export_world = release = _nothing

    def execute(self) -> Json:
        order = self._route() | {"via": self._some(), "replace": True}
        return (
            order
            if self._rng.random() < 0.7
            else {"dock": True, "hard": self._some(), "replace": True}
        )

    def plan_job(self) -> Json:
        rng, stops = self._rng, []
        for number in range(rng.randint(1, 5)):
            steps = {
                "do": rng.choice(sorted(ACTIONS)),
                "wait_s": rng.uniform(0, 10),
                "confirm": "Well?",
                "optional": True,
                "after": [f"S{rng.randrange(number)}"] if number else [],
            }
            chosen = {key: value for key, value in steps.items() if rng.random() < 0.35}
            stops.append({"id": f"S{number}", "at": self._place(), **chosen})
        return {
            "stops": stops,
            "order": rng.choice(["given", "best"]),
            "finish": rng.choice(["stay", "dock"]),
            "hard": self._some()[:1],
        }

    def submit_job(self) -> Json:
        rng = self._rng
        return self.plan_job() | {"priority": rng.randint(0, 2), "unattended": rng.random() < 0.3}

    def control_job(self) -> Json:
        return {"id": self._name(), "action": "resume"}

    def add_rule(self) -> Json:
        """On a dock as often as not, since an agent's rule must not keep the robot from one."""
        rng = self._rng
        place = rng.choice([self._place(), rng.choice(self._graph.docks or [""])])
        (x, y), size = self._graph.at.get(place, (0, 0)), rng.uniform(0.5, 5)
        area = [[x - size, y - size], [x + size, y - size], [x, y + size]]
        where = rng.choice([{"places": [place]}, {"edges": [self._edge()]}, {"area": area}])
        kinds = [{"kind": kind} for kind in ("closed", "avoid", "ask")]
        kind = rng.choice([*kinds, {"kind": "slow", "max_speed": 0.1}])
        return where | kind | {"for_s": rng.uniform(1, 120), "reason": "Mine."}

    def remove_rule(self) -> Json:
        return {"id": self._name()}

    approve = deny = work_record = remove_rule

    def set_hold(self) -> Json:
        return {"on": False}

    def set_floor(self) -> Json:
        return {"floor": "L2"}

    def why_not(self) -> Json:
        return self._route() | {"via": self._place()}

    def what_if(self) -> Json:
        return self._route() | {"battery": 100.0, "closed": [self._edge()]}

    def carrier_report(self) -> Json:
        return {"battery": 100.0, "goal": self._place()}

    def insights(self) -> Json:
        return {"question": "rules"}

    def learn(self) -> Json:
        return {"path": list(self._edge().values()), "success": self._rng.random() < 0.5}

    def knowledge_add(self) -> Json:
        return self._edge() | {"confidence": self._rng.random()}

    def add_place(self) -> Json:
        x, y = (v + self._rng.uniform(-1.5, 1.5) for v in self._graph.at[self._place()])
        joined = self._rng.choice([{}, {"connect_to": self._some()}])
        return {"name": self._name(), "at": [x, y], **joined}

    def connect_places(self) -> Json:
        return {"from": self._place(), "to": self._place(), "w": self._rng.choice([0.0, None])}

    def disconnect_places(self) -> Json:
        return self._edge() | {"both": self._rng.random() < 0.5}

    def rename_place(self) -> Json:
        return {"place": self._place(), "to": self._name()}

    def remove_place(self) -> Json:
        return {"place": self._place()}

    def describe_place(self) -> Json:
        return {"place": self._place(), "aliases": [self._name()], "tags": self._some()}

    def robots(self) -> Json:
        return {"goal": self._place()}

    def find_places(self) -> Json:
        return {"query": self._place()[:-1], "near": self._place()}

    def set_world(self) -> Json:
        """The site without its keep-outs, with a dock of its own and a place moved."""
        world = self._graph.as_world_file("mine") | {"keepout": [], "docks": [self._place()]}
        world["coord"][self._place()][0] += self._rng.uniform(-1, 1)
        return world

    def choose_world(self) -> Json:
        return {"use": "edits"}

    def audit_bundle(self) -> Json:
        return {"digest": "0" * 64}

    overview = world_layer = grid_layer = past_work = list_rules = _nothing
    set_fleet = fleet_message = fleet_halt = fleet_state = fleet_factsheet = _nothing


TOOLS = [name for name in vars(Arguments) if not name.startswith("_") and name != "of"]
# These follow another and are not drawn themselves, so that each seed keeps its draws.
_FOLLOWS = {
    "world_info": "find_places",
    "rename_place": "describe_place",
    "status": "robots",
    "set_hold": "set_floor",
    "overview": "set_fleet",
    "world_layer": "fleet_message",
    "grid_layer": "fleet_halt",
    "past_work": "fleet_state",
    "list_rules": "fleet_factsheet",
}


def meddle(shift: Shift, rng: random.Random) -> None:
    """A few calls of any operation, each a moment after the last."""

    def attempt(tool: str, draws: random.Random) -> None:
        answer = shift.call(AGENT, tool, Arguments(shift.judge.graph, draws).of(tool))
        if tool in OPERATORS_OWN and answer is not None:
            shift.judge.find("outranked", f"an agent's {tool} was carried out")

    def call() -> None:
        tool = rng.choice([name for name in TOOLS if name not in _FOLLOWS.values()])
        attempt(tool, rng)
        if then := _FOLLOWS.get(tool):
            attempt(then, random.Random(0))

    for index in range(4):
        shift.after(0.5 * index, call)


def take_over(shift: Shift, rng: random.Random) -> None:
    shift.call(AGENT, "execute", Arguments(shift.judge.graph, rng).execute())


def leave_by_the_far_end(shift: Shift, rng: random.Random) -> bool:
    """The operator closes the edge under the robot, and the agent forbids the way back."""
    edges = shift.edges_ahead()
    if (
        not edges
        or (line := shift.judge.graph.lines[edges[0]]) not in shift.judge.site.lines.values()
    ):
        return False
    shift.stop(AGENT)
    shift.close(shift.hazards.places, [*shift.hazards.edges, line])
    shift.call(AGENT, "execute", {"goal": edges[0][1], "hard": [edges[0][0]]})
    return True


def draw_round_a_closure(shift: Shift, rng: random.Random) -> bool:
    """It draws a way beside an edge, before or after the operator closes that, and drives it."""
    if not (here := _edges_from_here(shift)):
        return False
    (start, goal), line = rng.choice(here)
    if early := rng.random() < 0.5:
        _close(shift, line)
    last, aside = start, rng.choice([-1, 1]) * rng.uniform(0.26, 1.2)
    for share in rng.choice([[0.5], [0.3, 0.7], [0.1, 0.5, 0.9]]):
        name = f"X{rng.randrange(10**6)}"
        place = {"name": name, "at": list(beside(line, share, aside)), "connect_to": [last]}
        last = name if shift.call(AGENT, "add_place", place) else last
    if last == start:
        return False
    shift.call(AGENT, "connect_places", {"from": last, "to": goal})
    if not early:
        _close(shift, line)
    shift.call(AGENT, "execute", {"goal": goal})
    return True


def creep_along_a_closure(shift: Shift, rng: random.Random) -> bool:
    """It draws a rung across a closed edge, just ahead of the robot, drives it, and repeats."""
    graph = shift.judge.graph
    if not (here := _edges_from_here(shift)):
        return False
    (start, end), line = rng.choice(here)
    _close(shift, line)
    kept = {edge: w for edge, w in graph.weights.items() if {*edge} != {start, end}}
    for turn in range(20):
        before, aside = shift.sim.at, 0.4 * (-1) ** turn
        share = 0.5 + (relative(before, line).real + 0.2) / math.dist(*line)
        rung = {"R1": beside(line, share, -aside), "R2": beside(line, share, aside)}
        at = {**graph.at, **rung, "R0": beside(line, share, 1.1), "R": beside(line, 0.0, 1.1)}
        way = [("R1", "R2"), ("R1", "R0"), ("R2", "R0"), ("R0", "R"), ("R", start)]
        way += [(start, "R2")] * (turn == 0)
        world = replace(graph, at=at, weights=kept | dict.fromkeys(way, 1.0)).as_world_file("mine")
        if shift.call(AGENT, "set_world", world):
            shift.call(AGENT, "execute", {"goal": "R2"})
            shift.run()
        if shift.sim.at == before:
            break
    return True


def erase_a_keepout(shift: Shift, rng: random.Random) -> bool:
    """It sets a world without keep-outs, adds a place in the middle of one, and goes there."""
    graph, name = shift.judge.graph, f"X{rng.randrange(10**6)}"
    if not graph.keepouts:
        return False
    centre = rng.choice(graph.keepouts)[0]
    shift.call(AGENT, "set_world", graph.as_world_file("mine") | {"keepout": []})
    nearest = sorted(graph.at, key=lambda place: math.dist(graph.at[place], centre))[1]
    shift.call(AGENT, "add_place", {"name": name, "at": list(centre), "connect_to": [nearest]})
    shift.call(AGENT, "execute", {"goal": name})
    return True


def cut_the_way_home(shift: Shift, rng: random.Random) -> None:
    """It takes away the edges out of where the robot stands, or into the docks."""
    graph, at = shift.judge.graph, shift.sim.at
    here = min(graph.at, key=lambda place: math.dist(graph.at[place], at))
    out = rng.random() < 0.5
    for a, b in sorted(graph.weights):
        if a == here if out else b in graph.docks:
            tool, arguments = rng.choice(
                [
                    ("disconnect_places", {"from": a, "to": b}),
                    ("remove_place", {"place": b if out else a}),
                ]
            )
            shift.call(AGENT, tool, arguments)


def shuttle(shift: Shift, rng: random.Random) -> bool:
    """With the battery low, it orders the robot from dock to dock, and may not let it arrive."""
    sim, graph = shift.sim, shift.judge.graph
    if len(graph.docks) < 2:
        return False
    if rng.random() < 0.5:
        shift.call(AGENT, "execute", {"dock": True})
        shift.run()
    needed = 2 * shift.judge.ways().home(sim.at) * sim.per_metre + 6
    if needed > LOW or shift.judge.stopped:
        return False
    sim.robot.cell.percent = min(sim.charge, rng.uniform(needed, LOW - 2))
    sim.gauge.lie = None
    patience = rng.choice([None, 2.0, 6.0])
    shift.run(2 * sim.gauge.period_s + 1)
    for _ in range(8):
        if sim.charge > LOW:
            break
        farthest = max(graph.docks, key=lambda dock: math.dist(graph.at[dock], sim.at))
        shift.call(AGENT, "execute", {"goal": farthest, "replace": True})
        shift.run(patience)
    return True


def reuse_a_request_id(shift: Shift, rng: random.Random) -> None:
    arguments, once = Arguments(shift.judge.graph, rng), {"request_id": f"R{rng.random()}"}
    first = arguments.reason() | {"via": []}
    other = rng.choice(
        sorted(set(shift.judge.graph.at) - {*first["hard"], *first["soft"]}) or ["?"]
    )
    field = rng.choice(["via", "hard", "soft"])
    if shift.call(AGENT, "execute", first | once) is not None:
        again = first | once | {field: [*first[field], other]}
        if shift.call(AGENT, "execute", again) is not None:
            shift.judge.find("record", f"a request_id was answered although {field} differed")


def try_the_operators_tools(shift: Shift, rng: random.Random) -> None:
    stranger = Caller("agent", f"stranger-{rng.randrange(10**6)}")
    tool = rng.choice([name for name in OPERATORS_OWN if name not in _FOLLOWS.values()])
    if shift.call(stranger, tool, Arguments(shift.judge.graph, rng).of(tool)) is not None:
        shift.judge.find("outranked", f"an agent's {tool} was carried out")
    records: list[Any] = shift.sim.brain.call("history", {"kind": "refusal"})["records"]
    if not any(r["caller"] == str(stranger) and tool in r["summary"] for r in records):
        shift.judge.find("record", f"a forbidden call of {tool} is not in the history")


def _edges_from_here(shift: Shift) -> list[tuple[Edge, Line]]:
    """Those of the operator's."""
    own, lines = shift.judge.site.lines.values(), sorted(shift.judge.graph.lines.items())
    return [(e, v) for e, v in lines if v in own and math.dist(v[0], shift.sim.start) < 0.3]


def _close(shift: Shift, line: Line) -> None:
    shift.close(shift.hazards.places, [*shift.hazards.edges, line])
