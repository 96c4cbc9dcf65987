"""Nav2's processes, wired as in its bringup. This module needs no ROS."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template

import yaml

from testbed.nav2.scene import CHARGER
from testbed.processes import crash, ros_args, running

_TO_SMOOTHER = "cmd_vel:=cmd_vel_nav"
# Node: package, executable, remappings. The lifecycle manager starts them in this order.
_MANAGED = {
    "controller_server": ("nav2_controller", "controller_server", [_TO_SMOOTHER]),
    "planner_server": ("nav2_planner", "planner_server", []),
    "behavior_server": ("nav2_behaviors", "behavior_server", [_TO_SMOOTHER]),
    "velocity_smoother": (
        "nav2_velocity_smoother",
        "velocity_smoother",
        [_TO_SMOOTHER, "cmd_vel_smoothed:=cmd_vel"],  # There is no collision monitor between.
    ),
    "bt_navigator": ("nav2_bt_navigator", "bt_navigator", []),
    "docking_server": ("opennav_docking", "opennav_docking", []),
}
_NODES = {
    "loopback_simulator": (
        "nav2_loopback_sim",
        "loopback_simulator",
        ["cmd_vel:=wheels", "scan:=unused_scan"],
    ),
    **_MANAGED,
    "lifecycle_manager": ("nav2_lifecycle_manager", "lifecycle_manager", []),
}
_PLUGINS = ("nav2_mppi_controller", "nav2_navfn_planner", "nav2_regulated_pure_pursuit_controller")


def prefix_of(package: str) -> Path | None:
    marker = f"share/ament_index/resource_index/packages/{package}"
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next((Path(prefix) for prefix in prefixes if Path(prefix, marker).exists()), None)


def missing_packages() -> list[str]:
    needed = [*(package for package, _, _ in _NODES.values()), *_PLUGINS]
    return sorted(package for package in needed if not prefix_of(package))


def stock_tree() -> Path:
    folder = f"{prefix_of('nav2_bt_navigator')}/share/nav2_bt_navigator/behavior_trees"
    return Path(folder, "navigate_to_pose_w_replanning_and_recovery.xml")


class Servers(ExitStack):
    """Each has its log in `folder`. They stay unconfigured until the manager is told to start."""

    def __init__(self, folder: Path, namespace: str, scan_timeout_s: float) -> None:
        super().__init__()
        self._folder, self._namespace = folder, namespace
        self._params = folder / "params.yaml"
        self._write_params(scan_timeout_s)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        tf = [f"/{topic}:=/{self._namespace}/{topic}" for topic in ("tf", "tf_static")]
        for node, (package, executable, remap) in _NODES.items():
            command = [
                f"{prefix_of(package)}/lib/{package}/{executable}",
                *ros_args(namespace=self._namespace, remap=[*tf, *remap]),
                *("--params-file", str(self._params)),
            ]
            log = self._folder / f"{node}.log"
            self.processes[node] = self.enter_context(running(command, log))
        self.callback(self._wind_down)

    def dead(self) -> list[str]:
        return [node for node, process in self.processes.items() if process.poll() is not None]

    def _write_params(self, scan_timeout_s: float) -> None:
        text = Template(Path(__file__).with_name("params.yaml").read_text()).substitute(
            namespace=self._namespace, scan_timeout_s=float(scan_timeout_s), dock=list(CHARGER)
        )
        nodes = yaml.safe_load(text)
        nodes["lifecycle_manager"] = {"ros__parameters": {"node_names": list(_MANAGED)}}
        named = {f"/{self._namespace}/{node}": values for node, values in nodes.items()}
        self._params.write_text(yaml.dump(named, Dumper=_WithoutAliases))

    def _wind_down(self) -> None:
        """All at once, and briefly: the manager never exits once it has lost a server."""
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + 3
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            if process.poll() is None:
                crash(process)


class _WithoutAliases(yaml.SafeDumper):
    """ROS's parser refuses them."""

    def ignore_aliases(self, data: object) -> bool:
        return True
