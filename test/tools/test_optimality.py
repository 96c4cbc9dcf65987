"""`reason` against networkx, which is given the raw description and none of our objects."""

import json
import math
import random
from itertools import pairwise

import networkx as nx
import pytest

from worldbrain_ros import Brain
from worldbrain_ros.runtime.caller import Caller


def random_world(rng):
    nodes = [f"p{i}" for i in range(rng.randint(1, 14))]
    placed = rng.choice([1.0, 1.0, 0.7, 0.0])
    coord = {
        n: [rng.uniform(-50, 50), rng.uniform(-50, 50)] for n in nodes if rng.random() < placed
    }
    edges = []
    for _ in range(rng.randint(0, 3 * len(nodes))):  # with parallel edges and self-loops
        edge = {"from": rng.choice(nodes), "to": rng.choice(nodes), "both": rng.random() < 0.3}
        if rng.random() < 0.8 or not {edge["from"], edge["to"]} <= coord.keys():
            edge["w"] = rng.choice([0, rng.randint(1, 3), rng.uniform(0, 1), rng.uniform(0, 200)])
        edges.append(edge)
    return {"nodes": nodes, "edges": edges, "coord": coord}


def oracle(world, hard=(), soft=()):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(world["nodes"])
    for edge in world["edges"]:
        a, b = edge["from"], edge["to"]
        w = edge["w"] if "w" in edge else math.dist(world["coord"][a], world["coord"][b])
        for start, end in [(a, b), (b, a)][: 1 + edge.get("both", False)]:
            if end not in hard:
                graph.add_edge(start, end, weight=w + 2 * (end in soft))
    return graph


def check(answer, graph, start, goal):
    if not nx.has_path(graph, start, goal):
        assert (answer["status"], answer["path"]) == ("unknown", [])
        return False
    cheapest = pytest.approx(nx.dijkstra_path_length(graph, start, goal), rel=1e-12)
    assert (answer["status"], answer["path"][0], answer["path"][-1]) == ("optimal", start, goal)
    assert answer["cost"] == cheapest
    parallel = [graph[a][b].values() for a, b in nx.utils.pairwise(answer["path"])]
    assert sum(min(edge["weight"] for edge in edges) for edges in parallel) == cheapest
    assert sum(step["cost"] for step in answer["steps"]) == cheapest
    return True


@pytest.mark.slow
def test_thousands_of_random_worlds():
    rng, outcomes = random.Random(2), []
    with Brain() as brain:
        for _ in range(3000):
            world = random_world(rng)
            brain.call("set_world", world)
            for _ in range(2):
                hard, soft = ([n for n in world["nodes"] if rng.random() < p] for p in (0.12, 0.3))
                start, goal = rng.choice(world["nodes"]), rng.choice(world["nodes"])
                answer = brain.call(
                    "reason", {"start": start, "goal": goal, "hard": hard, "soft": soft}
                )
                outcomes.append(check(answer, oracle(world, hard, soft), start, goal))
                if not outcomes[-1]:
                    open_otherwise = nx.has_path(oracle(world), start, goal)
                    assert answer["code"] == ("blocked" if open_otherwise else "no_route")
    assert 0.3 < sum(outcomes) / len(outcomes) < 0.8


@pytest.mark.parametrize("name", ["depot", "office", "sample", "turtlebot3", "warehouse"])
@pytest.mark.slow
def test_every_pair_of_places_in_nav2s_graphs(shared_data, name):
    file = shared_data / "nav2" / f"{name}.geojson"
    world = {"nodes": [], "edges": [], "coord": {}}
    for feature in json.loads(file.read_text())["features"]:
        said = feature["properties"]
        if feature["geometry"]["type"] == "Point":
            world["nodes"].append(str(said["id"]))
            world["coord"][str(said["id"])] = feature["geometry"]["coordinates"][:2]
        else:
            cost = {"w": said["cost"]} if said.get("cost", 0) > 0 else {}
            world["edges"].append({"from": str(said["startid"]), "to": str(said["endid"]), **cost})
    graph = oracle(world)
    with Brain(file) as brain:
        found = [
            check(brain.call("reason", {"start": start, "goal": goal}), graph, start, goal)
            for start in graph
            for goal in graph
        ]
    assert sum(found) > len(graph)


def test_large_answers_come_in_pages_that_add_up():
    names = [f"p{i}" for i in range(260)]
    edges = [{"from": a, "to": b, "w": 1, "both": True} for a, b in pairwise(names)]
    with Brain() as brain:
        brain.call("set_world", {"nodes": names, "edges": edges})
        pages = [brain.call("world_info")]
        while pages[-1]["next_offset"]:
            pages.append(brain.call("world_info", {"offset": pages[-1]["next_offset"]}))
        assert [name for page in pages for name in page["nodes"]] == names
        assert sum(len(page["edges"]) for page in pages) == pages[0]["edgeCount"] == 518
        assert "of 260" in pages[0]["note"]

        first = brain.call("reason", {"goal": "p259"}, Caller("agent"))
        assert (first["path"], len(first["steps"])) == (names, 50)
        assert "first_step 51" in first["note"]
        last = brain.call("reason", {"goal": "p259", "first_step": 251}, Caller("agent"))
        assert [step["seq"] for step in last["steps"]] == list(range(251, 260))
