"""Arguments and answers as JSON text."""

from __future__ import annotations

import json
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def parse_arguments(text: str | bytes) -> dict[str, Any]:
    """A repeated key is an error, since the second `hard` would drop the first in silence."""
    try:
        arguments = json.loads(text or "{}", object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise BrainError(Code.INVALID_ARGUMENT, f"The arguments are not JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise BrainError(Code.INVALID_ARGUMENT, "The arguments must be a JSON object.")
    return arguments


def to_json(value: Any) -> str:
    """Compact, and always valid UTF-8: a lone surrogate in someone's text stays escaped."""
    text = _COMPACT.encode(value)
    return text.encode(errors="backslashreplace").decode()


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise BrainError(Code.INVALID_ARGUMENT, f"{key!r:.200} is given twice.")
            seen.add(key)
    return unique
