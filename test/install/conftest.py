"""These tests install the committed HEAD, outside the checkout. Uncommitted edits play no part."""

import sys
from pathlib import Path

import pytest
from newcomer import ROOT, clone, documented, environment, install, run
from workspace import Workspace


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """Stands for the published repository, so that every test sees one commit."""
    return clone(ROOT, tmp_path_factory.mktemp("published") / "worldbrain_ros")


@pytest.fixture(scope="session")
def from_wheel(repository, tmp_path_factory):
    """The executables of an environment that holds a wheel, built by way of the sdist."""
    folder = tmp_path_factory.mktemp("wheel")
    source = clone(repository, folder / "source")
    run(sys.executable, "-m", "build", "--outdir", folder, source, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return install(sys.executable, folder / ".venv", wheel)


@pytest.fixture(scope="session")
def from_git(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    commands = documented(repository, "Try it without ROS")[0]
    env = environment(Path(sys.executable).resolve().parent)
    run("bash", "-ec", commands, cwd=folder, env=env)
    return folder / ".venv/bin"


@pytest.fixture(scope="session")
def workspace(repository, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("colcon"), repository)
    run("bash", "-ec", workspace.build, cwd=workspace.folder, env=workspace.env)
    workspace.run(workspace.examples)
    return workspace
