"""WorldBrain: the decision layer between AI agents and mobile robots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worldbrain_ros.brain import Brain
    from worldbrain_ros.core.errors import BrainError

__all__ = ["Brain", "BrainError", "__version__"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that the checker runs with the standard library alone."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from worldbrain_ros import brain

    return getattr(brain, name)
