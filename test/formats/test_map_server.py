"""Reading map_server maps. Expected cells follow map_server's published rules, worked by hand."""

import numpy as np
import pytest
from PIL import Image

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.formats import map_server
from worldbrain_ros.formats.map_server import load_map

KEYS = {
    "image": "map.png",
    "resolution": "0.5",
    "origin": "[1, 2, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.25",
}


@pytest.fixture
def save(tmp_path):
    def save(pixels=((0, 205, 254),), encoding="utf-8", dtype=np.uint8, **changes):
        Image.fromarray(np.array(pixels, dtype=dtype)).save(tmp_path / "map.png")
        lines = [f"{key}: {value}\r\n" for key, value in (KEYS | changes).items() if value]
        (tmp_path / "map.yaml").write_bytes("".join(lines).encode(encoding))
        return tmp_path / "map.yaml"

    return save


@pytest.mark.parametrize(
    ("changes", "shades", "cells"),
    [
        ({}, [0, 89, 90, 191, 192, 204, 205, 254], [100, 100, -1, -1, 0, 0, -1, 0]),
        ({"free_thresh": "0.196"}, [205, 206], [-1, 0]),
        ({"negate": "true"}, [255, 50, 1, 205], [100, -1, 0, 100]),
        ({"mode": "Scale"}, [0, 140, 205, 255], [100, 50, 0, 0]),
        ({"mode": "scale"}, [0, 205, 254], [100, -1, 0]),
        ({"mode": "raw", "negate": "1"}, [0, 37, 100, 101, 255], [0, 37, 100, -1, -1]),
        ({}, [(255, 0, 0), (205, 205, 205), (255, 255, 200)], [100, -1, 0]),
        ({"mode": "scale"}, [(254, 254, 254, 0), (254, 254, 254, 255)], [-1, 0]),
        ({"dtype": np.uint16}, [0, 205 * 257, 65535], [100, -1, 0]),
    ],
)
def test_shades_become_cells(save, changes, shades, cells):
    assert load_map(save([shades], **changes)).cells.tolist() == [cells]


@pytest.mark.parametrize("yaw", ["0", "-0.0", "1.57", "nan", "-nan", ".nan", ".NaN", "-nan(ind)"])
def test_the_top_row_is_the_far_one_and_a_yaw_is_ignored_with_a_note(save, caplog, yaw):
    grid = load_map(save([[0, 254], [254, 254]], origin=f"[1, 2, {yaw}]"))
    assert grid.under(np.array([(1.25, 2.75), (1.25, 2.25), (0.75, 2.25)])).tolist() == [100, 0, -1]
    assert (f"yaw, '{yaw}', is ignored" in caplog.text) == (yaw not in ("0", "-0.0"))


@pytest.mark.parametrize(
    "changes",
    [
        {"encoding": "utf-16"},
        {"encoding": "utf-8-sig"},
        {"resolution": "'5e-1'", "negate": None, "comment": "première carte"},
        {"image": "/saved/somewhere/else/map.png"},
        {"image": r"C:\maps\map.png"},
    ],
)
def test_files_as_people_save_them(save, changes):
    grid = load_map(save(**changes))
    assert (grid.cells.tolist(), grid.resolution) == ([[100, -1, 0]], 0.5)


def test_a_text_pgm_with_a_comment_and_its_own_white(save, tmp_path):
    (tmp_path / "map.pgm").write_text("P2\n# by hand\n2 1\n15\n0 15\n")
    assert load_map(save(image="map.pgm")).cells.tolist() == [[100, 0]]


@pytest.mark.parametrize("white", [100, 255, 65535])
def test_a_text_pgm_reads_as_pillow_reads_it(save, tmp_path, white):
    pytest.importorskip("PIL", "9.2")
    shades = np.random.default_rng(white).integers(white + 1, size=(9, 30))
    rows = "\r\n".join(" ".join(map(str, row)) + " # a row" for row in shades)
    (tmp_path / "map.pgm").write_text(f"P2 30\t9\n{white}\n{rows}")
    with Image.open(tmp_path / "map.pgm") as image:
        image.save(tmp_path / "same.tiff")
    ours, theirs = (load_map(save(image=name, mode="scale")) for name in ("map.pgm", "same.tiff"))
    assert np.abs(ours.cells - theirs.cells).max() <= (white == 100)  # halves round either way


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "but has 0"),
        ("2 2 255 0 0 0", "2 x 2 pixels, but has 3"),
        ("2 1 255 0 -1", "only whole numbers"),
        ("2 1 15 0 16", "white is 15"),
        ("1 1 0 0", "white is 0"),
        ("99999 99999 255 0", "more than 150,000,000 pixels"),
    ],
)
def test_a_faulty_text_pgm(save, tmp_path, body, cause):
    (tmp_path / "map.pgm").write_text(f"P2\n{body}")
    with pytest.raises(BrainError, match=cause):
        load_map(save(image="map.pgm"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resolution": None}, "lacks resolution"),
        ({"resolution": "0"}, "resolution"),
        ({"resolution": "0,05"}, "decimal point"),
        ({"origin": "[1, 2]"}, r"\[x, y, yaw\]"),
        ({"origin": "[1, .nan, 0]"}, "origin"),
        ({"origin": "[1, 2, north]"}, "origin"),
        ({"origin": "[1, 2"}, "not valid YAML"),
        ({"mode": "binary"}, "trinary, scale or raw"),
        ({"negate": "maybe"}, "negate"),
        ({"free_thresh": "0.9"}, "thresholds"),
        ({"image": "gone.pgm"}, "'gone.pgm' was not found"),
        ({"image": "map.yaml"}, "cannot be read"),
    ],
)
def test_faults_name_the_file_and_the_cause(save, changes, cause):
    with pytest.raises(BrainError, match=rf"map\.yaml: .*{cause}") as caught:
        load_map(save(**changes))
    assert caught.value.code is Code.INVALID_WORLD


def test_an_image_that_is_cut_short_too_large_or_given_directly(save, tmp_path, monkeypatch):
    (tmp_path / "map.pgm").write_bytes(b"P5\n40 40\n255\nshort")
    with pytest.raises(BrainError, match="cannot be read"):
        load_map(save(image="map.pgm"))
    with pytest.raises(BrainError, match="Give the map's YAML file"):
        load_map(tmp_path / "map.pgm")
    monkeypatch.setattr(map_server, "MAX_PIXELS", 2)
    with pytest.raises(BrainError, match="more than 2 pixels"):
        load_map(save())


@pytest.mark.parametrize("name", ["depot", "tb3_sandbox"])
def test_real_maps_match_their_bytes(shared_data, name):
    cells = load_map(shared_data / "maps" / f"{name}.yaml").cells
    pixels = (shared_data / "maps" / f"{name}.pgm").read_bytes()[-cells.size :]
    assert cells[::-1].ravel().tolist() == [{0: 100, 205: -1, 254: 0}[pixel] for pixel in pixels]
