import pytest

from testbed.rig import Rig


@pytest.fixture
def rig(tmp_path):
    """Processes and a probe in a namespace of their own. A failing test shows their logs."""
    with Rig(tmp_path) as rig:
        yield rig
    print(rig.logs())


@pytest.fixture
def site(shared):
    """The module's `shared` Nav2 site. No watchdog runs, so any cancel is the node's."""
    yield shared.prepare()
    print(shared.rig.logs())


@pytest.fixture
def guarded(shared):
    yield shared.prepare(watchdog=True)
    print(shared.rig.logs())
