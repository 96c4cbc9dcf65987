"""Turning what someone typed into a place."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Ints
from worldbrain_ros.core.world.word_index import Match, Matches, WordIndex

MOST_CANDIDATES = 8
_SHOWN = 80  # characters of a description, in a refusal

# Only on Latin and Greek letters. In other scripts a mark makes another letter or word.
_ACCENTS = re.compile("(?<=[a-z\u00e6\u03b1-\u03c9])[\u0300-\u036f]+")
# Letters that Unicode does not decompose, then the hyphen, the en dash and the apostrophe.
_PLAIN = str.maketrans("\u00f8\u0142\u0111\u0127\u0131\u2010\u2013\u2019", "oldhi--'")
# Between two words. Any other may be a minus sign.
_HYPHEN = re.compile(r"-(?:(?<=\w-)(?=\w| \d)|(?<= -)(?= ))")
_BEFORE_NUMBER = re.compile(r"(?<=[^\W_]) ?[-\u2010\u2013] ?(?=\d)")
# Any but one that keeps two numbers apart.
_SPACE = re.compile(r" (?!(?<=\d )[.,]?\d|(?<=\d[.,] )\d|(?<=\d [.,] )\d)")
# A number without its leading zeros, or a run of anything but digits and punctuation.
_WORD = re.compile(r"(?:0+(?=\d))?(-?\d+(?:\.\d+)*|[^\d\x00-@\[-`{-~\u2010-\u205e\u3001\u3002]+)")


def fold(name: str) -> str:
    """The form in which names that differ only in case, outer spaces or Unicode form are equal."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


def loose(name: str) -> str:
    """Like `fold`, and without accents or what separates words. Numbers stay as they are."""
    return _SPACE.sub("", " ".join(_spaced(name).split()))


def _spaced(name: str) -> str:
    """Folded, without accents, and with spaces for underscores and hyphens."""
    if name.isascii():
        text = name.lower()
    else:
        text = _ACCENTS.sub("", unicodedata.normalize("NFD", fold(name)).translate(_PLAIN))
        text = unicodedata.normalize("NFC", text).replace("\u2212", " -")
    text = text.replace("_", " ")
    return _HYPHEN.sub(" ", " ".join(text.split())) if "-" in text else text


def _words(text: str) -> list[str]:
    return _WORD.findall(_spaced(text))


def listing(names: Sequence[str], most: int = 8) -> str:
    """Names for a sentence, cut short when there are many."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


class UnknownPlace(BrainError):  # noqa: N818
    """A name fits no place, or several. `candidates` are the places that it may have meant."""

    def __init__(self, message: str, candidates: list[str]) -> None:
        super().__init__(Code.UNKNOWN_PLACE, message)
        self.candidates = candidates


class _FormIndex:
    """Places by one form of their names."""

    def __init__(self, form: Callable[[str], str], names: Iterable[tuple[str, int]]) -> None:
        self._form = form
        self._first: dict[str, int] = {}
        self._shared: dict[str, set[int]] = {}
        for name, place in names:
            if (first := self._first.setdefault(key := form(name), place)) != place:
                self._shared.setdefault(key, {first}).add(place)

    def get(self, name: str) -> list[int]:
        if not (key := self._form(name)) or key not in self._first:
            return []
        return sorted(self._shared.get(key, [self._first[key]]))


class Names:
    """Finds a place by its name or an alias: as written, else by `fold`, else by `loose`.

    The first of these that fits any place decides, and it must fit only one. Tags and descriptions
    only suggest places.
    """

    def __init__(
        self,
        places: Sequence[str],
        aliases: Mapping[str, int],
        tags: Mapping[int, Sequence[str]] | None = None,
        descriptions: Mapping[int, str] | None = None,
    ) -> None:
        self._places, self._aliases = places, aliases
        self._tags, self._descriptions = tags or {}, descriptions or {}
        self.exact = {name: index for index, name in enumerate(places)}

    def _every_name(self) -> Iterator[tuple[str, int]]:
        return chain(self.exact.items(), self._aliases.items())

    @cached_property
    def _folded(self) -> _FormIndex:
        return _FormIndex(fold, self._every_name())

    @cached_property
    def _loose(self) -> _FormIndex:
        return _FormIndex(loose, self._every_name())

    @cached_property
    def _word_index(self) -> WordIndex:
        texts = chain(
            ((p, Match.PART_OF_NAME, _words(name)) for name, p in self._every_name()),
            ((p, Match.TAG, _words(tag)) for p, tags in self._tags.items() for tag in tags),
            ((p, Match.DESCRIPTION, _words(text)) for p, text in self._descriptions.items()),
        )
        return WordIndex(len(self._places), texts)

    def fitting(self, name: str, *, loosely: bool = True) -> list[int]:
        """The places that a name fits. It is the name of one only if it fits no other."""
        if (place := self.exact.get(name, self._aliases.get(name))) is not None:
            return [place]
        if (places := self._folded.get(name)) or not loosely:
            return places
        places = self._loose.get(name)
        # "level-1" may mean "level -1" too.
        negative = self._loose.get(_BEFORE_NUMBER.sub(" -", fold(name))) if places else []
        return sorted({*places, *negative})

    def find(self, name: str, *, loosely: bool = True) -> int | None:
        places = self.fitting(name, loosely=loosely)
        return places[0] if len(places) == 1 else None

    def canonical(self, name: str) -> str:
        """The place's own name. One that `find` misses comes back as it was given."""
        index = self.find(name)
        return name if index is None else self._places[index]

    def resolve(self, name: str, field: str) -> int:
        """Like `find`, but a miss raises `UnknownPlace`, which names `field` and the candidates."""
        if len(places := self.fitting(name)) == 1:
            return places[0]
        candidates = self.candidates(name)
        if places:
            problem = f"could be any of {listing([self._places[p] for p in places])}"
        elif candidates:
            kinds = self.search(name).kind
            shown = [each + self._why(self.exact[each], kinds) for each in candidates]
            problem = f"is not a place in this world. Nearest names: {listing(shown)}"
        else:
            problem = "is not a place in this world, and no name is like it"
        raise UnknownPlace(f"{field}: {name!r} {problem}.", candidates)

    def _why(self, place: int, kinds: Ints) -> str:
        """What makes a place a candidate, if its name does not."""
        if kinds[place] == Match.TAG:
            return f" (tagged {listing(self._tags[place])})"
        if kinds[place] == Match.DESCRIPTION:
            return f" (described as {self._descriptions[place][:_SHOWN]!r})"
        return ""

    def candidates(self, name: str) -> list[str]:
        """The places that a name fits, else those that are like it, best first."""
        if not (places := self.fitting(name)):
            score = self.search(name).score
            found = np.flatnonzero(score)
            places = found[np.argsort(-score[found], kind="stable")][:MOST_CANDIDATES].tolist()
        return [self._places[place] for place in places[:MOST_CANDIDATES]]

    def search(self, query: str) -> Matches:
        """How well each place matches some words. Those that they name score highest."""
        matches, places = self._word_index.search(_words(query)), self.fitting(query)
        matches.score[places] = np.inf
        matches.kind[places] = Match.EXACT if len(places) == 1 else Match.AMBIGUOUS
        return matches
