"""Canonical JSON encoding, and references to large values (blobs).

Canonical JSON has sorted keys, no spaces and only ASCII. Numbers are as Python writes them, which
includes NaN and Infinity.

A blob is a value identified by the SHA-256 of its canonical JSON. A reference to one is a `Ref`,
distinguished from user data by its type, never by its content. It is encoded as {"$blob": digest}.
Any other key "$blob", "$$blob" and so on is escaped with one more "$", which decoding removes.
"""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from collections.abc import Mapping
from typing import Any

_LOOKS_RESERVED = re.compile(r"\$+blob")


class Ref(dict[str, str]):
    """A reference to a blob. A copy made through JSON or dict() is ordinary data."""

    packed: Mapping[str, bytes] = {}  # if newly made: it and the blobs it refers to, compressed
    archive: int | None = None  # if read from an archive: that archive's last record number

    @property
    def digest(self) -> str:
        return self["$blob"]


def quote(text: str) -> str:
    """Text in a form that SQLite holds exactly, even with NULs and lone surrogates."""
    return json.dumps(text)


def dumps(value: Any, *, sort_keys: bool = False) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=sort_keys, default=_plain)


def sha256(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def pack(text: bytes) -> bytes:
    return zlib.compress(text, 1)


def encode(value: Any) -> tuple[bytes, list[Ref]]:
    """Canonical JSON, and the references in it."""
    refs: list[Ref] = []

    def escape(part: Any) -> Any:
        if isinstance(part, Ref):
            refs.append(part)
        elif isinstance(part, Mapping):
            return {f"${k}" if _reserved(k) else k: escape(v) for k, v in part.items()}
        elif isinstance(part, list | tuple):
            return [escape(item) for item in part]
        return part

    text = dumps(value, sort_keys=True)
    if '$blob"' in text:  # Rare, so most large worlds skip the traversal.
        text = dumps(escape(value), sort_keys=True)
    return text.encode(), refs


def decode(text: bytes, archive: int | None = None) -> Any:
    def unescape(part: dict[str, Any]) -> dict[str, Any]:
        if "$blob" in part:
            ref = Ref(part)
            ref.archive = archive
            return ref
        return {key[1:] if _reserved(key) else key: item for key, item in part.items()}

    return json.loads(text, object_hook=unescape if b'$blob"' in text else None)


def _reserved(key: object) -> bool:
    return isinstance(key, str) and _LOOKS_RESERVED.fullmatch(key) is not None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not a JSON value")
