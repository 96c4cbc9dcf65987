"""The names of ROS nodes and namespaces. It needs neither launch nor rclpy."""

from __future__ import annotations

import re


def is_namespace(text: str) -> bool:
    """It may be empty, relative or absolute."""
    return re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", text, re.ASCII) is not None


def full_name(name: str, namespace: str) -> str:
    return f"{namespace.rstrip('/')}/{name}"
