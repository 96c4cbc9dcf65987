"""Decisions and their inputs as JSON, and back, exactly. Large shared parts become blobs."""

from __future__ import annotations

import base64
import dataclasses
import hashlib
import zlib
from collections.abc import Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar, get_args

import numpy as np
from pydantic import TypeAdapter

from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import Costs, Rule
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.messages import Command, Event
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Readings, Situation
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Keepout, World
from worldbrain_ros.formats.spec import world_to_spec
from worldbrain_ros.store.journal.journal import Journal

VERSION = 1
"""Of the values that the runtime stores: journal data, knowledge, edits and closures."""

Json = dict[str, Any]
T = TypeVar("T")
_TAGGED = {kind.__name__: kind for kind in (*get_args(Event), *get_args(Command), Plan, Cause)}


def plain(value: Any, journal: Journal | None = None) -> Any:
    """Dataclasses as JSON values. Given a journal, each plan is kept there once."""
    if dataclasses.is_dataclass(value):

        def fields() -> Json:
            names = (field.name for field in dataclasses.fields(value))
            return {name: plain(getattr(value, name), journal) for name in names}

        return journal.keep(fields, key=value) if journal and isinstance(value, Plan) else fields()
    if isinstance(value, tuple | list):
        return [plain(item, journal) for item in value]
    return value.value if isinstance(value, Enum) else value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def revive(kind: type[T], value: Any) -> T:
    """The inverse of `plain`."""
    revived: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    return revived


def tagged(value: Event | Command | Plan | Cause, journal: Journal) -> Json:
    return {"type": type(value).__name__, "value": plain(value, journal)}


def untagged(data: Json) -> Any:
    return revive(_TAGGED[data["type"]], data["value"])


def keep_world(world: World, journal: Journal) -> Any:
    return journal.keep(lambda: world_to_spec(world), key=(world.name, world.digest))


def keep_settings(settings: Settings, journal: Journal) -> Any:
    return journal.keep(lambda: settings.model_dump(mode="json"), key=settings)


def write_situation(situation: Situation, journal: Journal) -> Json:
    costs, obstacles, travel = situation.costs, situation.obstacles, situation.travel
    tallies = [[edge, plain(tally)] for edge, tally in travel.edges.items()]
    return {
        "world": keep_world(costs.world, journal),
        "settings": keep_settings(situation.settings, journal),
        "rules": [_keep_rule(rule, journal) for rule in costs.rules],
        "risk": journal.keep(sorted(costs.risk.items())),
        "floor": obstacles.floor,
        "grids": {source: _keep_grid(grid, journal) for source, grid in obstacles.grids.items()},
        "keepouts": plain(obstacles.keepouts),
        "readings": plain(situation.readings),
        "travel": journal.keep({"edges": tallies, "robot": plain(travel.robot)}),
    }


def read_situation(data: Mapping[str, Any], router: Router) -> Situation:
    """The inverse of `write_situation`, once resolved. `router` is for its world."""
    settings = Settings.model_validate(data["settings"])
    rules = tuple(
        Rule(r["kind"], r["source"], r["reason"], np.array(r["targets"], dtype=np.int32))
        for r in data["rules"]
    )
    grids = {source: _read_grid(grid) for source, grid in data["grids"].items()}
    keepouts = tuple(revive(Keepout, keepout) for keepout in data["keepouts"])
    tallies = {edge: revive(Tally, tally) for edge, tally in data["travel"]["edges"]}
    return Situation(
        Costs(router, rules, dict(data["risk"]), settings.cost.soft),
        Obstacles(data["floor"], grids, keepouts, settings.occupancy),
        revive(Readings, data["readings"]),
        Travel(tallies, revive(Tally, data["travel"]["robot"])),
        settings,
    )


def _keep_rule(rule: Rule, journal: Journal) -> Any:
    words = {"kind": rule.kind, "source": rule.source, "reason": rule.reason}
    return journal.keep(lambda: {**words, "targets": rule.targets.tolist()}, key=rule)


def _keep_grid(grid: Grid, journal: Journal) -> Any:
    cells = grid.cells.tobytes()

    def value() -> Json:
        return {
            "shape": list(grid.cells.shape),
            "resolution": grid.resolution,
            "origin": plain(grid.origin),
            "cells": base64.b64encode(zlib.compress(cells, 1)).decode(),
        }

    key = (hashlib.sha256(cells).digest(), grid.cells.shape, grid.resolution, grid.origin)
    return journal.keep(value, key=key)


def _read_grid(data: Json) -> Grid:
    cells = np.frombuffer(zlib.decompress(base64.b64decode(data["cells"])), dtype=np.int8)
    return Grid(cells.reshape(data["shape"]), data["resolution"], revive(Pose, data["origin"]))
