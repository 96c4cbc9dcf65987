"""Arguments and answers as JSON text."""

from __future__ import annotations

import json
import json.scanner
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.command import unique_keys

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_LONG = 16_000  # characters


class _Yielding(json.JSONDecoder):
    """Parses in Python. The parser in C is faster, but keeps a stop from the GIL until it ends."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]


def parse_arguments(text: str | bytes) -> dict[str, Any]:
    """A repeated key is an error, since the second `hard` would drop the first in silence."""
    try:
        parser = _Yielding if len(text) > _LONG else None
        arguments = json.loads(text or "{}", cls=parser, object_pairs_hook=unique_keys)
    except RejectedError as error:
        raise BrainError(Code.INVALID_ARGUMENT, str(error)) from None
    except (ValueError, RecursionError) as error:
        raise BrainError(Code.INVALID_ARGUMENT, f"The arguments are not JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise BrainError(Code.INVALID_ARGUMENT, "The arguments must be a JSON object.")
    return arguments


def to_json(value: Any) -> str:
    """Compact, and always valid UTF-8: a lone surrogate in someone's text stays escaped."""
    text = _COMPACT.encode(value)
    return text.encode(errors="backslashreplace").decode()
