"""Joins given places through a map's free space, without moving them.

A place where the robot fits becomes a place of the roadmap. One that is too near a wall for that,
as a charger often is, gets one short edge that leads away from the wall.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints, point_name
from worldbrain_ros.core.maps.free_space import Clearance, FreeSpace, clearance
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.maps.roadmap import Links, link_cells
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing, loose

_REACH = 1.5  # the longest way out, in radii; out of a square corner it takes 1.41
_JUNCTIONS_WANTED = 25  # fewer than a bare map gets, since none of them is a goal
_WAYS_TRIED = 200  # for one place and one area


@dataclass(frozen=True)
class Joined:
    world: World  # the given places, in their order, then the junctions
    faults: dict[int, str]  # each place that has no edges, and a sentence on why


def join_places(
    places: World, grid: Grid, robot_radius: float, progress: Callable[[str], None]
) -> Joined:
    """Join the places of a world without edges, in the free area that holds most of them."""
    progress(f"Finding where a robot of radius {robot_radius:g} m fits")
    fit = clearance(grid, robot_radius)
    entrances = _Entrances(grid, fit, robot_radius, places.xy)
    ways = [entrances.by_area(point) for point in places.xy]
    held = Counter(area for found in ways for area in found)
    docked = {area for dock in places.docks for area in ways[dock]}
    area = max(fit.largest_first(), key=lambda area: (held[area], area in docked))
    space, inside = fit.space(area), np.flatnonzero(fit.areas == area)
    cells = {
        place: int(np.searchsorted(inside, found[area]))
        for place, found in enumerate(ways)
        if area in found
    }

    # A line between any two points of neighbouring cells is as clear as one between their centres.
    owners: dict[int, int] = {}
    for place, cell in cells.items():
        if space.grid.under(places.xy[[place]])[0] == 0 and owners.setdefault(cell, place) == place:
            space.centres[cell] = places.xy[place]
    links = (
        link_cells(space, sorted(set(cells.values())), _JUNCTIONS_WANTED, progress) if cells else {}
    )
    world = _world(places, space, links, owners, cells)

    tight = [
        f"{places.places[place]} ({gap:.2f} m)"
        for place in cells
        if (gap := _gap(grid, places.xy[place], robot_radius)) < robot_radius - 0.005
    ]
    notes = [*places.notes, *space.notes]
    if tight:
        notes.append(
            "Nearer to a wall or to unknown space than the robot's radius, and joined by one edge "
            f"that leads away from it: {listing(tight)}. Nav2 may not get that close."
        )
    faults = {
        place: _fault(grid, space, point, robot_radius, bool(ways[place]))
        for place, point in enumerate(places.xy)
        if place not in cells
    }
    return Joined(replace(world, notes=tuple(notes)), faults)


class _Entrances:
    """Finds the cells at which a place can enter the areas where the robot fits."""

    def __init__(self, grid: Grid, fit: Clearance, radius: float, places: Floats) -> None:
        self._grid, self._fit = grid, fit
        self._shut = replace(grid, cells=(grid.cells != 0).astype(np.int8))
        self._reach = _REACH * radius / fit.grid.resolution + 3  # in cells
        self._open = fit.areas > 0
        self._open[self._under(places[self._shut.under(places) == 0])] = False

    def by_area(self, point: Floats) -> dict[int, int]:
        """For each area that can be entered from a point, the flat index of the best cell."""
        if self._grid.under(point[None])[0] != 0:
            return {}
        areas, own = self._fit.areas, self._under(point)
        if areas[own]:
            return {int(areas[own]): int(np.ravel_multi_index(own, areas.shape))}
        near = _cells_near(self._fit.grid, point, self._reach)
        near = near[((near >= 0) & (near < areas.shape[::-1])).all(axis=1)]
        columns, rows = near[self._open[near[:, 1], near[:, 0]]].T
        ends = self._fit.grid.to_world(np.column_stack((columns, rows)) + 0.5)
        # The best way out gains the most clearance for its length.
        gain = self._fit.spare[rows, columns] - np.hypot(*(ends - point).T) / 2
        best_first, found = np.argsort(-gain, kind="stable"), {}
        for area in np.unique(areas[rows, columns]).tolist():
            tried = best_first[areas[rows, columns][best_first] == area]
            tried = tried[:: math.ceil(len(tried) / _WAYS_TRIED)]
            for best in tried[self._lead_out(point, ends[tried])][:1]:
                found[area] = int(rows[best] * areas.shape[1] + columns[best])
        return found

    def _lead_out(self, point: Floats, ends: Floats) -> Ints:
        """The lines that cross only free cells, and pass through no gap that is too narrow."""
        along = np.linspace(point, ends, math.ceil(2 * self._reach))
        spare = np.minimum(self._fit.spare[self._under(along.reshape(-1, 2))], 0)
        spare = spare.reshape(len(along), -1)
        narrows = (np.maximum.accumulate(spare) - spare).max(axis=0) > self._fit.grid.resolution / 2
        blocked = self._shut.blocks(np.broadcast_to(point, ends.shape), ends, lethal=1)
        return np.flatnonzero(~blocked & ~narrows)

    def _under(self, points: Floats) -> tuple[Ints, Ints]:
        """The row and the column under a point, or under each of several."""
        cells = self._fit.grid.to_cells(points).astype(np.intp).reshape(points.shape)
        return cells[..., 1], cells[..., 0]


def _cells_near(grid: Grid, point: Floats, reach: float) -> Ints:
    """The (column, row) of each cell whose centre is within `reach` cells, on the grid or off."""
    centre = grid.to_cells(point[None])[0]
    low, high = np.floor(centre - reach).astype(np.intp), np.ceil(centre + reach).astype(np.intp)
    cells = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T
    return np.asarray(cells[np.hypot(*(cells + 0.5 - centre).T) <= reach])


def _gap(grid: Grid, point: Floats, most: float) -> float:
    """The metres from a point to the nearest cell that is not free, up to `most`."""
    centres = _cells_near(grid, point, most / grid.resolution + 1).astype(np.float64) + 0.5
    shut = centres[grid.under(grid.to_world(centres)) != 0]
    apart = np.maximum(np.abs(shut - grid.to_cells(point[None])) - 0.5, 0)
    return float(np.min(np.hypot(*apart.T) * grid.resolution, initial=most))


def _fault(grid: Grid, space: FreeSpace, point: Floats, radius: float, fits: bool) -> str:
    at = (float(point[0]), float(point[1]))
    if not grid.covers(at):
        corners = grid.to_world(np.array([(0, 0), grid.cells.shape[::-1]], dtype=np.float64))
        span = " to ".join(point_name((x, y)) for x, y in corners.tolist())
        return f"{point_name(at)} is off the map, which runs from {span}, in metres."
    if under := grid.under(point[None])[0]:
        cause = "in unknown space" if under < 0 else "in a wall or an obstacle"
    elif fits:
        cause = f"cut off: no way to the other places is wide enough for a radius of {radius:g} m"
    else:
        cause = f"cut off, in a gap that is too narrow for a radius of {radius:g} m"
    x, y = space.centres[np.hypot(*(space.centres - point).T).argmin()].round(2).tolist()
    return f"{point_name(at)} is {cause}. The nearest spot within reach is {point_name((x, y))}."


def _junction_names(places: World) -> Iterator[str]:
    taken = {loose(name) for name in (*places.places, *places.aliases)}
    names = (f"via_{number}" for number in itertools.count(1))
    return (name for name in names if loose(name) not in taken)


def _world(
    places: World, space: FreeSpace, links: Links, owners: dict[int, int], cells: dict[int, int]
) -> World:
    """`cells` has the cell at which each place enters, and `owners` the place that is on a cell."""
    junctions = sorted(links.keys() - owners.keys())
    number = owners | {cell: len(places.places) + index for index, cell in enumerate(junctions)}
    edges = {(number[a], number[b]) for a in links for b in links[a]}
    for place, cell in cells.items():
        if number[cell] != place:
            edges |= {(place, number[cell]), (number[cell], place)}
    src, dst = np.array(sorted(edges), dtype=np.int32).reshape(-1, 2).T
    xy = np.concatenate((places.xy, space.centres[junctions].round(9)))
    names = (*places.places, *itertools.islice(_junction_names(places), len(junctions)))
    return replace(
        places, places=names, xy=xy, src=src, dst=dst, w=np.hypot(*(xy[dst] - xy[src]).T)
    )
