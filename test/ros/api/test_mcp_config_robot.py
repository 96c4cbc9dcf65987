"""A real MCP client, started from the printed configuration with only HOME and PATH."""

import json
import os
import subprocess

import anyio
from mcp import Client, StdioServerParameters


def entry(*options):
    command = ["worldbrain", "mcp-config", "claude-desktop", "--ros", *options]
    environment = {**os.environ, "ROS_CLOUD_TOKEN": "not for printing"}
    printed = subprocess.check_output(command, env=environment, text=True, timeout=60)
    assert "not for printing" not in printed
    (server,) = json.loads(printed)["mcpServers"].values()
    return server


async def status_through(words, environment, home):
    bare = {"HOME": home, "PATH": os.defpath, **environment}
    arguments = ["-i", *(f"{name}={value}" for name, value in bare.items()), *words]
    server = StdioServerParameters(command="env", args=arguments, cwd="/")
    async with Client(server, read_timeout_seconds=60) as client:
        return (await client.call_tool("status", {})).structured_content


def test_the_printed_configuration_reaches_the_node_on_its_domain(rig):
    rig.start("worldbrain_node", {"keepout": ["B"]})
    local = entry("--namespace", rig.namespace)
    assert local["env"]["ROS_DOMAIN_ID"] == os.environ["ROS_DOMAIN_ID"] != "0"
    assert local["env"]["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    status = anyio.run(status_through, [local["command"], *local["args"]], local["env"], rig.folder)
    assert (status["carrier"], status["hard"]) == ("ros", ["B"])
