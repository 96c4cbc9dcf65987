"""What a new user has: a shell without the development environment, and the docs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from testbed.processes import running

ROOT = Path(__file__).resolve().parents[2]
DEVELOPMENT = re.compile(
    r"(AMENT|CMAKE|COLCON)_PREFIX_PATH|(DY)?LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|PYTEST_\w+"
    r"|ROS_(DISTRO|VERSION|PYTHON_VERSION)|_ROS_WHEELS_\w+|WORLDBRAIN_\w+|MAKE(FLAGS|LEVEL)|ARGS"
)
MICROMAMBA = '"$SHELL" <(curl -L micro.mamba.pm/install.sh)'


def environment(*first_on_path, **variables):
    """This process's variables without ROS or the checkout. Its network isolation stays."""
    kept = {name: value for name, value in os.environ.items() if not DEVELOPMENT.fullmatch(name)}
    ours = (sys.prefix, str(ROOT), "/opt/ros")
    path = [folder for folder in kept["PATH"].split(os.pathsep) if not folder.startswith(ours)]
    kept["PATH"] = os.pathsep.join([*map(str, first_on_path), *path])
    data = os.environ.get("WORLDBRAIN_TEST_DATA") or ROOT.parent / "shared" / "data"
    kept["WORLDBRAIN_TEST_DATA"] = str(Path(data).resolve())
    return kept | {name: str(value) for name, value in variables.items()}


def run(*command, cwd, env=None, given="", status=0):
    """Run a command to its end. Any other exit status fails the test, with the output."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=cwd,
        env=env or environment(),
        input=given,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != status:
        output = done.stdout[-30_000:] + done.stderr[-10_000:]
        pytest.fail(f"{shlex.join(words)} exited with {done.returncode}:\n{output}", pytrace=False)
    return done


@dataclass
class Terminal:
    """Each command gets a new shell in `folder`, which has sourced the script `setup`."""

    folder: Path
    setup: str
    env: dict[str, str]

    def _shell(self, commands: str) -> list[str]:
        return ["bash", "-c", f"source {self.setup} || exit\nset -e\n{commands}"]

    def run(self, commands: str) -> str:
        return run(*self._shell(commands), cwd=self.folder, env=self.env).stdout

    @contextmanager
    def running(self, command: str, log: Path, first: str = "") -> Iterator[None]:
        """Leave a command running, after the line `first`. A failing test shows its log."""
        variables = [f"{name}={value}" for name, value in self.env.items()]
        shell = self._shell(f"{first}\nexec {command}")
        try:
            with running(["env", "-i", "-C", str(self.folder), *variables, *shell], log):
                yield
        finally:
            print(log.read_text())


def need(program, install):
    if not shutil.which(program):
        pytest.fail(f"This needs {program}. Install it: {install}", pytrace=False)


def clone(source, target):
    need("git", "sudo apt install git")
    run("git", "clone", "--quiet", source, target, cwd=target.parent)
    return target


def documented(repository, heading, page="getting-started.md", kind="sh"):
    """The blocks under one heading of a page, for this repository, with a command on each line."""
    text = (repository / "docs" / page).read_text().replace("\\\n", "")
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    section = section.replace("REPOSITORY_URL", repository.as_uri())
    return re.findall(rf"^```{kind}\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


def find_python(version, scratch):
    """An interpreter from pyenv or PATH, or else one from conda-forge, installed in `scratch`."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        *pyenv.glob(f"versions/{version}.*/bin/python3"),
        shutil.which(f"python{version}", path=environment()["PATH"]),
    ]
    for python in filter(None, candidates):
        probe = subprocess.run([python, "-c", "import ensurepip"], capture_output=True, check=False)
        if probe.returncode == 0:
            return Path(python)
    need("micromamba", f"{MICROMAMBA}, or install Python {version} with its venv module")
    prefix = scratch / f"python-{version}"
    channel = ["--override-channels", "--channel", "conda-forge"]
    run(
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        prefix,
        *channel,
        f"python={version}",
        cwd=scratch,
    )
    return prefix / "bin/python3"


def install(python, folder, requirement):
    """Install into a new virtual environment, and return its folder of executables."""
    run(python, "-m", "venv", folder, cwd=folder.parent)
    run(folder / "bin/pip", "install", "--no-compile", requirement, cwd=folder.parent)
    return folder / "bin"


def simulation(installed, state, speed=50):
    """The command of an MCP server with a simulated robot."""
    options = ["--sim", "--sim-speed", str(speed), "--state", str(state)]
    return [str(installed / "worldbrain"), "mcp", *options]
