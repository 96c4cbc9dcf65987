"""Writes a master's messages, and checks any message against its official schema."""

import itertools
import json
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

Json = dict[str, Any]
MANUFACTURER, SERIAL_NUMBER = "Acme", "r1"
_NUMBERS = itertools.count()


@cache
def _validator(topic: str) -> Draft202012Validator:
    schema = Path(__file__).with_name("schemas") / f"{topic}.schema"
    return Draft202012Validator(json.loads(schema.read_text()))


def validate(topic: str, message: Json) -> Json:
    _validator(topic).validate(message)
    datetime.strptime(message["timestamp"], "%Y-%m-%dT%H:%M:%S.%fZ")
    return message


def header(serial_number: str = SERIAL_NUMBER) -> Json:
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    robot = {"manufacturer": MANUFACTURER, "serialNumber": serial_number}
    return {"headerId": next(_NUMBERS), "timestamp": now, "version": "2.1.0", **robot}


def action(kind: str, blocking: str = "HARD", name: str = "", **parameters: Any) -> Json:
    return {
        "actionId": name or f"{kind}-{next(_NUMBERS)}",
        "actionType": kind,
        "blockingType": blocking,
        "actionParameters": [{"key": key, "value": value} for key, value in parameters.items()],
    }


def instant(*actions: Json, serial_number: str = SERIAL_NUMBER) -> Json:
    return validate("instantActions", header(serial_number) | {"actions": list(actions)})


def order(
    route: str,
    name: str = "o1",
    update: int = 0,
    first: int = 0,
    extra: dict[str, Json] | None = None,
    serial_number: str = SERIAL_NUMBER,
) -> Json:
    """`route` is like "A B | C": the base, and then the horizon. `first` is A's sequence id.

    `extra` adds fields to a node, such as "B", or to an edge, such as "A-B".
    """
    base, _, horizon = route.partition("|")
    names, released, extra = [*base.split(), *horizon.split()], len(base.split()), extra or {}

    def element(key: str, name: str, sequence: int, **more: str) -> Json:
        is_released = sequence - first < 2 * released - 1
        own = {key: name, "sequenceId": sequence, "released": is_released, "actions": [], **more}
        return own | extra.get(name, {})

    nodes = [element("nodeId", name, first + 2 * n) for n, name in enumerate(names)]
    edges = [
        element("edgeId", f"{a}-{b}", first + 2 * n + 1, startNodeId=a, endNodeId=b)
        for n, (a, b) in enumerate(itertools.pairwise(names))
    ]
    body = {"orderId": name, "orderUpdateId": update, "nodes": nodes, "edges": edges}
    return validate("order", header(serial_number) | body)


def position(x: float, y: float, map_id: str = "map", **more: float) -> Json:
    return {"nodePosition": {"x": x, "y": y, "mapId": map_id, **more}}
