"""nav2.launch.py under `ros2 launch`, with the robot driven from its console."""

import json
import shutil

import pytest

from testbed.console import clients
from testbed.nav2.scene import Scene
from testbed.probe import until
from testbed.processes import running

SHORT = Scene({"A": (0, 0), "B": (2, 0)}, ["A B"])


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")
@pytest.mark.only("worldbrain")
def test_the_console_drives_and_its_links_are_in_no_log(site_for, driver, tmp_path):
    site = site_for(SHORT)
    site.prepare(SHORT)
    world, screen, logs = tmp_path / "world.json", tmp_path / "screen.txt", tmp_path / "logs"
    world.write_text(json.dumps(SHORT.world()))
    command = [
        *("env", "--default-signal=INT", f"ROS_LOG_DIR={logs}", f"XDG_STATE_HOME={tmp_path}"),
        "OVERRIDE_LAUNCH_PROCESS_OUTPUT=both",  # It sends every process's output to launch.log.
        *("ros2", "launch", "worldbrain_ros", "nav2.launch.py", f"world:={world}"),
        *(f"namespace:={site.probe.namespace}", "console:=true", "console_port:=0"),
    ]
    with running(command, screen) as launch:
        operator, viewer = clients(screen)
        assert operator.request("GET", "/").status == 200
        until(lambda: operator.post("status").json.get("unknown") == [], "the node's inputs")
        operator.call("add_rule", kind="slow", edges=[["A", "B"]], max_speed=0.25, reason="Wet")
        assert operator.call("execute", goal="B", wait_s=50)["state"] == "succeeded"
    assert site.robot.track.top_speed() == pytest.approx(0.25, rel=0.2)
    assert launch.returncode == 0
    assert screen.read_text().count("process has finished cleanly") == 3
    kept = "".join(log.read_text() for log in logs.rglob("*.log"))
    assert "[worldbrain_node-1] [INFO]" in kept
    assert operator.secret not in kept and viewer.secret not in kept
