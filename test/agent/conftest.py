import sys
from contextlib import contextmanager

import pytest

from testbed.stdio_agent import Agent


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """Starts a simulated robot that is too slow to arrive anywhere, and an agent on its pipes."""

    @contextmanager
    def serving(*options, **agent):
        folder = tmp_path_factory.mktemp("agent")
        command = [sys.executable, "-m", "worldbrain_ros", "mcp", "--sim", "--sim-speed", "0.02"]
        with Agent([*command, "--state", folder, *options], folder / "log", **agent) as started:
            yield started
        assert "Traceback" not in (folder / "log").read_text()

    return serving
