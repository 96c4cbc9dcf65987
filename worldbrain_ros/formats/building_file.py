"""A file that adds to a world's building, for a world whose own file cannot be edited."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import Names, listing
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.building import BuildingSpec, building_to_spec, with_building
from worldbrain_ros.formats.document import read_document
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.graphs.keys import refuse_misspellings
from worldbrain_ros.formats.graphs.native_building import BY_NAME, KEYS, BuildingReader
from worldbrain_ros.formats.spec import validated

_Entry = TypeVar("_Entry")
_POSITION = {"doors": ("line", "edges"), "lifts": ("stops",)}


def with_building_file(world: World, path: str) -> World:
    """Merge the file over the world's building. Only a new lift, or `join: true`, adds edges.

    Any fault raises a `BrainError` that names the file, the place in it and the cause.
    """
    file, notes = Path(os.path.expanduser(path)), Notes()  # noqa: PTH111  (as in load_world)
    try:
        reader = BuildingReader(notes, strict=True)
        reader.read(_document(file))
        own = building_to_spec(world)
        # The file's lists come first, so that an error has their own indices.
        merged = {
            key: _merged(key, own.get(key, {}), new) if key in BY_NAME else new + own.get(key, [])
            for key, new in reader.spec.items()
        }
        spec = validated(BuildingSpec, merged)
        spec.find_maps_in(file.parent)
        result = with_building(world, spec)
    except BrainError as error:
        raise invalid(str(file), error.message) from None
    building = replace(
        result.building,
        speed_limits=_own_first(result.building.speed_limits, len(own.get("speed_limits", ()))),
        operations=_own_first(result.building.operations, len(own.get("operations", ()))),
    )
    return replace(result, building=building, notes=(*world.notes, *notes.lines()))


def _own_first(entries: tuple[_Entry, ...], own: int) -> tuple[_Entry, ...]:
    added = len(entries) - own
    return entries[added:] + entries[:added]


def _document(file: Path) -> Fields:
    document = fields.optional_record(read_document(file), "")
    refuse_misspellings(document, KEYS, "")
    for key in document:
        if key not in KEYS:
            raise invalid("", f"the key {shown(key)} is not known. The keys are {listing(KEYS)}.")
    return document


def _merged(key: str, own: Fields, new: Fields) -> Fields:
    merged = {name: {**e, "join": False} if key == "lifts" else e for name, e in own.items()}
    for name, entry in new.items():
        if name not in own and key in _POSITION and not entry.keys() & _POSITION[key]:
            nearest = Names(list(own), {}).candidates(name) or list(own)
            hint = f"Nearest names: {listing(nearest)}" if own else f"It has no {key}"
            problem = (
                f"is not in this world. {hint}. A new one needs {' or '.join(_POSITION[key])}."
            )
            raise invalid(located((key, name)), problem)
        # A door is worked either `by` someone or by the operator's actions.
        replaced = ("open", "close") if "by" in entry else ("by",) if "open" in entry else ()
        merged[name] = {k: v for k, v in merged.get(name, {}).items() if k not in replaced} | entry
    return merged
