"""Rules derived from an occupancy grid or a keep-out mask."""

from __future__ import annotations

from typing import Literal

import numpy as np

from worldbrain_ros.core.constraints.rules import Rule, rule
from worldbrain_ros.core.geometry import Floats, Mask
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import OccupancySettings
from worldbrain_ros.core.world.graph import World

GridSource = Literal["occupancy", "keepout_mask"]
_LETHAL = 100


def lines_blocked(
    grid: Grid,
    source: GridSource,
    lines: tuple[Floats, Floats],
    to_dock: Mask,
    settings: OccupancySettings,
) -> Mask:
    """Which lines (starts, ends) the grid closes.

    The robot may drive out of blocked cells that it stands in. A dock often stands against a
    wall, so a line may also end in blocked cells there, unless they are a keep-out's.
    """
    enter = np.where(to_dock, settings.radius, 0.0) if source == "occupancy" else None
    return grid.blocks(*lines, settings.blocked, leave=settings.radius, enter=enter)


def obstacle_rules(
    world: World, grid: Grid, source: GridSource, here: Mask, settings: OccupancySettings
) -> tuple[Rule, ...]:
    """Hard places and closed edges among the places `here`, on the grid's floor."""
    dock = np.zeros(len(world.places), dtype=bool)
    dock[list(world.docks)] = True
    hard = here & (grid.under(world.xy) >= settings.blocked)
    if source == "occupancy":
        hard &= ~dock
    lines = world.xy[world.src], world.xy[world.dst]
    closed = lines_blocked(grid, source, lines, dock[world.dst], settings)
    closed &= here[world.src] & here[world.dst] & ~hard[world.dst]
    cell = f"a cell of {settings.blocked} or more"
    places = rule("hard", source, f"{cell} lies under it", np.flatnonzero(hard))
    edges = rule("closed", source, f"{cell} lies on its line", np.flatnonzero(closed))
    return places + edges


def crowding(world: World, grid: Grid, here: Mask, settings: OccupancySettings) -> Floats:
    """The mean occupancy around each place, NaN where no cell is known."""
    means = grid.mean_around(world.xy, settings.radius, _LETHAL if settings.costmap else 0)
    return np.where(here, means, np.nan)


def crowding_rule(crowded: Mask, settings: OccupancySettings) -> tuple[Rule, ...]:
    reason = f"mean occupancy within {settings.radius:g} m reached {settings.soft:g}"
    return rule("soft", "occupancy", reason, np.flatnonzero(crowded))
