import json

import pytest
import yaml

from testbed.data import ROOT
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.actions import Argument, DeclaredAction
from worldbrain_ros.formats.actions import load_actions

EXAMPLES = ROOT / "config" / "actions.yaml"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "actions.yaml").write_text(text)
        return load_actions(tmp_path / "actions.yaml")

    return load


def declaring(rest):
    return f"go: {{service: go, type: a/B, {rest}}}"


def taking(argument):
    return declaring(f"arguments: {{x: {{{argument}}}}}")


@pytest.mark.parametrize("spelling", ["std_srvs/srv/Trigger", "std_srvs/Trigger"])
def test_the_shortest_declaration_runs_anywhere_and_asks_on_failure(load, spelling):
    expected = DeclaredAction("beep", "service", "beep", "std_srvs/srv/Trigger")
    assert load(f"beep: {{service: beep, type: {spelling}}}") == {"beep": expected}
    assert (expected.places, expected.on_failure) == (None, "ask")


def test_every_key_is_read(load):
    text = """
    grip:
      action: /arm/grip
      type: control_msgs/GripperCommand
      description: Close the hand.
      arguments: {width: {field: command.position, min: 0, max: 0.08, default: 0.02}}
      fixed: {command: {max_effort: 5}, notes: [{pitch: 440}]}
      places: [007, no]
      timeout_s: 12
      duration_s: 2.5
      on_failure: fail
    """
    assert load(text)["grip"] == DeclaredAction(
        "grip",
        "action",
        "/arm/grip",
        "control_msgs/action/GripperCommand",
        "Close the hand.",
        {"width": Argument("command.position", "number", min=0, max=0.08, default=0.02)},
        {"command.max_effort": "5", "notes": [{"pitch": "440"}]},
        ("007", "no"),
        12.0,
        2.5,
        "fail",
    )


def test_the_examples_mean_the_same_as_json(load):
    examples = load_actions(EXAMPLES)
    as_json = load(json.dumps(yaml.safe_load(EXAMPLES.read_text())))
    assert as_json == examples
    assert examples["beep"].arguments == examples["photo"].arguments == {}


@pytest.mark.parametrize(
    ("argument", "choices"),
    [
        ("choices: [1, -2]", (1, -2)),
        ("choices: [1, 2.5]", (1.0, 2.5)),
        ("choices: [007, 12]", ("007", "12")),
        ("choices: [on, off]", ("on", "off")),
        ("choices: [1, 2], type: text", ("1", "2")),
    ],
)
def test_choices_take_their_type_from_how_they_are_written(load, argument, choices):
    assert repr(load(taking(argument))["go"].arguments["x"].choices) == repr(choices)


FAULTS = [
    ("[beep]", "expected an object"),
    ("go: {", "line 2"),
    ("go:", "go: expected an object"),
    ("go: {type: a/B}", "exactly one of"),
    (declaring("topic: go"), "exactly one of"),
    ("go: {service: go}", "go.type: expected a ROS type"),
    ("go: {service: go, type: a/msg/B}", "go.type: `service` needs a type in a/srv"),
    ("go: {service: my lid, type: a/B}", "go.service: expected a ROS name"),
    (declaring("place: [A]"), "go: unknown key 'place'. Did you mean places?"),
    (declaring("places: []"), "go.places: is empty"),
    (declaring("places: "), "go.places: is empty"),
    (declaring("places: [A, [1, 2]]"), "go.places[1]: expected a name"),
    (declaring("timeout_s: 0"), "go.timeout_s: expected 0.1 to"),
    (declaring("timeout_s: inf"), "go.timeout_s: expected a finite number"),
    (declaring("duration_s: 31"), "more than timeout_s (30)"),
    (declaring("on_failure: contine"), "Did you mean continue?"),
    (declaring("fixed: {a.b: 1, a: {b: 2}}"), "a.b is set twice"),
    (declaring("fixed: {x: {y: 1}}, arguments: {x: {type: boolean}}"), "x is fixed"),
    (declaring("fixed: {a: {}}, arguments: {x: {field: a.b, type: boolean}}"), "a.b is fixed"),
    (declaring("arguments: {x: {max_length: 1}, y: {field: x, max_length: 1}}"), "both set x"),
    (taking(""), "go.arguments.x: says nothing of what is allowed"),
    (taking("min: 0"), "either min and max, or choices"),
    (taking("type: text"), "either max_length, or choices"),
    (taking("min: 0, max: 1, choices: [1]"), "either min and max, or choices"),
    (taking("type: boolean, choices: [true]"), "takes no limits"),
    (taking("min: 2, max: 1"), "min is more than max"),
    (taking("min: 0, max: inf"), "x.max: expected a finite number"),
    (taking("min: 0, maxx: 1"), "Did you mean max?"),
    (taking("type: integer, min: 0, max: 1.5"), "x.max: expected a whole number"),
    (taking("choices: []"), "x.choices: is empty"),
    (taking("min: 0, max: 1, default: 2"), "x.default: expected a number from 0 to 1"),
    (taking("type: boolean, default: "), "x.default: expected true or false"),
    (taking("max_length: 4001"), "expected 1 to 4,000"),
    (taking(f"choices: {list(range(101))}"), "100 items at most"),
    (declaring(f"places: {list(range(10_001))}"), "10,000 items at most"),
    (declaring(f"fixed: {{a: {[0] * 10_001}}}"), "limit of 10,000 values"),
    (declaring(f"description: {'x' * 501}"), "500 characters at most"),
    (declaring(f"arguments: { {f'a{n}': 0 for n in range(21)} }"), "20 entries at most"),
    (json.dumps(dict.fromkeys(range(101))), "100 entries at most"),
]


@pytest.mark.parametrize(("text", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_a_fault_names_the_file_the_position_and_the_cause(load, tmp_path, text, cause):
    with pytest.raises(BrainError) as caught:
        load(text)
    assert caught.value.code is Code.INVALID_ARGUMENT
    assert caught.value.message.startswith(f"{tmp_path / 'actions.yaml'}: ")
    assert cause in caught.value.message


def test_a_missing_file_is_an_error_and_an_empty_one_declares_nothing(load, tmp_path):
    with pytest.raises(BrainError, match=r"absent\.yaml: cannot be read"):
        load_actions(tmp_path / "absent.yaml")
    assert load("# nothing yet\n") == {}
