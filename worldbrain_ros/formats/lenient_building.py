"""A building from a file that need not follow our rules. What cannot be used is noted."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.building import MOST, BuildingSpec, Ground, anchored, with_building
from worldbrain_ros.formats.fields import Fields, located
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.spec import validated


def with_usable_building(world: World, given: Fields, folder: Path) -> World:
    """`given` has the keys of a `BuildingSpec`, with paths relative to `folder`."""
    if not any(given.values()):
        return world
    ground, notes = Ground(world), Notes()
    usable: Fields = {}
    for key, entries in given.items():
        by_name = isinstance(entries, dict)
        kept: dict[str | int, Any] = {}
        for name, entry in entries.items() if by_name else enumerate(entries):
            if len(kept) == MOST[key]:
                cause = f"past the limit of {MOST[key]:,}"
            elif not (cause := _fault(ground, key, name, entry)):
                kept[name] = entry
                continue
            notes.unusable(key, str(name) if by_name else _subject(entry), cause)
        usable[key] = kept if by_name else list(kept.values())
    spec = validated(BuildingSpec, usable)
    spec.find_maps_in(folder)
    return replace(with_building(world, spec), notes=(*world.notes, *notes.lines()))


def _fault(ground: Ground, key: str, name: str | int, entry: Any) -> str:
    alone, step = ({name: entry}, name) if isinstance(name, str) else ([entry], 0)
    try:
        anchored(ground, validated(BuildingSpec, {key: alone}))
    except BrainError as error:
        return error.message.removeprefix(located((key, step))).lstrip(".: ")
    return ""


def _subject(entry: Fields) -> str:
    lane = "→".join(str(entry[end]) for end in ("from", "at", "to") if end in entry)
    return f"{entry['name']} at {lane}" if "name" in entry else lane
