"""A simulated robot whose sensors and wheels a test can break, and the worlds it drives in.

D ----- E ----- F      y = 3
|       |       |
DOCK -- A ----- B      y = 0, and x = 0, 4, 8
"""

import math
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.robot.steering import SteeringSettings
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent", "bridge-1")


def both_ways(*chains):
    pairs = (pair for chain in chains for pair in pairwise(chain.split()))
    return [{"from": a, "to": b, "both": True} for a, b in pairs]


def plan(coord, edges, **more):
    return {"name": "test", "nodes": list(coord), "coord": coord, "edges": edges, **more}


YARD = plan(
    {"DOCK": [0, 0], "A": [4, 0], "B": [8, 0], "D": [0, 3], "E": [4, 3], "F": [8, 3]},
    both_ways("DOCK A B F E D DOCK", "A E"),
    docks=["DOCK"],
)


def corridor(places, spacing=4.0, docks=("P0",)):
    coord = {f"P{i}": [i * spacing, 0] for i in range(places)}
    return plan(coord, both_ways(" ".join(coord)), docks=list(docks))


def grid_with(*boxes, value=100, background=0):
    """Cells of 0.1 m from (-2, -2) to (14, 6). Each box is (left, bottom, right, top)."""
    x, y = np.meshgrid(np.arange(160) / 10 - 1.95, np.arange(80) / 10 - 1.95)
    cells = np.full(x.shape, background, dtype=np.int8)
    for left, bottom, right, top in boxes:
        cells[(left < x) & (x < right) & (bottom < y) & (y < top)] = value
    return Grid(cells, 0.1, Pose(-2, -2))


def block(x, y):
    return (x - 0.2, y - 0.2, x + 0.2, y + 0.2)


class Rig(Simulation):
    """It drives at 1 m/s and keeps its track. `drain` is its true use, in percent per metre."""

    kind = "ros"  # so that agent_access is enforced

    def __init__(
        self, world=YARD, settings=None, *, at=None, charge=100, drain=0.05, state=None, **options
    ):
        self.silent = set()  # of pose and battery
        self.snags = []  # points that no grid shows, and that it cannot come within 0.3 m of
        self.track, self.token = [], 0
        if isinstance(world, dict):
            world = world_from_spec(parse_spec(world))
        cell = CellSettings(
            initial_percent=charge, percent_per_metre=drain, charge_percent_per_second=0
        )
        steering = SteeringSettings(max_speed=1.0, max_acceleration=2.0)
        super().__init__(world, state, settings, cell=cell, steering=steering, **options)
        if at:
            self.put(*at)

    def drive(self, token, legs):
        self.token = token
        super().drive(token, legs)

    def move(self, seconds):
        before = self.robot.pose
        super().move(seconds)
        if any(math.dist(self.at, snag) < 0.3 for snag in self.snags):
            self.robot.pose = Pose(before.x, before.y, self.robot.pose.yaw)
        self.track.append(self.at)

    def sense(self):
        if "battery" not in self.silent:
            self.sense_battery()
        if "pose" not in self.silent:
            self.sensors.see_pose(self.robot.pose)

    @property
    def at(self):
        return self.robot.pose.point

    def put(self, x, y):
        self.robot.pose = Pose(x, y)
        self.sense_dock()
        self.sense()

    def set_charge(self, percent):
        self.robot.cell.percent = percent
        self.sense()
        self.sense()  # A jump is believed once a second sample agrees.

    def show(self, *boxes, source="occupancy", **options):
        self.sensors.see_grid(source, grid_with(*boxes, **options))

    def call(self, tool, by=OPERATOR, /, **arguments):
        return self.brain.call(tool, arguments, by)

    def execute(self, goal, by=OPERATOR, /, **arguments):
        return self.call("execute", by, goal=goal, **arguments)

    @property
    def status(self):
        return self.call("status")

    @property
    def mission(self):
        return self.runner.latest

    def finish(self):
        self.run_until_idle()
        return self.mission

    def go(self, goal, **arguments):
        """Execute, and return that mission once the robot has come to rest."""
        mission = self.execute(goal, **arguments)
        self.run_until_idle()
        return self.runner.find(mission["id"])

    def run(self, seconds, step=0.1):
        for _ in range(round(seconds / step)):
            self.step(step)

    def run_to(self, x):
        while self.at[0] < x:
            assert self.runner.state.running, self.mission
            self.step()

    def stays_put(self, seconds=30):
        pose = self.robot.pose
        self.run(seconds, step=0.5)
        return self.robot.pose == pose

    def nearest_to(self, x, y):
        return min(math.dist(point, (x, y)) for point in self.track)

    def records(self, *kinds):
        self.brain.runtime.refresh()
        return [r for r in self.brain.runtime.storage.journal.records() if r.kind in kinds]

    def replayed(self):
        """The results of replaying the journal, each with its problem."""
        self.brain.runtime.refresh()
        return {(r.result, r.problem) for r in replay(self.brain.runtime.storage.journal)}

    @property
    def alarms(self):
        return [alarm["code"] for alarm in self.status["alarms"]]

    def observed(self):
        """For each transition that has been driven: its successes and its failures."""
        self.brain.runtime.refresh()
        entries = self.brain.runtime.knowledge.entries.values()
        counts = {
            "→".join(e.transition): (e.observed_successes, e.observed_failures) for e in entries
        }
        return {transition: count for transition, count in counts.items() if any(count)}


@pytest.fixture
def rig():
    """Makes rigs, and closes them."""
    with ExitStack() as stack:

        def make(*arguments, kind=Rig, **options):
            made = kind(*arguments, **options)
            stack.callback(made.close)
            return made

        yield make


def ending(mission):
    assert mission["reason"]
    return mission["state"], mission["code"]


ARRIVED = ("succeeded", "arrived")
IDENTICAL = {("identical", "")}
