"""The brief form of an answer, which stays small however large the world or the job."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

_MOST_ITEMS = 8
_MOST_IN = {"nodes": 1000, "path": 30}  # `nodes` is a page already, and must match next_offset.
_MOST_CHARACTERS = 500

OMITTED_SCHEMA = {
    "description": "With brief: how many items or characters each field has lost.",
    "type": "object",
    "additionalProperties": {"type": "integer"},
}


def brief(answer: dict[str, Any], bulk: Collection[str]) -> dict[str, Any]:
    """Without the fields in `bulk`, and with long lists and texts cut. `omitted` says which."""
    omitted = {name: len(answer[name]) for name in bulk if answer[name]}

    def short(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: short(each, f"{name}.{key}".lstrip(".")) for key, each in value.items()}
        kept = value
        if isinstance(value, str) and len(value) > _MOST_CHARACTERS:
            kept = value[: _MOST_CHARACTERS - 1] + "…"
        elif isinstance(value, list):
            most = _MOST_IN.get(name.rpartition(".")[2], _MOST_ITEMS)
            kept = value if len(value) <= most else [*filter(_still_matters, value)][:most]
            kept = [short(each, name) for each in kept]
        if kept is not value and len(kept) < len(value):
            omitted[name] = omitted.get(name, 0) + len(value) - len(kept)
        return kept

    rest = short({name: value for name, value in answer.items() if name not in bulk}, "")
    return {**rest, "omitted": omitted}


def _still_matters(item: object) -> bool:
    """Of a long job's stops, those that were served make room for those that were not."""
    return not (isinstance(item, dict) and item.get("state") == "succeeded")
