"""The node's `BuildingLink`: it passes each request to Open-RMF, Nav2 or the simulator."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec

from rclpy.node import Node

from worldbrain_ros.core.building.doorways import Key, Worked
from worldbrain_ros.core.building.states import LiftState
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import ReloadFloor
from worldbrain_ros.ros.actions.performer import RosPerformer
from worldbrain_ros.ros.building import rmf, simulator
from worldbrain_ros.ros.building.floor_keeper import FloorKeeper
from worldbrain_ros.ros.inputs.subscriptions import Inputs
from worldbrain_ros.ros.settings import NodeSettings
from worldbrain_ros.ros.support.process import spin_until
from worldbrain_ros.runtime.building.setup import RMF
from worldbrain_ros.runtime.runtime import Runtime

logger = logging.getLogger(__name__)
_NOTHING = Worked()


class RosBuildingLink:
    """The protocol's methods only queue a request. `update` does the work, on the executor."""

    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        runtime: Runtime,
        inputs: Inputs,
        actions: RosPerformer,
    ) -> None:
        assert runtime.building and runtime.runner
        self._node, self._runtime = node, runtime
        self._client, self._runner = client, runner = runtime.building, runtime.runner
        self.robot_id = rmf.robot_id(node, settings.rmf)
        self.performer = actions.lane(client.actions.performed)
        self.doors = rmf.Doors(node, settings.rmf, client)
        self.lifts = rmf.Lifts(node, settings.rmf, client)
        self.floors = FloorKeeper(node, settings, runtime.sensors, inputs, runner, client)
        self.simulator: simulator.Simulator | None = None
        self.worked = _NOTHING
        self._requests: deque[Callable[[], None]] = deque()
        self._unreachable: set[Key] = set()
        inputs.before_pose = self._look_for_simulator

    def start(self) -> None:
        """Call it once the node has the link, and before it takes orders."""
        defaults = self._runtime.settings.building
        self._look_for_simulator(expected="sim" in (defaults.doors, defaults.lifts))
        self.update()

    def request_door(self, by: str, name: str, opened: bool) -> None:
        self._requests.append(partial(self._send, by, name, None, opened))

    def request_lift(self, by: str, name: str, floor: str, end: bool) -> None:
        self._requests.append(partial(self._send, by, name, floor, not end))

    def change_floor(self, number: int, floor: str, pose: Pose | None) -> None:
        self._requests.append(partial(self._change_floor, number, floor, pose))

    def update(self) -> None:
        """Call it often."""
        active = self._runtime.editor.active
        if (worked := active.doorways.worked if active.doorways else _NOTHING) is not self.worked:
            self._connect(worked)
        while self._requests:
            self._requests.popleft()()
        self.lifts.unlatch()
        if self.simulator:
            changing = self._runner.state.relocation is not None
            self.simulator.update(active.world.building, active.floor, changing)
        else:
            self.floors.update()

    def give_back(self) -> None:
        """At shutdown. The machine keeps what the robot stands in, and the next run inherits it."""
        spin_until(self._node, lambda: all(claim.inside for claim in self._runner.state.claims))
        for claim in self._runner.state.claims:
            why = "the robot is in it" if claim.inside else "giving it back was not confirmed"
            logger.warning("The node exits holding %s: %s.", claim.label, why)

    def _send(self, by: str, name: str, floor: str | None, wanted: bool) -> None:
        if by not in RMF:
            if self.simulator:
                self.simulator.request(name, floor, wanted)
        elif floor is None:
            self.doors.request(by, name, wanted)
        else:
            self.lifts.request(by, name, floor, end=not wanted)

    def _change_floor(self, number: int, floor: str, pose: Pose | None) -> None:
        (self.simulator or self.floors).change(number, floor, pose)

    def _connect(self, worked: Worked) -> None:
        self.worked = worked
        if self.simulator:
            self.simulator.doors = set(_worked_by(worked.doors, "sim"))
            self.simulator.lifts = set(_worked_by(worked.lifts, "sim"))
        unreachable: set[Key] = set()
        for port, all_of_them in ((self.doors, worked.doors), (self.lifts, worked.lifts)):
            port.connect(own := _worked_by(all_of_them, *RMF))
            if port.missing:
                logger.warning("%s", port.missing)
                unreachable |= {(port.kind, name) for name in own}
        for kind, name in unreachable ^ self._unreachable:
            offline = (kind, name) in unreachable
            if kind == "door":
                self._client.see_door(name, "offline" if offline else "unknown")
            else:
                state = LiftState("", "", "unknown", False, "offline" if offline else "unknown", "")
                self._client.see_lift(name, state)
        self._unreachable = unreachable
        self._runner.poll()

    def _look_for_simulator(self, expected: bool = False) -> None:
        """Before each pose, so that no order is planned from its pose with its doors ignored."""
        world = self._runtime.world
        if self.simulator or not (expected or world.building or world.floors):
            return
        if not (expected or simulator.is_running(self._node)):
            return
        self.simulator = simulator.Simulator(self._node, self.robot_id, self._client)
        has_rmf = all(find_spec(port.package) for port in (self.doors, self.lifts))
        self._runtime.editor.see_simulator(rmf=has_rmf)
        if world.building:
            logger.info("sim_carrier works the doors and lifts that nothing else is set up for.")
        self.worked = Worked()  # so that `update` connects it
        if len(set(world.floors)) > 1:
            self._runner.send(ReloadFloor(self._runtime.editor.active.floor))
        self.update()


def _worked_by(worked: Mapping[str, str], *ways: str) -> dict[str, str]:
    return {name: by for name, by in worked.items() if by in ways}
