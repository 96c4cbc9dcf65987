"""The options that several commands share."""

from __future__ import annotations

import argparse
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code


def add_route_options(parser: argparse.ArgumentParser) -> None:
    """Those that go with --goal."""
    parser.add_argument("--start", metavar="PLACE", help="default: where the robot is, else a dock")
    add_avoid_options(parser)


def add_avoid_options(parser: argparse.ArgumentParser) -> None:
    for name, meaning in (("--hard", "never to enter"), ("--soft", "to avoid")):
        parser.add_argument(
            name, metavar="PLACE", action="extend", nargs="+", default=[], help=f"places {meaning}"
        )


def route_arguments(args: argparse.Namespace) -> dict[str, Any]:
    return {"goal": args.goal, "start": args.start, "hard": args.hard, "soft": args.soft}


def refuse(args: argparse.Namespace, reason: str, *options: str) -> None:
    """An option that would have no effect is an error."""
    if given := [option for option in options if getattr(args, option)]:
        raise BrainError(Code.INVALID_ARGUMENT, f"--{given[0].replace('_', '-')} {reason}.")
