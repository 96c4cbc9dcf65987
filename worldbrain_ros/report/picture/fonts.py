"""Finds installed fonts that can show a picture's text."""

from __future__ import annotations

import itertools
import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from PIL import ImageFont

from worldbrain_ros.core.errors import BrainError, Code

Font = ImageFont.FreeTypeFont

_PREFERRED = ("dejavusans.", "notosans-regular", "liberationsans-regular", "arial.", "notosanscjk")
_STYLES = ("bold", "italic", "oblique", "light", "thin", "black", "mono", "serif")
_NO_SUCH_CHARACTER = "\U0010ffff"
# Shaping would give a lone accent a base glyph. Pillow 9.0 has no enum for the engine.
_UNSHAPED: Any = getattr(ImageFont, "Layout", int)(0)


def one_line(text: str, limit: int) -> str:
    """`text` without line breaks or control characters, shortened in the middle if long."""
    text = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text))
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 3]}...{text[-tail:]}"


class Fonts:
    """The fonts for a known set of texts. A character with no glyph is shown as its code point."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.missing = set("".join(texts)) | set(map(chr, range(33, 127)))
        self.missing.discard(" ")
        self._files: dict[str, Path] = {}
        self._loaded: dict[tuple[Path | None, int], Font] = {}
        for file in _installed():
            found = _glyphs_in(file, self.missing)
            self._files.update(dict.fromkeys(found, file))
            self.missing -= found
            if not self.missing:
                break
        self.missing = {c for c in self.missing if not c.isascii()}  # Pillow's own font has these

    def runs(self, text: str, size: int) -> list[tuple[str, Font]]:
        """`text` in pieces, each with the font that shows it."""
        parts = itertools.groupby(text, self.missing.__contains__)
        text = "".join(
            _code_points(list(part)) if lacking else "".join(part) for lacking, part in parts
        )
        pieces = itertools.groupby(text, lambda c: self._files.get(c, self._files.get("a")))
        return [("".join(piece), self._load(file, size)) for file, piece in pieces]

    def _load(self, file: Path | None, size: int) -> Font:
        if (file, size) not in self._loaded:
            font = ImageFont.truetype(str(file), size) if file else _built_in(size)
            self._loaded[file, size] = font
        return self._loaded[file, size]


def _code_points(characters: list[str]) -> str:
    codes = [f"{ord(c):04X}" for c in characters]
    return f"<{' '.join(codes) if len(codes) < 4 else f'{codes[0]}..{codes[-1]}'}>"


def _built_in(size: int) -> Font:
    try:
        font = ImageFont.load_default(size)
    except TypeError:  # Before 10.1, Pillow has only a bitmap font that is too small to read.
        font = None
    if not isinstance(font, Font):
        message = "Pictures need a font. Install one, such as fonts-dejavu-core, or Pillow 10.1."
        raise BrainError(Code.MISSING_DEPENDENCY, message)
    return font


def _installed() -> Iterator[Path]:
    """Every font file, with plain sans-serif faces first."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises without a home)
    shares = [os.environ.get("XDG_DATA_HOME") or str(home / ".local/share")]
    shares += (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    folders = [Path(share, "fonts") for share in shares if share]
    folders += [home / ".fonts", Path("/System/Library/Fonts"), Path("C:/Windows/Fonts")]

    def rank(file: Path) -> tuple[int, bool, str]:
        name = file.name.lower()
        preferred = (i for i, start in enumerate(_PREFERRED) if name.startswith(start))
        return (next(preferred, len(_PREFERRED)), any(style in name for style in _STYLES), name)

    files = (file for folder in folders for file in folder.rglob("*.[toTO][tT][fcFC]"))
    return iter(sorted(files, key=rank))


def _glyphs_in(file: Path, characters: set[str]) -> set[str]:
    """The characters that the font draws differently from its missing-glyph box."""
    try:
        font = ImageFont.truetype(str(file), 16, layout_engine=_UNSHAPED)
        box = bytes(font.getmask(_NO_SUCH_CHARACTER))
        return {c for c in characters if bytes(font.getmask(c)) not in (box, b"")}
    except (OSError, ValueError):  # damaged, or bitmaps only
        return set()
