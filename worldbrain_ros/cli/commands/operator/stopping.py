"""`worldbrain stop`, `hold` and `release`."""

from __future__ import annotations

import argparse
from typing import Any

from worldbrain_ros.cli.commands.operator.robot import (
    Json,
    add_command,
    given,
    is_live,
    reach,
    require_live,
    say_if_stored,
    say_sentences,
)
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.terminal import say


def add_parser(subparsers: Any) -> None:
    add_command(subparsers, "stop", stop, "stop the robot now, and pause its jobs", several=True)
    purpose = "stop the robot, and keep agents from moving it"
    parser = add_command(subparsers, "hold", hold, purpose, several=True)
    parser.add_argument("--reason", metavar="TEXT", help="shown to whoever is refused")
    parser.add_argument("--off", action="store_true", help="lift the hold; nothing resumes")
    add_command(subparsers, "release", release, "clear a latched e-stop; nothing resumes")


def stop(args: argparse.Namespace) -> int:
    require_live(args, "stopped")
    answer = _halt(args, "stop", {})
    say_sentences(
        "The robot was told to stop.",
        "" if answer["stopped"] else "It had no mission or job under way.",
        answer["note"],
    )
    say("An agent can send it off again. To prevent that, use worldbrain hold.")
    return 0


def hold(args: argparse.Namespace) -> int:
    arguments = {"on": not args.off, **given(args, "reason")}
    if args.off:
        with reach(args) as connection:
            note = connection.call("set_hold", arguments)["note"]
        say_sentences("The hold is off.", note)
        say_if_stored(args)
        return 0
    answer = _halt(args, "set_hold", arguments)
    if not is_live(args):
        say("Nothing was stopped. The hold is stored, for whatever next starts from that folder.")
        say_if_stored(args)
        return 1
    say_sentences("The robot was told to stop, and is on hold.", answer["note"])
    say("To lift the hold, add --off.")
    return 0


def release(args: argparse.Namespace) -> int:
    require_live(args, "released")
    with reach(args) as connection:
        released = connection.call("release", {})["released"]
    if released:
        say("The e-stop is released. Nothing resumes by itself.")
    else:
        say("No e-stop was latched. To lift a hold, use worldbrain hold --off.")
    return 0


def _halt(args: argparse.Namespace, tool: str, arguments: Json) -> Json:
    try:
        with reach(args) as connection:
            answer = connection.call(tool, arguments)
    except BrainError as error:
        moving = "The robot may still be moving: if so, use its own e-stop."
        warning = moving if is_live(args) else "Nothing was stopped."
        raise BrainError(error.code, f"{error.message} {warning}") from error
    if not answer["ok"]:
        raise BrainError(Code.NODE_UNREACHABLE, f"{answer['note']} Use the robot's own e-stop.")
    return answer
