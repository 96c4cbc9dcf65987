"""Routes and plans, put in the terms that the checker reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.geometry import Mask
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.routes import NoRoute, Route
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.proof import checker

Json = dict[str, Any]


def make_bundle(
    costs: Costs,
    start: int,
    goal: int,
    answer: Route | NoRoute,
    plan: Plan | None,
    settings: Settings,
) -> Json:
    """The question, the answer and its proof. `plan` is the route laid out, if it has a charge.

    The question is never read off the answer, which could be the right one to another question.
    """
    world = costs.world
    inputs = _inputs(costs, start, [goal])
    for key in ("src", "dst", "w"):  # list() would hold up the node's other threads until done
        inputs["world"][key] = [item for item in inputs["world"][key]]  # noqa: C416
    binding = costs.without("battery") if goal in world.docks else costs
    reach = costs.router.costs_from(start, binding.edge_cost, binding.toll)
    if isinstance(answer, NoRoute):
        claim: Json = {"status": "no_route"}
        certificate, contracts = _cut(costs, binding, np.isfinite(reach)), []
    else:
        places = answer.places(world)
        moves = list(zip(answer.edges, places[1:], strict=True))
        contracts = _contracts(answer.start, moves, plan, settings)
        inputs["energy"] = _energy(plan, answer.edges, settings)
        claim = {
            "status": "optimal",
            "path": world.named(places),
            "edges": answer.edges,
            "cost": answer.cost,
            "covered": None if inputs["energy"] is None else plan and covers(plan),
        }
        certificate = {"potentials": np.minimum(reach, answer.cost).tolist()}
    return {
        "format": checker.FORMAT,
        "version": checker.VERSION,
        "digest": checker.digest_of(inputs),
        "inputs": inputs,
        "claim": claim,
        "certificate": certificate,
        "contracts": contracts,
    }


def covers(plan: Plan) -> bool:
    """Whether the charge covers a guarded plan. A direct trip to a dock may use the reserve."""
    return plan.spare() >= 0 if plan.direct else plan.reserve is not None


def objection(costs: Costs, stops: Sequence[int], plan: Plan, settings: Settings) -> str:
    """What the checker finds wrong with a plan's contracts; empty if it may be driven."""
    index = costs.world.names.exact
    start = index.get(plan.start)
    moves = [(leg.edge if leg.whole else None, index.get(leg.place)) for leg in plan.legs]
    inputs = _inputs(costs, start, stops)
    inputs["energy"] = _energy(plan, [edge for edge, _ in moves], settings)
    try:
        problem = checker.Problem(inputs)
        covered = checker.check_contracts(problem, _contracts(start, moves, plan, settings))
    except checker.RejectedError as error:
        return str(error)
    stranded = covered is False and not problem.direct  # The way home stays open.
    return "The charge does not get the robot home." if stranded else ""


def _inputs(costs: Costs, start: int | None, stops: Sequence[int]) -> Json:
    world = costs.world
    return {
        "world": {
            "name": world.name,
            "places": world.places,
            "docks": list(world.docks),
            "src": world.src.data,
            "dst": world.dst.data,
            "w": world.w.data,
        },
        "rules": [
            {"kind": r.kind, "source": r.source, "reason": r.reason, "targets": r.targets.tolist()}
            for r in costs.rules
        ],
        "risk": [list(item) for item in sorted(costs.risk.items())],
        "soft_cost": costs.soft_cost,
        "start": start,
        "stops": list(stops),
        "energy": None,
    }


def _energy(plan: Plan | None, edges: Sequence[int | None], settings: Settings) -> Json | None:
    if plan is None or plan.battery is None:
        return None
    home = plan.home and {
        "edges": list(plan.home.edges),
        "draw": plan.home.charge,
        "waived": ["occupancy"] if plan.home.obstructed else [],
    }
    return {
        "battery": plan.battery,
        "noise": settings.battery.noise,
        "reserve": settings.battery.reserve,
        "draws": [[edge, *draw] for edge, draw in zip(edges, plan.draws, strict=False)],
        "home": home,
    }


def _contracts(
    start: int | None,
    moves: Sequence[tuple[int | None, int | None]],
    plan: Plan | None,
    settings: Settings,
) -> list[Json]:
    """One triple for each move, given as (edge, place entered)."""
    places = [start, *(place for _, place in moves), None]
    charges: list[list[float] | None] = [None] * (len(moves) + 1)
    if plan is not None and plan.battery is not None:
        noise = settings.battery.noise
        charges = [[plan.battery - noise, plan.battery + noise], *map(list, plan.levels)]

    def condition(step: int) -> Json:
        return {"place": places[step], "charge": charges[step], "may_enter": places[step + 1]}

    return [
        {"pre": condition(step), "edge": edge, "post": condition(step + 1)}
        for step, (edge, _) in enumerate(moves)
    ]


def _cut(costs: Costs, binding: Costs, reached: Mask) -> Json:
    world = costs.world
    crossing = np.flatnonzero(reached[world.src] & ~reached[world.dst])
    closers = np.full(len(crossing), -1)
    for index, rule in enumerate(costs.rules):
        if rule.kind != "soft" and rule in binding.rules:
            touched = crossing if rule.kind == "closed" else world.dst[crossing]
            closers[np.isin(touched, rule.targets)] = index
    cut = np.column_stack((crossing, closers))[closers >= 0]
    return {"reached": np.flatnonzero(reached).tolist(), "cut": cut.tolist()}
