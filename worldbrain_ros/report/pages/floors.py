"""A route across floors: its part on each, and a picture of one floor alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from worldbrain_ros.core.world.graph import World
from worldbrain_ros.report.picture.draw import Scene


def has_floors(world: World) -> bool:
    return len(set(world.floors)) > 1


def parts_by_floor(world: World, path: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each floor in turn, with the places on it. Those that the world has lost are left out."""
    index = world.names.exact
    runs = groupby((name for name in path if name in index), lambda name: world.floor(index[name]))
    return [(floor, list(names)) for floor, names in runs]


def floor_alone(scene: Scene, floor: str) -> Scene:
    """Without the places, edges and keep-outs of any other floor."""
    world = scene.world
    places = np.array(world.floors) == floor
    edges = places[world.src] & places[world.dst]
    new_place, new_edge = np.cumsum(places) - 1, np.cumsum(edges) - 1

    def kept(some: Iterable[int]) -> list[int]:
        return [int(new_place[place]) for place in some if places[place]]

    alone = World(
        world.name,
        tuple(world.named(np.flatnonzero(places).tolist())),
        world.xy[places],
        new_place[world.src[edges]],
        new_place[world.dst[edges]],
        world.w[edges],
        world.frame,
        tuple(kept(world.docks)),
        floors=(floor,) * int(places.sum()),
        building=world.building.on({floor}),
    )
    return replace(
        scene,
        world=alone,
        hard=kept(scene.hard),
        soft=kept(scene.soft),
        closed=[int(new_edge[edge]) for edge in scene.closed if edges[edge]],
        keepouts=[each for each in scene.keepouts if each.floor in ("", floor)],
        route=kept(scene.route),
        title=f"{world.name}, floor {floor}" if floor else world.name,
    )
