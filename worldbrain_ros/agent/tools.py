"""Answers a client's requests about tools. They are the table's, and it decides nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import anyio
from mcp import types
from mcp.server.context import CallNext, ServerRequestContext

from worldbrain_ros.agent.advice import advised
from worldbrain_ros.agent.clients import drops_images, hides_suggestions, own_arguments
from worldbrain_ros.agent.listing import listed, output_schema
from worldbrain_ros.agent.progress import report_progress
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.dispatch import Answer, Connection
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.table import TOOLS

Context = ServerRequestContext[Any]
_PICTURE = "png_base64"
_ACCESS_WITHIN_S = 4.0  # Some clients allow a server only 10 s to start and list its tools.


def _client(context: Context) -> types.Implementation | None:
    hello = context.session.client_params
    return hello.client_info if hello else None


@cache
def _tools(
    robots: tuple[str, ...], edit: bool, picture_alone: bool, open_schemas: bool
) -> list[types.Tool]:
    """Built once: it holds up the event loop, and some clients list the tools at every turn."""
    tools = []
    for entry in listed(robots, edit=edit):
        tool = TOOLS[entry["name"]]
        schema = output_schema(tool)
        unstructured = picture_alone and _PICTURE in schema["properties"]
        if open_schemas:
            del entry["inputSchema"]["additionalProperties"]
        hints = types.ToolAnnotations(
            read_only_hint=tool.effect == "reads",
            destructive_hint=tool.effect == "destroys",
            open_world_hint=False,
        )
        tools.append(
            types.Tool(**entry, output_schema=None if unstructured else schema, annotations=hints)
        )
    return tools


class Tools:
    """With `picture_alone`, every client is taken to drop an image beside structured content."""

    def __init__(self, connection: Connection, robots: Sequence[str], picture_alone: bool) -> None:
        self._connection, self._robots = connection, tuple(robots)
        self._picture_alone = picture_alone
        self._unanswered: dict[str, Answer] = {}  # by request id

    async def list(self, context: Context, params: object) -> types.ListToolsResult:
        habits = self._drops_images(context), hides_suggestions(_client(context))
        return types.ListToolsResult(tools=_tools(self._robots, await self._may_edit(), *habits))

    async def call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = own_arguments(params.arguments)
        answer = self._connection.submit(params.name, arguments)
        self._unanswered[str(context.request_id)] = answer
        async with anyio.create_task_group() as meanwhile:
            if arguments.get("wait_s") and "progress_token" in (context.meta or {}):
                meanwhile.start_soon(report_progress, context.session, self._connection, arguments)
            result = await self._result(context, answer)
            meanwhile.cancel_scope.cancel()
        self._unanswered.pop(str(context.request_id), None)  # A cancelled call does not get here.
        return result

    async def notice_cancellation(self, ctx: Context, call_next: CallNext) -> Any:
        """The SDK also cancels a handler when the client leaves, and that withdraws nothing."""
        if ctx.method == "notifications/cancelled" and (
            answer := self._unanswered.pop(str((ctx.params or {}).get("requestId")), None)
        ):
            answer.withdraw()
        return await call_next(ctx)

    async def _result(self, context: Context, answer: Answer) -> types.CallToolResult:
        try:
            data, failed = await asyncio.wrap_future(answer), False
        except BrainError as error:
            data, failed = {"ok": False, "code": error.code.value, "reason": error.message}, True
        picture, data = data.pop(_PICTURE, None), advised(data)
        content: list[types.ContentBlock] = [types.TextContent(text=to_json(data))]
        if picture:
            content.append(types.ImageContent(data=picture, mime_type="image/png"))
            if self._drops_images(context):
                return types.CallToolResult(content=content)
        return types.CallToolResult(content=content, structured_content=data, is_error=failed)

    def _drops_images(self, context: Context) -> bool:
        return self._picture_alone or drops_images(_client(context))

    async def _may_edit(self) -> bool:
        """False only if every robot has said that an agent may not."""
        with suppress(BrainError), anyio.move_on_after(_ACCESS_WITHIN_S):
            found = await asyncio.wrap_future(self._connection.submit("robots", {}))
            return any(row.get("agent_access", "edit") == "edit" for row in found["robots"])
        return True
