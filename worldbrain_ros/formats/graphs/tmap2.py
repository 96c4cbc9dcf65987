"""LCAS topological maps (tmap2): nodes with a pose, each listing the edges that leave it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.world.graph import Transition, arrow
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields
from worldbrain_ros.formats.graphs.draft import RESTRICTIONS, Draft, quiet

_PLAIN_ACTIONS = ("", "movebase", "navigatetopose", "navigatethroughposes")
_CHARGER_NAME = re.compile(r"charging_?point\d*|dock-\d+", re.IGNORECASE)
_RESTRICTION_KEYS = ("restrictions_planning", "restrictions_runtime")
_FLOORS = ("floor", "level")
# The local planners' parameters for their top speed, which an edge's `config` may set.
_TOP_SPEEDS = (
    "max_vel_x",
    "max_vel_trans",
    "max_trans_vel",
    "max_speed_xy",
    "desired_linear_vel",
    "vx_max",
)

_TOLERANCES = "Goal tolerances and influence zones are replaced by the arrival tolerance"
_FILE_KEYS = quiet("name", "pointset", "metric_map", "meta", "nodes", "transformation", "verts")
_NODE_KEYS = quiet(
    *("name", "pose", "edges", "parent_frame", "properties", "map", "pointset"),
    *("yaw_goal_tolerance", *_RESTRICTION_KEYS, *_FLOORS),
) | {
    "verts": _TOLERANCES,
    "xy_goal_tolerance": _TOLERANCES,
    "localise_by_topic": "Localising by topic is not done",
}
_POLICIES = "Fail policies, recovery behaviours and edge configs are not applied"
_EDGE_KEYS = quiet(
    *("edge_id", "node", "action", "action_type", "goal", "properties", "map_2d"),
    *("fail_policy", "fluid_navigation", "config", "max_speed", "top_vel", *_RESTRICTION_KEYS),
) | {
    "recovery_behaviours_config": _POLICIES,
}


@dataclass(frozen=True)
class _Transformation:
    """Where the map's own frame lies in its parent."""

    parent: str
    child: str
    pose: Pose


def read(document: Fields) -> Fields:
    draft = Draft(fields.first_label(document, ("name", "pointset")))
    draft.notes.review(document, _FILE_KEYS, "")
    transformation = _transformation(document)
    nodes = []
    for entry, where in fields.records(document["nodes"], "nodes"):
        node = _with_properties(fields.record(entry.get("node"), f"{where}.node"))
        meta = fields.optional_record(entry.get("meta"), f"{where}.meta")
        # Nodes on different metric maps are on different floors.
        metric_map = fields.label(meta.get("map")) or fields.label(document.get("metric_map"))
        floor = fields.first_label(node, _FLOORS) or metric_map
        place = _node(draft, node, floor, transformation, f"{where}.node")
        draft.describe(place, meta.get("tag"))
        nodes.append((place, node.get("edges"), f"{where}.node.edges"))
    for place, edges, where in nodes:
        for edge, at in fields.records(edges, where):
            _edge(draft, place, _with_properties(edge), at)
    draft.drop_placeholder_headings()
    return draft.spec()


def _with_properties(holder: Fields) -> Fields:
    properties = holder.get("properties")
    return {**properties, **holder} if isinstance(properties, dict) else holder


def _yaw(value: object, where: str) -> float | None:
    """The yaw of a quaternion, which need not be of unit length. None if it is all zeros."""
    quaternion = fields.optional_record(value, where)
    w, x, y, z = (fields.number(quaternion.get(key) or "0", f"{where}.{key}") for key in "wxyz")
    if not any((w, x, y, z)):
        return None
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def _transformation(document: Fields) -> _Transformation:
    given = fields.optional_record(document.get("transformation"), "transformation")
    x, y = fields.point(given.get("translation") or ["0", "0"], "transformation.translation")
    return _Transformation(
        parent=fields.label(given.get("parent")) or "map",
        child=fields.first_label(given, ("topological_frame_id", "child")),
        pose=Pose(x, y, _yaw(given.get("rotation"), "transformation.rotation") or 0.0),
    )


def _node(draft: Draft, node: Fields, floor: str, outer: _Transformation, where: str) -> str:
    place = fields.name(node.get("name"), f"{where}.name")
    given = fields.record(node.get("pose"), f"{where}.pose")
    x, y = fields.point(given.get("position"), f"{where}.pose.position")
    yaw = _yaw(given.get("orientation"), f"{where}.pose.orientation")
    pose = Pose(x, y, yaw or 0.0)

    frame = fields.label(node.get("parent_frame")).lstrip("/") or outer.child
    if frame == outer.child:
        frame, pose = outer.parent, outer.pose.compose(pose)
    elif outer.pose != Pose(0, 0):
        draft.notes.add("The transformation is not applied to nodes in other frames", place)

    draft.add_place(place, pose.point, f"{where}.name", floor, frame)
    if fields.is_set(fields.height(given["position"])):
        draft.notes.add("Heights are ignored", place)
    tolerance = fields.number(node.get("yaw_goal_tolerance") or "0", f"{where}: yaw_goal_tolerance")
    if yaw is not None and tolerance < 3.14:
        draft.headings[place] = pose.yaw
    if _CHARGER_NAME.fullmatch(place):
        draft.docks.append(place)
    _review_restrictions(draft, node)
    draft.notes.review(node, _NODE_KEYS, place)
    return place


def _edge(draft: Draft, start: str, edge: Fields, where: str) -> None:
    end = draft.known(fields.name(edge.get("node"), f"{where}.node"), f"{where}.node")
    draft.add_edge(start, end)
    action = fields.label(edge.get("action"))
    kind = action.rpartition("/")[2].replace("_", "").lower()
    if kind.startswith("door"):  # door_passing, door_wait_and_pass and the like
        draft.add_door_on("-".join(sorted((start, end))), (start, end))
    elif kind not in _PLAIN_ACTIONS:
        draft.notes.add("Edge actions are replaced by plain driving", action)
    if kind in ("dock", "docking", "dockrobot"):
        draft.docks.append(end)
    elif kind in ("undock", "undocking", "undockrobot"):
        draft.docks.append(start)
    if edge.get("fail_policy") not in (None, "", "fail"):
        draft.notes.add(_POLICIES, arrow((start, end)))
    _limit_speed(draft, (start, end), edge)
    _review_restrictions(draft, edge)
    draft.notes.review(edge, _EDGE_KEYS, arrow((start, end)))


def _limit_speed(draft: Draft, ends: Transition, edge: Fields) -> None:
    speeds, config = [edge.get("max_speed"), edge.get("top_vel")], edge.get("config")
    for setting in config if isinstance(config, list) else [config]:
        name = fields.label(setting.get("name")) if isinstance(setting, dict) else ""
        if isinstance(setting, dict) and name.rpartition(".")[2] in _TOP_SPEEDS:
            speeds.append(setting.get("value"))
        elif fields.is_set(setting):
            draft.notes.add(_POLICIES, arrow(ends))
    draft.limit_speed(ends, *speeds)


def _review_restrictions(draft: Draft, holder: Fields) -> None:
    """A restriction is a condition on who may pass, so "True" restricts nobody."""
    for key in _RESTRICTION_KEYS:
        condition = holder.get(key)
        text = condition if isinstance(condition, str) else fields.shown(condition)
        if condition is not None and text[:60].lower() not in ("", "true", "none"):
            draft.notes.add(RESTRICTIONS, text)
