"""Imports the ROS interfaces that only some robots have."""

from __future__ import annotations

import importlib
from contextlib import suppress
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code


def interfaces(user: str, *modules: str, has: str = "__name__") -> Any:
    """The first of the modules that is installed and has that attribute."""
    for name in modules:
        with suppress(ImportError):
            if hasattr(module := importlib.import_module(name), has):
                return module
    packages = [name.partition(".")[0] for name in modules]
    install = ", or ".join(
        f"sudo apt install ros-$ROS_DISTRO-{name.replace('_', '-')}" for name in packages
    )
    raise BrainError(Code.MISSING_DEPENDENCY, f"{user} needs {' or '.join(packages)}: {install}")
