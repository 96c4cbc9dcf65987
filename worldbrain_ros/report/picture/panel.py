"""One floor of a scene, drawn to scale."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints, Point
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.report.picture.canvas import WHITE, Canvas
from worldbrain_ros.report.picture.layout import LabelSpace
from worldbrain_ros.report.picture.scene import Scene
from worldbrain_ros.report.picture.symbols import (
    ARROW,
    BLUE,
    BROWN,
    EDGE,
    INK,
    MUTED,
    PALE_TEAL,
    RED,
    SQUARE,
    Symbol,
    mark,
)

MARGIN = 52
_DETAILED_UP_TO = 3000  # Beyond this many, plain places and one-way arrows are left out.
_MOST_LINES = 250_000
_FREE, _WALL, _UNKNOWN = (255, 255, 255), (51, 65, 85), (232, 236, 242)


class Panel:
    """Draws the places of `floor` on a canvas of their own, and notes the symbols it used."""

    def __init__(self, scene: Scene, xy: Floats, floor: str, bounds: Floats, canvas: Canvas):
        self.scene, self.floor, self.canvas = scene, floor, canvas
        self.used: set[Symbol] = set()
        self._here = np.array(scene.world.floors) == floor if floor else np.ones(len(xy), bool)
        self._middle = np.array([canvas.width, canvas.height]) / 2
        self._centre = bounds.mean(axis=0)
        self._scale = float((2 * (self._middle - MARGIN) / np.ptp(bounds, axis=0)).min())
        self._at = self._pixels(xy)
        self._space = LabelSpace(canvas.width, canvas.height)
        room = math.sqrt(np.prod(np.ptp(bounds, axis=0) * self._scale) / max(self._here.sum(), 1))
        self._size = min(2.4 + room / 40, room / 5, 8.0)
        self._bold = max(self._size, 5.0)  # for what must stand out however dense the world

    def paint(self, labels: Mapping[int, str], heading: str) -> None:
        if self.scene.grid is not None:
            self._grid(self.scene.grid)
        self._keepouts()
        self._cabins()
        self._edges()
        self._route()
        self._doors()
        self._places()
        self._robot()
        if not np.isnan(self.scene.world.xy).all():
            self._scale_bar()
        if heading:
            self.canvas.text((14, 20), heading, 14, INK, halo=True)
            self._space.take(10, 8, self.canvas.measure(heading, 14) + 8, 24)
        self._labels(labels)

    def _pixels(self, points: Floats) -> Floats:
        return np.asarray((points - self._centre) * (self._scale, -self._scale) + self._middle)

    def _point(self, place: int) -> Point:
        return (float(self._at[place, 0]), float(self._at[place, 1]))

    def _ends(self, starts: Ints, ends: Ints) -> Floats:
        """The lines between these places that lie on this floor, as rows of x, y, x, y."""
        shown = self._here[starts] & self._here[ends]
        return np.hstack((self._at[starts[shown]], self._at[ends[shown]]))

    def _mark(self, symbol: Symbol, at: Point, size: float, turn: float = 0.0) -> None:
        mark(self.canvas, symbol, at, size, turn)
        self.used.add(symbol)

    def _grid(self, grid: Grid) -> None:
        # Cells smaller than a pixel are max-pooled, so that thin walls stay visible.
        step = min(math.ceil(0.66 / (grid.resolution * self._scale)), max(grid.cells.shape))
        cells = grid.cells
        for axis in (0, 1):
            cells = np.maximum.reduceat(cells, np.arange(0, cells.shape[axis], step), axis)
        grid = Grid(cells, grid.resolution * step, grid.origin)
        xs, ys = ((np.arange(0, 2 * half, 2 / 3) + 1 / 3 - half) for half in self._middle)
        xs, ys = self._centre[0] + xs / self._scale, self._centre[1] - ys / self._scale
        seen = np.array([grid.under(np.column_stack((xs, np.full_like(xs, y)))) for y in ys])
        walls = (seen[::3, ::3] >= 99).repeat(2, axis=0).repeat(2, axis=1)
        self._space.avoid_pixels(walls[: self.canvas.height, : self.canvas.width], 0.25)
        # Graded costs stay pale, or a costmap's inflation would hide the graph.
        shade = np.append(np.linspace(0, 0.3, 99), (0.45, 1))[:, None]
        colours = np.vstack((_FREE + shade * np.subtract(_WALL, _FREE), _UNKNOWN))
        self.canvas.fill(colours.astype(np.uint8)[seen.clip(-1, 100)])

    def _keepouts(self) -> None:
        for keepout in self.scene.keepouts:
            if keepout.at is not None and keepout.floor in ("", self.floor or keepout.floor):
                x, y = self._pixels(np.array(keepout.at))
                radius = max((keepout.radius or 0) * self._scale, 4)
                self.canvas.disc((x, y), radius, RED + "24", RED + "90", 1.2)
                self.used.add(Symbol.KEEPOUT)

    def _cabins(self) -> None:
        for lift in self.scene.world.building.lifts:
            half = np.maximum(np.multiply(lift.size, self._scale / 2), self._size * 1.9)
            outline = [(x * half[0], y * half[1]) for x, y in SQUARE]
            for cabin in lift.cabins:
                if self.floor in ("", cabin.floor):
                    x, y = self._pixels(np.array(cabin.pose.point))
                    self.canvas.shape((x, y), outline, 1, PALE_TEAL, -cabin.pose.yaw)
                    self.used.add(Symbol.CABIN)

    def _doors(self) -> None:
        """A door without a line is drawn across the middle of each of its lanes."""
        for door in self.scene.world.building.doors:
            if self.floor not in ("", door.floor):
                continue
            for line in [door.line] if door.line else door.lanes:
                a, b = self._pixels(np.array(line)) @ (1, 1j)
                way = np.exp(1j * np.angle(b - a))
                half = way * max(abs(b - a) / 2, 2) if door.line else way * 1j * self._bold * 1.5
                posts = np.array([(a + b) / 2 - half, (a + b) / 2 + half])
                ends = np.column_stack((posts.real, posts.imag)).reshape(1, 4)
                if np.abs(ends).max() < 1e5:  # Pillow's coordinates are bounded.
                    self.canvas.segments(ends, BROWN, min(self._bold * 0.5, 3))
                    self.used.add(Symbol.DOOR)

    def _edges(self) -> None:
        world = self.scene.world
        src, dst = world.src.astype(np.int64), world.dst.astype(np.int64)
        closed = np.zeros(len(src), dtype=bool)
        closed[list(self.scene.closed)] = True
        count = len(world.places)
        pairs = np.minimum(src, dst) * count + np.maximum(src, dst)
        lines = self._ends(*np.divmod(np.unique(pairs[~closed]), count))
        if len(lines) > _MOST_LINES:
            lines = lines[np.random.RandomState(0).permutation(len(lines))[:_MOST_LINES]]
        self.canvas.segments(lines, EDGE, min(self._size * 0.32, 2))
        closed_lines = self._ends(*np.divmod(np.unique(pairs[closed]), count))
        if len(closed_lines):
            self.used.add(Symbol.CLOSED)
        if len(lines) + len(closed_lines) > 2 * _DETAILED_UP_TO:
            self.canvas.segments(closed_lines[:_MOST_LINES], RED, 1)
            return
        for x, y, x2, y2 in closed_lines.tolist():
            self.canvas.dashes((x, y), (x2, y2), RED, min(self._size * 0.4, 2))
        self._space.avoid(np.vstack((lines, closed_lines)), 1)
        src, dst = src[~closed], dst[~closed]
        one_way = ~np.isin(dst * count + src, src * count + dst)
        for row in self._ends(src[one_way], dst[one_way]):
            if math.dist(row[:2], row[2:]) > 3.5 * self._size:
                at, turn = _along(row, 0.58)
                self._mark(Symbol.ONE_WAY, at, self._size * 0.95, turn)

    def _route(self) -> None:
        route = np.array(self.scene.route, dtype=np.intp)
        corners = self._pixels(np.reshape(self.scene.approach, (-1, 2)))
        legs = np.vstack(
            (self._ends(route[:-1], route[1:]), np.hstack((corners[:-1], corners[1:])))
        )
        width = self._bold * 0.75
        for colour, stroke in ((WHITE, width + 3), (BLUE, width)):
            self.canvas.segments(legs, colour, stroke)
            for x, y in legs[:, 2:].tolist():
                self.canvas.disc((x, y), stroke / 2, colour)
        for row in legs:
            self.used.add(Symbol.ROUTE)
            if math.dist(row[:2], row[2:]) > 7 * self._bold:
                at, turn = _along(row, 0.58)
                self.canvas.shape(at, ARROW, self._bold * 1.45, BLUE, turn)
        self._space.avoid(legs, 6)

    def _places(self) -> None:
        scene, world = self.scene, self.scene.world
        symbols: dict[int, Symbol] = {}
        if self._here.sum() <= _DETAILED_UP_TO:
            symbols = dict.fromkeys(np.flatnonzero(self._here).tolist(), Symbol.PLACE)
            unplaced = np.isnan(world.xy[:, 0])
            if not unplaced.all():
                symbols |= dict.fromkeys(np.flatnonzero(unplaced).tolist(), Symbol.UNPLACED)
            symbols |= dict.fromkeys(scene.route, Symbol.ROUTE)
            leaving = self._here[world.src] != self._here[world.dst]
            self._rings(Symbol.LIFT, np.union1d(world.src[leaving], world.dst[leaving]), self._size)
        if scene.approach:
            x, y = self._pixels(np.array(scene.approach[-1]))
            self._mark(Symbol.GOAL, (x, y), self._bold)
        else:
            self._rings(Symbol.GOAL, np.array(scene.route[-1:], dtype=np.intp), self._bold)
        symbols |= dict.fromkeys(scene.soft, Symbol.SOFT) | dict.fromkeys(scene.hard, Symbol.HARD)
        for place, symbol in symbols.items():
            if self._here[place]:
                self._mark(symbol, self._point(place), max(self._size, 0.8))
                self._reserve(self._point(place), self._size)
        for dock in world.docks:
            if self._here[dock]:
                x, y = self._point(dock)
                self._mark(Symbol.DOCK, (x, y), self._bold)
                self._reserve((x, y), self._bold * 1.5)
                if symbols.get(dock) in (Symbol.HARD, Symbol.SOFT):
                    self._mark(symbols[dock], (x + self._bold * 1.4, y + self._bold * 1.4), 4)

    def _rings(self, symbol: Symbol, places: Ints, size: float) -> None:
        for place in places[self._here[places]]:
            self._mark(symbol, self._point(place), size)
            self._reserve(self._point(place), size * 1.3)

    def _reserve(self, at: Point, radius: float) -> None:
        self._space.take(at[0] - radius, at[1] - radius, 2 * radius, 2 * radius)

    def _robot(self) -> None:
        if (robot := self.scene.robot) is not None:
            x, y = self._pixels(np.array(robot.point))
            self._mark(Symbol.ROBOT, (x, y), self._bold * 1.1, -robot.yaw)
            self._reserve((x, y), self._bold * 1.9)

    def _scale_bar(self) -> None:
        most = self.canvas.width / 7 / self._scale
        power = 10.0 ** math.floor(math.log10(most))
        metres = max(step * power for step in (0.5, 1, 2, 5) if step * power <= most)
        right, y = 18 + metres * self._scale, self.canvas.height - 16
        self.canvas.line(((18, y - 5), (18, y), (right, y), (right, y - 5)), MUTED, 1.4)
        self.canvas.text((right + 8, y - 3), f"{metres:g} m", 12, MUTED, halo=True)
        self._space.take(10, y - 12, right + 60, 20)

    def _labels(self, labels: Mapping[int, str]) -> None:
        scene = self.scene
        large = {*scene.world.docks, *scene.route[:1], *scene.route[-1:]}
        notable = {*large, *scene.route, *scene.hard, *scene.soft}
        size = min(max(self._size * 2.1, 10.5), 16)
        for place, text in labels.items():
            if not self._here[place]:
                continue
            points = max(size, 13) if place in large else size
            gap = self._bold * 2.1 + 1 if place in large else self._size * 1.35 + 1.5
            box = (self.canvas.measure(text, points), points * 1.15)
            at = self._space.beside(self._point(place), gap, *box)
            if at is None and place in notable:
                at = self._space.beside(self._point(place), gap + self._bold * 1.5, *box)
            if at is None and place in large:  # Overlap other marks rather than omit the label.
                open_space = LabelSpace(self.canvas.width, self.canvas.height)
                at = open_space.beside(self._point(place), gap, *box)
            if at is not None:
                self.canvas.text(at, text, points, INK if place in notable else MUTED, halo=True)


def _along(line: Floats, share: float) -> tuple[Point, float]:
    """A point on a line of x, y, x, y, and the line's direction."""
    x, y, x2, y2 = line.tolist()
    return (x + share * (x2 - x), y + share * (y2 - y)), math.atan2(y2 - y, x2 - x)
