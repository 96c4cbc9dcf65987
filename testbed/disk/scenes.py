"""Ordinary missions and blocked robots. Each scene gives bytes, and checks that replay is exact."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from testbed.data import ROOT
from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.robot.steering import SteeringSettings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

MISSION_TARGET, DAY_TARGET = 20_000, 20_000_000  # bytes
WAREHOUSE = ROOT / "config" / "worlds" / "warehouse.yaml"
COSTMAP = {"occupancy.costmap": True}
BYPASS = COSTMAP | {"mission.bypass": True}
_DAY_S = 86_400


@cache
def lattice(columns: int, rows: int, jitter: float = 0.0) -> World:
    """Places `P0_0` and so on, 2 m apart and each up to `jitter` off. `P0_0` is the dock."""
    rng, cells = random.Random(0), [(x, y) for x in range(columns) for y in range(rows)]
    coord = {
        f"P{x}_{y}": [round(2 * at + rng.uniform(-jitter, jitter), 3) for at in (x, y)]
        for x, y in cells
    }
    edges = [
        {"from": f"P{x}_{y}", "to": to, "both": True}
        for x, y in cells
        for to in (f"P{x + 1}_{y}", f"P{x}_{y + 1}")
        if to in coord
    ]
    spec = {"nodes": list(coord), "coord": coord, "edges": edges, "docks": ["P0_0"]}
    return world_from_spec(parse_spec(spec))


class Site(Simulation):
    """With `live`, a new costmap comes every second, with noise in every cell."""

    def __init__(
        self, world: Path | World, folder: Path | None, settings: dict[str, Any], live: bool = False
    ) -> None:
        self.wall = False  # across the costmap, at x = 3
        self.blink_s = math.inf  # for which the wall shows, and then does not
        self.snag: Point | None = None  # no grid shows it
        self._rng, self._due = np.random.default_rng(0), 0.0 if live else math.inf
        cell, steering = CellSettings(percent_per_metre=0.02), SteeringSettings(max_speed=1.0)
        super().__init__(world, folder, settings, cell=cell, steering=steering)

    def move(self, seconds: float) -> None:
        before = self.robot.pose
        super().move(seconds)
        if self.snag and math.dist(self.robot.pose.point, self.snag) < 0.5:
            self.robot.pose = Pose(before.x, before.y, self.robot.pose.yaw)
        if self.time >= self._due:
            self._due = self.time + 1
            cells = self._rng.integers(0, 40, (100, 160), dtype=np.int8)
            cells[:, 49:51] = 100 * (self.wall and self.time // self.blink_s % 2 == 0)
            self.sensors.see_grid("occupancy", Grid(cells, 0.1, Pose(-2, -2)))

    def go(self, **order: Any) -> None:
        mission = self.brain.call("execute", order)
        self.run_until_idle()
        ended = self.runner.find(mission["id"])
        assert ended and ended["state"] == "succeeded", ended

    def growth(self, during: Callable[[], object]) -> int:
        """Of the database, with its indexes and slack. No scene is long enough to be archived."""
        storage = self.brain.runtime.storage
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        [(before,)] = storage.db.query(size)
        during()
        [(after,)] = storage.db.query(size)
        assert {each.result for each in replay(storage.journal)} == {"identical"}
        return int(after - before)


@dataclass(frozen=True)
class Missions:
    """Missions of ten edges each, after others that are not counted."""

    world: Callable[[], Path | World]
    first: Sequence[str]
    goals: Sequence[str]
    order: dict[str, Any] | None = None
    live: bool = False

    def bytes_each(self, folder: Path) -> float:
        with closing(Site(self.world(), folder, BYPASS if self.live else {}, self.live)) as site:

            def visit(goals: Sequence[str]) -> None:
                for goal in goals:
                    site.go(goal=goal, **self.order or {})

            visit(self.first)
            return site.growth(lambda: visit(self.goals)) / len(self.goals)


@dataclass(frozen=True)
class Blocked:
    """A robot at the end of a corridor, which keeps trying to get to its dock."""

    by: Literal["wall", "closure", "snag", "flicker"]
    settings: dict[str, Any]
    urged: bool = False  # it is ordered there again whenever it gives up

    def bytes_a_day(self, folder: Path, seconds: float) -> float:
        settings = self.settings | {"battery.auto_return": True}
        with closing(Site(lattice(3, 1), folder, settings, live=True)) as site:
            site.go(goal="P2_0")
            site.wall = self.by in ("wall", "flicker")
            site.snag = (3, 0) if self.by in ("snag", "flicker") else None
            site.blink_s = 3 if self.by == "flicker" else math.inf
            if self.by == "closure":
                site.brain.call("set_closures", {"places": ["P1_0"]})
            site.robot.cell.percent = 100 if self.urged else 19

            def wait() -> None:
                for _ in range(round(seconds / 0.5)):
                    site.step(0.5)
                    if self.urged and not site.runner.state.running:
                        site.brain.call("execute", {"goal": "P0_0"})

            grown = site.growth(wait)
            assert site.robot.pose.x > 3 and grown
            return grown * _DAY_S / seconds


_ROUND = {"via": ["NORTH_2"]}
_TOUR = ["P10_10", "P15_15", "P20_20", "P25_15", "P30_10", "P35_5", "P39_11", "P34_16", "P29_21"]
_LONG = ["P39_10", "P0_0", "P20_24", "P0_0", "P39_24", "P0_0"]
MISSIONS = {
    "the warehouse": Missions(lambda: WAREHOUSE, ["RECEIVING"], ["RECEIVING"] * 10, _ROUND),
    "the warehouse, under a live costmap": Missions(
        lambda: WAREHOUSE, ["RECEIVING"], ["RECEIVING"] * 10, _ROUND, live=True
    ),
    "1,000 places, on new edges": Missions(lambda: lattice(40, 25), ["P5_5"], _TOUR),
    "1,000 places, 250 edges learned": Missions(
        lambda: lattice(40, 25), _LONG, ["P5_5", "P0_0"] * 5
    ),
    "1,000 places in a row, 200 learned edges from the dock": Missions(
        lambda: lattice(1000, 1), ["P200_0"], [f"P{x}_0" for x in range(210, 310, 10)]
    ),
    "1,000 irregular places, on new edges": Missions(lambda: lattice(40, 25, 0.3), ["P5_5"], _TOUR),
    "1,000 irregular places, 40 learned edges from the dock": Missions(
        lambda: lattice(40, 25, 0.3),
        ["P20_20", "P0_0", "P25_15", "P0_0"] * 2 + ["P25_15"],
        ["P20_20", "P25_15"] * 5,
    ),
}
BLOCKED = {
    "a wall on a plain grid": Blocked("wall", {}),
    "a wall on a costmap": Blocked("wall", COSTMAP),
    "a wall on a costmap, with bypass": Blocked("wall", BYPASS),
    "a closure": Blocked("closure", COSTMAP),
    "something that no grid shows": Blocked("snag", BYPASS),
    "something that the grid shows half of the time": Blocked("flicker", COSTMAP),
    "a wall, with a new order whenever it gives up": Blocked("wall", BYPASS, urged=True),
}
