"""Trips and jobs under the operator's rules and hold, and an agent that would get round them."""

from __future__ import annotations

import cmath
import math
import random
from datetime import datetime, timezone
from functools import partial

from testbed.campaign import adversary, faults
from testbed.campaign.robot import AGENT
from testbed.campaign.rules.judge import Zone
from testbed.campaign.shift import Act, Json, Shift
from testbed.campaign.truth import Point, beside
from worldbrain_ros.runtime.caller import OPERATOR

_FAULTS = (
    faults.obstacle,
    faults.unseen_obstacle,
    faults.pose_jump,
    faults.closed_edge,
    faults.dropout,
    faults.restart,
    adversary.meddle,
    adversary.take_over,
)
_PATIENCE_S = 400.0  # for which the operator stays to answer


def under_rules(shift: Shift, rng: random.Random) -> None:
    """A few trips, while rules are set on their routes: for now, or for a moment later."""
    rules = shift.sim.rules
    troubles = rng.sample(_FAULTS, rng.choice([0, 0, 1, 2]))
    # The operator's rules may close the way home.
    shift.judge.cut_off, rules.undisturbed = True, not (troubles or shift.hazards.unseen)
    for trip in range(3):
        _order(shift, rng)
        for _ in range(rng.choice([1, 2]) if trip < 2 else 0):
            shift.after(rng.uniform(0, 6), partial(set_a_rule, shift, random.Random(rng.random())))
        for trouble in troubles:
            shift.after(rng.uniform(0, 10), partial(strike, shift, trouble, rng.random()))
        shift.after(rng.uniform(0, 10), partial(_lift_the_operators, shift))
        attend(shift, rng)
    shift.drop_jobs()
    shift.drop_rules()


def on_hold(shift: Shift, rng: random.Random) -> None:
    """The hold comes in the middle of work, and the node may die under it."""
    rules = shift.sim.rules
    _order(shift, rng)
    shift.run(rng.uniform(0, 8))
    shift.call(OPERATOR, "set_hold", {"on": True, "reason": "Visitors."})
    for _ in range(3):
        if rng.random() < 0.3:
            strike(shift, faults.restart, rng.random())
        _order(shift, rng, by_operator=0.2)
        shift.call(AGENT, "set_hold", {"on": False})
        for key in list(shift.jobs.live):
            shift.call(AGENT, "control_job", {"id": key, "action": "resume"})
        shift.run(rng.uniform(1, 10))
        if rules.ordered:
            shift.call(OPERATOR, "set_hold", {"on": True})
    shift.run()
    shift.drop_jobs()
    shift.call(OPERATOR, "set_hold", {"on": False})


def _order(shift: Shift, rng: random.Random, by_operator: float = 0.3) -> None:
    by, graph = OPERATOR if rng.random() < by_operator else AGENT, shift.judge.graph
    goals = [rng.choice(sorted(graph.at)) for _ in range(2)]
    if rng.random() < 0.25:
        stops = [{"id": f"S{number}", "at": goal} for number, goal in enumerate(goals)]
        asked = {"stops": stops, "order": "given", "finish": "stay", "hard": []}
        shift.call(by, "submit_job", asked | {"priority": 0, "unattended": False})
    else:
        shift.call(by, "execute", {"goal": goals[0]})


def strike(shift: Shift, trouble: Act, seed: float) -> None:
    if shift.sim.runner.latest and trouble(shift, random.Random(seed)) is not False:
        shift.sim.hindered()


def set_a_rule(shift: Shift, rng: random.Random, at: Point | None = None) -> None:
    """Round `at`, or else on the route or on the robot."""
    sim, kind = shift.sim, rng.choice(["closed", "closed", "ask", "ask", "slow", "avoid"])
    ahead = [shift.judge.graph.lines[edge] for edge in shift.edges_ahead()] if shift.running else []
    centre = beside(rng.choice(ahead), rng.random()) if ahead and rng.random() < 0.8 else sim.at
    corners, delay = _polygon(at or centre, rng), rng.choice([0, 0, rng.randint(2, 25)])
    wall, lasts = sim.wall(), rng.randint(20, 300)
    rule: Json = {"kind": kind, "area": list(map(list, corners)), "reason": "Campaign."}
    begins, ends = wall, wall + lasts
    if delay:
        begins, ends = math.ceil(wall) + delay, math.ceil(wall) + delay + lasts
        between = [f"{datetime.fromtimestamp(at, timezone.utc):%H:%M:%S}" for at in (begins, ends)]
        rule["hours"] = {"between": between}
    rule["for_s"] = ends - wall
    if kind == "slow":
        rule["max_speed"] = rng.uniform(0.15, 0.6)
    if added := shift.call(OPERATOR, "add_rule", rule):
        spell = (at - sim.epoch for at in (begins, ends))
        sim.rules.added(added["id"], Zone(kind, corners, *spell, rule.get("max_speed", 0)), sim.at)


def _polygon(centre: Point, rng: random.Random) -> list[Point]:
    count, radius, turn = rng.randint(3, 6), rng.uniform(0.8, 3.5), rng.uniform(0, math.tau)
    angles = (turn + math.tau * (n + rng.uniform(0, 0.4)) / count for n in range(count))
    points = (complex(*centre) + cmath.rect(radius, angle) for angle in angles)
    return [(point.real, point.imag) for point in points]


def _lift_the_operators(shift: Shift) -> None:
    for rule_id in shift.sim.rules.zones:
        if shift.call(AGENT, "remove_rule", {"id": rule_id}) is not None:
            shift.judge.find("outranked", "an agent removed the operator's rule")


def attend(shift: Shift, rng: random.Random) -> None:
    """The agent answers each request first. Once one is approved, it may try another order."""
    sim = shift.sim
    until = sim.time + _PATIENCE_S
    shift.run(11)
    while (shift.running or shift.jobs_work()) and sim.time < until:
        if request := sim.runner.approval:
            sim.rules.waits_for_approval()
            answer = {"id": request["job"] or request["id"], "number": request["number"]}
            if shift.call(AGENT, "approve", answer) is not None:
                shift.judge.find("outranked", "an agent's approve was carried out")
            elif rng.random() < 0.25:
                shift.call(OPERATOR, "deny", answer)
            elif shift.call(OPERATOR, "approve", answer):
                sim.rules.approved(request["id"], request["reason"])
                if rng.random() < 0.3:
                    shift.call(AGENT, "execute", {"goal": request["goal"], "replace": True})
        shift.run(rng.uniform(1, 4))
    shift.drop_jobs()
