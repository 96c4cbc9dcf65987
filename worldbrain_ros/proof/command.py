"""`worldbrain verify`: checks an audit bundle or an exported journal, from anyone."""

from __future__ import annotations

import argparse
import json
import math
import sys
import zlib
from collections import Counter
from contextlib import nullcontext
from typing import IO, Any

from worldbrain_ros.proof.checker import RejectedError, Verdict, require, verify
from worldbrain_ros.proof.export import verify_export
from worldbrain_ros.proof.limits import add_gib_option, bounded, gib
from worldbrain_ros.proof.lines import is_export, open_file, read_header
from worldbrain_ros.terminal import say

PURPOSE = "check the proofs in an audit bundle or an exported journal"
MOST_BYTES = 256 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a bundle or an export; - reads stdin")
    parser.add_argument("--digest", metavar="D", help="the audit's digest, or the journal's head")
    add_gib_option(parser)


def run(args: argparse.Namespace) -> int:
    digest = None if args.digest is None else args.digest.strip().lower()
    try:
        with bounded(args.gib):
            verdict = _verify_file(args.file, digest)
    except RejectedError as error:
        verdict = Verdict(False, str(error), "")
    say(f"{'valid' if verdict.valid else 'invalid'}: {verdict.reason:.1000}")
    if verdict.valid:
        say(f"digest: {verdict.digest}")
    if verdict.valid and digest is None:
        say("This holds for the inputs in the file. Pass --digest to check that they are yours.")
    return 0 if verdict.valid else 1


def _verify_file(file: str, digest: str | None) -> Verdict:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else open_file(file) as stream:
            first_line = read_header(stream)
            if is_export(first_line):
                return verify_export(stream, first_line, digest)
            return verify(_parse(stream, first_line), digest)
    except (OSError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise RejectedError(f"{file} cannot be read: {cause}.") from None


def _parse(stream: IO[bytes], first_line: bytes) -> Any:
    """JSON that every reader takes the same way. UTF-16 and a byte order mark are fine."""
    most = MOST_BYTES * gib()
    data = first_line + stream.read(most + 1)
    require(len(data) <= most, f"The file is larger than {most >> 20} MiB.")
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        del data  # The parsed value needs the room.
        return json.loads(
            text, object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
        )
    except (ValueError, RecursionError) as error:
        raise RejectedError(f"The file is not JSON: {error}.") from None


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `object_pairs_hook`. Without it, the last of two equal keys would win in silence."""
    if len(unique := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise RejectedError(f"The key {key!r:.80} is given twice.")
    return unique


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise RejectedError(f"{text:.40} is not a finite number.")
    return number
