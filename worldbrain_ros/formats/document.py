"""From a file to plain data, within limits: JSON or YAML, however it was saved.

The result holds only dictionaries, lists, text, None and JSON's true and false. Numbers stay
text; `fields` says why.
"""

from __future__ import annotations

import json
import re
import stat
from pathlib import Path
from typing import Any

import numpy as np

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats import limits
from worldbrain_ros.formats.fields import Fields, invalid, located, shown

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEP = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def read_document(path: Path) -> Any:
    """Parse the file. An error says where in the file, and leaves naming it to the caller."""
    text = _decode(_read(path))
    if re.match(r"\s*```", text):
        raise invalid("", "starts with a Markdown code fence. Remove the ``` lines.")
    if re.match(r"\s*([\[{]|/[/*])", text):
        _check_json_limits(text)
        try:
            return _parse_json(text)
        except json.JSONDecodeError as error:
            if path.suffix.lower() not in (".yaml", ".yml", ".tmap2"):
                raise _json_error(error) from None
    # The parser counts exactly, but would take minutes to get there.
    if max(sum(map(text.count, ",[{")), text.count("\n")) > limits.MAX_VALUES:
        raise invalid("", _too_many_values())
    from worldbrain_ros.formats.yaml_tree import parse_yaml

    return parse_yaml(text)


def _too_many_values() -> str:
    return f"holds more than the limit of {limits.MAX_VALUES:,} values."


def _read(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise invalid("", "is a folder, a pipe or a device, not a file.")
        if status.st_size > limits.MAX_FILE_BYTES:
            raise invalid("", f"is larger than the limit of {limits.MAX_FILE_BYTES >> 20} MiB.")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise invalid("", f"cannot be read: {getattr(error, 'strerror', error)}.") from None


def _decode(raw: bytes) -> str:
    if re.match(rb"P[1-6]\s|\x89PNG|\xff\xd8\xff", raw):
        raise invalid(
            "",
            "is an image, not a route graph. To build a graph from a map, run "
            "`worldbrain world from-map` on the map's YAML file.",
        )
    if raw.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise invalid("", "is compressed. Unpack it first.")
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding).lstrip("\ufeff").rstrip("\x00\x1a")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        problem = f"is not {encoding.removesuffix('-sig').upper()} text. Save the file as UTF-8."
        raise invalid(f"line {line}", problem) from None


def _check_json_limits(text: str) -> None:
    """Measure the document from its punctuation, before any memory is spent on its values."""
    marks = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    if sum(map(marks.count, b",[{")) > limits.MAX_VALUES:
        raise invalid("", _too_many_values())
    steps = np.frombuffer(marks.replace(b'""', b"").translate(_DEPTH_STEP, b","), dtype=np.int8)
    quoted, depth = 0, 0
    for start in range(0, len(steps), 2**20):
        chunk = steps[start : start + 2**20]
        quotes = chunk == ord('"')
        inside = (np.cumsum(quotes) + quoted) % 2
        depths = depth + np.cumsum(np.where(quotes | (inside == 1), 0, chunk))
        if depths.max() > limits.MAX_DEPTH:
            raise invalid("", f"is nested deeper than the limit of {limits.MAX_DEPTH} levels.")
        quoted, depth = inside[-1], depths[-1]


def _parse_json(text: str) -> Any:
    repeats: list[tuple[Fields, str]] = []

    def build(pairs: list[tuple[str, Any]]) -> Fields:
        built = dict(pairs)
        if len(built) < len(pairs):
            # Keys come out in order of first use, so the first to differ is a repeat.
            keys = zip(pairs, (*built, None), strict=False)
            repeats[:] = [(built, next(key for (key, _), first in keys if key != first))]
        return built

    document = json.loads(
        text, object_pairs_hook=build, parse_int=str, parse_float=str, parse_constant=str
    )
    for holder, key in repeats:
        where = located(_path_to(holder, document) or ())
        raise invalid(where, f"the key {shown(key)} is repeated. Keep one.")
    return document


def _path_to(wanted: Fields, value: Any) -> tuple[str | int, ...] | None:
    if value is wanted:
        return ()
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if (rest := _path_to(wanted, child)) is not None:
                return (step, *rest)
    return None


def _json_error(error: json.JSONDecodeError) -> BrainError:
    before = error.doc[max(error.pos - 200, 0) : error.pos].rstrip()
    after = error.doc[error.pos : error.pos + 2]
    cause = error.msg.removesuffix(" at")
    if after in ("//", "/*") or after.startswith("#"):
        cause = "JSON has no comments"
    elif before.endswith(",") and after.startswith(("]", "}")):
        cause = "remove the comma before the closing bracket"
    elif not after:
        cause = "the file ends too early"
    return invalid(f"line {error.lineno}, column {error.colno}", f"not valid JSON: {cause}.")
