"""What the pictures show, read back from their pixels."""

import io
import itertools
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from benchmarks.graphs import lattice
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.world.graph import Keepout, World, default_world
from worldbrain_ros.report.picture import fonts, layout, symbols
from worldbrain_ros.report.picture.draw import Scene, draw

WORLD = default_world()


def pixels(scene):
    image = Image.open(io.BytesIO(draw(scene)))
    assert image.format == "PNG" and image.width == 1000 and image.height < 1700
    return np.asarray(image).astype(int)


def spots(picture, colour):
    """The x and y of the pixels of a colour, above the legend."""
    return np.argwhere((picture[:-36] == ImageColor.getrgb(colour)).all(axis=2))[:, ::-1]


def test_marks_stand_at_their_places_to_one_scale():
    picture = pixels(Scene(WORLD, hard=[1], soft=[2], route=[0, 2, 3], robot=Pose(1, 1)))
    dock, hard, soft, robot = (
        spots(picture, colour).mean(axis=0)
        for colour in (symbols.GREEN, symbols.RED, symbols.AMBER, symbols.VIOLET)
    )
    metre = (soft - dock)[0] / 2
    assert metre > 100
    assert (hard - dock) / metre == pytest.approx((2, -1.5), abs=0.02)
    assert (robot - dock) / metre == pytest.approx((1, -1), abs=0.02)
    assert np.ptp(spots(picture, symbols.BLUE), axis=0) / metre == pytest.approx((4, 0), abs=0.2)


def test_a_rotated_grid_lies_where_its_origin_puts_it():
    cells = np.zeros((40, 40), dtype=np.int8)
    cells[10:20, 20:30] = 100  # Its middle is 2.5 m along and 1.5 m across.
    picture = pixels(Scene(WORLD, Grid(cells, 0.1, Pose(4, 0, np.pi / 2)), soft=[2]))
    dock, soft = (spots(picture, colour).mean(axis=0) for colour in (symbols.GREEN, symbols.AMBER))
    wall = np.median(spots(picture, "#334155"), axis=0)
    assert (wall - dock) / ((soft - dock)[0] / 2) == pytest.approx((2.5, -2.5), abs=0.03)


def test_every_part_of_a_scene_changes_the_picture():
    one_way = replace(WORLD, src=WORLD.src[1:], dst=WORLD.dst[1:], w=WORLD.w[1:])
    scenes = [
        Scene(WORLD),
        Scene(one_way),
        Scene(WORLD, closed=[0]),
        Scene(WORLD, hard=[0]),
        Scene(WORLD, keepouts=[Keepout("spill", (2, 0.7), 0.3)]),
        Scene(WORLD, robot=Pose(1, 0.3, 0)),
        Scene(WORLD, robot=Pose(1, 0.3, 2)),
    ]
    assert len({pixels(scene)[74:480].tobytes() for scene in scenes}) == len(scenes)
    assert draw(Scene(WORLD, keepouts=[Keepout("no position")])) == draw(scenes[0])


@pytest.mark.parametrize(
    "world",
    [
        replace(WORLD, xy=np.full((4, 2), np.nan)),
        replace(WORLD, xy=[(0, 0), (np.nan, np.nan), (2, 0), (4, 0)]),
        replace(WORLD, xy=np.zeros((4, 2))),
        replace(WORLD, xy=WORLD.xy * 1e6 + 5e6),
        replace(WORLD, places=("充电站", "Café\n<b>", "\U000f0000", "long " * 200)),
        replace(lattice(16), floors=tuple("abcdefgh" * 2)),
        replace(lattice(900), xy=np.full((900, 2), np.nan)),
        World("alone", ("A",), [(np.nan, np.nan)], [], [], [], docks=(0,)),
        lattice(40_000),
    ],
    ids=["no xy", "some xy", "piled", "vast", "names", "floors", "many no xy", "alone", "large"],
)
def test_awkward_worlds_still_show_their_dock(world):
    grid = Grid(np.zeros((5, 5), dtype=np.int8), 0.05, Pose(0, 0))
    scene = Scene(world, grid, route=[0, len(world.places) - 1], title=world.places[-1])
    assert len(spots(pixels(scene), symbols.GREEN)) > 40


def test_without_coordinates_neighbours_lie_close_and_apart():
    world = lattice(36)
    xy = layout.positions(replace(world, xy=world.xy * np.nan))
    apart = np.linalg.norm(xy[:, None] - xy, axis=2)
    assert apart[world.src, world.dst].max() < 1.5 * apart[apart > 0].min()


def test_labels_never_overlap():
    space = layout.LabelSpace(300, 200)
    points = np.random.default_rng(0).uniform(0, (300, 200), (150, 2))
    boxes = [box for point in points if (box := space.beside(point, 4, 40, 12))]
    assert 20 < len(boxes) < 150
    for (x, y), (x2, y2) in itertools.combinations(boxes, 2):
        assert abs(x - x2) >= 40 or abs(y - y2) >= 11


def test_characters_without_a_font_are_spelt_out(monkeypatch, tmp_path):
    pytest.importorskip("PIL", "10.1")  # the first with a font of its own
    (tmp_path / "broken.ttf").write_text("not a font")
    assert "\U0010fff0" in fonts.Fonts(["\U0010fff0"]).missing
    monkeypatch.setattr(fonts, "_installed", tmp_path.iterdir)
    assert [text for text, _ in fonts.Fonts(["仓库 1"]).runs("仓库 1", 12)] == ["<4ED3 5E93> 1"]
    assert len(spots(pixels(Scene(WORLD, title="仓库")), symbols.GREEN)) > 40
