import json
import sys

from worldbrain_ros.cli.main import main


def test_without_ros_nothing_counts_as_passed(capsys, monkeypatch):
    monkeypatch.setitem(
        sys.modules, "worldbrain_ros.ros.doctor.checks", None
    )  # importing it now fails
    assert main(["doctor", "--json"]) == 3
    report = json.loads(capsys.readouterr().out)
    assert report["status"] == "unchecked" and "Source ROS 2" in report["checks"][0]["remedy"]
