"""Loading a world from a file in any format that is supported."""

from __future__ import annotations

import gc
import os
import pkgutil
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats.details import with_details
from worldbrain_ros.formats.document import read_document
from worldbrain_ros.formats.fields import Fields, invalid, shown
from worldbrain_ros.formats.graphs import native, rmf_building, tmap2
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.lenient_building import with_usable_building
from worldbrain_ros.formats.map_server import is_image
from worldbrain_ros.formats.places.source import entries, is_spreadsheet, read_source
from worldbrain_ros.formats.spec import parse_spec, world_from_spec

GRAPH_FORMATS = {
    "features": ("geojson", "Nav2 GeoJSON"),
    "layouts": ("lif", "LIF"),
    "levels": ("rmf", "Open-RMF nav graphs and buildings"),
}
"""By the top-level key that identifies each: its module in `formats.graphs`, and its name.

The module's `read` turns a parsed file into WorldBrain's own format. That format and tmap2 are not
listed, since both have the key `nodes`.
"""
_NAMES = ", ".join(name for _, name in GRAPH_FORMATS.values())
_FORMATS = f"WorldBrain reads its own format, {_NAMES} and tmap2."
_IMAGE = (
    "is an image, not a route graph. To build a graph from a map, run "
    "`worldbrain world from-map` on the map's YAML file."
)


def load_world(path: str | os.PathLike[str]) -> World:
    """Read a world, recognising its format by its content.

    Any fault raises a `BrainError` that names the file, the place in it and the cause.
    """
    path = Path(os.path.expanduser(path))  # noqa: PTH111  (Path's raises on an unknown user)
    try:
        with _without_gc():
            return world_as_read(_read_spec(path), path)
    except BrainError as error:
        problem = _IMAGE if is_image(path) else error.message
    except MemoryError:
        problem = "is too large for the memory that is free."
    raise invalid(str(path), problem)


def world_as_read(data: Fields, path: Path) -> World:
    """The world from what a reader made of that file. It empties `data`, to free its memory."""
    details = data.pop("tags", {}), data.pop("description", {})
    building = data.pop("building", {})
    spec = parse_spec(data)
    spec.find_maps_in(path.parent)
    data.clear()
    world = world_from_spec(spec, path.stem.removesuffix(".tmap2"))
    return with_details(with_usable_building(world, building, path.parent), *details)


@contextmanager
def _without_gc() -> Iterator[None]:
    """A document has no cycles, and looking for them would double the time a large one takes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def file_and_graph(path: Path) -> tuple[Path, str]:
    """`site.building.yaml#2` is graph 2 of that file, unless a file has that very name."""
    chosen = re.fullmatch(r"(.+)#([0-9]{1,9})", str(path))
    return (Path(chosen[1]), chosen[2]) if chosen and not os.path.lexists(path) else (path, "")


def _read_spec(path: Path) -> Fields:
    try:
        return _read_graph(path)
    except BrainError:
        if not _lists_places(path):
            raise
    raise invalid(
        "",
        "is a list of places, not a route graph. To join them into one, run `worldbrain world "
        f"from-places {shlex.quote(str(path))} --map MAP --robot-radius R`.",
    )


def _lists_places(path: Path) -> bool:
    """Whether `from-places` finds a place in it, even one that it would then refuse."""
    if is_spreadsheet(path):
        return os.path.isfile(path)  # noqa: PTH113 (Path's raises on a name that is too long)
    try:
        source = read_source(path)
        return not is_graph_or_map(source) and any(entries(source, Notes()))
    except BrainError:
        return False


def is_graph_or_map(document: object) -> bool:
    """Whether a parsed file is one of those, or goes with one, so its positions are no list."""
    if not isinstance(document, dict):
        return _is_tmap(document)
    nodes = document.get("nodes")
    only_names = isinstance(nodes, list) and not any(isinstance(node, dict) for node in nodes)
    keys = {*GRAPH_FORMATS, "edges", "orderId", "rmf_fleet", "image"}
    return only_names or _is_tmap(nodes) or not keys.isdisjoint(document)


def _read_graph(path: Path) -> Fields:
    path, graph = file_and_graph(path)
    document = read_document(path)
    if document is None:
        raise invalid("", "is empty.")
    if _is_tmap(document):
        document = {"nodes": document}  # the first version of that format is a bare list
    if not isinstance(document, dict):
        raise invalid(
            "", f"is not a world: expected an object, found {shown(document)}. {_FORMATS}"
        )
    if problem := _wrong_kind_of_file(document, shlex.quote(str(path))):
        raise invalid("", problem)
    if graph and not ("levels" in document and rmf_building.is_building(document)):
        raise invalid("", f"only an Open-RMF building has graphs to choose from. Remove #{graph}.")
    return _reader(document)({**document, "graph_idx": graph} if graph else document)


def _is_tmap(nodes: object) -> bool:
    first = nodes[0] if isinstance(nodes, list) and nodes else None
    return isinstance(first, dict) and ("node" in first or "meta" in first)


def _reader(document: Fields) -> Callable[[Fields], Fields]:
    if _is_tmap(document.get("nodes")):
        return tmap2.read
    if "nodes" not in document:
        for key, (module, _) in GRAPH_FORMATS.items():
            if key in document:
                name = f"worldbrain_ros.formats.graphs.{module}:read"
                reader: Callable[[Fields], Fields] = pkgutil.resolve_name(name)
                return reader
        if "edges" not in document:
            keys = listing([shown(key) for key in islice(document, 9)]) or "none"
            raise invalid("", f"is not a world: it has no `nodes`. Its keys: {keys}. {_FORMATS}")
    return native.read


def _wrong_kind_of_file(document: Fields, path: str) -> str | None:
    """The message for a file that belongs to a route graph's toolchain, but is not the graph."""
    if "orderId" in document:
        return "is a VDA 5050 order, not a layout. Give the LIF file of the site."
    if "nodes" in document:
        return None
    if "image" in document and "resolution" in document:
        return (
            "is a map_server map, not a route graph. To build a graph from it, run "
            f"`worldbrain world from-map {path} --robot-radius R`."
        )
    if "rmf_fleet" in document:
        return (
            "is an Open-RMF fleet configuration. Give the fleet's graph, such as nav_graphs/0.yaml."
        )
    if any(isinstance(value, dict) and "ros__parameters" in value for value in document.values()):
        return "is a ROS parameter file. Give the route graph that it names instead."
    return None
