"""`worldbrain mcp-config`: the entry that makes an MCP client start this installation."""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from worldbrain_ros.cli.commands.mcp import require_sdk
from worldbrain_ros.cli.connection import add_connection_options, connect, needing_ros, robot_names
from worldbrain_ros.core.errors import BrainError, Code

# Each client's own keys, and where its entry goes.
_CLIENTS: dict[str, tuple[dict[str, Any], str]] = {
    "claude-desktop": ({}, "claude_desktop_config.json (Settings > Developer > Edit Config)"),
    "claude-code": ({"type": "stdio"}, ".mcp.json in your project"),
    "cursor": ({"type": "stdio"}, "~/.cursor/mcp.json, or .cursor/mcp.json in your project"),
    "cline": (
        {"disabled": False, "autoApprove": []},
        "cline_mcp_settings.json (MCP Servers > Configure > Configure MCP Servers)",
    ),
}
# What sourcing a workspace sets. Clients pass on little but HOME and PATH.
_SEARCH_PATHS = ("PYTHONPATH", "AMENT_PREFIX_PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_FOLDERS = ("PYTHONUSERBASE", "XDG_STATE_HOME")
# An allowlist, so that no secret in another ROS_ variable is ever printed.
_ROS_SETTINGS = re.compile(
    r"ROS_(DISTRO|DOMAIN_ID|AUTOMATIC_DISCOVERY_RANGE|LOCALHOST_ONLY|STATIC_PEERS|DISCOVERY_SERVER"
    r"|SUPER_CLIENT|HOME|LOG_DIR|SECURITY_(ENABLE|STRATEGY|KEYSTORE|ENCLAVE_OVERRIDE))"
    r"|ROS2_EASY_MODE|RMW_(IMPLEMENTATION|FASTRTPS_\w+)|CYCLONEDDS_URI"
    r"|FAST(DDS|RTPS)_(DEFAULT_PROFILES_FILE|ENVIRONMENT_FILE|BUILTIN_TRANSPORTS)"
    r"|ZENOH_(SESSION_CONFIG_URI|CONFIG_OVERRIDE|ROUTER_CHECK_ATTEMPTS)"
    r"|_ROS_WHEELS_BOOTSTRAP_COMPLETE"
)
# No terminal and no prompt, since stdio carries MCP. A dead connection closes within 15 s.
_SSH_OPTIONS = ("-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=5")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "mcp-config",
        help="print the configuration for an MCP client",
        description="Run it where the bridge is to run, in a shell that can reach the robot.",
    )
    parser.add_argument("client", metavar="CLIENT", choices=_CLIENTS, help=", ".join(_CLIENTS))
    add_connection_options(parser, several=True)
    parser.add_argument("--domain", metavar="N", type=_domain, help="default: ROS_DOMAIN_ID")
    parser.add_argument(
        "--ssh", metavar="HOST", type=_host, help="this machine, as the client's ssh knows it"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    _validate(args)
    command = [sys.executable, *_program(), "mcp", *_options(args)]
    environment = _environment(args)
    entry: dict[str, Any]
    if args.ssh:
        # ssh passes on no environment, and hands one string to the remote shell.
        remote = ["env", *(f"{name}={value}" for name, value in environment.items()), *command]
        entry = {"command": "ssh", "args": [*_SSH_OPTIONS, args.ssh, shlex.join(remote)]}
    else:
        entry = {"command": command[0], "args": command[1:], "env": environment}
    keys, where = _CLIENTS[args.client]
    name = "-".join(["worldbrain", *filter(None, "/".join(args.namespaces).split("/"))])
    print(json.dumps({"mcpServers": {name: {**entry, **keys}}}, indent=2))
    print(f"Merge this into {where}.", file=sys.stderr)
    if args.ssh:
        print(f"`ssh {args.ssh} true` must work there without a prompt.", file=sys.stderr)
    elif not (args.ros or args.sim):
        print(
            "This entry connects to no robot. Add --ros for the running node, or --sim.",
            file=sys.stderr,
        )
    return 0


def _validate(args: argparse.Namespace) -> None:
    """Check the options here, since the MCP client may hide the bridge's start-up errors."""
    require_sdk()
    if args.domain is not None and not args.ros:
        raise BrainError(Code.INVALID_ARGUMENT, "--domain needs --ros.")
    if not args.ros:
        from tempfile import TemporaryDirectory

        with (
            TemporaryDirectory() as scratch,
            connect(argparse.Namespace(**{**vars(args), "state": scratch})),
        ):
            return
    if args.world or args.state or args.param or args.sim_speed:
        reason = "With --ros, the world, the state folder and the parameters are the node's."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    if args.fault:
        raise BrainError(Code.INVALID_ARGUMENT, "--fault needs --sim.")
    with needing_ros():
        import_module("worldbrain_ros.ros.client")
        from worldbrain_ros.ros.support.graph_names import absolute_namespace
    for robot in robot_names(args):
        absolute_namespace(robot)


def _program() -> list[str]:
    """Prefer the script: with -m, a file in the client's working directory can shadow a module."""
    script = Path(sys.argv[0])
    return [_absolute(script)] if script.name == "worldbrain" else ["-m", "worldbrain_ros"]


def _options(args: argparse.Namespace) -> list[str]:
    """The options for `worldbrain mcp`, with absolute paths, since the client picks the cwd."""
    words = [f"--{mode}" for mode in ("ros", "sim") if getattr(args, mode)]
    values = [
        *(("--namespace", namespace or "/") for namespace in args.namespaces),
        ("--world", args.world and _absolute(args.world)),
        ("--state", args.state and _absolute(args.state)),
        ("--sim-speed", args.sim_speed and f"{args.sim_speed:g}"),
        *(("--param", pair) for pair in args.param),
        *(("--fault", fault) for fault in args.fault),
    ]
    return [*words, *(word for pair in values if pair[1] for word in pair), *args.ros_args]


def _environment(args: argparse.Namespace) -> dict[str, str]:
    found = {name: os.environ[name] for name in _FOLDERS if os.environ.get(name)}
    for name in _SEARCH_PATHS if args.ros else _SEARCH_PATHS[:1]:
        if folders := list(filter(None, os.environ.get(name, "").split(os.pathsep))):
            found[name] = os.pathsep.join(dict.fromkeys(map(_absolute, folders)))
    if args.ros:
        found |= {k: v for k, v in sorted(os.environ.items()) if v and _ROS_SETTINGS.fullmatch(k)}
        found["ROS_DOMAIN_ID"] = args.domain or found.get("ROS_DOMAIN_ID", "0")
    return found


def _absolute(path: str | Path) -> str:
    return str(Path(path).expanduser().absolute())


def _domain(text: str) -> str:
    if not text.isdecimal() or int(text) > 232:
        raise argparse.ArgumentTypeError("it must be a whole number from 0 to 232")
    return str(int(text))


def _host(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@:/%\[\]-]*", text):
        raise argparse.ArgumentTypeError("it must be HOST, USER@HOST or ssh://USER@HOST:PORT")
    return text
