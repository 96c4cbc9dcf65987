"""The colcon workspace: its executables, a mission and a job on ROS, and `colcon test`."""

import json
import re
import shlex
import time
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest
from newcomer import documented

pytestmark = pytest.mark.timeout(2400)


def call(workspace, tool, **arguments):
    words = ["worldbrain", "call", "--ros", tool, json.dumps(arguments)]
    return json.loads(workspace.run(shlex.join(words)))


def await_robot(workspace):
    deadline = time.monotonic() + 120
    while call(workspace, "status")["unknown"]:
        assert time.monotonic() < deadline, "the node never had a pose and a battery"


def test_the_executables_are_where_ros2_run_and_the_shell_look(workspace, repository):
    declared = re.findall(r'"(\w+) = worldbrain_ros\.', (repository / "setup.py").read_text())
    folder = workspace.folder / "install/worldbrain_ros/lib/worldbrain_ros"
    assert sorted(path.name for path in folder.iterdir()) == sorted(declared)
    assert workspace.run("command -v worldbrain") == f"{folder}/worldbrain\n"
    for name in declared:
        assert (folder / name).read_text().startswith(f"#!{workspace.folder}/.venv/bin/python")
        assert "usage:" in workspace.run(f"{name} --help")


def test_pip_leaves_the_numpy_that_ros_was_built_with(workspace):
    (site,) = workspace.folder.glob(".venv/lib/python3*/site-packages")
    assert not (site / "numpy").exists()


def test_the_selftest_passes(workspace):
    assert "SELFTEST OK" in workspace.run("worldbrain --selftest")


def test_the_node_drives_a_mission(workspace, tmp_path):
    with ExitStack() as stack:
        for name in ("worldbrain_node", "waypoint_follower", "sim_carrier"):
            stack.enter_context(workspace.running(name, tmp_path / f"{name}.log"))
        await_robot(workspace)
        mission = call(workspace, "execute", goal="B", wait_s=50)
        status = call(workspace, "status")
    assert (mission["state"], mission["visited"]) == ("succeeded", ["CHARGE", "B"])
    assert (status["carrier"], status["place"]) == ("ros", "B")


def test_the_first_job_of_the_jobs_page_is_done(workspace, repository, tmp_path):
    start, session = (
        documented(repository, "A delivery", "jobs.md", kind)[0].replace("/tmp/", f"{tmp_path}/")
        for kind in ("sh", "console")
    )
    _, variable, nodes = start.split("\n", 2)  # The first line is for a checkout.
    submit, *rest = re.findall(r"(?m)^\$ (.*)", session)
    (example_id,) = re.findall(r"(?m)^Job (\w+)", session)
    with ExitStack() as stack:
        for index, node in enumerate(re.findall(r"(\w[^&]*)&", nodes)):
            stack.enter_context(workspace.running(node, tmp_path / f"{index}.log", variable))
        await_robot(workspace)
        waiting = workspace.run(submit)
        (job,) = re.findall(r"Job (\w+) \(parcel\): waiting.*needs_confirmation", waiting)
        said = workspace.run("\n".join(rest).replace(example_id, job))
    assert f"Job {job} (parcel): succeeded." in said
    assert re.search(r"failed +PACKING", said) and re.search(r"succeeded +SHIPPING", said)
    assert job in (tmp_path / "parcel.html").read_text()


def test_colcon_test_passes_with_the_tests_that_need_ros(workspace):
    print(workspace.run(workspace.test))
    results = ElementTree.parse(workspace.folder / "build/worldbrain_ros/pytest.xml")
    passed = [
        case.get("classname") for case in results.iter("testcase") if case.find("skipped") is None
    ]
    assert any(".ros." in name for name in passed)
