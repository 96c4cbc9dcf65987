"""The guides that need no robot, and the console, in each kind of install."""

import pytest
from newcomer import Terminal, documented, environment, run

from testbed.console import clients

pytestmark = pytest.mark.timeout(2400)

STATIC = "worldbrain_ros/console/static"


@pytest.fixture(scope="module", params=["from_wheel", "from_git", "workspace"])
def terminal(request, repository):
    installed = request.getfixturevalue(request.param)
    if isinstance(installed, Terminal):
        return installed
    terminal = Terminal(installed.parents[1], ".venv/bin/activate", environment())
    terminal.run(documented(repository, "Try it without ROS")[1])
    return terminal


def test_the_first_job_is_done(terminal, repository):
    command = documented(repository, "Try it without ROS")[0].splitlines()[-1]
    assert "Served 2 of 2 stops. It ended at a dock." in terminal.run(command)


def test_the_first_delivery_is_made(terminal, repository, tmp_path):
    (join,) = documented(repository, "2. Join them", "first-delivery.md")
    deliver, watch = documented(repository, "3. Deliver in the simulator", "first-delivery.md")
    assert "Served 3 of 3 stops." in terminal.run(join + deliver)
    assert (terminal.folder / "site.png").read_bytes().startswith(b"\x89PNG")
    with terminal.running(f"{watch.strip()} --port 0", log := tmp_path / "log"):
        operator, _ = clients(log)
        assert operator.call("reason", goal="Shelves")["path"][-1] == "Shelves"


def test_the_console_serves_its_page_and_the_warehouse(terminal, repository, tmp_path):
    names = run("git", "ls-files", cwd=repository / STATIC).stdout.splitlines()
    files = {f"/{name}": (repository / STATIC / name).read_bytes() for name in names}
    files["/"] = files["/index.html"]
    command, log = "worldbrain console --sim --port 0", tmp_path / "log"
    with terminal.running(command, log, first=f"cd {tmp_path}"):  # away from the copy of config/
        operator, _ = clients(log)
        assert [path for path in files if operator.request("GET", path).body != files[path]] == []
        assert operator.call("grid_layer")["png"]
        assert operator.call("reason", goal="PACKING")["path"][-1] == "PACKING"
