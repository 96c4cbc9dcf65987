"""Programs keep working: nothing that was released may go, or change its meaning."""

import worldbrain_ros
from testbed import reference, surface


def test_nothing_released_has_gone():
    assert sorted(reference.pinned() - surface.facts()) == []


def test_everything_public_is_pinned():
    assert sorted(surface.facts() - reference.pinned()) == [], "Run `make reference`."


def test_no_limit_of_a_request_has_shrunk():
    now, then = surface.limits(), reference.pinned_limits()
    assert sorted(now.keys() - then.keys()) == [], "Run `make reference`."
    assert [name for name in now if now[name] < then[name]] == []


def test_the_reference_is_that_of_the_code():
    assert reference.PAGE.read_text() == reference.page(), "Run `make reference`."


def test_there_is_one_version():
    manifest = (surface.ROOT / "package.xml").read_text()
    assert f"<version>{worldbrain_ros.__version__}</version>" in manifest
