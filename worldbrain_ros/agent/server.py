"""The MCP server. Its tools are the table's, and it adds no behaviour of its own."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache, partial
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from worldbrain_ros import __version__
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.dispatch import Connection
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.table import TOOLS
from worldbrain_ros.signals import interrupt_once

INSTRUCTIONS = (
    "WorldBrain plans routes between named places and drives a mobile robot along them, inside "
    "limits set by the robot's sensors and its operator. Call world_info for the names and status "
    "for the robot. reason and audit only plan. execute drives: follow it with status and wait_s "
    "until the mission's state is no longer running. Only succeeded means that it arrived. For "
    "several stops, or work that repeats, use submit_job and follow it with jobs. stop "
    "always works. A refusal gives its reason: pass that on, and do not try to get round it."
)


@cache
def _tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.input_schema(),
            output_schema=tool.output_schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.effect == "reads",
                destructive_hint=tool.effect == "destroys",
                open_world_hint=False,
            ),
        )
        for tool in TOOLS.values()
    ]


def _result(answer: dict[str, Any]) -> types.CallToolResult:
    picture = answer.pop("png_base64", None)
    content: list[types.ContentBlock] = [types.TextContent(text=to_json(answer))]
    if picture:
        content.append(types.ImageContent(data=picture, mime_type="image/png"))
    return types.CallToolResult(content=content, structured_content=answer)


def serve(connection: Connection, wire: TextIO) -> None:
    """Serve on stdin and `wire` until stdin closes or, on the main thread, a signal comes."""

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_tools())

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            answer = await asyncio.wrap_future(
                connection.submit(params.name, params.arguments or {})
            )
        except BrainError as error:
            text = to_json({"ok": False, "code": error.code.value, "reason": error.message})
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
        return _result(answer)

    server: Server[Any] = Server(
        "worldbrain",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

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
