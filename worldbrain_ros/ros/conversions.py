"""Between ROS messages and our own types.

Every number bound for a float field goes through float(): rclpy corrupts an int there in silence.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from std_msgs.msg import Header
from worldbrain_interfaces.msg import CarrierReport, Confidence, Constraint, Mission, Step

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.planning.situation import Readings
from worldbrain_ros.core.robot.battery import BatteryReading
from worldbrain_ros.core.robot.steering import Course
from worldbrain_ros.operations.json_text import to_json

Json = Mapping[str, Any]
_MOST_POSES = 500  # on ~/path, which is published again at each place
_MOST_REPORTED = 1000  # in each list of a CarrierReport


def text(value: str) -> str:
    """What a string field can carry: UTF-8 without NULs."""
    return value.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def yaw_from_ros(q: Any) -> float:
    """Of a quaternion of any length. All zeros, as in an unset one, gives 0."""
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def pose_from_ros(message: Any) -> Pose:
    return Pose(message.position.x, message.position.y, yaw_from_ros(message.orientation))


def is_sane(pose: Pose) -> bool:
    """Finite, and small enough to stay so when it is squared."""
    return all(abs(value) < 1e12 for value in (pose.x, pose.y, pose.yaw))


def pose_to_ros(pose: Pose) -> Any:
    message = PoseMessage()
    message.position.x, message.position.y = float(pose.x), float(pose.y)
    message.orientation.z, message.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return message


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def header(node: Any, frame: str) -> Any:
    return Header(stamp=node.get_clock().now().to_msg(), frame_id=frame)


def waypoint(leg: Leg) -> Pose:
    """The end of a leg, facing the place's heading if it has one, else along the leg."""
    along = math.atan2(leg.end[1] - leg.start[1], leg.end[0] - leg.start[0])
    return Pose(*leg.end, along if leg.heading is None else leg.heading)


def path_to_ros(legs: Sequence[Leg], head: Any) -> Any:
    """The start of the leg being driven, then the end of it and of each leg after."""
    poses = [waypoint(leg) for leg in legs[:_MOST_POSES]]
    poses = [Pose(*legs[0].start, poses[0].yaw), *poses] if legs else []
    return Path(header=head, poses=[PoseStamped(header=head, pose=pose_to_ros(p)) for p in poses])


def course_from_ros(path: Any) -> Course | None:
    """The first leg of a path. None, which means stop, if it has none or it is not finite."""
    poses = [pose_from_ros(stamped.pose) for stamped in path.poses[:3]]
    if len(poses) < 2 or not all(map(is_sane, poses)):
        return None
    if len(poses) == 2:
        return Course(poses[0].point, poses[1].point, heading=poses[1].yaw)
    return Course(poses[0].point, poses[1].point, then=poses[2].point)


def battery_from_ros(message: Any) -> BatteryReading:
    source = f"{message.header.frame_id}|{message.location}|{message.serial_number}"
    return BatteryReading(
        message.percentage,
        message.charge,
        message.capacity,
        message.voltage,
        source,
        message.current,
        message.power_supply_status,
    )


def grid_from_ros(message: Any) -> Grid:
    """In the message's own frame. Raises ValueError with what is wrong."""
    info, origin = message.info, _grid_origin(message.info)
    if len(message.data) != info.width * info.height or not len(message.data):
        raise ValueError(f"It is {info.width} x {info.height} cells, but has {len(message.data)}.")
    if not 1e-4 <= info.resolution < math.inf:
        raise ValueError(f"Its resolution is {info.resolution:g}.")
    if not math.isfinite(origin.x + origin.y):
        raise ValueError("Its origin is not finite.")
    cells = np.frombuffer(message.data, dtype=np.int8).reshape(info.height, info.width)
    # float32 turns 0.05 into 0.0500000007, which would shift what lies on a cell's border.
    return Grid(cells, float(f"{info.resolution:.7g}"), origin)


def _grid_origin(info: Any) -> Pose:
    """A map from a file has no yaw: map_server publishes one, but the rest of Nav2 ignores it.

    Such a map has a load time. Any other grid is turned as its message says, unless that is NaN.
    """
    origin = pose_from_ros(info.origin)
    loaded = (info.map_load_time.sec, info.map_load_time.nanosec) > (0, 0)
    return Pose(origin.x, origin.y) if loaded or not math.isfinite(origin.yaw) else origin


def mission_to_ros(mission: Json | None, head: Any) -> Any:
    if mission is None:
        return Mission(header=head)
    words = {key: text(mission[key]) for key in ("id", "state", "goal", "code", "reason")}
    return Mission(
        header=head,
        path=mission["path"],
        visited=mission["visited"],
        driving=mission.get("phase") == "driving",
        json=to_json(mission),
        **words,
    )


def report_to_ros(costs: Costs, readings: Readings, note: str, head: Any) -> Any:
    world, constraints = costs.world, []
    for rule in costs.rules:
        for target in rule.targets[:_MOST_REPORTED].tolist():
            start, end = (
                world.transition(target) if rule.kind == "closed" else (world.places[target], "")
            )
            constraints.append(
                Constraint(
                    kind=rule.kind,
                    place=start,
                    to_place=end,
                    source=rule.source,
                    reason=text(rule.reason),
                )
            )
    hard, soft = costs.targets("hard"), costs.targets("soft")
    longest = max(map(len, (hard, soft, *(rule.targets for rule in costs.rules))))
    return CarrierReport(
        header=head,
        battery=math.nan if readings.battery is None else float(readings.battery),
        battery_low=readings.battery_low,
        hard=world.named(hard[:_MOST_REPORTED].tolist()),
        soft=world.named(soft[:_MOST_REPORTED].tolist()),
        constraints=constraints,
        truncated=longest > _MOST_REPORTED,
        note=text(note),
    )


def route_request_from_ros(request: Any) -> dict[str, Any]:
    """The arguments of reason or audit."""
    lists = {"hard": list(request.hard), "soft": list(request.soft)}
    return {"start": request.start or None, "goal": request.goal, **lists}


def fill_reason(response: Any, answer: Json) -> None:
    typed = ("status", "path", "expanded", "hard", "soft", "code")
    for key in typed:
        setattr(response, key, answer[key])
    response.cost = math.nan if answer["cost"] is None else float(answer["cost"])
    response.steps = list(map(_step_to_ros, answer["steps"]))
    response.note, response.reason = text(answer["note"]), list(map(text, answer["reason"]))
    rest = answer.keys() - {*typed, "cost", "steps", "note", "reason"}
    response.json = to_json({key: answer[key] for key in sorted(rest)})


def _step_to_ros(step: Json) -> Any:
    return Step(
        seq=step["seq"],
        state=step["state"],
        action=step["action"],
        result=step["result"],
        reason=step["reason"],
        confidence=float(step["confidence"]),
        evidence=step["evidence"],
        w=float(step["w"]),
        soft=float(step["soft"]),
        risk=float(step["risk"]),
        cost=float(step["cost"]),
    )


def fill_audit(response: Any, answer: Json) -> None:
    response.status, response.digest = answer["status"], answer["digest"]
    response.code, response.unknown = answer["summary"]["code"], list(map(text, answer["unknown"]))
    for section in ("summary", "details", "evidence", "constraints"):
        setattr(response, section, to_json(answer[section]))


def fill_learn(response: Any, answer: Json) -> None:
    response.ok, response.reason = True, text(answer["note"])
    response.updated = [
        Confidence(transition=text(update["transition"]), confidence=float(update["confidence"]))
        for update in answer["updated"]
    ]
    response.knowledge_base_size = answer["knowledgeBaseSize"]
