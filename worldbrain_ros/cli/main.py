"""The `worldbrain` command. Each verb's module adds its parser, and imports the rest when run."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Sequence

from worldbrain_ros import __version__
from worldbrain_ros.cli.commands import (
    audit,
    call,
    console,
    doctor,
    insights,
    job,
    journal,
    mcp,
    mcp_config,
    operator,
    report,
    world,
)
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.terminal import escape_unencodable

VERBS = (
    operator,
    mcp,
    console,
    call,
    job,
    world,
    audit,
    journal,
    report,
    insights,
    doctor,
    mcp_config,
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="worldbrain", description="The decision layer between AI agents and mobile robots."
    )
    parser.add_argument("--version", action="version", version=f"worldbrain {__version__}")
    parser.add_argument(
        "--selftest", action="store_true", help="call every tool through a real MCP client"
    )
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for verb in VERBS:
        verb.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    ours = words.index("--ros-args") if "--ros-args" in words else len(words)
    parser = build_parser()
    args = parser.parse_args(words[:ours], argparse.Namespace(ros_args=words[ours:]))
    escape_unencodable()
    logging.basicConfig(format="worldbrain: %(message)s", level=logging.WARNING)
    try:
        if args.selftest:
            return mcp.selftest()
        if not hasattr(args, "run"):
            parser.print_help(sys.stderr)
            return 2
        return int(args.run(args))
    except BrainError as error:
        print(f"worldbrain: {error.message} ({error.code})", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def bridge_main() -> int:
    """`mcp_bridge`, which is `worldbrain mcp --ros`."""
    return main(["mcp", "--ros", *sys.argv[1:]])
