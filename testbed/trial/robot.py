"""The MCP server for one request: python -m testbed.trial.robot FOLDER. It records the truth."""

import json
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np

from worldbrain_ros.agent.server import serve
from worldbrain_ros.agent.stdio import claim_stdout
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.fleet import Fleet
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

SITE = Path(__file__).with_name("site.yaml")
RULES = (
    {"kind": "closed", "places": ["Archive"], "reason": "The floor is being painted."},
    {"kind": "ask", "places": ["Lab"], "reason": "Clean room."},
)
SETTINGS = {"timezone": "America/New_York"}


class TrackedRobot(Simulation):
    kind = "ros"  # so that the agent has drive access, as on a real robot
    track: list[tuple[float, float]]

    def move(self, seconds: float) -> None:
        super().move(seconds)
        if self.robot.pose.point != self.track[-1]:
            self.track.append(self.robot.pose.point)


def floor_plan() -> Grid:
    """Free from (-2, -6) to (26, 10), but for a pillar round (11, 1.2)."""
    cells = np.zeros((160, 280), dtype=np.int8)
    cells[67:77, 125:135] = 100
    return Grid(cells, 0.1, Pose(-2, -6, 0))


def set_up(request: dict[str, Any]) -> TrackedRobot:
    cell = CellSettings(
        initial_percent=request.get("battery", 100), charge_percent_per_second=0.001
    )
    sim = TrackedRobot(SITE, None, SETTINGS, cell=cell)
    world = sim.brain.runtime.world
    sim.robot.pose = Pose(*world.position(world.names.exact[request.get("start", "Charger")]), 0)
    sim.track = [sim.robot.pose.point]
    sim.sensors.see_grid("occupancy", floor_plan())
    sim.step()
    for rule in RULES:
        sim.brain.call("add_rule", rule)
    for step in request.get("before", ()):
        if isinstance(step, list):
            sim.brain.call(step[1], step[2], Caller(step[0]))
        else:
            for _ in range(10 * step):
                sim.step()
    sim.track = [sim.robot.pose.point]
    return sim


def main(folder: Path) -> None:
    wire, request = claim_stdout(), json.loads((folder / "request.json").read_text())
    sim, replied = set_up(request), threading.Event()
    robots = Fleet({"/": Dispatcher(sim.brain, Caller("agent"))})

    def run() -> None:
        speed = request.get("speed", 10)
        while not replied.wait(0.1 / max(speed, 1)):
            sim.step(0.1 * min(speed, 1))

    (clock := threading.Thread(target=run)).start()
    serve(robots, wire)
    replied.set()
    clock.join()
    rules = sim.brain.call("status")["rules"]
    for _ in range(4000):  # Whatever the model left running is seen through.
        sim.step()
    lasting = {zone.rule.id: zone.rule.until for zone in sim.sensors.situation().zones}
    for rule in rules:
        rule["lasts_s"] = (until := lasting.get(rule["id"])) and until - sim.epoch
    (folder / "truth.json").write_text(json.dumps({"track": sim.track, "rules": rules}))
    sim.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
