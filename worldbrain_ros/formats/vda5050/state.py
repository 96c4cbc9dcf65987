"""The body of the topic `state`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic.alias_generators import to_camel

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.fleet.state import Action, Fleet, Node
from worldbrain_ros.core.geometry import wrap
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.given_route import first_closed
from worldbrain_ros.core.planning.situation import Situation

Json = dict[str, Any]
LONGEST_TEXT = 1000
_BASE_RUNS_LOW = 1  # released nodes ahead
_WAITS = ("waiting", "awaiting_approval")
_LOW = Cause(Code.BATTERY_LOW, "The battery is low. Only an order to a dock is accepted.")


def state_body(fleet: Fleet, robot: State, situation: Situation, map_id: str, manual: bool) -> Json:
    """`map_id` is empty while the robot's map is not known. `manual`: others have the robot."""
    readings = situation.readings
    order, mission, pose = fleet.order, robot.running, readings.pose
    nodes, last = order.nodes if order else (), order.last if order else None
    halted = bool(fleet.live and fleet.live.cause)
    runs_on = any(alarm.code is Code.NOT_STOPPED for alarm in robot.alarms)
    body: Json = {
        "orderId": order.id if order else "",
        "orderUpdateId": order.update if order else 0,
        "lastNodeId": last.id if last else "",
        "lastNodeSequenceId": last.sequence if last else 0,
        "nodeStates": [_element(node, "nodeId", node.id, 0) for node in nodes],
        "edgeStates": [_element(n, "edgeId", n.edge, 1) for n in nodes if n.edge is not None],
        "actionStates": [*map(_action, (*(order.actions if order else ()), *fleet.instant))],
        "driving": runs_on or bool(mission and (mission.driving or mission.moving)),
        "paused": fleet.paused or halted or (robot.hold is not None and not manual),
        "newBaseRequest": bool(fleet.live and len(fleet.live.base) < len(nodes))
        and sum(node.released for node in nodes) <= _BASE_RUNS_LOW,
        "operatingMode": "MANUAL" if manual else "AUTOMATIC",
        "batteryState": {
            "batteryCharge": round(readings.battery or 0.0, 1),
            "charging": bool(readings.charging),
        },
        "errors": list(_errors(fleet, robot, situation)),
        "safetyState": {"eStop": "MANUAL" if robot.estop else "NONE", "fieldViolation": False},
    }
    if map_id:
        version = situation.world.digest[:8]
        body["maps"] = [{"mapId": map_id, "mapVersion": version, "mapStatus": "ENABLED"}]
    if pose and map_id:
        position = {"x": pose.x, "y": pose.y, "theta": wrap(pose.yaw), "mapId": map_id}
        body["agvPosition"] = position | {"positionInitialized": True}
    if mission and mission.cause and mission.gate:
        waits = {"infoType": to_camel(mission.phase), "infoDescription": mission.cause.reason}
        body["information"] = [waits | {"infoLevel": "INFO"}]
    return body


def _element(node: Node, key: str, name: str, before: int) -> Json:
    return {key: name, "sequenceId": node.sequence - before, "released": node.released}


def _action(action: Action) -> Json:
    state = {"actionId": action.id, "actionType": action.type, "actionStatus": action.status}
    return state | ({"resultDescription": action.result[:LONGEST_TEXT]} if action.result else {})


def _errors(fleet: Fleet, robot: State, situation: Situation) -> Iterator[Json]:
    """The refusals, and then whatever keeps the robot from its work now."""
    for problem in fleet.problems:
        yield error(problem.type, problem.reason, problem.references)
    order, mission, readings = fleet.live, robot.running, situation.readings
    waits = mission.cause if mission and fleet.trip and mission.phase in _WAITS else None
    held_up = order and (order.cause or waits)
    if order and held_up:
        route = [order.origin, *(node.target for node in order.base)]
        shut = first_closed(situation, route) if held_up.code is Code.BLOCKED else None
        nodes = [node for node in order.nodes if shut in (None, node.sequence)]
        ahead = [("edgeId", node.edge) for node in nodes[:1] if node.edge is not None]
        about = (("orderId", order.id), *ahead)  # With orderUpdateId, it would read as a refusal.
        yield error(to_camel(held_up.code.value), held_up.reason, about)
    conditions = [*readings.faults, *[_LOW] * readings.battery_low]
    conditions += [robot.hold.cause] if robot.hold else []
    for cause in conditions:
        if not (held_up and held_up.code is cause.code):
            yield error(to_camel(cause.code.value), cause.reason)
    for alarm in robot.alarms:
        yield error(to_camel(alarm.code.value), alarm.reason, level="FATAL")


def error(
    kind: str, reason: str, about: Iterable[tuple[str, str]] = (), level: str = "WARNING"
) -> Json:
    return {
        "errorType": kind,
        "errorLevel": level,
        "errorDescription": reason[:LONGEST_TEXT],
        "errorReferences": [{"referenceKey": k, "referenceValue": v} for k, v in about],
    }
