"""Packs the fields of one record, in the layout that `proof.packed` reads."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.recording.words import own_words, words
from worldbrain_ros.store.codec import dumps
from worldbrain_ros.store.forms.convert import dump
from worldbrain_ros.store.journal.journal import Journal

_MOST_INLINE = 24  # items of a list. A blob's rows and indexes cost about as much as these do.


class Packer:
    """Deflate stores once what repeats within a record, and blobs what repeats across records."""

    def __init__(self, journal: Journal, settings: Settings) -> None:
        self.journal, self._settings = journal, settings
        self._order: Order | None = None  # the last one met. Each comes before its plan.
        self._plans: list[tuple[Plan | None, str]] = []
        self._blobs: list[Any] = []

    def refer(self, ref: Any) -> Any:
        """What stands for a blob among the fields."""
        return {"$": _index(self._blobs, ref)}

    def keep(self, value: Any, key: Hashable | None = None) -> Any:
        return self.refer(self.journal.keep(value, key=key))

    def keep_large(self, value: Any) -> Any:
        """For `dump`: makes a blob of each plan and each long list."""
        if isinstance(value, Order):
            self._order = value
        elif isinstance(value, Plan):
            return {"$plan": _index(self._plans, (value, own_words(self._order, value)))}
        elif isinstance(value, tuple) and len(value) > _MOST_INLINE:
            return self.keep(lambda: dump(value), value)
        return None

    def pack(self, fields: dict[str, Any]) -> list[Any]:
        plans = self._plans or [(None, "")]
        deflater = zlib.compressobj(
            9, wbits=-zlib.MAX_WBITS, zdict=(words() + plans[0][1]).encode()
        )
        text = deflater.compress(dumps(fields).encode()) + deflater.flush()
        sets = [self._keep_set(*each) for each in plans]
        return [base64.b64encode(text).decode(), sets, self._blobs]

    def _keep_set(self, plan: Plan | None, own: str) -> Any:
        """With the plan go the settings and the words, so most records need one reference."""
        journal, settings = self.journal, self._settings

        def value() -> dict[str, Any]:
            return {
                "plan": dump(plan),
                "settings": journal.keep(lambda: settings.model_dump(mode="json"), key=settings),
                "words": [journal.keep(words(), key=words), own],
            }

        # The journal caches keys, and a certificate can take megabytes.
        return journal.keep(value, key=(settings, own, plan and replace(plan, certificate=None)))


def _index(items: list[Any], item: Any) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)
