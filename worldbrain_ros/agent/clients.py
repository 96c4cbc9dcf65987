"""The habits of particular MCP clients."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from mcp.types import Implementation

# No tool may have an argument of these names.
ADDED_BY_CLIENTS = {
    "wait_for_previous": "Gemini CLI",
    "task_progress": "Cline 3.45 to 3.80",
    "toolCallId": "n8n",
}


def own_arguments(arguments: Mapping[str, Any] | None) -> dict[str, Any]:
    return {k: v for k, v in (arguments or {}).items() if k not in ADDED_BY_CLIENTS}


def hides_suggestions(client: Implementation | None) -> bool:
    """Whether it refuses an argument that the schema forbids by itself, and does not name it."""
    return client is not None and client.name.startswith("gemini-cli")


def drops_images(client: Implementation | None) -> bool:
    """Whether it passes on only the structured content of a result that has some."""
    if client is None:
        return False
    version = [int(number) for number in re.findall(r"\d{1,9}", client.version)[:3]]
    old_claude_code = client.name == "claude-code" and version < [2, 1, 128]
    return old_claude_code or client.name.startswith("codex")
