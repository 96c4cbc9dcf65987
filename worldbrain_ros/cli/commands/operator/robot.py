"""Which robot these commands mean: the running node, unless an option says otherwise."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.connection import add_connection_options, connect, state_dir
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.terminal import say

if TYPE_CHECKING:
    from worldbrain_ros.dispatch import Connection

Json = Mapping[str, Any]
_DEFAULT = "It goes to the running node, unless --sim, --state or --world is given."


def add_command(
    subparsers: Any,
    name: str,
    run: Callable[[argparse.Namespace], int],
    purpose: str,
    *,
    several: bool = False,
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}. {_DEFAULT}"
    )
    add_connection_options(parser, several=several)
    parser.set_defaults(run=run)
    return parser


def is_live(args: argparse.Namespace) -> bool:
    """--sim is not: its robot would start and end with this command."""
    return bool(args.ros or not (args.sim or args.state or args.world))


def reach(args: argparse.Namespace) -> AbstractContextManager[Connection]:
    args.ros = is_live(args)
    return connect(args)


def require_live(args: argparse.Namespace, verb: str) -> None:
    if not is_live(args):
        reason = "--sim, --state and --world reach no running robot, so leave them out."
        raise BrainError(Code.NO_ROBOT, f"Nothing was {verb}: {reason}")


def say_if_stored(args: argparse.Namespace) -> None:
    if not is_live(args):
        say(f"This reached no running robot, only the state folder {state_dir(args)}.")


def say_sentences(*sentences: str | None) -> None:
    say(" ".join(filter(None, sentences)))


def sentence(text: str) -> str:
    """A person's words, which may lack their full stop."""
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}
