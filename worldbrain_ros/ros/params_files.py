"""Which parameters a launch file gives each node. It needs neither launch nor rclpy.

The files are merged here because in ROS a section that names a node overrides any later wildcard,
so one of our defaults could override the user's file or a launch argument.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from worldbrain_ros.core.errors import BrainError, Code

_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}
# The parameters, and groups of them, that each node takes from the worldbrain node's.
_SHARED = {
    "waypoint_follower": ("same_frames", "pose"),
    "sim_carrier": ("world", "docks", "same_frames"),
    "sim_battery": ("world", "docks", "same_frames", "pose"),
    "nav2_watchdog": ("nav2",),
}


@dataclass(frozen=True)
class ParamsFile:
    """A ROS 2 parameter file: dotted names and their values, by node pattern."""

    sections: Sequence[tuple[str, Mapping[str, Any]]]

    @classmethod
    def read(cls, path: Path) -> ParamsFile:
        try:
            sections = list(_sections(yaml.safe_load(path.read_bytes()), ""))
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise BrainError(Code.INVALID_ARGUMENT, f"params_file {path}: {reason}") from None
        return cls(sorted(sections, key=lambda section: len(re.findall(r"\w+", section[0]))))

    def of(self, namespace: str, node: str) -> dict[str, Any]:
        """More specific sections win. A bare name such as `worldbrain:` matches any namespace."""
        full_name = "/" + f"{namespace}/{node}".strip("/")
        values: dict[str, Any] = {}
        for pattern, section in self.sections:
            parts = filter(None, pattern.split("/"))
            regex = "".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in parts)
            if pattern == node or re.fullmatch(regex, full_name):
                values |= section
        return values


def parameters_for(files: Sequence[ParamsFile], namespace: str, node: str) -> dict[str, Any]:
    """Later files win. What must agree between the nodes need only be set for `worldbrain`."""
    values: dict[str, Any] = {}
    for file in files:
        main, shared = file.of(namespace, "worldbrain"), _SHARED.get(node, ())
        values |= {name: value for name, value in main.items() if name.split(".")[0] in shared}
        values |= file.of(namespace, node)
    return values


def as_ros_arguments(values: Mapping[str, Any]) -> list[str]:
    """Strings are quoted to keep their type. Empty lists are skipped, as ROS cannot pass them.

    An empty list is the default of our list parameters.
    """
    words = []
    for name, value in values.items():
        if value not in (None, []):
            mixed = isinstance(value, list) and len(set(map(type, value))) > 1
            plain = [*map(str, value)] if mixed else value
            words += ["-p", f"{name}:={json.dumps(plain, ensure_ascii=False, default=str)}"]
    return words


def _sections(tree: Any, pattern: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(tree, dict) or (not pattern and "ros__parameters" in tree):
        where = f" {pattern} is not." if pattern else ""
        raise ValueError(f"values must be under NODE: and then ros__parameters:.{where}")
    for key, value in tree.items():
        if key == "ros__parameters" and isinstance(value or {}, dict):
            yield pattern, dict(_dotted(value or {}, ""))
        else:
            yield from _sections(value, f"{pattern}/{key}" if pattern else str(key))


def _dotted(tree: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
