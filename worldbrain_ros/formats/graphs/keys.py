"""Keys that are not known. One is refused if it looks like a slip, and otherwise noted."""

from __future__ import annotations

import difflib
import re
from functools import lru_cache

from worldbrain_ros.core.world.names import fold
from worldbrain_ros.formats.fields import Fields, invalid, shown
from worldbrain_ros.formats.graphs.draft import Keys, Notes

_SYNONYMS = {
    "keepout": ("keepoutzones", "keepoutplaces", "nogo", "nogozones", "forbidden", "avoid", "hard"),
    "coord": ("coordinates", "positions"),
    "docks": ("charger", "chargers"),
    "nodes": ("places",),
    "frame": ("frameid",),
    "w": ("weight", "cost"),
    "both": ("bidirectional", "twoway", "bothways", "undirected"),
    "radius": ("r",),
    "lifts": ("elevator", "elevators"),
    "max_speed": ("speed", "speedlimit"),
}


@lru_cache(maxsize=256)
def intended_key(key: str, known: tuple[str, ...]) -> str | None:
    """The known key of which `key` seems to be a misspelling."""
    bare = re.sub(r"[\W_]", "", fold(key))
    for wanted in known:
        if bare in _SYNONYMS.get(wanted, ()):
            return wanted
    if "keepout" in known and "keepout" in bare:
        return "keepout"
    close = difflib.get_close_matches(bare, known, n=1, cutoff=0.75)
    return close[0] if close and close[0] not in ("notes", "version") else None


def refuse_misspellings(holder: Fields, known: tuple[str, ...], where: str) -> None:
    for key in holder:
        wanted = None if key in known else intended_key(key[:60], known)
        # A similar key is allowed if the real one is present too, unless it resembles `keepout`.
        if wanted and (wanted not in holder or wanted == "keepout"):
            problem = f"the key {shown(key)} is not known. Did you mean {wanted!r}?"
            raise invalid(where, f"{problem} If not, give it a name less like that one.")


def known_keys(holder: Fields, known: Keys, where: str, notes: Notes) -> Fields:
    if holder.keys() <= known.keys():
        return holder
    refuse_misspellings(holder, tuple(known), where)
    for key, value in holder.items():
        if value is None and key.isdecimal():  # YAML reads {w: 2,5} as {w: 2, 5: null}
            raise invalid(where, f"the key {shown(key)} has no value. Is that a decimal comma?")
    notes.review(holder, known, where)
    return {key: value for key, value in holder.items() if key in known}
