"""The colours and marks of a picture, shared by the map and its legend."""

from __future__ import annotations

from enum import Enum

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.report.picture.canvas import WHITE, Canvas

INK, MUTED, EDGE, RULE, PAPER = "#1e293b", "#64748b", "#a3b1c4", "#e2e8f0", "#f8fafc"
BLUE, GREEN, RED, AMBER, VIOLET = "#2563eb", "#059669", "#dc2626", "#f59e0b", "#7c3aed"
BROWN, PALE_TEAL = "#b45309", "#0891b240"
SQUARE = ((-1, -1), (1, -1), (1, 1), (-1, 1))
ARROW = ((1, 0), (-0.9, 0.8), (-0.45, 0), (-0.9, -0.8))
_BOLT = ((0.25, -1), (-0.6, 0.15), (-0.05, 0.15), (-0.25, 1), (0.6, -0.15), (0.05, -0.15))
_BAR = ((-1, -0.28), (1, -0.28), (1, 0.28), (-1, 0.28))


class Symbol(Enum):
    """The value is the legend's wording."""

    PLACE = "place"
    DOCK = "dock"
    ROBOT = "robot"
    ROUTE = "route"
    GOAL = "goal"
    SOFT = "soft: costs more"
    HARD = "hard: never entered"
    CLOSED = "closed edge"
    KEEPOUT = "keep-out"
    ONE_WAY = "one way"
    LIFT = "joins another floor"
    DOOR = "door"
    CABIN = "lift"
    UNPLACED = "no position"


_DISCS = {  # radius relative to a plain place, fill, outline
    Symbol.PLACE: (1.0, WHITE, MUTED),
    Symbol.ROUTE: (1.1, WHITE, BLUE),
    Symbol.GOAL: (2.1, BLUE + "30", BLUE),
    Symbol.SOFT: (1.25, AMBER, ""),
    Symbol.HARD: (1.35, RED, ""),
    Symbol.KEEPOUT: (1.7, RED + "24", RED + "90"),
    Symbol.LIFT: (1.7, "#00000000", INK),
    Symbol.UNPLACED: (1.0, RULE, EDGE),
}


def mark(canvas: Canvas, symbol: Symbol, at: Point, size: float, turn: float = 0.0) -> None:
    """Draw a symbol. `size` is the radius of a plain place."""
    if symbol in _DISCS:
        radius, fill, rim = _DISCS[symbol]
        canvas.disc(at, size * radius, fill, rim, size * (0.45 if symbol is Symbol.ROUTE else 0.26))
        if symbol is Symbol.HARD and size >= 3:
            canvas.shape(at, _BAR, size * 0.85, WHITE)
    elif symbol is Symbol.DOCK:
        canvas.square(at, size * 1.55, GREEN)
        canvas.shape(at, _BOLT, size * 1.15, WHITE)
    elif symbol is Symbol.ROBOT:
        canvas.disc(at, size * 1.9, VIOLET, WHITE, size * 0.25)
        canvas.shape(at, ARROW, size, WHITE, turn)
    elif symbol is Symbol.ONE_WAY:
        canvas.shape(at, ARROW, size, MUTED, turn)


def sample(canvas: Canvas, symbol: Symbol, at: Point) -> None:
    """Draw a symbol as the legend shows it."""
    ends = ((at[0] - 11, at[1]), (at[0] + 11, at[1]))
    if symbol is Symbol.ROUTE:
        canvas.line(ends, BLUE, 4)
    elif symbol is Symbol.CLOSED:
        canvas.dashes(*ends, RED, 2)
    elif symbol is Symbol.DOOR:
        canvas.line(((at[0], at[1] - 7), (at[0], at[1] + 7)), BROWN, 3)
    elif symbol is Symbol.CABIN:
        canvas.shape(at, SQUARE, 7, PALE_TEAL)
    else:
        if symbol is Symbol.ONE_WAY:
            canvas.line(ends, EDGE, 1.5)
        mark(canvas, symbol, at, 4.8)
