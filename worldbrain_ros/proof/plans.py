"""Checks a plan that is to be driven, or was: its contracts and its certificate of optimality.

The certificate is `{"measure": "cost" | "metres", "potentials": [TEXT, ...]}`. Each TEXT is for the
stretch to one stop, and holds a potential for every place: little-endian doubles, compressed with
zlib, in base64. The claim starts at the place where the plan joins the graph.
"""

from __future__ import annotations

import base64
import math
import sys
import zlib
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from worldbrain_ros.proof.checker import (
    Json,
    Problem,
    check_contracts,
    check_potentials,
    require,
    require_exactly,
)

Move = tuple[int | None, int | None]
"""A leg: the edge if it is a whole one, and the place entered if there is one."""


def contracts_for(
    start: int | None, moves: Sequence[Move], charges: Sequence[Sequence[float]]
) -> list[dict[str, Any]]:
    """One triple for each move. `charges` is empty, or has a range before and after each."""
    places = [start, *(place for _, place in moves), None]

    def condition(step: int) -> dict[str, Any]:
        charge = list(charges[step]) if charges else None
        return {"place": places[step], "charge": charge, "may_enter": places[step + 1]}

    return [
        {"pre": condition(step), "edge": edge, "post": condition(step + 1)}
        for step, (edge, _) in enumerate(moves)
    ]


def check_safe(
    problem: Problem,
    moves: Sequence[Move],
    charges: Sequence[Sequence[float]],
    leaving: bool = False,
) -> None:
    """The moves obey every rule and pass every stop, and the charge gets the robot home."""
    covered = check_contracts(problem, contracts_for(problem.start, moves, charges))
    # A direct trip to a dock, or one that leaves a closed zone, is allowed on any charge.
    require(
        covered is not False or problem.direct or leaving, "The charge does not get the robot home."
    )


def check_optimal(
    problem: Problem,
    moves: Sequence[Move],
    any_dock: bool,
    metres: Sequence[float],
    certificate: Json,
) -> None:
    """No allowed route through the stops is better. Call it after `check_safe`.

    With `any_dock`, the order was for the best dock. `metres` has each edge's length.
    """
    require_exactly(certificate, "measure potentials")
    if problem.stops == [None]:  # It reaches a point without passing a place.
        return
    measures: dict[str, Callable[[int], float]] = {"cost": problem.cost}
    if problem.direct:  # Short of charge, a trip home takes the shortest way.
        measures["metres"] = metres.__getitem__
    require(certificate["measure"] in measures, "The certificate's measure is not allowed here.")
    require(len(certificate["potentials"]) == len(problem.stops), "Each stop needs potentials.")
    weight = measures[certificate["measure"]]

    edges = [edge for edge, _ in moves if edge is not None]
    places = problem.walk(problem.src[edges[0]] if edges else problem.stops[-1], edges)
    first = 0
    for index, stop in enumerate(problem.stops):
        is_goal = index == len(problem.stops) - 1
        last = len(edges) if is_goal else places.index(stop, first)
        length = math.fsum(map(weight, edges[first:last]))
        goals = problem.docks if any_dock and is_goal else [stop]
        potential = _unpack(certificate["potentials"][index], len(problem.places))
        check_potentials(problem, places[first], goals, length, potential, weight)
        first = last


def _unpack(text: str, count: int) -> Sequence[float]:
    values = array("d")
    # The bound keeps a forged certificate from filling the memory.
    values.frombytes(zlib.decompressobj().decompress(base64.b64decode(text), 8 * (count + 1)))
    if sys.byteorder == "big":
        values.byteswap()
    return values
