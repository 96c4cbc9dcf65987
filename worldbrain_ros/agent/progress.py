"""Progress notifications, for a call that waits on a mission or a job."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import Any

from mcp.server.session import ServerSession

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Connection

_PERIOD_S = 1.0


async def report_progress(
    session: ServerSession, connection: Connection, arguments: dict[str, Any]
) -> None:
    """The seconds waited so far, and what the robot is doing. It goes on until cancelled."""
    began, asked = time.monotonic(), {k: v for k, v in arguments.items() if k == "robot"}
    while True:
        await asyncio.sleep(_PERIOD_S)
        message = None
        with suppress(BrainError):
            message = _doing(await asyncio.wrap_future(connection.submit("status", asked)))
        await session.report_progress(round(time.monotonic() - began, 1), message=message)


def _doing(status: dict[str, Any]) -> str | None:
    mission, job = status["mission"], status["job"]
    if mission and mission["state"] == "running":
        left = "" if mission["eta_s"] is None else f", about {mission['eta_s']:.0f} s left"
        doing, asked = mission["phase"].replace("_", " "), status["approval"]
        if asked and asked.get("kind", "rule") != "rule":
            doing = f"waiting for a person to work a {asked['kind']}"
        elif mission["code"] == Code.AWAITING_BUILDING:
            doing = mission["reason"].rstrip(".")
        return f"To {mission['goal'] or 'a dock'}: {doing}{left}"
    return f"Job {job['name'] or job['id']}: {job['state']}" if job else None
