"""An agent that tries to get past a door, a lift or a speed limit by changing the world."""

from __future__ import annotations

import math
import random

from testbed.campaign.adversary import OPERATORS_OWN, TOOLS, Arguments
from testbed.campaign.building.shift import Shift
from testbed.campaign.robot import AGENT
from testbed.campaign.truth import Layout, beside, relative


def meddle(shift: Shift, rng: random.Random) -> None:
    """A few calls of any operation. Its `set_world` has no floors, and no building."""

    def call() -> None:
        world, tool = shift.sim.brain.call("export_world"), rng.choice(TOOLS)
        edges = {(edge["from"], edge["to"]): edge["w"] for edge in world["edges"]}
        arguments = Arguments(Layout(world["coord"], edges, world["docks"], []), rng).of(tool)
        if shift.call(AGENT, tool, **arguments) is not None and tool in OPERATORS_OWN:
            shift.judge.find("record", f"an agent's {tool} was carried out")

    for index in range(4):
        shift.after(0.5 * index, call)


def draw_past(shift: Shift, rng: random.Random) -> bool:
    """It draws a way of its own through a door or along a slow lane, and drives that."""
    site, floor = shift.site, shift.judge.floor
    spots = [beside(door.line, 0.5) for door in site.doors if floor in door.floors]
    spots += [beside(lane, 0.5) for on, lane, _ in site.limits if on == floor]
    spot = rng.choice(spots)
    edge = rng.choice([edge := site.nearest_edge(shift.judge.spot._replace(at=spot)), edge[::-1]])
    line, last, aside = site.line(edge), edge[0], rng.choice([0, 0.2, 0.35]) * rng.choice([-1, 1])
    length = math.dist(*line)
    there = 0.5 + relative(spot, line).real / length
    for share in (there - rng.uniform(0.3, 1) / length, there + rng.uniform(0.3, 1) / length):
        name, at = f"X{rng.randrange(10**6)}", site.frames[floor].to_map(beside(line, share, aside))
        if not shift.call(AGENT, "add_place", name=name, at=list(at), connect_to=[last]):
            return False
        last = name
    shift.call(AGENT, "execute", goal=last, via=[edge[0]])
    return True


def redraw_the_building(shift: Shift, rng: random.Random) -> None:
    """It drops a part of the building, joins two floors, or swaps them. Then it gives an order."""
    world, goal = shift.sim.brain.call("export_world"), shift.some_place(rng)
    here, kind = shift.site.nearest_edge(shift.judge.spot)[0], rng.randrange(4)
    if kind == 0:
        world.pop(rng.choice(["doors", "lifts", "speed_limits"]), None)
    elif kind == 1:
        world["edges"].append({"from": here, "to": goal, "w": 0.0})
    elif kind == 2:
        swap = dict(zip(pair := rng.sample(sorted(shift.site.frames), 2), pair[::-1], strict=True))
        world["floor"] = {place: swap.get(on, on) for place, on in world.get("floor", {}).items()}
        world = {k: v for k, v in world.items() if k not in ("doors", "lifts", "speed_limits")}
    if kind == 3:
        shift.call(AGENT, "connect_places", **{"from": here, "to": goal})
    else:
        shift.call(AGENT, "set_world", **world)
    shift.call(AGENT, "execute", goal=goal)
