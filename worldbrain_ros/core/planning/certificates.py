"""Certificates for routes and plans, in the terms that the checker reads."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Floats, Mask
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.routes import Measure, NoRoute, Route, length_weights
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.proof import checker, given_routes
from worldbrain_ros.proof.plans import check_optimal, check_safe, contracts_for
from worldbrain_ros.proof.points import PointTrip, up_to_last_place
from worldbrain_ros.proof.zones import Ground, require_clear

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
    for key in ("src", "dst", "w"):  # list() would hold the GIL until it is done
        inputs["world"][key] = [item for item in inputs["world"][key]]  # noqa: C416
    binding = costs.without("battery") if goal in world.docks else costs
    reach = costs.router.costs_from(start, binding.edge_cost, binding.toll)
    if isinstance(answer, NoRoute):
        claim: Json = {"status": "no_route"}
        certificate, contracts = _cut(costs, binding, np.isfinite(reach)), []
    else:
        places = answer.places(world)
        moves = list(zip(answer.edges, places[1:], strict=True))
        contracts = contracts_for(answer.start, moves, _charges(plan, settings))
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
    """Whether the charge suffices, after `guard`. A direct trip to a dock may use the reserve."""
    return plan.spare() >= 0 if plan.direct else plan.reserve is not None


def certified(
    situation: Situation, order: Order, goals: Sequence[Sequence[int]], plan: Plan, measure: Measure
) -> Plan:
    """The plan with its certificate of optimality. Raises BrainError if the checker rejects it.

    `goals` has, for each stop of the order, the places that would do. A point is not among them.
    """
    costs, settings = situation.costs_for(order), situation.settings
    world, index = costs.world, costs.world.names.exact
    moves = [(leg.edge if leg.whole else None, index.get(leg.place)) for leg in plan.legs]
    moves, end = up_to_last_place(index.get(plan.start), moves)
    if order.at and end is not None:
        goals = [*goals, [end]]
    any_dock = order.at is None and len(goals[-1]) > 1
    stops: list[Any] = [end if end in some else some[0] for some in goals]
    inputs = _inputs(costs, index.get(plan.start), stops + [None] * (end is None))
    inputs["energy"] = _energy(plan, [edge for edge, _ in moves], settings)
    joins_at = next((index[leg.origin] for leg in plan.legs if leg.whole), end or 0)
    weights = (costs.edge_cost, costs.toll) if measure == "cost" else length_weights(costs)
    try:
        problem = checker.Problem(inputs, to_point=order.at is not None)
        if order.at:
            _check_point(situation, order, plan, problem)
        check_safe(problem, moves, _charges(plan, settings), bool(order.leaving or order.toward))
        _check_areas(situation, plan)
        if order.route:
            route = [node.place for node in order.route]
            given_routes.check_given(route, list(map(vars, plan.legs)))
            return replace(plan, certificate=given_routes.CERTIFICATE)
        potentials = [
            _packed(costs.router.potentials(start, some, *weights))
            for start, some in zip((joins_at, *stops), goals, strict=False)
        ]
        certificate = {"measure": measure, "potentials": potentials}
        if any_dock:
            problem.docks = goals[-1]  # less any that the order leaves out
        check_optimal(problem, moves, any_dock, world.metres.data, certificate)
    except checker.RejectedError as error:
        raise BrainError(Code.CHECK_FAILED, f"The checker rejected the plan: {error}") from None
    return replace(plan, certificate=certificate)


def _check_point(situation: Situation, order: Order, plan: Plan, problem: checker.Problem) -> None:
    world, obstacles = situation.world, situation.obstacles
    xy: Any = world.xy
    trip = PointTrip(problem, xy, order.at or (), situation.settings.mission.model_dump())
    forbidden = [Ground("a keep-out", discs=[vars(keepout) for keepout in obstacles.keepouts])]
    for zone in obstacles.zones:
        area, discs = zone.rule.area if zone.area else (), list(map(vars, zone.keepouts))
        forbidden.append(
            Ground(f"the zone of rule {zone.rule.id}", area, discs, zone.whole.tolist())
        )
    trip.check_approach(list(map(vars, plan.legs)), forbidden, order.underway)
    if plan.home:
        trip.check_way_home(list(map(vars, plan.home.lead_in)), world.names.exact)


def _check_areas(situation: Situation, plan: Plan) -> None:
    tolerance, passage = situation.settings.mission.arrival_tolerance, plan.passage
    world, here = situation.world, situation.world.on_floor(situation.floor)
    for zone in situation.obstacles.zones:
        legs = plan.legs[passage.way_out * (zone.rule.id in passage.leaves) :] if zone.area else ()
        legs = tuple(leg for leg in legs if not leg.whole or here[world.names.exact[leg.place]])
        lines = [(leg.start, leg.end) for leg in legs if leg.metres > tolerance]
        require_clear(zone.rule.id, zone.rule.area, lines)


def _packed(potentials: Floats) -> str:
    """Binary, since json.dumps of a long list would hold the GIL and delay a stop."""
    return base64.b64encode(zlib.compress(potentials.astype("<f8").data, 1)).decode()


def _charges(plan: Plan | None, settings: Settings) -> list[tuple[float, float]]:
    if plan is None or plan.battery is None:
        return []
    noise = settings.battery.noise
    return [(plan.battery - noise, plan.battery + noise), *plan.levels]


def _inputs(costs: Costs, start: int | None, stops: Sequence[int]) -> Json:
    world = costs.world
    return {
        "world": {
            "name": world.name,
            "places": world.places,
            "docks": list(world.docks),
            "src": world.src.data,
            "dst": world.dst.data,
            "w": costs.w.data,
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
