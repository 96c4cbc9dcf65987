"""Seeded worlds to measure on."""

from __future__ import annotations

import math

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.world.graph import World


def lattice(places: int, seed: int = 0) -> World:
    """A square grid, a metre apart, with a weight drawn from [1, 2] for each direction."""
    side = math.isqrt(places)
    index = np.arange(side * side).reshape(side, side)
    a = np.concatenate((index[:, :-1].ravel(), index[:-1].ravel()))
    b = np.concatenate((index[:, 1:].ravel(), index[1:].ravel()))
    xy = np.column_stack(np.divmod(index.ravel(), side))
    return _both_ways("grid", xy, a, b, np.random.default_rng(seed).uniform(1, 2, 2 * len(a)))


def roads(places: int, seed: int = 0) -> World:
    """Random points joined like roads: a spanning tree, and a share of the other short links.

    A weight is the length times a slowness from [1, 1.5]. Places are numbered district by district.
    """
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import cKDTree

    random = np.random.default_rng(seed)
    xy = random.uniform(0, math.sqrt(places), (places, 2))
    xy = xy[np.lexsort((xy[:, 0], xy[:, 1] // 8))]
    metres, near = (part[:, 1:] for part in cKDTree(xy).query(xy, 9))
    here = np.repeat(np.arange(places), 8)
    links = csr_matrix((metres.ravel(), (here, near.ravel())), shape=(places, places))
    tree = minimum_spanning_tree(links).tocoo()
    extra = ((np.arange(8) < 5) & (random.random(near.shape) < 0.3)).ravel()
    a, b = np.concatenate((tree.row, here[extra])), np.concatenate((tree.col, near.ravel()[extra]))
    a, b = np.divmod(np.unique(np.minimum(a, b) * places + np.maximum(a, b)), places)
    w = np.hypot(*(xy[a] - xy[b]).T) * random.uniform(1, 1.5, len(a))
    return _both_ways("roads", xy, a, b, np.tile(w, 2))


def _both_ways(name: str, xy: Floats, a: Ints, b: Ints, w: Floats) -> World:
    places = tuple(f"p{place}" for place in range(len(xy)))
    return World(name, places, xy, np.concatenate((a, b)), np.concatenate((b, a)), w, docks=(0,))
