"""Searching places by the words of their names, tags and descriptions."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from enum import IntEnum
from itertools import islice

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints

_MOST_WORDS = 12  # of a query; the rest are ignored
_MOST_COMPARED = 5000  # for typos. A larger vocabulary is narrowed down by prefix first.
_LEAST_RATIO = 0.66  # one wrong letter in three
_PLURAL, _PART, _TYPO = 0.95, 0.7, 0.7  # a word's score, where the word itself has 1
_ENDINGS = (("", "s"), ("", "es"), ("y", "ies"))
_FILLERS = frozenset(
    ("an", "and", "are", "at", "for", "in", "is", "of", "the", "to", "where", "with")
)


class Match(IntEnum):
    """How a query matches a place, best first."""

    EXACT = 0  # It names this place and no other.
    AMBIGUOUS = 1  # It fits the names of several.
    PART_OF_NAME = 2
    TAG = 3
    DESCRIPTION = 4
    SIMILAR = 5  # A word is missing, or only resembles one of the place's.


_WEIGHTS = np.array([1, 1, 1, 0.9, 0.7])  # of a word, by where it stands


@dataclass(frozen=True, eq=False)
class Matches:
    """For each place of a world: its score, which is 0 if it does not match, and its `Match`."""

    score: Floats
    kind: Ints


class WordIndex:
    """Built from each text's place, kind and words."""

    def __init__(self, places: int, texts: Iterable[tuple[int, Match, Sequence[str]]]) -> None:
        self._count = places
        self._ids: dict[str, int] = {}
        ids, rows, found = self._ids, array("i"), array("i")
        for place, kind, words in texts:
            rows.extend((place, kind, len(words)))
            found.extend([ids.setdefault(word, len(ids)) for word in words])
        table = np.asarray(rows).reshape(-1, 3)
        # One entry for each word of each text.
        self._place, self._kind, length = (np.repeat(column, table[:, 2]) for column in table.T)
        self._word, self._alone = np.asarray(found), length == 1
        self._spelt = [word for word in ids if not _is_number(word)]

    def search(self, words: Sequence[str]) -> Matches:
        """A place scores its best match for each word, and needs over half the top score."""
        words = list(dict.fromkeys([w for w in words if w not in _FILLERS] or words))[:_MOST_WORDS]
        score, worst = np.zeros(self._count), np.zeros(self._count, dtype=np.int32)
        alike = np.full(self._count, all(map(_is_number, words)))
        for word in words:
            likeness = self._likeness(word)
            hits = np.flatnonzero((likeness > 0)[self._word])
            places, kinds, values = self._place[hits], self._kind[hits], likeness[self._word[hits]]
            best, kind = np.zeros(self._count), np.full(self._count, Match.SIMILAR, dtype=np.int32)
            np.maximum.at(best, places, values * _WEIGHTS[kinds])
            np.minimum.at(kind, places[values >= _PLURAL], kinds[values >= _PLURAL])
            score, worst = score + best, np.maximum(worst, kind)
            # "node 2" is like "2", but "kitchen 2" is not like "aisle 2".
            alike[places[self._alone[hits]] if _is_number(word) else places] = True
        score *= alike
        return Matches(score * (score > score.max(initial=0) / 2), worst)

    def _likeness(self, word: str) -> Floats:
        """How like `word` each word of the index is, from 0 to 1. A number is like no other."""
        like: dict[str, float] = {}
        if not _is_number(word):
            near = self._spelt
            if len(near) > _MOST_COMPARED:
                near = list(islice((w for w in near if w[:2] == word[:2]), _MOST_COMPARED))
            for other in get_close_matches(word, near, 20, _LEAST_RATIO):
                like[other] = _TYPO * SequenceMatcher(None, other, word).ratio()
            if len(word) > 2 or not word.isascii():
                like |= {other: _PART for other in self._spelt if word in other}
                like |= dict.fromkeys(_singular_and_plural(word), _PLURAL)
        like[word] = 1
        likeness = np.zeros(len(self._ids))
        for other, value in like.items():
            if other in self._ids:
                likeness[self._ids[other]] = value
        return likeness


def _is_number(word: str) -> bool:
    return word[-1].isdecimal()


def _singular_and_plural(word: str) -> list[str]:
    endings = (*_ENDINGS, *(pair[::-1] for pair in _ENDINGS))
    forms = (word.removesuffix(old) + new for old, new in endings if word.endswith(old))
    return [form for form in forms if len(form) > 2]
