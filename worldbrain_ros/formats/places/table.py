"""The places in a table, as a spreadsheet or a script saves it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats.fields import invalid, shown
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.places.entry import MAX_KEYS, NAMES, Entry, Value, split_number
from worldbrain_ros.formats.places.keys import UNITS, meaning, words

_SEPARATORS = "\t;|, "  # Of two that fit equally well, the earlier wins.
_ROWS_SAMPLED = 30  # for the separator and the header
_ADD_HEADER = "Start the file with a header, such as name,x,y,yaw."


class _Row(NamedTuple):
    where: str
    cells: list[str]  # stripped, and without the empty ones at the end

    @property
    def numbers(self) -> int:
        return sum(1 for cell in self.cells if split_number(cell))


def table_entries(text: str, notes: Notes) -> Iterator[Entry]:
    rows = list(_rows(text, _separator(text)))
    header = _header(rows)
    for row in rows[: header or 0]:
        if row.numbers > 1:
            notes.add("Rows above the header are left out", row.where)
    body = list(_uncommented(rows if header is None else rows[header + 1 :], notes))
    return _unlabelled(body, notes) if header is None else _labelled(rows[header], body, notes)


def _rows(text: str, separator: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            where, cells = f"line {reader.line_num}", [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > MAX_KEYS and separator != " ":
                raise invalid(where, f"has more than the limit of {MAX_KEYS} columns.")
            if cells and not (reader.line_num == 1 and cells[0].lower().startswith("sep=")):
                yield _Row(where, cells[: MAX_KEYS + 1])
    except csv.Error as error:
        raise invalid(f"line {reader.line_num}", f"is not a row of a table: {error}.") from None


def _separator(text: str) -> str:
    """The one that Excel's first line names, else the one that gives a header and most numbers.

    `csv.Sniffer` takes a decimal comma for the separator.
    """
    if named := re.match(r'"?sep=([^\r\n"])', text, re.IGNORECASE):
        return named[1]

    def fit(separator: str) -> tuple[bool, int]:
        rows = list(islice(_rows(text[:20_000], separator), _ROWS_SAMPLED))
        return _header(rows) is not None, sum(row.numbers for row in rows)

    return max(_SEPARATORS, key=fit)


def _header(rows: list[_Row]) -> int | None:
    """The index of the row that names x and y. A comment that does so yields to a later row."""
    found = None
    for index, row in enumerate(rows[:_ROWS_SAMPLED]):
        roles = {meaning(cell).role for cell in row.cells}
        if (roles >= {"x", "y"} or "latitude" in roles) and row.numbers < 2:
            found = index
            if not row.cells[0].startswith("#"):
                break
    return found


def _uncommented(rows: list[_Row], notes: Notes) -> Iterator[_Row]:
    for row in rows:
        if not re.match(r"#(?!\d)", row.cells[0]):
            yield row
        elif row.numbers > 1:
            notes.add("Rows that start with # are left out", row.where)


def _labelled(header: _Row, rows: list[_Row], notes: Notes) -> Iterator[Entry]:
    keys = header.cells[1:] if header.cells[0] == "#" and _width(rows) < len(header.cells) else None
    keys = _with_quaternion(keys or header.cells)
    if rows and all(set(words(cell)) <= UNITS.keys() for cell in rows[0].cells):
        units, *rows = rows
        keys = [f"{key} {_cell(units, column)}".strip() for column, key in enumerate(keys)]
    if not any(meaning(key).role in (*NAMES, "position", "pose") for key in keys):
        keys = _with_name(keys, rows, notes)
    for row in rows:
        if row.cells == header.cells:
            continue
        entry = Entry(row.where)
        for key, cell in zip(keys, row.cells, strict=False):
            entry.put(key, cell, f"{row.where}, column {shown(key)}")
        yield entry
        if len(row.cells) > len(keys):
            problem = f"has {len(row.cells)} cells, and the header has {len(keys)}."
            raise invalid(row.where, f"{problem} Put quotes round any cell that holds a comma.")


def _with_quaternion(keys: list[str]) -> list[str]:
    """In x,y,z,x,y,z,w the second x, y and z are the quaternion's."""
    roles = [meaning(key).role for key in keys]
    if "w" not in roles or roles.count("x") < 2:
        return keys
    again = [role in ("x", "y", "z") and role in roles[:at] for at, role in enumerate(roles)]
    return [f"q{r}" if second else key for key, r, second in zip(keys, roles, again, strict=True)]


def _with_name(keys: list[str], rows: list[_Row], notes: Notes) -> list[str]:
    """Take for the names the first unknown column that could hold them, whatever its language."""
    for column, key in enumerate(keys):
        cells = [_cell(row, column) for row in rows]
        leads = column == 0 and all(cell.isdecimal() for cell in cells)
        if not meaning(key).role and (leads or _holds_names(cells)):
            notes.add("The names are taken from the column", key or str(column + 1))
            return [*keys[:column], "name", *keys[column + 1 :]]
    return keys


def _unlabelled(rows: list[_Row], notes: Notes) -> Iterator[Entry]:
    while rows and len(rows[0].cells) == 1 and any(row.numbers > 1 for row in rows[:_ROWS_SAMPLED]):
        notes.add("Lines above the table are left out", rows.pop(0).cells[0])
    if rows and rows[0].numbers < 2:
        found = listing([shown(cell) for cell in rows[0].cells])
        problem = f"expected columns named x and y, or a place with two numbers, found {found}."
        raise invalid(rows[0].where, problem)
    columns = [c for c in range(_width(rows)) if any(_cell(row, c) for row in rows)]
    ends = columns[:1] + columns[-1:]
    named = next((c for c in ends if _holds_names([_cell(row, c) for row in rows])), None)
    for row in rows:
        numbers = [_cell(row, column) for column in columns if column != named]
        while numbers and not numbers[-1]:
            numbers.pop()
        entry = Entry(row.where, {"pose": Value(numbers, row.where)})
        if named is not None:
            entry.put("name", _cell(row, named), row.where)
        yield entry
        for cell in numbers:
            if not split_number(cell):
                raise invalid(row.where, f"expected a number, found {shown(cell)}. {_ADD_HEADER}")
    firsts = {_cell(row, columns[0]) for row in rows}
    numbered = len(firsts) == len(rows) and all(cell.isdecimal() for cell in firsts)
    if named is None and len(columns) in (3, 4) and numbered:
        problem = "the first column could hold the places' numbers, or x."
        raise invalid(rows[0].where, f"{problem} {_ADD_HEADER}")


def _holds_names(cells: list[str]) -> bool:
    """Some text, and no numbers but those that a room could have."""
    numbers = [cell for cell in cells if not cell or split_number(cell)]
    return len(numbers) < len(cells) and all(re.fullmatch(r"(\d+(\.\d\d)?)?", n) for n in numbers)


def _cell(row: _Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _width(rows: list[_Row]) -> int:
    return max((len(row.cells) for row in rows), default=0)
