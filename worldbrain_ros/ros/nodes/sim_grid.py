"""The simulated robot's obstacle sensor, which shares `occupancy` with the user's own grid.

The node obeys the last grid on that topic, whoever sent it. So the sensor listens there too, and
draws the other robots into the user's latest grid.
"""

from __future__ import annotations

import logging
import math
import random
import time
from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.ros.conversions import grid_from_ros, header, pose_to_ros
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.sim.sight import Body, Sight

logger = logging.getLogger(__name__)
_IDLE_PERIOD_S = 1.0  # between grids while no other robot is in sight
_DRAWN = -1  # as map_load_time.sec, marks a simulator's grid; nanosec then tells whose


class GridSensor:
    """It has no publisher until there is another robot, so a lone one leaves the topic alone."""

    def __init__(self, node: Node, sight: Sight, frames: Frames, floor: str) -> None:
        self._node, self._sight, self._frames, self._floor = node, sight, frames, floor
        self._mark = Time(sec=_DRAWN, nanosec=random.randrange(10**9))
        self._publisher: Any = None
        self._theirs: dict[str, tuple[Grid, str]] = {}  # by floor: the user's grid, and its frame
        self._at: Point = (0.0, 0.0)
        self._seen: Sequence[Body] = ()
        self._published = -math.inf
        self._warned: set[str] = set()
        self._topic = AnyQosSubscriber(node).listen(OccupancyGrid, "occupancy", self._hear, 10)

    def update(self, at: Point, others: Sequence[Body]) -> None:
        saw, self._at, self._seen = self._seen, at, self._sight.visible(at, others)
        if saw or self._seen or (others and self._sight.settings.sight and not self._recent()):
            self._published = time.monotonic()
            self._publish()

    def enter(self, floor: str) -> None:
        """The node kept that floor's last grid, with any robots that were in sight then."""
        self._floor, self._seen = floor, ()
        if self._publisher is not None:
            self._publish()

    def _recent(self) -> bool:
        return time.monotonic() - self._published < _IDLE_PERIOD_S

    def _hear(self, message: Any) -> None:
        if (mark := message.info.map_load_time).sec == _DRAWN:
            if mark.nanosec != self._mark.nanosec:
                self._warn(
                    f"Another simulated robot also uses {self._topic}, so each will take itself "
                    "for an obstacle. Publish the map in each robot's namespace."
                )
            return
        try:
            self._theirs[self._floor] = grid_from_ros(message), message.header.frame_id
        except ValueError:  # The node reports it, and keeps the last good one too.
            return
        if self._recent():  # It has erased the robots, or crossed with a grid of ours.
            self._publish()

    def _base(self) -> Grid | None:
        if self._floor not in self._theirs:
            return None
        grid, frame = self._theirs[self._floor]
        try:
            return replace(grid, origin=self._frames.to_world(grid.origin, frame, fresh=False))
        except BrainError as error:
            self._warn(f"The grid on {self._topic} is replaced by the other robots. {error}")
            return None

    def _publish(self) -> None:
        grid = self._sight.grid(self._at, self._seen, self._base())
        message = OccupancyGrid(header=header(self._node, self._frames.world))
        message.data, info = array("b", grid.cells.tobytes()), message.info
        info.height, info.width = grid.cells.shape
        info.resolution, info.origin = float(grid.resolution), pose_to_ros(grid.origin)
        info.map_load_time = self._mark
        if self._publisher is None:  # Not latched, or a late node could get a stale copy.
            self._publisher = qos.publisher(self._node, OccupancyGrid, "occupancy", qos.NEWEST)
        self._publisher.publish(message)

    def _warn(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            logger.warning("%s", problem)
