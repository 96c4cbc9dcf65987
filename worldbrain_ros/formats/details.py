"""The tags and descriptions in a file. One that cannot be used is noted, and never an error.

They decide no route, and a file may have these keys for a purpose of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.fields import Fields
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.spec import Description, Tags


def with_details(world: World, tags: Fields, descriptions: Fields) -> World:
    """`tags` and `descriptions` are by place, with their values as the file has them."""
    if not (tags or descriptions):
        return world
    notes = Notes()

    def read(given: Fields, what: str, kind: Any, convert: Callable[[Any], Any]) -> dict[int, Any]:
        adapter, values = TypeAdapter(kind), {}
        for name, value in given.items():
            if (place := world.names.find(name)) is None:
                notes.add(f"{what} are ignored where the name is not that of one place", name)
            elif place in values:
                notes.add(f"{what} are ignored in a second entry for the same place", name)
            elif value not in (None, ""):
                try:
                    values[place] = adapter.validate_python(convert(value))
                except ValidationError as error:
                    cause = error.errors()[0]["msg"].partition(", and ")[0].lower()
                    notes.add(f"{what} are ignored where they are not valid ({cause})", name)
        return {place: value for place, value in values.items() if value}

    return replace(
        world,
        tags={p: tuple(some) for p, some in read(tags, "Tags", Tags, _texts).items()},
        descriptions=read(descriptions, "Descriptions", Description, _text),
        notes=(*world.notes, *notes.lines()),
    )


def _text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _texts(value: object) -> list[object]:
    return [_text(item) for item in (value if isinstance(value, list) else [value])]
