"""Turning what someone typed into a place."""

from __future__ import annotations

import heapq
import unicodedata
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise

from worldbrain_ros.core.errors import BrainError, Code

_MOST_COMPARED = 5000  # A larger world is narrowed down by prefix first.
_MOST_CHARACTERS = 256  # of each name, which folding can lengthen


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
        """The names that share the most letters and pairs of letters with it."""
        wanted = fold(name)[:_MOST_CHARACTERS]
        pieces = _pieces(wanted)

        def sharing(length: int) -> list[str]:
            prefix = wanted[:length]
            return list(islice((c for c in self._loose if c.startswith(prefix)), _MOST_COMPARED))

        def likeness(candidate: str) -> float:
            theirs = _pieces(candidate[:_MOST_CHARACTERS])
            return len(pieces & theirs) / (len(pieces) + len(theirs))

        length = bisect_left(
            range(len(wanted)), True, key=lambda n: len(sharing(n)) < _MOST_COMPARED
        )
        close = heapq.nlargest(3, sharing(length) or sharing(length - 1), key=likeness)
        return list(dict.fromkeys(self._places[self._loose[c][0]] for c in close))


def _pieces(name: str) -> set[object]:
    return {*name, *pairwise(f" {name} ")}
