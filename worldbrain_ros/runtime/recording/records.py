"""Writes the data of decision and reaction records."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from worldbrain_ros.core.building.doorways import Doorways
from worldbrain_ros.core.constraints.rules import Rule
from worldbrain_ros.core.constraints.zones import RULE_SOURCES
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Ints
from worldbrain_ros.core.learning.knowledge import WatchedTravel
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import Grid, WatchedGrid
from worldbrain_ros.core.mission.messages import Command, Event
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.spec import world_to_spec
from worldbrain_ros.runtime.recording.packing import Packer
from worldbrain_ros.store.forms.convert import dump, dump_tagged
from worldbrain_ros.store.journal.journal import Journal

VERSION = 3
"""The format of the records written here. `store.forms` declares it."""

Json = dict[str, Any]
_SENSED = ("battery", "density", "occupancy")  # the sources whose rules change by themselves
_TALLIES = 16  # in one group, unless that would make too many groups
_MOST_GROUPS = 32


@dataclass(frozen=True)
class RecordedReaction:
    """One call of the mission machine's `step`, with what it returned."""

    state: State
    event: Event
    now: float  # on the carrier's clock
    settings: Settings
    commands: Sequence[Command]
    next: State | None  # None if read from a version 1 record


def watched(situation: Situation) -> Situation:
    """The same situation, but noting what is read of its grids and tallies. Only that is stored."""
    obstacles, travel = situation.obstacles, situation.travel
    lethal = obstacles.limits.blocked
    grids = {
        source: WatchedGrid(grid.cells, grid.resolution, grid.origin, lethal=lethal)
        for source, grid in obstacles.grids.items()
    }
    return replace(
        situation,
        obstacles=replace(obstacles, grids=grids),
        travel=WatchedTravel(travel.edges, travel.robot),
    )


def decision_data(
    situation: Situation,
    order: Order,
    decision: Plan | Cause,
    journal: Journal,
    backdrop: Any = None,
) -> Json:
    """`backdrop` is a reference from `Backdrop.of`."""
    packer = Packer(journal, situation.settings)
    certificate = decision.certificate if isinstance(decision, Plan) else None
    fields = {
        "situation": situation_data(situation, backdrop, packer),
        "order": dump(order, packer.keep_large),
        "decision": dump_tagged(decision, packer.keep_large),
        "certificate": certificate and packer.keep(certificate),
    }
    return {"decision": packer.pack(fields)}


def reaction_data(reaction: RecordedReaction, journal: Journal) -> Json:
    packer = Packer(journal, reaction.settings)
    fields = {
        "state": dump(reaction.state, packer.keep_large),
        "event": dump_tagged(reaction.event, packer.keep_large),
        "now": reaction.now,
        "commands": [dump_tagged(command, packer.keep_large) for command in reaction.commands],
        "next": dump(reaction.next, packer.keep_large),
    }
    return {"turn": packer.pack(fields)}


def keep_world(world: World, journal: Journal) -> Any:
    key = (world.name, world.digest, world.details_digest)
    return journal.keep(lambda: world_to_spec(world), key=key)


def situation_data(situation: Situation, backdrop: Any, packer: Packer) -> Json:
    costs, obstacles, travel = situation.costs, situation.obstacles, situation.travel
    keep, lethal = packer.keep_large, obstacles.limits.blocked
    given = costs.without(*RULE_SOURCES).rules  # A decision derives the others from the zones.
    groups = groupby(given, lambda rule: rule.source in _SENSED and rule.source)
    tallies = travel.read if isinstance(travel, WatchedTravel) else travel.edges
    return {
        "world": packer.refer(keep_world(costs.world, packer.journal)),
        "rules": [_keep_rules(tuple(rules), packer) for _, rules in groups],
        "risk": dump(tuple(sorted(costs.risk.items())), keep),
        "floor": obstacles.floor,
        "grids": {source: _grid_data(grid, lethal) for source, grid in obstacles.grids.items()},
        "backdrop": backdrop and packer.refer(backdrop),
        "keepouts": dump(obstacles.keepouts, keep),
        "lanes": dump(obstacles.lanes, keep),
        "readings": dump(situation.readings, keep),
        "travel": {
            "edges": _tally_groups(tuple(tallies.items()), packer),
            "robot": dump(travel.robot),
        },
        **({"zones": _zones_data(situation, packer)} if situation.zones else {}),
        **({"building": _building_data(costs.doorways, packer)} if costs.doorways else {}),
    }


def _building_data(doorways: Doorways, packer: Packer) -> Any:
    return packer.keep(
        lambda: vars(doorways.worked) | {"waits": list(doorways.costs.items())}, doorways
    )


def _zones_data(situation: Situation, packer: Packer) -> Json:
    zones = situation.zones

    def laid() -> list[Json]:
        return [
            {"rule": dump(zone.rule), "label": zone.label}
            | {key: getattr(zone, key).tolist() for key in ("places", "edges", "whole")}
            for zone in zones
        ]

    spells = [[None if math.isinf(end) else end for end in zone.spell] for zone in zones]
    return {"wall": situation.wall, "laid": packer.keep(laid, zones), "spells": packer.keep(spells)}


def _tally_groups(tallies: tuple[tuple[int, Tally], ...], packer: Packer) -> list[Any]:
    """The way home is read last, and ways home end alike. So groups counted from the end recur."""
    size = _TALLIES << (len(tallies) // (_TALLIES * _MOST_GROUPS)).bit_length()
    odd = len(tallies) % size
    groups = (tallies[first : first + size] for first in range(odd, len(tallies), size))
    return [dump(tallies[:odd]), *(packer.keep(dump(group)) for group in groups)]


def _keep_rules(rules: tuple[Rule, ...], packer: Packer) -> Any:
    def value() -> list[Json]:
        return [
            {"kind": r.kind, "source": r.source, "reason": r.reason, "targets": r.targets.tolist()}
            for r in rules
        ]

    return packer.keep(value, rules)


def _grid_data(grid: Grid, lethal: int) -> Json:
    if isinstance(grid, WatchedGrid):
        blocked, unknown = grid.met(), grid.met_unknown()
    else:
        blocked, unknown = np.flatnonzero(grid.cells >= lethal), np.flatnonzero(grid.cells < 0)
    return {
        "shape": list(grid.cells.shape),
        "resolution": grid.resolution,
        "origin": dump(grid.origin),
        "runs": _runs(blocked),
    } | ({"unknown": _runs(unknown)} if len(unknown) else {})


def _runs(cells: Ints) -> list[int]:
    changes = np.setxor1d(cells, cells + 1, assume_unique=True)
    return list(np.diff(changes, prepend=0).tolist())
