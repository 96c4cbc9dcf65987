"""The console's routes, behind the checks that every request passes."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Mapping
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
    robots: Mapping[str, Connection],
    secrets: Secrets,
    hosts: Hosts,
    webhooks: Mapping[str, Webhook],
) -> ASGIApp:
    several = len(robots) > 1
    feeds = {name: Feed(robot, name if several else None) for name, robot in robots.items()}

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        watching = [asyncio.create_task(hook.watch(feeds[name])) for name, hook in webhooks.items()]
        yield
        for task in watching:
            task.cancel()

    mimetypes.add_type("text/javascript", ".js")  # whatever this computer's own table says
    routes = [
        Route("/api/call/{name}", Calls(robots, feeds, secrets).serve, methods=["POST"]),
        WebSocketRoute("/api/live", Live(feeds, secrets).serve),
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
