"""`worldbrain mcp`: serve the tools to an agent on stdio."""

from __future__ import annotations

import argparse
import gc
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from worldbrain_ros.agent.stdio import claim_stdout
from worldbrain_ros.cli.commands import console
from worldbrain_ros.cli.connection import User, add_connection_options, add_map_option, connections
from worldbrain_ros.core.errors import BrainError, Code

if TYPE_CHECKING:
    from worldbrain_ros.dispatch import Connection

logger = logging.getLogger(__name__)


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("mcp", help="serve the tools to an MCP client on stdio")
    add_connection_options(parser, several=True)
    add_map_option(parser)
    parser.add_argument(
        "--console", action="store_true", help="also serve the operator's page; links on stderr"
    )
    parser.add_argument(
        "--picture-alone",
        action="store_true",
        help="send the map without structured content, for a client that would drop the image",
    )
    console.add_console_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    given = [name for name in console.OPTIONS if getattr(args, name) is not None]
    if given and not args.console:
        raise BrainError(Code.INVALID_ARGUMENT, f"--{given[0].replace('_', '-')} needs --console.")
    require_sdk()
    wire = claim_stdout()
    with ExitStack() as stack:
        with _gc_frozen():
            open_connections = stack.enter_context(connections(args))
            robots = open_connections("agent")
            from worldbrain_ros.fleet import Fleet

            fleet = Fleet(robots)
            if args.console:
                stack.enter_context(_console(args, open_connections))
            # Only now: the SDK is slow to import, and DDS finds the node meanwhile.
            from worldbrain_ros.agent.server import serve
        serve(fleet, wire, [*robots], args.picture_alone)
    return 0


def _console(
    args: argparse.Namespace, open_connections: Callable[[User], dict[str, Connection]]
) -> ExitStack:
    """Its failure does not end the agent's server: a client may start that twice, on one port."""
    try:
        with ExitStack() as stack:
            serving = stack.enter_context(console.listening(args, sys.stderr))
            stack.enter_context(serving(open_connections("console")))
            return stack.pop_all()
    except BrainError as error:
        logger.error("The agent is served, but with NO CONSOLE. %s", error.message)
        return ExitStack()


@contextmanager
def _gc_frozen() -> Iterator[None]:
    """Disables the garbage collector during start-up, where it is slow and frees little."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def selftest() -> int:
    require_sdk()
    from worldbrain_ros.agent.selftest import run_selftest

    return run_selftest()


def require_sdk() -> None:
    if importlib.util.find_spec("mcp") is None:
        reason = "Serving an agent needs the MCP SDK. Install it with: pip install 'mcp>=2.3,<3'"
        raise BrainError(Code.MISSING_DEPENDENCY, reason)
