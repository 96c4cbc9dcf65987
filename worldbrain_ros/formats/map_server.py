"""Reads a map_server map: a YAML file and the image it names."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Floats, Mask, Pose
from worldbrain_ros.core.maps.grid import UNKNOWN, Grid
from worldbrain_ros.formats.document import read_document
from worldbrain_ros.formats.fields import flag, invalid, items, number, shown
from worldbrain_ros.formats.limits import MAX_FILE_BYTES

logger = logging.getLogger(__name__)
MAX_PIXELS = 150_000_000
_REQUIRED = ("image", "resolution", "origin", "occupied_thresh", "free_thresh")
_SAVED_UNKNOWN = 205
# map_saver writes NaN for an empty quaternion, spelt as its C library and yaml-cpp spell it.
_NAN = re.compile(r"[-+]?\.?nan(\(\w*\))?", re.IGNORECASE)


def load_map(path: str | os.PathLike[str]) -> Grid:
    """The grid as Nav2 places it, except that saved unknown space stays unknown.

    A yaw in the origin is ignored, with a warning in the log.
    """
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
    if is_image(path):
        raise invalid(str(path), "is an image. Give the map's YAML file, which names the image.")
    try:
        return _grid(read_document(path), path)
    except BrainError as error:
        raise BrainError(error.code, f"{path}: {error.message}") from None


def is_image(path: Path) -> bool:
    return path.suffix.lower() in (".pgm", ".png", ".bmp", ".jpg", ".jpeg")


def _grid(document: object, path: Path) -> Grid:
    keys = document if isinstance(document, dict) else {}
    if missing := [key for key in _REQUIRED if keys.get(key) is None]:
        raise invalid("", f"is not a map_server map: it lacks {', '.join(missing)}.")
    resolution, occupied, free = (
        number(keys[key], key) for key in ("resolution", "occupied_thresh", "free_thresh")
    )
    origin = items(keys["origin"], "origin")
    mode = str(keys.get("mode") or "trinary").strip().lower()
    negate = flag(keys.get("negate"), "negate")
    if resolution < 1e-6:
        raise invalid("resolution", f"expected the metres across a pixel, found {resolution:g}.")
    if len(origin) != 3:
        raise invalid("origin", f"expected [x, y, yaw], found {shown(origin)}.")
    corner = Pose(number(origin[0], "origin"), number(origin[1], "origin"))
    turned = _NAN.fullmatch(str(origin[2])) or number(origin[2], "origin")
    if mode not in ("trinary", "scale", "raw"):
        raise invalid("mode", f"expected trinary, scale or raw, found {shown(mode)}.")
    if mode != "raw" and not 0 <= free <= occupied <= 1:
        raise invalid("", "the thresholds must satisfy 0 <= free_thresh <= occupied_thresh <= 1.")

    shades, transparent = _read_image(_find_image(str(keys["image"]), path.parent))
    # Each of the 256 shades gets its value once, which keeps a large map cheap.
    if mode == "raw":
        table = np.where(np.arange(256) <= 100, np.arange(256), UNKNOWN)
    else:
        shades = ~shades if negate else shades
        table = _values(free, occupied, graded=mode == "scale")
        # Savers write unknown as grey 205, which Humble's free_thresh of 0.25 would make free.
        # In scale mode it is a grade like any other, unless the image has no other grades.
        saved = (0, _SAVED_UNKNOWN, 254, 255)
        if mode == "trinary" or np.isin(np.arange(256), saved)[shades].all():
            table[_SAVED_UNKNOWN] = 100 if table[_SAVED_UNKNOWN] == 100 else UNKNOWN
    cells = table.astype(np.int8)[shades]
    if transparent is not None:
        cells[transparent] = UNKNOWN
    if turned:
        note = "note: %s: the origin's yaw, %s, is ignored, as Nav2's AMCL and costmaps ignore it."
        logger.warning(note, path, shown(origin[2]))
    return Grid(np.ascontiguousarray(cells[::-1]), resolution, corner)


def _values(free: float, occupied: float, graded: bool) -> Floats:
    """The cell value of each shade, from black to white."""
    darkness = 1 - np.arange(256) / 255
    grades = np.rint(100 * (darkness - free) / ((occupied - free) or 1))
    between = grades if graded else UNKNOWN
    return np.where(darkness >= occupied, 100.0, np.where(darkness <= free, 0, between))


def _find_image(name: str, folder: Path) -> Path:
    """Savers record the path they were given, so a moved map's image is sought beside it too."""
    named = Path(name.replace("\\", "/"))
    try:
        return next(file for file in (folder / named, folder / named.name) if file.is_file())
    except (StopIteration, OSError):
        raise invalid("image", f"{name[:200]!r} was not found from {folder}.") from None


def _read_image(file: Path) -> tuple[NDArray[np.uint8], Mask | None]:
    """Each pixel's shade, and which pixels are not opaque."""
    try:
        from PIL import Image
    except ModuleNotFoundError as error:
        message = "Reading a map needs Pillow. Install it with: pip install Pillow"
        raise BrainError(Code.MISSING_DEPENDENCY, message) from error
    try:
        with file.open("rb") as stream:
            if stream.read(2) == b"P2":
                return _text_pgm(stream.read(MAX_FILE_BYTES)), None
        with Image.open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
            if image.mode.startswith("I"):  # 16 bits
                return ((np.asarray(image).astype(np.int32) + 128) // 257).astype(np.uint8), None
            if image.mode == "L" and "transparency" not in image.info:
                return np.array(image), None
            pixels = np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise invalid("image", f"{file} cannot be read: {error}.") from error
    shades = (pixels[..., :3].sum(axis=2, dtype=np.uint16) + 1) // 3
    return shades.astype(np.uint8), pixels[..., 3] < 255


def _text_pgm(body: bytes) -> NDArray[np.uint8]:
    """The shades that follow "P2". Pillow reads these only from 9.2 on, and Humble has 9.0."""
    body = re.sub(rb"#[^\r\n]*", b"", body)
    if re.search(rb"[^\d\s]|\d{10}", body):
        raise ValueError("a text PGM holds only whole numbers, up to 65535")
    numbers = np.fromstring(body, dtype=np.int32, sep=" ")
    (width, height, white), shades = np.resize(numbers, 3).tolist(), numbers[3:]
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
    if not 0 < len(shades) == width * height:
        raise ValueError(f"it is {width} x {height} pixels, but has {len(shades)}")
    if not max(shades.max(), 1) <= white <= 65535:
        raise ValueError(f"its white is {white}, and its brightest pixel {shades.max()}")
    return np.asarray((shades * 255 + white // 2) // white, dtype=np.uint8).reshape(height, width)
