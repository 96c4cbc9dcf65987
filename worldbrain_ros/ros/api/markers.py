"""~/markers: the graph, its constraints, what was learned and the active route, for RViz."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point as PointMessage
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from worldbrain_ros.core.geometry import Floats, Ints, Point
from worldbrain_ros.core.learning.knowledge import Knowledge
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.world.building import Line
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.ros.conversions import pose_to_ros, text
from worldbrain_ros.ros.support import qos
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)

# rclpy holds the GIL while it converts a message, so these also bound a stop's wait.
MOST_PLACES, MOST_EDGES, MOST_LABELS = 500, 1500, 100
_PERIOD_S = 0.25
_LANE = 0.06  # metres to an edge's right, where what holds for one direction is drawn

Colour = tuple[float, float, float, float]
_GREY, _WHITE = (0.6, 0.6, 0.6, 1.0), (1.0, 1.0, 1.0, 1.0)
_GREEN, _BLUE = (0.0, 0.62, 0.45, 1.0), (0.2, 0.6, 1.0, 1.0)
_PURPLE, _FAINT_PURPLE = (0.8, 0.47, 0.65, 1.0), (0.8, 0.47, 0.65, 0.3)
_AMBER, _RED, _FAINT_RED = (0.9, 0.62, 0.0, 0.8), (0.85, 0.15, 0.1, 0.9), (0.85, 0.15, 0.1, 0.3)


class Markers:
    """Draws on its own thread, only while it has subscribers and only after a change."""

    def __init__(
        self,
        node: Node,
        sensors: SensorState,
        knowledge_store: KnowledgeStore,
        runner: MissionRunner,
    ) -> None:
        self._sensors, self._knowledge_store, self._runner = sensors, knowledge_store, runner
        self._publisher = qos.publisher(node, MarkerArray, "~/markers", qos.LATCHED)
        self._view: _View | None = None
        self._drawn: object = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="markers", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing.wait(_PERIOD_S):
            try:
                if self._publisher.get_subscription_count():
                    self._publish_if_changed()
            except Exception:
                logger.exception("The markers could not be drawn")
                self._closing.wait(10)

    def _publish_if_changed(self) -> None:
        situation = self._sensors.situation()
        knowledge = self._knowledge_store.knowledge(situation.world.name)
        world, obstacles, pose = situation.world, situation.obstacles, situation.readings.pose
        robot, view = pose.point if pose else None, self._view
        if view is None or not view.suits(world, obstacles.floor, robot):
            view = self._view = _View(world, obstacles.floor, robot)
        mission = self._runner.state.running
        plan, leg = (mission.plan, mission.leg) if mission else (None, 0)
        news = (view, situation.costs, obstacles.keepouts, knowledge, plan, leg)
        if news == self._drawn:
            return
        legs = plan.legs[leg : leg + MOST_PLACES] if plan else ()
        route = [legs[0].start, *(each.end for each in legs)] if legs else []
        markers = [
            *view.graph,
            *view.constraints(situation),
            *view.confidence(knowledge),
            *view.shape("route", Marker.LINE_STRIP, route, 0.1, _BLUE, height=0.06),
        ]
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))
        self._drawn = news


class _View:
    """The robot's floor. Of a large one, only the places nearest to the robot."""

    def __init__(self, world: World, floor: str, robot: Point | None) -> None:
        self._world, self._floor = world, floor
        self._centre = robot or world.position(world.base) or (0.0, 0.0)
        gaps = world.metres_from(self._centre)
        drawable = np.isfinite(gaps) & world.on_floor(floor)
        near = np.flatnonzero(drawable)[np.argsort(gaps[drawable], kind="stable")]
        self._reach = gaps[near[MOST_LABELS]] / 2 if len(near) > MOST_LABELS else math.inf
        self._places = near[:MOST_PLACES]
        edges = np.flatnonzero(np.isin(world.src, self._places) & drawable[world.dst])
        self._edges = edges[np.argsort(gaps[world.src[edges]], kind="stable")[:MOST_EDGES]]
        self.graph = list(self._graph())

    def suits(self, world: World, floor: str, robot: Point | None) -> bool:
        nearby = robot is None or math.dist(robot, self._centre) <= max(self._reach, 1.0)
        return world is self._world and floor == self._floor and nearby

    def _graph(self) -> Iterator[Any]:
        world = self._world
        yield from self.shape("edges", Marker.LINE_LIST, self._lines(self._edges), 0.02, _GREY)
        yield from self._spheres("places", self._places, 0.15, _GREY)
        yield from self._spheres("docks", world.docks, 0.3, _GREEN)
        yield from self._building()
        for place in self._places[:MOST_LABELS].tolist():
            x, y = world.xy[place].tolist()
            label = self._marker("names", place, Marker.TEXT_VIEW_FACING, _WHITE, (x, y + 0.3, 0.3))
            label.text, label.scale.z = text(world.places[place][:60]), 0.25
            yield label

    def _building(self) -> Iterator[Any]:
        """A door with no line of its own is drawn across the middle of its lane."""
        building, here = self._world.building, ("", self._floor)
        doors = [
            line
            for door in building.doors
            if door.floor in here or not self._floor
            for line in ([door.line] if door.line else map(_across, door.lanes))
        ]
        doors.sort(key=lambda line: math.dist(line[0], self._centre))
        posts = [post for line in doors[:MOST_PLACES] for post in line]
        yield from self.shape("doors", Marker.LINE_LIST, posts, 0.1, _PURPLE, height=0.04)
        cabins = [(c, lift) for lift in building.lifts for c in lift.cabins if c.floor in here]
        for number, (cabin, lift) in enumerate(cabins[:MOST_LABELS]):
            box = self._marker("cabins", number, Marker.CUBE, _FAINT_PURPLE, (0.0, 0.0, 0.0))
            box.pose = pose_to_ros(cabin.pose)
            box.scale.x, box.scale.y, box.scale.z = *map(float, lift.size), 0.02
            yield box

    def constraints(self, situation: Situation) -> Iterator[Any]:
        costs = situation.costs
        yield from self._spheres("soft", costs.targets("soft"), 0.35, _AMBER)
        yield from self._spheres("hard", costs.targets("hard"), 0.4, _RED)
        closed = self._lines(np.intersect1d(costs.targets("closed"), self._edges), _LANE)
        yield from self.shape("closed", Marker.LINE_LIST, closed, 0.08, _RED, height=0.04)
        discs = [(k.at, k.radius) for k in situation.obstacles.keepouts if k.at and k.radius]
        discs.sort(key=lambda disc: math.dist(disc[0], self._centre) - disc[1])
        for number, (at, radius) in enumerate(discs[:MOST_LABELS]):
            disc = self._marker("keepouts", number, Marker.CYLINDER, _FAINT_RED, (*at, 0.0))
            disc.scale.x, disc.scale.y, disc.scale.z = 2.0 * radius, 2.0 * radius, 0.02
            yield disc

    def confidence(self, knowledge: Knowledge) -> Iterator[Any]:
        """From amber at 0 to green at 1, on the edges that anything is known of."""
        entries = (knowledge.entries.get(self._world.transition(e)) for e in self._edges.tolist())
        known = {
            e: entry.confidence for e, entry in zip(self._edges, entries, strict=True) if entry
        }
        lines = self._lines(np.array(list(known), dtype=np.int32), _LANE)
        for marker in self.shape("confidence", Marker.LINE_LIST, lines, 0.05, _WHITE, height=0.02):
            shares = np.repeat(list(known.values()), 2)[:, None]
            marker.colors = list(map(_colour, (1 - shares) * _AMBER + shares * _GREEN))
            yield marker

    def shape(
        self,
        name: str,
        kind: int,
        points: Floats | Sequence[Point],
        width: float,
        colour: Colour,
        height: float = 0.0,
    ) -> Iterator[Any]:
        """One marker, or none without points: RViz shows an empty one as an error."""
        if len(points):
            marker = self._marker(name, 0, kind, colour, (0.0, 0.0, height))
            marker.points = [PointMessage(x=float(x), y=float(y)) for x, y in points]
            marker.scale.x = width
            if kind == Marker.SPHERE_LIST:
                marker.scale.y = marker.scale.z = width
            yield marker

    def _spheres(
        self, name: str, places: Ints | Sequence[int], width: float, colour: Colour
    ) -> Iterator[Any]:
        shown = self._places[np.isin(self._places, places)]
        return self.shape(name, Marker.SPHERE_LIST, self._world.xy[shown], width, colour)

    def _lines(self, edges: Ints, to_the_right: float = 0.0) -> Floats:
        world = self._world
        starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
        along = (ends - starts) / np.maximum(world.metres[edges], 1e-9)[:, None]
        shift = to_the_right * along[:, ::-1] * (1, -1)
        return np.stack([starts + shift, ends + shift], axis=1).reshape(-1, 2)

    def _marker(
        self, name: str, number: int, kind: int, colour: Colour, at: tuple[float, float, float]
    ) -> Any:
        marker = Marker(ns=name, id=number, type=kind, color=_colour(colour), frame_locked=True)
        marker.header.frame_id = self._world.frame
        marker.pose.position = PointMessage(x=float(at[0]), y=float(at[1]), z=float(at[2]))
        return marker


def _across(lane: Line) -> Line:
    start, end = (complex(*point) for point in lane)
    middle, half = (start + end) / 2, 0.5j * (end - start) / abs(end - start)
    left, right = middle + half, middle - half
    return (left.real, left.imag), (right.real, right.imag)


def _colour(colour: Colour | Floats) -> Any:
    r, g, b, a = map(float, colour)
    return ColorRGBA(r=r, g=g, b=b, a=a)
