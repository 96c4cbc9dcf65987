"""Whether a job can be done, in which order, and where it charges."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.jobs.itinerary import Call, Impossible, Itinerary, JobQuestion
from worldbrain_ros.core.jobs.planning.layout import Layout
from worldbrain_ros.core.jobs.planning.reasons import explain
from worldbrain_ros.core.jobs.spec import locate
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.zones.terms import Terms, zones_binding
from worldbrain_ros.core.tours.claims import as_claim
from worldbrain_ros.core.tours.problem import Obstacle, Tour
from worldbrain_ros.core.tours.solve import solve
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.jobs.tours import check_tour

_MAY_CLEAR = (Code.BLOCKED, Code.NO_WAY_HOME, Code.OFF_GRAPH, Code.BATTERY_LOW)
_OBSTRUCTED = "Obstacles close a route for now. The plan counts on their moving."
_MAY_ASK = "It cannot keep out of every ask rule, so a trip may wait for approval."
_UNMEASURED = "Where a place has no coordinates, the weight of its edges is taken as metres."


def plan_job(situation: Situation, question: JobQuestion) -> Itinerary | Impossible:
    """A checked itinerary, or the reason why there is none."""
    answer = _under_rules(situation, question, waived=False)
    may_move = question.underway or question.ahead or situation.settings.occupancy.costmap
    obstructed = situation.costs.without("occupancy") is not situation.costs
    if may_move and obstructed and any(each.cause.code in _MAY_CLEAR for each in _problems(answer)):
        return _under_rules(situation.without_obstacles(), question, waived=True)
    return answer


def _problems(answer: Itinerary | Impossible) -> tuple[Impossible, ...]:
    return answer.left_out if isinstance(answer, Itinerary) else (answer,)


def _under_rules(
    situation: Situation, question: JobQuestion, waived: bool
) -> Itinerary | Impossible:
    """By the rules in force at its start. Each trip is held to them again when it is driven."""
    world, pose = situation.world, situation.readings.pose
    start = None if question.start is None else world.names.find(question.start)
    at = world.position(start) if start is not None else pose.point if pose else None
    stops = locate(world, [question.spec.stops[stop].at for stop in question.pending])
    strictest = Terms.strictest(zones_binding(situation, question.spec.role, False), situation.wall)
    levels = [strictest, *[strictest.passing(strictest.optional)] * bool(strictest.optional)]
    for terms in levels:
        try:
            variants = list(terms.starting_at(situation, at, [s for s in stops if s is not None]))
        except BrainError as refusal:
            answer: Itinerary | Impossible = Impossible(Cause(refusal.code, refusal.message))
            continue
        for variant in variants:
            if not _problems(answer := _plan(variant.bind(situation), question, variant, waived)):
                return answer
    return answer


def _plan(
    situation: Situation, question: JobQuestion, terms: Terms, waived: bool
) -> Itinerary | Impossible:
    try:
        layout = Layout(situation, question)
    except BrainError as refusal:
        return Impossible(Cause(refusal.code, refusal.message))
    for barred in layout.barred:
        if barred.stop is not None and not question.spec.stops[barred.stop].optional:
            return barred
    if isinstance(tour := solve(layout.problem), Obstacle):
        return explain(layout, tour)
    claim = _claim(layout, tour, waived)
    if situation.zones:
        way = terms.way_out
        claim["zones"] = {
            "keeps_out": [zone.rule.id for zone in terms.shut],
            "passes": [zone.rule.id for zone in terms.passed],
            "leaves": [zone.rule.id for zone in terms.left],
            "places": [way.join.place, *situation.world.dst[list(way.edges)].tolist()]
            if way
            else [],
            "edges": list(way.edges) if way else [],
        }
    try:
        check_tour(claim["tour"])
    except RejectedError as error:
        return Impossible(Cause(Code.CHECK_FAILED, f"The checker rejected the plan: {error}"))
    unmeasured = question.start is not None and bool(np.isnan(situation.world.metres).any())
    asks = any(zone.rule.kind == "ask" for zone in terms.passed)
    return Itinerary(
        tuple(_calls(layout, tour)),
        question.wall,
        tour.cost,
        tour.bound,
        tour.optimal,
        (*layout.barred, *(explain(layout, obstacle) for obstacle in tour.left_out)),
        layout.ends_at_dock,
        bool(layout.docks),
        layout.hard,
        layout.soft,
        " ".join([_OBSTRUCTED] * waived + [_UNMEASURED] * unmeasured + [_MAY_ASK] * asks),
        claim,
    )


def _calls(layout: Layout, tour: Tour) -> Iterator[Call]:
    problem, needs = layout.problem, _needs(layout, tour)
    origins = [0, *(visit.point for visit in tour.visits)]
    for origin, visit, need in zip(origins, tour.visits, needs, strict=False):
        stop = None if visit.point in problem.docks else layout.stops[visit.point - 1]
        yield Call(
            stop,
            layout.situation.world.places[layout.places[visit.point - 1]],
            float(problem.seconds[origin, visit.point]),
            visit.arrive,
            visit.begin,
            visit.leave,
            visit.level_in,
            visit.level_out,
            need,
            None if stop is None or problem.battery is None else layout.floors[stop],
        )


def _needs(layout: Layout, tour: Tour) -> list[float | None]:
    """For each visit, the least charge to set off for it with, once its window is near."""
    problem, battery = layout.problem, layout.problem.battery
    if battery is None:
        return [None] * len(tour.visits)
    needs: list[float | None] = []
    onward = 0.0  # what the next visit needs, with any wait for it
    origins = [0, *(visit.point for visit in tour.visits)]
    for origin, visit in reversed(list(zip(origins, tour.visits, strict=False))):
        on_arrival = battery.reserve
        if visit.point not in problem.docks:
            demand = problem.stops[visit.point - 1]
            on_arrival = max(demand.floor, onward) + battery.idle * demand.stay_s
        needs.append(need := on_arrival + float(problem.charge[origin, visit.point]))
        onward = need + battery.idle * (visit.begin - visit.arrive)
    return needs[::-1]


def _claim(layout: Layout, tour: Tour, waived: bool) -> dict[str, Any]:
    """As `proof.jobs.plans` reads it. Only a claim of optimality needs the hops not taken."""
    problem = layout.problem
    if not tour.optimal:
        taken = np.zeros(problem.cost.shape, dtype=bool)
        for hop in pairwise([0, *(visit.point for visit in tour.visits)]):
            taken[hop] = True
        problem = replace(
            problem,
            cost=np.where(taken, problem.cost, math.inf),
            seconds=problem.seconds * taken,
            charge=problem.charge * taken,
        )
    return {
        "stops": layout.stops,
        "places": layout.places,
        "entries": [[place, hop.cost] for place, hop in layout.entries.items()],
        "waived": ["occupancy"] * waived,
        "tour": as_claim(problem, tour),
    }
