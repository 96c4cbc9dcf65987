"""A random master and random mishaps, judged by the true track and by what the master is told.

FLEET_SEEDS=100-400 runs those seeds in place of the usual few.
"""

import math
import os
import random
import shutil
from itertools import pairwise
from typing import NamedTuple

import pytest
from fleet_rig import FleetRig
from mission_rig import AGENT, IDENTICAL, block, both_ways, plan

from testbed.fleet.messages import action, instant, order, position
from worldbrain_ros.core.geometry import Pose, distance_to_segment, wrap

SEEDS = range(*map(int, os.environ.get("FLEET_SEEDS", "8-10").split("-")))
WORK = """
work: {service: work, type: std_srvs/srv/SetBool, duration_s: 1.5, on_failure: continue,
       arguments: {number: {field: data, type: integer, min: 0, max: 1000000}}}
"""
NEAR, NOISE, DOCKING = 0.25, 0.01, 0.2  # metres
FACING = 0.35  # radians
PROVOKED = {"stopRequested", "held", "estop", "interrupted", "blocked", "noWayHome", "orderError"}
PROVOKED |= {"orderUpdateError", "noOrderToCancel", "outcomeUnknown"}


def random_world(chance):
    """A chain with short edges and sharp corners, and a few edges across."""
    points, bearing = [(1.0, 2.0)], 0.0
    while len(points) < 6:
        metres = chance.uniform(*chance.choice([(0.2, 0.6), (1, 3)]))
        bearing += chance.choice([0, chance.uniform(-2.9, 2.9)])
        x, y = (
            points[-1][0] + metres * math.cos(bearing),
            points[-1][1] + metres * math.sin(bearing),
        )
        if -1 < x < 13 and -1 < y < 5 and all(math.dist((x, y), p) >= 0.2 for p in points):
            points.append((round(x, 3), round(y, 3)))
    coord = {f"P{n}": list(point) for n, point in enumerate(points)}
    pairs = {*pairwise(coord), *(tuple(sorted(chance.sample([*coord], 2))) for _ in range(2))}
    return plan(coord, both_ways(*map(" ".join, sorted(pairs))), docks=["P0"])


class Goal(NamedTuple):
    name: str
    point: tuple
    near: float
    theta: float | None

    @classmethod
    def of(cls, node):
        at = node["nodePosition"]
        return cls(node["nodeId"], (at["x"], at["y"]), at["allowedDeviationXY"], at.get("theta"))

    def is_met(self, pose):
        facing = self.theta is None or abs(wrap(pose.yaw - self.theta)) <= FACING
        return facing and math.dist(pose.point, self.point) <= self.near + NOISE


class Noisy(FleetRig):
    noise = None

    def sense(self):
        pose = self.robot.pose
        dx, dy = (self.noise.uniform(-0.7, 0.7) * NOISE if self.noise else 0 for _ in "xy")
        self.sense_battery()
        self.sensors.see_pose(Pose(pose.x + dx, pose.y + dy, pose.yaw))


class Shift:
    """The master, and all that it and a bystander can know. It never reads the robot's plans."""

    def __init__(self, robot, folder, seed):
        self.chance = chance = random.Random(seed)
        self.make, self.folder, self.world = robot, folder / "state", random_world(chance)
        (file := folder / "work.yaml").write_text(WORK)
        self.docks, self.noisy = chance.random() < 0.3, chance.random() < 0.5
        self.settings = {"actions_file": str(file), "docking.type": ("none", "nav2")[self.docks]}
        self.sent, self.declared, self.begun, self.log = [], {}, {}, []
        self.name, self.update, self.live = "", 0, False
        self.route, self.reached, self.last = [], 0, "P0"  # the route is what is released
        self.halted, self.latched, self.closed = False, False, None
        self.start()
        self.told = self.state

    def start(self, **options):
        self.r = r = self.make(self.world, self.settings, Noisy, state=self.folder, **options)
        r.noise = random.Random(self.chance.random()) if self.noisy else None

    @property
    def state(self):
        return self.r.call("fleet_state")["state"]

    def neighbours(self, name):
        ends = ((edge["from"], edge["to"]) for edge in self.world["edges"])
        return [b if a == name else a for a, b in ends if name in (a, b)]

    # What may happen

    def send_order(self):
        chance, coord = self.chance, self.world["coord"]
        more = self.live or (self.route and chance.random() < 0.3)
        walk, base = [self.end if more else self.last], chance.randint(not more, 3)
        for _ in range(base + chance.randint(0, 2)):
            walk.append(chance.choice(self.neighbours(walk[-1])))
        first = 2 * len(self.route) - 2 if more else 0
        name, update = (self.name, self.update + 1) if more else (f"o{len(self.log)}", 0)
        message = order(" ".join([*walk[: base + 1], "|", *walk[base + 1 :]]), name, update, first)
        for before, node in zip(walk, message["nodes"][1:], strict=False):
            (x, y), (u, v) = coord[node["nodeId"]], coord[before]
            theta = chance.choice([chance.uniform(-3, 3), math.atan2(y - v, x - u)])
            theta = {"theta": theta} if chance.random() < 0.3 else {}
            near = chance.choice([NEAR, NEAR, NEAR, 0.08])
            node.update(position(x, y, allowedDeviationXY=near, **theta))
        message["nodes"][0] |= position(*coord[walk[0]], allowedDeviationXY=20)
        for part in (*message["nodes"][1:], *message["edges"]):
            self.add_work(part, name)
        self.log.append((name, update, walk, base))
        state = self.r.hand("order", message)
        if (state["orderId"], state["orderUpdateId"]) != (name, update):
            return
        self.sent.append(("order", message))
        assert not self.latched
        nodes = [Goal.of(node) for node in message["nodes"][: base + 1]]
        if not more:
            self.route, self.reached, self.lead_in = nodes[:1], 0, self.r.at
        self.halted &= self.live or state["paused"]
        self.name, self.update, self.end, self.live = name, update, walk[base], True
        self.route += nodes[1:]

    def add_work(self, part, name):
        chance, number = self.chance, len(self.declared)
        if chance.random() < 0.2:
            blocking = chance.choice(["NONE", "SOFT", "HARD"])
            part["actions"] = [action("work", blocking, str(number), number=number)]
            self.declared[number] = name, part["sequenceId"], blocking
        elif part.get("nodeId") == "P0" and chance.random() < 0.3:
            part["actions"] = [action("startCharging")]
        if "edgeId" in part and chance.random() < 0.1:
            part["maxSpeed"] = 0.4

    def tell(self, kind):
        self.sent.append(("instantActions", message := instant(action(kind))))
        state = self.r.hand("instantActions", message)
        return state["actionStates"][-1]["actionStatus"] != "FAILED"

    def pause(self):
        self.halted |= self.tell("startPause")

    def resume(self):
        self.halted &= not self.tell("stopPause")
        assert self.halted or not self.latched

    def cancel(self):
        if self.tell("cancelOrder"):
            self.live, self.route = False, []

    def repeat(self):
        if self.sent:
            self.r.hand(*self.chance.choice(self.sent))

    def stop(self):
        self.r.call("stop", AGENT)
        self.halted = True

    def hold(self):
        self.r.call("set_hold", on=True)
        self.halted = self.latched = True

    def close_an_edge(self):
        edge = self.chance.choice(self.world["edges"])
        self.r.call("set_closures", edges=[edge])
        self.closed = {edge["from"], edge["to"]}, self.r.at

    def obstruct(self):
        self.r.show(block(*self.chance.choice([*self.world["coord"].values()])))

    def clear(self):
        self.r.call("set_hold", on=False)
        self.r.call("set_closures")
        self.r.show()
        self.latched, self.closed = False, None

    def crash(self):
        r, state = self.r, self.state
        assert r.replayed() == IDENTICAL or not self.name
        self.folder = shutil.copytree(self.folder, self.folder.with_name(f"{len(self.log)}"))
        r.close()
        self.start(at=r.at)
        self.r.robot.pose = r.robot.pose
        kept = ("orderId", "orderUpdateId", "lastNodeSequenceId", "nodeStates")
        assert [self.state[key] for key in kept] == [state[key] for key in kept]
        self.halted |= state["driving"]
        self.begun = dict.fromkeys(self.begun, -math.inf)

    # The judge

    def step(self):
        r, before = self.r, self.r.robot.pose
        stands = any(self.declared[n][2] != "NONE" for n in self.work(self.told, "RUNNING"))
        r.step()
        state = self.told = self.state
        moved = r.robot.pose != before
        assert not (moved and (self.halted or stands or not self.live)), "It moved unreleased."
        assert {error["errorType"] for error in state["errors"]} <= PROVOKED, "It gave up."
        self.last = state["lastNodeId"] or self.last
        self.judge_track(state)
        self.judge_work(state)
        if self.live and not state["nodeStates"] and r.outcome != "running":
            self.judge_end(state)

    def judge_track(self, state):
        if not self.live:
            return
        at, route, passed = self.r.at, self.route, state["lastNodeSequenceId"] // 2
        for before, goal in pairwise(route[self.reached :]):
            if not goal.is_met(self.r.robot.pose):
                break
            self.reached += 1
            if self.closed and self.closed[0] == {before.name, goal.name} and passed > 0:
                assert math.dist(self.closed[1], at) < 3 * NEAR, "It drove a closed edge."
        assert passed <= self.reached, "It reported a node that it has not reached."
        points = [self.lead_in, *(goal.point for goal in route), route[-1].point]
        ways = pairwise(points[passed + bool(passed) : passed + 3])
        gap = min(distance_to_segment(at, *way) for way in ways)
        assert gap <= 2 * NEAR + DOCKING * self.docks, "It left the released edge."

    def judge_work(self, state):
        while self.r.performed:
            number = self.r.performed.pop()[1]["number"]
            name, sequence, _ = self.declared[number]
            assert number not in self.begun and name == self.name, "An action ran out of turn."
            released = sequence < 2 * len(self.route) - 1 and sequence // 2 <= self.reached
            assert released or not self.live, "An action ran before its node or edge."
            self.begun[number] = self.r.time
        for number in self.work(state, "FINISHED"):
            on_edge, seconds = self.declared[number][1] % 2, self.r.time - self.begun[number]
            assert on_edge or seconds > 1.3, "An action was reported finished early."

    def judge_end(self, state):
        self.live, goal = False, self.route[-1]
        if self.r.outcome == "failed":
            assert "startCharging" in str(state["errors"]), "It failed for no reason."
            self.route = []
        else:
            assert math.dist(self.r.at, goal.point) <= goal.near + NOISE + DOCKING * self.docks

    @staticmethod
    def work(state, status):
        actions = (each for each in state["actionStates"] if each["actionType"] == "work")
        return [int(each["actionId"]) for each in actions if each["actionStatus"] == status]

    def run(self, seconds):
        weights = {self.send_order: 30, self.resume: 25, self.clear: 20, self.repeat: 6}
        weights |= {self.pause: 4, self.cancel: 3, self.stop: 3, self.hold: 1, self.crash: 1}
        weights |= {self.close_an_edge: 2, self.obstruct: 2}
        for _ in range(seconds * 10):
            if self.chance.random() < 0.12:
                (event,) = self.chance.choices([*weights], [*weights.values()])
                self.log.append((event.__name__, round(self.r.time, 1), self.r.at))
                event()
                self.told = self.state
            self.step()

    def finish(self):
        """With nothing in its way, the robot must come to the end of what is released."""
        self.clear()
        for _ in range(30):
            self.step()
        self.resume()
        for _ in range(3000):
            self.step()
            state = self.told
            left = any(node["released"] for node in state["nodeStates"]) or state["driving"]
            if not self.live or (state["nodeStates"] and not left):
                return
        raise AssertionError(f"The order hangs: {self.state}")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_robot_does_what_is_released_and_says_only_what_is_true(robot, tmp_path, seed):
    shift = Shift(robot, tmp_path, seed)
    try:
        shift.run(25)
        shift.finish()
    except AssertionError as error:
        raise AssertionError(f"{error}\n{shift.world}\n{shift.log}\n{shift.state}") from error
    assert shift.name and shift.r.replayed() == IDENTICAL
