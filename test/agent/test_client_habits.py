"""What real clients send, and what they do with the answer, re-created on the raw wire."""

import base64
import json
import os
import sys

import anyio
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.agent.advice import ADVICE
from worldbrain_ros.agent.clients import ADDED_BY_CLIENTS, drops_images
from worldbrain_ros.agent.listing import listed
from worldbrain_ros.agent.selftest import _LAST_ID, _SCRIPT
from worldbrain_ros.core.errors import Code
from worldbrain_ros.operations.table import TOOLS

ADDED = {"wait_for_previous": True, "task_progress": "- [ ] go", "toolCallId": "call_1"}


@pytest.fixture(scope="module")
def agent(serving):
    with serving() as agent:
        yield agent


def with_nulls(value, schema):
    """As a framework with strict schemas sends it: null for every property that is left out."""
    kind = {dict: "object", list: "array"}.get(type(value))
    schema = next((each for each in schema.get("anyOf", ()) if each["type"] == kind), schema)
    if kind == "array":
        return [with_nulls(item, schema["items"]) for item in value]
    if kind and "properties" in schema:
        return {k: with_nulls(value.get(k), s) for k, s in schema["properties"].items()}
    return value


def test_every_tool_works_with_nulls_and_added_arguments_and_fits_its_schemas(serving):
    with serving("--sim-speed", "50") as agent:
        tools, last_id = agent.tools(), None
        for name, arguments, holds in _SCRIPT:
            given = {key: last_id if v == _LAST_ID else v for key, v in arguments.items()}
            jsonschema.validate(given, tools[name]["inputSchema"])
            sent = with_nulls(given, tools[name]["inputSchema"]) | ADDED
            result = agent.result(agent.send(name, **sent))
            answer, blocks = result["structuredContent"], [b["type"] for b in result["content"]]
            assert not result["isError"] and holds({**answer, "blocks": blocks}), (name, answer)
            jsonschema.validate(answer, tools[name]["outputSchema"])
            last_id = answer.get("id")


def test_null_is_no_stand_in_for_what_is_required_or_unknown():
    with Brain() as brain:
        for arguments, words in (({"goal": None}, "goal"), ({"goal": "C", "hrad": None}, "hard?")):
            with pytest.raises(BrainError, match=words.replace("?", r"\?")):
                brain.call("reason", arguments)
        by_name = {"name": "B", "x": None, "y": None, "radius": None, "floor": None}
        world = {"nodes": ["A", "B"], "edges": [], "keepout": [by_name], "coord": None}
        brain.call("set_world", world)
        assert brain.call("status")["hard"] == ["B"]


@pytest.mark.parametrize(
    ("tool", "arguments", "meant"),
    [
        ("execute", {"goal": "C", "hrad": ["B"]}, "hard"),
        ("execute", {"goal": "C", "HARD": ["B"]}, "hard"),
        ("execute", {"gaol": "C"}, "goal"),
        ("submit_job", {"stops": [{"at": "C", "confrim": "Well?"}]}, "confirm"),
    ],
)
def test_a_misspelt_argument_moves_nothing_and_the_right_name_is_given(
    agent, tool, arguments, meant
):
    before = agent.call("status")["mission"]
    assert f"Did you mean {meant}?" in agent.call(tool, **arguments, **ADDED)["reason"]
    assert agent.call("status")["mission"] == before


def test_no_tool_has_an_argument_that_would_be_ignored():
    taken = {name for tool in listed() for name in tool["inputSchema"]["properties"]}
    assert not taken & {*ADDED_BY_CLIENTS, "robot"}


def test_an_error_fits_each_output_schema_and_an_empty_answer_none(agent):
    for name, tool in agent.tools().items():
        result = agent.result(agent.send(name, nonsense=1))
        error = json.loads(result["content"][0]["text"])
        assert result["isError"] and error == result["structuredContent"]
        assert error["reason"] and error["next"]
        checker = jsonschema.Draft202012Validator(tool["outputSchema"])
        assert checker.is_valid(error) and not checker.is_valid({}), name


def test_every_refusal_says_what_to_do_next(agent):
    nothing_to_do = {Code.ARRIVED, Code.DONE, Code.OUTRANKED, Code.SKIPPED}
    assert set(Code) - set(ADVICE) == nothing_to_do
    assert "Ask the user" in agent.call("execute", goal="nowhere")["next"]
    assert "why_not" in agent.call("reason", goal="C", hard=["A", "B"])["next"]
    assert "why_not" in agent.call("audit", goal="C", hard=["A", "B"])["summary"]["next"]
    assert "status and wait_s" in agent.call("execute", goal="C")["next"]
    assert "only if the user asks" in agent.call("stop")["mission"]["next"]


@pytest.mark.parametrize(
    ("options", "client"), [((), ("codex-mcp-client", "0.144.1")), (["--picture-alone"], ("x", ""))]
)
def test_the_picture_comes_alone_to_a_client_that_would_drop_it(serving, options, client):
    with serving(*options, client=client) as agent:
        bare = [name for name, tool in agent.tools().items() if "outputSchema" not in tool]
        result = agent.result(agent.send("show_map", goal="C"))
    text, image = result["content"]
    assert bare == ["show_map"] and "structuredContent" not in result
    assert json.loads(text["text"])["path"] == ["CHARGE", "B", "C"]
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")


def test_gemini_cli_is_left_to_pass_a_misspelt_argument_on(serving):
    with serving(client=("gemini-cli-mcp-client", "0.72.0")) as agent:
        jsonschema.validate(
            misspelt := {"goal": "C", "hrad": []}, agent.tools()["execute"]["inputSchema"]
        )
        assert "Did you mean hard?" in agent.call("execute", **misspelt)["reason"]


def test_claude_code_dropped_images_only_before_2_1_128():
    versions = ("1.0.200", "2.1.127", "2.1.128", "2.10.0")
    drops = [drops_images(Implementation(name="claude-code", version=v)) for v in versions]
    assert drops == [True, True, False, False]


def test_a_long_wait_sends_progress_and_giving_up_on_it_stops_the_trip(tmp_path):
    words = [
        "-m",
        "worldbrain_ros",
        "mcp",
        "--sim",
        "--sim-speed",
        "0.02",
        "--state",
        str(tmp_path),
    ]
    server, heard = (
        StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ)),
        [],
    )

    async def converse():
        async with Client(server, read_timeout_seconds=60) as client:
            with anyio.CancelScope() as patience:

                async def listen(progress, total, message):
                    heard.append((progress, message))
                    if len(heard) == 2:
                        patience.cancel()

                await client.call_tool(
                    "execute", {"goal": "C", "wait_s": 50}, progress_callback=listen
                )
            return (await client.call_tool("status", {"wait_s": 30})).structured_content["mission"]

    mission = anyio.run(converse)
    assert 0 < heard[0][0] < heard[1][0] and heard[1][1].startswith("To C: driving, about ")
    assert (mission["state"], mission["code"]) == ("stopped", "call_cancelled")


@pytest.mark.parametrize("robots", [(), [f"robot_{n}" for n in range(16)]])
def test_the_tool_list_at_drive_access_is_within_20_kb(robots):
    tools = listed(robots, edit=False)
    assert {tool["name"] for tool in tools} == {n for n, t in TOOLS.items() if t.level != "edit"}
    assert len(json.dumps(tools)) <= 20_000


def test_the_list_leaves_out_no_argument():
    for tool in listed():
        whole = TOOLS[tool["name"]].input_schema()
        assert tool["inputSchema"]["properties"].keys() == whole["properties"].keys()
        assert tool["inputSchema"].get("required") == whole.get("required")
        assert "$ref" not in json.dumps(tool)
