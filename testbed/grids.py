"""Grids to publish."""

from array import array
from dataclasses import replace

import numpy as np
from nav_msgs.msg import OccupancyGrid

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.ros.conversions import pose_to_ros


def with_obstacle(grid: Grid, at: Point, radius: float) -> Grid:
    column, row = grid.to_cells(np.array([at]))[0]
    rows, columns = np.indices(grid.cells.shape) + 0.5
    inside = np.hypot(columns - column, rows - row) <= max(1.0, radius / grid.resolution)
    return replace(grid, cells=np.where(inside, np.int8(100), grid.cells))


def grid_to_ros(grid: Grid, frame: str = "map") -> OccupancyGrid:
    message = OccupancyGrid(data=array("b", grid.cells.tobytes()))
    message.header.frame_id = frame
    message.info.height, message.info.width = grid.cells.shape
    message.info.resolution, message.info.origin = float(grid.resolution), pose_to_ros(grid.origin)
    return message
