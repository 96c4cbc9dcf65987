"""Turning what someone typed into a place."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property

from worldbrain_ros.core.errors import BrainError, Code

_MOST_COMPARED = 5000  # difflib is slow, so a huge world is narrowed down by prefix first


def fold(name: str) -> str:
    """The form in which names that differ only in case, outer spaces or Unicode form are equal."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


def listing(names: Sequence[str], most: int = 8) -> str:
    """Names for a sentence, cut short when there are many."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


class Names:
    """Finds a place by its exact name, else by an alias or a loose form that is unique."""

    def __init__(self, places: Sequence[str], aliases: Mapping[str, int]) -> None:
        self._places = places
        self._aliases = aliases
        self.exact = {name: index for index, name in enumerate(places)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        loose: dict[str, list[int]] = {}
        for name, index in (*self.exact.items(), *self._aliases.items()):
            if index not in (matches := loose.setdefault(fold(name), [])):
                matches.append(index)
        return loose

    def find(self, name: str) -> int | None:
        index = self.exact.get(name, self._aliases.get(name))
        if index is not None:
            return index
        matches = self._loose.get(fold(name), [])
        return matches[0] if len(matches) == 1 else None

    def canonical(self, name: str) -> str:
        """The place's own name. One that `find` misses comes back as it was given."""
        index = self.find(name)
        return name if index is None else self._places[index]

    def resolve(self, name: str, field: str) -> int:
        """Like `find`, but a miss is an error that names `field` and the nearest names."""
        index = self.find(name)
        if index is not None:
            return index
        if matches := self._loose.get(fold(name)):
            problem = f"could be any of {listing([self._places[i] for i in matches])}"
        else:
            problem = f"is not a place in this world. Nearest names: {listing(self.nearest(name))}"
        raise BrainError(Code.UNKNOWN_PLACE, f"{field}: {name!r} {problem}.")

    def nearest(self, name: str) -> list[str]:
        wanted = fold(name)
        candidates = list(self._loose)
        for length in range(1, len(wanted) + 1):
            if len(candidates) <= _MOST_COMPARED:
                break
            candidates = [c for c in candidates if c.startswith(wanted[:length])] or candidates
        close = difflib.get_close_matches(wanted, candidates[:_MOST_COMPARED], n=3, cutoff=0)
        return list(dict.fromkeys(self._places[self._loose[c][0]] for c in close))
