"""How much memory a command may spend on a file from anyone."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from worldbrain_ros.proof.checker import RejectedError

MOST_BYTES = 1 << 30  # in one line, and in one record once its blobs are filled in
_MOST_BLOBS = 100_000  # in one record, counting each use
TOO_LARGE = "larger than --gib allows, once its blobs are filled in"
_HEAP = 940 << 20  # The rest of a GiB is for the interpreter, and for reporting the refusal.
_gib = ContextVar("gib", default=1)


def add_gib_option(parser: argparse.ArgumentParser, default: int = 1) -> None:
    purpose = f"the memory that it may use, in GiB; default: {default}"
    parser.add_argument("--gib", metavar="N", type=_amount, default=default, help=purpose)


def _amount(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError("it must be a whole number from 1 to 1024")
    return int(text)


def gib() -> int:
    """The memory that `bounded` allows, or 1 outside it. Each limit on size is multiplied by it."""
    return _gib.get()


def weight(text: bytes) -> int:
    """What one use of a blob counts towards MOST_BYTES. Even a tiny one takes time."""
    return max(len(text), MOST_BYTES // _MOST_BLOBS)


@contextmanager
def bounded(allowed: int) -> Iterator[None]:
    """Raises RejectedError if the block runs out of stack, or of `allowed` GiB of memory.

    The cap is on the whole process, so this is for commands and never for the node.
    """
    try:
        with ExitStack() as stack:
            stack.callback(_gib.reset, _gib.set(allowed))
            if sys.platform == "linux":  # No other system enforces the limit.
                import resource

                kind = resource.RLIMIT_DATA
                soft, hard = resource.getrlimit(kind)
                with open("/proc/self/statm", "rb") as sizes:  # noqa: PTH123
                    pages = int(sizes.read().split()[5])  # in use already
                cap = pages * resource.getpagesize() + allowed * _HEAP
                stack.callback(resource.setrlimit, kind, (soft, hard))
                resource.setrlimit(kind, (soft if 0 <= soft < cap else cap, hard))
            yield
    except RecursionError:
        raise RejectedError("It is nested too deeply.") from None
    except MemoryError:
        remedy = f"If you trust it, raise --gib from {allowed}."
        raise RejectedError(f"It is too large for the memory allowed. {remedy}") from None
