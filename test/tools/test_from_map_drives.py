"""A graph built from a bare map, driven by the simulated robot."""

import math
from contextlib import closing

import numpy as np
import pytest

from worldbrain_ros.cli.main import main
from worldbrain_ros.formats.map_server import load_map
from worldbrain_ros.sim.simulation import Simulation


@pytest.mark.parametrize(("name", "radius"), [("depot", 0.3), ("tb3_sandbox", 0.2)])
def test_the_robot_drives_it_and_touches_only_free_cells(shared_data, tmp_path, name, radius):
    file, out = shared_data / "maps" / f"{name}.yaml", tmp_path / "world.yaml"
    assert (
        main(["world", "from-map", str(file), "--robot-radius", str(radius), "-o", str(out)]) == 0
    )
    grid, trail = load_map(file), []
    with closing(Simulation(out)) as sim:
        sim.sensors.see_grid("occupancy", grid)
        coord = sim.brain.call("world_info", {"limit": 300})["coord"]
        for pick in (max, min):
            goal = pick(coord, key=lambda place: sum(coord[place]))
            sim.brain.call("execute", {"goal": goal})
            while sim.runner.state.running:
                sim.step()
                trail.append(sim.robot.pose.point)
            assert sim.brain.call("status")["mission"]["state"] == "succeeded"
            assert math.dist(sim.robot.pose.point, coord[goal]) <= 0.25
    assert len(trail) > 100
    assert (grid.under(np.array(trail)) == 0).all()
