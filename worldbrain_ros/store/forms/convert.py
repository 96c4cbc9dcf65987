"""Between live values and their stored forms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from itertools import zip_longest
from typing import Any, TypeVar

from pydantic import TypeAdapter
from typing_extensions import NotRequired

from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.store.forms.v1 import FORMS, Sentence, Tagged

T = TypeVar("T")
KeepPlan = Callable[[Plan], Any]

_LIVE_BY_TAG = {form.__name__: live for live, form in FORMS.items()}
_SENTENCES = (Sentence, Sentence | None, NotRequired[Sentence], NotRequired[Sentence | None])
_ROUNDING = 1e-9  # sum() and libm round differently across Python versions and machines


def dump(value: Any, keep_plan: KeepPlan | None = None) -> Any:
    """A live value as JSON data, with the fields of its form. `keep_plan` replaces each plan."""
    if keep_plan and isinstance(value, Plan):
        return keep_plan(value)
    if form := FORMS.get(type(value)):
        fields = {name: dump(getattr(value, name), keep_plan) for name in form.__annotations__}
        return list(fields.values()) if issubclass(form, tuple) else fields
    if isinstance(value, tuple | list):
        return [dump(item, keep_plan) for item in value]
    return value.value if isinstance(value, Enum) else value


def load(live: type[T], stored: Any) -> T:
    """The inverse of `dump`. A live field that was not stored takes its default."""
    return validate(live, validate(FORMS[live], stored))


def dump_tagged(value: Any, keep_plan: KeepPlan | None = None) -> Tagged:
    return {"type": tag(value), "value": dump(value, keep_plan)}


def load_tagged(stored: Tagged) -> Any:
    return load(_LIVE_BY_TAG[stored["type"]], stored["value"])


def tag(value: object) -> str:
    return str(FORMS[type(value)].__name__)


def validate(kind: type[T], data: Any) -> T:
    """`data` as a `kind`, without the keys that `kind` lacks. Raises ValueError if it is none."""
    validated: T = _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    return validated


def differences(stored: Any, value: Any, where: str) -> Iterator[str]:
    """Each field in which a live value differs from a stored one.

    It skips the wording of sentences, and fields that were added after `stored` was written.
    """
    if (form := FORMS.get(type(value))) and isinstance(stored, dict):
        for name, kind in form.__annotations__.items():
            then, now = stored.get(name), getattr(value, name)
            reworded = kind in _SENTENCES and None not in (then, now)
            if name in stored and not reworded:
                yield from differences(then, now, f"{where}.{name}".lstrip("."))
    elif isinstance(stored, list | tuple) and isinstance(value, list | tuple):
        for index, (then, now) in enumerate(zip_longest(stored, value)):
            yield from differences(then, now, f"{where}[{index}]")
    elif not _same(stored, now := dump(value)):
        yield f"{where} was {stored!r:.300}, and is now {now!r:.300}."


def _same(then: object, now: object) -> bool:
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, rel_tol=_ROUNDING, abs_tol=_ROUNDING)
    return then == now


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
