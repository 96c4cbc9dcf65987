"""The worked examples in CONTRIBUTING.md, each applied to a copy of the package."""

import json
import subprocess
import sys

import pytest

from testbed.contributing import with_example

pytestmark = pytest.mark.slow


def worldbrain(folder, *words):
    command = [sys.executable, "-m", "worldbrain_ros", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_tool_takes_one_file_and_one_line(tmp_path):
    with_example("Add a tool", tmp_path)
    answer = worldbrain(tmp_path, "call", "neighbours", '{"place": "c"}', "--state", "state")
    assert json.loads(answer) == {"places": ["A", "B"]}
    assert worldbrain(tmp_path, "--selftest").startswith("SELFTEST OK")


def test_a_file_format_takes_one_file_and_one_line(tmp_path):
    with_example("Add a file format", tmp_path)
    stations = [{"id": "A", "x": 0, "y": 0, "next": ["B"]}, {"id": "B", "x": 3, "y": 4}]
    (tmp_path / "site.json").write_text(json.dumps({"stations": stations}))
    options = ["--world", "site.json", "--state", "state"]
    answer = json.loads(worldbrain(tmp_path, "call", "reason", '{"goal": "B"}', *options))
    assert (answer["path"], answer["cost"]) == (["A", "B"], 5)
