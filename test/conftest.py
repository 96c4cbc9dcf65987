"""Isolation for the whole run, the optional data folder, and the rule for leaving ROS out."""

import importlib.util
import os
from contextlib import ExitStack

import pytest

from testbed.data import ROOT, data_folder
from testbed.isolation import isolated

ROS_TESTS = ROOT / "test" / "ros"
LONGEST = ("test_campaign.py", "test_later_releases.py")


def ros_left_out():
    """Follow scripts/with-ros where it has decided: if it found ROS, a broken rclpy must fail."""
    if decided := os.environ.get("WORLDBRAIN_ROS"):
        return decided == "none"
    return "ROS_DISTRO" not in os.environ and importlib.util.find_spec("rclpy") is None


def pytest_configure(config):
    # Not a fixture: generated messages read their setting when collection imports them.
    stack = ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(isolated())
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


def pytest_ignore_collect(collection_path):
    return True if collection_path == ROS_TESTS and ros_left_out() else None


def pytest_collection_modifyitems(config, items):
    """Keep parallel workers busy to the end.

    The longest files go first. Those of ROS, which wait much of the time, are spread among the
    others, and are all under way before the last fifth of those.
    """
    if not hasattr(config, "workerinput"):
        return
    files = list(dict.fromkeys(item.path for item in items))
    waiting = [file for file in files if ROS_TESTS in file.parents]
    others = [file for file in files if file not in waiting]
    turn = {file: 0.8 * index / len(waiting) for index, file in enumerate(waiting)}
    turn |= {file: index / len(others) for index, file in enumerate(others)}
    items.sort(key=lambda item: (item.path.name not in LONGEST, turn[item.path]))


def pytest_terminal_summary(terminalreporter):
    if ros_left_out():
        terminalreporter.write_line("Left out: test/ros, since there is no ROS 2.", yellow=True)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party graphs and maps, which the repository does not hold."""
    folder = data_folder()
    if not folder.is_dir():
        pytest.skip(f"no test data in {folder}; WORLDBRAIN_TEST_DATA names another folder")
    return folder
