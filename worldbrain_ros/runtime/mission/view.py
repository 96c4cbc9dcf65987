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
    path: Annotated[list[str], Field(description="The places passed, then those still ahead.")]
    visited: list[str]
    code: Annotated[str, Field(description="Why it ended; while running, why it changed course.")]
    reason: str
    note: str
    replans: int
    caller: str
    request_id: str


def view(mission: Mission) -> MissionView:
    order, plan, cause = mission.order, mission.plan, mission.cause
    return {
        "id": order.id,
        "state": mission.state,
        "phase": mission.phase if mission.state == "running" else None,
        "goal": plan.legs[-1].place if plan else order.goal or "",
        "path": mission.path,
        "visited": list(mission.visited),
        "code": cause.code.value if cause else "",
        "reason": cause.reason if cause else "",
        "note": plan.note if plan else "",
        "replans": mission.replans,
        "caller": order.caller,
        "request_id": order.request_id,
    }


def stored_view(stored: dict[str, Any] | None) -> MissionView | None:
    if not stored:
        return None
    return {**validate(MissionRow, stored)}
