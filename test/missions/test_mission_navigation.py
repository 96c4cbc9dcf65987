"""With a navigation stack: passing obstacles, waiting, old marks, and driving through places."""

import math
import random
from functools import cache
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from mission_rig import (
    ARRIVED,
    IDENTICAL,
    YARD,
    Rig,
    block,
    both_ways,
    corridor,
    ending,
    grid_with,
    plan,
)

from worldbrain_ros.core.geometry import Pose, distance_to_segment
from worldbrain_ros.core.mission.lookahead import Lookahead

WALL = (5.8, -1.2, 6.2, 1.2)  # across A→B, or P1→P2
DETOUR = ["DOCK", "A", "E", "F", "B"]
NAVIGATES = {"occupancy.costmap": True, "mission.bypass": True, "mission.speed": 1.0}
SIGHT = 2.6  # metres


@cache
def _lattice():
    """The cells of `grid_with`, as (column, row), each joined to its eight neighbours."""
    graph = nx.grid_2d_graph(160, 80)
    graph.add_edges_from(
        ((x, y + up), (x + 1, y + 1 - up)) for x in range(159) for y in range(79) for up in (0, 1)
    )
    return graph


def _gap(at, box):
    left, bottom, right, top = box
    return math.dist(at, np.clip(at, (left, bottom), (right, top)))


class Navigating(Rig):
    """It has a navigation stack, whose planner knows no keep-outs, and drives at 1 m/s.

    A box is marked on the costmap once it is in sight, and until its spot is seen to be empty.
    """

    def __init__(self, world=YARD, settings=(), **options):
        self.boxes, self.marks, self._dropped = set(), set(), set()
        self.in_recovery, self.halts = False, 0
        self._lookahead, self._target, self._way = None, None, []
        super().__init__(world, NAVIGATES | dict(settings), **options)
        self.mark()

    def mark(self, *boxes):
        self.marks = set(boxes)
        self._grid, self._target = grid_with(*boxes), None
        self.sensors.see_grid("occupancy", self._grid)

    def recovering(self):
        return self.in_recovery

    def halt_everything(self):
        self.halt(None)

    def look_again(self, metres):
        self._dropped = {box for box in self.marks if _gap(self.at, box) <= metres}

    def drive(self, token, legs):
        self.token, self._lookahead = token, Lookahead(legs, through=True)

    def halt(self, pose):
        self.halts += self._lookahead is not None
        self._lookahead = None

    def move(self, seconds):
        seen = {box for box in self.boxes | self.marks if _gap(self.at, box) <= SIGHT}
        marks = (self.marks - seen - self._dropped) | (seen & self.boxes)
        self._dropped = set()
        if marks != self.marks:
            self.mark(*marks)
        if self._lookahead:
            target = self._lookahead.target(self.at, self.sensors.surroundings.obstacles).pose.point
            if target != self._target:
                self._target, self._way = target, self._plan(target)
            self._follow(seconds)
        self.track.append(self.at)

    def _plan(self, target):
        line = np.array([self.at]), np.array([target])
        if not self._grid.blocks(*line, 100)[0]:
            return [target]
        if self._grid.under(line[1])[0]:  # It stops short of a goal that is occupied.
            share = 0.5 / math.dist(self.at, target)
            return [tuple((line[1] + share * (line[0] - line[1]))[0].tolist())]
        taken = self._grid.cells.T > 0

        ends = [tuple(self._grid.to_cells(end)[0].astype(int).tolist()) for end in line]

        def length(a, b, _):  # It keeps a cell clear of marks, and leans to the north.
            near = taken[max(b[0] - 1, 0) : b[0] + 2, max(b[1] - 1, 0) : b[1] + 2].any()
            aside = abs(b[1] - ends[1][1] - 0.4)
            return None if taken[b] else math.dist(a, b) + 10 * near + aside / 100

        try:
            cells = nx.astar_path(_lattice(), *ends, math.dist, length)
        except nx.NetworkXNoPath:
            return []
        return [*map(tuple, self._grid.to_world(np.array(cells[1:-1]) + 0.5).tolist()), target]

    def _follow(self, metres):
        while self._way and metres > 0:
            (x, y), gap = self._way[0], math.dist(self.at, self._way[0])
            yaw = math.atan2(y - self.at[1], x - self.at[0])
            back = max(0.0, gap - metres)
            self.robot.pose = Pose(x - back * math.cos(yaw), y - back * math.sin(yaw), yaw)
            metres -= gap
            if not back:
                self._way.pop(0)


@pytest.fixture
def navigating(rig):
    """Makes robots. Whatever a test does with them, their journals must replay."""
    robots = []

    def make(*arguments, **options):
        robots.append(rig(*arguments, kind=Navigating, **options))
        return robots[-1]

    yield make
    assert robots[-1].replayed() <= IDENTICAL


def closed(robot):
    return any(rule["kind"] == "closed" for rule in robot.status["constraints"])


# Passing


@pytest.mark.parametrize("x", [2, 4, 6], ids=["on the first edge", "on a place", "on the last"])
def test_a_box_is_passed_without_a_halt(navigating, x):
    robot = navigating(corridor(3))
    robot.boxes = {block(x, 0)}
    mission = robot.go("P2")
    assert (ending(mission), mission["replans"], robot.halts) == (ARRIVED, 0, 1)
    assert mission["visited"] == ["P0", "P1", "P2"] and robot.time < 9.5


def test_without_the_parameter_the_same_box_closes_the_edge(navigating):
    robot = navigating(YARD, {"mission.bypass": False})
    robot.boxes = {block(6, 0)}
    assert robot.go("B")["visited"] == DETOUR


@pytest.mark.parametrize("y", [0.55, 0.9, -0.55])
def test_it_passes_on_the_side_away_from_a_keep_out(navigating, y):
    robot = navigating({**corridor(3), "keepout": [{"x": 6, "y": y, "radius": 0.3}]})
    robot.boxes = {block(6, 0)}
    mission = robot.go("P2")
    assert (ending(mission), mission["replans"]) == (ARRIVED, 0)
    assert robot.nearest_to(6, y) > 0.4


def test_it_goes_round_if_only_keep_outs_are_left_to_pass_through(navigating):
    robot = navigating(
        {**YARD, "keepout": [{"x": 6, "y": y, "radius": 0.3} for y in (0.45, -0.45)]}
    )
    robot.boxes = {block(6, 0)}
    assert robot.go("B")["visited"] == DETOUR


def test_a_goal_that_someone_stands_on_is_waited_for(navigating):
    robot = navigating(corridor(3))
    robot.boxes = {block(8, 0)}
    robot.execute("P2")
    robot.run(20)
    assert robot.mission["phase"] == "waiting" and "stands on P2" in robot.mission["reason"]
    robot.boxes = set()
    assert ending(robot.finish()) == ARRIVED


# Flicker and waiting


@pytest.mark.parametrize("bypass", [True, False])
def test_a_mark_that_flickers_causes_no_replan(navigating, bypass):
    robot = navigating(corridor(4), {"mission.bypass": bypass})
    robot.execute("P3")
    for second in range(8):
        robot.mark(*[(10.8, -1.2, 11.2, 1.2)] * (second % 2 == 0))
        robot.run(1)
    mission = robot.finish()
    assert (ending(mission), mission["replans"]) == (ARRIVED, 0)


def test_a_closure_is_never_taken_for_flicker(navigating):
    robot = navigating()
    robot.execute("B")
    robot.run(1)
    robot.mark(WALL)
    robot.call("set_closures", edges=[["A", "B"]])
    robot.step()
    assert robot.mission["replans"] == 1 and robot.mission["phase"] == "driving"


LONG_WAY_ROUND = plan(
    {"DOCK": [0, 0], "A": [4, 0], "B": [8, 0], "E": [4, 30], "F": [8, 30]},
    both_ways("DOCK A B F E A"),
    docks=["DOCK"],
)


def test_it_waits_for_an_obstacle_that_soon_leaves(navigating):
    robot = navigating(LONG_WAY_ROUND)
    robot.boxes = {WALL}
    robot.execute("B")
    robot.run(3.2 + 6)
    robot.boxes = set()
    assert robot.finish()["visited"] == ["DOCK", "A", "B"] and robot.time < 8 + 6 + 1


@pytest.mark.parametrize(("world", "way_round_s"), [(YARD, 14), (LONG_WAY_ROUND, 68)])
def test_waiting_in_vain_adds_at_most_a_quarter_to_the_way_round(navigating, world, way_round_s):
    robot = navigating(world)
    robot.boxes = {WALL}
    assert robot.go("B")["visited"] == DETOUR and robot.time < 1.25 * way_round_s
    assert all(failures == 0 for _, failures in robot.observed().values())


# Old marks


def test_with_no_other_way_it_goes_to_look_at_an_old_mark(navigating):
    robot = navigating(corridor(3))
    robot.mark(WALL)
    assert closed(robot)
    assert ending(robot.go("P2")) == ARRIVED and robot.time < 9.5


def test_if_the_obstacle_is_still_there_it_waits_and_fails(navigating):
    robot = navigating(corridor(3))
    robot.boxes = {WALL}
    robot.mark(WALL)
    assert ending(robot.go("P2")) == ("failed", "blocked")
    assert 3 < max(x for x, _ in robot.track) < 5.8 and robot.time < 40


def test_two_blocked_ways_are_each_looked_at_and_then_it_gives_up(navigating):
    robot = navigating(
        plan(
            {"DOCK": [0, 0], "A": [10, 0], "D": [0, 5], "E": [10, 5]},
            both_ways("DOCK A E D DOCK"),
            docks=["DOCK"],
        )
    )
    robot.boxes = {(7.8, y - 0.9, 8.2, y + 0.9) for y in (0, 5)}
    mission = robot.go("A")
    assert ending(mission) == ("failed", "blocked") and mission["replans"] <= 4


def test_a_fresh_mark_is_driven_round_and_an_old_one_has_faded(navigating):
    for age_s, visited in [(110, DETOUR), (125, ["DOCK", "A", "B"])]:
        robot = navigating(YARD, {"occupancy.sight": 1.0, "mission.bypass": False})
        robot.mark((6.8, -1.2, 7.2, 1.2))
        robot.run(age_s, step=5)
        assert robot.execute("B", via=["A"])["path"] == visited


def test_a_mark_in_sight_never_fades(navigating):
    robot = navigating(at=(4, 0))
    robot.boxes = {WALL}
    robot.run(1000, step=20)
    assert closed(robot)


def test_a_mark_that_proves_true_fades_half_as_fast(navigating):
    robot = navigating(at=(4, 0))
    robot.boxes = {WALL}
    for lifetime_s in (120, 240, 480):
        robot.put(4, 0)
        robot.step()
        robot.put(0, 0)
        robot.run(lifetime_s - 10, step=10)
        assert closed(robot)
        robot.run(20, step=10)
        assert not closed(robot)


def test_neither_a_map_nor_a_keep_out_mask_fades(rig):
    for source, settings in [("occupancy", {}), ("keepout_mask", {"occupancy.costmap": True})]:
        robot = rig(corridor(3), settings)
        robot.show(WALL, source=source)
        robot.run(1000, step=20)
        assert ending(robot.execute("P2")) == ("refused", "blocked")


# Driving through places


def target_of(robot, at=None, through=True):
    legs, obstacles = robot.runner.state.mission.plan.legs, robot.sensors.surroundings.obstacles
    return Lookahead(legs, through).target(at or robot.at, obstacles).pose.point


def test_the_target_lies_well_past_the_next_place_on_a_straight_line(navigating):
    robot = navigating(corridor(9, spacing=1))
    robot.execute("P8")
    assert target_of(robot) == (4, 0) and target_of(robot, through=False) == (1, 0)


def test_the_target_slides_round_a_corner_as_the_robot_nears_it(navigating):
    robot = navigating()
    robot.execute("E", hard=["D"])
    targets = [target_of(robot, (x, 0)) for x in (0, 2.4, 2.9, 3.4)]
    assert np.allclose(targets, [(4, 0), (4, 0), (4, 0.6), (4, 1.2)])


def test_the_target_slides_on_past_a_box(navigating):
    robot = navigating()
    robot.execute("E", hard=["D"])
    robot.mark((3.8, 0.4, 4.2, 1.1))
    assert np.allclose(target_of(robot, (2.9, 0)), (4, 1.2))


@pytest.mark.parametrize(
    ("world", "order"),
    [
        pytest.param(YARD, {"via": ["A"]}, id="a via"),
        pytest.param(
            {**YARD, "keepout": [{"x": 3.4, "y": 0.6, "radius": 0.2}]}, {}, id="a keep-out"
        ),
        pytest.param(
            {**YARD, "keepout": [{"x": 3.5, "y": 1.7, "radius": 0.1}]}, {}, id="one further on"
        ),
    ],
)
def test_a_corner_that_must_not_be_cut_is_driven_onto(navigating, world, order):
    robot = navigating(world)
    assert ending(robot.go("E", hard=["D"], **order)) == ARRIVED
    assert robot.nearest_to(4, 0) <= 0.25


def test_a_corner_between_long_edges_counts_as_passed_however_it_is_cut(navigating):
    robot = navigating(LONG_WAY_ROUND, at=(4, 0))
    mission = robot.go("F", hard=["B"])
    assert (mission["visited"], mission["replans"]) == (["A", "E", "F"], 0)
    robot.call("set_closures", edges=[["A", "B"]])
    mission = robot.go("DOCK")
    assert (mission["visited"], mission["replans"]) == (["F", "E", "A", "DOCK"], 0)


@pytest.mark.parametrize("seed", range(12))
def test_any_line_of_places_is_driven_in_one_go_and_inside_the_corridor(navigating, seed):
    rng, points, bearing = random.Random(seed), [(0.0, 0.0)], 0.0
    for _ in range(10):
        bearing += rng.choice([0, 0, 0.1, -0.3, 0.7, -0.7, 1.57, -1.57])
        bearing, metres = max(-1.5, min(1.5, bearing)), rng.choice([0.4, 1, 3])
        x, y = points[-1]
        points.append((x + metres * math.cos(bearing), y + metres * math.sin(bearing)))
    coord = {f"P{i}": list(point) for i, point in enumerate(points)}
    robot = navigating(plan(coord, both_ways(" ".join(coord)), docks=["P0"]))
    mission = robot.go("P10", via=[f"P{rng.randrange(1, 10)}"])
    assert (ending(mission), mission["visited"], robot.halts) == (ARRIVED, list(coord), 1)
    edges = list(pairwise(points))
    assert robot.time <= sum(math.dist(*edge) for edge in edges) + 1
    assert all(min(distance_to_segment(at, *edge) for edge in edges) <= 1 for at in robot.track)


def test_each_leg_is_still_checked_on_the_way_through(navigating):
    robot = navigating(corridor(9, spacing=1))
    robot.execute("P8")
    robot.run_to(2)
    robot.call("set_closures", places=["P4"])
    assert ending(robot.finish()) == ("failed", "blocked") and robot.at[0] < 2.3


# Recoveries


def stuck(navigating):
    robot = navigating(corridor(2))
    robot.execute("P1")
    robot.run(1)
    robot._follow, robot.in_recovery = lambda _: None, True
    return robot


def test_a_recovery_is_not_cut_off(navigating):
    robot = stuck(navigating)
    robot.run(45, step=0.5)
    del robot._follow
    assert ending(robot.finish()) == ARRIVED and robot.observed() == {"P0→P1": (1, 0)}


def test_recoveries_cannot_go_on_for_ever(navigating):
    robot = stuck(navigating)
    robot.run(92, step=0.5)
    assert ending(robot.mission) == ("failed", "no_progress")
