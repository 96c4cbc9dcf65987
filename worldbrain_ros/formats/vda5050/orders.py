"""Lays an order on the robot's world, and refuses whatever in it the robot could not honour."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.fleet.state import (
    CHARGING,
    INSTANT,
    Action,
    Blocking,
    FleetOrder,
    Node,
    Problem,
)
from worldbrain_ros.core.geometry import Point, distance_to_segment, wrap
from worldbrain_ros.core.jobs.spec import Task
from worldbrain_ros.core.planning.situation import RouteNode, Situation
from worldbrain_ros.formats.vda5050 import incoming
from worldbrain_ros.formats.vda5050.incoming import RefusalError

Declare = Callable[[str, Mapping[str, Any], int], tuple[Task, bool]]
"""For an action's name, arguments and place: its task, and whether the robot must stand for it.

Raises BrainError unless the operator allows it.
"""

SAME_SPOT = 0.1  # metres by which the master's position of a node may differ from the place's
LEAST_DEVIATION, LEAST_TURN = 0.05, 0.02  # metres and radians that a driver can be held to
_ROOM_TO_TURN = 4  # arrival tolerances. On a shorter edge the robot may not come to face along it.
_UNSUPPORTED = ("max_height", "min_height", "max_rotation_speed", "direction")


def _refusal(key: str, name: str, reason: str) -> RefusalError:
    what = f"{key.removesuffix('Id').capitalize()} {name}"
    return RefusalError(Problem("orderError", f"{what}: {reason}", ((key, name),)))


class OrderReader:
    """`map_id` is what nodes must name in a world without floors. Empty allows any."""

    def __init__(self, situation: Situation, declare: Declare, map_id: str) -> None:
        self._situation, self._declare, self._map_id = situation, declare, map_id
        self._world, self._limits = situation.world, situation.settings.mission

    def read(self, message: incoming.Order, stitch: Node | None) -> FleetOrder:
        """`stitch` is the node that an update begins at. Raises RefusalError."""
        if message.zone_set_id:
            raise _refusal("zoneSetId", message.zone_set_id, "the robot has no zone sets.")
        first, *rest = message.nodes
        nodes = [stitch or self._start(first, stays=not rest)]
        actions = [] if stitch else list(self._actions(first, nodes[0]))
        for edge, given in zip(message.edges, rest, strict=True):
            nodes.append(self._next(nodes[-1], edge, given))
            actions += [*self._actions(edge, *nodes[-2:]), *self._actions(given, nodes[-1])]
        if not stitch and any(a.sequence == first.sequence_id for a in actions):
            nodes[0] = self._start(first, stays=True)
        to_dock = self._world.names.exact.get(nodes[-1].target.place) in self._world.docks
        return FleetOrder(
            message.order_id,
            message.order_update_id,
            tuple(nodes),
            tuple(actions),
            self._world.digest,
            to_dock,
        )

    def require_at(self, given: incoming.Node) -> None:
        """Raises RefusalError unless an order could begin at that node."""
        self._start(given, stays=False)

    def _start(self, given: incoming.Node, stays: bool) -> Node:
        """The robot must be on it. One that the world lacks stands for the robot's own position."""
        readings, position = self._situation.readings, given.node_position
        temporary = position is not None and self._place(given) is None
        target = RouteNode("", given.sequence_id) if temporary else self._target(given)
        node, pose = Node(given.node_id, True, target), readings.pose
        if target.place and readings.dock == target.place:
            return node
        if pose is None:
            why = next((fault.reason for fault in readings.faults), "No pose has arrived.")
            raise _refusal("nodeId", node.id, f"nothing shows that the robot is there. {why}")
        point = (position.x, position.y) if position and temporary else self._point(node)
        gap = math.dist(pose.point, point)
        reach = max((position and position.deviation) or 0, 1.2 * self._limits.arrival_tolerance)
        if not self._is_on_this_floor(given, temporary):
            raise _refusal("nodeId", node.id, "an order must begin on the robot's floor.")
        if gap > reach:
            unknown = "it is no place in this world, and " * temporary
            reason = f"{unknown}the robot is {gap:.2f} m from it. An order must begin at the robot."
            raise _refusal("nodeId", node.id, reason)
        amiss = gap > (target.tolerance or math.inf) or self._must_turn(target, pose.yaw)
        return replace(node, turns=stays and amiss)

    def _is_on_this_floor(self, given: incoming.Node, temporary: bool) -> bool:
        floor, position, place = self._situation.floor, given.node_position, self._place(given)
        if position and temporary:
            expected = floor if self._world.floors else self._map_id
            return expected in ("", position.map_id)
        return place is not None and bool(self._world.on_floor(floor)[place])

    def _next(self, before: Node, edge: incoming.Edge, given: incoming.Node) -> Node:
        target = replace(self._target(given), max_speed=edge.max_speed)
        node = Node(given.node_id, given.released, target, edge.edge_id)
        way = before.target.place, target.place
        if way[0] == way[1] or (way[0] and not self._world.edges_of(way)):
            raise _refusal("edgeId", edge.edge_id, f"this world has no edge {way[0]}→{way[1]}.")
        start, end = self._point(before), self._point(node)
        bearing = math.atan2(end[1] - start[1], end[0] - start[0])
        if reason := self._against(edge, start, end, bearing):
            raise _refusal("edgeId", edge.edge_id, reason)
        turns, came = self._must_turn(target, bearing), before.target.heading
        if math.dist(start, end) < _ROOM_TO_TURN * self._limits.arrival_tolerance:
            turns |= target.heading is not None and (came is None or self._must_turn(target, came))
        return replace(node, turns=turns)

    def _against(self, edge: incoming.Edge, start: Point, end: Point, bearing: float) -> str:
        for name in _UNSUPPORTED:
            if getattr(edge, name) not in (None, ""):
                return f"the robot cannot honour {incoming.Edge.model_fields[name].alias}."
        if edge.max_speed is not None and edge.max_speed < 0.01:
            return "maxSpeed must be 0.01 or more."
        forward = bearing if edge.orientation_type == "GLOBAL" else 0.0
        askew = 0.0 if edge.orientation is None else abs(wrap(edge.orientation - forward))
        if askew > self._limits.heading_tolerance:
            return "the robot cannot honour orientation. It drives facing forward."
        points = edge.trajectory.control_points if edge.trajectory else ()
        if any(distance_to_segment((p.x, p.y), start, end) > SAME_SPOT for p in points):
            return "the robot cannot honour trajectory. It drives straight from node to node."
        corridor, needed = edge.corridor, self._limits.corridor
        if corridor and min(corridor.left_width, corridor.right_width) < needed:
            return f"the robot cannot honour a corridor below mission.corridor, {needed:g} m."
        return ""

    def _place(self, given: incoming.Node) -> int | None:
        return self._world.names.find(given.node_id, loosely=False)

    def _point(self, node: Node) -> Point:
        place, pose = self._world.names.exact.get(node.target.place), self._situation.readings.pose
        point = (pose.point if pose else None) if place is None else self._world.position(place)
        if point is None:
            raise _refusal("nodeId", node.id, "its position is not known.")
        return point

    def _target(self, given: incoming.Node) -> RouteNode:
        world, name, position = self._world, given.node_id, given.node_position
        if (place := self._place(given)) is None:
            raise _refusal("nodeId", name, "it is no place in this world.")
        target = RouteNode(world.places[place], given.sequence_id)
        if position is None:
            return target
        x, y = self._point(Node(name, True, target))
        if math.dist((x, y), (position.x, position.y)) > SAME_SPOT:
            reason = f"it is at ({x:.2f}, {y:.2f}), not at ({position.x:.2f}, {position.y:.2f})."
            raise _refusal("nodeId", name, reason)
        if (map_id := world.floor(place) or self._map_id) not in ("", position.map_id):
            raise _refusal("nodeId", name, f"it is on the map {map_id}, not {position.map_id}.")
        metres, turn = position.deviation or math.inf, position.allowed_deviation_theta
        radians = abs(turn) if turn and position.theta is not None else math.inf
        if metres < LEAST_DEVIATION or radians < LEAST_TURN:
            least = f"{LEAST_DEVIATION} m or {LEAST_TURN} rad"
            raise _refusal("nodeId", name, f"the robot cannot honour a deviation below {least}.")
        return replace(
            target,
            tolerance=metres if metres < self._limits.arrival_tolerance else None,
            heading=position.theta,
            heading_tolerance=radians if math.isfinite(radians) else None,
        )

    def _must_turn(self, target: RouteNode, facing: float) -> bool:
        allowed = target.heading_tolerance or self._limits.heading_tolerance
        return target.heading is not None and abs(wrap(target.heading - facing)) > allowed

    def _actions(self, given: incoming.Node | incoming.Edge, *at: Node) -> Iterator[Action]:
        """`at` has the node, or both ends of the edge."""
        names, on_edge = self._world.names.exact, len(at) > 1
        places = [names[node.target.place] for node in at if node.target.place]
        for each in given.actions:
            name, kind = each.action_id, each.action_type
            begins_at = at[0].target.place or at[-1].target.place
            action = Action(name, kind, "HARD", given.sequence_id, on_edge, None, begins_at)
            if kind in CHARGING:
                if on_edge or not set(places) & set(self._world.docks):
                    raise _refusal("actionId", name, f"{kind} belongs on the node of a dock.")
                yield action
                continue
            if kind in INSTANT:
                raise _refusal("actionId", name, f"{kind} is an instant action.")
            if not places:
                raise _refusal("actionId", name, "a temporary node can have no actions.")
            arguments = {p.key: p.value for p in each.action_parameters or ()}
            try:
                task, stands = [self._declare(kind, arguments, place) for place in places][-1]
            except BrainError as error:
                raise _refusal("actionId", name, error.message) from None
            blocking: Blocking = each.blocking_type
            blocking = "SOFT" if stands and blocking == "NONE" else blocking
            yield replace(action, task=task, blocking=blocking)
