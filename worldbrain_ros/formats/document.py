"""From a file to plain data, within limits: JSON or YAML.

The result holds only dictionaries, lists, text, None and JSON's true and false. Numbers stay
text; `fields` says why.
"""

from __future__ import annotations

import json
import re
import stat
from pathlib import Path
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats import limits
from worldbrain_ros.formats.fields import Fields, invalid, located, shown


def read_document(path: Path) -> Any:
    """Parse the file. An error gives the position in it, and the caller adds the file's name."""
    return parse_document(read_text(path, limits.MAX_FILE_BYTES), path.suffix)


def read_text(path: Path, most_bytes: int) -> str:
    return _decode(_read(path, most_bytes))


def parse_document(text: str, suffix: str) -> Any:
    """`suffix` is the file's, and says whether text that is not valid JSON may be YAML."""
    if re.match(r"\s*```", text):
        raise invalid("", "starts with a Markdown code fence. Remove the ``` lines.")
    # An estimate, made before any memory is spent on the values.
    too_many = invalid("", f"holds more than the limit of {limits.MAX_VALUES:,} values.")
    if sum(map(text.count, ",[{")) > limits.MAX_VALUES:
        raise too_many
    if re.match(r"\s*([\[{]|/[/*])", text):
        try:
            return _parse_json(text)
        except RecursionError:
            problem = f"is nested deeper than the limit of {limits.MAX_DEPTH} levels."
            raise invalid("", problem) from None
        except json.JSONDecodeError as error:
            if suffix.lower() not in (".yaml", ".yml", ".tmap2"):
                raise _json_error(error) from None
    if text.count("\n") > limits.MAX_VALUES:  # The YAML parser would take minutes to get there.
        raise too_many
    from worldbrain_ros.formats.yaml_tree import parse_yaml

    return parse_yaml(text)


def _read(path: Path, most_bytes: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise invalid("", "is a folder, a pipe or a device, not a file.")
        if status.st_size > most_bytes:
            raise invalid("", f"is larger than the limit of {most_bytes >> 20} MiB.")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise invalid("", f"cannot be read: {getattr(error, 'strerror', error)}.") from None


def _decode(raw: bytes) -> str:
    """As `json.loads` decodes bytes. YAML allows the same encodings: UTF-8, UTF-16 and UTF-32."""
    try:
        # Some editors leave a second byte-order mark, or pad the end with NUL or Ctrl-Z.
        return raw.decode(json.detect_encoding(raw)).lstrip("\ufeff").rstrip("\x00\x1a")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        problem = "is not UTF-8 text. Save the file as UTF-8, or unpack it if it is compressed."
        raise invalid(f"line {line}", problem) from None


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
