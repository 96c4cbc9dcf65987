"""Calls every tool through a real MCP client, on a simulated robot with scratch state."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import Tool

Json = dict[str, Any]
Check = tuple[str, Json, Callable[[Json], object]]
_LAST_ID = "<last id>"  # stands for the id in the answer before
_LINE = {
    "nodes": ["CHARGE", "END"],
    "edges": [{"from": "CHARGE", "to": "END", "both": True}],
    "coord": {"CHARGE": [0, 0], "END": [4, 0]},
}

# Each call in turn, with what its answer must show.
_SCRIPT: tuple[Check, ...] = (
    ("world_info", {}, lambda a: (a["nodes"], a["edgeCount"]) == (["CHARGE", "A", "B", "C"], 10)),
    (
        "carrier_report",
        {"battery": 100, "goal": "C", "density": {"A": 8, "B": 3, "C": 5}},
        lambda a: (a["hard"], a["soft"]) == ([], ["B"]),
    ),
    (
        "reason",
        {"goal": "C", "hard": ["A"], "soft": ["B"]},
        lambda a: (a["path"], a["cost"]) == (["CHARGE", "B", "C"], 6),
    ),
    ("audit", {"goal": "C"}, lambda a: a["status"] == "valid"),
    ("why_not", {"goal": "C", "via": ["A"]}, lambda a: "5" in str(a)),
    ("what_if", {"goal": "C", "hard": ["B"]}, lambda a: "['CHARGE', 'A', 'C']" in str(a)),
    (
        "learn",
        {"path": ["CHARGE", "A", "C"], "success": True},
        lambda a: [update["confidence"] for update in a["updated"]] == [0.6, 0.6],
    ),
    (
        "knowledge_add",
        {"from": "C", "to": "A", "confidence": 0.9},
        lambda a: a["confidence"] == 0.9,
    ),
    (
        "knowledge_query",
        {"from": "C"},
        lambda a: [e["transition"] for e in a["entries"]] == ["C→A"],
    ),
    ("execute", {"goal": "C", "wait_s": 50}, lambda a: a["state"] == "succeeded"),
    ("status", {}, lambda a: a["place"] == "C"),
    ("stop", {}, lambda a: a["ok"] and not a["stopped"]),
    ("robots", {"goal": "A"}, lambda a: a["robots"][0]["eta_s"] > 0 and a["soonest"]),
    ("history", {}, lambda a: "Arrived at C" in str(a)),
    (
        "plan_job",
        {"stops": ["A", "B"], "order": "best", "finish": "dock"},
        lambda a: a["optimal"] and a["cost"] == 6,
    ),
    (
        "submit_job",
        {"stops": [{"at": "C", "confirm": "Here?"}], "wait_s": 50},
        lambda a: (a["state"], a["reason"]) == ("waiting", "Here?"),
    ),
    ("control_job", {"id": _LAST_ID, "action": "confirm"}, lambda a: a["stops"][0]["confirmed_by"]),
    ("jobs", {"wait_s": 50}, lambda a: a["job"]["state"] == "succeeded" and not a["queue"]),
    (
        "add_rule",
        {"kind": "closed", "places": ["A"], "for_s": 60, "reason": "A test."},
        lambda a: a["in_force"] and a["where"] == "A",
    ),
    ("remove_rule", {"id": _LAST_ID}, lambda a: a["ok"]),
    ("show_map", {}, lambda a: "image" in a["blocks"]),
    ("insights", {"question": "rules"}, lambda a: "answer" in str(a)),
    ("add_place", {"name": "D", "at": [4, 1]}, lambda a: a["edgeCount"] == 12),
    ("connect_places", {"from": "D", "to": "A"}, lambda a: a["edgeCount"] == 14),
    ("disconnect_places", {"from": "D", "to": "C"}, lambda a: a["edgeCount"] == 12),
    ("rename_place", {"place": "D", "to": "E"}, lambda a: a["nodes"][-1] == "E"),
    ("describe_place", {"place": "E", "tags": ["shelf"]}, lambda a: a["ok"]),
    ("find_places", {"query": "shelf"}, lambda a: [p["name"] for p in a["places"]] == ["E"]),
    ("remove_place", {"place": "E"}, lambda a: a["edgeCount"] == 10),
    ("set_world", _LINE, lambda a: (a["nodes"], a["edgeCount"]) == (["CHARGE", "END"], 2)),
)


def run_selftest() -> int:
    with tempfile.TemporaryDirectory(prefix="worldbrain-selftest-") as scratch:
        count, failures = anyio.run(_run, scratch)
    for failure in failures:
        print(failure)
    print(
        f"SELFTEST FAILED: {len(failures)} of {count} tools"
        if failures
        else f"SELFTEST OK: {count} tools"
    )
    return 1 if failures else 0


def _examples(tools: Sequence[Tool]) -> tuple[list[Check], list[str]]:
    """A call for each tool that the script lacks, from the examples of its required arguments."""
    calls: list[Check] = []
    failures, scripted = [], {name for name, _, _ in _SCRIPT}
    for tool in (tool for tool in tools if tool.name not in scripted):
        fields, required = tool.input_schema["properties"], tool.input_schema.get("required", ())
        if lacking := [name for name in required if not fields[name].get("examples")]:
            failures.append(f"{tool.name}: not tried, since `{lacking[0]}` has no example")
        else:
            arguments = {name: fields[name]["examples"][0] for name in required}
            calls.append((tool.name, arguments, lambda answer: True))  # It must not be an error.
    return calls, failures


async def _run(scratch: str) -> tuple[int, list[str]]:
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "worldbrain_ros", "mcp", "--sim", "--sim-speed", "50", "--state", scratch],
        env=dict(os.environ),
    )
    async with Client(server, read_timeout_seconds=60) as client:
        listed = (await client.list_tools()).tools
        (examples, failures), last_id = _examples(listed), None
        # The script's last call replaces the world whose places the examples name.
        for name, arguments, holds in (*_SCRIPT[:-1], *examples, _SCRIPT[-1]):
            given = {key: last_id if v == _LAST_ID else v for key, v in arguments.items()}
            result = await client.call_tool(name, given)
            last_id = (result.structured_content or {}).get("id")
            blocks = [block.type for block in result.content]
            if result.is_error or not holds({**result.structured_content, "blocks": blocks}):
                failures.append(f"{name}: unexpected answer {result.content[0]!s:.500}")
    return len(listed), failures
