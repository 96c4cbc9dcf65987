"""How large a world or a request may be. docs/worlds.md lists a world's limits."""

from functools import partial
from typing import Any

from pydantic import GetCoreSchemaHandler, GetPydanticSchema
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

MAX_FILE_BYTES = 512 * 2**20
MAX_VALUES = 50_000_000  # scalars, lists and objects in one file
MAX_DEPTH = 64
MAX_ALIASED_VALUES = 10_000_000  # what a file's YAML aliases stand for, in total
MAX_PLACES = 4_000_000
MAX_EDGES = 16_000_000
MAX_DOORS = 10_000
MAX_FLOORS = 1000  # and lifts
MAX_FIDUCIALS = 100  # of one level
MAX_KEYS = 100  # of an object whose keys are fixed
MAX_INTEGER = 2**53 - 1  # exact in every JSON reader, and within SQLite's range
MAX_NAME_LENGTH = 256
MAX_NOTE_LENGTH = 4000
MAX_TAGS = 20  # of one place
MAX_TAG_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 500

# With these two, the sum along any route stays far inside the range of a float.
MAX_WEIGHT = 1e12
MAX_COORDINATE = 1e9


def at_most(items: int) -> GetPydanticSchema:
    """Annotates a list or a map: a longer one is refused unread, and validation ends at an error.

    `Field` does neither for a map in pydantic 2.12.
    """

    def limited(kind: Any, schema_of: GetCoreSchemaHandler) -> CoreSchema:
        schema: Any = {**schema_of(kind), "max_length": items, "fail_fast": True}
        return core_schema.no_info_before_validator_function(partial(_no_more, items), schema)

    return GetPydanticSchema(limited)


def few_keys(value: object) -> object:
    """Runs before an object is validated, which would make an error of each unknown key."""
    return _no_more(MAX_KEYS, value) if isinstance(value, dict) and len(value) > MAX_KEYS else value


def _no_more(most: int, value: object) -> object:
    if isinstance(value, list | dict) and len(value) > most:
        problem = f"it may have at most {most} items, and has {len(value)}"
        raise PydanticCustomError("too_long", problem)
    return value
