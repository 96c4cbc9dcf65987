"""The whole occupancy grid, kept now and then so that a report can draw the map."""

from __future__ import annotations

import base64
import time
import zlib
from collections.abc import Callable
from typing import Any

from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.store.forms.convert import dump
from worldbrain_ros.store.journal.journal import Journal

_LEAST_PAUSE_S = 3600.0
_BYTES_PER_S = 10.0  # under 1 MB a day, however large or noisy the grid


class Backdrop:
    def __init__(self, journal: Journal, clock: Callable[[], float] = time.monotonic) -> None:
        self._journal, self._clock = journal, clock
        self._kept: tuple[tuple[str, str], float, Any] | None = None  # where, until when, and what

    def of(self, situation: Situation) -> Any:
        """A reference to a recent grid of the same world and floor, or None if there is no grid."""
        if (grid := situation.obstacles.grids.get("occupancy")) is None:
            return None
        kept, where, now = self._kept, (situation.world.name, situation.floor), self._clock()
        if kept and kept[0] == where and now < kept[1]:
            return kept[2]
        cells = zlib.compress(grid.cells.tobytes(), 1)
        ref = self._journal.keep(
            {
                "shape": list(grid.cells.shape),
                "resolution": grid.resolution,
                "origin": dump(grid.origin),
                "cells": base64.b64encode(cells).decode(),
            }
        )
        self._kept = where, now + max(_LEAST_PAUSE_S, len(cells) / _BYTES_PER_S), ref
        return ref
