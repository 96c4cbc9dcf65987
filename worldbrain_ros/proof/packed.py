"""Unpacks a version 3 record, whose data has `[TEXT, SETS, BLOBS]` under one of `KEYS`.

TEXT is the record's fields as JSON, compressed with raw deflate, in base64. Each of SETS is a blob
with a `plan` or null, the `settings`, and `words`. The first has the settings that count, and its
words, joined, are deflate's preset dictionary. In the JSON, `{"$plan": N}` stands for the plan of
SETS[N] and `{"$": N}` for BLOBS[N], so every blob that a record needs is named outside TEXT.
"""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable
from itertools import count
from typing import Any

from worldbrain_ros.proof.checker import Json

KEYS = ("turn", "decision", "job_turn", "job_plan")
PLAN_KINDS = ("decision", "job_plan")
"""The kinds of record that hold a plan or a refusal."""

# These keep a forged record from filling the memory.
_MOST_BYTES = 16 << 20
_MOST_STAND_INS = 256


def unpack(data: Json, resolve: Callable[[Any], Any]) -> dict[str, Any]:
    """The data with its fields spelled out. BLOBS stay references."""
    key = next((key for key in KEYS if key in data), "decision")
    text, sets, blobs = data[key]
    sets, used = resolve(sets), count()

    def fill(part: dict[str, Any]) -> Any:
        if "$" not in part and "$plan" not in part:
            return part
        if next(used) >= _MOST_STAND_INS:
            raise ValueError("it refers to too many blobs")
        return blobs[part["$"]] if "$" in part else sets[part["$plan"]]["plan"]

    inflater = zlib.decompressobj(-zlib.MAX_WBITS, "".join(sets[0]["words"]).encode())
    fields = json.loads(inflater.decompress(base64.b64decode(text), _MOST_BYTES), object_hook=fill)
    settings = {"settings": sets[0]["settings"]}
    if key in ("turn", "job_turn"):
        return {**data, key: fields | settings}
    if key == "job_plan":
        return {**data, key: fields | {"situation": fields["situation"] | settings}}
    inner = {key: fields[key] for key in ("order", "decision", "certificate")}
    return {**data, **inner, "situation": fields["situation"] | settings}
