"""Checks a journal's records against their recorded inputs, whichever revision made them.

It reads the stored JSON itself, and holds a record only to what every revision promises.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from worldbrain_ros.proof.building import check_gates, lift_stops
from worldbrain_ros.proof.checker import MALFORMED, Json, Problem, RejectedError, require
from worldbrain_ros.proof.given_routes import check_given
from worldbrain_ros.proof.jobs.plans import check_job_plan
from worldbrain_ros.proof.jobs.reactions import check_job_reaction
from worldbrain_ros.proof.names import PlaceNames
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.proof.plans import Move, check_optimal, check_safe
from worldbrain_ros.proof.points import PointTrip, up_to_last_place
from worldbrain_ros.proof.reactions import check_reaction
from worldbrain_ros.proof.zones import NO_TERMS, Ground, Zones

VERSIONS = (1, 2, 3)  # of a record's format. From 2, a plan must have a certificate.
_ROUNDING = 1e-6


class RecordChecker:
    """`resolve` replaces references to blobs with their values."""

    def __init__(self, resolve: Callable[[Any], Any]) -> None:
        self._resolve = resolve
        self._graph: tuple[object, _Graph] | None = None  # the last world, by its reference
        self.proved = self.uncertified = 0  # plans so far, with and without a certificate
        self.job_plans = self.best_orders = self.given = 0

    def check(self, data: Json) -> None:
        """Check the data of a decision or reaction record. Raises RejectedError."""
        try:
            require(data["version"] in VERSIONS, "Its format is newer. Upgrade WorldBrain.")
            if data["version"] >= 3:
                data = unpack(data, self._resolve)
            if "turn" in data:
                check_reaction(self._resolve(data["turn"]))
            elif "job_turn" in data:
                check_job_reaction(self._resolve(data["job_turn"]))
            elif "job_plan" in data:
                self._check_job_plan(data["job_plan"])
            elif data["decision"]["type"] != "Cause":  # A refusal moves nothing.
                self._check_decision(data)
        except MALFORMED as error:
            raise RejectedError(f"It is malformed: {error!r:.200}.") from None

    def summary(self) -> str:
        older = f" Older plans, stored without a certificate: {self.uncertified}."
        jobs = f" Job plans checked: {self.job_plans}, of which {self.best_orders} proved optimal."
        more = older * bool(self.uncertified) + jobs * bool(self.job_plans)
        more += f" Plans that keep to a master's route: {self.given}." * bool(self.given)
        return f"Plans proved optimal: {self.proved}.{more}"

    def _world(self, reference: object) -> _Graph:
        if self._graph is None or self._graph[0] != reference:
            self._graph = reference, _Graph(self._resolve(reference))
        return self._graph[1]

    def _check_job_plan(self, record: Json) -> None:
        if record["decision"]["type"] == "Impossible":
            return
        situation, graph = record["situation"], self._world(record["situation"]["world"])
        inputs = {key: situation[key] for key in ("settings", "rules", "risk", "readings")}
        inputs["zones"] = situation.get("zones")
        stated = self._resolve({**record, "situation": inputs})
        undrivable = graph.under(self._resolve(situation.get("building")), stated["situation"])
        check_job_plan(vars(graph) | {"undrivable": undrivable}, stated)
        self.job_plans += 1
        self.best_orders += bool(stated["decision"]["value"]["optimal"])

    def _check_decision(self, data: Json) -> None:
        situation, order = data["situation"], self._resolve(data["order"])
        graph, plan = self._world(situation["world"]), self._resolve(data["decision"]["value"])
        inputs = {
            key: self._resolve(situation[key])
            for key in ("settings", "rules", "risk", "readings", "floor")
        }
        if data["version"] >= 3:
            inputs["rules"] = [rule for group in inputs["rules"] for rule in group]
        moves = [
            (leg["edge"] if leg["whole"] else None, graph.index.get(leg["place"]))
            for leg in plan["legs"]
        ]
        if order.get("at"):
            moves = up_to_last_place(graph.index.get(plan["start"]), moves)[0]
        if order.get("leaving"):
            require(order["caller"] == "robot", "Only the robot's own trip can be one of leaving.")
        if exempt := bool(order.get("leaving") or order.get("toward")):
            inputs["rules"] = [rule for rule in inputs["rules"] if rule["source"] != "battery"]
        zones = self._resolve(situation.get("zones"))
        constraints, forbidden = _under_rules(graph, zones, inputs, order, plan)
        inputs["rules"] = [*inputs["rules"], *constraints]
        building = self._resolve(situation.get("building"))
        closed = [("undrivable", graph.under(building, inputs))]
        closed += [("caller", list(graph.rides))] * bool(order.get("at"))
        inputs["rules"] += [{"kind": "closed", "source": s, "targets": on} for s, on in closed]
        problem = _problem(graph, inputs, order, plan, moves)
        if building:
            check_gates(graph.doors, building, inputs["floor"], plan)
        if order.get("at"):
            forbidden.append(Ground("a keep-out", discs=self._resolve(situation["keepouts"])))
            trip = PointTrip(problem, graph.xy, order["at"], inputs["settings"]["mission"])
            trip.check_approach(plan["legs"], forbidden, order["underway"])
            if plan["home"]:
                trip.check_way_home(plan["home"]["lead_in"], graph.index)
        battery, noise = inputs["readings"]["battery"], inputs["settings"]["battery"]["noise"]
        charges = [] if battery is None else [(battery - noise, battery + noise), *plan["levels"]]
        check_safe(problem, moves, charges, exempt)
        _check_start(inputs, plan)
        _check_legs(graph, plan["legs"])
        _check_cost(graph, problem, plan)
        if order.get("route"):
            check_given([node["place"] for node in order["route"]], plan["legs"])
            self.given += 1
        else:
            self._check_certificate(data, graph, problem, order, moves)

    def _check_certificate(
        self, data: Json, graph: _Graph, problem: Problem, order: Json, moves: Sequence[Move]
    ) -> None:
        require(not order.get("toward"), "Only a master's route can lead on toward a dock.")
        if data["version"] == 1:
            self.uncertified += 1
            return
        require(certificate := self._resolve(data["certificate"]), "The plan has no certificate.")
        if order["goal"] is None:  # The best of the docks that have not been given up on.
            spent = {graph.index[name] for name in order.get("spent", ())}
            problem.docks = [dock for dock in problem.docks if dock not in spent]
        check_optimal(problem, moves, order["goal"] is None, graph.metres, certificate)
        self.proved += 1


class _Graph:
    """A stored world file, with its places and edges numbered in the order they are listed."""

    def __init__(self, spec: Json) -> None:
        self.places: list[str] = spec["nodes"]
        self.index = {name: place for place, name in enumerate(self.places)}
        aliases = {alias: self.index[name] for alias, name in spec.get("aliases", {}).items()}
        self._names = PlaceNames(aliases | self.index)
        self.docks = [self.index[name] for name in spec["docks"]]
        self.src = [self.index[edge["from"]] for edge in spec["edges"]]
        self.dst = [self.index[edge["to"]] for edge in spec["edges"]]
        self.w = [edge["w"] for edge in spec["edges"]]
        coord, floors = spec.get("coord", {}), spec.get("floor", {})
        self.xy = [coord.get(name, (math.nan, math.nan)) for name in self.places]
        ends = list(zip(self.src, self.dst, strict=True))
        self.floors, self.doors, stops = floors, spec.get("doors", {}), lift_stops(spec, self.xy)
        self.rides = {
            edge: stops[a]
            for edge, (a, b) in enumerate(ends if stops else ())
            if a != b and a in stops and stops[a] == stops.get(b)
        }
        self.metres = [
            0.0 if edge in self.rides else math.dist(self.xy[a], self.xy[b])
            for edge, (a, b) in enumerate(ends)
        ]
        self.undrivable = [
            edge
            for edge, (a, b) in enumerate(ends)
            if math.isnan(self.metres[edge])
            or floors.get(self.places[a]) != floors.get(self.places[b])
        ]

    def under(self, building: Json | None, inputs: dict[str, Any]) -> list[int]:
        """The edges that cannot be driven. It adds the waits to the inputs' risks."""
        if not building:
            return self.undrivable
        risk = dict(inputs["risk"])
        inputs["risk"] = [*risk.items(), *((e, w + risk.get(e, 0)) for e, w in building["waits"])]
        return [edge for edge in self.undrivable if self.rides.get(edge) not in building["lifts"]]

    def find(self, name: str) -> int:
        """An order's hard and soft lists are stored as they were typed."""
        return self._names.find(name)

    def between(self, transitions: Sequence[Sequence[str]]) -> list[int]:
        """The edges that join any of these pairs of places, in either direction."""
        pairs = {(self.index.get(a), self.index.get(b)) for a, b in transitions}
        ends = enumerate(zip(self.src, self.dst, strict=True)) if pairs else ()
        return [edge for edge, (a, b) in ends if (a, b) in pairs or (b, a) in pairs]


def _under_rules(
    graph: _Graph, stored: Json | None, inputs: Json, order: Json, plan: Json
) -> tuple[list[Json], list[Ground]]:
    """The constraints and the ground that site rules forbid a plan, whose legs are checked too."""
    legs, terms = plan["legs"], plan.get("passage", NO_TERMS)
    if plan.get("from_dock") and all(leg["start"] == leg["end"] for leg in legs):
        return [], []  # The robot stays on its dock.
    to_dock = (
        not (order["via"] or order.get("at")) and graph.index[legs[-1]["place"]] in graph.docks
    )
    if order.get("route"):
        to_dock = bool(order["toward"]) and (
            order["goal"] == order["toward"] or inputs["readings"]["battery_low"]
        )
    zones = Zones(stored, order["caller"], to_dock, terms)
    tolerance = inputs["settings"]["mission"]["arrival_tolerance"]
    zones.check_legs(plan, graph.index, graph.floors, inputs["floor"], tolerance)
    way_out = legs[: terms["way_out"]]
    places = [
        graph.index.get(name, -1) for name in (plan["start"], *(leg["place"] for leg in way_out))
    ]
    edges = [leg["edge"] for leg in way_out if leg["whole"]]
    return list(zones.constraints(places, edges)), zones.forbidden(inputs["floor"])


def _problem(
    graph: _Graph, inputs: Json, order: Json, plan: Json, moves: Sequence[Move]
) -> Problem:
    """What the order asked for. Only the start, the draws and the way home are the plan's word."""
    stops: list[int | None] = [graph.find(name) for name in order["via"]]
    if order.get("at"):
        stops.append(moves[-1][1])
    elif order["goal"] is None:
        stops.append(graph.index[plan["legs"][-1]["place"]])
        require(stops[-1] in graph.docks, "The trip home does not end at a dock.")
    else:
        stops.append(graph.find(order["goal"]))
    implied = (
        ("hard", "caller", [graph.find(name) for name in order["hard"]]),
        ("soft", "caller", [graph.find(name) for name in order["soft"]]),
        ("closed", "failure", graph.between(order["avoid"])),
    )
    rules = [{"kind": kind, "source": source, "targets": on} for kind, source, on in implied]
    settings, battery, home = inputs["settings"], inputs["readings"]["battery"], plan["home"]
    require(plan["battery"] == battery, "The plan is for another charge than was measured.")
    energy = {
        "battery": battery,
        "noise": settings["battery"]["noise"],
        "reserve": settings["battery"]["reserve"],
        "draws": [[edge, *draw] for (edge, _), draw in zip(moves, plan["draws"], strict=True)],
        "home": home
        and {
            "edges": home["edges"],
            "draw": home["charge"],
            "waived": ["occupancy"] if home["obstructed"] else [],
        },
    }
    problem = Problem(
        {
            "world": vars(graph),
            "rules": inputs["rules"] + rules,
            "risk": inputs["risk"],
            "soft_cost": settings["cost"]["soft"],
            "start": graph.index.get(plan["start"]),
            "stops": stops,
            "energy": None if battery is None else energy,
        },
        to_point=bool(order.get("at")),
    )
    problem.check_costs()
    return problem


def _check_start(inputs: Json, plan: Json) -> None:
    """A plan starts where the robot stood. One that is made on a dock is never driven."""
    readings, tolerance = inputs["readings"], inputs["settings"]["mission"]["arrival_tolerance"]
    if plan.get("from_dock"):
        require(
            readings["docked"] or readings["dock"], "It starts from a dock that was not reached."
        )
        return
    pose = readings["pose"]
    require(pose and not readings["faults"], "It was made without fresh readings.")
    gap = math.dist((pose["x"], pose["y"]), plan["legs"][0]["start"])
    require(gap <= tolerance + _ROUNDING, "It does not start where the robot stood.")


def _check_legs(graph: _Graph, legs: Sequence[Json]) -> None:
    """The driver is given the legs' coordinates, so they must be those of the checked route."""
    require(all(a["end"] == b["start"] for a, b in pairwise(legs)), "Its legs do not join up.")
    for leg in legs:
        at = graph.xy[graph.index[leg["place"]]] if leg["place"] else leg["end"]
        require(at == leg["end"], f"The leg to {leg['place']} ends somewhere else.")
        if (edge := leg["edge"]) is not None:
            ends = graph.places[graph.src[edge]], graph.places[graph.dst[edge]]
            named = leg["origin"], leg["place"] or leg["toward"]
            require(ends == named, f"Edge {edge} joins other places.")
        require(leg.get("lift", "") == graph.rides.get(edge, ""), "A leg is in the wrong lift.")


def _check_cost(graph: _Graph, problem: Problem, plan: Json) -> None:
    """A part of an edge costs that share of its weight."""

    def cost(leg: Json) -> float:
        edge = leg["edge"]
        if leg["whole"]:
            return problem.cost(edge)
        return float(graph.w[edge] * math.dist(leg["start"], leg["end"]) / graph.metres[edge])

    total = math.fsum(cost(leg) for leg in plan["legs"] if leg["edge"] is not None)
    right = math.isclose(plan["cost"], total, rel_tol=_ROUNDING, abs_tol=_ROUNDING)
    require(right, f"The route costs {total:g}, which is not what is claimed.")
