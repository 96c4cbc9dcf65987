"""The launch files under the real `ros2 launch`, wherever that is installed."""

import importlib.util
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from ament_index_python import get_packages_with_prefixes
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import Float64

from testbed.console import clients, heard
from testbed.fleet.mosquitto import Mosquitto, need_mosquitto
from testbed.probe import Probe, until
from testbed.surface import launch_arguments
from worldbrain_ros.store.folders import default_secrets_file

ROOT = Path(__file__).resolve().parents[3]
PACKAGES = get_packages_with_prefixes()
pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="needs launch_ros and the ros2 command",
)


def ros2(*words):
    return subprocess.run(["ros2", *words], capture_output=True, text=True, timeout=60, check=False)


@contextmanager
def launched(name, folder, processes, *arguments):
    """On leaving it presses Ctrl-C, and every process must exit cleanly."""
    log = folder / f"launch-{len(list(folder.glob('*.log')))}.log"
    # `env` because a test run in the background of a shell would pass on an ignored SIGINT.
    command = ["env", "--default-signal=INT", "ros2", "launch", "worldbrain_ros"]
    with log.open("w") as output:
        launch = subprocess.Popen(
            [*command, f"{name}.launch.py", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield log
        os.killpg(launch.pid, signal.SIGINT)
        assert launch.wait(30) == 0
        assert log.read_text().count("process has finished cleanly") == processes
        assert "Traceback" not in log.read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(launch.pid, signal.SIGKILL)
        launch.wait()
        print(log.read_text())


def ready(probe):
    return probe.status_when(lambda status: not status["unknown"], "a pose and a battery")


def parameters(probe, node, *names):
    reply = probe.service(
        GetParameters, f"{node}/get_parameters", GetParameters.Request(names=names)
    )
    return list(map(parameter_value_to_python, reply.values))


@pytest.mark.parametrize("file", sorted(ROOT.glob("launch/*.launch.py")), ids=lambda f: f.name)
def test_every_launch_file_takes_the_common_arguments(file):
    shown = re.findall(r"^ +'(\w+)':", ros2("launch", file, "--show-args").stdout, re.MULTILINE)
    assert {"namespace", "use_sim_time", "world", "params_file"} <= set(shown)
    assert set(shown) == launch_arguments(file)  # which is what gets pinned


def test_the_simulator_is_driven_as_the_docs_show(tmp_path):
    shown = re.findall(
        r"^ros2 (?:service|action) .*", (ROOT / "docs/robots.md").read_text(), re.MULTILINE
    )
    answers = ["status='optimal'", "finished with status: SUCCEEDED", "success=True"]
    with launched("sim", tmp_path, 3) as log:
        probe = Probe()
        try:
            assert ready(probe)["world"] == "warehouse"
        finally:
            probe.close()
        for command, answer in zip(shown, answers, strict=True):
            assert answer in ros2(*shlex.split(command)[1:]).stdout, command
        assert "[WARN" not in log.read_text()


def test_arguments_beat_the_users_file_and_that_beats_ours(rig):
    (rig.folder / "my maps").mkdir()
    for name in ("my maps/1.json", "2024"):
        coord = {"CHARGE": [5, 5], "12": [6, 5]}
        world = {"name": name, "nodes": list(coord), "coord": coord, "edges": []}
        (rig.folder / name).write_text(json.dumps(world))
    (rig.folder / "my params.yaml").write_text(
        "/**: {ros__parameters: {use_sim_time: true, max_speed: 0.1}}\n"
        "worldbrain: {ros__parameters: {world: my maps/1.json, keepout: [12]}}\n"
    )
    other = Probe(f"{rig.namespace}/b")
    rig.callback(other.close)
    first = ["params_file:=my params.yaml", f"namespace:={rig.namespace}"]
    second = [first[0], f"namespace:=/{other.namespace}", "world:=2024", "use_sim_time:=false"]
    with (
        launched("sim", rig.folder, 3, *first, "remap:=odom:=wheel/odom"),
        launched("worldbrain", rig.folder, 1, *second, "follower:=false"),
    ):
        status = ready(rig.probe)
        assert (status["world"], status["hard"]) == ("my maps/1.json", ["12"])
        assert status["place"] == "CHARGE"
        until(lambda: rig.probe.node.count_publishers("wheel/odom") == 1, "the remapped topic")
        names = ("use_sim_time", "max_speed", "max_turn_rate")
        assert parameters(rig.probe, "waypoint_follower", *names) == [True, 0.1, 2.0]
        assert "/sim-" in parameters(rig.probe, "worldbrain", "state_dir")[0]

        status = other.call("status")
        assert (status["world"], status["pose"]) == ("2024", None)
        assert parameters(other, "worldbrain", "use_sim_time", "state_dir") == [False, ""]


def test_the_start_argument_beats_the_users_file(rig):
    (rig.folder / "own.yaml").write_text("sim_carrier: {ros__parameters: {start: PACKING}}")
    words = (f"namespace:={rig.namespace}", "params_file:=own.yaml", "start:=SHIPPING")
    with launched("sim", rig.folder, 3, *words):
        assert ready(rig.probe)["place"] == "SHIPPING"


def test_the_console_is_launched_and_its_failure_ends_nothing_else(rig):
    first = ("console:=true", "console_port:=0", f"namespace:={rig.namespace}")
    with launched("sim", rig.folder, 4, *first) as log:
        operator, _ = clients(log)
        with operator.page() as page:
            assert heard(page, "state")["status"]["world"] == "warehouse"
        other = Probe(f"{rig.namespace}/b")
        rig.callback(other.close)
        busy = ("console:=true", f"console_port:={operator.port}", f"namespace:={other.namespace}")
        with launched("worldbrain", rig.folder, 1, *busy, "follower:=false") as second:
            until(lambda: "process has died" in second.read_text(), "the second console to fail")
            assert "already in use" in second.read_text() and other.call("status")["pose"] is None
    kept = [file.read_text() for file in Path(os.environ["ROS_LOG_DIR"]).rglob("*.log")]
    assert any("console" in text for text in kept)
    assert not any(operator.secret in text for text in kept)
    files = default_secrets_file("robot").parent.iterdir()
    (own,) = (file for file in files if operator.secret in file.read_text())
    assert own.name.startswith("sim-"), "The simulator's link would drive a real robot."


def test_naming_a_broker_joins_the_fleet(rig):
    need_mosquitto()
    from testbed.fleet.master import Master

    broker = rig.enter_context(Mosquitto(rig.folder))
    master = rig.enter_context(Master(broker.port, "0042"))
    (rig.folder / "own.yaml").write_text("vda5050_bridge: {ros__parameters: {manufacturer: Acme}}")
    words = (f"broker:={broker.url}", "params_file:=own.yaml", "serial_number:=0042")
    with launched("sim", rig.folder, 4, f"namespace:={rig.namespace}", *words) as log:
        master.when("state", lambda state: "agvPosition" in state, errors=[])
        master.order("CHARGE")
        master.stands_at("CHARGE", orderId="o1")
        assert "[WARN" not in log.read_text()
    master.when("connection", connectionState="OFFLINE")


def test_a_password_in_the_brokers_address_starts_nothing_and_is_not_repeated():
    done = ros2("launch", ROOT / "launch/sim.launch.py", "broker:=mqtt://r:hunter2@127.0.0.1:1")
    assert done.returncode == 1 and "process started" not in done.stdout
    assert "credentials_file" in done.stdout and "hunter2" not in done.stdout + done.stderr
    kept = Path(os.environ["ROS_LOG_DIR"]).rglob("*.log")
    assert not any("hunter2" in file.read_text() for file in kept)


def test_a_bad_parameter_ends_the_launch(tmp_path):
    (tmp_path / "bad.yaml").write_text("worldbrain: {ros__parameters: {battery.low: 120.0}}")
    done = ros2("launch", ROOT / "launch/sim.launch.py", f"params_file:={tmp_path}/bad.yaml")
    assert done.returncode == 1 and "battery.low" in done.stdout


@pytest.mark.parametrize(
    "argument",
    [
        "world:=missing.yaml",
        "namespace:=1st",
        "use_sim_time:=maybe",
        "remap:=odom",
        "console:=maybe",
        "broker:=127.0.0.1:1",
    ],
)
def test_a_bad_argument_is_named_before_anything_starts(argument):
    done = ros2("launch", ROOT / "launch/sim.launch.py", argument)
    assert done.returncode == 1 and "process started" not in done.stdout
    assert f": {argument.partition(':')[0]}" in done.stdout


@pytest.mark.skipif("ros_gz_bridge" in PACKAGES, reason="ros_gz_bridge is installed")
def test_a_missing_package_is_named_with_its_install_command():
    done = ros2("launch", ROOT / "launch/gazebo.launch.py", "headless:=true")
    assert done.returncode == 1 and re.search(r"apt install ros-\w+-ros-gz-bridge", done.stdout)


@pytest.mark.skipif("turtlesim" not in PACKAGES, reason="needs turtlesim")
def test_the_turtle_drives_drains_goes_home_and_charges(rig, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    package = "turtlesim_msgs" if "turtlesim_msgs" in PACKAGES else "turtlesim"
    poses = rig.probe.record(importlib.import_module(f"{package}.msg").Pose, "turtle1/pose", 1)
    with launched("turtlesim", rig.folder, 4, f"namespace:={rig.namespace}"):
        assert ready(rig.probe)["place"] == "CHARGE"
        assert rig.probe.call("execute", goal="NE", wait_s=40)["state"] == "succeeded"
        assert math.dist((poses[-1].x, poses[-1].y), (9.5, 9.5)) <= 0.3
        assert 95 < rig.probe.call("status")["battery"] < 97

        gauge = rig.probe.publisher(Float64, "sim_battery/set_battery")
        rig.probe.call("execute", goal="NW")
        gauge.publish(Float64(data=15.0))
        until(lambda: math.dist((poses[-1].x, poses[-1].y), (5.544, 5.544)) < 0.3, "the way home")
        status = rig.probe.status_when(lambda status: status["battery"] > 16, "it to charge")
        assert status["previous_mission"]["code"] == "battery_low"
