"""Adding, listing and removing site rules."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.planning.zones.ways_out import is_inside
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.operations.handlers.console.floors import OnFloorRequest
from worldbrain_ros.operations.operation import Name, Request
from worldbrain_ros.operations.rule_request import RuleRequest, rule_of
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.rules.view import RuleView, rule_view
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_editor import WorldEditor


class AddedRule(RuleView):
    note: str


def add_rule(
    request: RuleRequest,
    caller: Caller,
    editor: WorldEditor,
    book: RuleBook,
    sensors: SensorState,
    storage: Storage,
    settings: Settings,
) -> AddedRule:
    """Restrict places, edges or an area for a while: give for_s or until. closed: keep out. avoid:
    only if there is no other way. slow: keep to max_speed. ask: only with the operator's approval.

    It applies at once, to a mission under way too. Only the operator's rule may have no end. An
    agent's binds neither the operator nor the way home. status lists the rules.
    """
    active, now = editor.active, book.wall()
    rule = rule_of(request, caller, active, settings, book.zone, now)
    zone = replace(book.zone_in(active, rule), spell=rule.spell(book.zone, now) or (now, now))
    view = rule_view(zone, active.world, now, book.zone)
    stored = editor.add_rule(rule, view["where"])
    notes = [*_remarks(zone, sensors.situation())]
    notes += [f"It is in force, and not yet stored. {storage.fault}".strip()] * (not stored)
    return {**view, "note": " ".join(notes)}


def _remarks(zone: RuleZone, situation: Situation) -> Iterator[str]:
    world, pose, closed = situation.world, situation.readings.pose, zone.rule.kind == "closed"
    if not (len(zone.places) or len(zone.edges)):
        yield "It covers no place or edge of this world."
    if closed and not zone.rule.by_agent and any(dock in zone.places for dock in world.docks):
        yield "It covers a dock, which the robot cannot go to while it is in force."
    if closed and pose and zone.in_force(situation.wall) and is_inside(situation, zone, pose.point):
        yield "The robot is inside it."


class RemoveRequest(Request):
    id: Name = Field(description="The rule's.")


class RemovedRule(TypedDict):
    ok: bool
    id: str
    note: str


def remove_rule(request: RemoveRequest, caller: Caller, editor: WorldEditor) -> RemovedRule:
    """Lift a rule that an agent added. status lists them.

    The operator can lift any rule.
    """
    editor.remove_rule(request.id, caller)
    return {"ok": True, "id": request.id, "note": ""}


class DrawnRule(RuleView):
    """With the ground that it covers on the floor that was asked for."""

    area: list[list[float]]
    discs: Annotated[list[list[float]], Field(description="Each as [x, y, radius].")]
    lines: list[list[list[float]]]


class RulesResponse(TypedDict):
    rules: list[DrawnRule]


def list_rules(request: OnFloorRequest, situation: Situation, book: RuleBook) -> RulesResponse:
    """Every rule that has not lapsed, with its shape on one floor."""
    floor = request.floor_in(situation.world, situation.floor)
    zones = (
        each if each.floor == floor else replace(each, floor=floor) for each in situation.zones
    )
    return {
        "rules": [
            {
                **rule_view(zone, situation.world, situation.wall, book.zone),
                "area": [list(corner) for corner in zone.rule.area if zone.area],
                "discs": [[*k.at, k.radius or 0.0] for k in zone.keepouts if k.at],
                "lines": [[list(a), list(b)] for a, b in zone.lanes],
            }
            for zone in zones
        ]
    }
