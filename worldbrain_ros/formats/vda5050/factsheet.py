"""What the node knows of the topic `factsheet`: the actions, the optional fields and the limits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from worldbrain_ros.core.fleet.admission import MOST_NODES
from worldbrain_ros.core.fleet.instant import MOST_INSTANT
from worldbrain_ros.core.fleet.state import CHARGING, INSTANT
from worldbrain_ros.core.jobs.actions import DeclaredAction
from worldbrain_ros.formats.vda5050 import incoming

Json = dict[str, Any]
_TYPES = {"number": "NUMBER", "integer": "INTEGER", "boolean": "BOOL", "text": "STRING"}
_SUPPORTED = (
    "nodes.nodePosition",
    "nodes.nodePosition.theta",
    "nodes.nodePosition.allowedDeviationXY",
    "nodes.nodePosition.allowedDeviationTheta",
    "nodes.actions.actionParameters",
    "edges.maxSpeed",
    "edges.rotationAllowed",
    "edges.length",
    "edges.actions.actionParameters",
)


def protocol_limits() -> Json:
    return {
        "maxStringLens": {"msgLen": incoming.MOST_BYTES, "idLen": incoming.LONGEST_ID},
        "maxArrayLens": {
            "order.nodes": MOST_NODES,
            "order.edges": MOST_NODES - 1,
            "node.actions": incoming.MOST_PER_NODE,
            "edge.actions": incoming.MOST_PER_NODE,
            "actions.actionsParameters": incoming.MOST_PARAMETERS,
            "instantActions": MOST_INSTANT,
        },
    }


def protocol_features(declared: Iterable[DeclaredAction]) -> Json:
    predefined = [
        {"actionType": name, "actionScopes": ["INSTANT", *["NODE"] * (name in CHARGING)]}
        for name in INSTANT
    ]
    return {
        "optionalParameters": [
            {"parameter": f"order.{name}", "support": "SUPPORTED"} for name in _SUPPORTED
        ],
        "agvActions": [*predefined, *(_action(a) for a in declared if a.name not in INSTANT)],
    }


def _action(action: DeclaredAction) -> Json:
    return {
        "actionType": action.name,
        "actionDescription": action.description,
        "actionScopes": ["NODE", "EDGE"],
        "actionParameters": [
            {
                "key": name,
                "valueDataType": _TYPES[argument.type],
                "description": argument.allowed,
                "isOptional": argument.default is not None,
            }
            for name, argument in action.arguments.items()
        ],
    }
