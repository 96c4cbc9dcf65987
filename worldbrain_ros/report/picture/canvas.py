"""Antialiased shapes and text, measured in pixels of the finished picture."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from worldbrain_ros.core.geometry import Floats, Point
from worldbrain_ros.report.picture.fonts import Fonts

_OVERSAMPLE = 3  # Pillow does not antialias shapes, so draw larger and downsample.
WHITE = "#ffffff"


class Canvas:
    """Colours are CSS hex strings, with alpha if need be."""

    def __init__(self, width: int, height: int, fonts: Fonts, colour: str = WHITE) -> None:
        self.width, self.height, self.fonts = width, height, fonts
        self._image = Image.new("RGB", (width * _OVERSAMPLE, height * _OVERSAMPLE), colour)
        self._pen = ImageDraw.Draw(self._image, "RGBA")

    def fill(self, pixels: NDArray[np.uint8]) -> None:
        """Stretch an RGB array over the whole canvas."""
        self._image.paste(Image.fromarray(pixels).resize(self._image.size))

    def paste(self, other: Canvas, left: int, top: int) -> None:
        self._image.paste(other._image, (left * _OVERSAMPLE, top * _OVERSAMPLE))

    def line(self, points: Iterable[Point], colour: str, width: float) -> None:
        scaled = [(x * _OVERSAMPLE, y * _OVERSAMPLE) for x, y in points]
        self._pen.line(scaled, colour, max(1, round(width * _OVERSAMPLE)), joint="curve")

    def segments(self, ends: Floats, colour: str, width: float) -> None:
        """One line for each row of x, y, x, y."""
        for row in ends * _OVERSAMPLE:
            self._pen.line(row.tolist(), colour, max(1, round(width * _OVERSAMPLE)))

    def dashes(self, start: Point, end: Point, colour: str, width: float) -> None:
        count = min(int(math.dist(start, end) / 9), 300) + 1
        self.segments(np.linspace(start, end, 2 * count).reshape(-1, 4), colour, width)

    def disc(self, at: Point, radius: float, fill: str, rim: str = "", width: float = 1.5) -> None:
        box = [(centre + side * radius) * _OVERSAMPLE for side in (-1, 1) for centre in at]
        self._pen.ellipse(box, fill, rim or None, round(width * _OVERSAMPLE))

    def square(self, at: Point, radius: float, fill: str) -> None:
        box = [round((centre + side * radius) * _OVERSAMPLE) for side in (-1, 1) for centre in at]
        self._pen.rounded_rectangle(box, int(radius * _OVERSAMPLE * 0.4), fill)

    def shape(
        self, at: Point, outline: Sequence[Point], size: float, colour: str, turn: float = 0.0
    ) -> None:
        """A polygon, scaled by `size`, turned clockwise and moved to `at`."""
        cos, sin = math.cos(turn) * size, math.sin(turn) * size
        corners = [(at[0] + cos * x - sin * y, at[1] + sin * x + cos * y) for x, y in outline]
        self._pen.polygon([(x * _OVERSAMPLE, y * _OVERSAMPLE) for x, y in corners], colour)

    def measure(self, text: str, size: float) -> float:
        runs = self.fonts.runs(text, round(size * _OVERSAMPLE))
        return float(sum(font.getlength(piece) for piece, font in runs)) / _OVERSAMPLE

    def text(self, at: Point, text: str, size: float, colour: str, halo: bool = False) -> None:
        """One line, starting at `at` and centred on it vertically."""
        x, y = at[0] * _OVERSAMPLE, (at[1] + size * 0.36) * _OVERSAMPLE
        rim = 2 * _OVERSAMPLE if halo else 0
        for piece, font in self.fonts.runs(text, round(size * _OVERSAMPLE)):
            self._pen.text((x, y), piece, colour, font, "ls", stroke_width=rim, stroke_fill=WHITE)
            x += font.getlength(piece)

    def png(self) -> bytes:
        file = io.BytesIO()
        self._image.reduce(_OVERSAMPLE).save(file, "PNG")
        return file.getvalue()
