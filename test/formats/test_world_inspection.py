import random

import networkx as nx
import numpy as np
from world_samples import random_world, sample

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.world_checks import inspect_world
from worldbrain_ros.core.world.graph import default_world
from worldbrain_ros.formats.spec import parse_spec, world_from_spec


def build(coord, links, **rest):
    """Links such as "a-b" go both ways, and "a>b" one way."""
    edges = [{"from": a, "to": b, "both": way == "-"} for a, way, b in links.split()]
    spec = {"nodes": list(coord), "coord": coord, "edges": edges, "docks": ["a"]}
    return world_from_spec(parse_spec(spec | rest))


def found(world, *more):
    return {finding.kind: finding.subjects for finding in inspect_world(world, *more)}


def row(names):
    return {name: [2 * index, 0] for index, name in enumerate(names)}


def test_a_sound_world_has_no_findings():
    assert inspect_world(default_world()) == []


def test_islands_and_traps():
    assert found(build(row("abcdefg"), "a-b b-c c>d e>a f-g")) == {
        "island": ("f", "g"),
        "trap": ("d",),
        "no_way_to_dock": ("d", "f", "g"),
        "unreachable": ("e",),
    }


def test_duplicates_and_places_on_top_of_each_other():
    coord = row("abA") | {"c": [2, 0], "d": [2.03, 0], "e": [2.5, 0]}
    assert found(build(coord, "a-b a>b b-A b-c b-d b-e e>e", docks=[])) == {
        "no_dock": (),
        "stacked_places": ("b = c = d",),
        "duplicate_name": ("a = A",),
        "duplicate_edge": ("a→b",),
        "self_loop": ("e→e",),
    }


def test_a_keepout_can_cut_the_way_home():
    assert found(build(row("abc"), "a-b b-c", keepout=["b"])) == {"no_way_to_dock": ("c",)}
    disc = build(row("abc"), "a-b b-c", keepout=[{"x": 3, "y": 0.2}])
    assert found(disc) == {"no_way_to_dock": ("c",)}
    assert found(build(row("ab"), "a-b", keepout=["a"]))["dock_in_keepout"] == ("a",)


def test_a_lifts_stops_are_not_on_top_of_each_other():
    assert found(sample("tower.yaml")) == {
        "trap": ("201",),
        "no_way_to_dock": ("201",),
    }


def test_walls_and_unknown_space():
    cells = np.zeros((20, 100), dtype=np.int8)
    cells[:, 20], cells[:, 40], cells[:, 69] = 100, -1, 100  # at x = 1.1, 3.1 and 6
    grid = Grid(cells, 0.1, Pose(-0.95, -1))
    world = build(row("abcd") | {"e": [0, 5]}, "a-b b-c c-d a-e", floor=dict.fromkeys("abcde", "1"))
    assert found(world, grid) == {
        "place_in_wall": ("d",),
        "edge_through_wall": ("a→b", "b→a", "c→d", "d→c"),
        "place_off_map": ("e",),
        "edge_through_unknown": ("b→c", "c→b"),
    }
    assert found(world, grid, "2") == {}


def test_connections_agree_with_networkx():
    rng = random.Random(5)
    for _ in range(150):
        world = random_world(rng)
        graph = nx.DiGraph(world.transition(edge) for edge in range(len(world.w)))
        graph.add_nodes_from(world.places)
        findings = found(world)
        mainland = set(world.places) - set(findings.get("island", ()))
        islands = list(nx.weakly_connected_components(graph))
        assert mainland in islands and len(mainland) == max(map(len, islands))
        sound = mainland - {*findings.get("trap", ()), *findings.get("unreachable", ())}
        circuits = list(nx.strongly_connected_components(graph.subgraph(mainland)))
        assert sound in circuits and len(sound) == max(map(len, circuits))
        if world.docks and not world.keepouts:
            docks = world.named(world.docks)
            lost = {p for p in graph if not any(nx.has_path(graph, p, dock) for dock in docks)}
            assert set(findings.get("no_way_to_dock", ())) == lost
