"""pip installs into an empty environment without ROS, and a real MCP client uses the result."""

import anyio
import pytest
from mcp import Client, StdioServerParameters
from newcomer import environment, run, simulation

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_the_selftest_passes(installed, tmp_path):
    assert "SELFTEST OK" in run(installed / "worldbrain", "--selftest", cwd=tmp_path).stdout


def test_every_committed_file_of_the_package_is_installed(installed, repository):
    venv = installed.parent
    (site,) = venv.glob("lib/python3*/site-packages")
    homes = {"worldbrain_ros": site, "config": venv / "share/worldbrain_ros"}
    for folder, home in homes.items():
        files = run("git", "ls-files", folder, cwd=repository).stdout.splitlines()
        assert files
        assert [name for name in files if not (home / name).is_file()] == []


def test_an_agent_drives_the_simulated_robot(installed, tmp_path):
    async def drive():
        command, *args = simulation(installed, tmp_path)
        server = StdioServerParameters(command=command, args=args, env=environment(), cwd=tmp_path)
        async with Client(server, read_timeout_seconds=60) as client:
            mission = await client.call_tool("execute", {"goal": "C", "hard": ["B"], "wait_s": 50})
            status = await client.call_tool("status", {})
        return mission.structured_content, status.structured_content

    mission, status = anyio.run(drive)
    assert (mission["state"], mission["visited"]) == ("succeeded", ["CHARGE", "A", "C"])
    assert (status["carrier"], status["place"]) == ("sim", "C")


@pytest.mark.parametrize("command", ["worldbrain mcp --ros", "mcp_bridge", "worldbrain_node"])
def test_what_needs_ros_says_so(installed, tmp_path, command):
    done = run(*command.split(), cwd=tmp_path, env=environment(installed), status=1)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert "needs ROS 2" in line and "Source ROS 2" in line
