"""A new colcon workspace, and the commands that docs/getting-started.md gives for it.

Without /opt/ros/jazzy, the community wheels stand in for it and for what rosdep would install.
With it, `rosdep install` becomes `rosdep check`, since a test must not change the system.
"""

import os
import re
import warnings
from pathlib import Path

from newcomer import Terminal, clone, documented, environment, find_python, run

JAZZY = "/opt/ros/jazzy/setup.bash"
NOT_FROM_ROSDEP = ["mcp", "numba", "pydantic", "pydantic-core", "worldbrain_ros"]


class Workspace(Terminal):
    """Its terminals are sourced, and have not activated the virtual environment."""

    def __init__(self, folder: Path, repository: Path) -> None:
        self.build, _, self.examples, self.test = documented(repository, "On a robot")
        if Path(JAZZY).exists():
            env = environment("/usr/bin")
            self.build = self.build.replace("rosdep install -yi", "rosdep check -i")
        else:
            warnings.warn(f"The ROS wheels stand in for {JAZZY}; rosdep is not run.", stacklevel=1)
            env = stand_in(folder, repository)
            self.build = re.sub(rf"(?m)^(source {JAZZY}|rosdep ).*\n", "", self.build)
        super().__init__(folder / "ros2_ws", "install/setup.bash", env)
        (self.folder / "src").mkdir(parents=True)


def stand_in(folder: Path, repository: Path) -> dict[str, str]:
    """The variables of a sourced ROS 2, made from a checkout's wheels, on Jazzy's Python."""
    python = find_python("3.12", folder)
    checkout = clone(repository, folder / "checkout")
    env = environment(python.parent, WORLDBRAIN_ROS="wheels", WORLDBRAIN_PYTHON=python)
    run("make", "build", cwd=checkout, env=env)
    (venv,) = checkout.glob(".build/*/venv")
    run(venv / "bin/pip", "uninstall", "--yes", *NOT_FROM_ROSDEP, cwd=folder)
    (site,) = venv.glob("lib/python3*/site-packages")
    return environment(
        venv / "bin",
        AMENT_PREFIX_PATH=venv,
        CMAKE_PREFIX_PATH=venv,
        LD_LIBRARY_PATH=os.pathsep.join(map(str, [venv / "lib", *site.glob("ros_*.libs")])),
        PYTHONPATH=site,
        ROS_DISTRO="jazzy",
        ROS_PYTHON_VERSION=3,
        ROS_VERSION=2,
        _ROS_WHEELS_BOOTSTRAP_COMPLETE=1,
    )
