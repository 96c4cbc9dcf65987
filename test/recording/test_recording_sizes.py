"""How fast a state folder grows. Each scene also checks that its journal replays exactly."""

from contextlib import closing
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

from testbed.disk.scenes import BLOCKED, DAY_TARGET, MISSION_TARGET, MISSIONS, Site, lattice
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.world.graph import Keepout
from worldbrain_ros.runtime.recording.backdrop import Backdrop
from worldbrain_ros.runtime.recording.reader import RecordReader
from worldbrain_ros.runtime.recording.records import decision_data, watched
from worldbrain_ros.store.codec import dumps


@pytest.fixture
def site(tmp_path):
    with closing(Site(lattice(12, 1), tmp_path, {})) as site:
        yield site


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["the warehouse, under a live costmap", "1,000 places, on new edges"]
)
def test_an_ordinary_mission_takes_under_20_kb(tmp_path, name):
    assert MISSIONS[name].bytes_each(tmp_path) < MISSION_TARGET


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in BLOCKED if not BLOCKED[name].urged])
def test_a_blocked_robot_writes_under_20_mb_a_day(tmp_path, name):
    seconds = 1800 if BLOCKED[name].by == "flicker" else 420  # Its first tries come fast.
    assert BLOCKED[name].bytes_a_day(tmp_path, seconds) < DAY_TARGET


def test_a_long_hard_list_is_stored_once(site):
    hard = ("P11_0",) * 10_000
    site.runner.start(Order("long", "P10_0", hard=hard), replace=False, stops_seen=None)
    site.run_until_idle()
    assert site.runner.latest["state"] == "succeeded"
    db = site.brain.runtime.storage.db
    journal = site.brain.runtime.storage.journal
    reader = RecordReader(journal.resolve)
    (start,) = journal.page(None, 1, None, "start")
    assert reader.reaction(reader.read(start)).event.order.hard == hard
    assert db.query("SELECT max(length(body)) FROM records")[0][0] < 1500
    journal.export(file := db.folder.with_suffix(".jsonl"))
    assert file.stat().st_size < 1.5 * len(dumps(hard))


def test_many_lanes_and_keepouts_are_stored_once_and_read_back(site):
    storage, situation = site.brain.runtime.storage, site.brain.runtime.situation()
    points = [(x, y) for x, y in np.random.default_rng(0).uniform(50, 90, (2000, 2)).tolist()]
    lanes = tuple(((x, y), (x + 1, y)) for x, y in points)
    keepouts = tuple(Keepout(f"K{i}", at, 0.5, "") for i, at in enumerate(points[:1000]))
    situation = replace(
        situation, obstacles=replace(situation.obstacles, lanes=lanes, keepouts=keepouts)
    )

    def record(goal):
        order = Order(goal, goal)
        data = decision_data(situation, order, decide(situation, order), storage.journal)
        storage.record("decision", "test", "", data)

    record("P1_0")
    assert site.growth(lambda: [record("P2_0"), record("P3_0")]) < 20_000
    reader = RecordReader(storage.journal.resolve)
    read = reader.decision(reader.read(storage.journal.page(None, 1)[0]))[0].obstacles
    assert (read.lanes, read.keepouts) == (lanes, keepouts)


def test_a_long_way_home_is_not_stored_again_with_each_plan(tmp_path):
    world, rng = lattice(400, 1), np.random.default_rng(0)
    runs = [Run("", ("", ""), True, 2.0, s, s / 500, None, None, 0) for s in rng.uniform(4, 6, 798)]
    travel = Travel(dict(enumerate(map(Tally().add, runs))), reduce(Tally.add, runs, Tally()))
    with closing(Site(world, tmp_path, {})) as site:
        storage = site.brain.runtime.storage

        def record(start):
            site.sensors.see_pose(Pose(2 * start, 0))
            situation = watched(replace(site.brain.runtime.situation(), travel=travel))
            order = Order("far", f"P{start + 10}_0")
            data = decision_data(situation, order, decide(situation, order), storage.journal)
            storage.record("decision", "test", "", data)
            assert len(situation.travel.read) == start + 20

        record(300)
        assert site.growth(lambda: [record(start) for start in range(310, 390, 10)]) < 8 * 10_000


def test_a_waiting_mission_stores_a_refusal_again_only_after_a_plan(site):
    mission = site.brain.call("execute", {"goal": "P4_0"})
    for closed in (["P3_0"], [], ["P3_0"]):
        site.brain.call("set_closures", {"places": closed})
        for _ in range(30):
            site.step()
    records = site.brain.runtime.storage.journal.records(mission["id"])
    decisions = [record.summary[:7] for record in records if record.kind == "decision"]
    assert decisions == ["Planned", "No plan", "Planned", "No plan"]


@pytest.mark.parametrize(("side", "least", "most"), [(10, 24, 24), (600, 3, 4)])
def test_backdrops_are_kept_at_a_bounded_rate(site, side, least, most):
    now, kept, rng = 0, set(), np.random.default_rng(0)
    backdrop = Backdrop(site.brain.runtime.storage.journal, lambda: now)
    for now in range(0, 86_400, 1800):
        cells = rng.integers(0, 99, (side, side), dtype=np.int8)
        site.sensors.see_grid("occupancy", Grid(cells, 0.1, Pose(now / 1e5, 0)))
        kept.add(backdrop.of(site.brain.runtime.situation()).digest)
    assert least <= len(kept) <= most
