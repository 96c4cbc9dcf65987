"""VDMA's Layout Interchange Format: layouts of nodes, edges and stations, by vehicle type."""

from __future__ import annotations

from collections import defaultdict

from worldbrain_ros.core.world.graph import arrow
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields
from worldbrain_ros.formats.graphs.draft import (
    CURVES,
    RESTRICTIONS,
    Draft,
    Keys,
    quiet,
)

_CHARGING_ACTIONS = ("startcharging", "charging", "charge")
_ORIENTATION = "Orientation and rotation rules on edges are not applied"
_HEIGHTS = "Height limits are not applied"

_LAYOUT_KEYS = quiet(
    *("layoutId", "layoutName", "layoutVersion", "layoutLevelId", "layoutDescription"),
    *("nodes", "edges", "stations"),
)
_NODE_KEYS = quiet(
    "nodeId", "nodeName", "nodeDescription", "mapId", "nodePosition", "vehicleTypeNodeProperties"
)
_EDGE_KEYS = quiet(
    "edgeId", "edgeName", "edgeDescription", "startNodeId", "endNodeId", "vehicleTypeEdgeProperties"
)
_STATION_KEYS = quiet("stationId", "stationName", "stationDescription", "interactionNodeIds")
_VEHICLE_KEYS = quiet("vehicleTypeId", "actions") | {
    "loadRestriction": "Load restrictions are not applied"
}
_VEHICLE_NODE_KEYS = _VEHICLE_KEYS | quiet("theta")
_VEHICLE_EDGE_KEYS = {
    **_VEHICLE_KEYS,
    **quiet("orientationType", "rotationAllowed", "reentryAllowed", "maxSpeed"),
    "vehicleOrientation": _ORIENTATION,
    "rotationAtStartNodeAllowed": _ORIENTATION,
    "rotationAtEndNodeAllowed": _ORIENTATION,
    "maxRotationSpeed": "Limits on the speed of rotation are not applied",
    "minHeight": _HEIGHTS,
    "maxHeight": _HEIGHTS,
    "trajectory": CURVES,
}
_NOTED_WHEN_FALSE = {
    "rotationAllowed": _ORIENTATION,
    "reentryAllowed": "The robot may rejoin edges that forbid re-entry",
}


def read(document: Fields) -> Fields:
    meta = fields.optional_record(document.get("metaInformation"), "metaInformation")
    reader = _Reader(Draft(meta.get("projectIdentification")))
    reader.draft.notes.review(document, quiet("metaInformation", "layouts", "$schema"), "")
    layouts = list(fields.records(document["layouts"], "layouts"))
    # An edge may end in a later layout, so all nodes come first.
    for layout, where in layouts:
        reader.nodes(layout, where)
    for layout, where in layouts:
        for edge, at in fields.records(layout.get("edges"), f"{where}.edges"):
            reader.edge(edge, at)
        for station, at in fields.records(layout.get("stations"), f"{where}.stations"):
            reader.station(station, at)
    return reader.spec()


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._level_and_map: dict[str, tuple[str, str]] = {}
        self._users: dict[frozenset[str], list[str]] = defaultdict(list)  # by vehicle types

    def nodes(self, layout: Fields, where: str) -> None:
        self.draft.notes.review(layout, _LAYOUT_KEYS, where)
        level = fields.whole(fields.label(layout.get("layoutLevelId")))
        nodes = list(fields.records(layout.get("nodes"), f"{where}.nodes"))
        usual_map = next(filter(None, (fields.label(node.get("mapId")) for node, _ in nodes)), "")
        for node, at in nodes:
            place = self._node(node, at)
            self._level_and_map[place] = (level, fields.label(node.get("mapId")) or usual_map)

    def _node(self, node: Fields, where: str) -> str:
        draft = self.draft
        place = fields.name(node.get("nodeId"), f"{where}.nodeId")
        at = fields.point(node.get("nodePosition"), f"{where}.nodePosition")
        draft.add_place(place, at, f"{where}.nodeId")
        draft.add_label(node.get("nodeName"), place)
        draft.describe(place, description=node.get("nodeDescription"))
        draft.notes.review(node, _NODE_KEYS, place)
        thetas = set()
        key = "vehicleTypeNodeProperties"
        for vehicle, item in self._vehicles(node, key, _VEHICLE_NODE_KEYS, place, where):
            if vehicle.get("theta") not in (None, ""):
                thetas.add(fields.number(vehicle["theta"], f"{item}.theta"))
            if any(action.lower() in _CHARGING_ACTIONS for action in self._actions(vehicle, item)):
                draft.docks.append(place)
        if len(thetas) == 1:
            draft.headings[place] = thetas.pop()
        elif thetas:
            draft.notes.add("Headings that differ by vehicle type are ignored", place)
        return place

    def edge(self, edge: Fields, where: str) -> None:
        start, end = (
            self.draft.known(fields.name(edge.get(key), f"{where}.{key}"), f"{where}.{key}")
            for key in ("startNodeId", "endNodeId")
        )
        self.draft.add_edge(start, end)
        subject = arrow((start, end))
        self.draft.notes.review(edge, _EDGE_KEYS, subject)
        key = "vehicleTypeEdgeProperties"
        vehicles = self._vehicles(edge, key, _VEHICLE_EDGE_KEYS, subject, where)
        self.draft.limit_speed((start, end), *(vehicle.get("maxSpeed") for vehicle, _ in vehicles))
        for vehicle, item in vehicles:
            self._actions(vehicle, item)
            for rule, remark in _NOTED_WHEN_FALSE.items():
                if vehicle.get(rule) is not None and not fields.is_set(vehicle[rule]):
                    self.draft.notes.add(remark, subject)

    def _vehicles(
        self, holder: Fields, key: str, keys: Keys, subject: str, where: str
    ) -> list[tuple[Fields, str]]:
        vehicles = list(fields.records(holder.get(key), f"{where}.{key}"))
        for vehicle, _ in vehicles:
            self.draft.notes.review(vehicle, keys, subject)
        types = frozenset(fields.label(vehicle.get("vehicleTypeId")) for vehicle, _ in vehicles)
        self._users[types].append(subject)
        return vehicles

    def _actions(self, vehicle: Fields, where: str) -> list[str]:
        actions = fields.records(vehicle.get("actions"), f"{where}.actions")
        kinds = [fields.label(action.get("actionType")) for action, _ in actions]
        for kind in kinds:
            self.draft.notes.add("Actions are not run", kind)
        return kinds

    def station(self, station: Fields, where: str) -> None:
        names = [fields.label(station.get(key)) for key in ("stationName", "stationId")]
        subject = names[0] or names[1] or where
        at = f"{where}.interactionNodeIds"
        nodes = fields.items(station.get("interactionNodeIds"), at)
        places = {fields.name(node, at) for node in nodes}
        for place in sorted(p for p in places if p in self.draft.coord):
            shared_name = names[0] if len(places) > 1 else None
            self.draft.describe(place, shared_name, station.get("stationDescription"))
        if len(places) == 1 and (place := places.pop()) in self.draft.coord:
            for name in names:
                self.draft.add_label(name, place)
        else:
            self.draft.notes.add("Stations without exactly one known node are not aliases", subject)
        self.draft.notes.review(station, _STATION_KEYS, subject)

    def spec(self) -> Fields:
        every_type = frozenset().union(*self._users)
        for types, subjects in self._users.items():
            remark = (
                RESTRICTIONS if types else "Nodes and edges with no vehicle type are still used"
            )
            for subject in () if types == every_type and types else subjects:
                self.draft.notes.add(remark, subject)
        self._assign_floors()
        self.draft.drop_placeholder_headings()
        return self.draft.spec()

    def _assign_floors(self) -> None:
        """A floor is a level. A level drawn on several maps has a floor for each."""
        maps: dict[str, set[str]] = defaultdict(set)
        for level, map_id in self._level_and_map.values():
            maps[level] |= {map_id} - {""}
        for place, (level, map_id) in self._level_and_map.items():
            several = len(maps[level]) > 1
            floor = "/".join(filter(None, (level, map_id))) if several else level
            self.draft.floors[place] = floor or min(maps[level], default="")
