"""One level of a traffic editor's file: its vertices, and the lines drawn between them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields, invalid, located, shown

Drawn = tuple[int, int, Fields, str]
"""A lane, a door or a measurement: its two vertices, its parameters, and where it is."""


class Vertex(NamedTuple):
    at: Point  # in the file's coordinate system
    name: str
    options: Fields


def parameters(value: object, where: str) -> Fields:
    """The editor writes each as [type, value]."""
    return {
        key: item[1] if isinstance(item, list) and len(item) == 2 else item
        for key, item in fields.optional_record(value, where).items()
    }


def vertex_index(value: object, count: int, where: str) -> int:
    index = fields.number(value, where)
    if not (index.is_integer() and 0 <= index < count):
        raise invalid(where, f"no vertex {shown(value)}: this level has {count}, from 0.")
    return int(index)


def optional_name(value: object, where: str) -> str:
    blank = value is None or (isinstance(value, str) and not value.strip())
    return "" if blank else fields.name(value, where)


class Level:
    def __init__(self, name: str, given: object) -> None:
        self.name, self.where = name, located(("levels", fields.name(name, "levels")))
        self.given = fields.optional_record(given, self.where)
        elevation = self.given.get("elevation") or "0"
        self.elevation = fields.number(elevation, f"{self.where}.elevation")
        self._vertices = fields.items(self.given.get("vertices"), f"{self.where}.vertices")

    def vertex(self, index: int) -> Vertex:
        row, where = self._vertices[index], f"{self.where}.vertices[{index}]"
        if not isinstance(row, list) or len(row) not in (4, 5):
            raise invalid(where, f"expected [x, y, z, name, parameters], found {shown(row)}.")
        options = parameters(row[4], f"{where}[4]") if len(row) == 5 else {}
        fields.flag(options.get("is_charger"), f"{where}[4].is_charger")
        return Vertex(fields.point(row[:2], where), optional_name(row[3], f"{where}[3]"), options)

    def lines(self, key: str) -> Iterator[Drawn]:
        for index, row in enumerate(fields.items(self.given.get(key), f"{self.where}.{key}")):
            where = f"{self.where}.{key}[{index}]"
            if not isinstance(row, list) or len(row) not in (2, 3):
                raise invalid(where, f"expected [from, to, parameters], found {shown(row)}.")
            start, end = (
                vertex_index(row[n], len(self._vertices), f"{where}[{n}]") for n in (0, 1)
            )
            yield start, end, parameters(row[2], f"{where}[2]") if len(row) == 3 else {}, where
