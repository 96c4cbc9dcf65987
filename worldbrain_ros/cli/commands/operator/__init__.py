"""The plain commands of whoever answers for the robot."""

from __future__ import annotations

from typing import Any

from worldbrain_ros.cli.commands.operator import approval, rule, status, stopping


def add_parser(subparsers: Any) -> None:
    for verbs in (status, stopping, rule, approval):
        verbs.add_parser(subparsers)
