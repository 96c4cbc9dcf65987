"""`worldbrain call`: one operation, as the operator."""

from __future__ import annotations

import argparse
import json
import logging
import signal
import sys
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.connection import add_connection_options, connect
from worldbrain_ros.core.errors import BrainError, Code

if TYPE_CHECKING:
    from worldbrain_ros.dispatch import Connection

logger = logging.getLogger(__name__)
_MEANT_FOR_A_ROBOT = ("stop", "release", "set_closures", "choose_world", "set_hold")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("call", help="run one operation and print its answer as JSON")
    parser.add_argument("tool", metavar="TOOL", help="such as reason, status or stop")
    parser.add_argument(
        "arguments", metavar="JSON", nargs="?", default="{}", help="its arguments; - reads stdin"
    )
    add_connection_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from worldbrain_ros.operations.json_text import parse_arguments
    from worldbrain_ros.operations.table import OPERATIONS

    try:
        text = sys.stdin.buffer.read() if args.arguments == "-" else args.arguments
        arguments = parse_arguments(text)
        if args.tool == "stop" and not any((args.ros, args.sim, args.state, args.world)):
            raise BrainError(Code.NO_ROBOT, "Nothing was stopped. Add --ros to reach the robot.")
        with connect(args) as connection:
            if args.tool in OPERATIONS and OPERATIONS[args.tool].drives:
                answer = call_or_stop(connection, args.tool, arguments)
            else:
                answer = connection.call(args.tool, arguments)
    except BrainError as error:
        print_json({"ok": False, "code": error.code.value, "reason": error.message})
        raise
    print_json(answer)
    if args.tool in _MEANT_FOR_A_ROBOT and not args.ros:
        logger.warning("This reached no running robot. Add --ros for that.")
    elif args.sim and answer.get("state") == "running":
        logger.warning("The simulated robot ended with this command. Give wait_s to see it arrive.")
    return 0


def call_or_stop(connection: Connection, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A signal that ends the wait stops the robot first, and a second one cannot cut that short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    signalled: list[int] = []
    with ExitStack() as handlers:
        for number in numbers:
            before = signal.signal(number, lambda number, frame: signalled.append(number))
            handlers.callback(signal.signal, number, before)
        answer = connection.submit(tool, arguments)
        while not (signalled or answer.done()):
            wait([answer], timeout=0.02)
        if signalled:
            connection.call("stop", {})
            raise KeyboardInterrupt
    return answer.result()


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=sys.stdout.encoding.lower() != "utf-8"))
