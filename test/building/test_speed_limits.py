"""A lane's speed limit: obeyed, measured, and counted in the time."""

import math
import random
from itertools import pairwise

import numpy as np
import pytest
from building_rig import Site
from mission_rig import AGENT, ARRIVED, corridor, ending

from worldbrain_ros.core.building.speed_limits import edge_limits
from worldbrain_ros.formats.spec import parse_spec, world_from_spec

SLOW = corridor(4) | {"speed_limits": [{"from": "P1", "to": "P2", "max_speed": 0.2}]}


def fastest(track, left, right):
    return max(math.dist(a, b) for a, b in pairwise(track) if left <= b[0] <= right) / 0.1


def test_the_limit_holds_from_end_to_end_of_the_lane_and_in_its_direction_only(site):
    bot = site(SLOW)
    assert ending(bot.go("P3")) == ARRIVED
    assert fastest(bot.track, 4, 8) == pytest.approx(0.2)
    assert [fastest(bot.track, 0, 3), fastest(bot.track, 9, 12)] == pytest.approx([1, 1])
    bot.track.clear()
    bot.go("P0")
    assert fastest(bot.track, 4, 8) == pytest.approx(1)


def test_a_limit_in_percent_is_of_the_top_speed(site):
    world = SLOW | {"speed_limits": [{"from": "P1", "to": "P2", "percent": 50}]}
    bot = site(world, {"building.top_speed": 0.8})
    bot.go("P3")
    assert fastest(bot.track, 4, 8) == pytest.approx(0.4)


def test_a_driver_that_ignores_it_is_stopped(site):
    class Deaf(Site):
        def limit_speed(self, metres_per_second):
            pass

    mission = site(SLOW, kind=Deaf).go("P3")
    assert ending(mission) == ("failed", "overspeed")
    assert "the lane P1→P2" in mission["reason"]


def test_it_counts_in_the_time_of_a_route_and_of_a_job(site):
    bot, expected = site(SLOW), pytest.approx(8 / 0.3 + 4 / 0.2, abs=0.1)
    assert bot.call("reason", goal="P3")["eta_s"] == expected
    assert bot.call("plan_job", stops=["P3"])["eta_s"] == expected


def test_it_outlasts_edits_and_a_restart(site, tmp_path):
    first = site(SLOW, state=tmp_path)
    first.call("add_place", AGENT, name="MID", at=[6, 0])
    first.call("connect_places", AGENT, **{"from": "P0", "to": "P3", "w": 1})
    first.call("remove_place", AGENT, place="P2")
    first.close()
    bot = site(SLOW, state=tmp_path)
    for goal in ("MID", "P0", "P3"):
        bot.track.clear()
        bot.go(goal)
        assert goal == "P0" or fastest(bot.track, 4, 8) == pytest.approx(0.2)


def test_a_limit_that_never_holds_the_robot_back_does_not_keep_it_from_learning(site):
    lanes = [{"from": f"P{n}", "to": f"P{n + 1}", "max_speed": 3} for n in range(3)]
    bot = site(corridor(4) | {"speed_limits": lanes})
    bot.go("P3")
    assert 12 <= bot.call("reason", goal="P0")["eta_s"] < 15  # It was 40 before the trip.


@pytest.mark.parametrize("seed", range(5))
def test_on_a_lattice_exactly_the_named_edges_are_limited(seed):
    draw, spots = random.Random(seed), [(f, x, y) for f in "12" for x in range(5) for y in range(5)]
    pairs = [
        (a, b) for a in spots for b in spots if a[0] == b[0] and 0 < math.dist(a[1:], b[1:]) < 2
    ]
    edges = [{"from": str(a), "to": str(b)} for a, b in pairs]
    speeds = [draw.choice([math.inf, draw.uniform(0.1, 1)]) for _ in edges]
    spec = {
        "nodes": list(map(str, spots)),
        "coord": {str(spot): list(spot[1:]) for spot in spots},
        "floor": {str(spot): spot[0] for spot in spots},
        "edges": edges,
        "speed_limits": [e | {"max_speed": s} for e, s in zip(edges, speeds, strict=True) if s < 9],
    }
    assert np.array_equal(edge_limits(world_from_spec(parse_spec(spec)), 1.0), speeds)
