"""`worldbrain verify`: checks an audit bundle or an exported journal, from anyone."""

from __future__ import annotations

import argparse
import json
import math
import sys
import zlib
from contextlib import nullcontext
from typing import Any

from worldbrain_ros.proof.checker import RejectedError, Verdict, require, verify
from worldbrain_ros.proof.export import is_export, open_file, verify_export
from worldbrain_ros.terminal import say

PURPOSE = "check the proofs in an audit bundle or an exported journal"
MOST_BYTES = 256 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a bundle or an export; - reads stdin")
    parser.add_argument("--digest", metavar="D", help="the audit's digest, or the journal's head")


def run(args: argparse.Namespace) -> int:
    digest = None if args.digest is None else args.digest.strip().lower()
    try:
        verdict = _verify_file(args.file, digest)
    except RejectedError as error:
        verdict = Verdict(False, str(error), "")
    say(f"{'valid' if verdict.valid else 'invalid'}: {verdict.reason}")
    if verdict.valid:
        say(f"digest: {verdict.digest}")
    if verdict.valid and digest is None:
        say("This holds for the inputs in the file. Pass --digest to check that they are yours.")
    return 0 if verdict.valid else 1


def _verify_file(file: str, digest: str | None) -> Verdict:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else open_file(file, "rb") as stream:
            first_line = stream.readline(100)
            if is_export(first_line):
                return verify_export(stream, first_line, digest)
            return verify(parse(first_line + stream.read(MOST_BYTES + 1)), digest)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise RejectedError(f"{file} cannot be read: {cause}.") from None


def parse(data: bytes) -> Any:
    """JSON that every reader takes the same way. UTF-16 and a byte order mark are fine."""
    require(len(data) <= MOST_BYTES, f"The file is larger than {MOST_BYTES >> 20} MiB.")
    try:
        return json.loads(
            data, object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
        )
    except (ValueError, RecursionError) as error:
        raise RejectedError(f"The file is not JSON: {error}.") from None


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `object_pairs_hook`. Without it, the last of two equal keys would win in silence."""
    unique: dict[str, Any] = {}
    for key, value in pairs:
        require(key not in unique, f"The key {key!r:.80} is given twice.")
        unique[key] = value
    return unique


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise RejectedError(f"{text:.40} is not a finite number.")
    return number
