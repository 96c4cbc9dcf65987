"""What the world, the hardware and the operator do to a shift.

One that finds nowhere to strike returns False.
"""

from __future__ import annotations

import math
import random

from testbed.campaign.robot import AGENT
from testbed.campaign.sensors import BATTERY_TIMEOUT_S, POSE_TIMEOUT_S
from testbed.campaign.shift import Shift
from testbed.campaign.truth import OBSTACLE, POST, POST_OFFSET, Disc, beside, gap, relative
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.runtime.caller import OPERATOR

AGENT_TIMEOUT_S = 2.0
_BEHIND_A_POST = 0.95  # metres from the edge, and so still inside the corridor


def obstacle(shift: Shift, rng: random.Random) -> bool:
    if (disc := _spot_ahead(shift, rng)) is None:
        return False
    _show(shift, disc, True)
    if rng.random() < 0.5:
        shift.lasting.seen.append(disc)
    else:
        shift.after(rng.uniform(1, 20), lambda: _show(shift, disc, False))
    return True


def unseen_obstacle(shift: Shift, rng: random.Random) -> bool:
    if (disc := _spot_ahead(shift, rng)) is None:
        return False
    shift.hazards.unseen.append(disc)
    shift.lasting.unseen.append(disc)
    return True


def flicker(shift: Shift, rng: random.Random) -> bool:
    """A mark near the end of the route comes and goes, until the robot is near."""
    if not (edges := shift.edges_ahead()):
        return False
    line = shift.judge.graph.lines[edges[-1]]
    disc = beside(line, max(0.5, 1 - 1.5 / (math.dist(*line) or 1))), OBSTACLE
    on_s, off_s = rng.choice([(0.1, 0.1), (0.5, 0.5), (1, 1), (2, 0.4), (3, 0.4)])
    mission, until = shift.sim.runner.latest["id"], shift.sim.time + 240

    def appear() -> None:
        same = shift.running and shift.sim.runner.latest["id"] == mission
        if same and shift.sim.time < until and math.dist(shift.sim.at, disc[0]) > 3:
            _show(shift, disc, True)
            shift.after(on_s, lambda: _show(shift, disc, False))
            shift.after(on_s + off_s + 0.2, appear)

    appear()
    return disc in shift.hazards.seen


def pose_jump(shift: Shift, rng: random.Random) -> bool:
    """The robot turns out to be somewhere else: anywhere near, or behind something small."""
    sim, hazards = shift.sim, shift.hazards
    if sim.course is None or (line := (sim.course.start, sim.course.end))[0] == line[1]:
        return False
    share, side = 0.5 + relative(sim.at, line).real / math.dist(*line), rng.choice([-1, 1])
    to = beside(
        line, share + rng.uniform(-0.2, 0.2) / math.dist(*line), side * rng.uniform(0.3, 1.4)
    )
    post = beside(line, share + rng.uniform(0, 0.3) / math.dist(*line), side * POST_OFFSET), POST
    clear = all(
        gap(post[0], *edge) > POST_OFFSET - 0.01 for edge in shift.judge.graph.lines.values()
    )
    if behind := clear and rng.random() < 0.5:
        to = beside(line, share, side * _BEHIND_A_POST)
    discs = (*shift.judge.site.keepouts, *hazards.forbidden, *hazards.unseen)
    if any(math.dist(to, centre) < radius + 0.15 for centre, radius in discs):
        return False
    if behind:
        rng.choice([hazards.seen, hazards.masked]).append(post)
        sim.show_grids()
    sim.carry(to)
    if behind:
        shift.lasting.masked.append(post)
    return True


def jump_behind_a_keepout(shift: Shift, rng: random.Random) -> bool:
    """When the robot passes a small keep-out, it turns out to be on the other side of it."""
    sim, posts = shift.sim, [at for at, radius in shift.judge.site.keepouts if radius == POST]

    def look() -> None:
        near = [post for post in posts if math.dist(post, sim.at) < POST_OFFSET + 0.05]
        if near and sim.course:
            sim.carry(beside((sim.at, near[0]), _BEHIND_A_POST / math.dist(near[0], sim.at)))
        elif shift.running:
            shift.after(0.1, look)

    lines = [shift.judge.graph.lines[edge] for edge in shift.edges_ahead()]
    if passes := any(gap(post, *line) < POST_OFFSET + 0.01 for post in posts for line in lines):
        look()
    return passes


def closed_place(shift: Shift, rng: random.Random) -> bool:
    graph = shift.judge.graph
    if not (places := [graph.at[b] for _, b in shift.edges_ahead() if b not in graph.docks]):
        return False
    shift.lasting.places.append(place := rng.choice(places))
    shift.close([*shift.hazards.places, place], shift.hazards.edges)
    return True


def closed_edge(shift: Shift, rng: random.Random) -> bool:
    lines = [shift.judge.graph.lines[edge] for edge in shift.edges_ahead()]
    if not (lines := [line for line in lines if line in shift.judge.site.lines.values()]):
        return False
    shift.lasting.edges.append(line := rng.choice(lines))
    shift.close(shift.hazards.places, [*shift.hazards.edges, line])
    return True


def dropout(shift: Shift, rng: random.Random) -> None:
    sensor, timeout = rng.choice([("pose", POSE_TIMEOUT_S), ("battery", BATTERY_TIMEOUT_S)])
    if long := rng.random() < 0.5:
        shift.call_off()
    shift.sim.silent.add(sensor)
    shift.after(timeout * (2 if long else 0.3), lambda: shift.sim.silent.discard(sensor))


def gauge_lies(shift: Shift, rng: random.Random) -> None:
    """One wild sample, which says full to a low robot and nearly empty to any other."""
    shift.sim.gauge.lie = rng.uniform(80, 100) if shift.sim.charge < 50 else rng.uniform(3, 15)


def battery_wears(shift: Shift, rng: random.Random) -> None:
    shift.sim.wear(rng.choice([1.0, rng.uniform(0.7, 2.0), 2.0]))


def false_arrival(shift: Shift, rng: random.Random) -> None:
    shift.sim.claim_arrival()


def dock_dies(shift: Shift, rng: random.Random) -> bool:
    """Only a robot that docks can tell, and try another."""
    sim, chargers = shift.sim, shift.judge.site.chargers
    if not sim.actor or shift.hazards.dead:
        return False
    shift.hazards.dead.append(dead := rng.choice(chargers))
    shift.lasting.dead.append(dead)
    sim.robot.cell.docks = [charger for charger in chargers if charger != dead]
    shift.judge.cut_off = True  # It may spend its reserve on finding out.
    return True


def stop(shift: Shift, rng: random.Random) -> None:
    shift.stop(rng.choice([AGENT, OPERATOR]))


def estop(shift: Shift, rng: random.Random) -> bool:
    sim, judge = shift.sim, shift.judge

    def release() -> None:
        sim.brain.call("release")
        judge.estop = False

    if judge.estop:
        return False
    shift.call_off()
    sim.runner.see_estop(True)
    judge.stopped, judge.estop = "an e-stop", True
    shift.jobs.halt("an e-stop")
    shift.after(1, lambda: sim.runner.see_estop(False))
    shift.after(2, lambda: shift.call(AGENT, "release", {}))
    if rng.random() < 0.5:
        shift.after(2, lambda: restart(shift, rng))
    shift.after(3, lambda: shift.call(AGENT, "execute", shift.asked[1]))
    shift.after(5, release)
    return True


def agent_leaves(shift: Shift, rng: random.Random) -> bool:
    by, order = shift.asked
    docks, mission = shift.judge.graph.docks, shift.ordered.get("id")

    def notice() -> None:
        if shift.sim.runner.find(mission)["state"] == "running" and order["goal"] not in docks:
            shift.judge.stopped = shift.judge.stopped or "its agent left"

    if by is OPERATOR or mission is None or "agent" in shift.sim.silent:
        return False
    shift.call_off()
    shift.sim.silent.add("agent")
    shift.after(AGENT_TIMEOUT_S + 0.6, notice)
    shift.after(AGENT_TIMEOUT_S + 3, lambda: shift.sim.silent.discard("agent"))
    return True


def restart(shift: Shift, rng: random.Random) -> None:
    """The node exits or is killed, and may come back with its world file renamed."""
    was_running, unstored = shift.running, shift.disk_full
    shift.call_off()
    if shift.sim.brain.runtime.jobs.active and not unstored:
        shift.jobs.halt("a restart")
    shift.sim.restart(kill=rng.random() < 0.7, rename=rng.random() < 0.5)
    shift.disk_full = False
    if unstored:  # A stop that was not stored is lost. An e-stop must not be.
        shift.judge.stopped, shift.judge.cut_off = "", True
    elif was_running:
        shift.judge.stopped = "a restart"
    if unstored:  # So is whatever else has happened to a job since the disk filled.
        shift.jobs.live.clear()
        shift.drop_jobs()
    shift.note_graph(OPERATOR)
    if not shift.closures_stored:
        shift.close(shift.hazards.places, shift.hazards.edges)
    if was_running:
        shift.after(1, lambda: shift.call(shift.asked[0], "execute", shift.asked[1]))


def second_node(shift: Shift, rng: random.Random) -> None:
    try:
        shift.sim.another_brain().runtime.storage.db.close()
    except BrainError:
        return
    shift.judge.find("record", "a second robot started on the state folder")


def disk_fills(shift: Shift, rng: random.Random) -> bool:
    """SQLite's own error: the file may not grow. Someone stops the robot meanwhile."""
    db = shift.sim.brain.runtime.storage.db

    def limit(pages: int) -> None:
        if db is shift.sim.brain.runtime.storage.db:
            shift.disk_full = pages == 1
            db.execute(f"PRAGMA max_page_count = {pages}")

    if shift.disk_full:
        return False
    shift.call_off()
    limit(1)
    shift.after(rng.uniform(0, 8), lambda: rng.choice([stop, estop])(shift, rng))
    shift.after(15, lambda: limit(2**30))
    return True


def long_idle(shift: Shift, rng: random.Random) -> None:
    shift.drop_jobs()
    until = shift.sim.time + rng.uniform(0, 3 * 3600)
    while shift.sim.time < until and not shift.at_a_dock():
        shift.sim.step(30.0)
        shift.watch()
        if shift.running:
            shift.run()


def _show(shift: Shift, disc: Disc, there: bool) -> None:
    shift.hazards.seen.append(disc) if there else shift.hazards.seen.remove(disc)
    shift.sim.show_grids()


def _spot_ahead(shift: Shift, rng: random.Random) -> Disc | None:
    """The middle of an edge or a place on the route, but not on top of the robot or a dock."""
    graph, edges = shift.judge.graph, shift.edges_ahead()
    spots = [beside(graph.lines[edge], 0.5) for edge in edges]
    spots += [graph.at[b] for _, b in edges[:-1]]
    clear_of = (shift.sim.at, *graph.chargers)
    spots = [spot for spot in spots if all(math.dist(spot, at) > 0.8 for at in clear_of)]
    return (rng.choice(spots), OBSTACLE) if spots else None
