"""Packaging for pip and for colcon, which reads its metadata from this file alone."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_namespace_packages, setup

PACKAGE = "worldbrain_ros"
SHARE = f"share/{PACKAGE}"
MANIFEST = ElementTree.parse("package.xml")


def shared(pattern: str) -> list[tuple[str, list[str]]]:
    """Install the matching files under share/, each in the folder it has here."""
    files = sorted(path for path in Path().glob(pattern) if path.is_file())
    return [(f"{SHARE}/{path.parent.as_posix()}", [path.as_posix()]) for path in files]


setup(
    name=PACKAGE,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    python_requires=">=3.10",
    packages=find_namespace_packages(include=[PACKAGE, f"{PACKAGE}.*"], exclude=["*.__pycache__"]),
    package_data={"": ["*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/hook", ["resource/executables_on_path.dsv"]),
        *shared("launch/*.launch.py"),
        *shared("config/**/*"),
    ],
    install_requires=[
        "mcp>=2.3,<3",
        "numpy>=1.21",
        "Pillow>=9.0",
        "pydantic>=2.12",
        "PyYAML>=5.4",
        "scipy>=1.8",
        "starlette>=1.7",
        "typing_extensions",
        "uvicorn>=0.54",
        "websockets>=16.1",
    ],
    # colcon picks pytest as the test runner when it finds it in the `test` extra.
    extras_require={
        "fast": ["numba"],
        "fleet": ["paho-mqtt>=2.1"],
        "test": [
            "hypothesis",
            "jsonschema",
            "networkx",
            "playwright",
            "pytest>=7",
            "pytest-timeout",
        ],
    },
    entry_points={
        "console_scripts": [
            "worldbrain = worldbrain_ros.cli.main:main",
            "mcp_bridge = worldbrain_ros.cli.main:bridge_main",
            "worldbrain_node = worldbrain_ros.cli.executables:node",
            "waypoint_follower = worldbrain_ros.cli.executables:follower",
            "sim_carrier = worldbrain_ros.cli.executables:sim_carrier",
            "nav2_watchdog = worldbrain_ros.cli.executables:nav2_watchdog",
            "sim_battery = worldbrain_ros.cli.executables:sim_battery",
            "snapshot = worldbrain_ros.cli.executables:snapshot",
            "vda5050_bridge = worldbrain_ros.cli.executables:vda5050_bridge",
        ],
    },
    zip_safe=False,
)
