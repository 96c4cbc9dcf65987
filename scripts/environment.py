"""Build the development environment under .build/, then run a command in it.

ROS 2 comes from the first of these that can be had:

1. the install that is sourced;
2. the one that was sourced last time, since an MCP client passes on little but HOME and PATH;
3. the wheels pinned in requirements/ros.txt;
4. nowhere, and only what needs no ROS will run.

WORLDBRAIN_ROS=sourced|wheels|none forces the choice, and the command finds the choice there.
WORLDBRAIN_PYTHON names the interpreter that a new environment is made from.
WORLDBRAIN_LOCKS names further locks to install, such as `bench`.

Only the standard library is used, and stdin and stdout are left to the command.
"""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / ".build"
LAST_SOURCED = BUILD / "last-sourced"
INTERFACES = ROOT / "worldbrain_interfaces"
LAUNCH_FILES = sorted(ROOT.glob("launch/*.launch.py"))
PACKAGE = "worldbrain_ros"
LIBRARY_PATH = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
BUILD_TOOLS = {"cmake": "cmake", "make": "make", "c++": "g++"}  # program: Debian package
FIND_HEADERS = "import os, sysconfig; os.stat(sysconfig.get_path('include') + '/Python.h')"


def say(message: str) -> None:
    print(f"with-ros: {message}", file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    say(message)
    sys.exit(1)


def prepend(variable: str, *folders: Path) -> None:
    entries = [*map(str, folders), *os.environ.get(variable, "").split(os.pathsep)]
    os.environ[variable] = os.pathsep.join(dict.fromkeys(filter(None, entries)))


def attempt(*command: str | Path) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )


def run(*command: str | Path) -> None:
    """Run one set-up command, showing its output only if it fails."""
    if (done := attempt(*command)).returncode:
        sys.stderr.buffer.write(done.stdout)
        fail(f"failed: {' '.join(map(str, command))}")


def can_run(python: str | Path, code: str) -> bool:
    return bool(shutil.which(python)) and attempt(python, "-c", code).returncode == 0


def quickest_python() -> str:
    """The system's build of this Python version, if complete: pyenv's builds are slower."""
    system = "/usr/bin/python{}.{}".format(*sys.version_info)
    named = os.environ.get("WORLDBRAIN_PYTHON")
    usable = not named and can_run(system, f"import ensurepip; {FIND_HEADERS}")
    return system if usable else sys.executable


def sourced_prefix() -> Path | None:
    """Return the sourced ROS 2 install. The wheels have no setup script, so they never count."""
    for entry in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if not Path(entry, "share/rclpy").is_dir():
            continue
        # A build from source keeps each package in a folder of its own, below the script.
        for prefix in (Path(entry), Path(entry).parent):
            if (prefix / "setup.bash").is_file():
                return prefix
    return None


def source_last_prefix() -> None:
    """Take on the variables of the ROS 2 install that was sourced last time, if it is there."""
    if not LAST_SOURCED.exists():
        return
    script = Path(LAST_SOURCED.read_text(), "setup.bash")
    if script.is_file():
        listing = subprocess.check_output(
            ["bash", "-c", '. "$0" >&2; env -0', script], stdin=subprocess.DEVNULL
        )
        os.environb.update(entry.split(b"=", 1) for entry in listing.split(b"\0") if entry)


def wheels_exist() -> bool:
    libc, version = platform.libc_ver()
    return (
        (sys.platform, platform.machine(), libc) == ("linux", "x86_64", "glibc")
        and tuple(map(int, version.split(".")[:2])) >= (2, 28)
        and sys.version_info < (3, 14)
    )


def choose_ros() -> str:
    wanted = os.environ.get("WORLDBRAIN_ROS", "")
    if wanted not in ("", "sourced", "wheels", "none"):
        fail(f"WORLDBRAIN_ROS is {wanted!r}; it must be sourced, wheels or none")
    if wanted in ("", "sourced"):
        if not sourced_prefix():
            source_last_prefix()
        if sourced_prefix():
            return "sourced"
        if wanted:
            fail("WORLDBRAIN_ROS is sourced, but no ROS 2 is: source /opt/ros/DISTRO/setup.bash")
    if wanted == "none":
        return "none"
    if wheels_exist():
        return "wheels"
    reason = "its wheels need Linux x86_64, glibc 2.28 or newer and Python 3.10 to 3.13"
    if wanted:
        fail(f"ROS 2 cannot be installed here: {reason}")
    say(f"no ROS 2 is sourced and {reason}; whatever needs ROS is left out")
    return "none"


class Environment:
    """A virtual environment, and an ament prefix for the two packages, for one source of ROS."""

    def __init__(self, ros: str) -> None:
        self.ros = ros
        self.underlay = sourced_prefix() if ros == "sourced" else None
        name = ros
        if self.underlay:
            name += re.sub(r"\W+", "-", str(self.underlay))
        if os.environ.get("WORLDBRAIN_PYTHON"):
            name += f"-py{sys.version_info.major}.{sys.version_info.minor}"
        self.folder = BUILD / name
        self.venv = self.folder / "venv"
        self.prefix = self.folder / "install"
        self.python = self.venv / "bin/python"

    def enter(self) -> None:
        """Bring everything up to date, and put it on this process's paths."""
        if self.underlay:
            LAST_SOURCED.write_text(str(self.underlay))
        # Nothing is compiled as it is installed, so each process would compile all that it imports.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        self._create_venv()
        os.environ.update(WORLDBRAIN_ROS=self.ros, VIRTUAL_ENV=str(self.venv))
        prepend("PATH", self.venv / "bin")
        self._install_lock("dev")
        if self.ros == "wheels":
            self._install_lock("ros", then=self._repair_wheels)
            self._add_wheels()
        for name in os.environ.get("WORLDBRAIN_LOCKS", "").split():
            self._install_lock(name)
        manifests = [ROOT / name for name in ("setup.py", "setup.cfg", "package.xml")]
        self._step("package", manifests, self._install_package)
        self._step("launch", LAUNCH_FILES, self._link_launch_files)
        if self.ros != "none":
            sources = sorted(path for path in INTERFACES.rglob("*") if path.is_file())
            self._step("interfaces", sources, self._build_interfaces)
            self._add_prefix(self.prefix)
            modules = self.prefix.glob("lib/python3*/*-packages")
            prepend("PYTHONPATH", *modules, *self.prefix.glob("local/lib/python3*/*-packages"))

    def _step(self, name: str, inputs: list[Path], action: Callable[[], None]) -> None:
        """Do `action`, unless it has already succeeded with the same inputs."""
        digest = hashlib.sha256()
        for path in inputs:
            digest.update(bytes(path) + path.read_bytes())
        stamp = self.folder / f"{name}.done"
        if stamp.exists() and stamp.read_text() == digest.hexdigest():
            return
        say(f"setting up {name} in {self.folder.relative_to(ROOT)}")
        stamp.unlink(missing_ok=True)
        action()
        stamp.write_text(digest.hexdigest())

    def _create_venv(self) -> None:
        # A virtual environment survives neither a move nor the removal of its interpreter.
        stamp = self.folder / "venv.done"
        if self.python.exists() and stamp.exists() and stamp.read_text() == str(self.venv):
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        python, options = quickest_python(), []
        if self.underlay:
            candidates = (sys.executable, "/usr/bin/python3")
            python = next((each for each in candidates if can_run(each, "import rclpy.node")), "")
            if not python:
                fail(f"{self.underlay} needs another Python: name it in WORLDBRAIN_PYTHON")
            options = ["--system-site-packages"]
        if not can_run(python, "import ensurepip"):
            fail("Python's venv module is missing. Install it: sudo apt install python3-venv")
        run(python, "-m", "venv", *options, self.venv)
        stamp.write_text(str(self.venv))

    def _pip_install(self, *arguments: str | Path) -> None:
        # -E: what PYTHONPATH offers today must not count as installed.
        run(self.python, "-Em", "pip", "install", "--no-deps", *arguments)

    def _install_pinned(self, lock: Path) -> None:
        """With uv, for its speed. Failing that with pip, whose settings may name a mirror."""
        uv, checked = self.venv / "bin/uv", ("--require-hashes", "--requirement")
        if not uv.exists():
            pins, pin = (ROOT / "requirements/dev.txt").read_text(), self.folder / "uv.txt"
            pin.write_text("".join(re.findall(r"^uv==.*\n(?: .*\n)*", pins, re.MULTILINE)))
            self._pip_install(*checked, pin)
        # Copies, since repairing a linked file would also change it in uv's cache.
        options = ("--python", self.python, "--no-deps", "--link-mode", "copy")
        if attempt(uv, "pip", "install", *options, *checked, lock).returncode:
            say(f"uv could not install {lock.name}; trying pip")
            self._pip_install(*checked, lock)

    def _install_lock(self, name: str, then: Callable[[], None] = lambda: None) -> None:
        lock = ROOT / "requirements" / f"{name}.txt"
        if not lock.is_file():
            fail(f"there is no lock {lock}")

        def install() -> None:
            self._install_pinned(lock)
            then()

        self._step(f"{name}-requirements", [lock], install)

    def _repair_wheels(self) -> None:
        """Drop the include folders of the machine that built the wheels: CMake stops on them."""
        for path in self.venv.glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
            text = path.read_text()
            path.write_text(re.sub(r'(INTERFACE_INCLUDE_DIRECTORIES )"/[^"]*"', r'\1""', text))

    def _add_wheels(self) -> None:
        os.environ.update(ROS_DISTRO="jazzy", ROS_VERSION="2", ROS_PYTHON_VERSION="3")
        # Without these two, the wheels start every Python twice in order to set the first.
        prepend("LD_LIBRARY_PATH", *sorted(self.venv.glob("lib/python3*/*/ros_*.libs")))
        os.environ["_ROS_WHEELS_BOOTSTRAP_COMPLETE"] = "1"
        self._add_prefix(self.venv)

    def _add_prefix(self, prefix: Path) -> None:
        prepend("AMENT_PREFIX_PATH", prefix)
        prepend("CMAKE_PREFIX_PATH", prefix)
        prepend(LIBRARY_PATH, prefix / "lib")

    def _install_package(self) -> None:
        """Install the package as links to the checkout, so that no edit needs a rebuild."""
        self._pip_install("--no-build-isolation", "--editable", ROOT)
        marker = f"share/ament_index/resource_index/packages/{PACKAGE}"
        links = {marker: ROOT / "resource" / PACKAGE}
        for name in ("config", "package.xml"):
            links[f"share/{PACKAGE}/{name}"] = ROOT / name
        for name in re.findall(rf'"(\w+) = {PACKAGE}\.', (ROOT / "setup.py").read_text()):
            links[f"lib/{PACKAGE}/{name}"] = self.venv / "bin" / name
        for name, target in links.items():
            link = self.prefix / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)

    def _link_launch_files(self) -> None:
        """One by one: `ros2 launch` does not look inside a linked folder."""
        folder = self.prefix / f"share/{PACKAGE}/launch"
        if folder.is_symlink():
            folder.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for file in LAUNCH_FILES:
            (folder / file.name).symlink_to(file)

    def _build_interfaces(self) -> None:
        missing = [package for tool, package in BUILD_TOOLS.items() if not shutil.which(tool)]
        if not can_run(self.python, FIND_HEADERS):
            missing.append("python3-dev")
        if missing:
            fail(f"building the ROS interfaces needs: sudo apt install {' '.join(missing)}")
        build = self.folder / "build"
        shutil.rmtree(build, ignore_errors=True)
        options = {
            "BUILD_TESTING": "OFF",
            "CMAKE_INSTALL_PREFIX": self.prefix,
            "Python3_EXECUTABLE": self.python,
            "PYTHON_EXECUTABLE": self.python,  # Humble's name for it.
        }
        if self.ros == "wheels":  # They hold no C++ program that could use the interfaces.
            options["CMAKE_PROJECT_INCLUDE"] = ROOT / "scripts/python-only.cmake"
        ninja = ["-GNinja"] if shutil.which("ninja") else []
        defined = (f"-D{name}={value}" for name, value in options.items())
        run("cmake", "-S", INTERFACES, "-B", build, *ninja, *defined)
        run("cmake", "--build", build, "--parallel", str(os.cpu_count() or 1))
        run("cmake", "--install", build)


def main(command: list[str]) -> NoReturn:
    if not command:
        fail("usage: scripts/with-ros CMD...")
    environment = Environment(choose_ros())
    BUILD.mkdir(exist_ok=True)
    (BUILD / "COLCON_IGNORE").touch()
    with (BUILD / f"{environment.folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment.enter()
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        say(f"cannot run {command[0]}: {error.strerror}")
        sys.exit(127)


if __name__ == "__main__":
    main(sys.argv[1:])
