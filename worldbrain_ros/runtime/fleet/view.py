"""The robot's part in a fleet, as callers see it."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.fleet.state import Fleet, FleetOrder, OrderState

_MOST_SHOWN = 20


class OrderView(TypedDict):
    id: Annotated[str, Field(description="In the journal, and for `worldbrain report`.")]
    order_id: Annotated[str, Field(description="The master's own.")]
    update: int
    state: OrderState
    code: Annotated[str, Field(description="Why it ended; while running, why the robot halted.")]
    reason: str
    last_node: str
    base: Annotated[list[str], Field(description="The next released nodes.")]
    horizon: Annotated[list[str], Field(description="The first of those not released.")]


class FleetView(TypedDict):
    in_charge: Annotated[bool, Field(description="While true, an agent can only watch and stop.")]
    bridge: Annotated[bool, Field(description="Whether a bridge is there.")]
    manual: Annotated[bool, Field(description="The operator has taken the robot out of the fleet.")]
    paused: Annotated[bool, Field(description="By the master.")]
    order: Annotated[OrderView | None, Field(description="The running one, else the latest.")]
    refusal: Annotated[str, Field(description="The latest, until an order is accepted.")]


def fleet_view(fleet: Fleet) -> FleetView | None:
    """None for a robot that has nothing to do with a fleet now."""
    if not (fleet.in_charge or fleet.manual):
        return None
    return {
        "in_charge": fleet.in_charge,
        "bridge": fleet.joined,
        "manual": fleet.manual,
        "paused": fleet.paused,
        "order": _order_view(fleet.order) if fleet.order else None,
        "refusal": fleet.problems[-1].reason if fleet.problems else "",
    }


def _order_view(order: FleetOrder) -> OrderView:
    return {
        "id": order.key,
        "order_id": order.id,
        "update": order.update,
        "state": order.state,
        "code": order.cause.code.value if order.cause else "",
        "reason": order.cause.reason if order.cause else "",
        "last_node": order.last.id if order.last else "",
        "base": [node.id for node in order.base][:_MOST_SHOWN],
        "horizon": [node.id for node in order.nodes if not node.released][:_MOST_SHOWN],
    }
