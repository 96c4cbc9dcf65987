"""The ground that the robot really covers is checked, and flicker does not end a trip."""

import math
import random

import numpy as np
import pytest
from mission_rig import ARRIVED, IDENTICAL, YARD, block, both_ways, corridor, ending, plan

from testbed.disk.scenes import lattice
from worldbrain_ros.core.constraints.keepouts import keepout_rules, trespass
from worldbrain_ros.core.constraints.lanes import leads_into, touches
from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.settings import OccupancySettings
from worldbrain_ros.core.world.graph import Keepout

LONG = corridor(2, spacing=10)
STRIP = (1, 0.3, 9, 0.6)


def in_strip(point):
    return STRIP[0] < point[0] < STRIP[2] and STRIP[1] < point[1] < STRIP[3]


@pytest.mark.parametrize("source", ["occupancy", "keepout_mask"])
@pytest.mark.parametrize("aside", [0.65, 0.95, 1.5])
@pytest.mark.parametrize("costmap", [False, True])
def test_after_a_pose_jump_it_does_not_steer_back_through_a_grid(rig, source, aside, costmap):
    robot = rig(LONG, {"occupancy.costmap": costmap})
    robot.show(STRIP, source=source)
    robot.execute("P1")
    robot.run_to(5)
    robot.put(5, aside)
    assert ending(robot.finish()) == ("failed", "off_graph")
    assert not any(map(in_strip, robot.track)) and robot.replayed() == IDENTICAL


@pytest.mark.parametrize("x", [4.8, 5.15, 5.3, 5.6, 6.2])
def test_after_a_pose_jump_it_keeps_out_of_a_disc_and_drives_on(rig, x):
    robot = rig(LONG | {"keepout": [{"x": x, "y": 0.55, "radius": 0.25}]})
    robot.execute("P1")
    robot.run_to(5)
    robot.put(5, 0.95)
    assert ending(robot.finish()) == ARRIVED and robot.replayed() == IDENTICAL
    assert robot.nearest_to(x, 0.55) > 0.25


def test_a_jump_back_along_the_edge_is_checked_too(rig):
    robot = rig(LONG | {"docks": ["P1"]}, at=(5, 0))
    robot.show((4.4, -1, 4.6, 1))
    robot.execute("P1")
    robot.step()
    robot.put(4.1, 0)
    assert ending(robot.finish()) == ("failed", "blocked")
    assert robot.nearest_to(4.5, 0) > 0.2


def test_a_jump_between_planning_and_setting_off_is_checked(rig, monkeypatch):
    robot = rig(LONG, at=(5, 0))
    robot.show((1, 0.2, 9, 0.4), source="keepout_mask")
    recorder = robot.runner._recorder
    decided = recorder.decided
    monkeypatch.setattr(recorder, "decided", lambda *a: (decided(*a), robot.put(5, 0.48)))
    assert ending(robot.go("P1")) == ("failed", "off_graph") and robot.token == 0


def test_a_jump_with_a_clear_way_back_costs_no_replan(rig):
    robot = rig(LONG)
    robot.show(STRIP)
    robot.execute("P1")
    robot.run_to(5)
    robot.put(5, -0.95)
    assert ending(robot.finish()) == ARRIVED and robot.mission["replans"] == 0


@pytest.mark.parametrize("y", [-0.02, 0.02])
def test_a_robot_that_a_closed_place_has_covered_backs_out(rig, y):
    robot = rig(YARD, at=(3.7, y))
    robot.call("set_closures", places=["A"])
    assert ending(robot.go("D")) == ARRIVED


def flicker(robot, box, on, off, until):
    while robot.runner.state.running and not until():
        robot.show(*[box] * (round(robot.time * 10) % (on + off) < on))
        robot.step()
    robot.show()


@pytest.mark.parametrize(("on", "off"), [(1, 1), (5, 5), (10, 10), (20, 2), (95, 5)])
@pytest.mark.parametrize("costmap", [False, True])
def test_flicker_far_ahead_does_not_end_a_trip_that_advances(rig, on, off, costmap):
    world = plan({"DOCK": [0, 0], "M": [4, 0], "B": [20, 0]}, both_ways("DOCK M B"), docks=["DOCK"])
    settings = {"mission.max_replans": 4, "occupancy.costmap": costmap}
    robot = rig(world, settings, at=(20, 0), charge=19)
    robot.execute("DOCK")
    flicker(robot, block(2, 0), on, off, until=lambda: robot.at[0] < 5)
    assert ending(robot.finish()) == ARRIVED


def test_an_obstacle_that_keeps_coming_back_is_gone_round(rig):
    robot = rig(YARD, at=(4, 0))
    robot.execute("B")
    for step in range(600):
        robot.show(block(5, 0))
        if step % 10 == 9:  # gone for one plan, and back before the robot can move
            robot.show()
            robot.runner.poll()
            robot.show(block(5, 0))
            robot.runner.poll()
        robot.step()
    assert ending(robot.mission) == ARRIVED and "F" in robot.mission["visited"]


def test_lanes_agree_with_sampling():
    rng, seen = random.Random(0), set()
    for _ in range(400):
        a, b, c, d = (complex(rng.uniform(-4, 4), rng.uniform(-4, 4)) for _ in range(4))
        length, inward = abs(b - a), rng.random() < 0.5
        near = min(1.5, length / 3)
        far = length / 2 if inward else length - near
        line = (np.linspace(c, d, 4000) - a) / ((b - a) / length)
        on_it = (line.real > near) & (line.real < far) & (np.abs(line.imag) < 1)
        expected = bool(on_it.any() and (line[-1].real > line[0].real or not inward))
        lane, start, end = ((a.real, a.imag), (b.real, b.imag)), [c.real, c.imag], [d.real, d.imag]
        assert (leads_into if inward else touches)([lane], np.array([start]), np.array([end])) == [
            expected
        ]
        seen.add(expected)
    assert seen == {True, False}


def test_many_discs_at_once_agree_with_one_at_a_time():
    rng, world = random.Random(1), lattice(8, 8, 0.9)
    discs = [
        Keepout("", (rng.uniform(-2, 16), rng.uniform(-2, 16)), rng.choice([0.1, 0.4, 1.5]))
        for _ in range(25)
    ]
    starts, ends = world.xy[world.src], world.xy[world.dst]
    hard = {
        p for p, at in enumerate(world.xy) if any(math.dist(at, k.at) <= k.radius for k in discs)
    }
    crossed = np.any([trespass(k.at, k.radius, starts, ends) for k in discs], axis=0)
    places, edges = keepout_rules(world, discs, "keepout")
    assert set(places.targets) == hard
    assert set(edges.targets) == {e for e in np.flatnonzero(crossed) if world.dst[e] not in hard}
    obstacles = Obstacles("", {}, tuple(discs), OccupancySettings())
    assert (obstacles.obstructed(starts, ends, np.zeros(len(starts), bool)) == crossed).all()
    assert set(np.flatnonzero(obstacles.forbidden(world.xy))) == hard
