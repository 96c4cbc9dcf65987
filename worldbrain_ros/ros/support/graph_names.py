"""The names of ROS nodes and namespaces. It needs neither launch nor rclpy."""

from __future__ import annotations

import re

from worldbrain_ros.core.errors import BrainError, Code


def is_namespace(text: str) -> bool:
    """It may be empty, relative or absolute."""
    return re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", text, re.ASCII) is not None


def absolute_namespace(namespace: str) -> str:
    if not is_namespace(namespace):
        reason = "A namespace takes letters, digits and _, and cannot start with a digit."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return "/" + namespace.strip("/")


def full_name(name: str, namespace: str) -> str:
    return f"{namespace.rstrip('/')}/{name}"
