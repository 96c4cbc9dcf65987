"""The options that say which brain a command talks to."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.store.folders import default_state_dir

if TYPE_CHECKING:
    from worldbrain_ros.brain import Brain
    from worldbrain_ros.dispatch import Connection

User = Literal["operator", "agent", "console"]
MOST_ROBOTS = 16  # Each is a DDS participant and a thread.


class _Namespace(argparse.Action):
    """Sets `namespace`, and lists every one that was given in `namespaces`."""

    def __call__(self, parser: Any, args: Any, value: Any, option: Any = None) -> None:
        args.namespace, args.namespaces = value, [*args.namespaces, value]


def add_state_options(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    """The options that pick a state folder. With `several`, the help offers several robots."""
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--sim", action="store_true", help="the built-in simulated robot")
    mode.add_argument("--ros", action="store_true", help="the running node; never a simulation")
    whose = "with --ros, the robot's" + "; repeat it for several robots" * several
    parser.add_argument("--namespace", metavar="NS", action=_Namespace, default="", help=whose)
    parser.set_defaults(namespaces=[])
    parser.add_argument("--state", metavar="DIR", type=Path, help="the state folder")


def add_connection_options(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    add_state_options(parser, several=several)
    parser.add_argument("--world", metavar="FILE", help="default: the four-place world")
    parser.add_argument("--sim-speed", metavar="N", type=_speed, help="N times real time")
    parser.add_argument(
        "--param",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a parameter, such as docks=[12] or battery.low=25; repeatable",
    )
    parser.add_argument(
        "--fault",
        metavar="NAME=FAULT",
        action="append",
        default=[],
        help="with --sim, a door or a lift that fails, such as front=stuck; repeatable",
    )
    parser.set_defaults(map=None)


def add_map_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--map", metavar="FILE", help="with --sim, a map_server map of the site")


def state_dir(args: argparse.Namespace) -> Path:
    if args.state:
        return Path(args.state).expanduser()
    if args.ros:
        return default_state_dir("robot", args.namespace)
    return default_state_dir("sim" if args.sim else "offline")


@contextmanager
def connect(args: argparse.Namespace, *, agent: bool = False) -> Iterator[Connection]:
    """The robots that the options name, called as the operator or as an agent."""
    from worldbrain_ros.fleet import Fleet

    with connections(args) as open_connections:
        yield Fleet(open_connections("agent" if agent else "operator"), patient=True)


def robot_names(args: argparse.Namespace) -> list[str]:
    """A robot is called by its namespace, without the outer slashes. The root's is called /."""
    names = list(dict.fromkeys(namespace.strip("/") or "/" for namespace in args.namespaces))
    if len(names) > MOST_ROBOTS:
        reason = f"--namespace: one server reaches at most {MOST_ROBOTS} robots."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return names or ["/"]


@contextmanager
def connections(args: argparse.Namespace) -> Iterator[Callable[[User], dict[str, Connection]]]:
    """What it gives opens a connection to each robot that the options name, by `robot_names`."""
    from worldbrain_ros.dispatch import Dispatcher
    from worldbrain_ros.runtime.caller import Caller

    _refuse_conflicts(args)
    with ExitStack() as stack:
        brain = None if args.ros else _start_brain(args, stack)

        def open_connection(user: User, robot: str) -> Connection:
            agent, name = user == "agent", "console" if user == "console" else ""
            if brain:
                return Dispatcher(brain, Caller("agent" if agent else "operator", name))
            with needing_ros():
                from worldbrain_ros.ros.client import NodeConnection
            node = NodeConnection(robot, agent, args.ros_args, name, patient=not name)
            return stack.enter_context(closing(node))

        yield lambda user: {robot: open_connection(user, robot) for robot in robot_names(args)}


def _start_brain(args: argparse.Namespace, stack: ExitStack) -> Brain:
    from worldbrain_ros.brain import Brain

    options = args.world, state_dir(args), _parameters(args.param)
    if not args.sim:
        return stack.enter_context(Brain(*options))
    from worldbrain_ros.sim.simulation import Simulation

    grid = None
    if args.map:
        from worldbrain_ros.formats.map_server import load_map

        grid = load_map(args.map)
    # MCP clients start several simulators at once, and those share the default folder.
    sim = Simulation(*options, threaded=True, shares_state=not args.state)
    stack.callback(sim.close)
    for fault in args.fault:
        sim.building.site.set_fault(fault)
    if grid:
        sim.sensors.see_grid("occupancy", grid)
    sim.run_in_background(args.sim_speed or 1.0)
    return sim.brain


@contextmanager
def needing_ros() -> Iterator[None]:
    """Around an import of the ROS side: says what to do if it is missing."""
    try:
        yield
    except ImportError as error:
        reason = (
            f"This needs ROS 2 and worldbrain_interfaces ({error}). Source ROS 2 and your "
            "workspace, or run it through scripts/with-ros."
        )
        raise BrainError(Code.MISSING_DEPENDENCY, reason) from error


def _refuse_conflicts(args: argparse.Namespace) -> None:
    if args.ros and (args.world or args.state or args.param):
        reason = "With --ros, the world, the state folder and the parameters are the node's."
    elif args.sim_speed and not args.sim:
        reason = "--sim-speed needs --sim."
    elif args.fault and not args.sim:
        reason = "--fault needs --sim."
    elif args.map and not args.sim:
        reason = "--map needs --sim."
    elif (args.namespace or args.ros_args) and not args.ros:
        reason = "--namespace and --ros-args need --ros."
    else:
        return
    raise BrainError(Code.INVALID_ARGUMENT, reason)


def _parameters(pairs: list[str]) -> dict[str, Any]:
    """Values stay text, for the settings to read by their own types. [a, b] is a list."""
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise BrainError(Code.INVALID_ARGUMENT, f"--param {pair}: write it as NAME=VALUE.")
        items = [item.strip().strip("'\"") for item in value[1:-1].split(",") if item.strip()]
        values[name.removesuffix(":")] = items if value[:1] + value[-1:] == "[]" else value
    return values


def _speed(text: str) -> float:
    if not 0 < (speed := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("it must be above zero")
    return speed
