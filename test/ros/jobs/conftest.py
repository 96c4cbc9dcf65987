import pytest
from job_site import Site
from puppet import shared_rig


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with shared_rig(tmp_path_factory) as rig:
        yield Site(rig)


@pytest.fixture
def site(shared):
    yield shared.reset()
    print(shared.rig.logs())
