"""Checks a job's stored plan: that its tour answers what was asked, on the world's true costs.

`tours` holds a tour to its matrices. Here Dijkstra's method holds the costs in those to the graph.
Their times and charges are forecasts, and so the planner's word.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from worldbrain_ros.proof.checker import Json, Problem, require
from worldbrain_ros.proof.jobs.tours import check_tour
from worldbrain_ros.proof.zones import NO_TERMS, Zones

_ROUNDING = 1e-6
_SAME_SPOT = 0.05  # metres by which a place may lie off a stop's anchor


def check_job_plan(graph: Json, record: Json) -> None:
    """`graph` has the world's lists, as `records` numbers them. Raises RejectedError."""
    question, itinerary, claim = record["question"], record["decision"]["value"], record["claim"]
    require(claim, "The plan has no claim.")
    tour, stops, places = claim["tour"], claim["stops"], claim["places"]
    check_tour(tour)
    _check_stops(graph, question, claim)
    points = [visit["point"] for visit in tour["visits"]]
    calls = [
        (stops[point - 1] if point <= len(stops) else None, graph["places"][places[point - 1]])
        for point in points
    ]
    same = calls == [(call["stop"], call["place"]) for call in itinerary["calls"]]
    same &= (itinerary["cost"], itinerary["optimal"]) == (tour["cost"], tour["optimal"])
    require(same, "The itinerary is not the tour that was checked.")
    _check_order(question, [stop for stop, _ in calls if stop is not None])

    hops = _possible_hops(question, claim) if tour["optimal"] else _taken_hops(points)
    onward = homeward = _onward(graph, record, ())
    if record["situation"].get("zones"):
        homeward = _onward(graph, record, ("agent_rule",))
    for origin, targets in hops.items():
        starts = dict(claim["entries"]) if origin == 0 else {places[origin - 1]: 0.0}
        goals = {places[target - 1] for target in targets}
        true = _cheapest(onward, starts, set(goals))
        if homeward is not onward:
            docks = goals.intersection(graph["docks"])
            to_docks = _cheapest(homeward, starts, set(docks))
            true |= {dock: to_docks[dock] for dock in docks if dock in to_docks}
        for target in targets:
            stated, cost = tour["problem"]["cost"][origin][target], true.get(places[target - 1])
            right = stated == cost or math.isclose(
                math.inf if stated is None else stated,
                math.inf if cost is None else cost,
                rel_tol=_ROUNDING,
                abs_tol=_ROUNDING,
            )
            name = graph["places"][places[target - 1]]
            require(right, f"A way to {name} costs {cost}, and the plan has {stated}.")


def _check_stops(graph: Json, question: Json, claim: Json) -> None:
    """Each point is the stop or the dock that it stands for, with that stop's stay and window."""
    asked, demands = question["spec"]["stops"], claim["tour"]["problem"]["stops"]
    stops, places = claim["stops"], claim["places"]
    require(len(set(stops)) == len(stops) == len(demands), "The stops are not the tour's.")
    require(set(stops) <= set(question["pending"]), "It plans a stop that is not pending.")
    require(set(places[len(stops) :]) <= set(graph["docks"]), "It charges where there is no dock.")
    for index, place, demand in zip(stops, places, demands, strict=False):
        stop = asked[index]
        at, name = stop["at"]["at"], stop["at"]["name"]
        there = (
            math.dist(at, graph["xy"][place]) <= _SAME_SPOT
            if at
            else graph["places"][place] == name
        )
        require(there, f"The stop at {name} is planned somewhere else.")
        opens, closes = question["windows"][index] if question["windows"] else (None, None)
        expected = {
            "stay_s": stop["wait_s"] + (stop["task"]["duration_s"] if stop["task"] else 0),
            "not_before": max(0, (opens or 0) - question["wall"]),
            "by": None
            if closes is None or index == question["first"]
            else closes - question["wall"],
            "optional": stop["optional"],
        }
        agrees = all(demand[key] == value for key, value in expected.items())
        require(agrees, f"The stop at {name} is planned on other terms than were asked.")


def _check_order(question: Json, served: Sequence[int]) -> None:
    stops = question["spec"]["stops"]
    position = {stop: number for number, stop in enumerate(served)}
    for index in question["pending"]:
        require(index in position or stops[index]["optional"], "A stop is left out.")
    for index in served:
        late = any(position.get(other, -1) > position[index] for other in stops[index]["after"])
        require(not late, "A stop comes before one that it must follow.")
    if question["spec"]["order"] == "given":
        require(list(served) == sorted(served), "The stops are not in the given order.")


def _taken_hops(points: Sequence[int]) -> dict[int, list[int]]:
    hops: dict[int, list[int]] = {}
    for origin, target in pairwise([0, *points]):
        hops.setdefault(origin, []).append(target)
    return hops


def _possible_hops(question: Json, claim: Json) -> dict[int, list[int]]:
    """In a given order, no hop leads back, or past a stop that must be served."""
    demands, count = claim["tour"]["problem"]["stops"], len(claim["places"])
    hops = {}
    for origin in range(count + 1):
        targets = [target for target in range(1, count + 1) if target != origin]
        if question["spec"]["order"] == "given" and origin <= len(demands):
            required = (p for p, d in enumerate(demands, 1) if p > origin and not d["optional"])
            last = next(required, len(demands))
            targets = [t for t in targets if origin < t <= last or t > len(demands)]
        hops[origin] = targets
    return hops


def _onward(graph: Json, record: Json, exempt: Sequence[str]) -> dict[int, list[tuple[int, float]]]:
    """The allowed edges out of each place, with their costs."""
    situation, itinerary = record["situation"], record["decision"]["value"]
    require(set(record["claim"]["waived"]) <= {"occupancy"}, "Only obstacles can be waived.")
    waived = ("battery", *record["claim"]["waived"])
    terms = record["claim"].get("zones", NO_TERMS)
    zones = Zones(situation.get("zones"), record["question"]["spec"]["caller"], False, terms)
    groups = (*situation["rules"], zones.constraints(terms["places"], terms["edges"]))
    rules = [rule for group in groups for rule in group if rule["source"] not in (*waived, *exempt)]
    require(
        len(itinerary["hard"]) == len(record["question"]["spec"]["hard"]), "It drops a hard place."
    )
    for kind in ("hard", "soft"):
        targets = [graph["index"][name] for name in itinerary[kind]]
        rules.append({"kind": kind, "source": "caller", "targets": targets})
    if record["question"]["start"] is None:
        rules.append({"kind": "closed", "source": "undrivable", "targets": graph["undrivable"]})
    problem = Problem(
        {
            "world": graph,
            "rules": rules,
            "risk": situation["risk"],
            "soft_cost": situation["settings"]["cost"]["soft"],
            "start": None,
            "stops": [],
            "energy": None,
        }
    )
    problem.check_costs()
    onward: dict[int, list[tuple[int, float]]] = {}
    for edge in filter(problem.allows, range(len(problem.w))):
        onward.setdefault(problem.src[edge], []).append((problem.dst[edge], problem.cost(edge)))
    return onward


def _cheapest(
    onward: Mapping[int, Sequence[tuple[int, float]]], starts: Mapping[int, float], goals: set[int]
) -> dict[int, float]:
    found: dict[int, float] = {}
    queue = sorted((cost, place) for place, cost in starts.items())
    while queue and goals:
        cost, place = heapq.heappop(queue)
        if place not in found:
            found[place] = cost
            goals.discard(place)
            for there, step in onward.get(place, ()):
                heapq.heappush(queue, (cost + step, there))
    return found
