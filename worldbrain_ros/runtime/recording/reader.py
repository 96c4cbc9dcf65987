"""Reads decision and reaction records of every format version back into live values."""

from __future__ import annotations

import base64
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from worldbrain_ros.core.building.doorways import Doorways, Worked
from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import Costs, Rule
from worldbrain_ros.core.constraints.site_rules import SiteRule
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import UNKNOWN, Grid
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Readings, Situation
from worldbrain_ros.core.planning.zones.terms import as_shown
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Keepout
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.runtime.recording.records import RecordedReaction
from worldbrain_ros.store.forms import v1, v2, v3
from worldbrain_ros.store.forms.convert import load, load_tagged, validate
from worldbrain_ros.store.journal.journal import Record

Json = dict[str, Any]


def _read_v1(data: Json) -> Json:
    if "turn" in data:
        return {"revision": 1, "turn": {**validate(v1.ReactionRecord, data)["turn"], "next": None}}
    return {**validate(v1.DecisionRecord, data), "revision": 1, "certificate": None}


def _read_v2(data: Json) -> Json:
    return dict(validate(v2.ReactionRecord if "turn" in data else v2.DecisionRecord, data))


def _read_v3(data: Json) -> Json:
    if "turn" in data:
        return _read_v2(data)
    read: Json = dict(validate(v3.DecisionRecord, data))
    ungroup(read["situation"])
    return read


def ungroup(situation: Json) -> None:
    """Join up the groups in which version 3 stores rules and tallies."""
    for holder, key in ((situation, "rules"), (situation["travel"], "edges")):
        holder[key] = [item for group in holder[key] for item in group]


READERS: dict[int, Callable[[Json], Json]] = {1: _read_v1, 2: _read_v2, 3: _read_v3}
"""By format version. Each validates a record's data, and gives it the keys that all share."""


def is_replayable(record: Record) -> bool:
    return record.kind == "decision" or "turn" in record.data


class RecordReader:
    """`resolve` replaces references to blobs with their values."""

    def __init__(self, resolve: Callable[[Any], Any]) -> None:
        self._resolve = resolve
        self._router: tuple[object, Router] | None = None  # the last world, by its reference

    def read(self, record: Record) -> Json:
        """A replayable record's data. Its world and backdrop stay references, as they are large."""
        data = record.data
        if (read := READERS.get(data["version"])) is None:
            reason = f"It has format version {data['version']!r:.20}. Upgrade WorldBrain."
            raise BrainError(Code.STORAGE, reason)
        if data["version"] >= 3:
            data = unpack(data, self._resolve)
        if "turn" in data:
            return read(self._resolve(data))
        large = {key: data["situation"].get(key) for key in ("world", "backdrop")}
        situation = data["situation"] | dict.fromkeys(large)
        resolved = read(self._resolve({**data, "situation": situation}))
        resolved["situation"] |= large
        return resolved

    def decision(self, data: Json) -> tuple[Situation, Order, Plan | Cause]:
        """What `decide` was given and what it returned, from `read` of a decision record."""
        situation = self.situation(data["situation"])
        return situation, load(Order, data["order"]), load_tagged(data["decision"])

    def map(self, data: Json) -> Grid | None:
        """The grid to draw for a decision: its backdrop, with the obstacles that it read."""
        situation = data["situation"]
        if "occupancy" not in situation["grids"]:
            return None
        read = _grid(situation["grids"]["occupancy"], 100)
        if situation["backdrop"] is None:
            return read
        backdrop = _grid(validate(v1.Grid, self._resolve(situation["backdrop"])), 100)
        centres = read.to_world(np.asarray(np.argwhere(read.cells > 0)[:, ::-1] + 0.5, dtype=float))
        at = np.floor(backdrop.to_cells(centres)).astype(np.intp)[:, ::-1]
        cells = backdrop.cells.copy()
        cells[tuple(at[((at >= 0) & (at < cells.shape)).all(axis=1)].T)] = 100
        return replace(backdrop, cells=cells)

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

    def situation(self, data: Mapping[str, Any]) -> Situation:
        if self._router is None or self._router[0] != data["world"]:
            world = world_from_spec(parse_spec(self._resolve(data["world"])))
            self._router = data["world"], Router(world)
        settings = Settings.model_validate(data["settings"])
        rules = tuple(
            Rule(r["kind"], r["source"], r["reason"], np.array(r["targets"], dtype=np.int32))
            for r in data["rules"]
        )
        lethal = settings.occupancy.blocked
        grids = {source: _grid(grid, lethal) for source, grid in data["grids"].items()}
        keepouts = tuple(load(Keepout, keepout) for keepout in data["keepouts"])
        tallies = {edge: load(Tally, tally) for edge, tally in data["travel"]["edges"]}
        router, doorways = self._router[1], None
        if building := data.get("building"):
            operations = tuple((index, action) for index, action in building["operations"])
            worked = Worked(building["doors"], building["lifts"], operations)
            doorways = Doorways(router.world, settings, worked)
        situation = Situation(
            Costs(router, rules, dict(data["risk"]), settings.cost.soft, doorways),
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
        return _with_zones(situation, data["zones"]) if "zones" in data else situation


def _with_zones(situation: Situation, data: Mapping[str, Any]) -> Situation:
    zones = tuple(
        RuleZone(
            load(SiteRule, zone["rule"]),
            situation.floor,
            np.array(zone["places"], dtype=np.intp),
            np.array(zone["edges"], dtype=np.intp),
            np.array(zone["whole"], dtype=np.intp),
            spell=(-math.inf if begins is None else begins, math.inf if ends is None else ends),
            label=zone["label"],
        )
        for zone, (begins, ends) in zip(data["laid"], data["spells"], strict=True)
    )
    return as_shown(replace(situation, zones=zones, wall=data["wall"]))


def _grid(data: Mapping[str, Any], lethal: int) -> Grid:
    """From a whole grid, or from the runs of its blocked cells, which get the value `lethal`."""
    if "cells" in data:
        cells = np.frombuffer(zlib.decompress(base64.b64decode(data["cells"])), dtype=np.int8)
    else:
        cells = np.zeros(math.prod(data["shape"]), dtype=np.int8)
        for key, value in (("runs", lethal), ("unknown", UNKNOWN)):
            for first, end in np.cumsum(data.get(key, ())).reshape(-1, 2):
                cells[first:end] = value
    return Grid(cells.reshape(data["shape"]), data["resolution"], load(Pose, data["origin"]))
