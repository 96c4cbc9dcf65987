"""The WebSocket that keeps a page up to date."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import aclosing, suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from worldbrain_ros.console.access import Role, Secrets
from worldbrain_ros.console.feed import Feed

MOST_PAGES = 32  # of each role, so that viewers cannot shut the operator out
MOST_STRANGERS = 64  # sockets that have yet to send a secret
SECRET_WITHIN_S = 5.0
_WRONG_SECRET, _TOO_LATE, _TRY_LATER = 4401, 4408, 1013  # close codes
_CLOSED = WebSocketDisconnect, RuntimeError  # what Starlette raises for a closed socket


class Live:
    def __init__(self, feeds: Mapping[str, Feed], secrets: Secrets) -> None:
        self._feeds, self._secrets, self._pages = feeds, secrets, Counter[Role]()
        self._strangers = 0

    async def serve(self, socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            if self._strangers >= MOST_STRANGERS:
                await socket.close()
                return
            self._strangers += 1
            try:
                await socket.accept()
                first = await asyncio.wait_for(socket.receive(), SECRET_WITHIN_S)
            except asyncio.TimeoutError:
                await socket.close(_TOO_LATE, "The first message must be the secret.")
                return
            finally:
                self._strangers -= 1
            if first["type"] == "websocket.disconnect":
                return
            if (role := self._secrets.role_of(first.get("text") or "")) is None:
                await socket.close(_WRONG_SECRET, "The secret is wrong.")
            elif self._pages[role] >= MOST_PAGES:
                await socket.close(_TRY_LATER, f"{MOST_PAGES} pages are open with this link.")
            else:
                await self._follow(socket, role)

    async def _follow(self, socket: WebSocket, role: Role) -> None:
        self._pages[role] += 1
        sending = asyncio.create_task(self._send(socket, role))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            self._pages[role] -= 1
            sending.cancel()

    async def _send(self, socket: WebSocket, role: Role) -> None:
        robots = {"robots": list(self._feeds)} if len(self._feeds) > 1 else {}
        with suppress(*_CLOSED):
            await socket.send_json({"type": "hello", "role": role, **robots})
            await asyncio.gather(*(_relay(feed, socket) for feed in self._feeds.values()))


async def _relay(feed: Feed, socket: WebSocket) -> None:
    with suppress(*_CLOSED):
        async with aclosing(feed.updates()) as updates:
            async for update in updates:
                await socket.send_text(update.message)
