"""Each answer of why_not is confirmed by planning again, and its minimality by brute force."""

import random
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import combinations, pairwise

import pytest

from testbed.questions import seeded_question
from worldbrain_ros import Brain, BrainError
from worldbrain_ros.core.planning.routes import Route, cheapest
from worldbrain_ros.core.planning.why_not import (
    ExpectedRoute,
    lifted,
    rules_behind,
    smallest_lifting,
)
from worldbrain_ros.operations.handlers import why_not as why_not_handler
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation


def simple_routes(world, here, goal, seen):
    """Every route that enters no place twice, as edges."""
    if here == goal:
        yield ()
        return
    for edge in range(world.first_edge[here], world.first_edge[here + 1]):
        if (there := int(world.dst[edge])) not in seen:
            for rest in simple_routes(world, there, goal, seen | {there}):
                yield (edge, *rest)


def passes(places, via):
    ahead = iter(places)
    return all(stop in ahead for stop in via)


def fewest_by_brute_force(costs, start, goal, wanted):
    """The size of the least set of constraints without which a wanted route is the sole cheapest.
    It tries every subset against every route, and runs no search."""
    world, routes = costs.world, []
    every = [(index, t) for index, rule in enumerate(costs.rules) for t in rule.targets.tolist()]
    for edges in simple_routes(world, start, goal, {start}):
        entered = world.dst[list(edges)].tolist()
        met = {"closed": edges, "hard": entered, "soft": entered}
        touched = {(i, t) for i, t in every if t in met[costs.rules[i].kind]}
        soft = {(i, t) for i, t in touched if costs.rules[i].kind == "soft"}
        base = sum(world.w[edge] + costs.risk.get(edge, 0) for edge in edges)
        routes.append((base, touched - soft, soft, wanted([start, *entered])))
    for size in range(len(every) + 1):
        for gone in map(set, combinations(every, size)):
            priced = [
                (round(base + costs.soft_cost * len({t for _, t in soft - gone}), 9), good)
                for base, barriers, soft, good in routes
                if barriers <= gone
            ]
            if priced and min(priced)[1]:
                return size
    return None


def seeded_expectations(weights, count):
    for seed in range(count):
        question, rng = seeded_question(seed, weights, 7, crowding=2), random.Random(-seed)
        costs, start, goal = question.binding.without("battery"), question.start, question.goal
        routes = list(simple_routes(costs.world, start, goal, {start}))
        if start == goal or not routes or sum(len(rule.targets) for rule in costs.rules) > 10:
            continue
        path = Route(start, list(rng.choice(routes)), 0).places(costs.world)
        via = rng.sample(range(len(costs.world.places)), rng.choice((0, 1, 1, 1, 2)))
        yield costs, ExpectedRoute(start, tuple(path[1:]), True), path.__eq__
        yield (
            costs,
            ExpectedRoute(start, (*via, goal), False),
            lambda places, via=via: passes(places, via),
        )


def plans_it(costs, expectation, limits, wanted):
    answer = cheapest(lifted(costs, limits), expectation.start, [expectation.stops[-1:]])
    return isinstance(answer, Route) and wanted(answer.places(costs.world))


@pytest.mark.parametrize("weights", ["real", "ties"])
@pytest.mark.slow
def test_the_set_works_and_no_smaller_one_does(weights):
    sizes = Counter()
    for costs, expectation, wanted in seeded_expectations(weights, 800):
        found = smallest_lifting(costs, expectation)
        size = None if found.limits is None else len(rules_behind(costs, found.limits))
        fewest = fewest_by_brute_force(costs, expectation.start, expectation.stops[-1], wanted)
        assert found.certain
        assert found.limits is None or plans_it(costs, expectation, found.limits, wanted)
        if weights == "real":
            assert size == fewest
        elif fewest is not None:  # A tie that breaks its way can save a constraint.
            assert size <= fewest
        sizes[size] += 1
    assert all(sizes[size] >= 5 for size in (None, 0, 1, 2, 3)), sizes


def test_a_search_that_is_cut_short_claims_no_more_than_it_knows():
    doubts = Counter()
    for costs, expectation, wanted in seeded_expectations("real", 400):
        hasty, whole = (
            smallest_lifting(costs, expectation, steps=1500),
            smallest_lifting(costs, expectation),
        )
        assert hasty.limits is None or plans_it(costs, expectation, hasty.limits, wanted)
        assert hasty == whole or not hasty.certain
        doubts[hasty.certain, hasty.limits is None] += 1
    assert len(doubts) == 4, doubts


def grid(side, rng):
    names = {(x, y): f"{x},{y}" for x in range(side) for y in range(side)}
    edges = [
        {"from": name, "to": names[there], "w": rng.uniform(1, 2), "both": True}
        for (x, y), name in names.items()
        for there in ((x + 1, y), (x, y + 1))
        if there in names
    ]
    return {"nodes": list(names.values()), "edges": edges}


def test_each_answer_is_confirmed_by_reason():
    rng, seen = random.Random(0), Counter()
    with Brain() as brain:
        brain.call("set_world", world := grid(5, rng))
        for _ in range(150):
            start, via, goal = rng.sample(world["nodes"], 3)
            asked = {"start": start, "goal": goal}
            asked |= {"hard": rng.sample(world["nodes"], 4), "soft": rng.sample(world["nodes"], 6)}
            answer = brain.call("why_not", asked | {"via": via})
            seen[answer["outcome"], answer["lifting"]] += 1

            def without(constraints, asked=asked):
                gone = {(c["kind"], c["target"]) for c in constraints}
                left = {k: [p for p in asked[k] if (k, p) not in gone] for k in ("hard", "soft")}
                return asked | left

            assert (answer["chosen"] or {"path": []})["path"] == brain.call("reason", asked)["path"]
            opened = without(answer["forbidden_by"])
            halves = [opened | {"start": a, "goal": b} for a, b in pairwise((start, via, goal))]
            cost = sum(brain.call("reason", half)["cost"] for half in halves)
            terms = answer["expected"]
            assert (
                cost == pytest.approx(terms["cost"]) == terms["w"] + terms["soft"] + terms["risk"]
            )
            works = via in brain.call("reason", without(answer["lift"]))["path"]
            assert works == (answer["lifting"] in ("needless", "smallest", "sufficient"))
    assert seen.keys() >= {
        ("chosen", "needless"),
        *((why, how) for why in ("dearer", "forbidden") for how in ("smallest", "futile")),
    }


def test_the_terms_stand_side_by_side():
    with Brain() as brain:
        answer = brain.call("why_not", {"goal": "C", "path": ["charge", "B", "C"], "soft": ["B"]})
    assert (answer["chosen"]["path"], answer["chosen"]["cost"]) == (["CHARGE", "A", "C"], 5)
    assert answer["difference"] == {"w": -1, "soft": 2, "risk": 0, "cost": 1}
    assert answer["expected"]["steps"][0] == {
        "transition": "CHARGE→B",
        "w": 2,
        "soft": 2,
        "risk": 0,
        "cost": 4,
    }
    assert [(c["kind"], c["target"], c["source"]) for c in answer["lift"]] == [
        ("soft", "B", "caller")
    ]


def test_learned_risk_is_a_term_and_cannot_be_lifted():
    with Brain() as brain:
        for _ in range(5):
            brain.call("learn", {"path": ["B", "C"], "success": False})
        answer = brain.call("why_not", {"goal": "C", "path": ["CHARGE", "B", "C"]})
    assert (answer["outcome"], answer["lifting"]) == ("dearer", "futile")
    assert answer["difference"]["risk"] > 1


def test_the_robots_own_constraints_are_confirmed_by_what_if():
    with closing(Simulation(cell=CellSettings(initial_percent=15))) as sim:
        call = sim.brain.call
        call("set_closures", {"edges": [["B", "C"]]})
        answer = call("why_not", {"goal": "C", "path": ["CHARGE", "B", "C"]})
        assert (answer["outcome"], answer["chosen"]) == ("forbidden", None)
        assert [c["source"] for c in answer["lift"]] == ["battery", "closure"]
        paths = [
            call("what_if", {"goal": "C", "lift": lift})["supposed"]["path"]
            for lift in (answer["lift"], answer["lift"][:1], answer["lift"][1:])
        ]
        assert paths == [["CHARGE", "B", "C"], ["CHARGE", "A", "C"], []]
        assert [c["source"] for c in call("why_not", {"goal": "C"})["lift"]] == ["battery"]
        assert call("why_not", {"start": "C", "goal": "CHARGE", "via": "A"})["outcome"] == "chosen"


def test_a_tie_is_called_one():
    square = [{"from": a, "to": b, "w": 1} for a, b in ("sa", "sb", "ag", "bg")]
    with Brain() as brain:
        brain.call("set_world", {"nodes": list("sabg"), "edges": square})
        answers = [brain.call("why_not", {"goal": "g", "via": via}) for via in "ab"]
        assert {answer["outcome"] for answer in answers} == {"chosen", "tie"}
        back = brain.call("why_not", {"start": "a", "goal": "g", "via": "b"})
        assert back["outcome"] == "impossible" and "from a to b" in back["text"]
        jump = brain.call("why_not", {"goal": "g", "path": ["s", "g"]})
        assert jump["text"] == "There is no edge s→g."


def test_the_bound_is_admitted(monkeypatch):
    def hasty(costs, expectation):
        return replace(smallest_lifting(costs, expectation), certain=False)

    monkeypatch.setattr(why_not_handler, "smallest_lifting", hasty)
    with Brain() as brain:
        for via, lifting in (("B", "sufficient"), (["A", "B"], "undecided")):
            answer = brain.call("why_not", {"goal": "C", "via": via, "soft": ["B"]})
            assert answer["lifting"] == lifting and "reached its bound" in answer["text"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"via": ["A"], "path": ["A", "C"]}, "not both"),
        ({"path": ["CHARGE", "A"]}, "end at the goal"),
        ({"path": ["A", "C"], "start": "B"}, "begin at the start"),
        ({"via": ["Q"]}, "via: 'Q' is not a place"),
        ({"via": "A", "hard": ["Q"]}, "hard: 'Q' is not a place"),
    ],
)
def test_a_bad_question_names_its_fault(arguments, complaint):
    with Brain() as brain, pytest.raises(BrainError, match=complaint):
        brain.call("why_not", {"goal": "C", **arguments})
