"""Checks that a mission on a master's route keeps to what that master has released."""

from __future__ import annotations

from collections.abc import Sequence

from worldbrain_ros.proof.checker import Json, require

CERTIFICATE = {"measure": "given", "potentials": []}
"""The route was not the robot's choice, so its plan claims no optimality."""


def check_given(route: Sequence[str], legs: Sequence[Json]) -> None:
    """`route` has the places from the last one passed. The first may be empty, for no place."""
    whole = [leg for leg in legs if leg["whole"]]
    before = len(route) - len(whole)
    on_route = before >= 0 and [leg["place"] for leg in whole] == list(route[before:])
    require(on_route and legs[-1]["place"] == route[-1], "It leaves the route that was ordered.")
    require(before <= 3, "It leaves out a part of the route that was ordered.")
    if whole and before and route[before - 1]:
        require(whole[0]["origin"] == route[before - 1], "It joins the route by another edge.")


def check_release(event: Json, before: Json, after: Json) -> None:
    """Only a release adds to a route, and no plan reaches beyond it. Each order is a mission's."""
    if not after["order"].get("route"):
        return
    route = after["order"]["route"]
    if before and before["order"]["id"] == after["order"]["id"]:
        added = event["value"]["nodes"] if event["type"] == "Release" else []
        allowed = [*before["order"]["route"], *added]
        require(allowed[-len(route) :] == route, "Its route is not the one that was released.")
    if plan := after["plan"]:
        require(plan["sequence"] <= route[-1]["sequence"], "Its plan enters the horizon.")
