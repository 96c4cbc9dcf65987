"""Speed limits and route operations in the features of a Nav2 route graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from worldbrain_ros.core.geometry import point_name
from worldbrain_ros.core.world.building import RouteOperation
from worldbrain_ros.core.world.graph import Transition, World, arrow
from worldbrain_ros.core.world.lanes import edges_along
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields, shown
from worldbrain_ros.formats.graphs.draft import Draft, quiet

_FRACTIONS = "A speed_limit of 1 or less is taken for a fraction of the top speed, so 0.5 is 50%"
_DECLARED = "Route operations run only if the operator's actions file declares them"


def read_speed_limits(draft: Draft, details: Fields, edge: Transition) -> None:
    draft.limit_speed(edge, details.get("abs_speed_limit"))
    if (percent := draft.speed(details.get("speed_limit"), edge)) is None:
        return
    # Nav2 publishes it as a percentage, but its scorer and its sample graph take 1 for full speed.
    if percent <= 1 and details.get("speed_unit") != "percent":
        draft.notes.add(_FRACTIONS, arrow(edge))
        percent = round(percent * 100, 12)
    if percent > 100:
        draft.notes.unusable("speed_limits", arrow(edge), f"{percent:g} is above 100 percent")
    elif percent < 100:
        draft.speed_limits.append({"from": edge[0], "to": edge[1], "percent": percent})


def read_operations(draft: Draft, details: Fields, spots: Fields, subject: str) -> None:
    """Nav2 takes them as an object or as a list. In a list, each is named after its type."""
    given = details.get("operations")
    if not isinstance(given, dict | list):
        if fields.is_set(given):
            draft.notes.unusable("operations", subject, f"expected an object, found {shown(given)}")
        return
    for key, each in given.items() if isinstance(given, dict) else (("", each) for each in given):
        if not isinstance(each, dict):
            draft.notes.unusable("operations", subject, f"expected an object, found {shown(each)}")
            continue
        metadata = each["metadata"] if isinstance(each.get("metadata"), dict) else {}
        kind, service = fields.label(each.get("type")), fields.label(metadata.get("service_name"))
        name = fields.label(each.get("name")) or fields.label(key) or kind
        operation = {"name": name, **spots, "type": kind, "service": service}
        if trigger := each.get("trigger"):
            operation["trigger"] = trigger
        draft.operations.append(operation)
        draft.notes.add(_DECLARED, name)
        draft.notes.review(metadata, quiet("service_name"), subject)


class Properties:
    """What a world's building adds to the features of its places and edges, by their index."""

    def __init__(self, world: World) -> None:
        self.of_places: dict[int, Fields] = defaultdict(dict)
        self.of_edges: dict[int, Fields] = defaultdict(dict)
        self.left_out: list[str] = []  # what lies on no place or edge
        self._speed_limits(world)
        self._operations(world)

    def _speed_limits(self, world: World) -> None:
        limits = world.building.speed_limits
        pairs = sorted(edges_along(world, [(limit.lane, limit.floor) for limit in limits]))
        for index, edge in pairs:
            limit, metadata = limits[index], self.of_edges[edge].setdefault("metadata", {})
            key = "abs_speed_limit" if limit.max_speed else "speed_limit"
            value = float(limit.max_speed or limit.percent or 100)  # Nav2 reads it only as a float.
            metadata[key] = min(value, metadata.get(key, value))
            if metadata.get("speed_limit", 100) <= 1:
                metadata["speed_unit"] = "percent"
        unused = set(range(len(limits))) - {index for index, _ in pairs}
        self.left_out += [
            f"a speed limit from {point_name(limits[n].lane[0])}" for n in sorted(unused)
        ]

    def _operations(self, world: World) -> None:
        for operation in world.building.operations:
            start, end = (world.place_at(point, operation.floor) for point in operation.lane)
            if start is None or end is None:
                features = []
            elif operation.trigger == "NODE":
                features = [self.of_places[start]]
            else:
                features = [self.of_edges[edge] for edge in world.edges_between(start, end)[:1]]
            for feature in features:
                _add(feature.setdefault("operations", {}), operation)
            if not features:
                self.left_out.append(f"the operation {operation.name}")


def _add(operations: Fields, operation: RouteOperation) -> None:
    """Nav2 needs a type and a trigger, and ignores the key."""
    key, written = operation.name, {"type": operation.type or operation.name}
    if key in operations:
        written["name"] = key
        key = next(other for n in count(2) if (other := f"{key} {n}") not in operations)
    operations[key] = written | {"trigger": operation.trigger}
    if operation.service:
        operations[key]["metadata"] = {"service_name": operation.service}


def lost_on_nav2(world: World) -> Iterator[str]:
    """What a route graph does not keep of the building, or Nav2 does not do with it."""
    building = world.building
    if building.doors or building.lifts or building.maps:
        yield "Doors, lifts and floors' maps are in the file, but Nav2's route server ignores them."
    if any(limit.max_speed for limit in building.speed_limits):
        yield (
            "Limits in m/s are written as abs_speed_limit, which Nav2's route server uses to "
            "estimate times. It slows the robot only for a limit in percent."
        )
    if kinds := sorted({each.type or each.name for each in building.operations}):
        yield f"Nav2's route server needs a plugin for each type of operation: {listing(kinds)}."
    if left_out := Properties(world).left_out:
        yield f"Left out, for lying on no place or edge: {listing(left_out)}."
