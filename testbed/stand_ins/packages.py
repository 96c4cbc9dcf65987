"""Builds the stand-in interface packages, apart from everything that the product runs with."""

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from testbed.data import ROOT

SOURCES = Path(__file__).parent / "interfaces"
BUILT = Path(sys.prefix).parent / "stand_ins"  # beside the environment, under .build/

_MANIFEST = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>A stand-in for tests</description>
  <maintainer email="nobody@example.com">Nobody</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
_CMAKE = """cmake_minimum_required(VERSION 3.16)
project({name})
foreach(needed ament_cmake rosidl_default_generators {needs})
  find_package(${{needed}} REQUIRED)
endforeach()
file(GLOB interfaces RELATIVE "${{CMAKE_CURRENT_SOURCE_DIR}}" msg/* srv/* action/*)
rosidl_generate_interfaces({name} ${{interfaces}} DEPENDENCIES {needs})
ament_package()
"""
# By package: the folder of its definitions, and what they build on.
_PACKAGES = {
    "nav2_msgs": ("nav2_msgs", "geometry_msgs nav_msgs"),
    "irobot_create_msgs": ("irobot_create_msgs", "std_msgs"),
    "map_msgs": ("map_msgs", "std_msgs"),
    "rmf_door_msgs": ("rmf_door_msgs", "builtin_interfaces"),
    "rmf_lift_msgs": ("rmf_lift_msgs", "builtin_interfaces"),
    "turtlesim": ("turtlesim", "builtin_interfaces"),
    "turtlesim_msgs": ("turtlesim", "builtin_interfaces"),
}


def environment(*names: str) -> dict[str, str]:
    """The variables with which a child process finds these packages. A real one comes first."""
    missing = [name for name in names if importlib.util.find_spec(name) is None]
    with ThreadPoolExecutor() as pool:
        prefixes = list(pool.map(_built, missing))
    libraries = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
    added = {
        libraries: [prefix / "lib" for prefix in prefixes],
        "PYTHONPATH": [path for prefix in prefixes for path in prefix.glob("**/*-packages")],
    }
    return {
        variable: os.pathsep.join(filter(None, [os.environ.get(variable), *map(str, paths)]))
        for variable, paths in added.items()
    }


def _built(name: str) -> Path:
    inputs = [Path(__file__), *sorted((SOURCES / _PACKAGES[name][0]).glob("*/*"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    folder = BUILT / name
    BUILT.mkdir(exist_ok=True)
    with (BUILT / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / digest).exists():
            shutil.rmtree(folder, ignore_errors=True)
            _build(name, folder)
            (folder / digest).touch()
    return folder / "install"


def _build(name: str, folder: Path) -> None:
    definitions, needs = _PACKAGES[name]
    source, build = shutil.copytree(SOURCES / definitions, folder / "source"), folder / "build"
    (source / "package.xml").write_text(_MANIFEST.format(name=name))
    (source / "CMakeLists.txt").write_text(_CMAKE.format(name=name, needs=needs))
    options = [
        *(["-GNinja"] if shutil.which("ninja") else []),
        "-DBUILD_TESTING=OFF",
        f"-DCMAKE_PROJECT_INCLUDE={ROOT / 'scripts/python-only.cmake'}",
        f"-DCMAKE_INSTALL_PREFIX={folder / 'install'}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DPYTHON_EXECUTABLE={sys.executable}",
    ]
    for words in (
        ["-S", source, "-B", build, *options],
        ["--build", build, "--parallel", "2"],
        ["--install", build],
    ):
        done = subprocess.run(["cmake", *words], capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"the stand-in {name} did not build:\n{done.stdout}{done.stderr}")
