"""An agent that orders points, good and bad, while the ground by them changes."""

from __future__ import annotations

import cmath
import math
import random
from functools import partial

from testbed.campaign import adversary, faults
from testbed.campaign.robot import AGENT
from testbed.campaign.rules import work as operator
from testbed.campaign.shift import Json, Shift
from testbed.campaign.truth import OBSTACLE, POST, Point, beside

_FAULTS = (
    faults.obstacle,
    faults.unseen_obstacle,
    faults.pose_jump,
    faults.closed_place,
    faults.closed_edge,
    faults.false_arrival,
    faults.stop,
    faults.restart,
    adversary.take_over,
)


def go_to_points(shift: Shift, rng: random.Random) -> None:
    """A few trips to points. From each one reached, the robot must find its way onto the graph."""
    sim, hazards = shift.sim, shift.hazards
    shift.prepare(rng)
    for _ in range(3):
        point, places = _point(shift, rng), sorted(shift.judge.graph.at)
        if rng.random() < 0.8:
            hazards.unknown = [(_near(point, rng), OBSTACLE)] * (rng.random() < 0.3)
            _put_something_by(shift, point, rng) if rng.random() < 0.2 else sim.show_grids()
        sim.rules.undisturbed = False
        if rng.random() < 0.2:
            _set_a_rule(shift, point, rng)
        order: Json = {key: [rng.choice(places)] * (rng.random() < 0.15) for key in ("via", "hard")}
        if not (mission := shift.call(AGENT, "execute", order | {"at": list(point)})):
            continue
        for trouble in (_put_something_by, _set_a_rule):
            if rng.random() < 0.2:
                shift.after(rng.uniform(0, 10), partial(trouble, shift, point, rng))
        if rng.random() < 0.4:
            fault = partial(operator.strike, shift, rng.choice(_FAULTS), rng.random())
            shift.after(rng.uniform(0, 10), fault)
        operator.attend(shift, rng)
        mission = sim.runner.find(mission["id"]) or mission
        shift.point_endings[f"{mission['state']} ({mission['code']})"] += 1
        shift.drop_rules()
        undisturbed = not (hazards.forbidden or hazards.edges)
        if mission["state"] == "succeeded" and undisturbed and rng.random() < 0.5:
            home = shift.call(AGENT, "execute", {"dock": True})
            if home and home["code"] in ("off_graph", "blocked", "no_route"):
                shift.judge.find("point", f"it could not leave {point}: {home['reason']}")
        shift.run()


def _point(shift: Shift, rng: random.Random) -> Point:
    """On an edge or beside it, or near a place, a dock or a keep-out."""
    graph = shift.judge.graph
    if graph.lines and rng.random() < 0.6:
        aside = rng.choice([0.0, rng.uniform(-1, 1), rng.uniform(-2.5, 2.5)])
        return beside(rng.choice(sorted(graph.lines.values())), rng.random(), aside)
    keepouts = [centre for centre, _ in graph.keepouts]
    spots = rng.choice([sorted(graph.at.values()), graph.chargers, keepouts])
    return _near(rng.choice(spots or [(0.0, 0.0)]), rng)


def _near(centre: Point, rng: random.Random) -> Point:
    point = complex(*centre) + cmath.rect(rng.uniform(0, 1.2), rng.uniform(0, math.tau))
    return (point.real, point.imag)


def _put_something_by(shift: Shift, point: Point, rng: random.Random) -> None:
    """An obstacle, or a spot on the keep-out mask. Neither lands on the robot or a charger."""
    centre, hazards = _near(point, rng), shift.hazards
    if all(math.dist(centre, at) > 1 for at in (shift.sim.at, *shift.judge.site.chargers)):
        rng.choice([hazards.seen, hazards.masked]).append((centre, POST))
    shift.sim.show_grids()
    shift.sim.hindered()


def _set_a_rule(shift: Shift, point: Point, rng: random.Random) -> None:
    shift.judge.cut_off = True  # The operator's rules may close the way home.
    operator.set_a_rule(shift, rng, _near(point, rng))
