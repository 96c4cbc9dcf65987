"""What the launch files have in common, so that each only lists its processes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.ros.params_files import ParamsFile, as_ros_arguments, parameters_for
from worldbrain_ros.ros.support.graph_names import full_name, is_namespace
from worldbrain_ros.store.folders import default_secrets_file, default_state_dir
from worldbrain_ros.vda5050.settings import refuse_secrets

PACKAGE = "worldbrain_ros"
CONFIG = Path(get_package_share_directory(PACKAGE), "config")
_BRIDGE = "vda5050_bridge"

# Empty means unset, so that a default never overrides the user's file.
_ARGUMENTS = {
    "namespace": ("", "The robot's namespace."),
    "use_sim_time": ("", "true or false. Empty: as the parameter files say."),
    "world": ("", "The world file. Empty: as the parameter files say."),
    "params_file": ("", "A ROS 2 parameter file, which overrides this launch file's settings."),
    "remap": ("", "Remappings, such as odom:=wheel/odom,cmd_vel:=cmd_vel_auto."),
    "console": ("false", "true also serves the operator's web page, and prints its links."),
    "console_host": ("", "The address that the console listens on. Empty: 127.0.0.1."),
    "console_port": ("", "The console's port. Empty: 8470. 0 picks a free one."),
    "broker": ("", "An MQTT broker, such as mqtt://127.0.0.1:1883, through which to join a fleet."),
    "manufacturer": (
        "",
        "As the fleet's master knows the robot. Empty: as the parameter files say.",
    ),
    "serial_number": ("", "The same. If they are silent too, it is the namespace."),
}


def describe(
    processes: Callable[[RobotLaunch], Sequence[Any]],
    settings: str,
    default_world: str = "",
    simulator: str = "",
    **arguments: tuple[str, str],
) -> Any:
    """A launch description with the common arguments, and others as (default, description).

    `settings` and `default_world` are files in config/. Naming a `simulator` gives it a state
    folder and console links of its own, so that a real robot never learns from it or obeys them.
    """

    def start(context: Any) -> Sequence[Any]:
        robot = RobotLaunch(context.launch_configurations, settings, default_world, simulator)
        console = [robot.console()] if robot.flag("console") else []
        return [*processes(robot), *console, *robot.fleet_bridge()]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in (_ARGUMENTS | arguments).items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


class RobotLaunch:
    """Makes one robot's nodes. Precedence: launch arguments, the user's file, our defaults."""

    def __init__(
        self, arguments: Mapping[str, str], settings: str, default_world: str, simulator: str
    ) -> None:
        self.arguments = arguments
        if not is_namespace(arguments["namespace"]):
            reason = "namespace takes letters, digits and _, and cannot start with a digit."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        self._own_namespace = arguments["namespace"].rstrip("/")
        pushed = arguments.get("ros_namespace", "")  # by a launch file that includes this one
        self.namespace = Path("/", pushed, self._own_namespace).as_posix()

        defaults = {"world": str(CONFIG / default_world)} if default_world else {}
        self._secrets_file = ""
        if simulator:
            defaults["state_dir"] = str(default_state_dir("sim", simulator + self.namespace))
            self._secrets_file = str(default_secrets_file("sim", simulator + self.namespace))
        self._files = [ParamsFile([("worldbrain", defaults)]), ParamsFile.read(CONFIG / settings)]
        if arguments["params_file"]:
            self._files.append(theirs := ParamsFile.read(self._file("params_file")))
            named = {pattern.rpartition("/")[2] for pattern, _ in theirs.sections}
            if named != {_BRIDGE} and not theirs.of(self.namespace, "worldbrain"):
                node = full_name("worldbrain", self.namespace)
                get_logger().warning(f"params_file sets nothing for the node {node}.")

        if arguments["world"]:
            self._files.append(ParamsFile([("worldbrain", {"world": str(self._file("world"))})]))
        if arguments["use_sim_time"]:
            self._files.append(ParamsFile([("/**", {"use_sim_time": self.flag("use_sim_time")})]))

    def override(self, node: str, name: str) -> None:
        """Give a node the launch argument `name` as its parameter, if that is set."""
        if self.arguments[name]:
            self._files.append(ParamsFile([(node, {name: self.arguments[name]})]))

    def flag(self, name: str) -> bool:
        if (value := self.arguments[name].lower()) not in ("true", "false", "1", "0"):
            raise BrainError(Code.INVALID_ARGUMENT, f"{name} must be true or false, not {value!r}.")
        return value in ("true", "1")

    def node(
        self,
        executable: str,
        package: str = PACKAGE,
        parameters: Mapping[str, Any] | None = None,
        remappings: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Any:
        """Its section in a parameter file is the executable's name, without any `_node`."""
        require_package(package)
        name = executable.removesuffix("_node")
        values = parameters_for(self._files, self.namespace, name)
        return Node(
            package=package,
            executable=executable,
            name=name,
            namespace=self._own_namespace or None,
            ros_arguments=as_ros_arguments({**(parameters or {}), **values}),
            remappings=list({**(remappings or {}), **self._remappings()}.items()),
            output="screen",
            **{"on_exit": end_launch, **options},
        )

    def fleet_bridge(self) -> list[Any]:
        """If a broker is named, here or in the user's file. The robot goes on if it ends."""
        for name in ("broker", "manufacturer", "serial_number"):
            self.override(_BRIDGE, name)
        if not (given := parameters_for(self._files, self.namespace, _BRIDGE)).get("broker"):
            return []
        refuse_secrets(given)
        return [self.node(_BRIDGE, on_exit=None)]

    def console(self) -> Any:
        """The robot goes on if this process ends. Its links go to the screen, and to no log."""
        options = {
            "namespace": self.namespace,
            "host": self.arguments["console_host"],
            "port": self.arguments["console_port"],
            "secrets-file": self._secrets_file,
        }
        words = [f"--{name}={value}" for name, value in options.items() if value]
        rules = [word for rule in self._remappings().items() for word in ("-r", ":=".join(rule))]
        program = [ExecutableInPackage("worldbrain", PACKAGE), "console", "--ros"]
        with _unset("OVERRIDE_LAUNCH_PROCESS_OUTPUT"):  # It would put the links in launch.log.
            return ExecuteProcess(
                cmd=[*program, *words, "--ros-args", *rules], name="console", output="screen"
            )

    def _remappings(self) -> dict[str, str]:
        rules = [rule.split(":=") for rule in self.arguments["remap"].replace(",", " ").split()]
        if not all(len(rule) == 2 and all(rule) for rule in rules):
            raise BrainError(Code.INVALID_ARGUMENT, "remap takes FROM:=TO, with commas between.")
        return {rule[0]: rule[1] for rule in rules}

    def _file(self, argument: str) -> Path:
        path = Path(self.arguments[argument]).expanduser().absolute()
        if not path.is_file():
            raise BrainError(Code.INVALID_ARGUMENT, f"{argument}: there is no file {path}.")
        return path


@contextmanager
def _unset(variable: str) -> Iterator[None]:
    value = os.environ.pop(variable, None)
    try:
        yield
    finally:
        if value is not None:
            os.environ[variable] = value


def require_package(*packages: str) -> None:
    """Raise, with the command that installs it, if a ROS package is missing."""
    for package in packages:
        try:
            get_package_share_directory(package)
        except PackageNotFoundError:
            deb = f"ros-{os.environ.get('ROS_DISTRO', '$ROS_DISTRO')}-{package.replace('_', '-')}"
            reason = f"This needs the ROS package {package}. Install it: sudo apt install {deb}"
            raise BrainError(Code.MISSING_DEPENDENCY, reason) from None


def end_launch(event: Any, context: Any) -> Any:
    """For `on_exit`. If a signal killed the process, the others stay up to stop the robot."""
    if context.is_shutdown or event.returncode < 0:
        return None
    if event.returncode:  # Only an exception makes `ros2 launch` exit with a failure.
        raise RuntimeError(f"{event.process_name} failed. Its last lines above say why.")
    return Shutdown(reason=f"{event.process_name} exited")


Robot, require = RobotLaunch, require_package  # Users' copies of 0.1's launch files import these.
