"""Whether an order that reuses a request_id is the one that the journal has under it."""

from __future__ import annotations

from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.mission.messages import Start
from worldbrain_ros.core.world.names import Names
from worldbrain_ros.runtime.mission.view import MissionView
from worldbrain_ros.runtime.recording.reader import RecordReader, is_replayable
from worldbrain_ros.runtime.storage import Storage


def require_repeat(storage: Storage, earlier: MissionView, again: Start, names: Names) -> None:
    """Raises unless `again` asks for just what the earlier mission was asked for."""
    storage.try_flush()
    if (first := _first_asked(storage, earlier["id"], again.replace)) is None:
        reason = f"request_id: it was used for mission {earlier['id']}, whose order cannot be read."
        raise BrainError(Code.STORAGE, f"{reason} {storage.fault}".strip())
    if earlier["state"] == "running":  # There is no other mission to replace.
        again = Start(again.order, replace=first.replace)
    then, now = (_arguments(start, names) for start in (first, again))
    if others := [name for name in then if then[name] != now[name]]:
        raise BrainError(
            Code.INVALID_ARGUMENT,
            f"request_id: it was used for a mission to {first.order.goal or 'a dock'}, and these "
            f"arguments differ: {', '.join(others)}. Give a new one.",
        )


def _first_asked(storage: Storage, mission: str, replace: bool) -> Start | None:
    reader, planned = RecordReader(storage.journal.resolve), None
    for record in filter(is_replayable, storage.journal.records(mission)):
        if record.kind == "decision":
            planned = planned or record
        elif isinstance(event := reader.reaction(reader.read(record)).event, Start):
            return event
    if planned is None:
        return None
    # The process died between planning and starting, so `replace` never took effect.
    return Start(reader.decision(reader.read(planned))[1], replace=replace)


def _arguments(start: Start, names: Names) -> dict[str, Any]:
    order = start.order
    return {
        "goal": None if order.at else order.goal and names.canonical(order.goal),
        "at": order.at,
        "via": [names.canonical(name) for name in order.via],
        "hard": {names.canonical(name) for name in order.hard},
        "soft": {names.canonical(name) for name in order.soft},
        "purpose": order.purpose,
        "replace": start.replace,
    }
