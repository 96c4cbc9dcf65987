"""Writes the data of decision and reaction records. Large parts become blobs, stored once."""

from __future__ import annotations

import base64
import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from worldbrain_ros.core.constraints.rules import Rule
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission.messages import Command, Event
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.spec import world_to_spec
from worldbrain_ros.store.forms.convert import dump, dump_tagged
from worldbrain_ros.store.journal.journal import Journal

VERSION = 2
"""The format of the records written here. `store.forms` declares it."""

Json = dict[str, Any]


@dataclass(frozen=True)
class RecordedReaction:
    """One call of the mission machine's `step`, with what it returned."""

    state: State
    event: Event
    now: float  # on the carrier's clock
    settings: Settings
    commands: Sequence[Command]
    next: State | None  # None if read from a version 1 record


def decision_data(
    situation: Situation, order: Order, decision: Plan | Cause, journal: Journal
) -> Json:
    certificate = decision.certificate if isinstance(decision, Plan) else None
    return {
        "situation": _situation_data(situation, journal),
        "order": dump(order),
        "decision": dump_tagged(decision, partial(_keep_plan, journal=journal)),
        "certificate": certificate and journal.keep(certificate),
    }


def reaction_data(reaction: RecordedReaction, journal: Journal) -> Json:
    keep_plan = partial(_keep_plan, journal=journal)
    return {
        "turn": {
            "settings": _keep_settings(reaction.settings, journal),
            "state": dump(reaction.state, keep_plan),
            "event": dump_tagged(reaction.event, keep_plan),
            "now": reaction.now,
            "commands": [dump_tagged(command, keep_plan) for command in reaction.commands],
            "next": dump(reaction.next, keep_plan),
        }
    }


def keep_world(world: World, journal: Journal) -> Any:
    return journal.keep(lambda: world_to_spec(world), key=(world.name, world.digest))


def _situation_data(situation: Situation, journal: Journal) -> Json:
    costs, obstacles, travel = situation.costs, situation.obstacles, situation.travel
    return {
        "world": keep_world(costs.world, journal),
        "settings": _keep_settings(situation.settings, journal),
        "rules": [_keep_rule(rule, journal) for rule in costs.rules],
        "risk": journal.keep(sorted(costs.risk.items())),
        "floor": obstacles.floor,
        "grids": {source: _keep_grid(grid, journal) for source, grid in obstacles.grids.items()},
        "keepouts": journal.keep(lambda: dump(obstacles.keepouts), key=obstacles.keepouts),
        "lanes": journal.keep(lambda: dump(obstacles.lanes), key=obstacles.lanes),
        "readings": dump(situation.readings),
        "travel": journal.keep(
            {"edges": dump([*travel.edges.items()]), "robot": dump(travel.robot)}
        ),
    }


def _keep_plan(plan: Plan, journal: Journal) -> Any:
    # The journal caches keys, and a certificate can take megabytes.
    return journal.keep(lambda: dump(plan), key=replace(plan, certificate=None))


def _keep_settings(settings: Settings, journal: Journal) -> Any:
    return journal.keep(lambda: settings.model_dump(mode="json"), key=settings)


def _keep_rule(rule: Rule, journal: Journal) -> Any:
    fields = {"kind": rule.kind, "source": rule.source, "reason": rule.reason}
    return journal.keep(lambda: {**fields, "targets": rule.targets.tolist()}, key=rule)


def _keep_grid(grid: Grid, journal: Journal) -> Any:
    cells = grid.cells.tobytes()

    def value() -> Json:
        return {
            "shape": list(grid.cells.shape),
            "resolution": grid.resolution,
            "origin": dump(grid.origin),
            "cells": base64.b64encode(zlib.compress(cells, 1)).decode(),
        }

    key = (hashlib.sha256(cells).digest(), grid.cells.shape, grid.resolution, grid.origin)
    return journal.keep(value, key=key)
