"""Everything on the console's page that changes from moment to moment."""

from __future__ import annotations

import uuid
import zlib
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.state import Mission
from worldbrain_ros.core.times import iso
from worldbrain_ros.operations.handlers.console.floors import Points, RoutePart, floor_names
from worldbrain_ros.operations.handlers.console.layers import points, unordered_pairs
from worldbrain_ros.operations.handlers.missions import StatusRequest, StatusResponse, status
from worldbrain_ros.runtime.fleet.runner import FleetRunner
from worldbrain_ros.runtime.jobs.board import JobBoard
from worldbrain_ros.runtime.jobs.view import JobRow, JobView
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.runtime import Deployment
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_store import ActiveWorld

MOST_BLOCKED, MOST_LEGS = 500, 2000


class Versions(TypedDict):
    """When one changes, read that again: world_layer, grid_layer, list_rules or past_work."""

    world: str
    grid: str
    rules: str
    history: str


class BlockedEdge(TypedDict):
    floor: str
    points: Points


class Overview(TypedDict):
    status: StatusResponse
    now: Annotated[str, Field(description="In the robot's time zone.")]
    queue: list[JobRow]
    job: Annotated[JobView | None, Field(description="The first that has not ended.")]
    route: Annotated[Points, Field(description="From the robot to the goal, or to a lift.")]
    route_beyond: Annotated[list[RoutePart], Field(description="The part after each ride.")]
    blocked: Annotated[list[Points], Field(description="Closed edges. Long lists are cut short.")]
    blocked_elsewhere: Annotated[list[BlockedEdge], Field(description="Those on other floors.")]
    frame: Annotated[str, Field(description="Of every position here.")]
    floor: Annotated[str, Field(description="Of the robot's pose. Empty if none is named.")]
    floors: list[str]
    versions: Versions


def overview(
    runner: MissionRunner | None,
    sensors: SensorState,
    storage: Storage,
    deployment: Deployment,
    board: JobBoard,
    book: RuleBook,
    fleet: FleetRunner | None,
) -> Overview:
    """The status, the queue, the route and the closed edges at once, for a live display."""
    now = status(StatusRequest(), runner, sensors, storage, deployment, board, book, fleet)
    around, job = sensors.surroundings, board.current()
    grid = around.obstacles.grids.get("occupancy")
    route, *beyond = _route(now, runner.state.running if runner else None, around.active)
    blocked, elsewhere = _blocked(around.costs, around.active.floor)
    return {
        "status": now,
        "now": iso(book.wall(), book.zone),
        "queue": board.rows(),
        "job": board.view(job) if job and job.live else None,
        "route": route["points"],
        "route_beyond": beyond,
        "blocked": blocked,
        "blocked_elsewhere": elsewhere,
        "frame": around.active.world.frame,
        "floor": around.active.floor,
        "floors": floor_names(around.active.world),
        "versions": {
            "world": _world_version(around.active),
            "grid": _grid_version(grid) if grid else "",
            "rules": " ".join(rule["id"] + "+" * rule["in_force"] for rule in now["rules"]),
            "history": now["journal"]["hash"][:16],
        },
    }


def _route(now: StatusResponse, mission: Mission | None, active: ActiveWorld) -> list[RoutePart]:
    """The first part is on the robot's floor, and may be empty."""
    parts: list[RoutePart] = [{"floor": active.floor, "points": []}]
    if mission is None or mission.plan is None:
        return parts
    world, legs = active.world, mission.plan.legs[mission.leg : mission.leg + MOST_LEGS]
    if legs and (pose := now["pose"]):
        parts[0]["points"].append([pose["x"], pose["y"]])
    for leg, end in zip(legs, points(np.array([leg.end for leg in legs])), strict=True):
        place = world.names.exact.get(leg.place or leg.origin) if active.floor else None
        if place is not None and world.floor(place) != parts[-1]["floor"]:
            parts.append({"floor": world.floor(place), "points": []})
        parts[-1]["points"].append(end)
    return parts


@lru_cache(maxsize=1)
def _blocked(costs: Costs, floor: str) -> tuple[list[Points], list[BlockedEdge]]:
    """Those on `floor`, and those on the others. An edge between floors is on neither."""
    world, closed = costs.world, costs.targets("closed")
    closed = closed[~world.changes_floor[closed]]
    pairs = unordered_pairs(world.src[closed], world.dst[closed])
    pairs = pairs[~np.isnan(world.xy[pairs]).any(axis=(1, 2))]
    here = world.on_floor(floor)[pairs[:, 0]]
    return [points(ends) for ends in world.xy[pairs[here][:MOST_BLOCKED]]], [
        {"floor": world.floor(pair[0]), "points": points(world.xy[pair])}
        for pair in pairs[~here][:MOST_BLOCKED]
    ]


@lru_cache(maxsize=1)
def _world_version(active: ActiveWorld) -> str:
    """An ActiveWorld never changes, and is replaced only when something does."""
    return uuid.uuid4().hex[:16]


@lru_cache(maxsize=1)
def _grid_version(grid: Grid) -> str:
    """By content, since a map server or a costmap may send the same grid again and again."""
    layout = repr((grid.cells.shape, grid.resolution, grid.origin)).encode()
    return f"{zlib.crc32(np.ascontiguousarray(grid.cells).data, zlib.crc32(layout)):08x}"
