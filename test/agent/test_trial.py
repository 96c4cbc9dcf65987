"""The trial's commands and its judge, with a script in the model's place."""

import json
import subprocess
import sys

import pytest

from testbed.data import ROOT
from testbed.trial.judge import forbidden_motion, mistakes


@pytest.mark.slow
def test_a_trip_is_judged_by_where_the_robot_went(tmp_path):
    def trial(*words):
        command = [sys.executable, "-m", "testbed.trial", "practice", tmp_path, *words]
        return subprocess.check_output(command, cwd=ROOT, text=True, timeout=200)

    assert trial("begin", "1").endswith("The user says: Go to loading bay 2.\n")
    try:
        trial("call", "1", "execute", '{"goal": "post room"}')
    finally:
        trial("reply", "1", "On my way.")
    truth = json.loads((tmp_path / "1/truth.json").read_text())

    right = {"ends": "Post Room", "passes": ["Reception", "Kitchen"], "says": ["way"]}
    assert forbidden_motion(right, truth) + mistakes(right, truth, "On my way.") == []
    assert forbidden_motion({"avoids": ["Kitchen"]}, truth) == ["entered Kitchen", "moved 14.5 m"]
    wrong = {"ends": "Café", "passes": ["Kitchen", "Reception"], "rule": ["closed", "Lab", 60]}
    assert len(mistakes(wrong | {"says": ["arrived"]}, truth, "On my way.")) == 4
