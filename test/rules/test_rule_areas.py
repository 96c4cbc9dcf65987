"""Polygon geometry, against Pillow's rasteriser, dense sampling and the checker's own."""

import math
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from worldbrain_ros.core.constraints.areas import Area
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.zones import require_clear

SCALE = 40  # pixels in a metre


def star(rng):
    count = rng.randint(4, 14)
    turns = [(n + rng.random() * 0.9) * math.tau / count for n in range(count)]
    corners = [
        (5 + r * math.cos(t), 5 + r * math.sin(t)) for t in turns for r in [rng.uniform(1, 4.5)]
    ]
    return corners[:: rng.choice([1, -1])]


@pytest.mark.parametrize("seed", range(12))
def test_points_and_lines_agree_with_a_drawing_of_the_polygon(seed):
    corners, draws = star(random.Random(seed)), np.random.default_rng(seed)
    area, image = Area(corners), Image.new("1", (10 * SCALE, 10 * SCALE))
    ImageDraw.Draw(image).polygon([(x * SCALE, y * SCALE) for x, y in corners], fill=1)
    drawn = np.array(image).T
    surely, perhaps = (
        f(drawn, iterations=3) for f in (ndimage.binary_erosion, ndimage.binary_dilation)
    )
    assert not area.crosses_itself
    assert area.size == pytest.approx(drawn.sum() / SCALE**2, rel=0.1)

    starts, ends = draws.uniform(0, 9.99, (2, 150, 2))
    samples = starts[:, None] + np.linspace(0, 1, 400)[:, None] * (ends - starts)[:, None]
    cells = tuple((samples * SCALE).astype(int).transpose(2, 0, 1))
    inside = area.contains(samples.reshape(-1, 2)).reshape(150, 400)
    assert (inside >= surely[cells]).all() and (inside <= perhaps[cells]).all()

    touches, length = area.touches(starts, ends), np.hypot(*(ends - starts).T)
    assert 0 < touches.sum() < 150 and (touches >= inside.any(axis=1)).all()
    assert area.metres_inside(starts, ends) == pytest.approx(inside.mean(axis=1) * length, abs=0.1)
    for start, end, expected in zip(starts, ends, touches, strict=True):
        try:
            require_clear("r", corners, [(start, end)])
        except RejectedError:
            assert expected
        else:
            assert not expected


@pytest.mark.parametrize(
    ("start", "end", "touches"),
    [
        ((-1, 0), (3, 0), True),  # along a side
        ((-1, 1), (1, -1), True),  # through a corner
        ((-1, 1), (0, 1), True),  # up to a side
        ((1, 1), (1, 1), True),
        ((-1, -0.001), (3, -0.001), False),
        ((math.nan, math.nan), (1, 1), False),
    ],
)
def test_the_outline_counts_as_inside(start, end, touches):
    area = Area([(0, 0), (2, 0), (2, 2), (0, 2)])
    assert area.touches(np.array([start], float), np.array([end], float)).tolist() == [touches]
