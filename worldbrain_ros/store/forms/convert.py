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

from worldbrain_ros.store.forms import fleet, jobs, v1
from worldbrain_ros.store.forms.v1 import Sentence, Tagged

T = TypeVar("T")
Keep = Callable[[Any], Any]

FORMS = v1.FORMS | jobs.FORMS | fleet.FORMS
_LIVE_BY_TAG = {form.__name__: live for live, form in FORMS.items()}
_SENTENCES = (Sentence, Sentence | None, NotRequired[Sentence], NotRequired[Sentence | None])
_ROUNDING = 1e-9  # sum() and libm round differently across Python versions and machines


def dump(value: Any, keep: Keep | None = None) -> Any:
    """A live value as JSON data, with the fields of its form.

    `keep` is offered each object and list within it, and gives what stands for that, or None.
    """
    form = FORMS.get(type(value))
    if not (form or isinstance(value, tuple | list)):
        return value.value if isinstance(value, Enum) else value
    if keep and (kept := keep(value)):
        return kept
    if not form:
        return [dump(item, keep) for item in value]
    fields = {name: dump(getattr(value, name), keep) for name in form.__annotations__}
    return list(fields.values()) if issubclass(form, tuple) else fields


def load(live: type[T], stored: Any) -> T:
    """The inverse of `dump`. A live field that was not stored takes its default."""
    return validate(live, validate(FORMS[live], stored))


def dump_tagged(value: Any, keep: Keep | None = None) -> Tagged:
    return {"type": tag(value), "value": dump(value, keep)}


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
