"""The map's slow layers: the graph, and the occupancy grid."""

from __future__ import annotations

import base64
import io
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.maps.grid import UNKNOWN, Grid
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.map_server import load_map
from worldbrain_ros.operations.handlers.console.floors import (
    DrawnBuilding,
    OnFloorRequest,
    drawn_building,
    lies_on,
)
from worldbrain_ros.operations.handlers.worlds import ActionInfo, InfoRequest, world_info
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.world_store import ActiveWorld

MOST_PLACES, MOST_EDGES = 50_000, 200_000
_MOST_PIXELS = 2048  # along a side
_FAINT = 40  # the alpha of unknown cells


class WorldLayer(DrawnBuilding):
    name: str
    floor: str
    places: Annotated[
        list[list[str | float | None]], Field(description="[name, x, y], null without a position.")
    ]
    edges: Annotated[list[list[int]], Field(description="Indices into places. Each pair once.")]
    docks: list[int]
    keepouts: Annotated[list[list[float]], Field(description="[x, y, radius].")]
    elsewhere: Annotated[
        list[list[str]], Field(description="The places on other floors, as [name, floor].")
    ]
    has_dock: Annotated[bool, Field(description="On any floor.")]
    actions: list[ActionInfo]
    note: str


def world_layer(request: OnFloorRequest, active: ActiveWorld, setup: JobSetup) -> WorldLayer:
    """The places, edges, docks, keep-outs, doors, lifts and slow lanes of one floor."""
    world = active.world
    floor = request.floor_in(world, active.floor)
    here, others = np.flatnonzero(on_it := world.on_floor(floor)), np.flatnonzero(~on_it)
    shown, index = here[:MOST_PLACES], np.full(len(world.places), -1)
    index[shown] = np.arange(len(shown))
    pairs = unordered_pairs(index[world.src], index[world.dst])
    notes = [active.notice]
    if len(here) > MOST_PLACES or len(pairs) > MOST_EDGES:
        notes.append(f"The map shows only the first {MOST_PLACES} places and {MOST_EDGES} edges.")
    return {
        "name": world.name,
        "floor": floor,
        "places": [
            [name, x, y] if x == x else [name, None, None]  # noqa: PLR0124 - NaN
            for name, (x, y) in zip(world.named(shown), points(world.xy[shown]), strict=True)
        ],
        "edges": pairs[:MOST_EDGES].tolist(),
        "docks": [int(index[dock]) for dock in world.docks if index[dock] >= 0],
        "keepouts": [
            [*keepout.at, keepout.radius or 0.0]
            for keepout in active.keepouts
            if keepout.at and lies_on(floor, keepout.floor)
        ],
        **drawn_building(active, floor),
        "elsewhere": [[world.places[p], world.floor(p)] for p in others[:MOST_PLACES].tolist()],
        "has_dock": bool(world.docks),
        "actions": world_info(InfoRequest(offset=0, limit=1), active, setup)["actions"],
        "note": " ".join(filter(None, notes)),
    }


def unordered_pairs(starts: Ints, ends: Ints) -> Ints:
    """Each pair once, whichever way round. Loops and negative indices are left out."""
    low, high = np.minimum(starts, ends).astype(np.int64), np.maximum(starts, ends)
    keys = np.unique(((low << 32) + high)[(low >= 0) & (low != high)])
    return np.column_stack((keys >> 32, keys & 0xFFFFFFFF)).astype(np.int32)


def points(xy: Floats) -> list[list[float]]:
    """To the millimetre."""
    return list(np.round(xy, 3).tolist())


def positions(world: World, names: list[str]) -> list[list[float]]:
    """Of those of the places that this world has, with a position."""
    index = world.names.exact
    xy = world.xy[[index[name] for name in names if name in index]]
    return points(xy[~np.isnan(xy[:, 0])])


class GridLayer(TypedDict):
    png: Annotated[
        str | None,
        Field(description="Base64. Occupied is opaque, unknown faint and free transparent."),
    ]
    corners: Annotated[list[list[float]], Field(description="Bottom left, then top right.")]
    note: Annotated[str, Field(description="Why the floor's map file is not shown.")]


def grid_layer(request: OnFloorRequest, sensors: SensorState) -> GridLayer:
    """A floor's grid as a picture that is upright in the world's frame. Null without a grid.

    On the robot's floor that is the live occupancy grid. Otherwise it is the floor's map file.
    """
    around = sensors.surroundings
    world, grid = around.active.world, around.obstacles.grids.get("occupancy")
    floor, note = request.floor_in(world, around.active.floor), ""
    if floor == around.active.floor and grid is not None and grid.cells.size:
        return _live_picture(grid)
    if files := world.building.map_of(floor):
        try:
            return _file_picture(files.map, Path(files.map).stat().st_mtime_ns)
        except (BrainError, OSError, ValueError):
            note = f"The map file of {floor} cannot be read."
    return {"png": None, "corners": [[0.0, 0.0], [0.0, 0.0]], "note": note}


@lru_cache(maxsize=1)  # Every open page asks for the same one.
def _live_picture(grid: Grid) -> GridLayer:
    return _picture(grid)


@lru_cache(maxsize=16)
def _file_picture(path: str, _modified: int) -> GridLayer:
    return _picture(load_map(path))


def _picture(grid: Grid) -> GridLayer:
    from PIL import Image

    alpha = np.full(256, 255, dtype=np.uint8)  # by a cell's byte
    alpha[:101], alpha[128:] = np.linspace(0, 255, 101), _FAINT
    step = -(-max(grid.cells.shape) // _MOST_PIXELS)
    cells = alpha[_coarser(grid, step).view(np.uint8)]
    grid = Grid(cells.view(np.int8), grid.resolution * step, grid.origin)

    height, width = cells.shape
    outline = grid.to_world(np.array([(0.0, 0.0), (width, 0), (0, height), (width, height)]))
    low, high, side = outline.min(axis=0), outline.max(axis=0), grid.resolution
    # The cells under the picture's top left corner, one pixel to its right and one below it.
    at, right, below = grid.to_cells((low[0], high[1]) + side * np.array([(0, 0), (1, 0), (0, -1)]))
    affine = np.column_stack((right - at, below - at, at)).ravel().tolist()
    columns, rows = np.maximum(np.round((high - low) / side), 1).astype(int).tolist()
    opacity = Image.fromarray(cells).transform((columns, rows), Image.AFFINE, affine)  # type: ignore[attr-defined]
    picture = Image.merge("LA", (Image.new("L", opacity.size), opacity))
    picture.save(file := io.BytesIO(), "PNG", compress_level=3)
    png = base64.b64encode(file.getvalue()).decode()
    return {"png": png, "corners": points(np.array([low, high])), "note": ""}


def _coarser(grid: Grid, step: int) -> np.ndarray[tuple[int, ...], np.dtype[np.int8]]:
    """The highest cell of each block, so that no thin wall is lost."""
    height, width = (-(-size // step) for size in grid.cells.shape)
    blocks = np.full((height, width), UNKNOWN, dtype=np.int8)
    for row in range(step):
        for column in range(step):
            part = grid.cells[row::step, column::step]
            window = blocks[: part.shape[0], : part.shape[1]]
            np.maximum(window, part, out=window)
    return blocks
