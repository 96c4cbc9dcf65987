"""`worldbrain approve` and `deny`."""

from __future__ import annotations

import argparse
import shlex
from typing import Any

from worldbrain_ros.cli.commands.operator.robot import (
    Json,
    add_command,
    given,
    reach,
    require_live,
    say_sentences,
    sentence,
)
from worldbrain_ros.terminal import say

_NUMBER = "the request's number, so that a newer request is not answered unseen"


def add_parser(subparsers: Any) -> None:
    parser = add_command(subparsers, "approve", approve, "show or allow a trip that asks first")
    parser.add_argument("id", metavar="ID", nargs="?", help="without it, only show the request")
    parser.add_argument("--number", metavar="N", type=int, help=_NUMBER)
    parser = add_command(subparsers, "deny", deny, "refuse a trip that asks first")
    parser.add_argument("id", metavar="ID", help="the mission's or the job's")
    parser.add_argument("--number", metavar="N", type=int, help=_NUMBER)
    parser.add_argument("--reason", metavar="TEXT", help="shown to whoever asked")


def approve(args: argparse.Namespace) -> int:
    require_live(args, "approved")
    with reach(args) as connection:
        if args.id is not None:
            _say_answered("Approved", connection.call("approve", given(args, "id", "number")))
            return 0
        request = connection.call("status", {})["approval"]
    if request:
        say_request(request, args)
    say("Nothing was approved." if request else "Nothing waits for approval.")
    return 1


def deny(args: argparse.Namespace) -> int:
    require_live(args, "denied")
    with reach(args) as connection:
        _say_answered("Denied", connection.call("deny", given(args, "id", "number", "reason")))
    return 0


def say_request(request: Json, args: argparse.Namespace) -> None:
    job = f", for job {request['job']}" if request["job"] else ""
    say(f"Waiting for approval: {request['caller']} asks to go to {request['goal']}{job}.")
    say(f"  Purpose: {sentence(request['purpose']) or 'none given.'}")
    say(f"  Route: {', '.join(request['path'])}.")
    say(f"  {sentence(request['reason'])} The request lapses in {request['lapses_in_s']:.0f} s.")
    where = [*["--namespace", args.namespace] * bool(args.namespace), *args.ros_args]
    words = shlex.join([request["id"], "--number", str(request["number"]), *where])
    say(f"  To allow it:  worldbrain approve {words}")
    say(f"  To refuse it: worldbrain deny {words}")


def _say_answered(verb: str, mission: Json) -> None:
    route = f", by way of {', '.join(mission['path'])}" if mission["path"] else ""
    say(f"{verb}: the trip of {mission['caller']} to {mission['goal']}{route}.")
    if verb == "Approved" and mission["state"] != "running":
        say_sentences(f"It has since ended: {mission['state']}.", mission["reason"])
