"""The MCP server, on stdio."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TextIO

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from worldbrain_ros import __version__
from worldbrain_ros.agent.tools import Tools
from worldbrain_ros.dispatch import Connection
from worldbrain_ros.signals import interrupt_once

INSTRUCTIONS = (
    "WorldBrain drives a mobile robot between named places, inside limits set by its sensors and "
    "its operator. Most requests take one call. Pass a place's name as the user said it: there is "
    "no need to look it up first, and an unclear name moves nothing. Only succeeded means that the "
    "robot arrived. A refusal gives its reason and what to do next: pass that on, and do not try "
    "to get round it. Give brief: true where a tool has it, unless you need every detail."
)


def serve(
    connection: Connection, wire: TextIO, robots: Sequence[str] = (), picture_alone: bool = False
) -> None:
    """Serve on stdin and `wire` until stdin closes or, on the main thread, a signal comes."""
    tools = Tools(connection, robots, picture_alone)
    several = f" The robots are {', '.join(robots)}: say which in robot." * (len(robots) > 1)
    server: Server[Any] = Server(
        "worldbrain",
        version=__version__,
        instructions=INSTRUCTIONS + several,
        on_list_tools=tools.list,
        on_call_tool=tools.call,
    )
    server.middleware.append(tools.notice_cancellation)

    async def run() -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    if threading.current_thread() is threading.main_thread():
        _until_signalled(partial(anyio.run, run))
    else:
        anyio.run(run)


def _until_signalled(work: Callable[[], None]) -> None:
    """The SDK's read of stdin cannot be cancelled, so it is left behind on a thread.

    Otherwise an interrupted bridge would linger, keep its mission alive, and take no stop.
    """
    over: Future[None] = Future()

    def attempt() -> None:
        try:
            work()
            over.set_result(None)
        except BaseException as error:
            over.set_exception(error)

    with suppress(KeyboardInterrupt):
        interrupt_once()
        threading.Thread(target=attempt, name="mcp", daemon=True).start()
        while not wait([over], timeout=0.2).done:  # A signal may land on another thread.
            pass
        over.result()
