"""Predicted against measured charge, as a chart and a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from worldbrain_ros.report.pages.html import Html, join, nothing, table

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 1000, 260, 60, 970, 40, 226
_BAR, _DOT, _MISS = "#9cc0f0", "#1c2430", "#b3261e"


@dataclass(frozen=True)
class Charge:
    """The charge at one point of a trip, in percent."""

    where: str
    predicted: tuple[float, float] | None
    measured: float | None

    @property
    def kept(self) -> bool | None:
        if self.predicted is None or self.measured is None:
            return None
        return self.predicted[0] <= self.measured <= self.predicted[1]

    @property
    def shown(self) -> tuple[float, ...]:
        """The prediction, within what a battery can hold."""
        return tuple(min(max(level, 0.0), 100.0) for level in self.predicted or ())


def charge_section(points: Sequence[Charge]) -> Html:
    if not any(point.predicted or point.measured is not None for point in points):
        return nothing("There is no route with a known charge.")
    rows = [
        (
            number,
            point.where,
            " to ".join(f"{level:.1f}" for level in point.shown),
            None if point.measured is None else f"{point.measured:.1f}",
            point.kept,
        )
        for number, point in enumerate(points)
    ]
    columns = ("Point", "Where", "Predicted, %", "Measured, %", "As predicted")
    return join((_chart(points), table(columns, rows, "")))


def _chart(points: Sequence[Charge]) -> Html:
    levels = [v for point in points for v in (*point.shown, point.measured) if v is not None]
    tick = next(t for t in (1, 2, 5, 10, 20, 25) if max(levels) - min(levels) <= 4 * t or t == 25)
    low = tick * math.floor(min(levels) / tick)
    high = max(tick * math.ceil(max(levels) / tick), low + tick)
    pitch = (_RIGHT - _LEFT) / len(points)
    half = min(12.0, pitch * 0.35)

    def y(level: float) -> float:
        return round(_BOTTOM - (level - low) / (high - low) * (_BOTTOM - _TOP), 1)

    marks = [
        f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#e2e6ec"/>'
        f'<text x="{_LEFT - 8}" y="{y(level) + 4}" text-anchor="end">{level}%</text>'
        for level in range(low, high + 1, tick)
    ]
    for number, point in enumerate(points):
        x = round(_LEFT + (number + 0.5) * pitch, 1)
        if point.shown:
            least, most = map(y, point.shown)
            marks.append(
                f'<rect x="{x - half:.1f}" y="{most}" width="{2 * half:.1f}" '
                f'height="{max(least - most, 1):.1f}" fill="{_BAR}"/>'
            )
        if point.measured is not None:
            colour = _MISS if point.kept is False else _DOT
            marks.append(f'<circle cx="{x}" cy="{y(point.measured)}" r="4" fill="{colour}"/>')
        if number % math.ceil(len(points) / 25) == 0:
            marks.append(f'<text x="{x}" y="{_BOTTOM + 22}" text-anchor="middle">{number}</text>')
    return Html(
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Charge at each point">'
        f'<rect x="60" y="8" width="14" height="14" fill="{_BAR}"/>'
        '<text x="80" y="20">predicted range</text>'
        f'<circle cx="217" cy="15" r="4" fill="{_DOT}"/><text x="228" y="20">measured</text>'
        f'<circle cx="327" cy="15" r="4" fill="{_MISS}"/>'
        f'<text x="338" y="20">measured outside the range</text>{"".join(marks)}</svg>'
    )
