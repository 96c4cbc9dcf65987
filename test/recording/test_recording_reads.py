"""A record holds only what its decision read, and that decides as the whole situation does."""

from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from testbed.disk.scenes import BYPASS, COSTMAP, Site, lattice
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.report.pages.mission_story import read_story
from worldbrain_ros.runtime.recording.reader import RecordReader
from worldbrain_ros.runtime.recording.records import decision_data, watched


def random_grid(rng, boxes):
    """Noise, unknown cells, specks and boxes. It is turned, and may not cover the world."""
    cells = rng.integers(-1, 50, (110, 130), dtype=np.int8)
    cells[rng.random(cells.shape) < 0.0005 * boxes] = 100
    for row, column, height, width in rng.integers(1, (110, 130, 30, 30), (boxes, 4)):
        cells[row : row + height, column : column + width] = rng.choice((60, 98, 99, 100))
    return Grid(cells, 0.1, Pose(*rng.uniform(-2, 0, 2).tolist(), rng.uniform(-0.2, 0.2)))


def random_travel(rng, world):
    edges, robot = {}, Tally()
    for number, edge in enumerate(rng.integers(len(world.w), size=150).tolist()):
        metres, (seconds, charge) = float(world.metres[edge]), rng.uniform(1, 2, 2).tolist()
        run = Run(str(number // 5), ("", ""), True, metres, 5 * seconds, charge / 10, None, None, 0)
        edges[edge], robot = edges.get(edge, Tally()).add(run), robot.add(run)
    return Travel(edges, robot)


@pytest.mark.parametrize("settings", [{}, {"occupancy.blocked": 55}, COSTMAP, BYPASS], ids=str)
def test_the_stored_part_decides_as_the_whole_situation(settings):
    world, outcomes = lattice(6, 5, 0.3), Counter()
    with closing(Site(world, None, settings)) as site:
        storage = site.brain.runtime.storage
        reader = RecordReader(storage.journal.resolve)
        for seed in range(40):
            rng = np.random.default_rng(seed)
            site.sensors.see_pose(Pose(*rng.uniform(0, 8, 2).tolist()))
            site.sensors.see_grid("occupancy", random_grid(rng, boxes=seed))
            site.sensors.see_grid("keepout_mask", random_grid(rng, boxes=3))
            whole = replace(site.brain.runtime.situation(), travel=random_travel(rng, world))
            via, goal = (world.places[place] for place in rng.integers(30, size=2))
            order = Order("seeded", goal, via=(via,) * (seed % 2))

            seen = watched(whole)
            data = decision_data(seen, order, decide(seen, order), storage.journal)
            storage.record("decision", "test", "", data)
            part, _, stored = reader.decision(reader.read(storage.journal.page(None, 1)[0]))

            assert decide(whole, order) == stored == decide(part, order), seed
            assert len(part.travel.edges) < len(whole.travel.edges) / 2
            outcomes[isinstance(stored, Plan)] += 1
            outcomes["met an obstacle"] += bool(part.obstacles.grids["occupancy"].cells.any())
    assert min(outcomes[True], outcomes[False], outcomes["met an obstacle"]) >= 3


def test_a_report_has_the_whole_map_and_the_obstacle_that_came_later():
    cells = np.zeros((60, 100), dtype=np.int8)
    cells[50] = 100  # a wall that no decision reads
    with closing(Site(lattice(3, 1), None, {})) as site:
        site.sensors.see_grid("occupancy", Grid(cells, 0.1, Pose(-2, -2.05)))
        site.go(goal="P1_0")
        later = cells.copy()
        later[15:25, 40] = 100
        site.sensors.see_grid("occupancy", Grid(later, 0.1, Pose(-1, -2.05)))
        site.sensors.see_pose(Pose(2.4, 0))
        mission = site.brain.call("execute", {"goal": "P2_0"})
        story = read_story(site.brain.runtime.storage.journal, mission)
    points = np.array([(5.05, 3.0), (3.05, 0.0), (1.05, 0.0)])
    assert story.floors[""].map.under(points).tolist() == [100, 100, 0] and not story.problems
