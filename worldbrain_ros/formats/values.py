"""The names and numbers that the parts of a world file share."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from worldbrain_ros.formats import limits
from worldbrain_ros.formats.fields import name_problem

STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
FEW_KEYS = BeforeValidator(limits.few_keys)


def _usable(name: str) -> str:
    if problem := name_problem(name):
        raise PydanticCustomError("name", problem)
    return name


NewName = Annotated[
    str, AfterValidator(_usable), Field(json_schema_extra={"maxLength": limits.MAX_NAME_LENGTH})
]
Text = Annotated[str, Field(max_length=limits.MAX_NAME_LENGTH)]
Coordinate = Annotated[float, Field(ge=-limits.MAX_COORDINATE, le=limits.MAX_COORDINATE)]
