"""Honest bundles are accepted, and forged ones are not."""

import json
import math
import random
from collections import Counter
from dataclasses import replace

import pytest
from proof_oracle import is_true, least_cost, step_costs

from testbed.questions import SETTINGS, seeded_question
from worldbrain_ros.core.constraints.rules import rule
from worldbrain_ros.core.planning.certificates import make_bundle
from worldbrain_ros.core.planning.routes import NoRoute, Route, cheapest
from worldbrain_ros.operations.route_query import laid_out
from worldbrain_ros.proof.checker import digest_of, verify

pytestmark = pytest.mark.slow


def bundle_of(question, answer):
    plan = laid_out(question, answer)
    return copy(make_bundle(question.costs, question.start, question.goal, answer, plan, SETTINGS))


def copy(bundle):
    return json.loads(json.dumps(bundle))


def resealed(bundle):
    return {**bundle, "digest": digest_of(bundle["inputs"])}


@pytest.fixture(scope="module")
def honest():
    questions = map(seeded_question, range(3000))
    return [(question, bundle_of(question, question.answer())) for question in questions]


def test_every_honest_bundle_is_true_and_accepted(honest):
    seen = Counter()
    for _, bundle in honest:
        verdict = verify(bundle, bundle["digest"])
        assert verdict.valid and is_true(bundle), (verdict.reason, bundle)
        claim, world = bundle["claim"], bundle["inputs"]["world"]
        seen[claim["status"], claim.get("covered")] += 1
        seen["cut"] += bool(bundle["certificate"].get("cut"))
        seen["zero weight"] += any(world["w"][edge] == 0 for edge in claim.get("edges", ()))
        ends = list(zip(world["src"], world["dst"], strict=True))
        seen["parallel"] += any(ends.count(ends[edge]) > 1 for edge in claim.get("edges", ()))
    assert len(seen) == 7 and min(seen.values()) > 100, seen


def dearer_path(question, bundle):
    """Consistent throughout, with the potentials that are true if its rival's edge is closed."""
    if not (edges := bundle["claim"].get("edges")):
        return None
    shut = rule("closed", "closure", "", edges[:1])
    costs = question.binding.plus(shut)
    detour = cheapest(costs, question.start, [[question.goal]])
    if isinstance(detour, NoRoute) or detour.cost <= bundle["claim"]["cost"] * 1.000001:
        return None
    elsewhere = bundle_of(replace(question, costs=question.costs.plus(shut)), detour)
    return bundle_of(question, detour) | {"certificate": elsewhere["certificate"]}


def dearer_path_with_true_potentials(question, bundle):
    forged = dearer_path(question, bundle)
    return forged and forged | {"certificate": bundle["certificate"]}


def forbidden_path(question, bundle):
    free = replace(question.costs, rules=())
    answer = cheapest(free, question.start, [[question.goal]])
    if isinstance(answer, NoRoute) or not question.binding.barriers(answer.edges):
        return None
    forged = bundle_of(replace(question, costs=free), answer)
    forged["inputs"]["rules"] = bundle["inputs"]["rules"]
    return forged


def false_no_route(question, bundle):
    if not bundle["claim"].get("edges"):
        return None
    world, rules = bundle["inputs"]["world"], bundle["inputs"]["rules"]
    into_goal = [e for e, b in enumerate(world["dst"]) if b == question.goal != world["src"][e]]
    bundle["claim"], bundle["contracts"] = {"status": "no_route"}, []
    bundle["certificate"] = {
        "reached": [place for place in range(len(world["places"])) if place != question.goal],
        "cut": [[edge, len(rules) - 1] for edge in into_goal],
    }
    return bundle


def understated_cost(question, bundle):
    if not bundle["claim"].get("cost"):
        return None
    bundle["claim"]["cost"] *= 0.999999
    return bundle


def broken_charge_chain(question, bundle):
    if not (bundle["contracts"] and bundle["inputs"]["energy"]):
        return None
    step = len(bundle["contracts"]) // 2
    for contract in bundle["contracts"][step:]:
        contract["post"]["charge"][0] += 0.5
    for contract in bundle["contracts"][step + 1 :]:
        contract["pre"]["charge"][0] += 0.5
    return bundle


def false_enough_charge(question, bundle):
    if bundle["claim"].get("covered") is not False:
        return None
    bundle["claim"]["covered"] = True
    return bundle


def false_lack_of_charge(question, bundle):
    """Its contracts are true, only too weak."""
    if not (bundle["claim"].get("covered") and bundle["contracts"]):
        return None
    bundle["contracts"][-1]["post"]["charge"][0] = -1000
    bundle["claim"]["covered"] = False
    return bundle


@pytest.mark.parametrize(
    "forge",
    [
        dearer_path,
        dearer_path_with_true_potentials,
        forbidden_path,
        false_no_route,
        understated_cost,
        broken_charge_chain,
        false_enough_charge,
        false_lack_of_charge,
    ],
)
def test_a_false_claim_is_rejected_even_without_the_digest(honest, forge):
    forgeries = [forged for q, bundle in honest[:1000] if (forged := forge(q, copy(bundle)))]
    assert len(forgeries) > 50
    for forged in map(resealed, forgeries):
        assert not is_true(forged) and not verify(forged).valid, forged


def changed_weight(question, answer):
    world = question.costs.world
    weights = world.w.copy()
    weights[answer.edges[0]] += 5
    router = type(question.costs.router)(replace(world, w=weights))
    return replace(question.costs, router=router)


def dropped_constraint(question, answer):
    return replace(question.costs, rules=question.costs.rules[:-1])


@pytest.mark.parametrize("rewrite", [changed_weight, dropped_constraint])
def test_a_true_claim_about_other_inputs_needs_the_digest_to_be_rejected(honest, rewrite):
    tried = 0
    for question, bundle in honest[:400]:
        answer = question.answer()
        if isinstance(answer, Route) and answer.edges and question.costs.rules:
            costs = rewrite(question, answer)
            binding = costs.without("battery") if question.goal in costs.world.docks else costs
            other = replace(question, costs=costs, binding=binding)
            forged = bundle_of(other, other.answer())
            assert verify(forged).valid
            assert not verify(forged, bundle["digest"]).valid
            assert not verify(forged | {"digest": bundle["digest"]}).valid
            tried += 1
    assert tried > 100


def slots(value):
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from slots(value[key])


def mutate(rng, part):
    holder, key = rng.choice(list(slots(part)) or [([0], 0)])
    old, roll = holder[key], rng.random()
    if roll < 0.1:
        del holder[key]
    elif roll < 0.2 and isinstance(holder, list):
        holder.insert(key, copy(rng.choice(holder)))
    elif roll < 0.35 or type(old) not in (int, float):
        odd = (
            None,
            True,
            False,
            0,
            -1,
            1e308,
            math.inf,
            math.nan,
            [],
            {},
            "p1",
            "no_route",
            "soft",
        )
        holder[key] = copy(rng.choice(odd))
    else:
        holder[key] = rng.choice((old + 1, old - 1, old * 2, old * 1.001, old * 0.999, -old, 0))


def test_no_mutation_of_the_proof_gets_a_false_claim_accepted(honest):
    rng, accepted = random.Random(1), 0
    for _, bundle in honest * 4:
        forged = copy(bundle)
        for _ in range(rng.randint(1, 3)):
            mutate(rng, forged[rng.choice(("claim", "certificate", "contracts"))])
        if verify(forged, bundle["digest"]).valid and forged != bundle:
            assert is_true(forged), forged
            accepted += 1
    assert accepted > 100  # harmless ones, such as a wider interval, do get through


def test_no_mutation_of_the_inputs_gets_a_false_claim_accepted(honest):
    rng, accepted = random.Random(2), 0
    for _, bundle in honest:
        forged = copy(bundle)
        mutate(rng, forged["inputs"])
        if "NaN" in (text := json.dumps(forged)) or "Infinity" in text:
            assert not verify(forged).valid
        elif (forged := resealed(forged))["digest"] != bundle["digest"]:
            assert not verify(forged, bundle["digest"]).valid
            if verify(forged).valid:
                assert is_true(forged), forged
                accepted += 1
    assert accepted > 200


def test_the_battery_rule_cannot_close_the_way_home(honest):
    """A forger cites the battery rule, which does make the places hard, but not for this trip."""
    tried = 0
    for question, bundle in honest:
        if question.binding is question.costs or len(bundle["claim"].get("edges", ())) < 2:
            continue
        inputs = copy(bundle["inputs"]) | {"energy": None}
        inputs["world"]["docks"] = []
        if least_cost(inputs, step_costs(inputs)) is None:
            world = replace(question.costs.world, docks=())
            costs = replace(question.costs, router=type(question.costs.router)(world))
            forged = copy(
                make_bundle(costs, question.start, question.goal, NoRoute(0, [], 0), None, SETTINGS)
            )
            assert verify(forged).valid
            assert "leaves" in verify(resealed(forged | {"inputs": bundle["inputs"]})).reason
            tried += 1
    assert tried > 3


@pytest.mark.parametrize("part", [(), ("claim",), ("certificate",), ("contracts", 0, "post")])
def test_a_field_that_nothing_checks_is_rejected(honest, part):
    forged = holder = copy(next(bundle for _, bundle in honest if bundle["contracts"]))
    for key in part:
        holder = holder[key]
    holder["safe"] = True
    assert "'safe'" in verify(forged).reason
