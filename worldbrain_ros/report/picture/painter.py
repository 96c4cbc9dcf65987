"""Puts a picture together: the title, a panel for each floor, and the legend."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.report.picture.canvas import Canvas
from worldbrain_ros.report.picture.fonts import Fonts, one_line
from worldbrain_ros.report.picture.layout import positions
from worldbrain_ros.report.picture.panel import MARGIN, Panel
from worldbrain_ros.report.picture.scene import Scene
from worldbrain_ros.report.picture.symbols import INK, MUTED, PAPER, RULE, Symbol, sample

_WIDTH, _BORDER, _GUTTER, _HEADER, _LINE = 1000, 20, 12, 74, 24
_MOST_FLOORS = 6
_MOST_LABELS = 400


def paint(scene: Scene) -> bytes:
    world = scene.world
    if np.isnan(world.xy).all():  # The layout is not to scale, so omit what has coordinates.
        scene = replace(scene, grid=None, robot=None, keepouts=(), approach=())
    xy, labels, floors = positions(world), _labels(scene), _floors(scene)
    shown = sorted(floors[:_MOST_FLOORS])
    headings = [one_line(f"Floor {floor}", 30) if floor else "" for floor in shown]
    title = one_line(scene.title or world.name, 72)
    fonts = Fonts([title, *headings, *labels.values()])

    bounds = _bounds(scene, xy)
    across = min(len(shown), 2)
    width = (_WIDTH - 2 * _BORDER - (across - 1) * _GUTTER) // across
    span_x, span_y = np.ptp(bounds, axis=0)
    height = round(min(max((width - 2 * MARGIN) * span_y / span_x + 2 * MARGIN, 240), width * 0.85))
    panels = []
    for floor, heading in zip(shown, headings, strict=True):
        part = scene if floor == floors[0] else replace(scene, grid=None, robot=None, approach=())
        panels.append(Panel(part, xy, floor, bounds, Canvas(width, height, fonts, PAPER)))
        panels[-1].paint(labels, heading)

    used = [symbol for symbol in Symbol if any(symbol in panel.used for panel in panels)]
    legend = _flow([] if used == [Symbol.PLACE] else used, panels[0].canvas)
    notes = _notes(scene, fonts, len(floors) - len(shown))
    foot = _HEADER + math.ceil(len(shown) / across) * (height + _GUTTER) + _LINE // 2
    lines = legend[-1][2] + 1 if legend else 0
    page = Canvas(_WIDTH, foot + (lines + len(notes)) * _LINE, fonts)
    page.text((_BORDER, 28), title, min(21, 21 * 950 / max(page.measure(title, 21), 1)), INK)
    page.text((_BORDER, 54), _summary(scene), 13, MUTED)
    for index, panel in enumerate(panels):
        row, column = divmod(index, across)
        x, y = _BORDER + column * (width + _GUTTER), _HEADER + row * (height + _GUTTER)
        page.paste(panel.canvas, x, y)
        page.line(
            ((x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)), RULE, 1
        )
    for symbol, left, line in legend:
        sample(page, symbol, (left + 11, foot + line * _LINE))
        page.text((left + 28, foot + line * _LINE), symbol.value, 12.5, INK)
    for line, note in enumerate(notes, lines):
        page.text((_BORDER, foot + line * _LINE), note, 12, MUTED)
    return page.png()


def _labels(scene: Scene) -> dict[int, str]:
    """The names to show where there is room, the most important first."""
    world = scene.world
    places = [*scene.route[-1:], *scene.route[:1], *world.docks[:40]]
    if len(world.places) <= _MOST_LABELS:
        places += [*scene.route, *scene.hard, *scene.soft, *range(len(world.places))]
    else:
        places += [p for few in (scene.route, scene.hard, scene.soft) if len(few) < 40 for p in few]
    return {place: one_line(world.places[place], 28) for place in places}


def _floors(scene: Scene) -> list[str]:
    """Every floor, the most important first. The robot and its map are drawn on the first."""
    world = scene.world
    if len(set(world.floors)) < 2:
        return [""]
    first = [*scene.route, *world.docks]
    own = [scene.floor] * bool(scene.floor and scene.floor in world.floors)
    return list(dict.fromkeys([*own, *map(world.floor, first), *world.floors]))


def _bounds(scene: Scene, xy: Floats) -> Floats:
    """The lower left and upper right corners of everything there is to see."""
    points = [xy, np.reshape(scene.approach, (-1, 2))]
    if scene.robot is not None:
        points.append(np.array([scene.robot.point]))
    discs = (keepout for keepout in scene.keepouts if keepout.at is not None)
    points += [np.array(disc.at) + np.array([[-1], [1]]) * (disc.radius or 0) for disc in discs]
    if scene.grid is not None:
        known = scene.grid.cells >= 0
        rows = np.flatnonzero(known.any(axis=1))
        sides = (known.argmax(axis=1), known.shape[1] - known[:, ::-1].argmax(axis=1))
        points += [scene.grid.to_world(np.column_stack((x[rows], rows + 0.5))) for x in sides]
    every = np.vstack(points) if sum(map(len, points)) else np.zeros((1, 2))
    low, high = every.min(axis=0), every.max(axis=0)
    span = np.maximum(high - low, max(float((high - low).max()) / 8, 1.0))
    return np.array([(low + high - span) / 2, (low + high + span) / 2])


def _flow(symbols: list[Symbol], ruler: Canvas) -> list[tuple[Symbol, float, int]]:
    """Each legend entry with its left edge and its line."""
    entries, left, line = [], float(_BORDER), 0
    for symbol in symbols:
        width = 28 + ruler.measure(symbol.value, 12.5)
        if left + width > _WIDTH - _BORDER:
            left, line = _BORDER, line + 1
        entries.append((symbol, left, line))
        left += width + 16
    return entries


def _summary(scene: Scene) -> str:
    counts = {"place": len(scene.world.places), "edge": len(scene.world.src)}
    if len(scene.route) > 1:
        counts["route step"] = len(scene.route) - 1
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def _notes(scene: Scene, fonts: Fonts, hidden_floors: int) -> list[str]:
    notes = []
    if np.isnan(scene.world.xy).all():
        notes.append("Not to scale: this world has no coordinates.")
    if hidden_floors:
        notes.append(f"Floors not shown: {hidden_floors}.")
    if fonts.missing:
        notes.append(
            "Characters that no installed font has appear as <code points>. "
            "Install a font for them, such as fonts-noto-cjk."
        )
    return notes
