"""Grid topics, assessed on a thread of their own so that a large one never delays a stop."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np
from nav_msgs.msg import OccupancyGrid

from worldbrain_ros.core.constraints.occupancy import GridSource
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.maps.patched_grid import Patch, PatchedGrid
from worldbrain_ros.ros.conversions import grid_from_ros, nanoseconds
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.process import steady_timer
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)
_RETRY_S = 0.5
_UPDATES = "occupancy_updates"
_UPDATES_QUEUED = 1000


class Grids:
    """A grid that cannot be used is reported, and the last good one stays in force.

    A grid belongs to the floor on which it came. While that changes, a costmap belongs to none.
    """

    def __init__(
        self,
        subscriber: AnyQosSubscriber,
        frames: Frames,
        sensors: SensorState,
        runner: MissionRunner,
    ) -> None:
        self._frames, self._sensors, self._runner = frames, sensors, runner
        self._grids = {source: PatchedGrid() for source in get_args(GridSource)}
        self._own_frame: dict[GridSource, str] = {}
        self._placed_in: dict[GridSource, str | None] = {}  # the world's frame; None: not yet
        self._newest: dict[GridSource, tuple[Grid, str]] = {}  # with its floor
        self._came_on: dict[GridSource, str] = {}  # the floor
        self._stamps: dict[GridSource, int] = {}
        self.cleared_for: int | None = None  # the change of floor after which costmaps are new
        self._thread = ThreadPoolExecutor(1, "grids")
        for source in self._grids:  # each topic is named after its source
            subscriber.listen(OccupancyGrid, source, partial(self._take, source))
        self._listen_for_updates(subscriber)
        steady_timer(subscriber.node, _RETRY_S, self._retry)

    def _listen_for_updates(self, subscriber: AnyQosSubscriber) -> None:
        """Unless the updates topic is remapped, also subscribe to `<occupancy topic>_updates`."""
        try:
            from map_msgs.msg import OccupancyGridUpdate
        except ImportError:
            return
        resolve, topics = subscriber.node.resolve_topic_name, [_UPDATES]
        beside = resolve("occupancy") + "_updates"
        if beside != resolve(_UPDATES) == resolve(_UPDATES, only_expand=True):
            topics.append(beside)
        for topic in topics:
            subscriber.listen(OccupancyGridUpdate, topic, self._take_update, _UPDATES_QUEUED)

    @property
    def _floor(self) -> str:
        return self._sensors.surroundings.active.floor

    def _take(self, source: GridSource, message: Any) -> None:
        stamp = nanoseconds(message.header.stamp)
        if stamp and stamp == self._stamps.get(source) and self._came_on[source] != self._floor:
            return  # A message may arrive twice.
        try:
            grid = grid_from_ros(message)
        except ValueError as error:
            self._sensors.report(source, f"The last grid cannot be used. {error}")
            return
        self._grids[source].reset(grid, stamp)
        self._came_on[source], self._stamps[source] = self._floor, stamp
        self._own_frame[source] = message.header.frame_id
        if _UPDATES in self._sensors.problems and source == "occupancy":
            self._sensors.report(_UPDATES, "")
        self._place(source)

    def _take_update(self, message: Any) -> None:
        try:
            if len(message.data) != message.width * message.height:
                size = f"{message.width} x {message.height}"
                raise ValueError(f"It is {size} cells, but has {len(message.data)}.")
            cells = np.array(message.data, dtype=np.int8).reshape(message.height, message.width)
            patch = Patch(message.x, message.y, cells, nanoseconds(message.header.stamp))
            changed = self._grids["occupancy"].apply(patch)
        except ValueError as error:
            self._sensors.report(_UPDATES, f"An update to the grid cannot be used. {error}")
            return
        if changed and (grid := self._grids["occupancy"].grid):
            if cells.shape == grid.cells.shape:  # as Nav2 sends a new map of the same size
                self._came_on["occupancy"] = self._floor
            self._place("occupancy")

    def _retry(self) -> None:
        """A latched grid comes only once, perhaps before its transform or its world."""
        for source, frame in list(self._placed_in.items()):
            if frame != self._frames.world:
                self._place(source)

    def _is_suspect(self, source: GridSource) -> bool:
        relocation = self._runner.state.relocation
        costmap = source == "occupancy" and self._sensors.surroundings.settings.occupancy.costmap
        return bool(costmap and relocation and relocation.number != self.cleared_for)

    def _place(self, source: GridSource) -> None:
        grid = self._grids[source].grid
        if grid is None or self._came_on[source] != self._floor or self._is_suspect(source):
            return
        try:
            origin = self._frames.to_world(grid.origin, self._own_frame[source], fresh=False)
        except BrainError as error:
            self._placed_in[source] = None
            self._sensors.report(source, f"The last grid cannot be used. {error}")
            return
        self._placed_in[source] = self._frames.world
        self._newest[source] = replace(grid, origin=origin), self._came_on[source]
        self._thread.submit(self._assess, source)

    def _assess(self, source: GridSource) -> None:
        """Assess only the newest grid, skipping any that arrived while the thread was busy."""
        if (newest := self._newest.pop(source, None)) is None:
            return
        try:
            self._sensors.see_grid(source, *newest)
            self._runner.poll()
        except Exception as error:
            logger.exception("A grid could not be assessed")
            self._sensors.report(source, f"The last grid could not be assessed: {error!r}")
