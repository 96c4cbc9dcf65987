"""Verifies an audit bundle without searching. docs/audit.md describes the format.

Optimal: give each place a potential, zero at the start, that rises along no allowed edge by more
than that edge costs. Then no route to the goal is cheaper than the goal's potential.

No route: give a set of places that holds the start but not the goal, and for each edge that leaves
it, a rule that forbids that edge.

Contracts: each move has a precondition and a postcondition. Each postcondition must follow from
the move and imply the next precondition, and the charge must get the robot home throughout.

The digest covers the inputs, and all else is checked against them. Each comparison is written so
that NaN fails it.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

FORMAT = "worldbrain-audit"
VERSION = 1
_PIECE = 1000  # items of a list that are hashed at a time
_FIELDS = 32  # A wider object is hashed whole, since a field at a time is slow.
_ROUNDING = 1e-9  # relative to the route's cost, and over the whole route
_STRING_OR_POINT_ZERO = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|\.0(?=[,\]}])')
MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    zlib.error,
)

Json = Mapping[str, Any]


class RejectedError(Exception):
    """A claim that the evidence does not bear out."""


@dataclass(frozen=True)
class Verdict:
    valid: bool
    reason: str  # what was proved, or the first thing found wrong
    digest: str


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise RejectedError(otherwise)


def digest_of(inputs: Json) -> str:
    """2.0 counts as 2, since many tools that pass JSON on rewrite the one as the other."""
    digest = hashlib.sha256()
    for piece in _pieces(inputs):
        # Past 2 KB hashlib releases the GIL and retakes it at once, which starves other threads.
        for at in range(0, len(piece), 2000):
            digest.update(piece[at : at + 2000].encode())
    return digest.hexdigest()


def _pieces(value: Any, levels: int = 3) -> Iterator[str]:
    """Canonical JSON, a little at a time: one long call would hold up a robot's other threads."""
    if isinstance(value, dict) and levels and 0 < len(value) <= _FIELDS:
        for index, key in enumerate(sorted(value)):
            yield ("," if index else "{") + json.dumps(key) + ":"
            yield from _pieces(value[key], levels - 1)
        yield "}"
    elif isinstance(value, list | tuple) and len(value) > _PIECE:
        for at in range(0, len(value), _PIECE):
            yield ("," if at else "[") + _items(value[at : at + _PIECE])
        yield "]"
    else:
        yield _items([value])


def _items(values: Sequence[Any]) -> str:
    text = json.dumps(values, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return _STRING_OR_POINT_ZERO.sub(r"\1", text)[1:-1]


def verify(bundle: Any, digest: str | None = None) -> Verdict:
    """Check every claim in a bundle. With `digest`, also that it is about those very inputs."""
    actual = ""
    try:
        ours = isinstance(bundle, dict) and bundle.get("format") == FORMAT
        require(ours, "This is not an audit bundle.")
        require(bundle["version"] == VERSION, f"Only bundle version {VERSION} can be read here.")
        require_exactly(bundle, "format version digest inputs claim certificate contracts")
        actual = digest_of(bundle["inputs"])
        require(bundle["digest"] == actual, "The inputs were edited: they do not match the digest.")
        require(
            digest in (None, actual), f"The bundle is about other inputs, with digest {actual}."
        )
        problem = Problem(bundle["inputs"])
        problem.check_form()
        return Verdict(True, _check_claim(problem, bundle), actual)
    except RejectedError as error:
        return Verdict(False, str(error), actual)
    except MALFORMED as error:
        return Verdict(False, f"The bundle is malformed: {error!r:.200}.", actual)


def require_exactly(value: Json, keys: str) -> None:
    """Anything more would be a statement that looks verified and is not."""
    if odd := sorted(value.keys() ^ set(keys.split())):
        raise RejectedError(f"The field {odd[0]!r:.80} is missing, or does not belong.")


def _indices(values: Collection[Any], count: int) -> bool:
    return all(type(value) is int and 0 <= value < count for value in values)


class Problem:
    """The question that was asked. Places and edges are indices into the world's lists.

    A trip `to_point` goes on past its last stop, which is None if it passes no place at all.
    """

    def __init__(self, inputs: Json, to_point: bool = False) -> None:
        world = inputs["world"]
        self.places, self.docks = world["places"], world["docks"]
        self.src, self.dst, self.w = world["src"], world["dst"], world["w"]
        self.start, self.stops, self.energy = inputs["start"], inputs["stops"], inputs["energy"]
        self.risk, self.soft_cost = dict(inputs["risk"]), inputs["soft_cost"]
        self.rules = [(r["kind"], r["source"], set(r["targets"])) for r in inputs["rules"]]
        self.direct = len(self.stops) == 1 and self.stops[0] in self.docks and not to_point
        self.home_from: int | None = None  # where the way home joins the graph, from a point
        self.waived = ("battery",) if self.direct else ()  # the way home stays open
        self.hard, self.soft, self.closed = (
            self.targets(kind, self.waived) for kind in ("hard", "soft", "closed")
        )

    def check_form(self) -> None:
        """Nothing may be stated in a way that the checks would pass over."""
        places, edges = len(self.places), len(self.w)
        require(len(set(self.places)) == places, "Two places have one name.")
        require(len(self.src) == len(self.dst) == edges, "The edge lists differ in length.")
        ends = ([self.start], self.stops, self.docks, self.src, self.dst)
        known = all(_indices(some, places) for some in ends)
        require(known, "An edge, a dock or the question names no place.")
        self.check_costs()

    def check_costs(self) -> None:
        """The rules, risks and weights must make sense."""
        places, edges = len(self.places), len(self.w)
        counts = {"hard": places, "soft": places, "closed": edges}
        for kind, _, targets in self.rules:
            require(kind in counts and _indices(targets, counts[kind]), "A rule makes no sense.")
        require(_indices(self.risk, edges), "A risk names no edge.")
        terms = chain([self.soft_cost], self.w, self.risk.values())
        require(all(0 <= term < math.inf for term in terms), "A cost is negative or not finite.")

    def targets(self, kind: str, waived: Sequence[str]) -> set[int]:
        return set().union(
            *(t for k, source, t in self.rules if k == kind and source not in waived)
        )

    def allows(self, edge: int) -> bool:
        return edge not in self.closed and self.dst[edge] not in self.hard

    def cost(self, edge: int) -> float:
        soft = self.soft_cost if self.dst[edge] in self.soft else 0
        return float(self.w[edge] + self.risk.get(edge, 0) + soft)

    def walk(self, start: int, edges: Sequence[int], waived: Sequence[str] = ()) -> list[int]:
        """The places along `edges`, which must join up and be allowed, `waived` sources aside."""
        hard = self.targets("hard", waived) if waived else self.hard
        closed = self.targets("closed", waived) if waived else self.closed
        require(_indices(edges, len(self.w)), "The route has an edge that the world has not.")
        places = [start]
        for edge in edges:
            require(self.src[edge] == places[-1], f"Edge {edge} does not continue the route.")
            places.append(self.dst[edge])
            name = self.places[places[-1]]
            require(edge not in closed, f"The edge into {name} is closed.")
            require(places[-1] not in hard, f"The route enters {name}, a hard place.")
        return places


def _check_claim(problem: Problem, bundle: Json) -> str:
    (goal,), claim, contracts = problem.stops, bundle["claim"], bundle["contracts"]
    stretch = f"from {problem.places[problem.start]} to {problem.places[goal]}"
    if claim["status"] == "no_route":
        require_exactly(claim, "status")
        require(contracts == [], "Without a route there can be no contracts.")
        _check_cut(problem, goal, bundle["certificate"])
        return f"No allowed route leads {stretch}."

    require(claim["status"] == "optimal", "The claim is neither optimal nor no_route.")
    require_exactly(claim, "status path edges cost covered")
    places = problem.walk(problem.start, claim["edges"])
    require(places[-1] == goal, "The route does not end at the goal.")
    require(claim["path"] == [problem.places[p] for p in places], "The path is not these edges'.")
    cost = math.fsum(map(problem.cost, claim["edges"]))
    right = abs(claim["cost"] - cost) <= _ROUNDING * cost < math.inf
    require(right, f"The route costs {cost}, which is not what is claimed.")
    require_exactly(certificate := bundle["certificate"], "potentials")
    check_potentials(problem, problem.start, [goal], cost, certificate["potentials"], problem.cost)
    require([c["edge"] for c in contracts] == claim["edges"], "The contracts are another route's.")
    covered = check_contracts(problem, contracts)
    require(claim["covered"] is covered, "What is claimed of the charge does not follow.")
    charge = {None: "", True: " The charge suffices.", False: " The charge may not suffice."}
    return f"No allowed route {stretch} costs less than {cost:g}.{charge[covered]}"


def check_potentials(
    problem: Problem,
    start: int,
    goals: Sequence[int],
    cost: float,
    potential: Sequence[float],
    weight: Callable[[int], float],
) -> None:
    """No allowed route from `start` to any of `goals` weighs less than `cost`."""
    require(len(potential) == len(problem.places), "Each place needs one potential.")
    require(potential[start] == 0, "The start's potential is not zero.")
    # Much larger ones would round small costs away.
    require(all(0 <= p / 2 <= cost for p in potential), "A potential is out of range.")
    highest = max(p for p in potential)  # a generator, so that the GIL is not held throughout
    # A cheapest route enters no place twice, so it gains at most the worst undercut into each.
    undercut: dict[int, float] = {}
    for edge, a in enumerate(problem.src):
        if potential[a] < highest:  # Otherwise the edge cannot lead to a higher one.
            b = problem.dst[edge]
            gain = potential[b] - (potential[a] + weight(edge))
            if gain > undercut.get(b, 0) and problem.allows(edge):
                undercut[b] = gain
    bound = min(potential[goal] for goal in goals) - math.fsum(undercut.values())
    shown = f"The certificate only shows a cost of {bound:g} or more, not {cost:g}."
    require(bound >= cost * (1 - _ROUNDING), shown)


def _check_cut(problem: Problem, goal: int, certificate: Json) -> None:
    require_exactly(certificate, "reached cut")
    inside, cut = set(certificate["reached"]), dict(certificate["cut"])
    require(problem.start in inside and goal not in inside, "The cut does not part start and goal.")
    require(len(cut) == len(certificate["cut"]), "The cut lists an edge twice.")
    require(_indices(cut.values(), len(problem.rules)), "The cut cites a rule that is not there.")
    for edge, (a, b) in enumerate(zip(problem.src, problem.dst, strict=True)):
        if a in inside and b not in inside:
            name = f"{problem.places[a]}→{problem.places[b]}"
            require(edge in cut, f"{name} crosses the cut, and no rule is given for it.")
            kind, source, targets = problem.rules[cut.pop(edge)]
            forbids = (kind == "hard" and b in targets) or (kind == "closed" and edge in targets)
            require(forbids and source not in problem.waived, f"The rule given leaves {name} open.")
    require(not cut, "The cut lists an edge that does not cross it.")


def check_contracts(problem: Problem, contracts: Sequence[Json]) -> bool | None:
    """Check the chain of triples. Returns whether the charge suffices, or None if it is unknown."""
    place, stops = problem.start, list(problem.stops)
    permitted = contracts[0]["pre"]["may_enter"] if contracts else None
    for seq, contract in enumerate(contracts, start=1):
        require_exactly(contract, "pre edge post")
        pre, edge, post = contract["pre"], contract["edge"], contract["post"]
        for condition in (pre, post):
            require_exactly(condition, "place charge may_enter")
        implied = (place, permitted) == (pre["place"], pre["may_enter"])
        require(implied, f"Step {seq}'s P does not follow.")
        while stops and stops[0] == place:
            stops.pop(0)
        if edge is None:  # off the graph, joining it; or standing at the goal already
            require(place in (None, post["place"]), f"Step {seq} leaves the graph.")
            enters = post["place"] != place
            require(not (enters and post["place"] in problem.hard), "It joins at a hard place.")
        else:
            entered = problem.walk(place, [edge])[-1]
            require(post["place"] == entered, f"Step {seq} does not end where its Q says.")
        require(post["place"] == permitted, f"Step {seq} has no permission for where it goes.")
        place, permitted = post["place"], post["may_enter"]
    require(permitted is None, "The last step grants a permission that nothing checks.")
    require(set(stops) <= {place} and place == problem.stops[-1], "A stop is left out.")
    if problem.energy is None:
        stated = [c[side]["charge"] for c in contracts for side in ("pre", "post")]
        require(all(charge is None for charge in stated), "A charge is stated, but none is known.")
        return None
    return _check_charge(problem, contracts)


def _check_charge(problem: Problem, contracts: Sequence[Json]) -> bool:
    """Charge only falls, and every step can get home by way of the goal. So the invariant holds
    throughout if it holds at the goal."""
    energy = problem.energy
    require(energy["noise"] >= 0 and energy["reserve"] >= 0, "A margin of charge is negative.")
    require(len(energy["draws"]) == len(contracts), "Each move needs one draw.")
    least = energy["battery"] - energy["noise"]
    low, high = least, energy["battery"] + energy["noise"]
    for seq, (contract, draw) in enumerate(zip(contracts, energy["draws"], strict=True), start=1):
        edge, small, large = draw
        require(edge == contract["edge"] and 0 <= small <= large, f"Step {seq} has a wrong draw.")
        pre_low, pre_high = contract["pre"]["charge"]
        require(pre_low <= low and high <= pre_high, f"Step {seq}'s P overstates the charge.")
        low, high = contract["post"]["charge"]
        follows = low <= pre_low - large and pre_high - small <= high
        require(follows, f"Step {seq}'s Q overstates the charge.")
        least -= large
    back, reserve = _needed_at_goal(problem)
    covered = bool(least - back >= reserve)
    # Contracts may promise less than the draws allow, but not so as to change the verdict.
    require((low - back >= reserve) == covered, "The contracts understate the charge.")
    return covered


def _needed_at_goal(problem: Problem) -> tuple[float, float]:
    """The charge for the way home, and what must be left after it."""
    home, reserve = problem.energy["home"], problem.energy["reserve"]
    if problem.direct:
        return 0, 0  # A direct trip to a dock may use the reserve.
    if not problem.docks:
        return 0, reserve
    if home is None:
        return math.inf, reserve
    require(set(home["waived"]) <= {"occupancy"}, "Only passing obstacles can be waived.")
    passable = ("agent_rule", "ask_rule", "avoid_rule")
    waived = ("battery", "caller", "failure", *passable, *home["waived"])  # none keeps it from home
    start = problem.stops[-1] if problem.home_from is None else problem.home_from
    end = problem.walk(start, home["edges"], waived)[-1]
    require(end in problem.docks and home["draw"] >= 0, "The way home is not one.")
    return home["draw"], reserve
