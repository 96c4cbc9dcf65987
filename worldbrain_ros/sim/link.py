"""Joins a brain to the simulated building in the same process."""

from __future__ import annotations

import threading
from collections.abc import Callable

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.world.building import Building
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.sim.building import SimBuilding
from worldbrain_ros.sim.performer import SimPerformer


class SimLink:
    """A `BuildingLink`. `relocate` puts the simulated robot on a floor."""

    robot_id = "worldbrain/sim"

    def __init__(
        self, now: Callable[[], float], relocate: Callable[[str, Pose | None], None]
    ) -> None:
        self.site, self.performer = SimBuilding(Building()), SimPerformer(now)
        self._relocate = relocate
        self._floor: tuple[int, str, Pose | None] | None = None
        self._lock = threading.Lock()

    def request_door(self, by: str, name: str, opened: bool) -> None:
        with self._lock:
            self.site.request_door(name, opened)

    def request_lift(self, by: str, name: str, floor: str, end: bool) -> None:
        with self._lock:
            self.site.request_lift(self.robot_id, name, floor, end)

    def change_floor(self, number: int, floor: str, pose: Pose | None) -> None:
        self._floor = number, floor, pose

    def update(self, seconds: float, client: BuildingClient) -> None:
        """Call it in each step."""
        with self._lock:
            doors, lifts = self.site.advance(seconds)
        for name, mode in doors.items():
            client.see_door(name, mode)
        for name, state in lifts.items():
            client.see_lift(name, state)
        if report := self.performer.update():
            client.actions.performed(report)
        if change := self._floor:
            self._floor = None
            self._relocate(*change[1:])
            client.floor_changed(change[0])
