"""Reads decision and reaction records of every format version back into live values."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import Costs, Rule
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Readings, Situation
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Keepout
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.recording.records import RecordedReaction
from worldbrain_ros.store.forms import v1, v2
from worldbrain_ros.store.forms.convert import load, load_tagged, validate
from worldbrain_ros.store.journal.journal import Record

Json = dict[str, Any]


def _read_v1(data: Json) -> Json:
    if "turn" in data:
        return {"revision": 1, "turn": {**validate(v1.ReactionRecord, data)["turn"], "next": None}}
    return {**validate(v1.DecisionRecord, data), "revision": 1, "certificate": None}


def _read_v2(data: Json) -> Json:
    return dict(validate(v2.ReactionRecord if "turn" in data else v2.DecisionRecord, data))


READERS: dict[int, Callable[[Json], Json]] = {1: _read_v1, 2: _read_v2}
"""By format version. Each validates a record's data, and gives it the newest version's keys."""


def is_replayable(record: Record) -> bool:
    return record.kind == "decision" or "turn" in record.data


class RecordReader:
    """`resolve` replaces references to blobs with their values."""

    def __init__(self, resolve: Callable[[Any], Any]) -> None:
        self._resolve = resolve
        self._router: tuple[object, Router] | None = None  # the last world, by its reference

    def read(self, record: Record) -> Json:
        """A replayable record's data. Its world stays a reference, since it can be large."""
        data = record.data
        if (read := READERS.get(data["version"])) is None:
            reason = f"It has format version {data['version']!r:.20}. Upgrade WorldBrain."
            raise BrainError(Code.STORAGE, reason)
        if "turn" in data:
            return read(self._resolve(data))
        resolved = read(self._resolve({**data, "situation": {**data["situation"], "world": None}}))
        resolved["situation"]["world"] = data["situation"]["world"]
        return resolved

    def decision(self, data: Json) -> tuple[Situation, Order, Plan | Cause]:
        """What `decide` was given and what it returned, from `read` of a decision record."""
        situation = self._situation(data["situation"])
        return situation, load(Order, data["order"]), load_tagged(data["decision"])

    def reaction(self, data: Json) -> RecordedReaction:
        """From `read` of a reaction record."""
        stored = data["turn"]
        return RecordedReaction(
            load(State, stored["state"]),
            load_tagged(stored["event"]),
            stored["now"],
            Settings.model_validate(stored["settings"]),
            [load_tagged(command) for command in stored["commands"]],
            stored["next"] and load(State, stored["next"]),
        )

    def _situation(self, data: Mapping[str, Any]) -> Situation:
        if self._router is None or self._router[0] != data["world"]:
            world = world_from_spec(parse_spec(self._resolve(data["world"])))
            self._router = data["world"], Router(world)
        settings = Settings.model_validate(data["settings"])
        rules = tuple(
            Rule(r["kind"], r["source"], r["reason"], np.array(r["targets"], dtype=np.int32))
            for r in data["rules"]
        )
        grids = {source: _grid(grid) for source, grid in data["grids"].items()}
        keepouts = tuple(load(Keepout, keepout) for keepout in data["keepouts"])
        tallies = {edge: load(Tally, tally) for edge, tally in data["travel"]["edges"]}
        return Situation(
            Costs(self._router[1], rules, dict(data["risk"]), settings.cost.soft),
            Obstacles(
                data["floor"],
                grids,
                keepouts,
                settings.occupancy,
                settings.bypass_width,
                tuple(data.get("lanes", ())),
            ),
            load(Readings, data["readings"]),
            Travel(tallies, load(Tally, data["travel"]["robot"])),
            settings,
        )


def _grid(data: v1.Grid) -> Grid:
    cells = np.frombuffer(zlib.decompress(base64.b64decode(data["cells"])), dtype=np.int8)
    return Grid(cells.reshape(data["shape"]), data["resolution"], load(Pose, data["origin"]))
