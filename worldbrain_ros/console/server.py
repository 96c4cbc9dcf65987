"""Listens, and runs uvicorn on a thread of its own."""

from __future__ import annotations

import asyncio
import ipaddress
import logging
import os
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from worldbrain_ros.console.access import Hosts, Secrets
from worldbrain_ros.console.app import HEADERS, build_app
from worldbrain_ros.console.webhook import Webhook
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Connection

logger = logging.getLogger(__name__)
MOST_CONNECTIONS = 256
_UNSENT_BYTES = 4096  # that the kernel may hold for a page that has stopped reading
# Each accepted socket inherits these. The last one ends a connection that takes nothing for 15 s.
_TCP_OPTIONS = {"TCP_NODELAY": 1, "TCP_NOTSENT_LOWAT": _UNSENT_BYTES, "TCP_USER_TIMEOUT": 15_000}


class _Protocol(H11Protocol):
    """uvicorn's own limit refuses the newest connection, which may be the one with the stop.

    This drops the oldest that has no request under way instead.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.made_at = self.loop.time()
        transport.set_write_buffer_limits(_UNSENT_BYTES)  # so that no old states queue up
        super().connection_made(transport)
        if len(self.connections) > MOST_CONNECTIONS:
            idle = [c for c in self.connections if isinstance(c, _Protocol) and c.is_idle()]
            min(idle, key=lambda connection: connection.made_at).transport.abort()

    def is_idle(self) -> bool:
        answered = self.cycle is None or self.cycle.response_complete
        return answered and not self.transport.is_closing()


class Listener:
    """The console's socket. It is opened first, so that a busy port is reported at once."""

    def __init__(
        self,
        host: str,
        port: int,
        names: Sequence[str] = (),
        certificate: str | None = None,
        key: str | None = None,
    ) -> None:
        self._tls: dict[str, Any] = {"ssl_certfile": certificate, "ssl_keyfile": key}
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._socket = listening = socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "No such host"
            reason = (
                f"The console cannot listen on {host} port {port}: {cause}. "
                "Give another --host or --port. With --port 0 it picks a free one."
            )
            raise BrainError(Code.INVALID_ARGUMENT, reason) from None
        for name, value in _TCP_OPTIONS.items():
            if hasattr(socket, name):
                listening.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        bound, port = listening.getsockname()[:2]
        own = ipaddress.ip_address(bound)
        if own.is_unspecified:
            host = names[0] if names else socket.gethostname()
        self.exposed = not own.is_loopback and not certificate
        self._hosts = Hosts({name.lower() for name in (host, *names)}, not own.is_loopback)
        shown = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if certificate else 'http'}://{shown}:{port}/"

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def serving(
        self,
        robots: Mapping[str, Connection],
        secrets: Secrets,
        webhooks: Mapping[str, Webhook] = {},
    ) -> Iterator[threading.Thread]:
        config = uvicorn.Config(
            build_app(robots, secrets, self._hosts, webhooks),
            loop="asyncio",
            http=_Protocol,
            ws=WebSocketsSansIOProtocol,
            ws_max_size=1024,  # A page sends only its secret.
            ws_ping_interval=5.0,
            ws_ping_timeout=10.0,
            ws_per_message_deflate=False,
            lifespan="on",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=list(HEADERS.items()),
            timeout_graceful_shutdown=1,
            **self._tls,
        )
        try:
            config.load()
        except OSError as error:
            reason = f"The console cannot use that TLS certificate and key: {error}."
            raise BrainError(Code.INVALID_ARGUMENT, reason) from None
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=server.run, args=([self._socket],), name="console", daemon=True
        )
        thread.start()
        try:
            yield thread
        finally:
            server.should_exit = True
            thread.join(3.0)
