"""Run the scenes in test/nav2, or say that Nav2 is not installed. Arguments go to pytest."""

import sys

import pytest

from testbed.data import ROOT
from testbed.nav2.servers import missing_packages

if missing := missing_packages():
    print(f"Nav2 is not installed, so no scene was run. Missing: {', '.join(missing)}.")
    print("Install them, and source the setup.bash of their ROS 2.")
    sys.exit(0)
options = ["--verbose", "--tb=short", f"--basetemp={ROOT}/.build/nav2-logs"]
sys.exit(pytest.main([str(ROOT / "test/nav2"), *options, *sys.argv[1:]]))
