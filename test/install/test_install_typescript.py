"""The official TypeScript clients, which check each answer against its tool's output schema."""

import json
import shutil
from pathlib import Path

import pytest
from newcomer import environment, need, run, simulation

from worldbrain_ros.agent.selftest import _SCRIPT as EVERY_TOOL
from worldbrain_ros.operations.queues import POLICIES

pytestmark = pytest.mark.timeout(1200)

CRAWL = 0.01  # A trip then outlasts the test.
DRIVING = "To C: driving"


@pytest.fixture(scope="module")
def typescript(tmp_path_factory):
    need("npm", "sudo apt install nodejs npm (Node.js 20 or newer)")
    folder = tmp_path_factory.mktemp("typescript")
    shutil.copytree(Path(__file__).with_name("typescript"), folder, dirs_exist_ok=True)
    run("npm", "ci", "--engine-strict", "--ignore-scripts", "--no-audit", cwd=folder)
    return folder


@pytest.fixture(params=["client", "sdk"])  # Versions 2 and 1.
def client(request, typescript, from_wheel, tmp_path):
    """Makes calls on a new server, and gives the tools by name and the results."""

    def make(*calls, speed=50, **variables):
        command = ("node", "client.js", request.param, *simulation(from_wheel, tmp_path, speed))
        done = run(*command, cwd=typescript, env=environment(**variables), given=json.dumps(calls))
        seen = json.loads(done.stdout)
        assert "output schema" in seen["spoilt"]
        return {tool["name"]: tool for tool in seen["tools"]}, seen["results"]

    return make


def test_it_lists_and_calls_every_tool(client):
    calls = [(name, arguments) for name, arguments, _ in EVERY_TOOL]
    tools, (*results, no_route) = client(*calls, ("reason", {"goal": "NOWHERE"}))

    assert set(tools) == {name for name, _ in calls}
    assert all(tool["outputSchema"]["properties"] for tool in tools.values())
    for (name, _, holds), result in zip(EVERY_TOOL, results, strict=True):
        blocks = [block["type"] for block in result["content"]]
        assert holds({**result["structuredContent"], "blocks": blocks}), name
    assert no_route["structuredContent"]["status"] == "unknown"


def test_an_error_of_any_tool_fits_its_schema(client):
    names = sorted({name for name, _, _ in EVERY_TOOL} - {"stop"})  # A stop is never refused.
    _, results = client(*[(name, {"gaol": "C"}) for name in names])

    errors = dict(zip(names, results, strict=True))
    for name, error in errors.items():
        assert error["isError"], name
        assert error["structuredContent"]["code"] == "invalid_argument", name
        assert json.loads(error["content"][0]["text"]) == error["structuredContent"], name
    assert "Did you mean goal?" in errors["execute"]["structuredContent"]["reason"]


def test_nulls_and_the_arguments_that_clients_add_are_ignored(client):
    nulls = dict.fromkeys(["dock", "via", "hard", "soft", "purpose", "request_id", "brief"])
    _, (trip, job, required) = client(
        ("execute", {**nulls, "goal": "C", "wait_s": 50, "wait_for_previous": True}),
        ("submit_job", {"stops": [{"at": "A", "confirm": None}], "order": None, "wait_s": 50}),
        ("rename_place", {"place": "A", "to": None}),
    )
    assert trip["structuredContent"]["state"] == job["structuredContent"]["state"] == "succeeded"
    assert required["structuredContent"]["code"] == "invalid_argument"


def test_a_brief_answer_fits_its_schema_and_says_what_it_lacks(client):
    _, results = client(("world_info", {}), ("world_info", {"brief": True}))

    whole, brief = (result["structuredContent"] for result in results)
    assert brief.pop("omitted") == {"edges": len(whole["edges"]), "coord": len(whole["coord"])}
    assert brief.items() < whole.items() and "edges" not in brief


def test_a_call_that_waits_reports_progress_and_cancelling_it_stops_the_trip(client):
    _, (trip, status) = client(
        ("execute", {"goal": "C", "wait_s": 50}, DRIVING), ("status", {"wait_s": 50}), speed=CRAWL
    )
    assert trip["cancelled"] and trip["progress"][-1]["progress"] > 0
    mission = status["structuredContent"]["mission"]
    assert (mission["state"], mission["code"]) == ("stopped", "call_cancelled")
    assert "cancelled" in mission["reason"]


def test_a_trip_with_a_request_id_outlives_cancelled_calls_and_they_free_their_slots(client):
    order = {"goal": "C", "request_id": "first"}
    _, (trip, *waits, again) = client(
        ("execute", {**order, "wait_s": 50}, DRIVING),
        *[("status", {"wait_s": 50}, DRIVING)] * POLICIES["mission"].share,
        ("execute", order),
        speed=CRAWL,
    )
    assert all(call.get("cancelled") for call in (trip, *waits))
    # Progress needs a slot too, and has no message while there is none.
    assert all("message" in wait["progress"][0] for wait in waits)
    assert again["structuredContent"]["state"] == "running"
    assert "nothing new was started" in again["structuredContent"]["note"]


@pytest.mark.parametrize(
    ("info", "alone"),
    [
        ("codex-mcp-client 0.177.4", True),
        ("claude-code 2.1.126", True),
        ("claude-code 2.1.128", False),
    ],
)
def test_a_client_that_would_drop_the_map_gets_no_structured_content(client, info, alone):
    tools, (shown,) = client(("show_map", {}), CLIENT_INFO=info)

    assert [block["type"] for block in shown["content"]] == ["text", "image"]
    assert ("outputSchema" not in tools["show_map"]) == ("structuredContent" not in shown) == alone
