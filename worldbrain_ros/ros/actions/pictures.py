"""From a camera's message to a picture's file."""

from __future__ import annotations

import io
import os
import shutil
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

# By ROS encoding: Pillow's mode, its name for the bytes' layout, and the bytes in a pixel.
_LAYOUTS = {
    "rgb8": ("RGB", "RGB", 3),
    "rgba8": ("RGB", "RGBX", 4),  # A camera's fourth byte is often 0, which would hide the picture.
    **dict.fromkeys(("bgr8", "8UC3"), ("RGB", "BGR", 3)),
    **dict.fromkeys(("bgra8", "8UC4"), ("RGB", "BGRX", 4)),
    **dict.fromkeys(("mono8", "8UC1"), ("L", "L", 1)),
    **dict.fromkeys(("mono16", "16UC1"), ("I;16", "I;16", 2)),
    "32FC1": ("F", "F;32F", 4),
    **dict.fromkeys(("yuv422", "uyvy"), ("YCbCr", "UYVY", 2)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("YCbCr", "YUYV", 2)),
}


def encode(frame: Any) -> tuple[bytes, str]:
    """A file's content and suffix, for an Image or a CompressedImage. Raises ValueError."""
    if not hasattr(frame, "encoding"):
        return _checked(bytes(frame.data), frame.format)
    picture, content = _decoded(frame), io.BytesIO()
    suffix = "tiff" if picture.mode == "F" else "png"  # PNG has no floats.
    picture.save(content, suffix, compress_level=1)
    return content.getvalue(), suffix


def store(content: bytes, suffix: str, folder: Path, keep_free: float) -> Path:
    """Write a new file, named after the time. It leaves no part of one. Raises OSError."""
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) - len(content) < keep_free:
        raise OSError(f"the disk is full, with {free / 1e6:.0f} MB free (see min_free_mb)")
    path = _new_file(folder, f"{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}", suffix)
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink()
        raise
    return path


def _new_file(folder: Path, stem: str, suffix: str) -> Path:
    numbers = count(1)
    while True:
        path = folder / f"{stem}-{next(numbers)}.{suffix}"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path


def _checked(content: bytes, label: str) -> tuple[bytes, str]:
    """It is kept as it came, if it decodes."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "TIFF")) as picture:
            picture.load()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError(f"it is not a whole JPEG, PNG or TIFF (format {label[:60]!r})") from None
    return content, {"PNG": "png", "TIFF": "tiff"}.get(picture.format or "", "jpg")


def _decoded(frame: Any) -> Image.Image:
    if frame.encoding not in _LAYOUTS:
        raise ValueError(f"its encoding {frame.encoding[:60]!r} is none of {', '.join(_LAYOUTS)}")
    mode, layout, depth = _LAYOUTS[frame.encoding]
    width, height, step = frame.width, frame.height, frame.step
    if not (width and height and width * depth <= step and step * height <= len(frame.data)):
        raise ValueError(f"{len(frame.data)} bytes in rows of {step} are not {width}×{height}")
    rows = np.frombuffer(frame.data, np.uint8, step * height).reshape(height, step)
    pixels = rows[:, : width * depth].reshape(height, width, depth)
    if mode == "YCbCr":
        return _from_yuv(pixels, layout.index("Y"))
    if frame.is_bigendian and mode in ("I;16", "F"):
        pixels = pixels[..., ::-1]
    return Image.frombytes(mode, (width, height), pixels.tobytes(), "raw", layout)


def _from_yuv(pixels: Any, luma_at: int) -> Image.Image:
    """Two pixels share a colour. Cameras use BT.601's narrow range, and Pillow the full one."""
    luma, chroma = pixels[..., luma_at], pixels[..., 1 - luma_at]
    height, width = luma.shape
    planes = np.stack([luma, chroma[:, 0::2].repeat(2, 1), chroma[:, 1::2].repeat(2, 1)], -1)
    full = (planes - np.array([16, 128, 128])) * (255 / np.array([219, 224, 224])) + [0, 128, 128]
    content = full.round().clip(0, 255).astype(np.uint8).tobytes()
    return Image.frombytes("YCbCr", (width, height), content).convert("RGB")
