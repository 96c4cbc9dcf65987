"""`worldbrain insights`: what the robot's own missions show."""

from __future__ import annotations

import argparse
from typing import Any

from worldbrain_ros.cli.commands.call import print_json
from worldbrain_ros.cli.connection import add_connection_options, connect, state_dir
from worldbrain_ros.core.errors import BrainError, Code

_ARGUMENTS = ("question", "path", "versus", "mission", "epsilon", "delta", "limit")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("insights", help="ask what the robot's missions show")
    parser.add_argument("question", choices=("reliability", "causes", "rules", "similar"))
    parser.add_argument("path", metavar="PLACE", nargs="*", help="a route, or one edge's ends")
    parser.add_argument("--versus", metavar="PLACE", nargs=2, help="causes: an edge to compare")
    parser.add_argument("--mission", metavar="ID", help="similar: default is the latest")
    parser.add_argument("--epsilon", type=float, help="reliability: the margin wanted (0.1)")
    parser.add_argument("--delta", type=float, help="reliability: the chance of error (0.05)")
    parser.add_argument("--limit", metavar="N", type=int, help="similar: how many missions (10)")
    parser.add_argument("--json", action="store_true", help="print the whole answer as JSON")
    add_connection_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    arguments = {name: value for name in _ARGUMENTS if (value := getattr(args, name)) is not None}
    if args.state and not state_dir(args).is_dir():  # A brain would make it, and find it empty.
        raise BrainError(Code.STORAGE, f"--state: there is no folder {state_dir(args)}.")
    with connect(args) as connection:
        response = connection.call("insights", arguments)
    if args.json:
        print_json(response)
        return 0
    print(response["answer"])
    for title, rows in response[args.question].items():
        if rows and isinstance(rows, list):
            print(f"\n{title.replace('_', ' ').capitalize()}:")
            for row in rows:
                print(f"  {_line(row)}")
    return 0


def _line(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {_line(item)}" for key, item in value.items() if item is not None)
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
