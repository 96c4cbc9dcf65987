"""The console's routes, behind the checks that every request passes."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from worldbrain_ros.console.access import Hosts, Secrets
from worldbrain_ros.console.calls import Calls, refusal
from worldbrain_ros.console.feed import Feed
from worldbrain_ros.console.live import Live
from worldbrain_ros.console.webhook import Webhook
from worldbrain_ros.core.errors import Code
from worldbrain_ros.dispatch import Connection

STATIC = Path(__file__).parent / "static"
HEADERS = {
    # The occupancy map reaches the page as data, not as a file.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",  # so that no page outlives an upgrade
}


def build_app(
    connection: Connection, secrets: Secrets, hosts: Hosts, webhook: Webhook | None
) -> ASGIApp:
    feed = Feed(connection)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        watching = asyncio.create_task(webhook.watch(feed)) if webhook else None
        yield
        if watching:
            watching.cancel()

    mimetypes.add_type("text/javascript", ".js")  # whatever this computer's own table says
    routes = [
        Route("/api/call/{name}", Calls(connection, secrets).serve, methods=["POST"]),
        WebSocketRoute("/api/live", Live(feed, secrets).serve),
        WebSocketRoute("/{other:path}", WebSocketClose()),
        # colcon's --symlink-install makes each file a link.
        Mount("/", StaticFiles(directory=STATIC, html=True, follow_symlink=True)),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        serve: ASGIApp = app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if reason := hosts.objection_to(headers.get("host", ""), headers.get("origin")):
                http = scope["type"] == "http"
                serve = refusal(403, Code.FORBIDDEN, reason) if http else WebSocketClose()
        await serve(scope, receive, send)

    return guarded
