"""A mission as callers see it."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.mission.state import Mission, MissionState, Phase
from worldbrain_ros.store.forms.convert import validate
from worldbrain_ros.store.forms.v1 import MissionRow


class MissionView(TypedDict):
    """A mission. It has arrived only if its state is succeeded."""

    id: str
    state: MissionState
    phase: Annotated[Phase | None, Field(description="While running.")]
    goal: str
    at: Annotated[list[float] | None, Field(description="The point, if it goes to one.")]
    path: Annotated[list[str], Field(description="The places passed, then those still ahead.")]
    visited: list[str]
    code: Annotated[str, Field(description="Why it ended; while running, why it changed course.")]
    reason: str
    note: str
    replans: int
    caller: str
    request_id: str
    eta_s: Annotated[float | None, Field(description="Seconds left. Null unless it has a plan.")]
    job: Annotated[str, Field(description="The job that it is a trip of, if any.")]
    purpose: str
    speed_limit: Annotated[float | None, Field(description="In m/s, while a speed limit applies.")]


def view(mission: Mission, docking_s: float = 0.0, speed_limit: float | None = None) -> MissionView:
    order, plan, cause = mission.order, mission.plan, mission.cause
    eta_s = mission.eta_s(docking_s)
    return {
        "id": order.id,
        "state": mission.state,
        "phase": mission.phase if mission.state == "running" else None,
        "goal": mission.goal,
        "at": list(order.at) if order.at else None,
        "path": mission.path,
        "visited": list(mission.visited),
        "code": cause.code.value if cause else "",
        "reason": cause.reason if cause else "",
        "note": plan.note if plan else "",
        "replans": mission.replans,
        "caller": order.caller,
        "request_id": order.request_id,
        "eta_s": None if eta_s is None else round(eta_s, 1),
        "job": order.job,
        "purpose": order.purpose,
        "speed_limit": speed_limit,
    }


def stored_view(stored: dict[str, Any] | None) -> MissionView | None:
    if not stored:
        return None
    return {
        "at": None,
        "job": "",
        "purpose": "",
        **validate(MissionRow, stored),
        "eta_s": None,
        "speed_limit": None,
    }
