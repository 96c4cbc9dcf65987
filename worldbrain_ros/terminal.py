"""Printing for commands. It uses only the standard library, since the checker prints too."""

from __future__ import annotations

import io
import sys
from typing import NoReturn


def escape_unencodable() -> None:
    """Have stdout escape the names and arrows that its encoding lacks, instead of raising."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(line: str) -> str:
    """So that no name in it can move the cursor, or pass for a line of its own."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def say(line: str) -> None:
    try:
        print(printable(line), flush=True)
    except BrokenPipeError:
        exit_on_closed_pipe()


def exit_on_closed_pipe() -> NoReturn:
    """Exit silently, with the status of SIGPIPE, as when `head` has read enough."""
    sys.stdout = None
    raise SystemExit(141)
