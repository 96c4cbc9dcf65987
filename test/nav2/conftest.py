"""The `stage` fixture, and the table. A test's docstring names its row."""

from contextlib import ExitStack

import pytest

from testbed.nav2.drivers import Plain, WorldBrain
from testbed.nav2.site import Site
from testbed.nav2.table import Cell, Row, markdown

DRIVERS = {"plain": Plain, "worldbrain": WorldBrain}
ROWS: dict[str, Row] = {}
CELL = pytest.StashKey[Cell]()


def pytest_configure(config):
    config.addinivalue_line("markers", "target(text, ratio): what the table holds WorldBrain to")
    config.addinivalue_line("markers", "only(driver): the scene is for plain or worldbrain alone")


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    only = metafunc.definition.get_closest_marker("only")
    metafunc.parametrize("driver", only.args if only else DRIVERS)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.when == "call" and CELL in item.stash:
        item.stash[CELL].passed = report.passed
    return report


def pytest_terminal_summary(terminalreporter, config):
    if ROWS:
        terminalreporter.write_line(f"\n{markdown(ROWS.values())}\n")
        terminalreporter.write_line(f"Logs and tracks: {config.option.basetemp or 'in tmp_path'}")


@pytest.fixture(scope="session")
def site_for(tmp_path_factory):
    """A function that gives a Nav2 fit for a scene: the last one, if that will do."""
    site = None

    def get(scene):
        nonlocal site
        if site is None or not site.suits(scene):
            stack.close()
            site = stack.enter_context(Site(tmp_path_factory.mktemp("nav2_"), scene.scan_timeout_s))
        return site

    with ExitStack() as stack:
        yield get


@pytest.fixture
def cell(request, driver):
    test = request.node
    name = test.function.__doc__.splitlines()[0].format(**test.callspec.params).rstrip(".")
    target = test.get_closest_marker("target")
    row = ROWS.setdefault(name, Row(name, target.args[0], target.kwargs.get("ratio")))
    row.cells[driver] = test.stash[CELL] = Cell()
    return row.cells[driver]


@pytest.fixture
def stage(site_for, driver, cell, tmp_path):
    """A function that sets a scene up and gives its driver. A failing test shows the logs."""

    def show_logs(site):
        (tmp_path / "track.csv").write_text(site.robot.track.csv())
        (tmp_path / "nav2.log").write_text(site.new_logs())
        for log in sorted(tmp_path.glob("*.log")):
            print(f"--- {log}\n{log.read_text()}")

    def set_up(scene):
        site = site_for(scene)
        stack.callback(show_logs, site)
        site.prepare(scene)
        run = stack.enter_context(DRIVERS[driver](site, scene, tmp_path, cell))
        run.start()
        return run

    with ExitStack() as stack:
        yield set_up
