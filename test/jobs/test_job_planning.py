"""`plan_job` against networkx and brute force, its refusals, and its times."""

import math
import random
import re
from itertools import pairwise, permutations

import networkx as nx
import pytest
from job_rig import DONE, outcome
from mission_rig import YARD, block, both_ways, corridor

from benchmarks.graphs import lattice
from worldbrain_ros import Brain, BrainError
from worldbrain_ros.formats.spec import parse_spec, world_from_spec


def plan(world, **arguments):
    with Brain(world_from_spec(parse_spec(world))) as brain:
        return brain.call("plan_job", arguments)


@pytest.mark.parametrize("seed", range(40))
def test_the_best_order_is_that_of_brute_force_on_a_graph_without_coordinates(seed):
    rng = random.Random(seed)
    names = [f"N{n}" for n in range(12)]
    weights = {pair: rng.randint(0, 9) for pair in permutations(names, 2) if rng.random() < 0.22}
    *places, hard, soft = rng.sample(names[1:], 7)
    after = {places[1]: [places[0]], places[4]: rng.sample(places[:4], rng.randint(0, 2))}
    finish = rng.choice(["stay", "dock"])
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_weighted_edges_from(
        (a, b, w + 2 * (b == soft)) for (a, b), w in weights.items() if b != hard
    )
    cost = dict(nx.all_pairs_dijkstra_path_length(graph))

    def total(order):
        if any(order.index(a) > order.index(b) for b in after for a in after[b]):
            return math.inf
        return sum(
            cost[a].get(b, math.inf)
            for a, b in pairwise(["N0", *order, *["N0"] * (finish == "dock")])
        )

    edges = [{"from": a, "to": b, "w": w} for (a, b), w in weights.items()]
    answer = plan(
        {"nodes": names, "edges": edges, "docks": ["N0"]},
        stops=[{"at": place, "after": after.get(place, [])} for place in places],
        order="best",
        finish=finish,
        hard=[hard],
        soft=[soft],
    )
    if (best := min(map(total, permutations(places)))) == math.inf:
        assert not answer["feasible"] and answer["code"] in ("no_route", "blocked", "no_way_home")
    else:
        assert (answer["cost"], answer["bound"], answer["optimal"]) == (best, best, True)
        assert total([stop["id"] for stop in answer["stops"] if stop["id"]]) == best


def test_a_large_job_gives_a_bound_claims_no_more_and_is_the_same_each_time():
    world, answers = lattice(400), []
    stops = random.Random(0).sample(world.places, 60)
    for _ in range(2):
        with Brain(world) as brain:
            answers.append(brain.call("plan_job", {"stops": stops, "order": "best"}))
    first, second = ([stop["id"] for stop in answer["stops"]] for answer in answers)
    assert first == second and sorted(first) == sorted(stops)
    assert not answers[0]["optimal"] and 0.8 < answers[0]["bound"] / answers[0]["cost"] <= 1


def test_two_hundred_stops_in_a_given_order_keep_it_and_one_more_is_refused():
    stops = ["A", "F"] * 100
    answer = plan(YARD, stops=stops)
    assert [stop["at"] for stop in answer["stops"]] == stops and answer["cost"] == 4 + 199 * 7
    assert [stop["id"] for stop in answer["stops"][:3]] == ["A", "F", "A#2"]
    with pytest.raises(BrainError, match="at most 200"):
        plan(YARD, stops=[*stops, "A"])


ONE_WAY = YARD | {"edges": [*both_ways("DOCK A"), *({"from": "A", "to": end} for end in "BE")]}


@pytest.mark.parametrize(
    ("world", "arguments", "code", "words"),
    [
        (YARD, {"stops": ["A", "FF"]}, "unknown_place", "stops.1: 'FF' .* Nearest names: F"),
        (YARD, {"stops": ["A", "F"], "hard": ["B", "E"]}, "blocked", "Stop F .* B, E are hard"),
        (YARD, {"stops": [{"at": "F", "by": "2020-01-01T00:00"}]}, "window_missed", "F .* passed"),
        (ONE_WAY, {"stops": ["A", "F"]}, "no_route", "Stop F"),
        (ONE_WAY, {"stops": ["B", "E"], "order": "best"}, "no_route", "Stop [BE] .* No edges lead"),
        (ONE_WAY, {"stops": ["B"], "finish": "dock"}, "no_way_home", "from B to DOCK"),
        (YARD | {"docks": []}, {"stops": ["B"], "finish": "dock"}, "no_route", "no dock"),
    ],
)
def test_an_impossible_job_names_the_stop_and_the_limit(world, arguments, code, words):
    answer = plan(world, **arguments)
    assert (answer["feasible"], answer["code"], answer["stops"]) == (False, code, [])
    assert re.search(words, answer["reason"]), answer["reason"]


@pytest.mark.parametrize(
    ("stops", "words"),
    [
        ([], "stops: "),
        ([{"at": "A", "after": ["B"]}, "B"], "before itself, in the given order"),
        ([{"at": "A", "after": ["A"]}], "A would have to come before itself: A → A"),
        ([{"at": "A", "after": ["Z"]}], "no stop has the id 'Z'"),
        (["A", "A", {"at": "B", "after": ["a"]}], "several stops are at A"),
        ([{"at": "A", "id": "x"}, {"at": "B", "id": "x"}], "two have the id 'x'"),
        ([{"at": "A", "wait": 3}], "wait: Extra inputs"),
        ([7], "stops.0: give a place"),
    ],
)
def test_a_malformed_job_is_an_error(stops, words):
    with pytest.raises(BrainError, match=words):
        plan(YARD, stops=stops)


def test_windows_change_the_order_and_drop_only_optional_stops(robot):
    r = robot()
    stops = ["A", {"at": "F", "by": "09:00:12"}, {"at": "D", "by": "09:00:01", "optional": True}]
    answer = r.call("plan_job", stops=[{"at": "A", "wait_s": 9}, *stops[1:]], order="best")
    assert [stop["id"] for stop in answer["stops"]] == ["F", "A"]
    assert [(each["id"], each["code"]) for each in answer["skipped"]] == [("D", "window_missed")]
    assert "needs 3 s" in answer["skipped"][0]["reason"] and r.records("job_plan", "job") == []


def test_the_robots_constraints_bind_a_plan_and_it_starts_where_the_robot_is(robot):
    r = robot(at=(6, 0))
    assert r.call("plan_job", stops=["B"])["cost"] == 2
    assert r.call("plan_job", stops=["B"], start="D")["cost"] == 11
    r.show(block(8, 3))
    assert outcome(r.call("submit_job", stops=["B", "F"])) == ("refused", "blocked")
    assert r.stays_put()


def test_a_point_stands_for_the_place_that_is_there():
    assert plan(YARD, stops=[{"at": [8.1, 3]}])["stops"][0]["at"] == "F"


@pytest.mark.parametrize("told_speed", [0.3, 1.0])
def test_once_it_has_driven_its_times_are_within_a_tenth(robot, told_speed):
    r = robot(corridor(7), {"mission.speed": told_speed})
    r.settle(r.submit("P6", "P0", "P6", finish="dock"))
    began, mission = r.time, r.execute("P5")
    r.run(10)
    midway = r.mission["eta_s"]
    assert r.finish()["eta_s"] is None
    assert [mission["eta_s"], 10 + midway] == pytest.approx([r.time - began] * 2, rel=0.1)

    began = r.time
    job = r.submit({"at": "P1", "wait_s": 30, "do": "beep"}, "P6", finish="dock")
    foreseen = []
    while r.live(job).live:
        foreseen.append(r.time - began + r.job(job)["eta_s"])
        r.run(1)
    assert outcome(r.job(job)) == DONE
    assert foreseen == pytest.approx([r.time - began] * len(foreseen), rel=0.1)
