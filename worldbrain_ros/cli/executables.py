"""The entry points of the ROS nodes."""

from __future__ import annotations

import argparse
import importlib
import sys
from functools import partial
from typing import Any

from worldbrain_ros.agent.stdio import claim_stdout
from worldbrain_ros.cli.commands.mcp import require_sdk
from worldbrain_ros.cli.connection import needing_ros
from worldbrain_ros.core.errors import BrainError


def node() -> int:
    parser = _parser("The WorldBrain node.")
    parser.add_argument("--mcp", action="store_true", help="also serve MCP on this node's stdio")
    return _host(parser, "worldbrain", "WorldBrainNode")


def follower() -> int:
    return _host(
        _parser("Turns the node's waypoints into cmd_vel."), "waypoint_follower", "Follower"
    )


def nav2_watchdog() -> int:
    parser = _parser("Cancels Nav2's goal on a lost heartbeat or an e-stop.")
    return _host(parser, "nav2_watchdog", "Nav2Watchdog")


def sim_carrier() -> int:
    return _host(_parser("A simulated robot with a battery."), "sim_carrier", "SimCarrier")


def sim_battery() -> int:
    return _host(_parser("A battery for a simulator that has none."), "sim_battery", "SimBattery")


def snapshot() -> int:
    return _host(_parser("Saves a camera's next frame when asked."), "snapshot", "Snapshot")


def vda5050_bridge() -> int:
    parser = _parser("Joins the node to a fleet, by VDA 5050 over MQTT.")
    return _host(parser, "vda5050_bridge", "Vda5050Bridge")


def _parser(description: str) -> argparse.ArgumentParser:
    epilog = "Parameters and remappings follow --ros-args, as for any ROS 2 node."
    return argparse.ArgumentParser(description=description, epilog=epilog)


def _without_ros_args(words: list[str]) -> list[str]:
    """Without the ROS arguments, which run from --ros-args to a lone -- or to the end."""
    own, of_ros = [], False
    for word in words:
        if word in ("--ros-args", "--"):
            of_ros = word == "--ros-args"
        elif not of_ros:
            own.append(word)
    return own


def _host(parser: argparse.ArgumentParser, module: str, name: str) -> int:
    args = parser.parse_args(_without_ros_args(sys.argv[1:]))
    options: dict[str, Any] = {}
    try:
        if getattr(args, "mcp", False):
            require_sdk()
            wire = claim_stdout()
            from worldbrain_ros.agent.server import serve

            options["serve_agent"] = partial(serve, wire=wire)
        with needing_ros():
            from worldbrain_ros.ros.support.process import run

            make = getattr(importlib.import_module(f"worldbrain_ros.ros.nodes.{module}"), name)
    except BrainError as error:
        print(f"{parser.prog}: {error.message}", file=sys.stderr)
        return 1
    return run(partial(make, **options))
