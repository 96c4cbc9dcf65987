"""`worldbrain audit` writes a bundle, and `worldbrain verify` checks one."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.connection import add_connection_options, connect
from worldbrain_ros.cli.files import write_out
from worldbrain_ros.cli.options import add_route_options, refuse, route_arguments
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.proof import command
from worldbrain_ros.proof.checker import verify
from worldbrain_ros.terminal import say

if TYPE_CHECKING:
    from worldbrain_ros.dispatch import Connection


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("audit", help="write a route and its proof to a file")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--goal", metavar="PLACE", help="the place to reach")
    subject.add_argument("--digest", metavar="D", help="with --ros, of one of the node's audits")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="for the bundle")
    add_route_options(parser)
    add_connection_options(parser)
    parser.set_defaults(run=run)

    parser = subparsers.add_parser("verify", help=command.PURPOSE)
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)


def run(args: argparse.Namespace) -> int:
    if args.digest is not None:
        refuse(args, "needs --goal", "start", "hard", "soft")
        if not args.ros or not args.digest:
            reason = "--digest needs a digest and --ros: only a running node remembers its audits."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
    with connect(args) as connection:
        if args.digest:
            audit, bundle = None, connection.call("audit_bundle", {"digest": args.digest})["bundle"]
        else:
            audit, bundle = fetch_audit(connection, route_arguments(args))
    write_out(args, json.dumps(bundle, separators=(",", ":")) + "\n")
    verdict = verify(bundle, args.digest)
    if audit and verdict.valid:
        say(f"{audit['status']}: {audit['summary']['text']}")
        for sentence in audit["unknown"]:
            if sentence not in audit["summary"]["text"]:
                say(f"unknown: {sentence}")
    else:
        say(f"{'valid' if verdict.valid else 'invalid'}: {verdict.reason}")
    say(f"digest: {verdict.digest}")
    return 0 if verdict.valid else 1


def fetch_audit(
    connection: Connection, arguments: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """An audit and its bundle. It is an error if there is no claim to put in one."""
    answer = connection.call("audit_bundle", arguments)
    audit, bundle = answer["audit"], answer["bundle"]
    if bundle is None:
        raise BrainError(Code(audit["summary"]["code"]), audit["summary"]["text"])
    return audit, bundle
