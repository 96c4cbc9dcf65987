"""The certificate of a plan that is driven, against networkx on seeded worlds."""

import json
import math
import random
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from testbed.questions import seeded_question
from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.planning import from_pose
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.proof.records import RecordChecker
from worldbrain_ros.runtime.recording.records import VERSION, decision_data
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal.journal import Journal

SEEDS = range(600)


def seeded_order(seed):
    """From a place or from beside an edge, to a goal, by way of stops, or to the best dock."""
    situation, rng = seeded_question(seed).situation, random.Random(seed)
    world, edge = situation.world, rng.randrange(len(situation.world.w))
    a, b = world.xy[world.src[edge]], world.xy[world.dst[edge]]
    at = np.nan_to_num(a if rng.random() < 0.6 else a + rng.random() * (b - a) + rng.random())
    goal = None if world.docks and rng.random() < 0.3 else rng.choice(world.places)
    order = Order(
        "seeded",
        goal,
        via=tuple(rng.choices(world.places, k=rng.choice((0, 0, 1, 3)) if goal else 0)),
        hard=tuple(name.upper() for name in world.places if rng.random() < 0.05),
        soft=tuple(name for name in world.places if rng.random() < 0.1),
        avoid=(world.transition(rng.randrange(len(world.w))),) * (rng.random() < 0.2),
    )
    readings = replace(situation.readings, pose=Pose(*at.tolist()))
    return replace(situation, readings=readings), order


def driven_and_best(situation, order, plan, measure):
    """The weight of the plan's whole edges, and the least that networkx finds for them."""
    world, costs = situation.world, situation.costs_for(order)
    steps = costs.edge_cost + costs.toll[world.dst]
    weights = steps if measure == "cost" else world.metres
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(world.places)
    for edge in np.flatnonzero(np.isfinite(steps)):
        graph.add_edge(*world.transition(edge), weight=weights[edge])
    whole = [leg for leg in plan.legs if leg.whole]
    stops = [whole[0].origin if whole else plan.legs[-1].place, *order.via]
    best = sum(nx.dijkstra_path_length(graph, a, b) for a, b in pairwise(stops))
    reach = nx.single_source_dijkstra_path_length(graph, stops[-1])
    goals = [order.goal] if order.goal else world.named(world.docks)
    best += min(reach.get(goal, math.inf) for goal in goals)
    return sum(weights[leg.edge] for leg in whole), best


def test_every_plan_is_optimal_and_its_stored_certificate_proves_that():
    kinds = set()
    with closing(Database(None)) as db:
        journal = Journal(db)
        checker, plans = RecordChecker(journal.resolve), 0
        for seed in SEEDS:
            situation, order = seeded_order(seed)
            if not isinstance(plan := decide(situation, order), Plan):
                assert plan.code != Code.CHECK_FAILED, (seed, plan)
                continue
            measure = plan.certificate["measure"]
            driven, best = driven_and_best(situation, order, plan, measure)
            assert driven == pytest.approx(best, rel=1e-9), seed
            stored = json.dumps(journal.resolve(decision_data(situation, order, plan, journal)))
            checker.check({"version": VERSION, **json.loads(stored)})
            plans += 1
            kinds |= {measure, ("via", bool(order.via)), ("at", bool(plan.start)), order.goal}
    assert checker.proved == plans > 150
    assert kinds >= {"cost", "metres", ("via", True), ("at", False), None}


def test_a_planner_that_takes_a_dearer_route_drives_nothing(monkeypatch):
    honest, found = from_pose.cheapest, []

    def careless(costs, start, stops):
        """An allowed route, chosen under random extra costs."""
        rng = random.Random(start)
        noise = {edge: rng.uniform(0, 30) for edge in range(len(costs.world.w))}
        return honest(replace(costs, risk=noise), start, stops)

    def unchecked(situation, order, goals, plan, measure):
        found.append((plan, measure))
        return plan

    monkeypatch.setattr(from_pose, "cheapest", careless)
    refused = 0
    for seed in SEEDS:
        situation, order = seeded_order(seed)
        with monkeypatch.context() as patch:
            patch.setattr("worldbrain_ros.core.planning.decide.certified", unchecked)
            if not isinstance(decide(situation, order), Plan):
                continue
        driven, best = driven_and_best(situation, order, *found[-1])
        decision = decide(situation, order)
        if driven > best * (1 + 1e-8):
            assert decision.code == Code.CHECK_FAILED, seed
            refused += 1
        elif driven <= best:
            assert isinstance(decision, Plan), seed
    assert refused > 20
