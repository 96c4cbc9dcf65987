"""`worldbrain console`: serve the operator's web page."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, TextIO

from worldbrain_ros.cli.connection import (
    add_connection_options,
    add_map_option,
    connections,
    robot_names,
)
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.signals import interrupt_once
from worldbrain_ros.store.folders import default_secrets_file
from worldbrain_ros.terminal import printable

if TYPE_CHECKING:
    from worldbrain_ros.dispatch import Connection

logger = logging.getLogger(__name__)
HOST, PORT = "127.0.0.1", 8470
OPTIONS = (
    *("host", "port", "allow_host", "tls_cert", "tls_key"),
    *("webhook", "secrets_file", "renew_secrets"),
)
_NEEDS = "'starlette>=1.7' 'uvicorn>=0.54' 'websockets>=16.1'"


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("console", help="serve the operator's web page")
    add_connection_options(parser, several=True)
    add_map_option(parser)
    add_console_options(parser)
    parser.set_defaults(run=run)


def add_console_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the console").add_argument
    add("--host", metavar="ADDRESS", help=f"to listen on; default: {HOST}")
    add("--port", metavar="N", type=_port, help=f"0 picks a free one; default: {PORT}")
    add("--allow-host", metavar="NAME", action="append", help="a name it is reached by; repeatable")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate")
    add("--tls-key", metavar="FILE", help="the certificate's key, if it is in a file of its own")
    add("--webhook", metavar="URL", help="told what needs a person; or set WORLDBRAIN_WEBHOOK")
    add("--secrets-file", metavar="FILE", type=Path, help="where it keeps the links' secrets")
    add(
        "--renew-secrets",
        action="store_const",
        const=True,
        help="make new links, so that the old ones stop working",
    )


def run(args: argparse.Namespace) -> int:
    if args.sim and not args.world and (worlds := _packaged_worlds()):
        args.world, args.map = worlds / "warehouse.yaml", args.map or worlds / "warehouse_map.yaml"
    interrupt_once()
    with (
        suppress(KeyboardInterrupt),
        listening(args, sys.stdout) as serving,
        connections(args) as open_connections,
        serving(open_connections("console")) as thread,
    ):
        while thread.is_alive():
            thread.join(0.2)  # A signal may land on another thread.
        raise BrainError(Code.INTERNAL, "The console's server ended. The lines above say why.")
    return 0


@contextmanager
def listening(
    args: argparse.Namespace, out: TextIO
) -> Iterator[Callable[[Mapping[str, Connection]], AbstractContextManager[Thread]]]:
    """Checks the options and takes the port. What it gives serves, and prints the links."""
    try:
        from worldbrain_ros.console.access import Secrets
        from worldbrain_ros.console.server import Listener
        from worldbrain_ros.console.webhook import Webhook
    except ImportError as error:
        reason = f"The console cannot start ({error}). Run: pip install {_NEEDS}"
        raise BrainError(Code.MISSING_DEPENDENCY, reason) from error
    if args.tls_key and not args.tls_cert:
        raise BrainError(Code.INVALID_ARGUMENT, "--tls-key needs --tls-cert.")
    url = args.webhook or os.environ.get("WORLDBRAIN_WEBHOOK")
    names = robot_names(args)
    # A lone robot with no namespace needs no name.
    webhooks = {name: Webhook(url, name if names != ["/"] else "") for name in names} if url else {}
    address = args.host or HOST, PORT if args.port is None else args.port
    listener = Listener(*address, args.allow_host or (), args.tls_cert, args.tls_key)

    @contextmanager
    def serving(robots: Mapping[str, Connection]) -> Iterator[Thread]:
        usual = default_secrets_file("robot" if args.ros else "sim", *robots)
        secrets = Secrets.kept_in(args.secrets_file or usual, bool(args.renew_secrets))
        with listener.serving(robots, secrets, webhooks) as thread:
            if not (args.sim or args.ros):
                logger.warning("The console reaches no robot. Add --ros for yours, or --sim.")
            if listener.exposed:
                logger.warning(
                    "The console listens beyond this computer without TLS. Whoever can read that "
                    "network can take its secret and drive the robot. Use a VPN or --tls-cert."
                )
            for who, secret in (("Operator: ", secrets.operator), ("View only:", secrets.viewer)):
                print(printable(f"{who} {listener.url}#{secret}"), file=out, flush=True)
            yield thread

    with closing(listener):
        yield serving


def _packaged_worlds() -> Path | None:
    """In a checkout, or under the prefix that pip or colcon installed to."""
    folders = Path(__file__).parents
    places = [folders[3], *(prefix / "share/worldbrain_ros" for prefix in folders[4:8])]
    worlds = (place / "config/worlds" for place in places)
    return next((folder for folder in worlds if (folder / "warehouse_map.yaml").exists()), None)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError("it must be a number from 0 to 65535")
    return int(text)
