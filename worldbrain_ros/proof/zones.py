"""Checks a recorded plan against the site rules, with geometry of its own."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from worldbrain_ros.proof.checker import Json, require

Point = Sequence[float]
_GRAZING = 1e-4  # metres


@dataclass(frozen=True)
class Ground:
    """What a rule covers on the robot's floor. Each disc has `at` and `radius`."""

    name: str
    area: Sequence[Point] = ()
    discs: Sequence[Json] = ()
    edges: Collection[int] = ()  # that it covers from end to end

    def meets(self, leg: Json) -> bool:
        line = leg["start"], leg["end"]
        in_disc = any(gap([line], disc["at"]) < disc["radius"] - _GRAZING for disc in self.discs)
        return in_disc or leg["edge"] in self.edges or _enters(self.area, [line])


class Zones:
    """Those that bind one trip or job. `stored` is the situation's `zones`, if it has any."""

    def __init__(self, stored: Json | None, caller: str, to_dock: bool, terms: Json) -> None:
        self._terms, self._zones = terms, {}
        for zone, (begins, ends) in (
            zip(stored["laid"], stored["spells"], strict=True) if stored else ()
        ):
            rule = zone["rule"]
            bound = _is_agent(caller) or caller.partition(":")[0] == "fleet"
            if not _is_agent(rule["by"]) or (bound and not to_dock):
                self._zones[rule["id"]] = zone
                wall = stored["wall"] if stored else 0.0
                in_force = (begins is None or begins <= wall) and (ends is None or wall < ends)
                heeded = rule["id"] in (*terms["keeps_out"], *terms["passes"])
                require(
                    heeded or not in_force or rule["kind"] == "slow",
                    f"It ignores rule {rule['id']}.",
                )
        for zone in self._named("passes"):
            require(zone["rule"]["kind"] in ("ask", "avoid"), "It passes a closed zone.")
        require(set(terms["leaves"]) <= set(terms["keeps_out"]), "It leaves a zone that it passes.")

    def constraints(
        self, out_places: Collection[int], out_edges: Collection[int]
    ) -> Iterator[Json]:
        """As `Problem` takes them. The places and edges of the way out are open."""
        for zone in self._named("keeps_out"):
            left = zone["rule"]["id"] in self._terms["leaves"]
            for kind, key, way_out in (
                ("hard", "places", out_places),
                ("closed", "edges", out_edges),
            ):
                targets = set(zone[key]).difference(way_out if left else ())
                yield {"kind": kind, "source": _source(zone["rule"]), "targets": targets}
        for zone in self._named("passes"):
            yield {"kind": "soft", "source": _source(zone["rule"]), "targets": zone["places"]}

    def check_legs(
        self, plan: Json, index: Json, floors: Json, floor: str, tolerance: float
    ) -> None:
        """`floors` has each place's, by name. On another floor, only a zone's edges bind it."""
        legs, way_out = plan["legs"], self._terms["way_out"]
        inside = {place for zone in self._named("leaves") for place in zone["places"]}
        onward = (index[leg["origin"]] for leg in legs[1:way_out] if leg["whole"])
        require(inside.issuperset(onward), "Its way out goes on past a place that lies outside.")
        for zone in self._named("keeps_out"):
            rule, left = zone["rule"], zone["rule"]["id"] in self._terms["leaves"]
            area = _ground(zone, floor).area
            if left:
                _check_way_out(zone, legs[:way_out], index, tolerance)
            here = (
                leg
                for leg in legs[way_out * left :]
                if not leg.get("lift") and (not floor or floors.get(leg["place"], floor) == floor)
            )
            lines = ((leg["start"], leg["end"]) for leg in here)
            require_clear(
                rule["id"], area, [line for line in lines if math.dist(*line) > tolerance]
            )
        asked = plan["permit"]["rules"] if plan.get("permit") else ()
        for zone in self._named("passes"):
            edges = set(zone["edges"])
            on_it = [n for n, leg in enumerate(legs) if leg["whole"] and leg["edge"] in edges]
            ground = _ground(zone, floor)
            on_it += [n for n in approach_of(legs) if ground.meets(legs[n])]
            if on_it and zone["rule"]["kind"] == "ask":
                covered = zone["rule"]["id"] in asked and on_it[-1] <= plan["permit"]["last_leg"]
                require(covered, f"It asks for no approval under rule {zone['rule']['id']}.")

    def forbidden(self, floor: str) -> list[Ground]:
        return [_ground(zone, floor) for zone in self._named("keeps_out")]

    def _named(self, key: str) -> list[Json]:
        return [self._zones[rule_id] for rule_id in self._terms[key]]


NO_TERMS = {"keeps_out": (), "passes": (), "leaves": (), "way_out": 0, "places": (), "edges": ()}


def approach_of(legs: Sequence[Json]) -> range:
    """The legs that lead to a point: those after the last place, less one that joins an edge."""
    first = max((n + 1 for n, leg in enumerate(legs) if leg["place"]), default=0)
    joins = not first and [leg["edge"] is None for leg in legs[:2]] == [True, False]
    return range(first + joins, len(legs))


def require_clear(rule_id: str, area: Sequence[Point], lines: Sequence[Sequence[Point]]) -> None:
    require(not _enters(area, lines), f"The route enters the area of rule {rule_id}.")


def _ground(zone: Json, floor: str) -> Ground:
    def here(shape: Json) -> bool:
        return not (floor and shape["floor"]) or floor == shape["floor"]

    rule = zone["rule"]
    discs = [disc for disc in rule["places"] if disc["at"] and here(disc)]
    area = rule["area"] if here(rule) else ()
    return Ground(f"the zone of rule {rule['id']}", area, discs, zone["whole"])


def _enters(area: Sequence[Point], lines: Sequence[Sequence[Point]]) -> bool:
    """Whether a line ends inside the polygon, or crosses one of its sides."""
    if not area:
        return False
    (left, right), (bottom, top) = ((min(axis), max(axis)) for axis in zip(*area, strict=True))
    sides = list(pairwise([*area, area[0]]))
    for a, b in lines:
        xs, ys = (a[0], b[0]), (a[1], b[1])
        if max(xs) < left or min(xs) > right or max(ys) < bottom or min(ys) > top:
            continue
        middle = (sum(xs) / 2, sum(ys) / 2)
        inside = any(_winds(sides, at) and gap(sides, at) > _GRAZING for at in (a, middle, b))
        if inside or any(crosses((a, b), side) for side in sides):
            return True
    return False


def _check_way_out(zone: Json, legs: Sequence[Json], index: Json, tolerance: float) -> None:
    """A plan may drive inside a shut zone only if it starts there."""
    rule, at = zone["rule"], legs[0]["start"]
    sides = list(pairwise([*rule["area"], *rule["area"][:1]]))
    gaps = [math.dist(at, disc["at"]) - disc["radius"] for disc in rule["places"] if disc["at"]]
    inside = _winds(sides, at) or min(gap(sides, at), *gaps, math.inf) <= 2 * tolerance + _GRAZING
    between = gaps and any(index.get(leg["place"]) in zone["places"] for leg in legs[:2])
    require(inside or between, f"It was not in the zone of rule {rule['id']}.")


def _is_agent(caller: str) -> bool:
    return caller.partition(":")[0] == "agent"


def _source(rule: Json) -> str:
    if _is_agent(rule["by"]):
        return "agent_rule"
    return "rule" if rule["kind"] == "closed" else f"{rule['kind']}_rule"


def _beside(a: Point, b: Point, point: Point) -> float:
    """Metres to the left of the line from `a` to `b`."""
    turn = (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])
    return turn / (math.dist(a, b) or 1.0)


def crosses(line: Sequence[Point], other: Sequence[Point]) -> bool:
    (a, b), (c, d) = line, other
    return _parts(a, b, c, d) and _parts(c, d, a, b)


def _parts(a: Point, b: Point, c: Point, d: Point) -> bool:
    """Whether `c` and `d` lie clearly on opposite sides of the line through `a` and `b`."""
    low, high = sorted((_beside(a, b, c), _beside(a, b, d)))
    return low < -_GRAZING and high > _GRAZING


def _winds(sides: Sequence[Sequence[Point]], at: Point) -> bool:
    bearings = ([math.atan2(y - at[1], x - at[0]) for x, y in side] for side in sides)
    return abs(sum(math.remainder(b - a, math.tau) for a, b in bearings)) > math.pi


def gap(sides: Sequence[Sequence[Point]], at: Point) -> float:
    def to(a: Point, b: Point) -> float:
        along = (at[0] - a[0]) * (b[0] - a[0]) + (at[1] - a[1]) * (b[1] - a[1])
        alongside = 0 < along < math.dist(a, b) ** 2
        return abs(_beside(a, b, at)) if alongside else min(math.dist(at, a), math.dist(at, b))

    return min((to(a, b) for a, b in sides), default=math.inf)
