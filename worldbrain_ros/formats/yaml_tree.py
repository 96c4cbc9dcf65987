"""YAML to plain data, built straight from the parser's events.

PyYAML's own loaders would convert `no` and `007` to a bool and an int, silently accept a repeated
key, and recurse without limit. They are also several times slower.
"""

from __future__ import annotations

from typing import Any

import yaml

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats import limits
from worldbrain_ros.formats.fields import Fields, invalid, shown

_TOO_DEEP = f"nested deeper than the limit of {limits.MAX_DEPTH} levels."
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_PLAIN_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{tag}"
    for tag in (
        *("str", "int", "float", "bool", "null", "seq", "map", "timestamp"),
        *("python/unicode", "python/str", "python/long", "python/tuple"),
    )
}


def parse_yaml(text: str) -> Any:
    try:
        return _Builder(text).document()
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in problem:  # libyaml looks ahead, and may reach its own limit first
            raise invalid(_at(error.problem_mark), _TOO_DEEP) from None
        if "cannot start any token" in problem:
            problem += ". Indent with spaces, and quote text that starts with a symbol"
        if (found := text.find("\xa0")) >= 0:
            line = text.count("\n", 0, found) + 1
            problem += f". Line {line} has a no-break space, which YAML does not treat as a space"
        raise invalid(_at(error.problem_mark), f"not valid YAML: {problem}.") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise invalid("", f"not valid JSON or YAML: {str(error).splitlines()[0]}.") from None


def _at(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}" if mark else ""


def _refuse(event: Any, problem: str) -> BrainError:
    return invalid(_at(event.start_mark), problem)


def _lacks_a_space(key: str, value: object) -> bool:
    """Such as {w:2}, which is valid YAML and would silently lose the weight."""
    return (value is None and ":" in key) or key.startswith("\xa0\xa0")


class _Builder:
    def __init__(self, text: str) -> None:
        self._next: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}  # each value, and how many it holds
        self._keys: dict[str, str] = {}  # one copy of each key, however many objects use it
        self._values = 0
        self._aliased = 0

    def document(self) -> Any:
        found = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(self._next(), 1)
                if found is not None and value is not None:
                    raise _refuse(event, "a second YAML document starts here. Keep one.")
                found = found if value is None else value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event)
        if event.tag not in _PLAIN_TAGS:
            raise _refuse(event, f"the tag {shown(event.tag)} is not plain data.")
        before = self._values
        self._values += 1
        if before >= limits.MAX_VALUES:
            raise _refuse(event, f"more than the limit of {limits.MAX_VALUES:,} values.")
        if kind is yaml.ScalarEvent:
            value = event.value
            self._values += len(value) >> 8  # long text costs as much to check as many values
            if value in _NULLS and not event.style:
                value = None
        elif depth > limits.MAX_DEPTH:
            raise _refuse(event, _TOO_DEEP)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor is not None:
            self._anchors[event.anchor] = (value, self._values - before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            problem = f"the alias {shown(event.anchor)} has no anchor that ends before it."
            raise _refuse(event, problem)
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        if self._aliased > limits.MAX_ALIASED_VALUES:
            problem = f"aliases expand past the limit of {limits.MAX_ALIASED_VALUES:,} values."
            raise _refuse(event, problem)
        return value

    def _mapping(self, depth: int) -> Fields:
        built: Fields = {}
        inherited: Fields = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is yaml.ScalarEvent and event.anchor is None:
                key = event.value
            elif not isinstance(key := self._value(event, depth), str):
                raise _refuse(event, f"a key must be text, found {shown(key)}.")
            value = self._value(self._next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise _refuse(event, f"`<<` merges objects, found {shown(base)}.")
                    inherited.update({k: v for k, v in base.items() if k not in inherited})
            elif _lacks_a_space(key, value) and not getattr(event, "style", None):
                problem = "Use ordinary spaces to indent and after each colon."
                raise _refuse(event, f"{shown(key)} reads as one key. {problem}")
            elif key in built:
                raise _refuse(event, f"the key {shown(key)} is repeated. Keep one.")
            else:
                built[self._keys.setdefault(key, key)] = value
        return inherited | built if inherited else built
