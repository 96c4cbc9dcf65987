"""A site rule, the hold and a request for approval, as callers see them."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.constraints.areas import Area
from worldbrain_ros.core.constraints.site_rules import RuleKind
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.mission.state import Hold, Mission
from worldbrain_ros.core.times import Zone, iso
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.core.world.names import listing


class RuleView(TypedDict):
    id: str
    kind: RuleKind
    where: str
    reason: str
    by: str
    max_speed: float | None
    until: Annotated[str | None, Field(description="Null: until it is removed.")]
    hours: Annotated[str, Field(description="Its weekly hours. Empty: at all hours.")]
    in_force: bool
    changes_at: Annotated[str | None, Field(description="When in_force next changes.")]


class HoldView(TypedDict):
    reason: str
    by: str
    since: str


class ApprovalView(TypedDict):
    """A mission that waits for the operator."""

    id: str
    job: str
    number: int
    kind: Annotated[
        Literal["rule", "door", "lift"],
        Field(description="A route to allow, or a door or a lift for a person to work."),
    ]
    caller: str
    purpose: str
    goal: str
    path: list[str]
    reason: str
    lapses_in_s: float


def rule_view(zone: RuleZone, world: World, wall: float, timezone: Zone) -> RuleView:
    rule, in_force = zone.rule, zone.in_force(wall)
    changes = zone.spell[in_force]
    return {
        "id": rule.id,
        "kind": rule.kind,
        "where": where(zone, world),
        "reason": rule.reason,
        "by": rule.by,
        "max_speed": rule.max_speed,
        "until": None if rule.until is None else iso(rule.until, timezone),
        "hours": "; ".join(map(str, rule.hours)),
        "in_force": in_force,
        "changes_at": None if math.isinf(changes) else iso(changes, timezone),
    }


def where(zone: RuleZone, world: World) -> str:
    """Places go by the names that they have now, and edges by those that they had."""
    rule, parts = zone.rule, []
    places = listing(world.named(zone.places[:50].tolist()))
    if rule.area:
        around = f" around {places}" * bool(places)
        floor = f" on {rule.floor}" * bool(rule.floor)
        parts.append(f"an area of {(zone.area or Area(rule.area)).size:.1f} m²{floor}{around}")
    elif rule.places:
        parts.append(places or f"the ground of {listing([k.name for k in rule.places])}")
    pairs = dict.fromkeys((a.name, b.name) for a, b in rule.edges)
    edges = [
        f"{a}↔{b}" if (b, a) in pairs else arrow((a, b))
        for a, b in pairs
        if a <= b or (b, a) not in pairs
    ]
    return ", and ".join([*parts, *[listing(edges)] * bool(edges)])


def hold_view(hold: Hold | None, timezone: Zone) -> HoldView | None:
    if hold is None:
        return None
    return {"reason": hold.reason, "by": hold.by, "since": iso(hold.since, timezone)}


def approval_view(mission: Mission | None, now: float) -> ApprovalView | None:
    if not (mission and mission.request and mission.plan):
        return None
    order, request, gate = mission.order, mission.request, mission.gate
    return {
        "id": order.id,
        "job": order.job,
        "number": request.number,
        "kind": "rule" if gate is None else "door" if gate.kind == "door" else "lift",
        "caller": order.caller,
        "purpose": order.purpose,
        "goal": mission.goal,
        "path": mission.plan.path,
        "reason": "The route needs approval under " * (gate is None) + request.permit.reason,
        "lapses_in_s": round(max(0.0, request.deadline - now), 1),
    }
