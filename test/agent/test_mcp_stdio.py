"""The server as a separate process, through the SDK's own client and on the raw wire."""

import json
import os
import subprocess
import sys

import anyio
import jsonschema
import pytest
from mcp import Client, StdioServerParameters

COMMAND = [sys.executable, "-m", "worldbrain_ros"]
PROTOCOL = {
    "world_info",
    "set_world",
    "reason",
    "carrier_report",
    "audit",
    "learn",
    "knowledge_query",
    "knowledge_add",
    "execute",
    "status",
    "stop",
}


def worldbrain(*words, **options):
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, check=False, **options
    )


def talk(conversation, *options):
    async def run():
        server = StdioServerParameters(
            command=COMMAND[0], args=[*COMMAND[1:], "mcp", *map(str, options)], env=dict(os.environ)
        )
        async with Client(server, read_timeout_seconds=60) as client:
            return await conversation(client)

    return anyio.run(run)


@pytest.mark.slow
def test_the_selftest_calls_every_tool():
    result = worldbrain("--selftest")
    assert (result.returncode, result.stdout.split(":")[0]) == (0, "SELFTEST OK"), result.stdout


def test_tools_are_described_typed_and_hinted_and_errors_reach_the_agent(tmp_path):
    async def conversation(client):
        bad = [("reason", {"goal": "C", "hrad": []}), ("release", {}), ("nothing", {})]
        errors = [await client.call_tool(*call) for call in bad]
        return (await client.list_tools()).tools, errors, await client.call_tool("status", {})

    tools, errors, status = talk(conversation, "--state", tmp_path)
    by_name = {tool.name: tool for tool in tools}
    assert by_name.keys() >= PROTOCOL
    assert not by_name.keys() & {"set_closures", "release", "choose_world"}
    for tool in tools:
        assert len(tool.description) > 30
        assert tool.input_schema["additionalProperties"] is False
        assert all("description" in field for field in tool.input_schema["properties"].values()), (
            tool.name
        )
        assert tool.output_schema["properties"]
        for schema in (tool.input_schema, tool.output_schema):
            jsonschema.Draft202012Validator.check_schema(schema)
    assert by_name["reason"].annotations.read_only_hint
    assert by_name["set_world"].annotations.destructive_hint
    assert not by_name["execute"].annotations.read_only_hint
    assert all(error.is_error for error in errors)
    codes = [json.loads(error.content[0].text)["code"] for error in errors]
    assert codes == ["invalid_argument", "forbidden", "unknown_tool"]
    assert status.structured_content["carrier"] == "none"


def test_stdout_carries_only_protocol_and_a_stop_is_never_overtaken(tmp_path):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "raw", "version": "0"},
    }

    def line(number, method, **params):
        named = {} if number is None else {"id": number}
        return json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **named}) + "\n"

    def exchange(lines, replies):
        server.stdin.write("".join(lines))
        server.stdin.flush()
        answers = [json.loads(server.stdout.readline()) for _ in range(replies)]
        return {answer["id"]: answer["result"] for answer in answers}

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*COMMAND, "mcp", "--sim", "--state", tmp_path], **pipes) as server:
        exchange([line(0, "initialize", **hello), line(None, "notifications/initialized")], 1)
        for _ in range(20):
            go = line(1, "tools/call", name="execute", arguments={"goal": "C"})
            exchange([go, line(2, "tools/call", name="stop", arguments={})], 2)
            status = exchange([line(3, "tools/call", name="status", arguments={})], 1)[3]
            assert (status["structuredContent"]["mission"] or {}).get("state") != "running"
        server.stdin.close()
        assert server.stdout.read() == ""
    assert server.returncode == 0


def test_call_prints_json_and_keeps_its_state(tmp_path):
    learn = worldbrain(
        "call", "learn", '{"path": ["CHARGE", "B"], "success": false}', "--state", tmp_path
    )
    assert json.loads(learn.stdout)["updated"] == [{"transition": "CHARGE→B", "confidence": 0.4}]
    reason = worldbrain("call", "reason", "-", "--state", tmp_path, input='{"goal": "C"}')
    assert json.loads(reason.stdout)["path"] == ["CHARGE", "A", "C"]


def test_call_drives_the_simulator(tmp_path):
    options = ["--sim", "--sim-speed", 50, "--state", tmp_path, "--param", "keepout=[B]"]
    mission = json.loads(
        worldbrain("call", "execute", '{"goal": "C", "wait_s": 50}', *options).stdout
    )
    assert (mission["state"], mission["visited"]) == ("succeeded", ["CHARGE", "A", "C"])


def test_call_reports_bad_input_without_a_traceback(tmp_path):
    for words, named in (
        (["reason", '{"goal": "C", "hard": ["A"], "hard": []}'], "'hard' is given twice"),
        (["reason", "{goal"], "not JSON"),
        (["status", "--world", tmp_path / "absent.yaml"], "absent.yaml"),
        (["status", "--param", "battery.low=lots"], "battery.low"),
    ):
        result = worldbrain("call", *words, "--state", tmp_path)
        assert result.returncode == 1
        assert named in json.loads(result.stdout)["reason"]
        assert "Traceback" not in result.stderr
