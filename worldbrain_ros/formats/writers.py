"""Saving a world in WorldBrain's own format or as Nav2 GeoJSON."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.building import FloorMap
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.fields import Fields
from worldbrain_ros.formats.graphs import geojson
from worldbrain_ros.formats.spec import default_weights, world_to_spec


def _native(world: World) -> Fields:
    """The spec without the weights that are only lengths, so a place can be moved by hand."""
    spec = world_to_spec(world)
    for edge, metres in zip(spec["edges"], default_weights(world).tolist(), strict=True):
        if edge["w"] == metres:
            del edge["w"]
    return spec


def _json(document: Fields) -> str:
    """One line for each place, edge or feature, which reads and diffs well."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def block(value: object) -> str:
        if value and isinstance(value, list):
            return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
        if value and isinstance(value, dict):
            entries = (f"{encode(key)}: {encode(item)}" for key, item in value.items())
            return "{\n    " + ",\n    ".join(entries) + "\n  }"
        return encode(value)

    members = (f"  {encode(key)}: {block(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(members) + "\n}\n"


def _yaml(document: Fields) -> str:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(
        document, None, dumper, default_flow_style=None, allow_unicode=True, sort_keys=False
    )


_WRITERS: dict[str, Callable[[World], str]] = {
    ".yaml": lambda world: _yaml(_native(world)),
    ".yml": lambda world: _yaml(_native(world)),
    ".json": lambda world: _json(_native(world)),
    ".geojson": lambda world: _json(geojson.write(world)),
}


def writer_for(path: Path) -> Callable[[World], str]:
    """What gives a world's text in the format that the extension of `path` names."""
    if writer := _WRITERS.get(path.suffix.lower()):
        return writer
    problem = "end the name in .yaml or .json for WorldBrain's format, or .geojson for Nav2's."
    raise BrainError(Code.INVALID_ARGUMENT, f"{path}: {problem}")


def save_world(world: World, path: Path) -> None:
    write_file(path, writer_for(path)(_with_maps_relative_to(world, path.parent)).encode())


def _with_maps_relative_to(world: World, folder: Path) -> World:
    if not world.building.maps:
        return world
    start = os.path.realpath(folder)
    maps = tuple(
        FloorMap(each.floor, *(p and os.path.relpath(p, start) for p in (each.map, each.mask)))
        for each in world.building.maps
    )
    return replace(world, building=replace(world.building, maps=maps))


def write_file(path: Path, content: bytes) -> None:
    """Write all of it or nothing, so a full disk cannot destroy the file that was there."""
    if path.exists() and not path.is_file():
        raise BrainError(Code.INVALID_ARGUMENT, f"{path}: is not a file.")
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise BrainError(Code.STORAGE, f"{path}: cannot be written: {error.strerror}.") from None
