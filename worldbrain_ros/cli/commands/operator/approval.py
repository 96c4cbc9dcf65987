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
    parser = add_command(
        subparsers, "approve", approve, "show a request, allow a trip, or say that a door is open"
    )
    parser.add_argument("id", metavar="ID", nargs="?", help="without it, only show the request")
    parser.add_argument("--number", metavar="N", type=int, help=_NUMBER)
    parser = add_command(subparsers, "deny", deny, "refuse a trip, or say that a door stays shut")
    parser.add_argument("id", metavar="ID", help="the mission's or the job's")
    parser.add_argument("--number", metavar="N", type=int, help=_NUMBER)
    parser.add_argument("--reason", metavar="TEXT", help="shown to whoever asked")


def approve(args: argparse.Namespace) -> int:
    require_live(args, "approved")
    with reach(args) as connection:
        request = connection.call("status", {})["approval"]
        if args.id is not None:
            mission = connection.call("approve", given(args, "id", "number"))
            _say_answered(True, request, mission)
            return 0
    if request:
        say_request(request, args)
    say("Nothing was approved." if request else "Nothing waits for approval.")
    return 1


def deny(args: argparse.Namespace) -> int:
    require_live(args, "denied")
    with reach(args) as connection:
        request = connection.call("status", {})["approval"]
        mission = connection.call("deny", given(args, "id", "number", "reason"))
    _say_answered(False, request, mission)
    return 0


def needs_help(request: Json | None) -> bool:
    """Whether it asks a person to work a door or a lift."""
    return request is not None and request.get("kind", "rule") != "rule"


def say_request(request: Json, args: argparse.Namespace) -> None:
    job = f", for job {request['job']}" if request["job"] else ""
    if needs_help(request):
        trip = f"on the trip of {request['caller']} to {request['goal']}{job}"
        say(f"The robot needs help with a {request['kind']}, {trip}.")
        yes, no = "Once it is open:", "If you cannot:  "
    else:
        say(f"Waiting for approval: {request['caller']} asks to go to {request['goal']}{job}.")
        say(f"  Purpose: {sentence(request['purpose']) or 'none given.'}")
        say(f"  Route: {', '.join(request['path'])}.")
        yes, no = "To allow it: ", "To refuse it:"
    say(f"  {sentence(request['reason'])} The request lapses in {request['lapses_in_s']:.0f} s.")
    where = [*["--namespace", args.namespace] * bool(args.namespace), *args.ros_args]
    words = shlex.join([request["id"], "--number", str(request["number"]), *where])
    say(f"  {yes} worldbrain approve {words}")
    say(f"  {no} worldbrain deny {words}")


def _say_answered(granted: bool, request: Json | None, mission: Json) -> None:
    if request and needs_help(request):
        outcome = (
            "is open. Keep it open until the robot has passed."
            if granted
            else "cannot be used. The robot takes another way if there is one."
        )
        say(f"Noted: the {request['kind']} {outcome}")
    else:
        route = f", by way of {', '.join(mission['path'])}" if mission["path"] else ""
        verb = "Approved" if granted else "Denied"
        say(f"{verb}: the trip of {mission['caller']} to {mission['goal']}{route}.")
    if (granted or needs_help(request)) and mission["state"] != "running":
        say_sentences(f"It has since ended: {mission['state']}.", mission["reason"])
