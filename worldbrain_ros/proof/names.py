"""The place that a typed name stands for, worked out apart from the planner's own code."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping

from worldbrain_ros.proof.checker import require

_REPLACED = {
    "\u00f8": "o",
    "\u0142": "l",
    "\u0111": "d",
    "\u0127": "h",
    "\u0131": "i",
    "\u2010": "-",
    "\u2013": "-",
    "\u2212": " -",
    "\u2019": "'",
    "_": " ",
}


class PlaceNames:
    """`names` has each place's number under its name and its aliases."""

    def __init__(self, names: Mapping[str, int]) -> None:
        self._names = names
        self._by_form: dict[Callable[[str], str], dict[str, set[int]]] = {}

    def find(self, name: str) -> int:
        if name in self._names:
            return self._names[name]
        places = self._fitting(name, _folded) or self._fitting(name, _loose)
        require(len(places) == 1, f"The order's {name!r} is not the name of one place.")
        return min(places)

    def _fitting(self, name: str, form: Callable[[str], str]) -> set[int]:
        if form not in self._by_form:
            index = self._by_form[form] = {}
            for known, place in self._names.items():
                index.setdefault(form(known), set()).add(place)
        return self._by_form[form].get(form(name), set())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


def _loose(name: str) -> str:
    """Without Latin and Greek accents, or separators other than those between two numbers."""
    text = ""
    for character in unicodedata.normalize("NFD", _folded(name)):
        takes_accents = re.fullmatch("[a-z\u00e6\u03b1-\u03c9]", text[-1:])
        if not (takes_accents and "\u0300" <= character <= "\u036f"):
            text += _REPLACED.get(character, character)
    text = " ".join(unicodedata.normalize("NFC", text).split())
    joined = ""
    for word in re.sub(r"\b-(?=\w| \d)|(?<= )-(?= )", " ", text).split():
        apart = re.search(r"\d [.,]?\d|\d[.,] \d", f"{joined[-2:]} {word[:2]}")
        joined += f" {word}" if apart else word
    return joined
