"""Checks the end of a plan to a point, and the start of its way home, with geometry of its own.

Such a plan is a route to its last place, which is checked as any other. Its approach follows: at
most the first part of one edge, and then one straight stretch off the graph.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from worldbrain_ros.proof.checker import Json, Problem, require
from worldbrain_ros.proof.plans import Move
from worldbrain_ros.proof.zones import Ground, Point, approach_of, gap

_ON_EDGE = 0.011  # metres
_ROUNDING = 1e-6
# These close an edge for what lies somewhere on it. `Ground` says where.
_LOCAL = ("occupancy", "keepout", "keepout_mask", "rule", "ask_rule", "avoid_rule", "agent_rule")


def up_to_last_place(start: int | None, moves: Sequence[Move]) -> tuple[list[Move], int | None]:
    """The moves as contracts take them, and the plan's last place, if it has any.

    The approach counts as standing at that place, so that its charge is counted.
    """
    named = max((n + 1 for n, (_, place) in enumerate(moves) if place is not None), default=0)
    last = moves[named - 1][1] if named else start
    return [*moves[:named], *((edge, last) for edge, _ in moves[named:])], last


@dataclass(frozen=True)
class PointTrip:
    """`problem` has the plan's last place as its last stop. `limits` are the mission's settings."""

    problem: Problem
    xy: Sequence[Point]
    point: Point
    limits: Json

    def check_approach(
        self, legs: Sequence[Json], forbidden: Iterable[Ground], replan: bool
    ) -> None:
        """The legs end at the point, leave the graph only for a short way, and obey the rules."""
        require(math.dist(legs[-1]["end"], self.point) == 0, "The plan does not end at the point.")
        last, tolerance = self.problem.stops[-1], self.limits["arrival_tolerance"]
        first = approach_of(legs).start
        approach = legs[first:]
        require(not any(leg["whole"] for leg in approach), "An edge ends at no place.")
        shape = "".join("-" if leg["edge"] is None else "E" for leg in approach)
        require(shape in ("", "-", "E", "E-"), "It leaves the graph before its last stretch.")
        if last is None and shape == "-":
            there = math.dist(legs[0]["start"], self.point) <= tolerance
            require(there or replan, "It does not go by the graph.")
        elif last is not None and approach:
            gone = math.dist(approach[0]["start"], self.xy[last])
            require(gone <= _ROUNDING, "Its approach does not start at its last place.")
        elif last is None and first:
            self._check_leg(legs[0])
        closed = self.problem.targets("closed", _LOCAL)
        for leg in approach:
            self._check_leg(leg)
            if (edge := leg["edge"]) is not None:
                require(last in (None, self.problem.src[edge]), "Its last edge starts elsewhere.")
                require(edge not in closed, "The edge to the point is closed.")
        for ground in forbidden:
            met = any(map(ground.meets, approach))
            require(not met, f"The way to the point enters {ground.name}.")

    def check_way_home(self, lead_in: Sequence[Json], index: Json) -> None:
        """These legs lead from the point to a place. The problem's way home must go on from it."""
        at, slack = self.point, self.limits["arrival_tolerance"]
        require(0 < len(lead_in) <= 2, "The way home does not start at the point.")
        for leg in lead_in:
            require(math.dist(at, leg["start"]) <= slack + _ROUNDING, "The way home has a gap.")
            self._check_leg(leg)
            at, slack = leg["end"], 0.0
        place = self.problem.home_from = index[lead_in[-1]["place"]]
        require(math.dist(at, self.xy[place]) == 0, "The way home does not join the graph.")

    def _check_leg(self, leg: Json) -> None:
        start, end, edge = leg["start"], leg["end"], leg["edge"]
        if edge is None:
            reach = max(self.limits["join_distance"], 2 * self.limits["arrival_tolerance"])
            require(math.dist(start, end) <= reach + _ROUNDING, "It goes too far off the graph.")
            return
        a, b = self.xy[self.problem.src[edge]], self.xy[self.problem.dst[edge]]
        on_it = all(gap([(a, b)], each) <= _ON_EDGE for each in (start, end))
        require(on_it, f"A leg is not on edge {edge}.")
        forward = math.dist(a, start) <= math.dist(a, end) + _ON_EDGE
        require(forward, f"A leg runs against edge {edge}.")
