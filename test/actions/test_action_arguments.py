import math

import pytest

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.actions import Argument, DeclaredAction

ARGUMENTS = {
    "level": Argument("a", "number", min=0.0, max=3.0),
    "count": Argument("b", "integer", min=0, max=5, default=0),
    "gear": Argument("c", "integer", choices=(1, 2), default=2),
    "colour": Argument("d", "text", choices=("red", "1"), default="red"),
    "note": Argument("e", "text", max_length=3, default=""),
    "open": Argument("f", "boolean", default=False),
}
ACTION = DeclaredAction("show", "topic", "show", "a/msg/B", arguments=ARGUMENTS)


def test_values_take_their_arguments_type_and_defaults_fill_the_rest():
    accepted = ACTION.accept({"level": 3, "gear": 1.0}, "stops[0]")
    expected = {"level": 3.0, "count": 0, "gear": 1, "colour": "red", "note": "", "open": False}
    assert repr(accepted) == repr(expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("level", [True, "1", [1], math.nan, math.inf, -0.001, 3.001, 10**5000]),
        ("count", [False, 1.5, 6, math.nan]),
        ("gear", [True, 3, "1"]),
        ("colour", ["Red", 1, "x" * 10_000]),
        ("note", ["four", 1, "a\0", "\ud800"]),
        ("open", [1, 0, "true"]),
    ],
)
def test_anything_else_is_refused_with_what_is_allowed(name, values):
    for value in values:
        with pytest.raises(BrainError, match=rf"^stops\[0\]: show .* for {name}\.") as caught:
            ACTION.accept({"level": 1, name: value}, "stops[0]")
        assert caught.value.code is Code.INVALID_ARGUMENT
        assert ARGUMENTS[name].allowed in caught.value.message
        assert len(caught.value.message.encode()) < 500


def test_an_unknown_or_missing_argument_is_refused():
    with pytest.raises(BrainError, match=r"no argument 'a'\. It takes level \(a number"):
        ACTION.accept({"level": 1, "a": 1}, "here")
    with pytest.raises(BrainError, match="needs the argument level"):
        ACTION.accept({}, "here")
    with pytest.raises(BrainError, match="It takes no arguments"):
        DeclaredAction("beep", "service", "beep", "a/srv/B").accept({"loud": True}, "here")


def test_null_is_an_argument_left_out():
    assert ACTION.accept({"level": 1, "gear": None}, "here") == ACTION.accept({"level": 1}, "here")
    with pytest.raises(BrainError, match="needs the argument level"):
        ACTION.accept({"level": None}, "here")
    with pytest.raises(BrainError, match="no argument 'gaer'"):
        ACTION.accept({"level": 1, "gaer": None}, "here")


def test_each_argument_is_described():
    assert ACTION.describe_arguments() == {
        "level": "a number from 0 to 3",
        "count": "a whole number from 0 to 5, by default 0",
        "gear": "one of 1, 2, by default 2",
        "colour": "one of 'red', '1', by default 'red'",
        "note": "text of at most 3 characters, by default ''",
        "open": "true or false, by default false",
    }
