"""From a file to the entries of its places."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.document import parse_document, read_text
from worldbrain_ros.formats.fields import invalid
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.places.entry import Entry
from worldbrain_ros.formats.places.table import table_entries
from worldbrain_ros.formats.places.tree import tree_entries

MAX_BYTES = 2 * 2**20
_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_DOCUMENTS = (".yaml", ".yml", ".json", ".geojson", ".tmap2", ".lif")


def is_spreadsheet(path: Path) -> bool:
    return path.suffix.lower() in _TABLES + _WORKBOOKS


def read_source(path: Path) -> Any:
    """A parsed list or mapping, or else the text of a table."""
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        raise invalid("", "is a workbook. Save its sheet of places as CSV, in UTF-8.")
    text = read_text(path, MAX_BYTES)
    if suffix in _TABLES:
        return text
    try:
        document = parse_document(text, suffix)
    except BrainError:
        if suffix in _DOCUMENTS:
            raise
        return text
    return document if isinstance(document, dict | list) else text


def entries(source: Any, notes: Notes) -> Iterator[Entry]:
    return (table_entries if isinstance(source, str) else tree_entries)(source, notes)
