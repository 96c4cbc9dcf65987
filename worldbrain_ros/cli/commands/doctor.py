"""`worldbrain doctor`: what keeps the robot from driving, and what to do about it."""

from __future__ import annotations

import argparse
import dataclasses
import json
import sys
from collections import Counter
from contextlib import closing, suppress
from typing import Any

from worldbrain_ros.cli.connection import needing_ros
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.terminal import say

_EXIT_CODES = {"ok": 0, "failed": 1, "unchecked": 3}  # 2 is argparse's


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "doctor",
        help="check the node, its inputs and what follows it",
        epilog="Exits 0 if all is well, 1 if a check failed, 3 if one could not run.",
    )
    parser.add_argument("--namespace", metavar="NS", default="", help="the robot's")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "--wait",
        metavar="S",
        type=_seconds,
        default=3.0,
        help="seconds to give discovery (3); raise it on a slow network",
    )
    parser.set_defaults(run=run)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 600:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number of seconds above 0, and at most 600")


def run(args: argparse.Namespace) -> int:
    if sys.stderr.isatty():
        print(f"Listening to the ROS graph, for {args.wait:g} s or more.", file=sys.stderr)
    checks = _checks(args.namespace, args.wait)
    counts = Counter(check["status"] for check in checks)
    verdict = next((status for status in ("failed", "unchecked") if counts[status]), "ok")
    if args.json:
        print(json.dumps({"status": verdict, "checks": checks}, indent=2))
    else:
        for check in checks:
            say(f"{check['status']:10}{check['check']:14}{check['message']}")
            if check["remedy"]:
                say(f"{'':24}Remedy: {check['remedy']}")
        say(", ".join(f"{count} {status}" for status, count in counts.items()))
    return _EXIT_CODES[verdict]


def _checks(namespace: str, wait_s: float) -> list[dict[str, str]]:
    try:
        with needing_ros():
            return _examine(namespace, wait_s)
    except BrainError as error:
        if error.code != Code.MISSING_DEPENDENCY:
            raise
        message = "Nothing could be checked."
        return [
            {"check": "ros", "status": "unchecked", "message": message, "remedy": error.message}
        ]


def _examine(namespace: str, wait_s: float) -> list[dict[str, str]]:
    from worldbrain_ros.ros.doctor.graph import GraphInspector
    from worldbrain_ros.ros.support.graph_names import absolute_namespace

    namespace = absolute_namespace(namespace)
    with closing(GraphInspector(wait_s)) as inspector:
        # This import takes half a second, in which discovery is already running.
        from worldbrain_ros.ros.doctor.checks import examine

        return list(map(dataclasses.asdict, examine(inspector, namespace)))
