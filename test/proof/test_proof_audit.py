"""A faulty planner is caught, by `audit` and before anything is driven."""

import ast
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.planning import decide as decision
from worldbrain_ros.core.planning import from_pose
from worldbrain_ros.core.planning.routes import Route
from worldbrain_ros.core.search.router import Found, Router
from worldbrain_ros.operations import route_query
from worldbrain_ros.proof import checker
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

SEARCH = Router.search
BY_A = {"goal": "C", "soft": ["B"]}  # CHARGE, A, C costs 5. CHARGE, B, C costs 4 + 2.


def ignores_tolls(router, start, goals, edge_cost, toll, guided=True):
    return SEARCH(router, start, goals, edge_cost, np.zeros_like(toll), guided)


def counts_hops(router, start, goals, edge_cost, toll, guided=True):
    edges = [router.world.edges_between(*pair)[0] for pair in ((0, 2), (2, 3))]
    return Found(edges, float((edge_cost[edges] + toll[router.world.dst[edges]]).sum()), 2)


def gives_up(*arguments, **options):
    return Found([], np.inf, 0)


def stops_short(router, *arguments, **options):
    edges = SEARCH(router, *arguments, **options).edges[:-1]
    return Found(edges, float(router.world.w[edges].sum()), 1)


def miscounts(*arguments, **options):
    found = SEARCH(*arguments, **options)
    return replace(found, cost=found.cost - 0.01)


def crashes(*arguments, **options):
    raise ZeroDivisionError


@pytest.mark.parametrize(
    "fault", [ignores_tolls, counts_hops, gives_up, stops_short, miscounts, crashes]
)
def test_a_faulty_search_makes_the_audit_invalid(monkeypatch, fault):
    with Brain() as brain:
        assert brain.call("audit", BY_A)["status"] == "valid"
        monkeypatch.setattr(Router, "search", fault)
        audit = brain.call("audit", BY_A)
    assert (audit["status"], audit["verdict"]["valid"]) == ("invalid", False)
    assert (audit["summary"]["route"], audit["summary"]["code"]) == ("unknown", "check_failed")


@pytest.mark.parametrize("request_", [BY_A, {"goal": "C", "hard": ["B"]}])
def test_a_faulty_cost_function_fools_search_and_certificate_but_not_the_checker(
    monkeypatch, request_
):
    monkeypatch.setattr(Costs, "toll", property(lambda costs: np.zeros(4)))
    with Brain() as brain:
        assert brain.call("audit", request_)["status"] == "invalid"


def test_the_right_answer_to_another_question_is_invalid(monkeypatch):
    def from_b(costs, start, stops):
        return Route(2, costs.world.edges_between(2, 3), 2.0)

    monkeypatch.setattr(route_query, "cheapest", from_b)
    with Brain() as brain:
        assert brain.call("audit", {"goal": "C"})["status"] == "invalid"


def through_hard_places(monkeypatch):
    monkeypatch.setattr(Router, "search", ignores_tolls)
    return {"goal": "C", "hard": ["B"]}


def past_a_stop(monkeypatch):
    cheapest = from_pose.cheapest
    monkeypatch.setattr(from_pose, "cheapest", lambda c, at, stops: cheapest(c, at, stops[-1:]))
    return {"goal": "C", "via": ["A"]}


def without_the_charge(monkeypatch):
    monkeypatch.setattr(decision, "guard", lambda _, plan, *rest: replace(plan, reserve=10.0))
    return {"goal": "C"}


@pytest.mark.parametrize("sabotage", [through_hard_places, past_a_stop, without_the_charge])
def test_a_plan_that_breaks_its_contracts_is_never_driven(monkeypatch, sabotage):
    with closing(Simulation()) as sim:
        mission = sim.brain.call("execute", sabotage(monkeypatch))
        assert (mission["state"], mission["code"], sim.course) == ("refused", "check_failed", None)


@pytest.mark.parametrize(("battery", "status"), [(15, "valid"), (2.1, "warning")])
def test_a_trip_home_is_exempt_but_its_charge_is_not_vouched_for(battery, status):
    with closing(Simulation(cell=CellSettings(initial_percent=battery))) as sim:
        audit = sim.brain.call("audit", {"start": "C", "goal": "CHARGE"})
    assert (audit["status"], audit["summary"]["path"]) == (status, ["C", "B", "CHARGE"])
    assert audit["summary"]["charge_covered"] is (status == "valid")
    assert ("The charge suffices" in audit["verdict"]["reason"]) is (status == "valid")
    assert audit["constraints"]["exemptions"]


def test_a_recent_audit_gives_its_bundle_by_digest_after_the_world_has_changed():
    with Brain() as brain:
        digest = brain.call("audit", BY_A)["digest"]
        brain.call("set_world", {"nodes": ["x", "y"], "edges": [{"from": "x", "to": "y", "w": 1}]})
        bundle = brain.call("audit_bundle", {"digest": digest})["bundle"]
        assert checker.verify(bundle, digest).valid
        assert bundle["claim"]["path"] == ["CHARGE", "A", "C"]
        with pytest.raises(BrainError, match="last 16 audits"):
            brain.call("audit_bundle", {"digest": "0" * 64})


def test_the_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names
