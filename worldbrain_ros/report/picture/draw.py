"""A picture of a world, with its map, constraints, route and robot."""

from __future__ import annotations

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.report.picture.scene import Scene

__all__ = ["Scene", "draw"]


def draw(scene: Scene) -> bytes:
    """The scene as a PNG, 1000 pixels wide."""
    try:
        from worldbrain_ros.report.picture.painter import paint
    except ModuleNotFoundError as error:
        message = f"Pictures need Pillow ({error}). Install it with: pip install Pillow"
        raise BrainError(Code.MISSING_DEPENDENCY, message) from error
    return paint(scene)
